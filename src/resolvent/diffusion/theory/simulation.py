"""Paths drawn from the transition law itself, so that a long step is as exact as a short one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtr

from ...core.types import BoolArray, FloatArray
from .landscape import Landscape
from .propagator import depth_class, propagators

_STARTS = 384
_WALL_STARTS = 64  # more, within a few steps of each wall, where the law changes fastest
_CELLS = 1024  # spreading each cell's mass evenly adds about 1e-4 to a step's variance
_GAUSSIAN_REACH = 7.0  # in standard deviations
_GENTLE = 0.01  # the most that the drift may change over one step for the step to be Gaussian
_EXCURSION = 10.0  # how much deeper than its start a path is provided for
_COMPILED_FROM = 100_000  # steps; fewer take less time than Numba needs to load


@dataclass(frozen=True, eq=False)
class StepTable:
    """From each start, the probability (starts, cells + 1) of ending below each of `ends`."""

    starts: FloatArray
    ends: FloatArray
    below: FloatArray


def simulate_path(
    landscape: Landscape, n: int, dt: float, start: float | None, rng: np.random.Generator
) -> FloatArray:
    """n values, dt apart, from `start` or else from the stationary law."""
    path = rng.random(n)
    path[0] = _stationary_quantile(landscape, path[0]) if start is None else start
    depth = depth_class(landscape.depth_at(path[0]) + (0 if start is None else _EXCURSION))
    table = _step_table(landscape, dt, float(depth))
    arrays = (table.starts, table.ends.ravel(), table.below.ravel(), path)
    if n < _COMPILED_FROM:
        _walk(*(array.data for array in arrays))
    else:
        _compiled_walk()(*arrays)
    return np.clip(path, min(landscape.x[0], path[0]), max(landscape.x[-1], path[0]), out=path)


def _stationary_quantile(landscape: Landscape, share: float) -> float:
    x, weights = landscape.quadrature()
    masses = np.exp(landscape.log_density(x)) * weights
    return float(np.interp(share, np.cumsum(masses) - masses / 2, x))


@lru_cache(maxsize=4)
def _step_table(landscape: Landscape, dt: float, depth: float) -> StepTable:
    starts = _starts(landscape, dt, depth)
    ends, below = np.empty((2, len(starts), _CELLS + 1))
    gentle, mean, spread = _gaussian_steps(landscape, starts, dt)
    scores = np.linspace(-_GAUSSIAN_REACH, _GAUSSIAN_REACH, _CELLS + 1)
    ends[gentle] = _states(landscape, starts[gentle], mean[gentle] + spread[gentle] * scores)
    below[gentle] = ndtr(scores)
    others = np.flatnonzero(~gentle)
    for members, propagator in propagators(landscape, starts[others], dt):
        rows = others[members]
        edges, middles = propagator.cells(_CELLS)
        ends[rows] = edges
        masses = propagator.table(starts[rows], middles) * np.diff(edges)
        # The midpoint rule misses mass where the density is infinite, which is at a wall.
        if propagator.power < 0:
            masses[:, 0 if masses[0, 0] > masses[-1, -1] else -1] += 1 - masses.sum(axis=1)
        below[rows, 1:] = np.cumsum(masses, axis=1) / masses.sum(axis=1, keepdims=True)
    below[:, 0], below[:, -1] = 0, 1
    below = np.maximum.accumulate(np.minimum(below, 1), axis=1)
    return StepTable(starts, ends, below)


def _starts(landscape: Landscape, dt: float, depth: float) -> FloatArray:
    inside = landscape.x[landscape.depth <= depth]
    lower, upper = landscape.distance_at(inside[[0, -1]])
    layer = np.linspace(0, min(4 * np.sqrt(dt), (upper - lower) / 8), _WALL_STARTS)
    middle = np.linspace(lower + layer[-1], upper - layer[-1], _STARTS)[1:-1]
    return np.unique(landscape.state_at(np.concatenate([lower + layer, middle, upper - layer])))


def _gaussian_steps(
    landscape: Landscape, starts: FloatArray, dt: float
) -> tuple[BoolArray, FloatArray, FloatArray]:
    """Where a step in `distance` is Gaussian, with its mean and spread to second order in dt."""
    step, distance = np.sqrt(dt), landscape.distance_at(starts)
    room = np.minimum(distance - landscape.distance[0], landscape.distance[-1] - distance)
    clear = room > 2 * _GAUSSIAN_REACH * step
    mean, spread = np.zeros((2, len(starts), 1))
    x = _states(landscape, starts[clear], step * np.arange(-2.0, 3.0))
    noise = landscape.sigma(x)
    pull = (landscape.drift(x) / noise)[:, 1:-1] - np.log(noise[:, 2:] / noise[:, :-2]) / (4 * step)
    left, centre, right = (pull * step).T  # in typical steps, each step
    slope, bend = (right - left) / 2, right - 2 * centre + left
    mean[clear, 0] = step * (centre * (1 + slope / 2) + bend / 4)
    spread[clear, 0] = step * (1 + slope / 2)
    gentle = clear.copy()
    gentle[clear] = (np.abs(slope) + np.abs(bend) < _GENTLE) & (np.abs(centre) < _GAUSSIAN_REACH)
    return gentle, mean, spread


def _states(landscape: Landscape, starts: FloatArray, moves: FloatArray) -> FloatArray:
    """Where short `moves` in `distance` lead from each start: a Runge-Kutta step of x' = σ(x)."""
    x = starts[:, None]

    def noise(at: FloatArray) -> FloatArray:
        return landscape.sigma(np.clip(at, landscape.x[0], landscape.x[-1]))

    first = noise(x)
    second = noise(x + moves * first / 2)
    third = noise(x + moves * (2 * second - first))
    ends = x + moves * (first + 4 * second + third) / 6
    return np.asarray(np.clip(ends, landscape.x[0], landscape.x[-1]))


def _walk(starts: Any, ends: Any, below: Any, path: Any) -> None:
    """Turn the uniform draws in ``path[1:]`` into states, between two starts' quantiles."""
    count = len(starts)
    width = len(below) // count
    for step in range(1, len(path)):
        state, share = path[step - 1], path[step]
        row, after = 0, count - 1
        while after - row > 1:
            middle = (row + after) >> 1
            row, after = (middle, after) if starts[middle] <= state else (row, middle)
        weight = (state - starts[row]) / (starts[after] - starts[row])
        path[step] = 0.0
        for first, part in ((row * width, 1 - weight), (after * width, weight)):
            low, high = first, first + width - 1
            while high - low > 1:
                middle = (low + high) >> 1
                low, high = (middle, high) if below[middle] <= share else (low, middle)
            within = (share - below[low]) / (below[high] - below[low])
            path[step] += part * (ends[low] + within * (ends[high] - ends[low]))


@cache
def _compiled_walk() -> Callable[..., None]:
    import numba

    walk: Callable[..., None] = numba.njit(cache=True)(_walk)
    return walk
