"""The logarithmic scale on which a law is fitted when its noise grows with the level."""

from typing import NamedTuple

import numpy as np

from ...core.state import stored
from ...core.types import FloatArray


@stored("warp")
class Warp(NamedTuple):
    """``w = sign · log(sign · x + offset)``, which rises with x; with a sign of 0, ``w = x``."""

    sign: float = 0.0
    offset: float = 0.0

    def forward(self, x: FloatArray) -> FloatArray:
        """w at x."""
        return np.asarray(self.sign * np.log(self.stretch(x))) if self.sign else x

    def back(self, w: FloatArray) -> FloatArray:
        """x at w."""
        if not self.sign:
            return w
        return np.asarray(self.sign * (np.exp(np.minimum(self.sign * w, 700)) - self.offset))

    def spaced(self, ends: FloatArray, count: int) -> FloatArray:
        """Values of x between two `ends`, at even steps of w."""
        lower, upper = self.forward(ends)
        return self.back(np.linspace(lower, upper, count))

    def stretch(self, x: FloatArray) -> FloatArray:
        """``dx/dw``."""
        return np.maximum(self.sign * x + self.offset, 1e-300) if self.sign else np.ones_like(x)
