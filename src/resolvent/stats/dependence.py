"""How much the dependence between rows inflates the variance of their mean."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike
from scipy.special import chdtr, ndtr, stdtr

from ..core.errors import DataError
from ..core.types import FloatArray, IntArray
from ..regression.memory import long_memory_pvalue
from .arguments import finite
from .scaling import spread, standardised
from .spectrum import cosine_count, flatten, slow_band

LEAST_ROWS = 16  # with fewer, dependence can be neither seen nor measured

# Bonferroni's shares of the test's level. Positive dependence makes intervals too narrow, so it
# gets most of it.
_LAG_ONE, _MANY_LAGS, _SLOW, _NEGATIVE_LAG_ONE, _NEGATIVE_SLOW = 0.45, 0.35, 0.1, 0.08, 0.02
_LAG_WEIGHTS = 0.85 ** np.arange(20)  # the slow, faint decay that clustered volatility leaves
_WHITTLE_BAND = 6  # times the cosines that are kept; more would reach what the filter distorts


@dataclass(frozen=True, kw_only=True)
class Inflation:
    """The variance of a series' mean, over what it would be with independent rows.

    Attributes:
        factor: That ratio; the rows are worth ``n / factor`` independent ones.
        dof: The degrees of freedom of Student's t to use with it.
        lag_one: The correlation of each row with the next.
        pvalue: Of the hypothesis that the rows are uncorrelated.
        short_memory: The p-value of the hypothesis that a few lags hold all their memory.
        span: The rows over which the series' slowest part stays alike; at least `factor`.
    """

    factor: float = 1.0
    dof: float = np.inf
    lag_one: float = 0.0
    pvalue: float = 1.0
    short_memory: float = 1.0
    span: float = 1.0

    @property
    def memory(self) -> float:
        """The coefficient of a first-order autoregression that is as persistent as the series."""
        return max(abs(self.lag_one), (self.factor - 1) / (self.factor + 1))


def variance_inflation(series: ArrayLike, runs: IntArray | None = None) -> Inflation:
    """Estimate ``sum of the autocorrelations over all lags`` for a stationary series.

    The series is filtered by an autoregression of one or two lags. The factor is the mean square
    of the first ``max(8, 0.15 n**(2/3))`` coefficients of its cosine transform, with the filter
    undone, over the variance. It is raised where they show a slow part under noise, or long
    memory. No lag spans a change in `runs`, a number for each row.

    >>> from scipy.signal import lfilter
    >>> rows = lfilter([1], [1, -0.6], np.random.default_rng(0).normal(size=20_000))
    >>> 3 < variance_inflation(rows).factor < 5
    True
    """
    values = standardised(_one_series(series))
    count = len(values)
    if count < LEAST_ROWS or not values.any():
        return Inflation()
    correlations = autocorrelations(values, _lag_count(count), runs)
    band = slow_band(values, correlations)
    flat, kept = flatten(band, count), cosine_count(count)
    factor = min(max(float(np.mean(flat.cosines**2)), 1 / count), count)
    return Inflation(
        factor=factor,
        dof=flat.dof,
        lag_one=float(correlations[0]),
        pvalue=min(_memory_pvalue(correlations, count), _slow_pvalue(band.cosines[:kept])),
        short_memory=long_memory_pvalue(band.cosines[: _WHITTLE_BAND * kept] ** 2),
        span=max(flat.span, factor),
    )


def short_memory_factor(values: FloatArray) -> float:
    """`Inflation.factor` for a series that is known to have no slow part and no long memory."""
    values = standardised(values)
    band = slow_band(values, autocorrelations(values, 2))
    return float(np.mean(band.cosines[: cosine_count(len(values))] ** 2))


def long_run_variance(series: ArrayLike, runs: IntArray | None = None) -> float:
    """``n`` times the variance of the series' mean: its variance times `variance_inflation`."""
    values = _one_series(series)
    return float(spread(values) ** 2 * variance_inflation(values, runs).factor)


def memory_pvalue(values: FloatArray, runs: IntArray | None = None) -> float:
    """The quick part of `variance_inflation`'s test, which needs only the autocorrelations."""
    count = len(values)
    if count < LEAST_ROWS:
        return 1.0
    return _memory_pvalue(autocorrelations(standardised(values), _lag_count(count), runs), count)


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


def autocorrelations(values: FloatArray, lags: int, runs: IntArray | None = None) -> FloatArray:
    """At lags 1 to `lags`, for `values` with mean 0 and variance 1."""
    # einsum, because BLAS rounds by its thread count.
    if runs is None:
        padded = np.concatenate([values[1:], np.zeros(lags)])
        later = as_strided(padded, (lags, len(values)), 2 * padded.strides)
        return np.asarray(np.einsum("li,i->l", later, values) / len(values))
    sums = [
        np.einsum("i,i", values[lag:] * (runs[lag:] == runs[:-lag]), values[:-lag])
        for lag in range(1, lags + 1)
    ]
    return np.divide(sums, len(values))


def _one_series(series: ArrayLike) -> FloatArray:
    values = finite(series, "The series")
    if values.ndim != 1:
        raise DataError(f"The series has {values.ndim} dimensions. Give one column at a time.")
    return values


def _lag_count(rows: int) -> int:
    return min(len(_LAG_WEIGHTS), rows // 4)


def _memory_pvalue(correlations: FloatArray, count: int) -> float:
    weights = _LAG_WEIGHTS[: len(correlations)]
    scores = count**0.5 * (correlations + 1 / count)
    pooled = weights @ scores / (weights @ weights) ** 0.5
    tails = ndtr([-scores[0], -pooled, scores[0]]) / [_LAG_ONE, _MANY_LAGS, _NEGATIVE_LAG_ONE]
    return min(float(tails.min()), 1.0)


def _slow_pvalue(cosines: FloatArray) -> float:
    below = float(chdtr(len(cosines), cosines @ cosines))
    return min((1 - below) / _SLOW, below / _NEGATIVE_SLOW)
