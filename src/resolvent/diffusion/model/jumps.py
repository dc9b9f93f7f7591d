"""The law of jumps: a step ends with one at a fixed chance, and its size is half-normal."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import erfcx, ndtr

from ...core.types import FloatArray

MOST_JUMP_SHARE = 0.1  # more than this are not rare, and belong in σ
_LEAST_SCALE = 3.0  # in a step's spreads: anything smaller is the noise's own tail
_ITERATIONS = 40


class Jumps(NamedTuple):
    """A `share` of usual steps ends with a jump of ``|N(0, scale²)|``, of which `rises` go up."""

    share: float
    scale: float
    rises: float = 0.5

    def sides(self, moves: FloatArray, spread: FloatArray | float) -> FloatArray:
        """The density of a step of this `spread` plus a jump up, and a jump down: skew normal."""
        width = np.hypot(self.scale, spread)
        z = np.clip(moves / width, -30, 30)
        normal, up = np.exp(-z * z / 2) * np.sqrt(2 / np.pi) / width, z * self.scale / spread
        return np.stack([normal * self.rises * ndtr(up), normal * (1 - self.rises) * ndtr(-up)])

    def below(self, size: FloatArray) -> FloatArray:
        """The chance that a jump is at most `size`."""
        halves = 2 * ndtr(size / self.scale) - 1
        return np.asarray(1 - self.rises + halves * np.where(size > 0, self.rises, 1 - self.rises))

    def draw(self, count: int, rng: np.random.Generator) -> FloatArray:
        """The sizes of `count` jumps."""
        signs = np.where(rng.random(count) < self.rises, 1, -1)
        return np.asarray(signs * self.scale * np.abs(rng.standard_normal(count)))

    @classmethod
    def fitted(
        cls, moves: FloatArray, spread: FloatArray, ordinary: FloatArray, weights: FloatArray
    ) -> Self:
        """By EM, from each step's move, its spread and its density if it is no jump."""
        least, signs = _LEAST_SCALE * float(np.median(spread)), np.array([[1], [-1]])
        jumps = cls(0.01, max(2 * least, float(np.abs(moves).max()) / 3))
        for _ in range(_ITERATIONS):
            sides = jumps.share * jumps.sides(moves, spread)
            chances = weights * sides / (sides.sum(axis=0) + (1 - jumps.share) * ordinary + 1e-300)
            # Given its move, a jump's size is normal, cut off at zero.
            gain = jumps.scale**2 / (jumps.scale**2 + spread**2)
            mean, doubt = signs * gain * moves, np.sqrt(gain) * spread
            mills = np.sqrt(2 / np.pi) / erfcx(np.clip(-mean / doubt / np.sqrt(2), -25, 1e6))
            squares, count = mean**2 + doubt**2 + mean * doubt * mills, chances.sum() + 1e-9
            jumps = cls(
                min(float(count / weights.sum()), MOST_JUMP_SHARE),
                max(float(np.sqrt(np.sum(chances * squares) / count)), least),
                float((chances[0].sum() + 0.5) / (count + 1)),  # under Jeffreys' prior
            )
        return jumps
