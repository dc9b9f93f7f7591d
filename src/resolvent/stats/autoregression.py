"""A short autoregression that describes the dependence left in residuals."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from ..core.types import FloatArray

MOST_LAGS = 8
ROWS_A_LAG = 8
EXACT_FIT = 1e-20  # a variance below this, of residuals from standardised data, is rounding


@dataclass(frozen=True, kw_only=True, eq=False)
class Autoregression:
    """Stationary noise e whose ``sum of polynomial[k] e[t - k]`` is white."""

    reflections: FloatArray  # the partial autocorrelations, from lag 1
    criterion: float = 0.0  # Akaike's

    @property
    def order(self) -> int:
        """The number of lags; 0 for independent noise."""
        return len(self.reflections)

    @property
    def polynomial(self) -> FloatArray:
        """The filter's weights, which start with 1."""
        return reduce(_lengthened, self.reflections, np.ones(1))

    @property
    def innovation_share(self) -> float:
        """The innovations' variance over that of the noise."""
        return float(np.prod(1 - self.reflections**2))

    def innovations(self, series: FloatArray) -> FloatArray:
        """The filtered series. Rows with too short a past to filter are set to the rest's mean."""
        filtered = np.convolve(series, self.polynomial, mode="valid")
        return np.concatenate([np.full(self.order, filtered.mean()), filtered])


def fit_autoregression(residuals: FloatArray, *, fitted: int) -> Autoregression:
    """Burg's estimate, with the order that Akaike's criterion chooses.

    The residuals come from standardised data. Each of the `fitted` slowly varying terms that
    were taken out of them has lowered their autocorrelation, and that bias is undone.
    """
    n = len(residuals)
    reflections = _partial_autocorrelations(residuals, min(MOST_LAGS, n // ROWS_A_LAG))
    best = _best_order(reflections, float(np.mean(residuals**2)), n)
    bias = (fitted * (1 + best.reflections) + 2 * best.reflections) / n
    return replace(best, reflections=_stationary(best.reflections + bias, n))


def match_autocorrelations(correlations: FloatArray, n: int) -> Autoregression:
    """Levinson's solution for `correlations` of n rows, from lag 1, at Akaike's order."""
    polynomial: FloatArray = np.ones(1)
    share, reflections = 1.0, np.zeros(len(correlations))
    for lag in range(len(correlations)):
        step = reflections[lag] = _stationary(polynomial @ correlations[lag::-1] / share, n)
        polynomial, share = _lengthened(polynomial, step), share * (1 - step**2)
    return _best_order(reflections, 1.0, n)


def _best_order(reflections: FloatArray, variance: float, n: int) -> Autoregression:
    variances = variance * np.cumprod(np.append(1, 1 - reflections**2))
    criteria = n * np.log(np.maximum(variances, EXACT_FIT)) + 2 * np.arange(len(variances))
    return Autoregression(
        reflections=reflections[: criteria.argmin()], criterion=float(criteria.min())
    )


def _stationary(reflections: Any, n: int) -> Any:
    return np.clip(reflections, 1 / n - 1, 1 - 1 / n)


def _lengthened(polynomial: FloatArray, reflection: float) -> FloatArray:
    padded = np.append(polynomial, 0)
    return np.asarray(padded - reflection * padded[::-1])


def _partial_autocorrelations(series: FloatArray, lags: int) -> FloatArray:
    forward, backward = series, series
    reflections = np.zeros(lags)
    for lag in range(lags):
        forward, backward = forward[1:], backward[:-1]
        power = max(float(forward @ forward + backward @ backward), EXACT_FIT)
        step = reflections[lag] = 2 * (forward @ backward) / power
        forward, backward = forward - step * backward, backward - step * forward
    return reflections
