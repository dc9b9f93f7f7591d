"""Coefficients as sums of basis terms: the form of the sieve, the lasso and the constant fit.

The value may be shrunk in any way. The band is not built on it but on a correction of it,
``centre = value + H' residuals``, for the fixed linear estimator H of `directions`. That undoes
the shrinkage of small links, and has a sandwich variance.
"""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from ...core.types import FloatArray, IntArray
from .basis import FEW_TERMS, combine, expand, time_basis
from .bias import score_bias
from .curves import Band, Sampler, smooth_normals
from .design import Design, as_links
from .directions import directions, fits_jointly, level_directions, separate_directions, solve_gram
from .noise import ConstantNoise, SmoothNoise
from .smoother import common_weights

# The band lets every coefficient vary by about one standard error in each of a few terms, which
# is the variation that a fit is likely to miss. Such a prior keeps this share of each term.
_BAND_SHARE = 0.75
# Subjects together can show finer variation than any one of them.
SUBJECT_TERMS = 6


@dataclass(frozen=True, eq=False)
class Movement:
    """The posterior error in the varying terms of one target's moving coefficients."""

    target: int
    regressors: IntArray
    factor: FloatArray  # (term after the constant, regressor, r): errors are factor @ normals


@dataclass(frozen=True, kw_only=True, eq=False)
class Expansion:
    """``value(u) = sum_k time_basis(u)[k] * terms[k]``."""

    design: Design
    terms: FloatArray  # (term, regressor, target)
    freedom: FloatArray  # (target,) effective parameters
    movements: list[Movement] = field(default_factory=list)
    averaged: bool = False  # with other subjects' curves, so that its centre must not be shrunk

    @property
    def constant(self) -> bool:
        """Whether nothing varies, not even the noise."""
        return len(self.terms) == 1

    @cached_property
    def bin_values(self) -> FloatArray:
        return combine(time_basis(self.design.bins.times, len(self.terms)), self.terms)

    @cached_property
    def residuals(self) -> FloatArray:
        return self.design.targets - self.design.bins.apply(self.design.regressors, self.bin_values)

    @cached_property
    def inflation(self) -> FloatArray:
        """(target,): what brings the residuals up to the size of the noise."""
        return np.sqrt(len(self.design) / (len(self.design) - self.freedom))

    @cached_property
    def shocks(self) -> FloatArray:
        return self.residuals * self.inflation

    @cached_property
    def variances(self) -> FloatArray:
        """(bin, target): the local variance of the noise."""
        return self.design.smoother.variances(self.shocks)

    @cached_property
    def weights(self) -> FloatArray:
        """(row,): the same for every equation, so that all share one Gram matrix."""
        if self.constant:
            return np.ones(len(self.design))
        return self.design.bins.spread(common_weights(self.variances))

    @property
    def _band_terms(self) -> int:
        return min(SUBJECT_TERMS if self.averaged else FEW_TERMS, len(self.terms))

    @property
    def _share(self) -> float:
        return _BAND_SHARE if self._jointly else 1.0

    @property
    def _jointly(self) -> bool:
        """A joint fit is the more biased, which matters once averaging has cut the variance."""
        rows, width = self.design.regressors.shape
        return fits_jointly(rows, width, self._band_terms) and not self.averaged

    def _directions(self) -> FloatArray:
        bins, regressors = self.design.bins, self.design.regressors
        basis = bins.spread(time_basis(bins.times, self._band_terms))
        if not self._jointly:
            return separate_directions(regressors, basis, self.weights)
        return directions(regressors, basis, self.weights, self._share)

    def drift(self, first: int, least: int = 1) -> FloatArray:
        """(row, term): the terms of time from `first` on. Unless an intercept moves, to `least`."""
        terms = len(self.terms) if self.terms[1:, 0].any() else least
        return self.design.bins.spread(time_basis(self.design.bins.times, terms))[:, first:]

    def _allowance(self, terms: int) -> FloatArray:
        """A term kept at share s has noise s**2 and, under the prior, squared bias s (1 - s)."""
        return np.where(np.arange(terms) > 0, self._share**-0.5, 1)

    @cached_property
    def _correction(self) -> tuple[FloatArray, FloatArray]:
        """The step from value to centre, and its covariances (term, term, regressor, target)."""
        found = self._directions()
        rows, terms, width = found.shape
        step = (found.reshape(rows, -1).T @ self.residuals).reshape(terms, width, -1)
        step[0] -= self._bias(1 + (terms - 1) * self._share * self._jointly)
        squares, allowance = self.shocks**2, self._allowance(terms)
        covariance = np.empty((terms, *step.shape))
        for one, other in combinations_with_replacement(range(terms), 2):
            meat = (found[:, one] * found[:, other]).T @ squares
            covariance[one, other] = meat * (allowance[one] * allowance[other])
            covariance[other, one] = covariance[one, other]
        return step, covariance

    def _bias(self, terms: float) -> FloatArray:
        """(regressor, target): of the constants, when that many terms of time are fitted."""
        rows, root = len(self.design), np.sqrt(self.weights)[:, None]
        noise = self.shocks * root
        free = level_directions(self.design.regressors, self.weights) / root
        pull = score_bias(as_links(self.terms[0]), noise.T @ noise / rows, rows / terms)
        # A sample's inverse Gram matrix overstates the population's by about this factor.
        spare = max(1 - self.design.width / rows, 1 / 3)
        return np.asarray(-terms * spare * (free.T @ free[:, 1:]) @ pull)

    @cached_property
    def centre_terms(self) -> FloatArray:
        terms = self.terms.copy()
        terms[: self._band_terms] += self._correction[0]
        return terms

    def _movement_loadings(self, basis: FloatArray) -> FloatArray:
        """The correction already carries its share of the error in the first few terms."""
        first = np.arange(1, len(self.terms)) < self._band_terms
        return np.asarray(basis[:, 1:] * np.where(first, np.sqrt(1 - self._share), 1))

    def _basis(self, u: FloatArray) -> FloatArray:
        return time_basis(self.design.place(u), len(self.terms))

    def value(self, u: FloatArray) -> FloatArray:
        return combine(self._basis(u), self.terms)

    def centre(self, u: FloatArray) -> FloatArray:
        return combine(self._basis(u), self.centre_terms)

    def band(self, u: FloatArray) -> Band:
        basis, covariance = self._basis(u), self._correction[1]
        few = basis[:, : len(covariance)]
        variance = combine(expand(few, few), covariance.reshape(-1, *covariance.shape[2:]))
        loadings = self._movement_loadings(basis)
        for moving in self.movements:
            errors = combine(loadings, moving.factor)
            variance[:, moving.regressors, moving.target] += (errors**2).sum(axis=-1)
        value, centre = combine(basis, self.terms), combine(basis, self.centre_terms)
        return Band(value, centre, np.sqrt(np.maximum(variance, 0)))

    @cached_property
    def noise_path(self) -> SmoothNoise | ConstantNoise:
        if self.constant:
            return ConstantNoise(self.shocks)
        return SmoothNoise(self.shocks, self.design.smoother, float(self.freedom.mean()))

    def noise(self, u: FloatArray) -> Band:
        return self.noise_path.at(self.design.place(u)).band()

    def sampler(self, count: int, rng: np.random.Generator) -> Sampler:
        """A wild bootstrap: each row's residuals, in all equations, times one standard normal."""
        found, p = self._directions(), self.design.series
        rows, terms, width = found.shape
        found = (found * self._allowance(terms)[:, None]).reshape(rows, -1).astype(np.float32)
        noise = self.shocks.astype(np.float32)
        errors = np.zeros((p, count, terms * width), dtype=np.float32)
        for block in np.array_split(np.arange(rows), 1 + rows // 4096):
            multipliers = rng.standard_normal((len(block), count), dtype=np.float32).T
            part = found[block]
            for target in range(p):
                errors[target] += (multipliers * noise[block, target]) @ part
        moved = [
            one.factor @ rng.standard_normal((one.factor.shape[-1], count))
            for one in self.movements
        ]
        normals = smooth_normals((count, p, p), self.noise_path.reach, rng)

        def draw(u: float) -> tuple[FloatArray, FloatArray]:
            place = self.design.place(np.array([u]))
            basis = time_basis(place, len(self.terms))
            summed = basis[0, :terms].astype(np.float32) @ errors.reshape(p, count, terms, width)
            regression = summed.transpose(1, 2, 0).astype(float)
            loadings = self._movement_loadings(basis)
            for moving, paths in zip(self.movements, moved, strict=True):
                regression[:, moving.regressors, moving.target] += combine(loadings, paths)[0].T
            return regression, self.noise_path.at(place).deviations(normals(place[0]))

        return draw

    def row_residuals(self, rows: int) -> FloatArray:
        return self.design.in_record(self.residuals, rows)

    @property
    def lags(self) -> int:
        return self.design.lags

    def state(self) -> dict[str, Any]:
        movements = [
            {"target": one.target, "regressors": one.regressors, "factor": one.factor}
            for one in self.movements
        ]
        return {
            "form": "basis",
            "terms": self.terms,
            "freedom": self.freedom,
            "averaged": self.averaged,
            "movements": movements,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], design: Design) -> "Expansion":
        return cls(
            design=design,
            terms=state["terms"],
            freedom=state["freedom"],
            averaged=state["averaged"],
            movements=[Movement(**one) for one in state["movements"]],
        )


def fit_constant(design: Design) -> Expansion:
    """The usual VAR, by ordinary least squares."""
    regressors = design.regressors
    fitted = solve_gram(regressors.T @ regressors, regressors.T @ design.targets)
    freedom = np.full(design.series, float(design.width))
    return Expansion(design=design, terms=fitted[None], freedom=freedom)
