"""Polynomials that are orthonormal for a given weight."""

from dataclasses import dataclass
from functools import lru_cache
from math import gamma
from typing import Self

import numpy as np

from ...core.types import FloatArray
from .axis import Axis


@dataclass(frozen=True, eq=False)
class Polynomials:
    """Polynomials on an axis, orthonormal for a weight, by their three-term recurrence."""

    axis: Axis
    centres: FloatArray
    norms: FloatArray

    @classmethod
    def orthonormal(cls, axis: Axis, x: FloatArray, weights: FloatArray, size: int) -> Self:
        """Stieltjes' procedure, for the discrete measure with `weights` at x."""
        z, (centres, norms) = axis.locate(x), np.empty((2, size))
        before, current = np.zeros_like(z), np.ones_like(z)
        for degree in range(size):
            norms[degree] = np.sqrt(weights @ current**2)
            current = current / norms[degree]
            centres[degree] = weights @ (z * current**2)
            before, current = current, (z - centres[degree]) * current - norms[degree] * before
        return cls(axis, centres, norms)

    def __call__(self, x: FloatArray) -> FloatArray:
        """Each polynomial at x: (size, *x.shape)."""
        values = by_recurrence(self.axis.locate(x).ravel(), self.centres, self.norms)
        return values.reshape(len(values), *x.shape)


def by_recurrence(z: FloatArray, centres: FloatArray, norms: FloatArray) -> FloatArray:
    """(size, len(z)), from ``norms[k+1] p[k+1] = (z - centres[k]) p[k] - norms[k] p[k-1]``."""
    lines = np.column_stack([np.ones(len(norms)), -np.roll(centres, 1)]) / norms[:, None]
    values = lines @ np.stack([z, np.ones(len(z))])
    values[0], values[1:2] = 1 / norms[0], values[1:2] / norms[0]
    ratios = (norms[1:-1] / norms[2:]).tolist()
    for before, last, row, ratio in zip(values, values[1:], values[2:], ratios, strict=False):
        row *= last
        row -= ratio * before
    return np.asarray(values)


@lru_cache(maxsize=128)
def jacobi(size: int, lower: float, upper: float) -> tuple[FloatArray, FloatArray]:
    """The centres and norms for the weight ``(1 + z)**lower * (1 - z)**upper`` on [-1, 1]."""
    k, both = np.arange(1.0, size), lower + upper
    twice = 2 * k + both
    centres = (lower - upper) * np.append(1 / (both + 2), both / (twice * (twice + 2)))
    ratios = np.append(1, (k[1:] + both) / (twice[1:] - 1))  # the first may be 0 / 0
    squares = 4 * k * (k + lower) * (k + upper) * ratios / (twice**2 * (twice + 1))
    mass = 2 ** (both + 1) * gamma(lower + 1) * gamma(upper + 1) / gamma(both + 2)
    return centres, np.sqrt(np.append(mass, squares))
