"""A log-likelihood, prior or posterior that is quadratic in its parameters."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.types import FloatArray

_ROUNDING = 1e-12  # added to a unit diagonal, so that a singular system has a solution


@dataclass(frozen=True, eq=False)
class Quadratic:
    """``linear·θ − θ·information θ/2``, up to a constant.

    For least squares these are ``X'y/σ²`` and ``X'X/σ²``. In Fisher scoring about θ₀, `linear` is
    ``information θ₀ + score``. Only the tuner takes leading axes, as separate problems.
    """

    information: FloatArray  # (k, k)
    linear: FloatArray  # (k,)

    @classmethod
    def prior(cls, covariance: FloatArray) -> Self:
        """The Gaussian law with mean zero and this covariance."""
        precision = solve(covariance, np.eye(len(covariance)))
        return cls((precision + precision.T) / 2, np.zeros(len(covariance)))

    def __add__(self, other: "Quadratic") -> "Quadratic":
        return Quadratic(self.information + other.information, self.linear + other.linear)

    def __call__(self, theta: FloatArray) -> float:
        return float(theta @ (self.linear - self.information @ theta / 2))

    def moments(self) -> tuple[FloatArray, FloatArray]:
        """The mean and the covariance of the Gaussian law that it is the logarithm of."""
        covariance = solve(self.information, np.eye(len(self.linear)))
        return covariance @ self.linear, (covariance + covariance.T) / 2

    def marginal(self, block: slice) -> "Quadratic":
        """With all the parameters outside `block` integrated out: the Schur complement."""
        rest = np.delete(np.arange(len(self.linear)), block)
        cross = self.information[rest, block]
        gain = solve(self.information[np.ix_(rest, rest)], cross).T
        return Quadratic(
            self.information[block, block] - gain @ cross,
            self.linear[block] - gain @ self.linear[rest],
        )

    def replacing(self, block: slice, part: "Quadratic | None") -> "Quadratic":
        """A prior with independent blocks, with one of them replaced, or made flat."""
        information, linear = self.information.copy(), self.linear.copy()
        information[block, block] = part.information if part else 0
        linear[block] = part.linear if part else 0
        return Quadratic(information, linear)


def solve(matrix: FloatArray, right: FloatArray) -> FloatArray:
    """Solve a positive semidefinite system whose rows differ widely in scale."""
    scale = np.sqrt(np.maximum(np.diag(matrix), 1e-300))
    balanced = matrix / scale / scale[:, None] + _ROUNDING * np.eye(len(scale))
    return np.asarray((np.linalg.solve(balanced, (right.T / scale).T).T / scale).T)
