"""The sums of squares and products in each bin of time, and normal equations built from them."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.types import FloatArray, IntArray
from ...regression.quadratic import Quadratic
from .basis import combine, expand, usual_terms
from .design import Design

# Keeps the equations solvable where a series stands still.
JITTER = 1e-11


@dataclass(frozen=True, kw_only=True, eq=False)
class Blocks:
    """The normal equations of some coefficients' varying terms, term by term."""

    information: FloatArray
    coupling: FloatArray  # with the equation's constants
    right: FloatArray

    def given(self, information: FloatArray, right: FloatArray) -> Quadratic:
        """With the constants, which have these normal equations, integrated out."""
        absorbed = np.linalg.solve(information, self.coupling.T).T
        return Quadratic(
            self.information - absorbed @ self.coupling.T, self.right - absorbed @ right
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Moments:
    basis: FloatArray  # (bin, term)
    squares: FloatArray  # (bin, regressor, regressor)
    products: FloatArray  # (bin, regressor, target)

    @classmethod
    def of(cls, design: Design) -> "Moments":
        bins = design.bins
        both = bins.products(design.regressors, np.hstack([design.regressors, design.targets]))
        squares, products = both[..., : design.width].copy(), both[..., design.width :].copy()
        squares += JITTER * bins.counts[:, None, None] * np.eye(design.width)
        terms = min(usual_terms(len(design)) + len(design.episodes), len(bins))
        return cls(
            basis=design.basis(bins.times, terms),
            squares=squares,
            products=products,
        )

    def only(self, regressors: IntArray) -> "Moments":
        squares = self.squares[:, regressors[:, None], regressors]
        return replace(self, squares=squares, products=self.products[:, regressors])

    def smooth_only(self, episodes: int) -> "Moments":
        return replace(self, basis=np.delete(self.basis, np.s_[1 : 1 + episodes], axis=1))

    def blocks(self, weights: FloatArray, moving: IntArray, target: int) -> Blocks:
        """For the varying terms of the `moving` regressors, with a weight for each bin."""
        waves, rows = self.basis[:, 1:], self.squares[:, moving]
        count, weighted = waves.shape[1], waves * weights[:, None]
        information = combine(expand(weighted, waves).T, rows[:, :, moving])
        information = information.reshape(count, count, len(moving), -1).swapaxes(1, 2)
        return Blocks(
            information=information.reshape(count * len(moving), -1),
            coupling=combine(weighted.T, rows).reshape(count * len(moving), -1),
            right=(weighted.T @ self.products[:, moving, target]).ravel(),
        )
