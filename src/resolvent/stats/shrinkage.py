"""James-Stein shrinkage of many means, and Stein's estimate of any estimator's risk."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax

from ..core.bands import normal_interval
from ..core.errors import DataError
from ..core.estimate import Estimate
from ..core.options import check_count, check_positive
from ..core.types import FloatArray, Seed
from .arguments import check_same_order, finite, one_column
from .scaling import spread

LEAST_MEANS = 4  # with three or fewer, no shrinkage toward their mean can gain
GRID = 40  # points at which the posterior of the spread of the true means is weighed
NEGLIGIBLE = 12.0  # a log density this far below the peak adds nothing
PROBE = 0.1  # in noise deviations: short enough to be a slope, long enough to cross jumps


def james_stein(means: ArrayLike, se: ArrayLike, *, level: float = 0.95) -> Estimate:
    """Shrink k independent, normal estimates toward their grand mean.

    With one standard error `se`, each deviation from the grand mean is multiplied by
    ``max(0, 1 - (k - 3) se**2 / sum of squared deviations)``, which lowers the total squared
    error whatever the truth. With one for each mean, the multiplier is ``A / (A + se**2)``, so
    that noisier means move further; A >= 0 solves ``sum deviation**2 / (A + se**2) = k - 3``,
    and the grand mean is weighted alike.

    The intervals use the posterior squared error under normally spread true means, with a flat
    prior on their variance. They hold on average over the k means, not for each: a true outlier
    is covered less often.

    >>> james_stein([1.0, 2.0, 3.0, 4.0, 5.0], se=1.0).value
    array([1.4, 2.2, 3. , 3.8, 4.6])
    """
    check_same_order(means, se, "means and se")
    values, errors = one_column(means, "means"), one_column(se, "se")
    if len(values) < LEAST_MEANS:
        raise DataError(
            f"Shrinking needs at least {LEAST_MEANS} means, and there are {len(values)}. "
            "Keep them as they are."
        )
    if len(errors) not in (1, len(values)) or (errors <= 0).any():
        raise DataError("se must be above zero: one number, or one for each mean.")
    centre, unit = values.mean(), max(errors.max(), float(spread(values)))
    x = (values - centre) / unit
    noise = np.broadcast_to(np.maximum(errors / unit, np.finfo(float).eps) ** 2, x.shape)
    shrunk, _ = _posterior(x, noise, _variance_between(x, noise))
    labels = means.index if isinstance(means, pd.Series | pd.DataFrame) else np.arange(len(x))
    return normal_interval(
        centre + unit * shrunk,
        unit * np.sqrt(_squared_error(shrunk, x, noise)),
        level=level,
        name="shrunk mean",
        axes={"group": labels},
    )


def _deviations(x: FloatArray, weights: FloatArray) -> FloatArray:
    return np.asarray(x - weights @ x / weights.sum())


def _variance_between(x: FloatArray, noise: FloatArray) -> float:
    from scipy.optimize import brentq

    def excess(between: float) -> float:
        weights = 1 / (noise + between)
        return float(weights @ _deviations(x, weights) ** 2) - (len(x) - 3)

    if excess(0) <= 0:
        return 0.0
    return float(brentq(excess, 0, 2 * (x @ x) / (len(x) - 3), xtol=1e-12 * noise.min()))


def _posterior(x: FloatArray, noise: FloatArray, between: float) -> tuple[FloatArray, FloatArray]:
    """The mean and variance of each true mean, given the variance between them."""
    weights = 1 / (noise + between)
    pull = noise * weights
    return x - pull * _deviations(x, weights), between * pull + pull**2 / weights.sum()


def _log_density(x: FloatArray, noise: FloatArray, between: float) -> float:
    """The posterior density of ``log(between)``, up to a constant."""
    weights = 1 / (noise + between)
    deviance = weights @ _deviations(x, weights) ** 2 - np.log(weights).sum()
    return float(np.log(between) - (deviance + np.log(weights.sum())) / 2)


def _squared_error(shrunk: FloatArray, x: FloatArray, noise: FloatArray) -> FloatArray:
    """The posterior mean of ``(truth - shrunk)**2``, on a grid narrowed twice about the peak."""
    ends = noise.min() * np.exp(-NEGLIGIBLE), np.exp(2 * NEGLIGIBLE)
    for _ in range(3):
        grid = np.geomspace(*ends, GRID)
        log_density = np.array([_log_density(x, noise, between) for between in grid])
        likely = np.flatnonzero(log_density > log_density.max() - NEGLIGIBLE)
        ends = grid[max(likely[0] - 1, 0)], grid[min(likely[-1] + 1, GRID - 1)]
    error = np.zeros(len(x))
    for between, weight in zip(grid, softmax(log_density), strict=True):
        mean, variance = _posterior(x, noise, between)
        error += weight * (variance + (mean - shrunk) ** 2)
    return error


def sure(
    estimator: Callable[[FloatArray], ArrayLike],
    values: ArrayLike,
    sigma: float,
    *,
    divergence: float | None = None,
    n_probes: int = 200,
    rng: Seed = 0,
) -> float:
    """Stein's unbiased estimate of the total squared error of `estimator` at `values`.

    For n values y with independent Gaussian noise of known `sigma`, it is
    ``|f(y) - y|**2 + sigma**2 (2 divergence - n)``, where the divergence is the sum of
    ``df_i / dy_i``: the trace of a linear smoother, or the count that survives a soft threshold.

    Unless given, the divergence is measured by differences along `n_probes` random directions
    (Ramani, Blu and Unser, 2008). These also see the jumps of a rule such as hard thresholding,
    for which the sum of derivatives gives far too low a risk.

    >>> sure(lambda y: y / 2, [2.0, -4.0, 6.0], sigma=1.0, divergence=1.5)
    14.0
    """
    y, sigma = finite(values, "values"), check_positive(sigma, "sigma")

    def estimate(point: FloatArray) -> FloatArray:
        answer = finite(estimator(point.copy()), "The estimator's answer")
        if answer.shape != y.shape:
            raise DataError(f"The estimator must return the shape {y.shape}, not {answer.shape}.")
        return answer

    if divergence is None:
        generator, step = np.random.default_rng(rng), PROBE * sigma
        probes = (
            generator.choice([-1.0, 1.0], y.shape) for _ in range(check_count(n_probes, "n_probes"))
        )
        slopes = [np.vdot(b, estimate(y + step * b) - estimate(y - step * b)) for b in probes]
        divergence = float(np.mean(slopes)) / (2 * step)
    return float(np.sum((estimate(y) - y) ** 2) + sigma**2 * (2 * divergence - y.size))
