"""The transition law on a window of states, on as many polynomials as it turns out to need.

`Generator` works with ``f·√m``, so its rounding errors grow as ``1/√m`` for a start far out in the
tails of the stationary density m. A fit never starts there; a model may be asked to. So this module
exponentiates the same Galerkin form without that factor, and its errors are small from any start.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import factorial
from typing import TypeVar

import numpy as np
from scipy.linalg import expm

from ...core.types import FloatArray, IntArray
from ..numerics.axis import Axis
from ..numerics.generator import nudges
from ..numerics.grid import Grid
from ..numerics.integrals import (
    Curve,
)
from .landscape import Landscape, Window

Solution = TypeVar("Solution")

BULK_DEPTH = 20.0  # starts up to this deep share one solution; deeper ones go by factors of four
_TILE_STEPS = 28  # a tile of starts is this many typical steps wide
_SIZES = (32, 48, 64, 96, 128, 160, 208, 272, 352)
_POLYNOMIALS_A_STEP = 3.2  # what a Gaussian needs, for each standard deviation in the window
_TOLERANCE = 1e-10  # on the last coefficients, relative to the largest
_PROBES = 9
_LARGEST_EXPONENT = 1e15  # by then every mode that rounding can tell from a constant has died


def axis_on(landscape: Landscape, window: Window) -> Axis:
    """An axis with even noise; next to a singular wall, solutions are smooth only in x itself."""
    return Axis.even_in(window, None if landscape.wall_powers(window).any() else landscape.sigma)


def refine(
    axis: Axis,
    solve: Callable[[Grid], tuple[Solution, FloatArray]],
    least: float = 0,
    tolerance: float = _TOLERANCE,
) -> Solution:
    """Solve on ever more polynomials until the curves (..., size) that `solve` shows have settled.

    A kink in the drift or a singular wall never settles, and gets the largest size.
    """
    for size in [size for size in _SIZES if size >= least] or [int(least)]:
        solution, curves = solve(Grid(axis, size))
        sizes = np.abs(curves)
        if np.all(sizes[..., -4:].max(axis=-1) <= tolerance * sizes.max(axis=-1)):
            break
    return solution


def transport(grid: Grid, velocity: FloatArray) -> FloatArray:
    """``f -> velocity·f'`` on Legendre coefficients; `velocity` is in x, at the grid's nodes."""
    weights = grid.z_weights * velocity * np.exp(-grid.nodes.log_stretch)
    return np.asarray((grid.nodes.basis.T * weights) @ grid.slopes)


def generator_matrix(landscape: Landscape, grid: Grid) -> FloatArray:
    """``L f = b f' + σ² f''/2`` with reflecting ends, on Legendre coefficients."""
    stretch, nudge = np.exp(grid.nodes.log_stretch), nudges(grid.x)
    left, spread, right = (
        (landscape.sigma(grid.x + side * nudge) / stretch) ** 2 / 2 for side in (-1, 0, 1)
    )
    slope = (right - left) * (stretch / (2 * nudge))
    velocity = landscape.drift(grid.x) + (spread * grid.bend - slope) * stretch
    return transport(grid, velocity) - (grid.slopes.T * spread * grid.z_weights) @ grid.slopes


