"""Tests that the intercepts and the noise do not vary."""

from dataclasses import replace

import numpy as np

from ...core.types import FloatArray
from ..estimators.basis import make_bins
from ..estimators.expansion import Expansion
from .pvalues import BatchTerms, batch_terms, term_pvalues

# Volatility clusters, so the batches whose spread gives the error must be few and long.
_BATCHES = 16


def _batches(fit: Expansion, values: FloatArray, *, log: bool = False) -> BatchTerms:
    """The terms of time in the batch means of each column, or in their logarithms."""
    bins = make_bins(fit.design.places, min(_BATCHES, len(values) // 4))
    means = bins.sums(values) / bins.counts[:, None]
    return batch_terms(bins, fit.design.times, np.log(means + 1e-12) if log else means)


def level_pvalues(fits: list[Expansion]) -> FloatArray:
    """For a drift in what the mean coefficients leave of each series."""

    def terms(fit: Expansion) -> BatchTerms:
        left = fit.design.targets - fit.design.regressors @ fit.terms[0]
        # Drift that a few terms cannot follow is not noise.
        return replace(_batches(fit, left), se=_batches(fit, fit.shocks).se)

    return term_pvalues([terms(fit) for fit in fits])[1:]


def variance_pvalues(fits: list[Expansion]) -> FloatArray:
    """For a drift in the size of each series' shocks."""
    return term_pvalues([_batches(fit, np.abs(fit.shocks), log=True) for fit in fits])[1:]


def correlation_pvalues(fits: list[Expansion]) -> FloatArray:
    """For a drift in how often each pair's shocks have the same sign, which no variance affects."""
    signs = [np.sign(fit.residuals) for fit in fits]

    def with_later(series: int) -> FloatArray:
        agreements = [one[:, [series]] * one[:, series + 1 :] for one in signs]
        return term_pvalues(list(map(_batches, fits, agreements)))[1:]

    return np.hstack([with_later(series) for series in range(fits[0].design.series)])
