"""Empirical Bayes: how likely each coefficient is to be there, and to move.

Both questions use a spike at zero and a Gaussian slab. The share of the slab is learnt from all
the coefficients together, so a sparse network is shrunk hard and a dense one hardly at all.
"""

from functools import cache

import numpy as np

from ...core.types import BoolArray, FloatArray, IntArray
from ..model.local import diagonal
from .basis import wave_numbers

# The slab's shares that are weighed, each as likely as the next beforehand.
_SHARES = np.array([0.001, 0.004, 0.015, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 0.999])
# The slab's variances that are weighed, in squared standard errors.
_STRENGTHS = 4.0 ** np.arange(1, 6)
# The wave numbers past which a curve's prior falls off: a trend, one cycle, several, a jump.
_CORNERS = np.array([2.5, 8.0, 16.0, 40.0])
SMOOTH_PRIORS = 3 * len(_STRENGTHS)  # the first of `priors`, which are not meant for jumps
# Among few curves, the share that move is too uncertain to go by alone.
_LEAST_ODDS = 4
# A few links say little of how sparse a network is, so a full one starts as this much likelier.
_DENSE_ODDS = 50
_CERTAIN = 100  # log Bayes factors are cut off here, so that they stay finite
_SWEEPS, _TIGHTENING = 4, 12.0
# A link whose estimate is within this many standard errors of zero, and which is shrunk to less
# than this share of that estimate, is set to zero.
_NEGLIGIBLE_ERRORS, _NEGLIGIBLE_SHARE = 1.3, 0.1
_GONE = 1e8  # a prior this many times tighter than the data leaves nothing
# Below this chance that its lags matter together, a link stays as it was shrunk lag by lag.
_LEAST_JOINT_CHANCE = 0.25
# What is lost is never large, or it would have been kept: these are summed over the lags.
_JOINT_STRENGTHS = np.array([4.0, 16.0, 64.0])


@cache
def profiles(terms: int) -> FloatArray:
    """(profile, varying term): prior variances, flat up to a corner and then a cubic spline's."""
    return np.asarray(1 / (1 + (wave_numbers(terms) / _CORNERS[:, None]) ** 4))


@cache
def priors(terms: int) -> FloatArray:
    """(prior, varying term): every profile at every strength."""
    return (profiles(terms)[:, None] * _STRENGTHS[:, None]).reshape(-1, terms - 1)


def evidence_of_scores(scores: FloatArray) -> FloatArray:
    """(curve, prior): log Bayes factors, from independent standardised estimates of each term."""
    gains, tolls = _gains_and_tolls(scores.shape[1] + 1)
    return np.asarray(scores**2 @ gains - tolls)


@cache
def _gains_and_tolls(terms: int) -> tuple[FloatArray, FloatArray]:
    prior = priors(terms)
    return (prior / (1 + prior)).T / 2, np.log1p(prior).sum(axis=1) / 2


def find_moving(evidence: FloatArray) -> tuple[BoolArray, IntArray, FloatArray]:
    """For each curve, whether it moves, its likeliest profile and that profile's strength.

    `evidence` (curve, prior) holds the log Bayes factor of each of `priors` against a constant.
    """
    odds = np.exp(np.minimum(evidence, _CERTAIN)).sum(axis=1) / evidence.shape[1]
    moving = (_slab_chances(odds[None, None, :])[0, 0] > 0.5) & (odds > _LEAST_ODDS)
    prior, together = evidence.argmax(axis=1), evidence[~moving].sum(axis=0)
    if together.max() > np.log(_LEAST_ODDS * len(together)):
        # The others all move, each too little to show alone.
        prior[~moving], moving[:] = together.argmax(), True
    profile, strength = np.divmod(prior, len(_STRENGTHS))
    return moving, profile, _STRENGTHS[strength]