@dataclass(frozen=True, eq=False)
class Propagator:
    """``exp(L dt)`` on the Legendre coefficients of functions on a window.

    Its rows give the mean of each polynomial after a step, and so the density: a polynomial, times
    ``σ**power`` next to a wall at which the noise vanishes.
    """

    landscape: Landscape
    grid: Grid
    exponent: FloatArray
    matrix: FloatArray
    dt: float

    def derivative(self, direction: Curve, order: int) -> FloatArray:
        """The derivative of `matrix` in η, for the drift ``b + η·direction``.

        The exponential of a block bidiagonal matrix holds the Taylor coefficients (Van Loan, 1978).
        """
        change = transport(self.grid, direction(self.grid.x)) * self.dt
        unit = float(np.abs(change).max()) or 1.0
        blocks = np.kron(np.eye(order + 1), self.exponent)
        blocks += np.kron(np.eye(order + 1, k=1), change / unit)
        size = self.grid.size
        return np.asarray(expm(blocks)[:size, -size:] * factorial(order) * unit**order)

    def cells(self, count: int) -> tuple[FloatArray, FloatArray]:
        """The edges and middles of cells across the window, crowding toward a singular wall."""
        z = np.linspace(-1, 1, 2 * count + 1)
        x = self.grid.axis.at(np.sin(np.pi * z / 2) if self.power else z)
        return x[::2], x[1::2]

    def table(self, starts: FloatArray, ends: FloatArray) -> FloatArray:
        """The density of each end from each start: (starts, ends)."""
        return np.asarray(self.grid.points(starts).basis @ self.matrix @ self._densities(ends).T)

    def at_pairs(self, matrix: FloatArray, x: FloatArray, y: FloatArray) -> FloatArray:
        """The kernel of `matrix` at each pair; zero where y is outside the window."""
        (starts, row), (ends, column) = (np.unique(at, return_inverse=True) for at in (x, y))
        lower, upper = self.grid.axis.domain
        left = self.grid.points(starts).basis @ matrix
        right = self._densities(ends) * ((lower <= ends) & (ends <= upper))[:, None]
        return np.asarray(np.einsum("ik,ik->i", left[row], right[column]))

    def _densities(self, x: FloatArray) -> FloatArray:
        """For each polynomial, the density at x under which it has mean 1 and the others 0."""
        plain = self._weighted_basis(x)
        return plain @ self._unmixing if self.power else plain

    def _weighted_basis(self, x: FloatArray) -> FloatArray:
        points = self.grid.points(x)
        logs = self.power * np.log(self.landscape.sigma(x)) - points.log_stretch
        return np.asarray(points.basis * np.exp(logs)[:, None])

    @cached_property
    def power(self) -> float:
        """Of σ in the density next to a singular wall; 0 without one."""
        return float(max(self.landscape.wall_powers(self.grid.axis.domain), key=abs))

    @cached_property
    def _unmixing(self) -> FloatArray:
        x, weights = self.landscape.quadrature(self.grid.axis.domain, self.grid.x)
        return np.linalg.inv((self.grid.points(x).basis.T * weights) @ self._weighted_basis(x))


def depth_class(depth: FloatArray) -> FloatArray:
    """The least of `BULK_DEPTH` times 1, 4, 16, ... that is at least `depth`."""
    return np.asarray(BULK_DEPTH * 4 ** np.ceil(np.log2(np.maximum(depth / BULK_DEPTH, 1)) / 2))


def propagators(
    landscape: Landscape, starts: FloatArray, dt: float
) -> Iterator[tuple[IntArray, Propagator]]:
    """Positions in `starts`, with the propagator that serves them.

    A short step only feels the states nearby, so starts are grouped in tiles that are each solved
    on their own small window. The tiles do not depend on the starts, and so are kept between calls.
    """
    depths = depth_class(landscape.depth_at(starts))
    for depth in np.unique(depths):
        chosen = np.flatnonzero(depths == depth)
        lower, upper = landscape.distance_at(np.array(landscape.support(depth)))
        count = max(np.round((upper - lower) / np.sqrt(dt) / _TILE_STEPS), 1)
        width = (upper - lower) / count
        tiles = np.clip((landscape.distance_at(starts[chosen]) - lower) // width, 0, count - 1)
        order = np.argsort(tiles, kind="stable")
        found, firsts = np.unique(tiles[order], return_index=True)
        for tile, members in zip(found, np.split(chosen[order], firsts[1:]), strict=True):
            first, last = landscape.state_at(lower + width * np.array([tile, tile + 1]))
            yield members, _propagator(landscape, (float(first), float(last)), dt)


@lru_cache(maxsize=64)
def _propagator(landscape: Landscape, starts: Window, dt: float) -> Propagator:
    window = landscape.reach(starts, dt)
    probes = np.linspace(*starts, _PROBES)

    def solve(grid: Grid) -> tuple[Propagator, FloatArray]:
        generator = generator_matrix(landscape, grid)
        time = min(dt, _LARGEST_EXPONENT / np.abs(generator).max())
        exponent = generator * time
        with np.errstate(all="ignore"):  # too few polynomials can be unstable
            matrix = expm(exponent)
            return Propagator(landscape, grid, exponent, matrix, time), grid.points(
                probes
            ).basis @ matrix

    least = _POLYNOMIALS_A_STEP * landscape.length(window) / np.sqrt(dt)
    return refine(axis_on(landscape, window), solve, min(least, _SIZES[-1]))
