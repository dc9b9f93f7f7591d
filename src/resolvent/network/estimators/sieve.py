"""The sieve: every coefficient is a sum of basis terms, with a smoothing parameter of its own.

Most coefficients do not move, and for those the marginal likelihood would creep toward an
infinite penalty. So each round first picks the coefficients that move, from their scores, and
only these enter `choose_smoothing`. An episode is one more term of time, with a penalty of its own.
The data enter through their moments in each bin of time.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...core.types import FloatArray, IntArray
from ...regression.posterior import covariance_factor
from ...regression.smoothing import PenalisedFit, choose_smoothing
from .basis import combine, quarter_turn
from .dating import find_episodes
from .design import LAGS, Design
from .expansion import Expansion, Movement
from .moments import Moments
from .screening import Candidates, screen
from .shrinkage import posterior_of_scores, profiles, shrink_constants

_MOST_ROUNDS = 4
_SAME_WEIGHTS = 0.1  # weights that change by less than this share would give the same fit
# A coefficient that is held constant has a wider band from this Bayes factor for moving.
_LEAST_SUSPICION = 0.5
# Movement that went unseen is likelier to have been understated by its scores than overstated.
_SUSPECT_ALLOWANCE = 1.4
# Smoothing the fit again shows only part of its bias. The factor for each profile was set by
# simulation, on trends, waves, jumps and episodes.
_BIAS_ALLOWANCE = np.array([3.5, 1.65, 2.0, 2.2])
# A curve of more standard errors than this hides no jump, which would have been made an episode.
# Its allowance fades, and fastest if it is a plain trend.
_CLEAR_CURVE = 10.0


@dataclass(frozen=True, kw_only=True, eq=False)
class _Varying:
    """The varying terms v of one equation. Given its constants c, ``v = solved - response @ c``."""

    target: int
    regressors: IntArray
    fit: PenalisedFit
    solved: FloatArray
    response: FloatArray
    coupling: FloatArray  # the information between v and c


def fit_sieve(design: Design, *, averaged: bool = False) -> Expansion:
    """Weighted least squares, each equation weighted by the inverse of its own local variance.

    A fit that is to be `averaged` with other subjects' is neither shrunk nor given episodes of its
    own, either of which would bias their mean.
    """
    given, design = design, design.evened()
    moments = Moments.of(design)
    start = np.linalg.solve(moments.squares.sum(axis=0), moments.products.sum(axis=0))
    freedom = np.full(design.series, float(design.width))
    residuals = _inflated(design.targets - (start.T @ design.regressors.T).T, freedom)
    if not averaged and (episodes := find_episodes(design, moments.basis, residuals)):
        design = replace(design, episodes=episodes)
        moments = Moments.of(design)

    count = moments.basis.shape[1]
    terms, moved = _assemble(start.T, [], count), np.zeros(start.shape, dtype=bool)
    weights = 1 / design.smoother.variances(residuals)
    for turn in range(_MOST_ROUNDS):
        if turn:
            fitted = design.bins.apply(design.regressors, combine(moments.basis, terms))
            residuals, last = _inflated(design.targets - fitted, freedom), weights
            weights = 1 / design.smoother.variances(residuals)
        candidates = screen(design, moments, terms, weights, residuals)
        settled = np.array_equal(moved, candidates.moving)
        if turn and settled and np.abs(weights / last - 1).max() < _SAME_WEIGHTS:
            break
        information, right, varying = _integrate_varying(moments, weights, candidates)
        terms = _assemble(np.linalg.solve(information, right[..., None])[..., 0], varying, count)
        freedom = design.width + _varying_freedom(varying, design.series)
        if settled:
            break
        moved = candidates.moving

    spared = design.unlinked() | candidates.moving | averaged
    constants, freedom = shrink_constants(
        information, right, spared.T, candidates.excess.T, design.layout.positions(LAGS)
    )
    return Expansion(
        design=design if given.emphasis is None else replace(given, episodes=design.episodes),
        terms=_assemble(constants, varying, count),
        freedom=freedom + _varying_freedom(varying, design.series),
        movements=[_movement(one, candidates) for one in varying] + _suspects(candidates),
        averaged=averaged,
    )


def _inflated(residuals: FloatArray, freedom: FloatArray) -> FloatArray:
    return np.asarray(residuals * np.sqrt(len(residuals) / (len(residuals) - freedom)))


def _integrate_varying(
    moments: Moments, weights: FloatArray, candidates: Candidates
) -> tuple[FloatArray, FloatArray, list[_Varying]]:
    """Each target's information and right-hand side for its constants, and its varying terms."""
    information = combine(weights.T, moments.squares)
    right = np.einsum("bi,bji->ij", weights, moments.products)
    varying = [
        _smooth(
            moments, weights[:, target], candidates, target, (information[target], right[target])
        )
        for target in np.flatnonzero(candidates.moving.any(axis=0)).tolist()
    ]
    for one in varying:
        information[one.target] -= one.coupling.T @ one.response
        right[one.target] -= one.coupling.T @ one.solved
    return information, right, varying


