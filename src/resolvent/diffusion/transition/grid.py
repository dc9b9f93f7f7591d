"""Orthonormal polynomials on an axis, with the Gauss nodes on which they are integrated."""

from dataclasses import dataclass, fields
from functools import lru_cache

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike
from scipy.linalg import eigvalsh_tridiagonal

from ...core.types import FloatArray, IntArray
from .axis import Axis
from .polynomials import by_recurrence, jacobi

Powers = tuple[float, float]

_LEAST_NODES = 64  # to follow a spline with twenty knots
# Values at the nodes are interpolated and integrated locally, so that a coefficient that is
# singular at an end, as in a square-root process, does no harm elsewhere.
_STENCIL = 6


@dataclass(frozen=True, eq=False)
class Points:
    """States of any shape, prepared once for use with many laws."""

    basis: FloatArray  # (..., size): the polynomials
    log_stretch: FloatArray  # (...): log dx/dμ
    neighbours: IntArray  # (..., stencil): the nearest nodes
    shares: FloatArray  # (..., stencil): their weights in an interpolation

    def __getitem__(self, rows: slice) -> "Points":
        return Points(*(getattr(self, item.name)[rows] for item in fields(self)))

    def interpolate(self, values: FloatArray) -> FloatArray:
        """At these points, the functions that take `values` (..., nodes) at the nodes."""
        near = np.take(values, self.neighbours, axis=-1)
        return np.asarray(np.einsum("...k,...k->...", near, self.shares))

    def gather(self, weights: FloatArray, nodes: int) -> FloatArray:
        """The transpose of `interpolate`: the points' `weights`, moved to the nodes."""
        spread = weights[..., None] * self.shares
        return np.asarray(np.bincount(self.neighbours.ravel(), spread.ravel(), nodes), dtype=float)


class Grid:
    """`size` polynomials on an axis. `x` are the nodes, and `weights` integrate in x on them.

    They are Legendre's, orthonormal in ``dμ = dz``. For densities that go as `powers` of the
    distance from each end they are Jacobi's, with ``dμ = (1 + z)**lower (1 - z)**upper dz``.
    """

    def __init__(
        self, axis: Axis, size: int, *, nodes: int | None = None, powers: Powers = (0.0, 0.0)
    ) -> None:
        nodes = nodes or max(2 * size, _LEAST_NODES)
        self.z, self.z_weights, basis, self.slopes = _quadrature(size, nodes, powers)
        self.axis, self.size, self.powers = axis, size, powers
        self.x, self.stretch = axis.at(self.z), np.exp(axis.log_stretch(self.z))
        self.bend = axis.bend(self.z) - powers[0] / (1 + self.z) + powers[1] / (1 - self.z)
        own = np.arange(nodes)[:, None]
        self.nodes = Points(basis, self._log_stretch(self.x, self.z), own, np.ones(own.shape))
        self.weights = self.z_weights * np.exp(self.nodes.log_stretch)

    @property
    def antiderivative(self) -> FloatArray:
        """The matrix of the running integral in z, from the middle node."""
        return _antiderivative(len(self.z), self.powers)

    def points(self, x: ArrayLike | Points) -> Points:
        """The states x, which lie inside the domain."""
        if isinstance(x, Points):
            return x
        z = self.axis.locate(x := np.asarray(x, dtype=float))
        basis = _polynomials(z.ravel(), self.size, self.powers).T.reshape(*z.shape, self.size)
        return Points(basis, self._log_stretch(x, z), *_stencil(len(self.z), self.powers, z))

    def basis(self, x: FloatArray) -> FloatArray:
        """Each polynomial at x: (size, len(x))."""
        return _polynomials(self.axis.locate(x), self.size, self.powers)

    def measure(self, x: FloatArray) -> FloatArray:
        """``dμ/dx``."""
        return np.asarray(np.exp(-self._log_stretch(x, self.axis.locate(x))))

    def log_gaps(self, x: FloatArray) -> FloatArray:
        """``log(1 ± z)`` on an even axis, (2, ...), from x itself: z is rounded near the ends."""
        lower, upper = self.axis.domain
        gaps = np.stack([x - lower, upper - x]) / (upper - lower)
        return np.asarray(np.log(2 * np.maximum(gaps, 1e-100)))

    def _log_stretch(self, x: FloatArray, z: FloatArray) -> FloatArray:
        logs = self.axis.log_stretch(z)
        return logs - np.tensordot(self.powers, self.log_gaps(x), 1) if any(self.powers) else logs


def _polynomials(z: FloatArray, size: int, powers: Powers) -> FloatArray:
    return by_recurrence(z, *jacobi(size, *powers))


def _stencil(count: int, powers: Powers, z: FloatArray) -> tuple[IntArray, FloatArray]:
    """The nodes around each z, and their weights in Lagrange's formula."""
    nodes = _nodes(count, powers)
    first = np.clip(np.searchsorted(nodes, z) - _STENCIL // 2, 0, count - _STENCIL)
    neighbours = np.add.outer(np.arange(_STENCIL), first)
    distances = z - nodes[neighbours]
    distances[distances == 0] = 1e-100
    shares = distances.prod(axis=0) / (distances * _spans(count, powers).take(first, axis=1))
    return np.moveaxis(neighbours, 0, -1).copy(), np.moveaxis(shares, 0, -1).copy()


@lru_cache(maxsize=32)
def _nodes(count: int, powers: Powers) -> FloatArray:
    centres, norms = jacobi(count, *powers)
    return np.asarray(eigvalsh_tridiagonal(centres, norms[1:], lapack_driver="sterf"))


@lru_cache(maxsize=32)
def _spans(count: int, powers: Powers) -> FloatArray:
    """The denominators of Lagrange's formula on each run of nodes: (stencil, runs)."""
    runs = np.lib.stride_tricks.sliding_window_view(_nodes(count, powers), _STENCIL).T
    return np.asarray((runs[:, None] - runs + np.eye(_STENCIL)[..., None]).prod(axis=1))


@lru_cache(maxsize=32)
def _quadrature(size: int, count: int, powers: Powers) -> tuple[FloatArray, ...]:
    """Nodes, weights, and the basis and its slope there."""
    z, (lower, upper), degrees = _nodes(count, powers), powers, np.arange(1, size)
    values, slopes = _polynomials(z, count, powers), np.zeros((count, size))
    slopes[:, 1:] = _polynomials(z, size - 1, (lower + 1, upper + 1)).T
    slopes[:, 1:] *= np.sqrt(degrees * (degrees + lower + upper + 1))
    return z, 1 / np.sum(values**2, axis=0), values[:size].T.copy(), slopes


@lru_cache(maxsize=32)
def _antiderivative(count: int, powers: Powers) -> FloatArray:
    z = _nodes(count, powers)
    cells, halves = np.zeros((count, count)), np.diff(z)[:, None] / 2
    for place, weight in zip(*legendre.leggauss(_STENCIL // 2), strict=True):
        neighbours, shares = _stencil(count, powers, z[:-1] + halves[:, 0] * (1 + place))
        cells[np.arange(1, count)[:, None], neighbours] += weight * halves * shares
    running = np.cumsum(cells, axis=0)
    return np.asarray(running - running[count // 2])
