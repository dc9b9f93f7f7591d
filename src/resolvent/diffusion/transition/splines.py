"""Cubic B-splines that continue as straight lines beyond their knots."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...core.types import FloatArray, IntArray

_ALIVE = np.arange(4)[:, None]  # the splines that are not 0 in a cell, counted from its own number


@dataclass(frozen=True, eq=False)
class SplineBasis:
    """The cubic B-splines on rising `knots`; there are two more of them than knots."""

    knots: FloatArray

    @property
    def size(self) -> int:
        """The number of splines."""
        return len(self.knots) + 2

    @cached_property
    def padded(self) -> FloatArray:
        """The knots with each end four times."""
        return np.concatenate([self.knots[[0, 0, 0]], self.knots, self.knots[[-1, -1, -1]]])

    def design(self, x: ArrayLike) -> FloatArray:
        """Each spline at x: (..., size)."""
        columns, values, _ = self._local(np.ravel(x))
        design = np.zeros((columns.shape[1], self.size))
        design[np.arange(len(design)), columns] = values
        return design.reshape(*np.shape(x), self.size)

    def design_and_slope(self, x: ArrayLike) -> FloatArray:
        """Each spline and its derivative at x: (2, ..., size)."""
        columns, values, slopes = self._local(np.ravel(x))
        both = np.zeros((2, columns.shape[1], self.size))
        both[:, np.arange(columns.shape[1]), columns] = values, slopes
        return both.reshape(2, *np.shape(x), self.size)

    def evaluate(self, coefficients: FloatArray, x: ArrayLike) -> FloatArray:
        """The curves with `coefficients` (..., size) at x: (..., *x.shape)."""
        if coefficients.ndim > 1:
            return np.tensordot(coefficients, self.design(x), (-1, -1))
        columns, values, _ = self._local(np.ravel(x))
        curves = sum(coefficients[..., at] * part for at, part in zip(columns, values, strict=True))
        return np.reshape(curves, coefficients.shape[:-1] + np.shape(x))

    def sites(self) -> FloatArray:
        """One point for each spline (Greville's), at which interpolation is stable."""
        inner = self.padded[1:-1]
        return np.asarray(inner[1:-1] + (inner[:-2] - inner[1:-1] + inner[2:] - inner[1:-1]) / 3)

    def interpolate(self, values: FloatArray) -> FloatArray:
        """The coefficients of the curves that take `values` (..., size) at `sites`."""
        return np.asarray(values @ self._collocation)

    @cached_property
    def _collocation(self) -> FloatArray:
        return np.asarray(np.linalg.inv(self.design(self.sites())).T)

    def _local(self, x: FloatArray) -> tuple[IntArray, FloatArray, FloatArray]:
        """The four splines alive at each x, and their slopes: each is (4, len(x))."""
        first = np.searchsorted(self.knots[1:-1], x, side="right")
        widths = self._widths.take(first)
        place = (x - self.knots.take(first)) / widths
        inside = np.minimum(np.maximum(place, 0), 1)
        constant, linear, square, cube = self._pieces.take(first, axis=-1)
        bend = square + inside * cube
        chord = linear + inside * bend
        slopes = chord + inside * (bend + inside * cube)
        values = constant + inside * chord + (place - inside) * slopes
        return first + _ALIVE, values, slopes / widths

    @cached_property
    def _widths(self) -> FloatArray:
        return np.diff(self.knots)

    @cached_property
    def _pieces(self) -> FloatArray:
        """De Boor's recursion on polynomials in the place within a cell: (power, spline, cell)."""
        cells = len(self._widths)
        near = (
            self.padded[np.arange(cells) + np.arange(1, 7)[:, None]] - self.knots[:-1]
        ) / self._widths
        pieces = np.zeros((4, 4, cells))
        pieces[0, 0] = 1
        for degree in (1, 2, 3):
            below, above = near[3 - degree : 3], near[3 : 3 + degree]
            ratios = pieces[:, :degree] / (above - below)
            pieces[:, :degree] = ratios * above
            pieces[:, 1 : degree + 1] -= ratios * below
            pieces[1:, :degree] -= ratios[:-1]
            pieces[1:, 1 : degree + 1] += ratios[:-1]
        return pieces
