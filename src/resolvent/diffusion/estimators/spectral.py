"""The spectral estimator of Gobet, Hoffmann and Reiss (2004), with bootstrap bands.

The slowest mode u of the steps, with eigenvalue ``exp(λ dt)``, solves ``b u' + σ² u''/2 = λ u``.
With the stationary density m, that gives

    u' = 2 λ ∫ u m / (σ² m),        b = (σ² m)' / (2 m).

u and m are estimated on splines, from means over the pairs of successive values. The first formula
is solved for σ by least squares, because dividing by u' explodes wherever u is flat, as in a well.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from ...core.errors import DataError
from ...core.types import FloatArray, IntArray, Seed
from ...regression.posterior import Posterior
from ..model.arguments import UserCurve
from ..model.law import Law
from ..observation.series import Series
from ..transition.generator import Function
from ..transition.integrals import running_integral
from ..transition.splines import SplineBasis
from .preparation import Options, prepare_series

LEAST_PAIRS = 400
_RESAMPLES = 400
_BLOCKS = (15, 100)  # the least and the most
_BLOCK_MEMORIES = 8  # the length of a block, in correlation times
_NODES = np.linspace(0, 1, 201)
_CELLS = np.convolve(np.diff(_NODES), [0.5, 0.5])
_TRUSTED = (0.01, 0.99)  # quantiles of the data; beyond them both curves go on straight
_RARE = 1e-3  # of the even density: dividing by less would magnify the error of the integral
_KNOTS = 3.2  # times n^(1/7): more than would minimise the error, so that the bands hold
_SMOOTHING = 3.0  # worth a few pairs: it only steadies σ where the mode says nothing of it
_CLEAR_MODE = 7.0  # standard errors; in white noise the largest eigenvalue is about five
_NEWTON_STEPS, _SETTLED = 20, 1e-3  # in a log density or log σ: far below their errors
_CHUNK = 100_000  # pairs whose splines are held at once


@dataclass(frozen=True, eq=False)
class _Moments:
    """Means of the splines, of their products, and of their products one step apart."""

    means: FloatArray  # (replicates, size)
    gram: FloatArray  # (replicates, size, size)
    lagged: FloatArray
    pairs: int


def fit_spectral(
    series: Series,
    *,
    sigma: Function | float | None = None,
    domain: tuple[float, float] | None = None,
    rng: Seed = None,
) -> Law:
    """Drift and σ from the pairs of values that are one usual step apart."""
    options = Options(sigma=None, domain=domain, measurement_error=0.0, averaged=0.0)
    problem = prepare_series(series, options, free=True, formula=False)
    series, (lower, upper) = problem.series, problem.units.outward(np.array(problem.extent.core))
    width = upper - lower
    scaled = (series.values - lower) / width
    ends = _even_steps(series, scaled)
    basis = _basis(scaled[ends])
    blocks, widening = _blocking(scaled[ends - 1], scaled[ends])
    random = np.random.default_rng(0 if rng is None else rng)
    moments = _resampled_moments(basis, scaled, np.array_split(ends, blocks), random)
    first, last = np.quantile(scaled[ends], _TRUSTED)
    shown, unit = SplineBasis(np.linspace(first, last, 4 * basis.size)), width / np.sqrt(series.dt)
    known = (
        None if sigma is None else UserCurve(sigma, "sigma")(lower + width * shown.sites()) / unit
    )
    drift, log_sigma = _curves(basis, moments, shown, known)
    parameters = np.hstack([drift * (width / series.dt), log_sigma + np.log(unit)])
    draws = parameters[0] + widening * (parameters[1:] - parameters[0])
    knots = lower + width * shown.knots
    (triangle,) = qr(draws - draws.mean(axis=0), mode="r")
    factor = triangle[: draws.shape[1]].T / np.sqrt(len(draws) - 1)
    return Law(
        drift_knots=knots,
        sigma_knots=knots,
        posterior=Posterior(value=parameters[0], factor=factor, draws=draws),
        domain=problem.domain,
        walls=problem.reported_walls,
        method="spectral",
        sigma_known=sigma is not None,
        steps=len(ends),
    )


def _even_steps(series: Series, scaled: FloatArray) -> IntArray:
    """The rows that end a usual step, with both its ends inside the range."""
    inside = (scaled >= -1e-9) & (scaled <= 1 + 1e-9)
    even = np.abs(series.intervals / series.dt - 1) < 1e-3
    if even.sum() < max(LEAST_PAIRS, len(even) / 4):
        raise DataError(
            f'method="spectral" needs even steps, {LEAST_PAIRS} at least, and these {len(even):,} '
            f'values have {even.sum():,}. Use method="likelihood".'
        )
    return np.flatnonzero(even & inside & np.roll(inside, 1))


def _curves(
    basis: SplineBasis, moments: _Moments, shown: SplineBasis, known_sigma: FloatArray | None
) -> tuple[FloatArray, FloatArray]:
    """Each replicate's drift and log σ, for a step of one, as coefficients on `shown`."""
    sites, log_density = shown.sites(), _log_spline_density(basis, moments.means)
    if known_sigma is None:
        noise = SplineBasis(np.quantile(basis.knots, np.linspace(0, 1, len(basis.knots) // 3 + 1)))
        log_sigma = noise.evaluate(_solve_for_noise(basis, noise, moments, log_density), sites)
    else:
        log_sigma = np.tile(np.log(known_sigma), (len(log_density), 1))
    coefficients = shown.interpolate(log_sigma)
    slopes = log_density @ basis.design_and_slope(sites)[1].T / 2
    slopes += coefficients @ shown.design_and_slope(sites)[1].T
    return shown.interpolate(np.exp(2 * log_sigma) * slopes), coefficients


def _basis(scaled: FloatArray) -> SplineBasis:
    """Knots between even spacing and the data's quantiles; their number grows slowly with n."""
    shares = np.linspace(0, 1, round(_KNOTS * len(scaled) ** (1 / 7)))
    knots = np.quantile(scaled, _TRUSTED[0] + shares * (_TRUSTED[1] - _TRUSTED[0]))
    knots = (knots + np.linspace(knots[0], knots[-1], len(knots))) / 2
    knots[[0, -1]] = 0, 1
    return SplineBasis(knots)


def _blocking(before: FloatArray, after: FloatArray) -> tuple[int, float]:
    """The number of blocks, and the widening that makes up for their being few and dependent."""
    memory = 2 * np.var(before) / np.mean((after - before) ** 2)  # 1 / (1 - autocorrelation)
    blocks = int(np.clip(len(before) / (_BLOCK_MEMORIES * memory), *_BLOCKS))
    return blocks, (1 + 2 / blocks) * (1 + min(memory * blocks / len(before), 1) / 2)


def _resampled_moments(
    basis: SplineBasis, scaled: FloatArray, blocks: list[IntArray], rng: np.random.Generator
) -> _Moments:
    """The moments of the data, and then of each resample: blocks with exponential weights."""
    gram, lagged = np.zeros((2, len(blocks), basis.size, basis.size))
    for block, rows in enumerate(blocks):
        for chunk in np.array_split(rows, len(rows) // _CHUNK + 1):
            before, after = basis.design(scaled[np.stack([chunk - 1, chunk])])
            gram[block] += before.T @ before + after.T @ after
            lagged[block] += before.T @ after + after.T @ before
    weights = np.vstack([np.ones(len(blocks)), rng.exponential(size=(_RESAMPLES, len(blocks)))])
    weights /= weights @ gram.sum(axis=(1, 2))[:, None]
    gram, lagged = (np.tensordot(weights, sums, axes=1) for sums in (gram, lagged))
    means = gram.sum(axis=2)  # since the splines add up to 1
    return _Moments(means, gram, lagged, sum(map(len, blocks)))


def _slowest_mode(moments: _Moments) -> tuple[FloatArray, FloatArray]:
    """``λ dt`` and the spline coefficients of u, which rises, for each replicate."""
    ridge = 1e-10 * np.eye(moments.gram.shape[-1])
    whitening = np.linalg.inv(np.linalg.cholesky(moments.gram + ridge))
    values, vectors = np.linalg.eigh(whitening @ moments.lagged @ whitening.mT)
    modes = (whitening.mT @ vectors)[..., -2]
    signs = np.sign((modes * moments.means) @ np.arange(len(ridge)))[:, None]
    return np.log(np.clip(values[:, -2:-1], 1e-3, 1 - 1e-12)), modes * signs


def _log_spline_density(basis: SplineBasis, means: FloatArray) -> FloatArray:
    """The coefficients of the log density under which the splines have `means`."""
    design = basis.design(_NODES)

    def terms(logs: FloatArray, rows: IntArray) -> tuple[FloatArray, FloatArray]:
        masses = np.exp(logs) * _CELLS
        return means[rows] - masses @ design, masses

    return _newton(design, np.log((means + 1e-9) / (_CELLS @ design)), terms)


def _solve_for_noise(
    basis: SplineBasis, noise: SplineBasis, moments: _Moments, log_density: FloatArray
) -> FloatArray:
    """The coefficients of log σ that bring the first formula's sides closest, in mean square."""
    rate, modes = _slowest_mode(moments)
    if np.exp(rate[0, 0]) < _CLEAR_MODE / np.sqrt(moments.pairs):
        raise DataError(
            'The values are all but independent, so method="spectral" finds no slow mode. '
            "Sample more often, or use the default method for the stationary density."
        )
    design, slopes = basis.design_and_slope(_NODES)
    density = np.exp(np.maximum(log_density @ design.T, -50))
    mode, slope, masses = modes @ design.T, modes @ slopes.T, density * _CELLS
    mode -= np.sum(mode * masses, axis=1, keepdims=True) / masses.sum(axis=1, keepdims=True)
    flux = 2 * rate * running_integral(_NODES, mode * density) / density
    masses *= density > _RARE
    level = np.sum(masses * flux**2, axis=1) / np.abs(np.sum(masses * flux * slope, axis=1))
    design = noise.design(_NODES)

    weights = masses / np.sum(masses * slope**2, axis=1, keepdims=True)

    def terms(log_sigma: FloatArray, rows: IntArray) -> tuple[FloatArray, FloatArray]:
        fitted = flux[rows] * np.exp(-2 * log_sigma)
        weighted = 2 * weights[rows] * fitted
        return (weighted * (fitted - slope[rows])) @ design, 2 * weighted * fitted

    start = np.repeat(np.log(level)[:, None] / 2, noise.size, axis=1)
    return _newton(design, start, terms, smoothing=_SMOOTHING / moments.pairs)


def _newton(
    design: FloatArray,
    coefficients: FloatArray,
    terms: Callable[[FloatArray, IntArray], tuple[FloatArray, FloatArray]],
    smoothing: float = 0,
) -> FloatArray:
    """Damped Newton steps for all replicates; `terms` gives a gradient and the nodes' weights.

    `terms` takes the curves at the nodes and the replicates' rows. Settled ones drop out.
    """
    size = design.shape[1]
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    differences = np.diff(np.eye(size), axis=0)
    penalty = smoothing * differences.T @ differences
    rows = np.arange(len(coefficients))
    for _ in range(_NEWTON_STEPS):
        gradient, weights = terms(coefficients[rows] @ design.T, rows)
        hessian = (weights @ products).reshape(-1, size, size) + penalty + 1e-9 * np.eye(size)
        slope = gradient - coefficients[rows] @ penalty
        step = np.linalg.solve(hessian, slope[..., None])[..., 0]
        lengths = np.abs(step).max(axis=1)
        coefficients[rows] += step / np.maximum(lengths, 1)[:, None]
        if not len(rows := rows[lengths > _SETTLED]):
            break
    return coefficients
