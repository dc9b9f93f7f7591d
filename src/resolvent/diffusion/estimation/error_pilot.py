"""Signs that the values are not the states: measurement error and rounding."""

import numpy as np

from ...core.types import FloatArray
from ..likelihood.steps import Steps
from ..numerics.splines import SplineBasis
from .pilot import JUMP, Pilot
from .scoring import solve

SAMPLED = 100_000  # values; enough to find any error that matters
_ALARM = -3.0  # standard errors: one false alarm in 700 series
_LEAST_EFFECT = 0.01  # an error this small a share of a step's variance moves σ by 1%
_MOST_SAMPLED = 20_000


def real_share(values: FloatArray, intervals: FloatArray, pilot: Pilot, *, test: bool) -> float:
    """The share of a step's variance that is not measurement error.

    Error makes a step undo part of the last one's surprise, whatever the drift. So regress each
    step on a spline of its start and on the surprise before it. With `test`, the answer is 1
    unless that coefficient is clearly negative.
    """
    duration = np.minimum(intervals[1:], 1e6)
    steps = Steps(values[:-1], values[1:], duration, duration)
    surprise = pilot.residuals(steps)
    limit = max(3.5, np.quantile(duration[:_MOST_SAMPLED], 0.7))
    usable = (np.abs(surprise) < JUMP) & (duration <= min(limit, 1e5))
    rows = 1 + np.flatnonzero(usable[1:] & usable[:-1])
    knots = np.unique(np.append(pilot.x[::2], pilot.x[-1]))
    design = SplineBasis(knots).design(
        np.clip(steps.start[rows], 2 * knots[0] - knots[-1], 2 * knots[-1] - knots[0])
    )
    if len(rows) < 3 * design.shape[1]:
        return 1.0 if test else 0.7
    design *= (np.sqrt(np.maximum(duration[rows], 0.5)) / pilot.step_size(steps.start[rows]))[
        :, None
    ]
    pair = np.column_stack([surprise[rows], surprise[rows - 1]])
    now, before = (pair - design @ solve(design.T @ design, design.T @ pair)).T
    products = now * before
    echo = products.sum() / max(before @ before, 1e-12)
    if test and not (products.sum() < _ALARM * np.linalg.norm(products) and echo < -_LEAST_EFFECT):
        return 1.0
    return _share_from_variogram(values, intervals) or float(np.clip(1 + 2 * echo, 0.2, 0.96))


def _share_from_variogram(values: FloatArray, intervals: FloatArray) -> float | None:
    """When error is nearly all of a step, the rest shows only over many steps; otherwise None."""
    runs = np.cumsum(np.isinf(intervals))

    def variogram(lag: int) -> float:
        squares = (values[lag:] - values[:-lag])[runs[lag:] == runs[:-lag]] ** 2
        return float(np.minimum(squares, np.quantile(squares, 0.98)).mean())

    longest = min(np.bincount(runs).max() // 2, len(values) // 16)
    lag, first = 2, variogram(1)
    goal = min(1.5 * first, first / 2 + values.var())
    while 2 * lag < longest and variogram(lag) < goal:
        lag *= 2
    if lag <= 4:
        return None
    return float(np.clip((variogram(lag) / first - 1) / (lag - 1), 0.05 / lag, 0.2))


def rounding(values: FloatArray) -> float:
    """The tick to which the values are rounded, or 0 if hardly a step is lost to rounding."""
    moves = np.abs(np.diff(values[:_MOST_SAMPLED]))
    changes = moves[moves > 0]
    if not len(changes) or len(changes) > 0.98 * len(moves):
        return 0.0
    tick = np.quantile(changes, 0.005, method="lower")
    on_lattice = np.abs(changes / tick - np.round(changes / tick)) < 0.02
    return float(tick) if on_lattice.mean() > 0.9 else 0.0
