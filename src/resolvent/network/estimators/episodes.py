"""Dated stretches of time, in which any coefficient and the noise may stand at another level."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from ...core.types import FloatArray

# The end of a shift, which lasts past the last row: its place, and its blur.
NEVER = (2.0, 0.01)


@dataclass(frozen=True, eq=False)
class Episodes:
    """Each has a start and an end, and each of these a place in [0, 1] and a blur.

    A date is uncertain: its error is logistic, and the blur is that law's scale.
    """

    edges: FloatArray = field(default_factory=lambda: np.empty((0, 2, 2)))

    def __len__(self) -> int:
        return len(self.edges)

    def chances(self, places: FloatArray) -> FloatArray:
        """(place, episode): the chance of being inside."""
        past = (places[:, None, None] - self.edges[..., 0]) / self.edges[..., 1]
        return np.asarray(expit(past[..., 0]) * expit(-past[..., 1]))

    @property
    def spans(self) -> FloatArray:
        """(episode, 2): the first and last place."""
        return np.minimum(self.edges[..., 0], 1)

    @property
    def shares(self) -> FloatArray:
        """Of the whole time."""
        return np.diff(self.spans)[:, 0]

    def basis(self, places: FloatArray) -> FloatArray:
        """(place, episode): the chances at mean 0 and variance 1, like every other term of time."""
        shares = self.shares
        return np.asarray((self.chances(places) - shares) / np.sqrt(shares * (1 - shares)))

    def doubts(self, places: FloatArray) -> FloatArray:
        """(place, episode): the error of `basis` that comes from not knowing the dates."""
        chances, shares = self.chances(places), self.shares
        return np.sqrt(chances * (1 - chances) / (shares * (1 - shares)))

    def kinship(self, places: FloatArray, others: FloatArray) -> FloatArray:
        """(place, other): a weight for averages that must not cross an episode's edge."""
        one, other, shares = self.chances(places)[:, None], self.chances(others), self.shares
        alike = one * other / shares + (1 - one) * (1 - other) / (1 - shares)
        return np.asarray(alike.prod(axis=-1) + 1e-6)

    @property
    def cuts(self) -> FloatArray:
        """Where bins must part: at each edge, and between them, so that half predicts half."""
        cuts = np.append(self.spans, self.spans.mean(axis=1))
        return np.sort(cuts[cuts < 1])
