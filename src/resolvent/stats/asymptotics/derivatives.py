"""Numerical derivatives of a log density, whatever its parameters' units and origins."""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np

from ...core.errors import DataError
from ...core.types import FloatArray

Function = Callable[[FloatArray], FloatArray]

BEND = 1e-4  # the second difference that a step should give: about 0.01 standard deviations
MOST_TRIALS = 200


def natural_steps(log_density: Function, point: FloatArray) -> FloatArray:
    """For each parameter, a step over which the function bends by about `BEND` on average."""
    centre = log_density(point)
    return np.array([_step(log_density, point, centre, axis) for axis in range(len(point))])


def _step(log_density: Function, point: FloatArray, centre: FloatArray, axis: int) -> float:
    direction = np.eye(len(point))[axis]
    step, valid = BEND * (abs(point[axis]) or 1.0), 0.0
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
        step *= np.clip(np.sqrt(target / bend), 1e-3, 10) if bend else 10
    raise DataError(
        f"The function is flat, straight or not smooth in parameter {axis} near {point[axis]:g}. "
        "Use a point inside the range of a parameter that the function depends on."
    )


def gradient(function: Function, point: FloatArray, steps: FloatArray) -> FloatArray:
    """First derivatives on a new last axis, per step: divide by `steps` for the usual ones."""

    def slope(move: FloatArray) -> FloatArray:
        return (function(point + move) - function(point - move)) / 2

    # Richardson's extrapolation from a whole and a half step.
    return np.stack([(8 * slope(move / 2) - slope(move)) / 3 for move in np.diag(steps)], axis=-1)


def hessian(function: Function, point: FloatArray, steps: FloatArray) -> FloatArray:
    """Second derivatives of a function with one value, per step in each direction."""
    centre, moves = function(point), np.diag(steps)

    def bend(move: FloatArray) -> float:
        whole = function(point + move) - 2 * centre + function(point - move)
        half = function(point + move / 2) - 2 * centre + function(point - move / 2)
        return float(16 * half - whole) / 3

    second = np.empty(moves.shape)
    for i, j in combinations_with_replacement(range(len(point)), 2):
        along, across = (moves[i] + moves[j]) / 2, (moves[i] - moves[j]) / 2
        second[i, j] = second[j, i] = bend(along) - (bend(across) if i != j else 0)
    return second
