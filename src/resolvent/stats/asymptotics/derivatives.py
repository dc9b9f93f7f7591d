"""Numerical derivatives of a function, whatever its arguments' units and origins."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from ...core.errors import DataError
from ...core.types import FloatArray

Function = Callable[[FloatArray], FloatArray]

BEND = 1e-4  # the second difference that a step should give: about 0.01 standard deviations
MOST_TRIALS = 200


def natural_steps(
    log_density: Function, point: FloatArray, guesses: FloatArray | None = None
) -> FloatArray:
    """For each parameter, a step over which the function bends by about `BEND` on average."""
    centre = log_density(point)
    if guesses is None:
        guesses = BEND * np.where(point, np.abs(point), 1)
    return np.array([_step(log_density, point, centre, *one) for one in enumerate(guesses)])


def _step(
    log_density: Function, point: FloatArray, centre: FloatArray, axis: int, step: float
) -> float:
    direction, valid = np.eye(len(point))[axis], 0.0
    # Far below a peak the function's own rounding would drown a bend of the usual size.
    target = max(BEND, 1e-9 * np.mean(np.abs(centre)))
    for _ in range(MOST_TRIALS):
        ends = log_density(point + step * direction), log_density(point - step * direction)
        if not np.isfinite(ends).all():
            if valid:
                return valid
            step /= 10
            continue
        bend = float(np.mean(np.abs(ends[0] - 2 * centre + ends[1])))
        if target / 10 < bend < target * 10:
            return step
        valid = step
        step *= np.clip(np.sqrt(target / bend), 1e-3, 100) if bend else 10
    raise DataError(
        f"The function is flat, straight or not smooth in parameter {axis} near {point[axis]:g}. "
        "Use a point inside the range of a parameter that the function depends on."
    )


def differences(
    function: Function, point: FloatArray, moves: FloatArray, *, curvature: bool = True
) -> tuple[FloatArray, FloatArray]:
    """Central first and second differences along each row of `moves`, on new last axes.

    Without `curvature`, the second ones have no entries.
    """
    centre = function(point)
    up, down = (np.array([function(point + one) - centre for one in s * moves]) for s in (1, -1))
    second = np.zeros((len(moves) * curvature, *up.shape))
    if curvature:
        second[np.diag_indices(len(moves))] = own = up + down
        for i, j in combinations(range(len(moves)), 2):
            both = moves[i] + moves[j]
            bend = function(point + both) - centre + (function(point - both) - centre)
            second[i, j] = second[j, i] = (bend - own[i] - own[j]) / 2
    return np.moveaxis(up - down, 0, -1) / 2, np.moveaxis(second, (0, 1), (-2, -1))


def refined_differences(
    function: Function, point: FloatArray, moves: FloatArray, *, curvature: bool = True
) -> tuple[FloatArray, FloatArray]:
    """`differences`, by Richardson's extrapolation from a whole and a half move."""
    whole, half = (differences(function, point, moves / k, curvature=curvature) for k in (1, 2))
    return (8 * half[0] - whole[0]) / 3, (16 * half[1] - whole[1]) / 3
