"""The eigenvalues and eigenfunctions of a known law's generator."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...core.types import FloatArray
from ..numerics.generator import Generator, sample
from ..numerics.grid import Grid
from ..numerics.integrals import Curve
from .landscape import NEGLIGIBLE, Landscape, Window
from .propagator import axis_on, generator_matrix, refine

_TRUSTED_DEPTH = 25.0  # deeper than this, dividing a mode by √m magnifies its rounding error
_VANISHED = 1e-6  # a mode this small at a window's end does not feel it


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
        waves = self.functions(nodes) * root[:, None]
        last = np.argmax(np.abs(waves[::-1]) > 1e-3 * np.abs(waves).max(axis=0), axis=0)
        scales = np.sign(waves[::-1][last, np.arange(len(last))]) / np.linalg.norm(waves, axis=0)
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
