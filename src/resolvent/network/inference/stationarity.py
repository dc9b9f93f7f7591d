"""The test that the size of the shocks does not drift."""

import numpy as np

from ...core.types import FloatArray
from ..estimators.basis import make_bins
from ..estimators.expansion import Expansion
from .pvalues import batch_terms

# Volatility clusters, so the batches whose spread gives the error must be few and long.
_BATCHES = 16


def variance_pvalues(fit: Expansion) -> FloatArray:
    """For the terms of time in the log of each series' mean absolute shock."""
    bins = make_bins(fit.design.places, min(_BATCHES, len(fit.design) // 4))
    means = bins.sums(np.abs(fit.shocks)) / bins.counts[:, None]
    return batch_terms(bins, fit.design.times, np.log(means + 1e-12)).pvalues()[1:]
