"""Legendre polynomials on an axis, with the Gauss nodes on which they are integrated."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike

from ...core.types import FloatArray, IntArray
from .axis import Axis

_LEAST_NODES = 64  # to follow a spline with twenty knots
# Values at the nodes are interpolated and integrated locally, so that a coefficient that is
# singular at an end, as in a square-root process, does no harm elsewhere.
_STENCIL = 6


@dataclass(frozen=True, eq=False)
class Points:
    """States of any shape, prepared once for use with many laws."""

    basis: FloatArray  # (..., size): orthonormal Legendre polynomials of z
    log_stretch: FloatArray  # (...): log dx/dz
    neighbours: IntArray  # (..., stencil): the nearest nodes
    shares: FloatArray  # (..., stencil): their weights in an interpolation

    def interpolate(self, values: FloatArray) -> FloatArray:
        """At these points, the functions that take `values` (..., nodes) at the nodes."""
        near = np.take(values, self.neighbours, axis=-1)
        return np.asarray(np.einsum("...k,...k->...", near, self.shares))

    def gather(self, weights: FloatArray, nodes: int) -> FloatArray:
        """The transpose of `interpolate`: the points' `weights`, moved to the nodes."""
        spread = weights[..., None] * self.shares
        return np.asarray(np.bincount(self.neighbours.ravel(), spread.ravel(), nodes), dtype=float)


class Grid:
    """`size` polynomials on an axis. `x` are the nodes, and `weights` integrate in x on them."""

    def __init__(self, axis: Axis, size: int, *, nodes: int | None = None) -> None:
        nodes = nodes or max(2 * size, _LEAST_NODES)
        self.z, self.z_weights, basis, self.slopes, self.antiderivative = _quadrature(size, nodes)
        self.axis, self.size = axis, size
        self.x, self.bend = axis.at(self.z), axis.bend(self.z)
        own = np.arange(len(self.x))[:, None]
        self.nodes = Points(basis, axis.log_stretch(self.z), own, np.ones(own.shape))
        self.weights = self.z_weights * np.exp(self.nodes.log_stretch)

    def points(self, x: ArrayLike | Points) -> Points:
        """The states x, which lie inside the domain."""
        if isinstance(x, Points):
            return x
        z = self.axis.locate(x)
        basis = _polynomials(z.ravel(), self.size).reshape(*z.shape, self.size)
        return Points(basis, self.axis.log_stretch(z), *_stencil(self.z, z))


def _polynomials(z: FloatArray, size: int) -> FloatArray:
    values = legendre.legvander(z, size - 1)
    values *= np.sqrt(np.arange(size) + 0.5)
    return np.asarray(values)


def _stencil(nodes: FloatArray, z: FloatArray) -> tuple[IntArray, FloatArray]:
    """The nodes around each z, and their weights in Lagrange's formula."""
    offsets = np.arange(_STENCIL)
    windows = np.arange(len(nodes) - _STENCIL + 1)[:, None] + offsets
    spans = nodes[windows][:, :, None] - nodes[windows][:, None, :] + np.eye(_STENCIL)
    first = np.clip(np.searchsorted(nodes, z) - _STENCIL // 2, 0, len(windows) - 1)
    neighbours = np.add.outer(offsets, first)
    distances = z - nodes[neighbours]
    distances[distances == 0] = 1e-100
    shares = distances.prod(axis=0) / distances / spans.prod(axis=2).T[:, first]
    return np.moveaxis(neighbours, 0, -1).copy(), np.moveaxis(shares, 0, -1).copy()


@lru_cache(maxsize=32)
def _quadrature(size: int, nodes: int) -> tuple[FloatArray, ...]:
    """Nodes, weights, the basis and its slope there, and the matrix of the running integral."""
    z, weights = legendre.leggauss(nodes)
    norms = np.sqrt(np.arange(size) + 0.5)
    slopes = legendre.legvander(z, size - 2) @ legendre.legder(np.diag(norms))
    cells, halves = np.zeros((len(z), len(z))), np.diff(z)[:, None] / 2
    for place, weight in zip(*legendre.leggauss(_STENCIL // 2), strict=True):
        neighbours, shares = _stencil(z, z[:-1] + halves[:, 0] * (1 + place))
        cells[np.arange(1, len(z))[:, None], neighbours] += weight * halves * shares
    running = np.cumsum(cells, axis=0)
    basis = np.ascontiguousarray(_polynomials(z, size))
    return z, weights, basis, slopes, running - running[len(z) // 2]
