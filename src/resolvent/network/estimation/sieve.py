"""The sieve: every coefficient is a sum of basis terms, with a smoothing parameter of its own.

Most coefficients do not move, and for those the marginal likelihood would creep toward an
infinite penalty. So each round first picks the coefficients that move, from their scores, and
only these enter `choose_smoothing`. The data enter through their moments in each bin of time.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...core.bands import covariance_factor
from ...core.smoothing import PenalisedFit, choose_smoothing, solve_penalised
from ...core.types import BoolArray, FloatArray, IntArray
from ..local import diagonal
from .basis import combine, expand, time_basis, usual_terms
from .design import Design
from .expansion import Expansion, Movement
from .shrinkage import evidence_of_scores, find_moving, priors, profiles, shrink_constants

_MOST_ROUNDS = 4
# The cost of an equation is cubic in its varying terms. Past this many, the likeliest are kept.
_MOST_VARYING_TERMS = 400
_JITTER = 1e-11
# A series drifts if this share of its variance lies in the varying terms.
_SLOW_SHARE = 0.15
# A random walk looks like a drift by up to about this log Bayes factor.
_DRIFT_TOLL = 3
# Smoothing the fit again shows about a third of the bias near a jump. One entry for each profile:
# the smoother it is, the less likely a jump.
_BIAS_ALLOWANCE = np.array([0, 2.5, 3.5, 3.5])


@dataclass(frozen=True, kw_only=True, eq=False)
class _Moments:
    basis: FloatArray  # (bin, term)
    squares: FloatArray  # (bin, regressor, regressor)
    products: FloatArray  # (bin, regressor, target)
    drifting: BoolArray  # (target,): whether much of the series' variance is slow


@dataclass(frozen=True, kw_only=True, eq=False)
class _Candidates:
    """All of shape (regressor, target)."""

    moving: BoolArray
    profile: IntArray
    smoothing: FloatArray  # a first guess
    excess: FloatArray  # the sandwich variance over the Gaussian one


@dataclass(frozen=True, kw_only=True, eq=False)
class _Blocks:
    """The normal equations of some coefficients' varying terms, term by term."""

    information: FloatArray
    coupling: FloatArray  # with the equation's constants
    right: FloatArray

    def given(self, information: FloatArray, right: FloatArray) -> tuple[FloatArray, FloatArray]:
        """With the constants, which have these normal equations, integrated out."""
        absorbed = np.linalg.solve(information, self.coupling.T).T
        return self.information - absorbed @ self.coupling.T, self.right - absorbed @ right


@dataclass(frozen=True, kw_only=True, eq=False)
class _Varying:
    """The varying terms v of one equation. Given its constants c, ``v = solved - response @ c``."""

    target: int
    regressors: IntArray
    fit: PenalisedFit
    solved: FloatArray
    response: FloatArray
    coupling: FloatArray  # the information between v and c


def fit_sieve(design: Design, *, shrink: bool = True) -> Expansion:
    """Weighted least squares, each equation weighted by the inverse of its own local variance."""
    bins, count = design.bins, min(usual_terms(len(design)), len(design.bins))
    squares = bins.products(design.regressors, design.regressors)
    squares += _JITTER * bins.counts[:, None, None] * np.eye(design.width)
    basis = time_basis(bins.times, count)
    slow = np.sum((basis[:, 1:].T @ bins.sums(design.targets) / len(design)) ** 2, axis=0)
    moments = _Moments(
        basis=basis,
        drifting=slow > _SLOW_SHARE,
        squares=squares,
        products=bins.products(design.regressors, design.targets),
    )
    terms = np.zeros((count, design.width, design.series))
    terms[0] = np.linalg.solve(squares.sum(axis=0), moments.products.sum(axis=0))
    freedom = np.full(design.series, float(design.width))
    moved = np.zeros(terms.shape[1:], dtype=bool)
    for _ in range(_MOST_ROUNDS):
        values = combine(moments.basis, terms)
        residuals = design.targets - bins.apply(design.regressors, values)
        residuals *= np.sqrt(len(design) / (len(design) - freedom))
        weights = 1 / design.smoother.variances(residuals)
        candidates = _screen(design, moments, terms, weights, residuals)
        information, right, varying = _integrate_varying(moments, weights, candidates)
        terms = _assemble(np.linalg.solve(information, right[..., None])[..., 0], varying, count)
        freedom = design.width + _varying_freedom(varying, design.series)
        if np.array_equal(moved, candidates.moving):
            break
        moved = candidates.moving

    spared = design.own_lags() | candidates.moving | (not shrink)
    constants, freedom = shrink_constants(information, right, spared.T, candidates.excess.T)
    return Expansion(
        design=design,
        terms=_assemble(constants, varying, count),
        freedom=freedom + _varying_freedom(varying, design.series),
        movements=[_movement(one, candidates) for one in varying],
    )


