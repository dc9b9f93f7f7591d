"""Empirical Bayes: how likely each coefficient is to be there, and to move.

Both questions use a spike at zero and a Gaussian slab. The share of the slab is learnt from all
the coefficients together, so a sparse network is shrunk hard and a dense one hardly at all.
"""

from functools import cache

import numpy as np

from ...core.types import BoolArray, FloatArray, IntArray
from ..local import diagonal
from .basis import wave_numbers

# The slab's shares that are weighed, each as likely as the next beforehand.
_SHARES = np.array([0.001, 0.004, 0.015, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 0.999])
# The slab's variances that are weighed, in squared standard errors.
_STRENGTHS = 4.0 ** np.arange(1, 6)
# The wave numbers past which a curve's prior falls off: a trend, a cycle or two, a jump.
_CORNERS = np.array([2.5, 8.0, 16.0, 40.0])
# Among few curves, the share that move is too uncertain to go by alone.
_LEAST_ODDS = 4
# A few links say little of how sparse a network is, so a full one starts as this much likelier.
_DENSE_ODDS = 50
_SWEEPS = 4
# A link whose estimate is within this many standard errors of zero, and which is shrunk to less
# than this share of that estimate, is set to zero.
_NEGLIGIBLE_ERRORS, _NEGLIGIBLE_SHARE = 1.3, 0.1


@cache
def profiles(terms: int) -> FloatArray:
    """(profile, varying term): prior variances, flat up to a corner and then a cubic spline's."""
    return np.asarray(1 / (1 + (wave_numbers(terms) / _CORNERS[:, None]) ** 4))


def find_moving(scores: FloatArray) -> tuple[BoolArray, IntArray, FloatArray]:
    """For each curve, whether it moves, its likeliest profile and that profile's strength.

    `scores` (curve, varying term) are standard normal where a curve is constant.
    """
    prior = (profiles(scores.shape[1] + 1)[:, None] * _STRENGTHS[:, None]).reshape(
        -1, scores.shape[1]
    )
    evidence = (scores**2 @ (prior / (1 + prior)).T - np.log1p(prior).sum(axis=1)) / 2
    profile, strength = np.divmod(evidence.argmax(axis=1), len(_STRENGTHS))
    odds = np.exp(np.minimum(evidence, 100)).mean(axis=1)
    chance = _slab_chances(odds[None, None, :])[0, 0]
    return (chance > 0.5) & (odds > _LEAST_ODDS), profile, _STRENGTHS[strength]


def _slab_chances(odds: FloatArray, dense: float = 1) -> FloatArray:
    """The chance of each slab, from its Bayes factors against the spike (group, slab, member).

    The members of a group share one slab and one share, and both are averaged over. `dense` is
    the prior weight of the largest share, relative to each other.
    """
    shares = _SHARES[:, None, None, None]
    slab = shares * odds
    mixture = slab + (1 - shares)
    evidence = np.log(mixture).sum(axis=-1, keepdims=True)
    evidence[-1] += np.log(dense)
    weights = np.exp(evidence - evidence.max(axis=(0, 2), keepdims=True))
    return np.asarray((weights * slab / mixture).sum(axis=0) / weights.sum(axis=(0, 2))[:, None])


def shrink_constants(
    information: FloatArray, right: FloatArray, spared: BoolArray, excess: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Shrunk constants (target, regressor), and each target's effective number of them.

    Each link gets the Gaussian prior that reproduces its spike-and-slab posterior mean, given what
    the data and the other links' priors say of it. The equation is then solved as a whole, so a
    link that is shrunk hands its effect to those that are correlated with it.

    Args:
        information: (target, regressor, regressor), with the varying terms integrated out.
        right: (target, regressor), so that ``information^-1 right`` is the unshrunk estimate.
        spared: Coefficients that are left alone.
        excess: The sandwich variance of each coefficient over the one `information` gives.
    """
    p, width = right.shape
    lags, identity = (width - 1) // p, np.eye(width)
    targets, sources = np.nonzero(~np.eye(p, dtype=bool))
    links = (targets, 1 + sources + p * np.arange(lags)[:, None])  # (lag, pair)
    precision, negligible = np.zeros((p, width)), np.zeros((p, width), dtype=bool)
    covariance = np.linalg.inv(information)
    slabs = _STRENGTHS[:, None] * diagonal(covariance)[links][:, None, :]
    for sweep in range(_SWEEPS if p > 1 else 0):
        marginal, prior = diagonal(covariance)[links], precision[links]
        variance = marginal / np.maximum(1 - prior * marginal, 1e-9)  # without its own prior
        estimate = (covariance @ right[..., None])[..., 0][links] * variance / marginal
        squares = estimate**2 / (variance * excess[links])
        kept = slabs / (slabs + variance[:, None])
        odds = np.sqrt(1 - kept) * np.exp(np.minimum(squares[:, None] * kept / 2, 100))
        share = np.clip((_slab_chances(odds, _DENSE_ODDS) * kept).sum(axis=1), 1e-4, 1)
        # Links that stand in for each other each look needless alone, so priors tighten by steps.
        wanted = np.minimum((1 / share - 1) / variance, 12.0**sweep / variance)
        precision[links] = np.where(spared[links], 0, wanted)
        negligible[links] = (squares < _NEGLIGIBLE_ERRORS**2) & (share < _NEGLIGIBLE_SHARE)
        if sweep == _SWEEPS - 1:
            negligible &= ~spared
            precision[links] += negligible[links] * 1e9 / variance
        covariance = np.linalg.inv(information + precision[..., None] * identity)
    constants = np.where(negligible, 0, (covariance @ right[..., None])[..., 0])
    return constants, (1 - precision * diagonal(covariance)).sum(axis=1)
