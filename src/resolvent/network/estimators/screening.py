"""Which coefficients move, judged from their scores without fitting their curves."""

from dataclasses import dataclass

import numpy as np

from ...core.types import BoolArray, FloatArray, IntArray
from ...regression.smoothing import solve_penalised
from ..model.local import diagonal
from .basis import combine
from .design import Design
from .moments import JITTER, Moments
from .shrinkage import evidence_of_scores, find_jumping, find_moving, priors

# The cost of an equation is cubic in its varying terms. Past this many, the likeliest are kept.
_MOST_VARYING_TERMS = 400
# A series drifts if this share of its variance lies in the varying terms.
_SLOW_SHARE = 0.15
# The prior variance, in squared standard errors, from which a term starts that seems not to move.
_STILL = 0.01
# A random walk looks like a drift by up to about this log Bayes factor.
_DRIFT_TOLL = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class Candidates:
    """All of shape (regressor, target), and some with a last axis of terms."""

    moving: BoolArray
    profile: IntArray
    smoothing: FloatArray  # a first guess for each episode's term, and last for the smooth terms
    excess: FloatArray  # the sandwich variance over the Gaussian one
    scores: FloatArray  # the standardised estimate of each smooth term
    errors: FloatArray  # their standard errors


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
    flat = standardised.reshape(count - 1, -1)
    jumps, waves = flat[: len(design.episodes)], flat[len(design.episodes) :]
    evidence = evidence_of_scores(waves.T)
    slow = basis[:, 1 + len(jumps) :].T @ moments.products[:, 0] / len(design)
    for target in np.flatnonzero((slow**2).sum(axis=0) > _SLOW_SHARE).tolist():
        smooth = moments.smooth_only(len(jumps))
        evidence[target] = _drift_evidence(design, smooth, weights[:, target], target)

    moving, profile, strength = find_moving(evidence)
    energy, strengths = evidence.max(axis=1), np.where(moving, strength, _STILL)[None]
    if design.episodes:
        jumping = find_jumping(jumps)
        moving, energy = (
            moving | jumping.any(axis=0),
            np.maximum(energy, (jumps**2).max(axis=0) / 2),
        )
        strengths = np.vstack([np.where(jumping, jumps**2, _STILL), strengths])
    most = max(1, min(_MOST_VARYING_TERMS, (len(design) - design.width) // 2) // (count - 1))
    energy = np.where(moving, energy, -np.inf).reshape(excess.shape)
    least = np.sort(energy, axis=0)[-most:][0]
    return Candidates(
        moving=moving.reshape(excess.shape) & (energy >= least),
        profile=profile.reshape(excess.shape),
        smoothing=first[0][..., None] / strengths.T.reshape(*excess.shape, -1),
        excess=excess,
        scores=waves.T.reshape(*excess.shape, -1),
        errors=np.sqrt(excess / information[len(jumps) :]).transpose(1, 2, 0),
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
    likelihood = alone.blocks(weights, own[:1], target).given(*constants)
    terms = len(likelihood.linear)
    fits = solve_penalised(likelihood, np.eye(terms), constants[0][0, 0] / priors(terms + 1))
    return fits.log_evidence(likelihood.linear) - _DRIFT_TOLL
