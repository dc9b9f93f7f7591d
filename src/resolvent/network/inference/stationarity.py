"""Tests that the intercepts and the noise do not vary."""

import numpy as np

from ...core.types import FloatArray
from ..estimation.basis import make_bins
from ..estimation.expansion import Expansion
from .pvalues import across_subjects, batch_terms, student

# Volatility clusters, so the batches whose spread gives the error must be few and long.
_BATCHES = 16


def _varying_pvalues(
    fits: list[Expansion], values: list[FloatArray], *, log: bool = False
) -> FloatArray:
    """P-values of the varying terms in the batch means of each column, or in their logarithms."""
    results = []
    for fit, rows in zip(fits, values, strict=True):
        bins = make_bins(fit.design.places, min(_BATCHES, len(rows) // 4))
        means = bins.sums(rows) / bins.counts[:, None]
        results.append(batch_terms(bins, fit.design.times, np.log(means + 1e-12) if log else means))
    if len(results) == 1:
        return student(*results[0])[1:]
    terms = min(len(estimates) for estimates, *_ in results)
    return across_subjects(np.array([estimates[1:terms] for estimates, *_ in results]))


def level_pvalues(fits: list[Expansion]) -> FloatArray:
    """For a drift in what the mean coefficients leave of each series."""
    left = [fit.design.targets - fit.design.regressors @ fit.terms[0] for fit in fits]
    return _varying_pvalues(fits, left)


def variance_pvalues(fits: list[Expansion]) -> FloatArray:
    """For a drift in the size of each series' shocks."""
    return _varying_pvalues(fits, [np.abs(fit.shocks) for fit in fits], log=True)


def correlation_pvalues(fits: list[Expansion]) -> FloatArray:
    """For a drift in how often each pair's shocks have the same sign, which no variance affects."""
    signs = [np.sign(fit.residuals) for fit in fits]
    pairs = [
        _varying_pvalues(fits, [one[:, [series]] * one[:, series + 1 :] for one in signs])
        for series in range(fits[0].design.series)
    ]
    return np.hstack(pairs)
