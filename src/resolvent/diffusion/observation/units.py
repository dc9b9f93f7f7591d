"""Standard units, in which the values have about unit spread and the usual step lasts 1."""

from dataclasses import dataclass

import numpy as np

from ...core.types import FloatArray
from ..transition.generator import Function
from ..transition.steps import Steps


@dataclass(frozen=True, kw_only=True)
class Units:
    """The user's x is ``centre + scale·x`` in standard units, and the user's time is ``dt·t``."""

    centre: float
    scale: float
    dt: float

    def outward(self, x: FloatArray) -> FloatArray:
        """The user's value of standard states."""
        return np.asarray(self.centre + self.scale * x)

    def inward(self, x: FloatArray) -> FloatArray:
        """The user's states in standard units."""
        return np.asarray((x - self.centre) / self.scale)

    def durations(self, intervals: FloatArray) -> FloatArray:
        """In usual steps. Single precision makes those equal that differ only by rounding."""
        return (intervals / self.dt).astype(np.float32).astype(float)

    def steps(self, steps: Steps) -> Steps:
        """The user's steps in standard units."""
        start, end = self.inward(steps.start), self.inward(steps.end)
        return Steps(start, end, self.durations(steps.duration), steps.weight)

    def drift(self, drift: Function) -> Function:
        """A drift of the user's, in standard units."""
        return lambda x: np.asarray(drift(self.outward(x))) / self.scale * self.dt + 0 * x

    def sigma(self, sigma: Function) -> Function:
        """A σ of the user's, in standard units."""
        return lambda x: np.asarray(sigma(self.outward(x))) / self.scale * self.dt**0.5 + 0 * x

    def users_sigma(self, sigma: Function) -> Function:
        """The reverse: a standard σ in the user's units."""
        return lambda x: np.asarray(sigma(self.inward(x))) * self.scale / self.dt**0.5
