"""The length scale, penalty and noise of a kernel regression, by marginal likelihood."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from ...core.types import FloatArray
from ...regression.quadratic import Quadratic
from ...regression.smoothing import PenalisedFit, choose_smoothing, solve_penalised
from ...regression.terms import Design, Term
from ..autoregression import ROWS_A_LAG, Autoregression, match_autocorrelations
from .features import MOST_FEATURES, Kernel, KernelFeatures, spread_centres
from .products import Products, exact_products, quick_products

LENGTH_SCALES = 2.0 ** np.arange(3, -10, -2)  # for one predictor, in its standard deviations
RIDGES = np.geomspace(1e-14, 1e4, 250)  # the noise's variance over the function's, for each row
FINEST_SCALE = 10.0  # over the centres along each axis: about three of their spacings
LEAST_FEATURES = 30  # for each predictor
FEATURES_A_FREEDOM = 4  # beyond this many for each effective parameter, features change nothing
CLEAR_GAIN = 1.0  # in log marginal likelihood: reason to try a scale shorter still
LEAST_VARIANCE = 1e-8  # of the noise, in a standardised response: sums of squares hold no less
MOST_LAGS = 4  # of the noise's autoregression
MOST_ROUNDS = 30
SETTLED = 0.05  # a gain in log marginal likelihood too small for another round
WHITE = Autoregression(reflections=np.zeros(0))

_evidence = attrgetter("log_evidence")


@dataclass(frozen=True, kw_only=True, eq=False)
class Candidate:
    """A fit to standardised data at one length scale. Its first coefficient is the intercept."""

    features: KernelFeatures
    likelihood: Quadratic
    posterior: PenalisedFit
    variance: float  # of the noise's innovations
    noise: Autoregression
    log_evidence: float

    def with_smoothing(self, smoothing: FloatArray) -> PenalisedFit:
        """The posterior under another penalty."""
        return solve_penalised(self.likelihood, _penalties(self.features), smoothing)


def best_candidate(
    table: FloatArray, kernel: Kernel, scale: float | None, ridge: float | None
) -> Candidate:
    """The likeliest fit of the last column of `table` on the others.

    `scale` fixes the length scale. `ridge` fixes the ratio of the noise's variance to the
    function's.
    """
    centres, products_of = spread_centres(table[:, :-1]), quick_products(table)
    ridges = len(table) * RIDGES if ridge is None else np.array([ridge])
    least = LEAST_FEATURES * (table.shape[1] - 1)
    most_lags = min(MOST_LAGS, len(table) // ROWS_A_LAG)

    def features_at(length: float, best: Candidate | None) -> KernelFeatures:
        freedom = best.posterior.freedom.sum() if best else 0
        wanted = MOST_FEATURES if scale else max(least, FEATURES_A_FREEDOM * freedom)
        return centres.features(kernel, length, wanted)

    def fit_at(length: float, best: Candidate | None) -> Candidate:
        features = features_at(length, best)
        known = best.noise if best else WHITE
        products = products_of(features, 1 if best and not known.order else most_lags)
        white = _fit(features, products, ridges, WHITE)
        noise = known if known.order else _noise(products, white.posterior)
        # With a given penalty the fit is the plain formula's, which has white noise.
        if ridge is not None or not noise.order or white.variance <= LEAST_VARIANCE:
            return white
        return max(white, _fit_dependent(features, products, ridges, noise), key=_evidence)

    best = fit_at(scale, None) if scale else _scan(fit_at, table)
    features = features_at(best.features.length_scale, best)
    fit = _fit(features, exact_products(table, features, best.noise.order), ridges, best.noise)
    if ridge is not None:
        return fit
    start = fit.posterior.smoothing
    chosen = choose_smoothing(fit.likelihood, _penalties(features), start=start)
    return replace(fit, posterior=chosen)


def _scan(fit_at: Callable[[float, Candidate | None], Candidate], table: FloatArray) -> Candidate:
    """Shorten the scale in long strides, then look either side of the best.

    A ripple on a slow curve gives the evidence a second peak, so a fall does not end the scan
    until the scale is too short for the features to follow.
    """
    columns = table.shape[1] - 1
    resolution = FINEST_SCALE * min(MOST_FEATURES, len(table)) ** (-1 / columns)
    longest, *shorter = (math.sqrt(columns) * LENGTH_SCALES).tolist()
    best = fit_at(longest, None)
    for length in shorter:
        last = fit_at(length, best)
        gain, best = last.log_evidence - best.log_evidence, max(best, last, key=_evidence)
        if gain < CLEAR_GAIN and length < resolution:
            break
    for stride in (2, math.sqrt(2)):
        length = best.features.length_scale
        nearby = fit_at(length * stride, best), fit_at(length / stride, best)
        best = max(best, *nearby, key=_evidence)
    return best


def _fit_dependent(
    features: KernelFeatures, products: Products, ridges: FloatArray, noise: Autoregression
) -> Candidate:
    """Alternate between the function, given the noise's autoregression, and the reverse."""
    fit = _fit(features, products, ridges, noise)
    for _ in range(MOST_ROUNDS):
        last, fit = fit, _fit(features, products, ridges, _noise(products, fit.posterior))
        if fit.log_evidence < last.log_evidence + SETTLED:
            break
    return fit


