"""The eigenvalues and eigenfunctions of a known law's generator."""

from functools import lru_cache

import numpy as np

from ...core.types import FloatArray
from ..transition.generator import Generator, sample
from ..transition.grid import Grid
from ..transition.refinement import refine
from .landscape import NEGLIGIBLE, Landscape
from .propagator import generator_matrix, grids_on

_TRUSTED_DEPTH = 25.0  # deeper than this, dividing a mode by √m magnifies its rounding error
_VANISHED = 1e-6  # a mode this small at a window's end does not feel it


def eigenvalues(landscape: Landscape, count: int) -> FloatArray:
    """The first `count` eigenvalues."""
    return np.append(0, _spectrum(landscape, count).eigenvalues[1:count])


def eigenfunctions(landscape: Landscape, count: int, x: FloatArray) -> FloatArray:
    """The first `count` eigenfunctions at x: (count, len(x)), each positive at the upper end."""
    depths, values = landscape.depth_at(x), np.empty((count, len(x)))
    deep = depths > _TRUSTED_DEPTH
    values[:, ~deep] = _bulk_eigenfunctions(landscape, count, x[~deep])
    if deep.any():
        values[:, deep] = _deep_eigenfunctions(landscape, count, x[deep])
    return values


def _bulk_eigenfunctions(landscape: Landscape, count: int, x: FloatArray) -> FloatArray:
    """With the sign that makes each one's last lobe positive."""
    generator = _spectrum(landscape, count)
    grid, vectors = generator.grid, generator.vectors[:, :count]
    waves = (grid.nodes.basis @ vectors * np.sqrt(grid.z_weights)[:, None])[::-1]
    last = np.argmax(np.abs(waves) > 1e-3 * np.abs(waves).max(axis=0), axis=0)
    log_root = (landscape.log_density(x) - np.log(grid.measure(x))) / 2
    signed = vectors * np.sign(waves[last, np.arange(count)])
    return np.asarray(signed.T @ grid.basis(x) * np.exp(-log_root))


@lru_cache(maxsize=8)
def _spectrum(landscape: Landscape, count: int) -> Generator:
    """The first `count` pairs, on a window that is widened until it holds them."""

    def solve(grid: Grid) -> tuple[Generator, FloatArray]:
        generator = Generator(grid, sample(landscape.drift, landscape.sigma, grid.x))
        return generator, generator.vectors[:, :count].T

    depth = 2 * NEGLIGIBLE
    while True:
        window = landscape.support(depth)
        generator = refine(grids_on(landscape, window), solve, 2 * count + 16, tolerance=1e-9)
        cuts = np.setdiff1d(window, landscape.x[[0, -1]])
        if np.all(np.abs(generator.modes(cuts)[:, :count]) < _VANISHED):
            return generator
        depth *= 3


def _deep_eigenfunctions(landscape: Landscape, count: int, x: FloatArray) -> FloatArray:
    """The same from `generator_matrix`, which has no factor ``√m``, scaled to match in the bulk."""

    def solve(grid: Grid) -> tuple[tuple[Grid, FloatArray], FloatArray]:
        values, vectors = np.linalg.eig(generator_matrix(landscape, grid))
        curves = vectors[:, np.argsort(np.abs(values))[:count]].real.T
        return (grid, curves), curves

    window = landscape.support(landscape.depth_at(x).max() + NEGLIGIBLE)
    grid, curves = refine(grids_on(landscape, window), solve, 2 * count + 16, tolerance=1e-7)
    bulk = landscape.even_states(landscape.support(_TRUSTED_DEPTH), 8 * count + 64)[1:-1]
    found = curves @ grid.basis(bulk)
    known = _bulk_eigenfunctions(landscape, count, bulk)
    weighted = known * np.exp(-landscape.depth_at(bulk))
    scales = (known * weighted).sum(axis=1) / (found * weighted).sum(axis=1)
    return np.asarray(scales[:, None] * curves @ grid.basis(x))
