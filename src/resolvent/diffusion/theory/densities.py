"""The transition density, its logarithm and its derivatives in the drift, at pairs of states."""

from collections.abc import Callable

import numpy as np

from ...core.types import FloatArray
from ..numerics.integrals import (
    Curve,
    gauss_points,
    integrate,
)
from .landscape import Landscape
from .propagator import Propagator, propagators

_BLOCK = 20_000  # pairs evaluated at once
_RELIABLE = 1e-9  # of a typical density; anything smaller is mostly rounding error
_CELLS = 1024  # of the rule that integrates a user's function, which may have jumps


def density(landscape: Landscape, x: FloatArray, y: FloatArray, dt: float) -> FloatArray:
    """The density of y, a time dt after x."""
    return np.maximum(_kernel(landscape, x, y, dt, lambda step: step.matrix), 0)


def derivative(
    landscape: Landscape, x: FloatArray, y: FloatArray, dt: float, direction: Curve, order: int
) -> FloatArray:
    """The density's derivative in η, for the drift ``b + η·direction``."""
    return _kernel(landscape, x, y, dt, lambda step: step.derivative(direction, order))


def log_density(landscape: Landscape, x: FloatArray, y: FloatArray, dt: float) -> FloatArray:
    """The log of `density`, continued into the tails where that is lost in rounding.

    Relative to the stationary density, a step is as likely as its reverse, which may be resolved
    when the step is not. If neither is, the leading term for short times stands in.
    """
    logs = np.log(np.maximum(density(landscape, x, y, dt), 1e-300))
    lost = np.flatnonzero(logs < _log_floor(landscape, y, dt))
    x, y = x[lost], y[lost]
    gain = landscape.log_density(y) - landscape.log_density(x)
    reverse = np.log(np.maximum(density(landscape, y, x, dt), 1e-300))
    stride = (landscape.distance_at(y) - landscape.distance_at(x)) / np.sqrt(dt)
    log_sigmas = np.log(landscape.sigma(x)) + np.log(landscape.sigma(y))
    short = (gain - stride**2 - np.log(2 * np.pi * dt) - log_sigmas) / 2
    floor = _log_floor(landscape, x, dt)
    ceiling = np.minimum(_log_floor(landscape, y, dt), floor + gain)
    logs[lost] = np.where(reverse >= floor, reverse + gain, np.minimum(short, ceiling))
    return logs


def score(
    landscape: Landscape, x: FloatArray, y: FloatArray, dt: float, direction: Curve
) -> FloatArray:
    """The derivative of `log_density`, with the same continuation into the tails."""
    scores = _resolved_score(landscape, x, y, dt, direction)
    lost = np.isnan(scores)
    x, y = x[lost], y[lost]

    def pull(at: FloatArray) -> FloatArray:
        noise = landscape.sigma(at)
        return 2 * direction(at) / noise / noise

    edges = np.linspace(x, y, 17)
    gain = integrate(pull, edges[:-1], edges[1:]).sum(axis=0)
    reverse = _resolved_score(landscape, y, x, dt, direction)
    scores[lost] = np.where(np.isnan(reverse), gain / 2, reverse + gain)
    return scores


def expectation(landscape: Landscape, function: Curve, x: FloatArray, dt: float) -> FloatArray:
    """The mean of `function`, a time dt after each x."""
    means = np.empty(len(x))
    for members, step in propagators(landscape, x, dt):
        edges = step.grid.axis.at(np.linspace(-1, 1, _CELLS + 1))
        nodes, weights = (part.ravel() for part in gauss_points(edges[:-1], edges[1:]))
        ends = step.grid.points(nodes)
        coefficients = (function(nodes) * weights * np.exp(-ends.log_stretch)) @ ends.basis
        means[members] = step.grid.points(x[members]).basis @ (step.matrix @ coefficients)
    return means


def _kernel(
    landscape: Landscape,
    x: FloatArray,
    y: FloatArray,
    dt: float,
    matrix_of: Callable[[Propagator], FloatArray],
) -> FloatArray:
    values = np.empty(len(x))
    for members, step in propagators(landscape, x, dt):
        matrix = matrix_of(step)
        for block in np.array_split(members, len(members) // _BLOCK + 1):
            values[block] = step.at_pairs(matrix, x[block], y[block])
    return values


def _resolved_score(
    landscape: Landscape, x: FloatArray, y: FloatArray, dt: float, direction: Curve
) -> FloatArray:
    """The score where the density is well above rounding error, and NaN elsewhere."""
    values = density(landscape, x, y, dt)
    values[values < np.exp(_log_floor(landscape, y, dt))] = np.nan
    return derivative(landscape, x, y, dt, direction, 1) / values


def _log_floor(landscape: Landscape, y: FloatArray, dt: float) -> FloatArray:
    spread = min(np.sqrt(dt), landscape.length(landscape.support(1.0)))
    return np.asarray(np.log(_RELIABLE / spread) - np.log(landscape.sigma(y)))
