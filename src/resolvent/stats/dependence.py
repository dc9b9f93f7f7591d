"""How much the dependence between rows inflates the variance of their mean."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import dct
from scipy.special import chdtr, ndtr, stdtr

from ..core.errors import DataError
from ..core.types import FloatArray, IntArray
from .arguments import finite
from .scaling import spread, standardised

LEAST_ROWS = 16  # with fewer, dependence can be neither seen nor measured

_LEAST_COSINES = 8  # Student's t is then 18% wider than the normal; fewer cost too much
_MOST_COSINES = 1000  # the estimate is then within 5%
_SLOW_BAND = 3  # times the cosines kept: a wider band sees less of a slow memory
_MOST_SLOW_MEMORY = 0.9  # beyond this the few cosines cannot tell it from a random walk
_MOST_BINS = 2**15  # long series are summed in bins first, which leaves slow cosines as they are
_LAG_WEIGHTS = 0.85 ** np.arange(20)  # the slow, faint decay that clustered volatility leaves


@dataclass(frozen=True, kw_only=True)
class Inflation:
    """The variance of a series' mean, over what it would be with independent rows.

    Attributes:
        factor: That ratio; the rows are worth ``n / factor`` independent ones.
        dof: The degrees of freedom of Student's t to use with it.
        lag_one: The correlation of each row with the next.
        pvalue: Of the hypothesis that the rows are uncorrelated.
    """

    factor: float = 1.0
    dof: float = np.inf
    lag_one: float = 0.0
    pvalue: float = 1.0


def variance_inflation(series: ArrayLike, runs: IntArray | None = None) -> Inflation:
    """Estimate ``sum of the autocorrelations over all lags`` for a stationary series.

    The series is filtered by its lag-one autocorrelation r. The mean square of the first
    ``dof = max(8, 0.15 n**(2/3))`` coefficients of its cosine transform, over ``(1 - r)**2``
    times the variance, is the factor; a second such filter takes out any slope left among them.
    No lag spans a change in `runs`, a number for each row.

    >>> rows = np.repeat(np.random.default_rng(0).normal(size=20_000), 4)
    >>> 3 < variance_inflation(rows).factor < 5
    True
    """
    values = standardised(_one_series(series))
    count = len(values)
    if count < LEAST_ROWS or not values.any():
        return Inflation()
    correlations = autocorrelations(values, min(len(_LAG_WEIGHTS), count // 4), runs)
    band = slow_band(values, correlations[0])
    cosines = flattened(band)
    return Inflation(
        factor=float(np.clip(np.mean(cosines**2), 1 / count, count)),
        dof=len(cosines),
        lag_one=float(correlations[0]),
        pvalue=_independence_pvalue(correlations, band[: len(cosines)], count),
    )


def long_run_variance(series: ArrayLike, runs: IntArray | None = None) -> float:
    """``n`` times the variance of the series' mean: its variance times `variance_inflation`."""
    values = _one_series(series)
    return float(spread(values) ** 2 * variance_inflation(values, runs).factor)


def drift_pvalue(values: FloatArray, runs: IntArray | None = None) -> float:
    """Of the hypothesis that a series has no linear trend, allowing for its dependence."""
    values, time = standardised(values), standardised(np.arange(len(values), dtype=float))
    if len(values) < LEAST_ROWS or not values.any():
        return 1.0
    slope = np.mean(values * time)
    rest = variance_inflation(values - slope * time, runs)
    variance = max(1 - slope**2, np.finfo(float).eps) * rest.factor / len(values)
    # Taking out the line takes out the first cosine too.
    dof = min(rest.dof, len(values)) - 1
    return float(2 * stdtr(dof, -abs(slope) / np.sqrt(variance * (dof + 1) / dof)))


def slow_band(values: FloatArray, lag_one: float) -> FloatArray:
    """The slow band of the cosine transform of ``(x[t] - r x[t-1]) / (1 - r)``."""
    count = len(values)
    # The second term undoes the estimate's bias; the cap keeps a random walk's answer finite.
    memory = np.clip(lag_one + (1 + 4 * lag_one) / count, 0, 1 - 1 / count)
    filtered = values[1:] - memory * values[:-1]
    filtered -= filtered.mean()
    if count > _MOST_BINS:
        filtered = np.add.reduceat(filtered, np.arange(_MOST_BINS) * (count - 1) // _MOST_BINS)
    kept = int(np.clip(0.15 * count ** (2 / 3), _LEAST_COSINES, _MOST_COSINES))
    band = dct(filtered)[1 : _SLOW_BAND * kept + 1]
    return np.asarray(band / np.sqrt(2 * (count - 1)) / (1 - memory))


def flattened(cosines: FloatArray) -> FloatArray:
    """The slowest cosines, filtered by the lag-one correlation of the series that the band makes.

    That finds a slow memory under noise, as in squared returns, which the rows' own lag one misses.
    The results are nearly independent normals with the long-run variance. Stacked bands share one
    filter.
    """
    count = cosines.shape[-1]
    power = np.sum(cosines.reshape(-1, count) ** 2, axis=0)
    waves = np.cos(np.pi * np.arange(1, count + 1) / (count + 1))
    lag_one = np.sum(power * waves) / (power.sum() or 1)
    memory = np.clip(lag_one * (1 + 3 / count), 0, _MOST_SLOW_MEMORY)
    gains = np.sqrt(1 - 2 * memory * waves + memory**2) / (1 - memory)
    return np.asarray(cosines * gains)[..., : max(count // _SLOW_BAND, _LEAST_COSINES)]


def autocorrelations(values: FloatArray, lags: int, runs: IntArray | None = None) -> FloatArray:
    """At lags 1 to `lags`, for `values` with mean 0 and variance 1."""
    sums = np.empty(lags)
    for lag in range(1, lags + 1):
        later = values[lag:] if runs is None else values[lag:] * (runs[lag:] == runs[:-lag])
        sums[lag - 1] = np.einsum("i,i", later, values[:-lag])  # BLAS rounds by its thread count
    return sums / len(values)


def _one_series(series: ArrayLike) -> FloatArray:
    values = finite(series, "The series")
    if values.ndim != 1:
        raise DataError(f"The series has {values.ndim} dimensions. Give one column at a time.")
    return values


def _independence_pvalue(correlations: FloatArray, cosines: FloatArray, count: int) -> float:
    """Bonferroni's bound over tests for short, middling and long memory.

    Positive dependence makes intervals too narrow, so it gets most of the level.
    """
    weights = _LAG_WEIGHTS[: len(correlations)]
    scores = np.sqrt(count) * (correlations + 1 / count)
    pooled = weights @ scores / np.linalg.norm(weights)
    slow = chdtr(len(cosines), np.sum(cosines**2))
    tails = np.array([ndtr(-scores[0]), ndtr(-pooled), 1 - slow, ndtr(scores[0]), slow])
    shares = np.array([0.45, 0.35, 0.1, 0.08, 0.02])
    return float(min(np.min(tails / shares), 1))
