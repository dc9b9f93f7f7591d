"""The length scale and noise of a kernel regression, by marginal likelihood."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..core.bands import covariance_factor
from ..core.smoothing import PenalisedFit, choose_smoothing, solve_penalised
from ..core.types import FloatArray
from .kernel_features import MOST_FEATURES, Kernel, KernelFeatures, kernel_features

LENGTH_SCALES = 2.0 ** np.arange(3, -10, -1)  # for one predictor, in its standard deviations
FINEST_SCALE = 10.0  # over the centres along each axis: about three of their spacings
LEAST_FEATURES = 30  # for each predictor
FEATURES_A_FREEDOM = 3  # beyond this many for each effective parameter, features change nothing
CLEARLY_WORSE = 5.0  # a fall in log marginal likelihood that rules a scale out
LEAST_VARIANCE = 1e-8  # of the noise, in a standardised response: sums of squares hold no less
MOST_ROUNDS = 30
SETTLED = 0.01  # the relative change in the noise at which its estimate is final
BLOCK_ROWS = 4096


@dataclass(frozen=True, kw_only=True, eq=False)
class Candidate:
    """A fit to standardised data at one length scale. Its first coefficient is the intercept."""

    features: KernelFeatures
    posterior: PenalisedFit
    variance: float  # of the noise's innovations
    autocorrelation: float
    log_evidence: float


@dataclass(frozen=True, kw_only=True, eq=False)
class _Products:
    """Sums of products of the rows ``[1, features, response]``."""

    rows: int
    same: FloatArray  # of each row with itself
    inner: FloatArray  # the same, without the first and last rows
    lagged: FloatArray  # of each row with the next, made symmetric

    def filtered(self, autocorrelation: float) -> FloatArray:
        """The products after the filter that makes such noise white."""
        return np.asarray(
            self.same - autocorrelation * (2 * self.lagged - autocorrelation * self.inner)
        )


def best_candidate(
    table: FloatArray, kernel: Kernel, scale: float | None, ridge: float | None
) -> Candidate:
    """The likeliest fit of the last column of `table` on the others.

    `scale` fixes the length scale. `ridge` fixes the ratio of the noise's variance to the
    function's, and makes the noise white.
    """

    def fit_at(length: float, wanted: float) -> Candidate:
        features = kernel_features(table[:, :-1], kernel, length, wanted)
        products = _products(features, table)
        fits = [_fit(features, products, ridge, dependent=False)]
        if ridge is None and _may_be_dependent(products, fits[0].posterior):
            fits.append(_fit(features, products, ridge, dependent=True))
        return max(fits, key=_evidence)

    return fit_at(scale, MOST_FEATURES) if scale else max(_scan(fit_at, table), key=_evidence)


def _scan(fit_at: Callable[[float, float], Candidate], table: FloatArray) -> list[Candidate]:
    """Halve the scale, then look either side of the best.

    A ripple on a slow curve gives the evidence a second peak, so a fall does not end the scan
    until the scale is too short for the features to follow.
    """
    candidates: list[Candidate] = []
    columns = table.shape[1] - 1
    resolution = FINEST_SCALE * min(MOST_FEATURES, len(table)) ** (-1 / columns)
    wanted = least = LEAST_FEATURES * float(columns)
    for length in np.sqrt(columns) * LENGTH_SCALES:
        candidates.append(last := fit_at(float(length), wanted))
        best = max(candidates, key=_evidence)
        wanted = max(least, FEATURES_A_FREEDOM * float(best.posterior.freedom.sum()))
        falling = last.log_evidence < best.log_evidence - CLEARLY_WORSE
        if falling and length < resolution:
            break
    nearby = best.features.length_scale * 2 ** np.array([-0.5, 0.5])
    return [*candidates, *(fit_at(float(length), wanted) for length in nearby)]


def _evidence(fit: Candidate) -> float:
    return fit.log_evidence


def _may_be_dependent(products: _Products, posterior: PenalisedFit) -> bool:
    """Whether the residuals' autocorrelation is over one standard error, and so worth a fit."""
    return abs(_noise(products, posterior, dependent=True)[1]) * math.sqrt(products.rows) > 1