def _smooth(
    moments: Moments,
    weights: FloatArray,
    candidates: Candidates,
    target: int,
    constants: tuple[FloatArray, FloatArray],
) -> _Varying:
    """Choose one equation's smoothing. `constants` are its information and right-hand side."""
    moving = np.flatnonzero(candidates.moving[:, target])
    blocks = moments.blocks(weights, moving, target)
    start = candidates.smoothing[moving, target].T.ravel()
    episodes = candidates.smoothing.shape[-1] - 1
    shapes = profiles(moments.basis.shape[1] - episodes)[candidates.profile[moving, target]].T
    owners = np.minimum(np.arange(episodes + len(shapes)), episodes)[:, None] * len(moving)
    sizes = np.append(np.ones((episodes, len(moving))), 1 / shapes)
    penalties = (
        np.arange(len(start))[:, None] == (owners + np.arange(len(moving))).ravel()
    ) * sizes
    fit = choose_smoothing(blocks.given(*constants), penalties, start=start, tolerance=0.2)
    solved = np.linalg.solve(
        blocks.information + np.diag(fit.precision),
        np.column_stack([blocks.right, blocks.coupling]),
    )
    return _Varying(
        target=target,
        regressors=moving,
        fit=fit,
        solved=solved[:, 0],
        response=solved[:, 1:],
        coupling=blocks.coupling,
    )


def _movement(varying: _Varying, candidates: Candidates) -> Movement:
    """The posterior spreads its allowance for smoothing bias evenly over time.

    That bias gathers where the curve turns sharply, so two more columns say where: the bias that
    the fit would suffer if it were itself the truth, and that bias shifted by a quarter of a wave,
    since it passes through zero just where a jump is.
    """
    fit, which = varying.fit, (varying.regressors, varying.target)
    shape = -1, len(varying.regressors), len(fit.coefficients)
    factor = covariance_factor(fit.covariance).reshape(shape)
    factor *= np.sqrt(candidates.excess[which])[:, None]
    bias = (fit.covariance @ (fit.precision * fit.coefficients)).reshape(shape[:2])
    episodes, turned = candidates.smoothing.shape[-1] - 1, np.zeros_like(bias)
    squares = (fit.coefficients**2 / fit.covariance.diagonal()).reshape(shape[:2])
    clarity = np.maximum(np.sqrt(squares[episodes:].sum(axis=0)) / _CLEAR_CURVE, 1)
    profile = candidates.profile[which]
    bias *= _BIAS_ALLOWANCE[profile] / np.where(profile == 0, clarity**3, clarity)
    turned[episodes:] = quarter_turn(len(bias) + 1 - episodes) @ bias[episodes:]
    return Movement(varying.target, varying.regressors, np.dstack([factor, bias, turned]))


def _suspects(candidates: Candidates) -> list[Movement]:
    """What would be missed if the coefficients that nearly moved did so, for their bands."""
    regressors, targets = np.nonzero(~candidates.moving)
    odds, means, variances = posterior_of_scores(candidates.scores[regressors, targets])
    episodes, found = candidates.smoothing.shape[-1] - 1, []
    for one in np.argsort(-odds)[: candidates.moving.shape[1]]:
        if odds[one] < _LEAST_SUSPICION:
            break
        errors = candidates.errors[regressors[one], targets[one]]
        missed = errors * means[one]
        spread = np.diag(errors * np.sqrt(variances[one]))
        factor = np.column_stack([missed, quarter_turn(len(missed) + 1) @ missed, spread])
        factor = np.vstack([np.zeros((episodes, factor.shape[1])), factor])
        factor *= _SUSPECT_ALLOWANCE * np.sqrt(odds[one] / (odds[one] + 1))
        found.append(Movement(int(targets[one]), regressors[[one]], factor[:, None]))
    return found


def _assemble(constants: FloatArray, varying: list[_Varying], count: int) -> FloatArray:
    terms = np.zeros((count, *constants.T.shape))
    terms[0] = constants.T
    for one in varying:
        target, regressors = one.target, one.regressors
        waves = one.solved - one.response @ constants[target]
        terms[1:, regressors, target] = waves.reshape(count - 1, -1)
    return terms


def _varying_freedom(varying: list[_Varying], series: int) -> FloatArray:
    freedom = np.zeros(series)
    freedom[[one.target for one in varying]] = [one.fit.freedom.sum() for one in varying]
    return freedom
