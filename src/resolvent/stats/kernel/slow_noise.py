"""Slow noise that a curve over time has taken for part of itself.

A short autoregression misses a faint, slow part of the noise, and the fit then follows it. Here
smoother curves with such noise are weighed against the fit, on the cosine transform of the rows.
"""

import numpy as np
from scipy.fft import dct

from ...core.types import FloatArray
from ...regression.memory import slow_rises
from .evidence import RIDGES, Candidate, likeliest_ridge
from .features import KernelFeatures

MOST_BINS = 256  # of consecutive rows
LONGER_SCALES = (2.5, 6)  # times the fit's
BENDS = np.array([3.0, 8, 20])  # cosines at which the slow part has fallen by half
HEIGHTS = np.array([3.0, 10, 30])  # a lower one changes no band, and a higher passes for the curve
LEAST_BAYES_FACTOR = 2 / 3  # for such a part; under 1, because missing one costs far more


def slow_scores(fit: Candidate, table: FloatArray) -> FloatArray:
    """F such that ``F @ F.T`` is what slow noise adds to the scores' covariance.

    It has no columns unless the rows are in the order of their one predictor.
    """
    steps = np.diff(table[:, 0])
    if table.shape[1] > 2 or not ((steps >= 0).all() or (steps <= 0).all()):
        return np.zeros((len(fit.likelihood.linear), 0))
    bins = min(len(table), MOST_BINS)
    starts = np.arange(bins) * len(table) // bins
    means = np.add.reduceat(table, starts) / np.diff(starts, append=len(table))[:, None]
    waves = np.exp(-1j * np.pi * np.arange(bins) / len(table))
    known = fit.variance / np.abs(np.polyval(fit.noise.polynomial, waves)) ** 2

    def whitened(features: KernelFeatures) -> FloatArray:
        cosines = dct(np.column_stack([features(means[:, :1]), means[:, 1]]), axis=0, norm="ortho")
        return np.asarray(cosines * np.sqrt(len(table) / bins / known)[:, None])

    transforms = [
        whitened(one) for one in (fit.features, *map(fit.features.stretched, LONGER_SCALES))
    ]
    rise = _rise(transforms, len(table) / fit.variance * RIDGES[::4])
    return np.asarray(transforms[0][:, :-1].T * np.sqrt(rise))


def _rise(transforms: list[FloatArray], ridges: FloatArray) -> FloatArray:
    """The slow part's variance at each cosine, over the known noise's, unless it is unlikely."""
    bins = len(transforms[0])
    shapes = np.vstack([np.zeros(bins), slow_rises(np.arange(bins) * 1.0, bins, BENDS, HEIGHTS)])
    fits = [
        [likeliest_ridge((cosines.T / (1 + shape)) @ cosines, bins, ridges) for shape in shapes]
        for cosines in transforms
    ]
    _, variances, evidence = np.moveaxis(np.array(fits), -1, 0)
    evidence -= np.log1p(shapes).sum(axis=1) / 2
    weights = np.exp(evidence - evidence.max())
    if weights[:, 1:].mean() < LEAST_BAYES_FACTOR * weights[:, 0].mean():
        return np.zeros(bins)
    return np.asarray((weights * variances).sum(axis=0) @ shapes / weights[:, 1:].sum())
