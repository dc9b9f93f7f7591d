"""The generator's spectrum, its inverse, its heat equation and its passage times."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..core.errors import ConvergenceError
from ..core.types import FloatArray
from .generator import Generator, sample
from .grid import Grid
from .landscape import NEGLIGIBLE, Curve, Landscape, log_passage_times
from .propagator import Window, axis_on, generator_matrix, refine

_TRUSTED_DEPTH = 25.0  # deeper than this, dividing a mode by √m magnifies its rounding error
_VANISHED = 1e-6  # a mode this small at a window's end does not feel it
_LONGEST_LOG = 700.0  # just short of overflow


def eigenvalues(landscape: Landscape, count: int) -> FloatArray:
    """The first `count` eigenvalues."""
    return np.append(0, _spectrum(landscape, count).eigenvalues[1:])


def eigenfunctions(landscape: Landscape, count: int, x: FloatArray) -> FloatArray:
    """The first `count` eigenfunctions at x: (count, len(x)), each positive at the upper end."""
    depths, values = landscape.depth_at(x), np.empty((count, len(x)))
    deep = depths > _TRUSTED_DEPTH
    values[:, ~deep] = _spectrum(landscape, count).upright(landscape, x[~deep])
    if deep.any():
        far = _unweighted_spectrum(landscape, count, landscape.support(depths.max() + NEGLIGIBLE))
        values[:, deep] = far.upright(landscape, x[deep])
    return values


@dataclass(frozen=True, eq=False)
class _Spectrum:
    eigenvalues: FloatArray
    functions: Curve  # states to (states, modes), in any scale and sign
    window: Window

    def upright(self, landscape: Landscape, x: FloatArray) -> FloatArray:
        """The eigenfunctions at x with unit variance, and with their last lobe positive."""
        nodes, weights = landscape.quadrature(self.window)
        root = np.exp(landscape.log_density(nodes) / 2) * np.sqrt(weights)
        modes = self.functions(nodes) * root[:, None]
        last = np.argmax(np.abs(modes[::-1]) > 1e-3 * np.abs(modes).max(axis=0), axis=0)
        scales = np.sign(modes[::-1][last, np.arange(len(last))]) / np.linalg.norm(modes, axis=0)
        return np.asarray((self.functions(x) * scales).T)


@lru_cache(maxsize=8)
def _spectrum(landscape: Landscape, count: int) -> _Spectrum:
    """The first `count` pairs, on a window that is widened until it holds them."""

    def solve(grid: Grid) -> tuple[Generator, FloatArray]:
        generator = Generator(grid, sample(landscape.drift, landscape.sigma, grid.x))
        return generator, generator.vectors[:, :count].T

    depth = 2 * NEGLIGIBLE
    while True:
        window = landscape.support(depth)
        generator = refine(axis_on(landscape, window), solve, 2 * count + 16)
        cuts = np.setdiff1d(window, landscape.x[[0, -1]])
        if np.all(np.abs(generator.modes(cuts)[:, :count]) < _VANISHED):
            break
        depth *= 3
    if landscape.wall_powers(window).any():
        return _unweighted_spectrum(landscape, count, window)
    values = generator.eigenvalues[:count]
    return _Spectrum(values, lambda x: generator.eigenfunctions(x)[:, :count], window)


def _unweighted_spectrum(landscape: Landscape, count: int, window: Window) -> _Spectrum:
    """The same from `generator_matrix`, for where ``√m`` is too small or not smooth."""

    def solve(grid: Grid) -> tuple[tuple[Grid, FloatArray], FloatArray]:
        values, vectors = np.linalg.eig(generator_matrix(landscape, grid))
        curves = vectors[:, np.argsort(np.abs(values))[:count]].real
        return (grid, curves), curves.T

    grid, curves = refine(axis_on(landscape, window), solve, 2 * count + 16, tolerance=1e-7)
    # That matrix's own eigenvalues are ill-conditioned. Rayleigh's quotient squares their error.
    x, weights = landscape.quadrature(window)
    points, masses = grid.points(x), np.exp(landscape.log_density(x)) * weights
    slopes = points.basis @ ((grid.nodes.basis.T * grid.z_weights) @ grid.slopes @ curves)
    energies = (masses * (landscape.sigma(x) / np.exp(points.log_stretch)) ** 2 / 2) @ slopes**2
    values = -energies / (masses @ (points.basis @ curves) ** 2)
    return _Spectrum(values, lambda at: grid.points(at).basis @ curves, window)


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
    rise = np.diff(log_density)
    size = np.maximum(np.abs(rise), 1e-12)
    log_cells = log_density[:-1] + np.maximum(rise, 0) + np.log(-np.expm1(-size) / size)
    parts = np.diff(x) * (values[1:] + values[:-1]) / 2
    with np.errstate(divide="ignore"):
        logs = np.log(np.maximum([parts, -parts], 0)) + log_cells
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
    times = np.zeros(len(starts))
    for side in (1, -1):
        path, chosen = nodes[::side], side * starts < side * target
        path = path[side * path <= side * target]
        if chosen.any():
            logs = log_passage_times(
                path, landscape.log_density(path), np.log(landscape.sigma(path))
            )
            logs = logs[np.searchsorted(side * path, side * starts[chosen])]
            times[chosen] = np.where(
                logs < _LONGEST_LOG, np.exp(np.minimum(logs, _LONGEST_LOG)), np.inf
            )
    return times