def _fit(
    features: KernelFeatures, products: Products, ridges: FloatArray, noise: Autoregression
) -> Candidate:
    n, sums = products.rows, products.filtered(noise.polynomial)
    ridge, variance, log_evidence = likeliest_ridge(sums, n, ridges)
    likelihood = Quadratic(sums[:-1, :-1] / variance, sums[:-1, -1] / variance)
    smoothing = np.array([ridge / variance])
    log_determinant = -np.arange(1, noise.order + 1) @ np.log1p(-(noise.reflections**2))
    # Schwarz's price for dependence at all, then Akaike's for each further lag.
    price = math.log(n) / 2 + noise.order - 1 if noise.order else 0
    return Candidate(
        features=features,
        likelihood=likelihood,
        posterior=solve_penalised(likelihood, _penalties(features), smoothing),
        variance=variance,
        noise=noise,
        log_evidence=float(log_evidence - log_determinant / 2 - price),
    )


def likeliest_ridge(sums: FloatArray, n: int, ridges: FloatArray) -> tuple[float, float, float]:
    """The best of `ridges`, with the noise's variance and the log marginal likelihood there.

    `choose_smoothing` needs that variance, and an inverse at each step. Here one
    eigendecomposition gives every ridge's variance and evidence, which makes a scan affordable.
    """
    centred = sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:]) / sums[0, 0]
    sizes, directions = np.linalg.eigh(centred[:-1, :-1])
    totals = np.maximum(sizes, 0) + ridges[:, None]
    squares = centred[-1, -1] - np.sum((centred[-1, :-1] @ directions) ** 2 / totals, axis=1)
    variances = np.maximum(squares / (n - 1), LEAST_VARIANCE)
    volumes = np.log(totals / ridges[:, None]).sum(axis=1) + np.log(sums[0, 0])
    deviances = (n - 1) * np.log(variances) + squares / variances + volumes
    best = deviances.argmin()
    return float(ridges[best]), float(variances[best]), float(-deviances[best] / 2)


def _noise(products: Products, posterior: PenalisedFit) -> Autoregression:
    """The autoregression of the residuals, allowing for the fit's uncertainty."""
    n, residual = products.rows, np.append(-posterior.coefficients, 1)
    moments = np.outer(residual, residual) + np.pad(posterior.covariance, (0, 1))
    covariances = np.tensordot(products.lagged, moments) / (n - np.arange(len(products.lagged)))
    return match_autocorrelations(covariances[1:] / max(covariances[0], LEAST_VARIANCE), n)


def _penalties(features: KernelFeatures) -> FloatArray:
    count = len(features.centres)
    return Design([Term("intercept", 1), Term("curve", count, penalty=np.ones(count))]).penalties
