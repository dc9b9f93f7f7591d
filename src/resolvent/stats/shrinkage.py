"""James-Stein shrinkage of many means, and Stein's estimate of any estimator's risk."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax

from ..core.errors import DataError
from ..core.estimate import Estimate
from ..core.options import check_count, check_positive
from ..core.types import FloatArray, IntArray, Seed
from ..regression.bands import normal_interval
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
    noise = np.maximum(errors / unit, np.finfo(float).eps) ** 2
    groups = _group(x, noise)
    shrunk, error = _shrink(x, groups, _variance_between(groups))
    labels = means.index if isinstance(means, pd.Series | pd.DataFrame) else np.arange(len(x))
    return normal_interval(
        centre + unit * shrunk,
        unit * np.sqrt(error),
        level=level,
        name="shrunk mean",
        axes={"group": labels},
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class _Groups:
    """The means that share a noise variance, through which alone the posterior sees them."""

    noise: FloatArray
    counts: IntArray
    centres: FloatArray
    squares: FloatArray  # about each group's centre
    member: IntArray  # each mean's group

    def weigh(self, between: float) -> tuple[FloatArray, float, float, float]:
        """Given the variance between true means: each weight, their total, the grand mean, and
        the weighted squares about it."""
        weights = 1 / (self.noise + between)
        shares = self.counts * weights
        total = shares.sum()
        grand = shares @ self.centres / total
        return weights, total, grand, weights @ self.squares + shares @ (self.centres - grand) ** 2

    def log_density(self, between: float) -> float:
        """The posterior density of ``log(between)``, up to a constant."""
        weights, total, _, squares = self.weigh(between)
        deviance = squares - float(self.counts @ np.log(weights)) + math.log(total)
        return math.log(between) - deviance / 2


def _group(x: FloatArray, noise: FloatArray) -> _Groups:
    levels, member = np.unique(noise, return_inverse=True)
    member = np.broadcast_to(member, x.shape)
    counts = np.bincount(member)
    centres = np.bincount(member, x) / counts
    squares = np.bincount(member, (x - centres[member]) ** 2).astype(float)
    return _Groups(noise=levels, counts=counts, centres=centres, squares=squares, member=member)


def _variance_between(groups: _Groups) -> float:
    from scipy.optimize import brentq

    dof = len(groups.member) - 3

    def excess(between: float) -> float:
        return groups.weigh(between)[3] - dof

    if excess(0) <= 0:
        return 0.0
    most = 2 * (groups.squares.sum() + groups.counts @ groups.centres**2) / dof
    return float(brentq(excess, 0, most, xtol=1e-12 * groups.noise[0]))


def _shrink(x: FloatArray, groups: _Groups, between: float) -> tuple[FloatArray, FloatArray]:
    """The shrunk means, and the posterior mean of their squared errors."""
    weights, _, grand, _ = groups.weigh(between)
    pull = groups.noise * weights
    # Under another variance a mean moves by slope * deviation + offset.
    quadratic = np.zeros((3, len(pull)))
    for other, chance in zip(*_posterior(groups), strict=True):
        weights, total, centre, _ = groups.weigh(other)
        own = groups.noise * weights
        slope, offset = pull - own, own * (centre - grand)
        variance = other * own + own**2 / total
        quadratic += chance * np.array([slope**2, 2 * slope * offset, offset**2 + variance])
    (square, linear, constant), deviations = quadratic[:, groups.member], x - grand
    error = (square * deviations + linear) * deviations + constant
    return x - pull[groups.member] * deviations, error


def _posterior(groups: _Groups) -> tuple[FloatArray, FloatArray]:
    """Of the variance between the true means, on a grid narrowed twice about its peak."""
    ends = groups.noise[0] * np.exp(-NEGLIGIBLE), np.exp(2 * NEGLIGIBLE)
    for _ in range(3):
        grid = np.geomspace(*ends, GRID)
        log_density = np.array([groups.log_density(between) for between in grid])
        likely = np.flatnonzero(log_density > log_density.max() - NEGLIGIBLE)
        ends = grid[max(likely[0] - 1, 0)], grid[min(likely[-1] + 1, GRID - 1)]
    return grid[likely], softmax(log_density[likely])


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
