"""The sieve: every coefficient is a sum of basis terms, with a smoothing parameter of its own.

Most coefficients do not move, and for those the marginal likelihood would creep toward an
infinite penalty. So each round first picks the coefficients that move, from their scores, and
only these enter `choose_smoothing`. The data enter through their moments in each bin of time.
"""

from dataclasses import dataclass

import numpy as np

from ...core.bands import covariance_factor
from ...core.smoothing import choose_smoothing
from ...core.types import BoolArray, FloatArray, IntArray
from ..local import diagonal
from .basis import combine, expand, time_basis, usual_terms
from .design import Design
from .expansion import Expansion, Movement
from .shrinkage import find_moving, profiles, shrink_constants

_MOST_ROUNDS = 4
# The cost of an equation is cubic in its varying terms. Past this many, the likeliest are kept.
_MOST_VARYING_TERMS = 400
_JITTER = 1e-11
# Smoothing the fit again shows about a third of the bias near a jump.
_BIAS_ALLOWANCE = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class _Moments:
    basis: FloatArray  # (bin, term)
    squares: FloatArray  # (bin, regressor, regressor)
    products: FloatArray  # (bin, regressor, target)


@dataclass(frozen=True, kw_only=True, eq=False)
class _Candidates:
    """All of shape (regressor, target)."""

    moving: BoolArray
    profile: IntArray
    smoothing: FloatArray  # a first guess
    excess: FloatArray  # the sandwich variance over the Gaussian one


@dataclass(frozen=True, kw_only=True, eq=False)
class _Varying:
    """The varying terms v of one equation. Given its constants c, ``v = solved - response @ c``."""

    movement: Movement
    solved: FloatArray
    response: FloatArray
    coupling: FloatArray  # the information between v and c
    freedom: float


def fit_sieve(design: Design) -> Expansion:
    """Weighted least squares, each equation weighted by the inverse of its own local variance."""
    bins, count = design.bins, min(usual_terms(len(design)), len(design.bins))
    squares = bins.products(design.regressors, design.regressors)
    squares += _JITTER * bins.counts[:, None, None] * np.eye(design.width)
    moments = _Moments(
        basis=time_basis(bins.times, count),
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

    spared = design.own_lags() | candidates.moving
    constants, freedom = shrink_constants(information, right, spared.T, candidates.excess.T)
    return Expansion(
        design=design,
        terms=_assemble(constants, varying, count),
        freedom=freedom + _varying_freedom(varying, design.series),
        shrunk=True,
        movements=[one.movement for one in varying],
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
    moving, profile, strength = (
        one.reshape(excess.shape) for one in find_moving(standardised.reshape(count - 1, -1).T)
    )
    most = max(1, min(_MOST_VARYING_TERMS, (len(design) - design.width) // 2) // (count - 1))
    energy = (standardised**2).sum(axis=0) * moving
    least = np.sort(energy, axis=0)[-most:][0]
    return _Candidates(
        moving=moving & (energy >= least),
        profile=profile,
        smoothing=first[0] / strength,
        excess=excess,
    )


def _integrate_varying(
    moments: _Moments, weights: FloatArray, candidates: _Candidates
) -> tuple[FloatArray, FloatArray, list[_Varying]]:
    """Each target's information and right-hand side for its constants, and its varying terms."""
    information = combine(weights.T, moments.squares)
    right = np.einsum("bi,bji->ij", weights, moments.products)
    varying = [
        _smooth(moments, weights[:, target], candidates, target, information[target], right[target])
        for target in np.flatnonzero(candidates.moving.any(axis=0)).tolist()
    ]
    for one in varying:
        information[one.movement.target] -= one.coupling.T @ one.response
        right[one.movement.target] -= one.coupling.T @ one.solved
    return information, right, varying


def _smooth(
    moments: _Moments,
    weights: FloatArray,
    candidates: _Candidates,
    target: int,
    constant_information: FloatArray,
    constant_right: FloatArray,
) -> _Varying:
    """Choose one equation's smoothing, with its constants integrated out."""
    moving = np.flatnonzero(candidates.moving[:, target])
    waves, rows = moments.basis[:, 1:], moments.squares[:, moving]
    count, weighted = waves.shape[1], waves * weights[:, None]
    size = count * len(moving)
    information = combine(expand(weighted, waves).T, rows[:, :, moving])
    information = (
        information.reshape(count, count, len(moving), -1).swapaxes(1, 2).reshape(size, -1)
    )
    coupling = combine(weighted.T, rows).reshape(size, -1)
    right = (weighted.T @ moments.products[:, moving, target]).ravel()

    shapes = profiles(count + 1)[candidates.profile[moving, target]]
    penalties = (np.eye(len(moving))[:, None, :] / shapes[:, :, None]).reshape(len(moving), -1)
    absorbed = np.linalg.solve(constant_information, coupling.T).T
    fit = choose_smoothing(
        information - absorbed @ coupling.T,
        right - absorbed @ constant_right,
        penalties,
        start=candidates.smoothing[moving, target],
        tolerance=0.1,
    )
    solved = np.linalg.solve(
        information + np.diag(fit.precision), np.column_stack([right, coupling])
    )
    # The posterior spreads its allowance for smoothing bias evenly, but that bias gathers where the
    # curve turns sharply. One more column, the bias that the fit itself would suffer, says where.
    bias = _BIAS_ALLOWANCE * fit.covariance @ (fit.precision * fit.coefficients)
    factor = np.column_stack([covariance_factor(fit.covariance), bias]).reshape(
        count, len(moving), -1
    )
    return _Varying(
        movement=Movement(
            target, moving, factor * np.sqrt(candidates.excess[moving, target, None])
        ),
        solved=solved[:, 0],
        response=solved[:, 1:],
        coupling=coupling,
        freedom=float(fit.freedom.sum()),
    )


def _assemble(constants: FloatArray, varying: list[_Varying], count: int) -> FloatArray:
    terms = np.zeros((count, *constants.T.shape))
    terms[0] = constants.T
    for one in varying:
        target, regressors = one.movement.target, one.movement.regressors
        waves = one.solved - one.response @ constants[target]
        terms[1:, regressors, target] = waves.reshape(count - 1, -1)
    return terms


def _varying_freedom(varying: list[_Varying], series: int) -> FloatArray:
    freedom = np.zeros(series)
    freedom[[one.movement.target for one in varying]] = [one.freedom for one in varying]
    return freedom
