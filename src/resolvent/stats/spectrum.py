"""The slow end of a series' spectrum, whose height at zero is the long-run variance."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.fft import dct, next_fast_len

from ..core.types import FloatArray, IntArray

LEAST_DOF = 5  # Student's t is then 31% wider than the normal; fewer cost too much

_LEAST_COSINES = 8
_MOST_COSINES = 1000  # the estimate is then within 5%
_BAND = 16  # times the cosines kept: enough to show the floor from which a slow part rises
_POOLS = 32  # of neighbouring cosines, even in their logarithm, on which shapes are compared
_CLEAR = 2.0  # standard errors, by which the second partial autocorrelation is drawn to zero
_FLAT = 0.8  # the prior probability that the short filter has left no slow part
_HEIGHTS = np.geomspace(3, 500, 10)  # of a slow part, over the floor
_HEIGHT_WEIGHTS = _HEIGHTS**-0.2
_BENDS = 8  # cosines at which a slow part may have fallen by half
_LOWEST_BEND = 0.5  # the series then spans one and a half of its memory times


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


def cosine_count(rows: int) -> int:
    """How many cosines estimate the long-run variance."""
    return min(max(int(0.15 * rows ** (2 / 3)), _LEAST_COSINES), _MOST_COSINES)


def slow_band(values: FloatArray, correlations: FloatArray) -> FloatArray:
    """The slow band of standardised values' cosine transform, with two lags filtered out."""
    rows, (first, second) = len(values), short_filter(values, correlations)
    filtered = values[1:] - first * values[:-1]
    filtered -= second * np.append(values[0], values[:-2])
    filtered -= filtered.sum() / (rows - 1)
    width = _BAND * cosine_count(rows)
    if rows > 2 * (bins := next_fast_len(2 * width, real=True)):
        # Summing in bins leaves slow cosines as they are.
        filtered = np.add.reduceat(filtered, np.arange(bins) * (rows - 1) // bins)
    return np.asarray(
        dct(filtered)[1 : width + 1] / ((2 * (rows - 1)) ** 0.5 * (1 - first - second))
    )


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


def flatten(band: FloatArray, rows: int) -> Flattened:
    """Allow for a slow memory under noise, as in squared returns, which short lags do not show.

    The j-th cosine's variance is taken as flat, or as ``1 + (height - 1) / (1 + (j / bend)**2)``
    times a floor. These shapes are averaged by their posterior probability. Stacked bands share
    one shape.
    """
    width, kept = band.shape[-1], cosine_count(rows)
    power = np.square(band).reshape(-1, width).sum(axis=0)
    if not power[:kept].any():
        return Flattened(cosines=band[..., :kept], dof=kept, span=0.0)
    shapes = _shapes(kept, width)
    floors = np.einsum("sp,p->s", shapes.pooled_gains, np.add.reduceat(power, shapes.pools))
    log_weights = shapes.log_prior - width / 2 * np.log(floors)
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    levels = np.log(np.einsum("sj,j->s", shapes.gains, power[:kept]))
    level = weights @ levels
    gains = np.einsum("s,sj->j", weights * np.exp(level - levels), shapes.gains)
    return Flattened(
        cosines=band[..., :kept] * np.sqrt(gains),
        dof=max(float(1 / (1 / kept + weights @ (levels - level) ** 2 / 2)), LEAST_DOF),
        span=float(rows * weights @ shapes.spans),
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class _Shapes:
    """Each shape of the spectrum, on the first axis. A gain is the mean's variance over a cosine's.

    Attributes:
        pools: The first cosine of each pool.
        log_prior: With the part of the log likelihood that does not depend on the data.
        spans: As a share of the rows.
    """

    gains: FloatArray
    pools: IntArray
    pooled_gains: FloatArray
    log_prior: FloatArray
    spans: FloatArray


@lru_cache(maxsize=16)
def _shapes(kept: int, width: int) -> _Shapes:
    """Every height at every bend, and then the flat shape."""
    bends = np.geomspace(_LOWEST_BEND, kept, _BENDS).repeat(len(_HEIGHTS))
    bends, rises = np.append(bends, np.inf)[:, None], np.append(np.tile(_HEIGHTS - 1, _BENDS), 0)
    prior = np.tile(_HEIGHT_WEIGHTS, _BENDS)
    # A finite series' mean varies less than the height at zero says.
    at_zero = 1 + rises[:, None] * (1 + np.expm1(-np.pi * bends) / (np.pi * bends))

    def gains(cosines: FloatArray) -> FloatArray:
        return np.asarray(at_zero / (1 + rises[:, None] / (1 + (cosines / bends) ** 2)))

    edges = np.unique(np.geomspace(1, width + 1, _POOLS).round().astype(np.intp))
    pooled = gains(np.sqrt(edges[:-1] * (edges[1:] - 1.0)))
    log_prior = np.log(np.append((1 - _FLAT) * prior / prior.sum(), _FLAT))
    return _Shapes(
        gains=gains(np.arange(1.0, kept + 1)),
        pools=edges[:-1] - 1,
        pooled_gains=pooled,
        log_prior=log_prior + np.log(pooled) @ np.diff(edges) / 2,
        spans=2 / (np.pi * bends[:, 0]),
    )
