"""Subjects as the sample: the mean of their separate fits (Pesaran and Smith 1995).

Pooling their rows would treat a link that differs between subjects as known almost exactly, and
would invent links that no subject has.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtr

from ...core.types import FloatArray
from .basis import time_basis
from .curves import Band, Curves, Sampler
from .expansion import SUBJECT_TERMS
from .shrinkage import evidence_of_scores, find_moving


def _across(estimates: FloatArray) -> Band:
    mean = estimates.mean(axis=0)
    return Band(mean, mean, estimates.std(axis=0, ddof=1) / np.sqrt(len(estimates)))


@dataclass(frozen=True, eq=False)
class Group:
    """The mean of the subjects' unshrunk curves, with errors from the spread between them."""

    members: Sequence[Curves]
    sizes: Sequence[int]  # each subject's rows in the record
    shrunk: bool  # whether a mean curve that shows no sign of moving is made constant

    def estimates(self, u: FloatArray) -> FloatArray:
        """(subject, time, regressor, target)."""
        return np.array([member.centre(u) for member in self.members])

    def _noises(self, u: FloatArray) -> FloatArray:
        return np.array([member.noise(u).centre for member in self.members])

    @cached_property
    def _constants(self) -> FloatArray:
        """The mean over time of each curve that shows no sign of moving; NaN for the others."""
        grid = np.linspace(0, 1, 25)
        terms = _across(
            np.linalg.pinv(time_basis(grid, SUBJECT_TERMS))
            @ self.estimates(grid).reshape(len(self.members), len(grid), -1)
        )
        ratios = np.abs(terms.value[1:]) / np.maximum(terms.se[1:], 1e-9)
        scores = ndtri(np.maximum(stdtr(len(self.members) - 1, -ratios), 1e-300))
        return np.where(find_moving(evidence_of_scores(scores.T))[0], np.nan, terms.value[0])

    def _flattened(self, mean: FloatArray) -> FloatArray:
        if not self.shrunk:
            return mean
        constants = self._constants.reshape(mean.shape[1:])
        return np.where(np.isnan(constants), mean, constants)

    def value(self, u: FloatArray) -> FloatArray:
        return self._flattened(self.centre(u))

    def centre(self, u: FloatArray) -> FloatArray:
        return np.asarray(self.estimates(u).mean(axis=0))

    def band(self, u: FloatArray) -> Band:
        band = _across(self.estimates(u))
        return replace(band, value=self._flattened(band.centre))

    def noise(self, u: FloatArray) -> Band:
        return _across(self._noises(u))

    def sampler(self, count: int, rng: np.random.Generator) -> Sampler:
        subjects = len(self.members)
        normals = rng.standard_normal((count, subjects))
        contrasts = normals - normals.mean(axis=1, keepdims=True)
        contrasts /= np.sqrt(subjects * (subjects - 1))

        def draw(u: FloatArray) -> tuple[FloatArray, FloatArray]:
            regression = np.tensordot(contrasts, self.estimates(u), 1)
            return regression, np.tensordot(contrasts, self._noises(u), 1)

        return draw

    def row_residuals(self, rows: int) -> FloatArray:
        pairs = zip(self.members, self.sizes, strict=True)
        return np.concatenate([member.row_residuals(size) for member, size in pairs])

    @property
    def lags(self) -> int:
        return self.members[0].lags

    def state(self) -> dict[str, Any]:
        members = [member.state() for member in self.members]
        return {"form": "subjects", "shrunk": self.shrunk, "members": members}
