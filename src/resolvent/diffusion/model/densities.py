"""The transition density, its logarithm and its derivatives in the drift, at pairs of states."""

import numpy as np

from ...core.types import FloatArray
from ..transition.integrals import Curve
from .expansion import Expansion, leading_term
from .landscape import Landscape
from .propagator import propagators

_RELIABLE = 1e-9  # of a typical density; anything smaller is mostly rounding error
_CELLS = 1024  # of the rule that integrates a user's function, which may have jumps


def density(landscape: Landscape, x: FloatArray, y: FloatArray, dt: float) -> FloatArray:
    """The density of y, a time dt after x."""
    values, series = np.empty(len(x)), Expansion.of(landscape, dt)
    if (short := series.holds(x)).any():
        values[short] = np.exp(series.log_density(x[short], y[short]))
    values[~short] = _solved_density(landscape, x[~short], y[~short], dt)
    return values


def log_density(landscape: Landscape, x: FloatArray, y: FloatArray, dt: float) -> FloatArray:
    """The log of `density`, continued into the tails where that is lost in rounding."""
    logs, series = np.empty(len(x)), Expansion.of(landscape, dt)
    if (short := series.holds(x)).any():
        logs[short] = series.log_density(x[short], y[short])
    logs[~short] = _solved_log_density(landscape, x[~short], y[~short], dt)
    return logs


def score(
    landscape: Landscape, x: FloatArray, y: FloatArray, dt: float, direction: Curve
) -> FloatArray:
    """The derivative of `log_density` in η, for the drift ``b + η·direction``."""
    scores, series = np.empty(len(x)), Expansion.of(landscape, dt)
    if (short := series.holds(x)).any():
        scores[short] = series.score(x[short], y[short], direction)
    scores[~short] = _solved_score(landscape, x[~short], y[~short], dt, direction)
    return scores


def derivative(
    landscape: Landscape, x: FloatArray, y: FloatArray, dt: float, direction: Curve, order: int
) -> FloatArray:
    """A derivative of `density` itself."""
    values = np.empty(len(x))
    for rows, step in propagators(landscape, x, dt):
        values[rows] = step.derivative(x[rows], y[rows], direction, order)
    return values


def expectation(landscape: Landscape, function: Curve, x: FloatArray, dt: float) -> FloatArray:
    """The mean of `function`, a time dt after each x."""
    means = np.empty(len(x))
    for rows, step in propagators(landscape, x, dt):
        nodes, weights = (part.ravel() for part in step.cells(_CELLS)[1:])
        means[rows] = step.means(x[rows], step.grid.basis(nodes) @ (function(nodes) * weights))
    return means


def _solved_density(landscape: Landscape, x: FloatArray, y: FloatArray, dt: float) -> FloatArray:
    values = np.empty(len(x))
    for rows, step in propagators(landscape, x, dt):
        values[rows] = step.density(x[rows], y[rows])
    return np.maximum(values, 0)


def _solved_log_density(
    landscape: Landscape, x: FloatArray, y: FloatArray, dt: float
) -> FloatArray:
    """Relative to the stationary density, a step is as likely as its reverse, which may be resolved
    when the step is not. If neither is, the leading term for short times stands in.
    """
    logs = np.log(np.maximum(_solved_density(landscape, x, y, dt), 1e-300))
    lost = np.flatnonzero(logs < _log_floor(landscape, y, dt))
    x, y = x[lost], y[lost]
    gain = landscape.log_density(y) - landscape.log_density(x)
    reverse = np.log(np.maximum(_solved_density(landscape, y, x, dt), 1e-300))
    floor = _log_floor(landscape, x, dt)
    ceiling = np.minimum(_log_floor(landscape, y, dt), floor + gain)
    short = np.minimum(leading_term(landscape, x, y, dt), ceiling)
    logs[lost] = np.where(reverse >= floor, reverse + gain, short)
    return logs


def _solved_score(
    landscape: Landscape, x: FloatArray, y: FloatArray, dt: float, direction: Curve
) -> FloatArray:
    scores = _resolved_score(landscape, x, y, dt, direction)
    if (lost := np.isnan(scores)).any():
        gain = landscape.log_ratio_change(direction, x[lost], y[lost])
        reverse = _resolved_score(landscape, y[lost], x[lost], dt, direction)
        scores[lost] = np.where(np.isnan(reverse), gain / 2, reverse + gain)
    return scores


def _resolved_score(
    landscape: Landscape, x: FloatArray, y: FloatArray, dt: float, direction: Curve
) -> FloatArray:
    """The score where the density is well above rounding error, and NaN elsewhere."""
    values = _solved_density(landscape, x, y, dt)
    values[values < np.exp(_log_floor(landscape, y, dt))] = np.nan
    return derivative(landscape, x, y, dt, direction, 1) / values


def _log_floor(landscape: Landscape, y: FloatArray, dt: float) -> FloatArray:
    spread = min(np.sqrt(dt), landscape.spread)
    return np.asarray(np.log(_RELIABLE / spread) - np.log(landscape.sigma(y)))