def _screen(
    design: Design, moments: _Moments, terms: FloatArray, weights: FloatArray, residuals: FloatArray
) -> _Candidates:
    """Judge each coefficient's varying terms, with every other coefficient held as it is."""
    basis, count = moments.basis, len(terms)
    slopes = moments.products - moments.squares @ combine(basis, terms)
    scores = combine(basis.T, slopes * weights[:, None, :])[1:]
    precision = diagonal(moments.squares)[:, :, None] * weights[:, None, :]
    first, second = combine(basis.T, precision), combine(basis.T**2, precision)
    information = np.maximum(second - first**2 / first[0], _JITTER * first[0])[1:]
    pulls = residuals * design.bins.spread(weights)
    excess = np.maximum((design.regressors**2).T @ pulls**2 / first[0], 1)

    standardised = (scores + information * terms[1:]) / np.sqrt(information * excess)
    evidence = evidence_of_scores(standardised.reshape(count - 1, -1).T)
    if (drifting := np.flatnonzero(moments.drifting)).size:
        evidence[drifting] = [_drift_evidence(design, moments, weights[:, i], i) for i in drifting]
    moving, profile, strength = (one.reshape(excess.shape) for one in find_moving(evidence))
    most = max(1, min(_MOST_VARYING_TERMS, (len(design) - design.width) // 2) // (count - 1))
    energy = evidence.max(axis=1).reshape(excess.shape) * moving
    least = np.sort(energy, axis=0)[-most:][0]
    return _Candidates(
        moving=moving & (energy >= least),
        profile=profile,
        smoothing=first[0] / strength,
        excess=excess,
    )


def _drift_evidence(
    design: Design, moments: _Moments, weights: FloatArray, target: int
) -> FloatArray:
    """The exact evidence that an intercept moves, in the series' regression on its own past.

    Lags can follow a slow drift in level, which hides it from the scores. Left unfitted, a drift
    that two series share would pass for a link between them.
    """
    own = np.append(0, design.lags_of(target))
    alone = replace(
        moments, squares=moments.squares[:, own[:, None], own], products=moments.products[:, own]
    )
    constants = combine(weights[None], alone.squares)[0], weights @ alone.products[..., target]
    information, right = _blocks(alone, weights, own[:1], target).given(*constants)
    precision = constants[0][0, 0] / priors(len(right) + 1)
    fits = solve_penalised(information, right, np.eye(len(right)), precision)
    return fits.log_evidence(right) - _DRIFT_TOLL


def _integrate_varying(
    moments: _Moments, weights: FloatArray, candidates: _Candidates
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


def _blocks(moments: _Moments, weights: FloatArray, moving: IntArray, target: int) -> _Blocks:
    waves, rows = moments.basis[:, 1:], moments.squares[:, moving]
    count, weighted = waves.shape[1], waves * weights[:, None]
    size = count * len(moving)
    information = combine(expand(weighted, waves).T, rows[:, :, moving])
    return _Blocks(
        information=information.reshape(count, count, len(moving), -1)
        .swapaxes(1, 2)
        .reshape(size, -1),
        coupling=combine(weighted.T, rows).reshape(size, -1),
        right=(weighted.T @ moments.products[:, moving, target]).ravel(),
    )


def _smooth(
    moments: _Moments,
    weights: FloatArray,
    candidates: _Candidates,
    target: int,
    constants: tuple[FloatArray, FloatArray],
) -> _Varying:
    """Choose one equation's smoothing. `constants` are its information and right-hand side."""
    moving = np.flatnonzero(candidates.moving[:, target])
    blocks = _blocks(moments, weights, moving, target)
    shapes = profiles(moments.basis.shape[1])[candidates.profile[moving, target]].T
    penalties = (np.eye(len(moving))[:, None, :] / shapes).reshape(len(moving), -1)
    start = candidates.smoothing[moving, target]
    fit = choose_smoothing(*blocks.given(*constants), penalties, start=start, tolerance=0.2)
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


def _movement(varying: _Varying, candidates: _Candidates) -> Movement:
    """The posterior spreads its allowance for smoothing bias evenly over time.

    That bias gathers where the curve turns sharply, so one more column says where: the bias that
    the fit would suffer if it were itself the truth.
    """
    fit, which = varying.fit, (varying.regressors, varying.target)
    shape = -1, len(varying.regressors), len(fit.coefficients)
    factor = (
        covariance_factor(fit.covariance).reshape(shape)
        * np.sqrt(candidates.excess[which])[:, None]
    )
    bias = (fit.covariance @ (fit.precision * fit.coefficients)).reshape(shape[:2])
    bias *= _BIAS_ALLOWANCE[candidates.profile[which]]
    return Movement(varying.target, varying.regressors, np.dstack([factor, bias]))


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
