"""How large the next error will be, and the shapes that past errors took.

An error is ``scale * shock``. The scale follows the recent errors, the forecast's leverage and
its level. Past errors over their own scales are the pool from which shocks are drawn.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ...core.state import stored
from ...core.types import FloatArray, IntArray

_POOL = 250, 730  # curves whose errors make the pool: two of each season, if they are daily
_POOL_VALUES = 1_000_000  # but fewer if they are very long
_SLOW, _FAST, _LATEST = 40, 8, 2  # lengths of the windows of recent errors, in curves
_WINDOWS = np.array([[0], [_SLOW], [_FAST], [_LATEST]])
_FAST_SHARE = 0.2
_SMALLEST = 0.05  # relative size that a quieter curve counts as, so that its log is finite
_LARGEST = 6.0  # relative size that a wilder error counts as when the scale is learnt
_LARGEST_IN_LEVEL = 12.0  # and when the recent level is, unless most errors are that large
_PRIOR_CURVES = 40  # what is assumed of the drivers counts as much as this many curves
_LEAST_VARIANCE = 0.03  # of a driver, or one that has hardly varied could get a vast slope
_LEAST_SCALE = 0.35
_FAST_SHARE_BY_POINT = 0.4
_MEAN_OVER_RMS = 0.8  # of Gaussian errors' sizes
# Each point's scale is assumed to follow its own recent errors and nothing else, but only as the
# errors come to fill this many windows: in one, the recent ones are the usual ones.
_PRIOR_SLOPES, _PRIOR_WINDOWS = np.array([0, 0, 0, 1.0, 0, 0, 0]), 4
_SPIKES = 2  # where each point has had only this many large errors, all points are pooled
_LEAST_REACH = 1 / 24  # of a curve: about how far dawn moves before the next checkpoint
_MOST_POINTS = 24  # of each curve, from which the scale is learnt
_OPTIMISM = 0.5  # leave-one-out errors miss this share of one column's cost for each tuned number


@dataclass(frozen=True, kw_only=True, eq=False)
class Recent:
    """The relative size of the errors just before some origins."""

    level: FloatArray  # (origins, 1)
    fast: FloatArray  # (origins, 1), over `level`
    latest: FloatArray  # (origins, 1), over `level`
    by_point: FloatArray  # (origins, points), over `level`


class Inflation(NamedTuple):
    """Why a new shock is larger than the past ones, each as a factor."""

    optimism: float  # these were centred, and the penalties were tuned on their curves
    lag: float  # the level trailed errors that were shrinking


@stored("spread")
@dataclass(frozen=True, kw_only=True, eq=False)
class Spread:
    """The law of the errors.

    Attributes:
        size: The mean absolute error at each point.
        variation: The standard deviation of the curves at each point.
        leverage: The typical one.
        weights: Of the drivers in the scale, the constant first.
        pool: Past shocks, (curves, points).
        reach: How many points on each side share their errors' sizes with a point.
    """

    size: FloatArray
    variation: FloatArray
    leverage: float
    weights: FloatArray
    pool: FloatArray
    reach: int

    @classmethod
    def of(
        cls,
        errors: FloatArray,
        means: FloatArray,
        leverages: FloatArray,
        variation: FloatArray,
        choices: int,
        *,
        patchy: bool,
    ) -> Self:
        """From past `errors` of the forecasts `means`, by a fit with `choices` tuned numbers.

        `patchy` errors come and go, like showers or the dawn, so a point that has had none may yet.
        """
        sizes, reach = np.abs(errors), _reach(errors) if patchy else 0
        size = moving_mean(sizes.sum(axis=0) / len(errors), reach)
        spread = cls(
            size=size,
            variation=np.where(variation > 0, variation, 1),
            leverage=float(leverages.sum() / len(leverages)),
            weights=np.ones(1),
            pool=errors,
            reach=reach,
        )
        if not size.any():
            return spread
        recent = spread.recent(errors, np.arange(len(errors)))
        drivers = spread._drivers(recent, means, leverages)
        (points,) = size.nonzero()
        points = points[:: len(points) // _MOST_POINTS + 1]
        relative = np.minimum(sizes[:, points] / (size[points] * recent.level), _LARGEST)
        weights = _positive_regression(drivers, relative, points)
        shocks = errors / (recent.level * _combine(weights, drivers))
        shocks -= shocks.sum(axis=0) / len(shocks)
        inflation = Inflation(
            optimism=float(np.sqrt(1 + (1 + _OPTIMISM * choices) / len(shocks))),
            lag=_lag_of(recent.level[:, 0]),
        )
        return replace(spread, weights=weights, pool=shocks * inflation.optimism * inflation.lag)

    @classmethod
    def fixed(cls, errors: FloatArray) -> Self:
        """The law of these `errors`, whatever the forecast and the errors before it."""
        none, ones = np.zeros(errors.shape[1]), np.ones(errors.shape[1])
        return cls(size=none, variation=ones, leverage=0, weights=ones[:1], pool=errors, reach=0)

    def shocks(self, errors: FloatArray, means: FloatArray, leverages: FloatArray) -> FloatArray:
        """The latest of `errors`, one for each of the `means`, over their scales then.

        They are centred, and as large in all as the pool's.
        """
        recent = self.recent(errors, np.arange(len(errors) - len(means), len(errors)))
        relative = _combine(self.weights, self._drivers(recent, means, leverages))
        shocks = errors[-len(means) :] / (recent.level * relative)
        shocks -= shocks.mean(axis=0)
        return np.asarray(shocks * np.sqrt(np.mean(self.pool**2) / (np.mean(shocks**2) or 1)))

    def recent(self, errors: FloatArray, ends: IntArray) -> Recent:
        """The size of the `errors` before each of `ends`, which rise; typical before the first."""
        start, active = max(ends[0] - _SLOW, 0), self.size > 0
        if not active.any():
            level = np.ones((len(ends), 1))
            return Recent(level=level, fast=level, latest=level, by_point=level)
        # Each row holds a curve's capped size, the log of its size, and each point's capped square.
        sums = np.ones((1 + _SLOW + ends[-1] - start, 2 + len(self.size)))
        relative = sums[:, 2:]
        np.divide(errors[start : ends[-1]], self.size, out=relative[1 + _SLOW :], where=active)
        np.abs(relative, out=relative)
        sizes = np.maximum(relative @ active / max(np.count_nonzero(active), 1), _SMALLEST)
        sums[:, 0], sums[:, 1] = np.minimum(sizes, _LARGEST_IN_LEVEL), np.log(sizes)
        np.square(np.minimum(relative, _LARGEST_IN_LEVEL, out=relative), out=relative)
        sums.cumsum(axis=0, out=sums)
        places = ends + (_SLOW - start) - _WINDOWS
        edges = sums[places, :2]
        means = (edges[0] - edges[1:]) / _WINDOWS[1:, None]
        slow, fast, latest = np.maximum(np.log(means[..., :1]), means[..., 1:])
        level = np.exp(slow + _FAST_SHARE * (fast - slow))
        now = relative[places[0]]
        by_point = (now - relative[places[1]]) * ((1 - _FAST_SHARE_BY_POINT) / _SLOW)
        by_point += (now - relative[places[2]]) * (_FAST_SHARE_BY_POINT / _FAST)
        return Recent(
            level=level,
            fast=np.exp(fast) / level,
            latest=np.minimum(np.exp(latest) / level, _LARGEST),
            by_point=np.sqrt(moving_mean(by_point, self.reach)) * (_MEAN_OVER_RMS / level),
        )

    def scale(self, recent: Recent, means: FloatArray, leverages: FloatArray) -> FloatArray:
        """The factor on the pool's shocks for the forecasts `means`, at each of their points."""
        relative = _combine(self.weights, self._drivers(recent, means, leverages))
        return np.asarray(np.sqrt(1 + leverages)[:, None] * recent.level * relative)

    def widened(self, scale: FloatArray, doubt: FloatArray, step: int) -> FloatArray:
        """The `scale` with an independent error added, whose standard deviation is `doubt`.

        The deviations are taken to be sums of ``step + 1`` shocks.
        """
        shocks = np.sqrt((step + 1) * np.square(self.pool).mean(axis=0))
        return np.asarray(np.hypot(scale, doubt / np.where(shocks > 0, shocks, np.inf)))

    def _drivers(
        self, recent: Recent, means: FloatArray, leverages: FloatArray
    ) -> list[FloatArray]:
        """What may make an error large; each is (forecasts, 1) or (forecasts, points)."""
        height = means / self.variation
        np.minimum(np.maximum(height, -4, out=height), 4, out=height)
        unusual = np.minimum(np.sqrt(leverages / (self.leverage or 1)), _LARGEST)[:, None]
        high, very_high = np.maximum(height + 2, 0), np.maximum(height - 1, 0)
        low = np.maximum(-height, 0)
        return [recent.fast, recent.latest, unusual, recent.by_point, high, very_high, low]


