"""Cubic B-splines that continue as straight lines beyond their knots."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...core.types import FloatArray, IntArray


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
        return np.asarray(self.design_and_slope(x)[0])

    def design_and_slope(self, x: ArrayLike) -> FloatArray:
        """Each spline and its derivative at x: (2, ..., size)."""
        columns, values, slopes = self._local(np.ravel(x))
        both = np.zeros((2, columns.shape[1], self.size))
        both[:, np.arange(columns.shape[1]), columns] = values, slopes
        return both.reshape(2, *np.shape(x), self.size)

    def evaluate(self, coefficients: FloatArray, x: ArrayLike) -> FloatArray:
        """The curves with `coefficients` (..., size) at x: (..., *x.shape)."""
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
        """The four splines alive at each x, by de Boor's recursion: each is (4, len(x))."""
        inside = np.minimum(np.maximum(x, self.knots[0]), self.knots[-1])
        first = np.searchsorted(self.knots[1:-1], inside, side="right")
        near = self.padded[first + np.arange(1, 7)[:, None]]
        values = np.ones((1, len(x)))
        for degree in (1, 2, 3):
            below, above = near[3 - degree : 3], near[3 : 3 + degree]
            ratios = values / (above - below)
            values = np.zeros((degree + 1, len(x)))
            values[:-1] = ratios * (above - inside)
            values[1:] += ratios * (inside - below)
        slopes = np.zeros(values.shape)
        slopes[1:] = 3 * ratios
        slopes[:-1] -= slopes[1:]
        return first + np.arange(4)[:, None], values + slopes * (x - inside), slopes
