"""The error of a kernel regression, whatever the noise's size from row to row."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.types import FloatArray
from ...regression.posterior import covariance_factor
from .evidence import Candidate
from .products import blocks
from .slow_noise import slow_scores

# Dividing the penalty by these narrows the Matérn kernel's averaging two- and threefold.
ROUGHER = (50.0, 500.0)
POOLED_ROWS = 10.0  # the overall variance counts as this many rows beside the nearby residuals
TAIL_POWER = 1.5  # heavy tails make nearby residuals a poor guide, so it then counts for more
LEAST_DOF = 4.0  # reached by noise like a random walk; with fewer, Student's tails explode


@dataclass(frozen=True, kw_only=True, eq=False)
class Errors:
    """The laws behind both kinds of band. Factors are of the coefficients' covariance."""

    factor: FloatArray  # of the fit
    rough_coefficients: FloatArray  # of a fit with too little smoothing to have much bias
    rough_factor: FloatArray
    gap_factor: FloatArray  # of the difference between the two fits
    dof: float  # Satterthwaite's, for the estimate of the noise's variance near a point


def fit_errors(fit: Candidate, table: FloatArray) -> Errors:
    """Sandwich covariances, with the squared bias that the fitted prior expects."""
    slow, prior = slow_scores(fit, table), fit.posterior.precision
    scores = _score_covariance(fit, table) + slow @ slow.T
    # A kink's bias over the error goes as (freedom**2 / rougher)**(1/4).
    rougher = float(np.clip(2 * fit.posterior.freedom.sum() ** 2, *ROUGHER))
    rough = fit.with_smoothing(fit.posterior.smoothing / rougher)

    def factor(bread: FloatArray, relaxed: float) -> FloatArray:
        return covariance_factor(bread @ (scores + np.diag(prior / relaxed**2)) @ bread)

    return Errors(
        factor=factor(fit.posterior.covariance, 1),
        rough_coefficients=rough.coefficients,
        rough_factor=factor(rough.covariance, rougher),
        gap_factor=factor(rough.covariance - fit.posterior.covariance, np.inf),
        dof=_dof(fit, len(table), float(rough.freedom.sum())),
    )


def _dof(fit: Candidate, n: int, rough_freedom: float) -> float:
    """Add up the relative errors of the nearby residuals, the overall variance and the memory."""
    nearby, spare = n / rough_freedom, max(n - fit.posterior.freedom.sum(), 1)
    own = nearby / (nearby + POOLED_ROWS)
    memory = 2 * np.sum((1 + fit.noise.reflections) / (1 - fit.noise.reflections)) / n
    return max(float(1 / (own**2 / nearby + (1 - own**2) / spare + memory)), LEAST_DOF)


def _score_covariance(fit: Candidate, table: FloatArray) -> FloatArray:
    """From leave-one-out residuals, drawn to the overall variance where few rows are near."""
    pooled = POOLED_ROWS * max((_kurtosis(fit, table) - 1) / 2, 1) ** TAIL_POWER
    total = fit.likelihood.information.copy()
    for design, leverage, squares in _left_out(fit, table):
        total += (design.T * ((squares - 1) / (1 + pooled * leverage))) @ design
    return total


def _kurtosis(fit: Candidate, table: FloatArray) -> float:
    """Of the noise at one place: each square times itself, over each times its neighbours'."""
    fourth, own, sums = 0.0, 0.0, np.zeros(len(fit.likelihood.linear))
    for design, leverage, squares in _left_out(fit, table):
        fourth += float(squares @ squares)
        own += float((leverage * squares) @ squares)
        sums += squares @ design
    neighbours = sums @ fit.posterior.covariance @ sums - own
    others = 1 - fit.posterior.freedom.sum() / len(table)
    return float(fourth * others / neighbours) if neighbours > 0 else 3.0


def _left_out(fit: Candidate, table: FloatArray) -> Iterator[tuple[FloatArray, ...]]:
    """Blocks of the whitened design, with each row's leverage and squared leave-one-out error."""
    residual = np.append(-fit.posterior.coefficients, 1)
    order, weights = fit.noise.order, fit.noise.polynomial / np.sqrt(fit.variance)
    for block in blocks(table, fit.features, order):
        white = sliding_window_view(block, order + 1, axis=0) @ weights[::-1]
        design = white[:, :-1]
        leverage = np.einsum("ij,ij->i", design @ fit.posterior.covariance, design)
        yield design, leverage, (white @ residual / np.maximum(1 - leverage, 1 / len(table))) ** 2