def pool_size(points: int) -> int:
    """The most curves whose errors make the pool."""
    return min(max(_POOL_VALUES // points, _POOL[0]), _POOL[1])


def moving_mean(values: FloatArray, reach: int) -> FloatArray:
    """Each point's mean with those within `reach` of it, along the last axis."""
    if not reach:
        return values
    sums = np.insert(values.cumsum(axis=-1), 0, 0, axis=-1)
    points = np.arange(values.shape[-1])
    starts, stops = np.maximum(points - reach, 0), np.minimum(points + reach + 1, len(points))
    return np.asarray((sums[..., stops] - sums[..., starts]) / (stops - starts))


def _reach(errors: FloatArray) -> int:
    """The fewer the curves that make up the errors' sum of squares, the more points are pooled."""
    squares = np.square(errors)
    spikes = float(np.square(squares.sum(axis=0)).sum() / (np.vdot(squares, squares) or 1))
    return math.ceil(len(errors[0]) * max(_SPIKES / max(spikes, _SPIKES), _LEAST_REACH))


def _lag_of(levels: FloatArray) -> float:
    """How far the level has trailed errors that were shrinking, which made the shocks look small.

    The errors cannot be counted on to shrink further, so the shocks are given this factor back.
    """
    if len(levels) <= _SLOW:
        return 1.0
    return float(max(levels[_SLOW] / levels[-1], 1) ** (_SLOW / 2 / len(levels)))


def _combine(weights: FloatArray, drivers: list[FloatArray]) -> FloatArray:
    total = np.full(drivers[-1].shape, weights[0])
    for weight, driver in zip(weights[1:].tolist(), drivers, strict=False):
        if weight:
            total += weight * driver
    return np.asarray(np.maximum(total, _LEAST_SCALE))


def _positive_regression(
    drivers: list[FloatArray], sizes: FloatArray, points: IntArray
) -> FloatArray:
    """Shrunk least squares of `sizes` on the drivers at `points`, with no negative slope."""
    from scipy.optimize import nnls

    stacked = np.empty((len(drivers) + 1, *sizes.shape))
    for index, driver in enumerate(drivers):
        stacked[index] = driver[:, points] if driver.shape[1] > 1 else driver
    stacked[-1] = sizes
    flat = stacked.reshape(len(stacked), -1)
    means = flat.sum(axis=1) / sizes.size
    moments = flat.dot(flat.T) / sizes.size - means[:, None] * means
    prior = (moments.diagonal()[:-1] + _LEAST_VARIANCE) * (_PRIOR_CURVES / len(sizes))
    assumed = min(max(len(sizes) / _SLOW - 1, 0) / (_PRIOR_WINDOWS - 1), 1) * _PRIOR_SLOPES
    right = moments[:-1, -1] + prior * assumed
    lower, weights = np.linalg.cholesky(moments[:-1, :-1] + np.diag(prior)), np.zeros(len(means))
    weights[1:] = nnls(lower.T, np.linalg.solve(lower, right))[0]
    weights[0] = means[-1] - weights[1:].dot(means[:-1])
    return np.asarray(weights / (means[-1] or 1))
