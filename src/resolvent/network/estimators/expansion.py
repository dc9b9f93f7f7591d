"""Coefficients as sums of basis terms: the form of the sieve, the lasso and the constant fit.

The value may be shrunk in any way. The band is not built on it but on a correction of it,
``centre = value + H' residuals``, for the fixed linear estimator H of `directions`. That undoes
the shrinkage of small links, and has a sandwich variance.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from ...core.types import FloatArray, IntArray
from .basis import FEW_TERMS, combine, expand
from .bias import score_bias
from .curves import Band, Sampler, smooth_normals
from .design import LAGS, Design, as_links
from .directions import directions, fits_jointly, level_covariance, separate_directions, solve_gram
from .episodes import Episodes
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
    """``value(u) = sum_k design.basis(u)[k] * terms[k]``."""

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
    def _bin_basis(self) -> FloatArray:
        return self.design.basis(self.design.bins.times, len(self.terms))

    @cached_property
    def bin_values(self) -> FloatArray:
        return combine(self._bin_basis, self.terms)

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
        design = self.design
        if design.emphasis is None:
            return design.bins.spread(common_weights(self.variances))
        variances = design.smoother.variances(self.shocks * design.emphasis)
        return np.asarray(
            design.bins.spread(common_weights(variances)) * design.emphasis[:, 0] ** 2
        )

    @property
    def _band_terms(self) -> int:
        smooth = SUBJECT_TERMS if self.averaged else FEW_TERMS
        return min(smooth + len(self.design.episodes), len(self.terms))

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
        basis = bins.spread(self._bin_basis[:, : self._band_terms])
        if not self._jointly:
            return separate_directions(regressors, basis, self.weights)
        return directions(regressors, basis, self.weights, self._share)

    def drift(self, first: int, least: int = 1) -> FloatArray:
        """(row, term): what an intercept moves by, and else the smooth terms up to `least`.

        The smooth terms before `first`, the constant among them, are left out.
        """
        episodes, moves = len(self.design.episodes), self.terms[1:, 0].any()
        jumps = self._bin_basis[:, 1 : 1 + episodes * moves]
        smooth = self._bin_basis[:, episodes + first : None if moves else episodes + least]
        return self.design.bins.spread(np.hstack([jumps, smooth]))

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
        inverse = level_covariance(self.design.regressors, self.weights)
        pull = score_bias(
            as_links(self.terms[0], self.design.layout), noise.T @ noise / rows, rows / terms
        )
        # A sample's inverse Gram matrix overstates the population's by about this factor.
        spare = max(1 - self.design.width / rows, 1 / 3)
        return np.asarray(-terms * spare * inverse[:, self.design.layout[LAGS]] @ pull)

    @cached_property
    def centre_terms(self) -> FloatArray:
        terms = self.terms.copy()
        terms[: self._band_terms] += self._correction[0]
        return terms

    @property
    def mean_errors(self) -> FloatArray:
        """(regressor, target): the standard error of the centre's mean over time."""
        return np.asarray(np.sqrt(self._correction[1][0, 0]))

    def _movement_loadings(self, basis: FloatArray) -> FloatArray:
        """The correction already carries its share of the error in the first few terms."""
        first = np.arange(1, len(self.terms)) < self._band_terms
        return np.asarray(basis[:, 1:] * np.where(first, np.sqrt(1 - self._share), 1))

    @property
    def _jumps(self) -> FloatArray:
        return self.terms[1 : 1 + len(self.design.episodes)]

    def _basis(self, u: FloatArray) -> FloatArray:
        return self.design.basis(self.design.place(u), len(self.terms))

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
            variance[:, moving.regressors, moving.target] += np.vecdot(errors, errors)
        if self.design.episodes:
            variance += combine(
                self.design.episodes.doubts(self.design.place(u)) ** 2, self._jumps**2
            )
        value, centre = combine(basis, self.terms), combine(basis, self.centre_terms)
        return Band(value, centre, np.sqrt(np.abs(variance, out=variance), out=variance))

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
        dates = rng.standard_normal((count, 1, len(self._jumps)))

        def draw(u: FloatArray) -> tuple[FloatArray, FloatArray]:
            places, basis = self.design.place(u), self._basis(u)
            summed = basis[:, :terms].astype(np.float32) @ errors.reshape(p, count, terms, width)
            regression = summed.transpose(1, 2, 3, 0).astype(float, order="C")
            loadings = self._movement_loadings(basis)
            for moving, paths in zip(self.movements, moved, strict=True):
                found = combine(loadings, paths).transpose(2, 0, 1)
                regression[:, :, moving.regressors, moving.target] += found
            if self.design.episodes:
                regression += np.tensordot(
                    dates * self.design.episodes.doubts(places), self._jumps, 1
                )
            return regression, self.noise_path.at(places).deviations(normals(places))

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
            "episodes": self.design.episodes.edges,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], design: Design) -> "Expansion":
        return cls(
            design=replace(design, episodes=Episodes(state["episodes"])),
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
