"""The slow end of a series' spectrum, whose height at zero is the long-run variance."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.fft import dct, next_fast_len

from ..core.types import FloatArray
from ..regression.memory import shapes_of

LEAST_DOF = 5  # Student's t is then 31% wider than the normal; fewer cost too much

_LEAST_COSINES = 8
_MOST_COSINES = 1000  # the estimate is then within 5%
_BAND = 16  # times the cosines kept: enough to show the floor from which a slow part rises
_CLEAR = 2.0  # standard errors, by which the second partial autocorrelation is drawn to zero


@dataclass(frozen=True, kw_only=True, eq=False)
class Flattened:
    """The slowest cosines, raised to the spectrum's height at zero.

    Attributes:
        cosines: Nearly independent normals with the long-run variance.
        dof: The degrees of freedom of their mean square, which doubt about the shape lowers.
        span: The rows over which the slow part stays alike, times the probability of such a part.
    """

    cosines: FloatArray
    dof: float
    span: float


class SlowBand(NamedTuple):
    """The slow cosines of a series, after a filter of two lags that keeps the height at zero."""

    cosines: FloatArray
    first: float
    second: float

    def response(self, frequencies: FloatArray) -> FloatArray:
        """The filter's squared gain at these shares of the highest frequency."""
        wave = np.exp(1j * np.pi * frequencies)
        gain = (1 - self.first * wave - self.second * wave**2) / (1 - self.first - self.second)
        return np.asarray(np.abs(gain) ** 2)


def cosine_count(rows: int) -> int:
    """How many cosines estimate the long-run variance."""
    return min(max(int(0.15 * rows ** (2 / 3)), _LEAST_COSINES), _MOST_COSINES)


def slow_band(values: FloatArray, correlations: FloatArray) -> SlowBand:
    """The slow band of standardised values' cosine transform, with two lags filtered out."""
    rows, (first, second) = len(values), short_filter(values, correlations)
    filtered = values[1:] - first * values[:-1]
    filtered -= second * np.append(values[0], values[:-2])
    filtered -= filtered.sum() / (rows - 1)
    width = _BAND * cosine_count(rows)
    if rows > 2 * (bins := next_fast_len(2 * width, real=True)):
        # Summing in bins leaves slow cosines as they are.
        filtered = np.add.reduceat(filtered, np.arange(bins) * (rows - 1) // bins)
    cosines = dct(filtered)[1 : width + 1] / ((2 * (rows - 1)) ** 0.5 * (1 - first - second))
    return SlowBand(cosines, first, second)


def short_filter(values: FloatArray, correlations: FloatArray) -> tuple[float, float]:
    """An autoregression's weights. The second is for a smooth series, which one lag overshoots."""
    rows = len(values)
    # As in Burg's estimate, the end rows count half, for they have one neighbour.
    counted = 1 - np.cumsum(values[:2] ** 2 + values[:-3:-1] ** 2) / (2 * rows)
    lag_one, lag_two = np.minimum(correlations[:2] / counted, 1 - 1 / rows**2).tolist()
    if lag_one <= 0:
        return 0.0, 0.0
    partial = max((lag_two - lag_one**2) / (1 - lag_one**2), -1)
    second = min(partial + _CLEAR / rows**0.5, 0)
    gain = (1 + second) / (1 - second)
    # The estimate's bias is undone, and a cap keeps a random walk's answer finite.
    return min(lag_one + gain * (1 + 3 * lag_one) / rows, 1 - gain / rows) * (1 - second), second


def flatten(band: SlowBand, rows: int) -> Flattened:
    """Allow for a slow part under noise, or for long memory, which short lags do not show.

    The shapes of `regression.memory` are averaged by their posterior probability. Stacked bands
    share one shape.
    """
    width, kept = band.cosines.shape[-1], cosine_count(rows)
    power = np.square(band.cosines).reshape(-1, width).sum(axis=0)
    if not power[:kept].any():
        return Flattened(cosines=band.cosines[..., :kept], dof=kept, span=0.0)
    shapes = shapes_of(rows, width, kept)
    weights, gains = shapes.weigh(power, band.response(shapes.middles / rows)), shapes.gains.copy()
    gains[:-1] /= band.response(np.arange(1, kept + 1) / rows)
    levels = np.log(np.einsum("sj,j->s", gains, power[:kept]))
    level = weights @ levels
    gain = np.einsum("s,sj->j", weights * np.exp(level - levels), gains)
    return Flattened(
        cosines=band.cosines[..., :kept] * np.sqrt(gain),
        dof=max(float(1 / (1 / kept + weights @ (levels - level) ** 2 / 2)), LEAST_DOF),
        span=float(rows * weights @ shapes.spans),
    )
