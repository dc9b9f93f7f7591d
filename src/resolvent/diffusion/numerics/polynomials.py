"""Polynomials that are orthonormal for a given weight."""

from dataclasses import dataclass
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
        z = self.axis.locate(x)
        before, current, values = np.zeros_like(z), np.ones_like(z), []
        for centre, norm in zip(self.centres, self.norms, strict=True):
            values.append(current := current / norm)
            before, current = current, (z - centre) * current - norm * before
        return np.stack(values)
