"""The filter for white noise over a slow autoregression, which a few lags cannot whiten."""

import numpy as np

from ..core.types import FloatArray
from ..regression.memory import slow_rises
from .autoregression import EXACT_FIT, Autoregression

_LEAST_ROWS = 80
_SKIPPED = 4  # the slowest cosines, in which a change of the mean would pass for memory
_LOWEST_BEND = 8  # the cosine at which the slow part has fallen by half; any lower is a change
_BENDS = 7
_HEIGHTS = np.geomspace(1, 200, 12)  # the highest leave no noise: a plain autoregression
_POOLS = 48  # of neighbouring cosines: this many even ones, cut again at as many geometric ones


def slow_innovations(series: FloatArray, noise: FloatArray, rival: Autoregression) -> FloatArray:
    """`series` whitened by the ARMA(1, 1) that fits `noise`, or by `rival` if that fits better.

    The two are compared by Akaike's criterion on Whittle's likelihood.
    """
    n = len(series)
    if n < _LEAST_ROWS or not rival.order or np.var(noise) <= EXACT_FIT:
        return rival.innovations(series)
    from scipy.fft import dct, idct

    cuts = np.append(np.geomspace(_SKIPPED, n, _POOLS), np.linspace(_SKIPPED, n, _POOLS))
    edges = np.unique(cuts.round().astype(np.intp))
    centres, counts = (edges[:-1] + edges[1:] - 1) / 2, np.diff(edges)
    power = np.add.reduceat(dct(noise) ** 2, edges[:-1])

    def deviance(log_gains: FloatArray) -> FloatArray:
        return np.asarray(counts.sum() * np.log(np.exp(log_gains) @ power) - log_gains @ counts)

    own = deviance(_log_gains(centres, n))
    rivals = np.abs(np.polyval(rival.polynomial, np.exp(1j * np.pi * centres / n)))
    if not own.min() + 2 * 2 < deviance(2 * np.log(rivals)) + 2 * rival.order:
        return rival.innovations(series)
    weights, knots = (
        np.exp((own.min() - own) / 2),
        np.append(np.arange(_SKIPPED, dtype=float), centres),
    )
    log_gains = np.interp(np.arange(n), knots, weights @ _log_gains(knots, n) / weights.sum())
    return np.asarray(idct(dct(series) * np.exp(log_gains / 2)))


def _log_gains(cosines: FloatArray, n: int) -> FloatArray:
    """(shapes, cosines): minus the log spectrum, for every height at every bend."""
    return -np.log1p(slow_rises(cosines, n, np.geomspace(_LOWEST_BEND, n / 8, _BENDS), _HEIGHTS))
