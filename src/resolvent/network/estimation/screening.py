"""Which coefficients move, judged from their scores without fitting their curves."""

from dataclasses import dataclass

import numpy as np

from ...core.smoothing import solve_penalised
from ...core.types import BoolArray, FloatArray, IntArray
from ..local import diagonal
from .basis import combine
from .design import Design
from .moments import JITTER, Moments
from .shrinkage import evidence_of_scores, find_moving, priors

# The cost of an equation is cubic in its varying terms. Past this many, the likeliest are kept.
_MOST_VARYING_TERMS = 400
# A series drifts if this share of its variance lies in the varying terms.
_SLOW_SHARE = 0.15
# A random walk looks like a drift by up to about this log Bayes factor.
_DRIFT_TOLL = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class Candidates:
    """All of shape (regressor, target)."""

    moving: BoolArray
    profile: IntArray
    smoothing: FloatArray  # a first guess
    excess: FloatArray  # the sandwich variance over the Gaussian one


def screen(
    design: Design, moments: Moments, terms: FloatArray, weights: FloatArray, residuals: FloatArray
) -> Candidates:
    """Judge each coefficient's varying terms, with every other coefficient held as it is."""
    basis, count = moments.basis, len(terms)
    slopes = moments.products - moments.squares @ combine(basis, terms)
    scores = combine(basis.T, slopes * weights[:, None, :])[1:]
    precision = diagonal(moments.squares)[:, :, None] * weights[:, None, :]
    first, second = combine(basis.T, precision), combine(basis.T**2, precision)
    information = np.maximum(second - first**2 / first[0], JITTER * first[0])[1:]
    pulls = residuals * design.bins.spread(weights)
    excess = np.maximum((design.regressors**2).T @ pulls**2 / first[0], 1)

    standardised = (scores + information * terms[1:]) / np.sqrt(information * excess)
    evidence = evidence_of_scores(standardised.reshape(count - 1, -1).T)
    slow = np.sum((basis[:, 1:].T @ moments.products[:, 0] / len(design)) ** 2, axis=0)
    for target in np.flatnonzero(slow > _SLOW_SHARE).tolist():
        evidence[target] = _drift_evidence(design, moments, weights[:, target], target)

    moving, profile, strength = find_moving(evidence)
    most = max(1, min(_MOST_VARYING_TERMS, (len(design) - design.width) // 2) // (count - 1))
    energy = np.where(moving, evidence.max(axis=1), -np.inf).reshape(excess.shape)
    least = np.sort(energy, axis=0)[-most:][0]
    return Candidates(
        moving=moving.reshape(excess.shape) & (energy >= least),
        profile=profile.reshape(excess.shape),
        smoothing=first[0] / strength.reshape(excess.shape),
        excess=excess,
    )


def _drift_evidence(
    design: Design, moments: Moments, weights: FloatArray, target: int
) -> FloatArray:
    """The exact evidence that an intercept moves, in the series' regression on its own past.

    Lags can follow a slow drift in level, which hides it from the scores. Left unfitted, a drift
    that two series share would pass for a link between them.
    """
    own = np.append(0, design.lags_of(target))
    alone = moments.only(own)
    constants = combine(weights[None], alone.squares)[0], weights @ alone.products[..., target]
    information, right = alone.blocks(weights, own[:1], target).given(*constants)
    precision = constants[0][0, 0] / priors(len(right) + 1)
    fits = solve_penalised(information, right, np.eye(len(right)), precision)
    return fits.log_evidence(right) - _DRIFT_TOLL