def error_factor(fit: Candidate, table: FloatArray) -> FloatArray:
    """A factor of the coefficients' posterior covariance, widened where the noise is larger.

    In each direction it takes the greater of the model's variance and the sandwich estimate from
    leave-one-out residuals.
    """
    root = covariance_factor(fit.posterior.covariance)
    residual = np.append(-fit.posterior.coefficients, 1)
    excess = np.zeros_like(root)
    for block in _blocks(fit.features, table):
        white = (block[1:] - fit.autocorrelation * block[:-1]) / np.sqrt(fit.variance)
        pulls = white[:, :-1] @ root
        left_out = white @ residual / np.maximum(1 - np.sum(pulls**2, axis=1), 1 / len(table))
        excess += (pulls.T * (left_out**2 - 1)) @ pulls
    sizes, directions = np.linalg.eigh(excess)
    return np.asarray(root @ (directions * np.sqrt(1 + np.maximum(sizes, 0))) @ directions.T)


def _blocks(features: KernelFeatures, table: FloatArray) -> Iterator[FloatArray]:
    """The rows ``[1, features, response]``; each block starts with the last row before it."""
    for start in range(0, len(table) - 1, BLOCK_ROWS):
        rows = table[start : start + BLOCK_ROWS + 1]
        yield np.column_stack([features(rows[:, :-1]), rows[:, -1]])


def _products(features: KernelFeatures, table: FloatArray) -> _Products:
    first, last = next(_blocks(features, table[[0, -1]]))
    same = np.outer(first, first)
    lagged = np.zeros_like(same)
    for block in _blocks(features, table):
        same += block[1:].T @ block[1:]
        lagged += block[1:].T @ block[:-1]
    inner = same - np.outer(first, first) - np.outer(last, last)
    return _Products(rows=len(table), same=same, inner=inner, lagged=(lagged + lagged.T) / 2)


def _fit(
    features: KernelFeatures, products: _Products, ridge: float | None, dependent: bool
) -> Candidate:
    """Alternate between the function, given the noise, and the noise, given the function."""
    n = products.rows
    penalties = np.append(0.0, np.ones(len(features.centres)))[None]
    update, smoothing = (0.5, 0.0), None
    for _ in range(MOST_ROUNDS):
        variance, memory = update
        weighted = products.filtered(memory) / variance
        information, right = weighted[:-1, :-1], weighted[:-1, -1]
        if ridge is None:
            posterior = choose_smoothing(information, right, penalties, start=smoothing)
        else:
            posterior = solve_penalised(information, right, penalties, np.array([ridge / variance]))
        smoothing = posterior.smoothing
        update = _noise(products, posterior, dependent)
        if np.allclose([update[0], 1 - update[1]], [variance, 1 - memory], rtol=SETTLED, atol=0):
            break
    at_zero = (np.log1p(-(memory**2)) - n * np.log(variance) - weighted[-1, -1]) / 2
    price = dependent * np.log(n) / 2  # Schwarz's, for the one more parameter
    return Candidate(
        features=features,
        posterior=posterior,
        variance=variance,
        autocorrelation=memory,
        log_evidence=float(at_zero + posterior.log_evidence(right) - price),
    )


def _noise(products: _Products, posterior: PenalisedFit, dependent: bool) -> tuple[float, float]:
    """The innovations' variance and the autocorrelation, allowing for the fit's uncertainty."""
    n, residual = products.rows, np.append(-posterior.coefficients, 1)

    def expected(sums: FloatArray) -> float:
        return float(residual @ sums @ residual + np.vdot(posterior.covariance, sums[:-1, :-1]))

    memory = 0.0
    if dependent:
        memory = expected(products.lagged) / max(expected(products.same), n * LEAST_VARIANCE)
        memory = float(np.clip(memory * n / (n - 1), 1 / n - 1, 1 - 1 / n))
    squares = residual @ products.filtered(memory) @ residual
    return max(float(squares / max(n - posterior.freedom.sum(), 1)), LEAST_VARIANCE), memory
