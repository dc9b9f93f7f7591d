"""Subjects as the sample: the mean of their separate fits (Pesaran and Smith 1995).

Pooling their rows would treat a link that differs between subjects as known almost exactly, and
would invent links that no subject has.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.types import FloatArray
from .curves import Band, Curves, Sampler


def _across(estimates: FloatArray) -> Band:
    mean = estimates.mean(axis=0)
    return Band(mean, mean, estimates.std(axis=0, ddof=1) / np.sqrt(len(estimates)))


@dataclass(frozen=True, eq=False)
class Group:
    """The mean of the subjects' unshrunk curves, with errors from the spread between them."""

    members: Sequence[Curves]
    sizes: Sequence[int]  # each subject's rows in the record

    def estimates(self, u: FloatArray) -> FloatArray:
        """(subject, time, regressor, target)."""
        return np.array([member.centre(u) for member in self.members])

    def _noises(self, u: FloatArray) -> FloatArray:
        return np.array([member.noise(u).centre for member in self.members])

    def value(self, u: FloatArray) -> FloatArray:
        return np.asarray(self.estimates(u).mean(axis=0))

    centre = value

    def band(self, u: FloatArray) -> Band:
        return _across(self.estimates(u))

    def noise(self, u: FloatArray) -> Band:
        return _across(self._noises(u))

    def sampler(self, count: int, rng: np.random.Generator) -> Sampler:
        subjects = len(self.members)
        normals = rng.standard_normal((count, subjects))
        contrasts = normals - normals.mean(axis=1, keepdims=True)
        contrasts /= np.sqrt(subjects * (subjects - 1))

        def draw(u: float) -> tuple[FloatArray, FloatArray]:
            at = np.array([u])
            regression = np.tensordot(contrasts, self.estimates(at)[:, 0], 1)
            return regression, np.tensordot(contrasts, self._noises(at)[:, 0], 1)

        return draw

    def row_residuals(self, rows: int) -> FloatArray:
        pairs = zip(self.members, self.sizes, strict=True)
        return np.concatenate([member.row_residuals(size) for member, size in pairs])

    @property
    def lags(self) -> int:
        return self.members[0].lags

    @property
    def parameters(self) -> float:
        return sum(member.parameters for member in self.members)

    def state(self) -> dict[str, Any]:
        return {"form": "subjects", "members": [member.state() for member in self.members]}
