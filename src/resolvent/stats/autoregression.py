"""A short autoregression that describes the dependence left in residuals."""

from dataclasses import dataclass

import numpy as np

from ..core.types import FloatArray

MOST_LAGS = 8
ROWS_A_LAG = 8
EXACT_FIT = 1e-20  # a variance below this, of residuals from standardised data, is rounding


@dataclass(frozen=True, kw_only=True, eq=False)
class Autoregression:
    """Stationary noise e whose ``sum of polynomial[k] e[t - k]`` is white."""

    polynomial: FloatArray  # it starts with 1, and is only that for independent noise
    reflections: FloatArray  # the partial autocorrelations, from lag 1
    criterion: float  # Akaike's

    @property
    def innovation_share(self) -> float:
        """The innovations' variance over that of the noise."""
        return float(np.prod(1 - self.reflections**2))

    def innovations(self, series: FloatArray) -> FloatArray:
        """The filtered series. Rows with too short a past to filter are set to the rest's mean."""
        filtered = np.convolve(series, self.polynomial, mode="valid")
        return np.concatenate([np.full(len(self.reflections), filtered.mean()), filtered])


def fit_autoregression(residuals: FloatArray, *, fitted: int) -> Autoregression:
    """Burg's estimate, with the order that Akaike's criterion chooses.

    The residuals come from standardised data. Each of the `fitted` slowly varying terms that
    were taken out of them has lowered their autocorrelation, and that bias is undone.
    """
    n = len(residuals)
    reflections = _partial_autocorrelations(residuals, min(MOST_LAGS, n // ROWS_A_LAG))
    variances = np.mean(residuals**2) * np.cumprod(np.append(1, 1 - reflections**2))
    criteria = n * np.log(np.maximum(variances, EXACT_FIT)) + 2 * np.arange(len(variances))
    reflections = reflections[: criteria.argmin()]
    reflections += (fitted * (1 + reflections) + 2 * reflections) / n
    reflections = np.clip(reflections, 1 / n - 1, 1 - 1 / n)
    polynomial = np.ones(1)
    for reflection in reflections:
        polynomial = np.append(polynomial, 0) - reflection * np.append(0, polynomial[::-1])
    return Autoregression(
        polynomial=polynomial, reflections=reflections, criterion=float(criteria.min())
    )


def _partial_autocorrelations(series: FloatArray, lags: int) -> FloatArray:
    forward, backward = series, series
    reflections = np.zeros(lags)
    for lag in range(lags):
        forward, backward = forward[1:], backward[:-1]
        power = max(float(forward @ forward + backward @ backward), EXACT_FIT)
        step = reflections[lag] = 2 * (forward @ backward) / power
        forward, backward = forward - step * backward, backward - step * forward
    return reflections