def posterior_of_scores(scores: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each curve's Bayes factor for moving and, if it moves, its terms' means and variances."""
    odds = np.exp(np.minimum(evidence_of_scores(scores), _CERTAIN))
    kept = 2 * odds @ _gains_and_tolls(scores.shape[1] + 1)[0].T / odds.sum(axis=1, keepdims=True)
    return odds.mean(axis=1), kept * scores, kept


def find_jumping(scores: FloatArray) -> BoolArray:
    """(episode, curve): whether each jumps, from the standardised estimates of the jumps."""
    odds = _slab_odds(scores**2, 1, _STRENGTHS)
    return np.asarray((_slab_chances(odds).sum(axis=1) > 0.5) & (odds.max(axis=1) > _LEAST_ODDS))


def _slab_odds(squares: FloatArray, dimensions: int, strengths: FloatArray) -> FloatArray:
    """(..., slab, member): Bayes factors, from chi-squared statistics (..., member)."""
    strengths = strengths[:, None]
    logs = squares[..., None, :] * strengths / (1 + strengths) - dimensions * np.log1p(strengths)
    return np.asarray(np.exp(np.minimum(logs / 2, _CERTAIN)))


def _slab_chances(odds: FloatArray, dense: float = 1) -> FloatArray:
    """The chance of each slab, from its Bayes factors against the spike (group, slab, member).

    The members of a group share one slab and one share, and both are averaged over. `dense` is
    the prior weight of the largest share, relative to each other.
    """
    shares = _SHARES[:, None, None, None]
    slab = shares * odds
    mixture = slab + (1 - shares)
    slab /= mixture
    evidence = np.log(mixture, out=mixture).sum(axis=-1, keepdims=True)
    weights = np.exp(evidence - evidence.max(axis=(0, 2), keepdims=True))
    weights[-1] *= dense
    slab *= weights / weights.sum(axis=(0, 2), keepdims=True)
    return np.asarray(slab.sum(axis=0))


def shrink_constants(
    information: FloatArray,
    right: FloatArray,
    spared: BoolArray,
    excess: FloatArray,
    lagged: IntArray,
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
        lagged: The regressors that are lagged series.
    """
    p, width = right.shape
    targets, sources = np.nonzero(~np.eye(p, dtype=bool))
    links = (targets, lagged.reshape(-1, p)[:, sources])  # (lag, pair)
    precision, identity = np.zeros((p, width)), np.eye(width)

    def solve() -> tuple[FloatArray, FloatArray]:
        covariance = np.linalg.inv(information + precision[..., None] * identity)
        return (covariance @ right[..., None])[..., 0], covariance

    free, free_covariance = constants, covariance = solve()
    if spared.all():
        return free, np.full(p, float(width))
    slabs = _STRENGTHS[:, None] * diagonal(covariance)[links][:, None, :]
    for sweep in range(_SWEEPS):
        marginal = diagonal(covariance)[links]
        variance = marginal / np.maximum(1 - precision[links] * marginal, 1e-9)  # without its prior
        squares = (constants[links] / marginal) ** 2 * variance / excess[links]
        kept = slabs / (slabs + variance[:, None])
        logs = squares[:, None] * kept / 2
        # Capping each slab alone would make the narrowest look best for the strongest links.
        odds = np.sqrt(1 - kept) * np.exp(logs - np.maximum(logs[:, -1:] - _CERTAIN, 0))
        share = np.maximum((_slab_chances(odds, _DENSE_ODDS) * kept).sum(axis=1), 1e-4)
        # Links that stand in for each other each look needless alone, so priors tighten by steps.
        tightness = np.minimum(1 / share - 1, _TIGHTENING**sweep)
        if sweep == _SWEEPS - 1:
            tightness[(squares < _NEGLIGIBLE_ERRORS**2) & (share < _NEGLIGIBLE_SHARE)] = _GONE
        precision[links] = np.where(spared[links], 0, tightness / variance)
        constants, covariance = solve()

    lost = (free - constants)[links] / np.sqrt(excess[links])
    chance = _joint_chance(lost, free_covariance, links)
    if (missed := chance > _LEAST_JOINT_CHANCE).any():
        loose = (1 / np.maximum(chance, _LEAST_JOINT_CHANCE) - 1) / diagonal(free_covariance)[links]
        precision[links] = np.where(missed, np.minimum(precision[links], loose), precision[links])
        constants, covariance = solve()
    freedom = 1 - precision * diagonal(covariance)
    return np.where(freedom < 10 / _GONE, 0, constants), freedom.sum(axis=1)


def _joint_chance(
    lost: FloatArray, covariance: FloatArray, links: tuple[IntArray, IntArray]
) -> FloatArray:
    """(pair,): the chance that what shrinking took from a link's lags is, as a whole, real.

    Lags that cancel, as they often do in persistent series, matter only together.
    """
    targets, regressors = links
    blocks = covariance[targets[:, None, None], regressors.T[:, :, None], regressors.T[:, None, :]]
    statistic = (lost.T * np.linalg.solve(blocks, lost.T[..., None])[..., 0]).sum(axis=1)
    odds = _slab_odds(statistic, len(lost), _JOINT_STRENGTHS / len(lost))
    return np.asarray(_slab_chances(odds[None], _DENSE_ODDS)[0].sum(axis=0))
