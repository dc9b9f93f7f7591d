"""The generator's inverse, its heat equation and its passage times."""

from collections.abc import Callable

import numpy as np

from ...core.errors import ConvergenceError
from ...core.types import FloatArray
from ..numerics.grid import Grid
from ..numerics.integrals import (
    LARGEST_LOG,
    Curve,
    log_masses,
    log_passage_times,
)
from .landscape import Landscape
from .propagator import axis_on, generator_matrix, refine


def inverse_generator(landscape: Landscape, function: Curve, x: FloatArray) -> FloatArray:
    """u at x, where ``L u = f - E f`` and ``E u = 0``.

    The flux ``σ² m u'/2`` is the integral of ``(f - E f) m`` from the nearer wall.
    """
    nodes = np.union1d(landscape.quadrature()[0], x)
    log_density, values = landscape.log_density(nodes), function(nodes)
    masses = np.exp(log_density) * np.gradient(nodes)
    masses[[0, -1]] /= 2
    values = values - masses @ values / masses.sum()
    peak = int(np.searchsorted(np.cumsum(masses), masses.sum() / 2))
    slope = np.concatenate(
        [
            _relative_integral(nodes[: peak + 1], log_density[: peak + 1], values[: peak + 1]),
            -_relative_integral(-nodes[:peak:-1], log_density[:peak:-1], values[:peak:-1])[::-1],
        ]
    )
    slope *= 2 / landscape.sigma(nodes) ** 2
    solution = np.append(0, np.cumsum(np.diff(nodes) * (slope[1:] + slope[:-1]) / 2))
    return np.asarray(np.interp(x, nodes, solution - masses @ solution / masses.sum()))


def _relative_integral(x: FloatArray, log_density: FloatArray, values: FloatArray) -> FloatArray:
    """``∫ values·m`` up to each node, over m there; in logs, since m may underflow."""
    parts = (values[1:] + values[:-1]) / 2
    with np.errstate(divide="ignore"):
        logs = np.log(np.maximum([parts, -parts], 0)) + log_masses(x, log_density)
    above, below = np.exp(np.logaddexp.accumulate(logs, axis=1) - log_density[1:])
    return np.append(0, above - below)


def heat_solution(
    landscape: Landscape,
    initial: Curve,
    source: Callable[[float], Curve],
    x: FloatArray,
    time: float,
) -> FloatArray:
    """u(time, x), where ``du/dt = L u + source(t)`` and u starts as `initial`."""
    from scipy.integrate import solve_ivp

    def solve(grid: Grid) -> tuple[FloatArray, FloatArray]:
        matrix, project = generator_matrix(landscape, grid), grid.nodes.basis.T * grid.z_weights
        start = project @ initial(grid.x)
        forcing = max(np.abs(source(t)(grid.x)).max() for t in np.linspace(0, time, 7))
        scale = np.abs(start).max() + time * forcing or 1.0
        path = solve_ivp(
            lambda t, u: matrix @ u + project @ source(t)(grid.x),
            (0, time),
            start,
            method="Radau",
            jac=matrix,
            rtol=1e-8,
            atol=1e-10 * scale,
        )
        if not path.success:
            raise ConvergenceError(f"The heat equation could not be solved: {path.message}")
        return grid.points(x).basis @ path.y[:, -1], path.y[:, -1]

    return refine(axis_on(landscape, landscape.reach((x.min(), x.max()), time)), solve)


def passage_time(landscape: Landscape, starts: FloatArray, target: float) -> FloatArray:
    """The mean time from each start to `target`; infinite if it overflows."""
    nodes = np.union1d(landscape.quadrature()[0], np.append(starts, target))
    curves = landscape.log_density(nodes), np.log(landscape.sigma(nodes))
    logs = log_passage_times(nodes, *curves, starts, target)
    times = np.where(logs < LARGEST_LOG, np.exp(np.minimum(logs, LARGEST_LOG)), np.inf)
    return np.asarray(times * (starts != target))
