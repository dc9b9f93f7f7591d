"""Release a query, or a mean, with noise and an interval that allows for the noise."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ...core.estimate import Estimate
from ...core.options import check_level
from ...regression.bands import normal_interval, pointwise_multiplier
from ..arguments import finite, one_column, rising_pair
from .calibration import gaussian_scale, laplace_scale
from .noise import add_gaussian, add_laplace

# The weight of the sum of squares beside the sum: a fifth of epsilon buys the standard error.
SPREAD_WEIGHT = 0.25
LEAST_SPREAD = 0.5  # in deviations of its noise: a smaller sum of squares is likely noise
ROUNDING = 1e-14  # for each row, more than rounding can add to the change in a sum of unit terms


def laplace_release(
    value: ArrayLike, epsilon: float, *, sensitivity: float, level: float = 0.95
) -> Estimate:
    """`value` with Laplace noise, `epsilon`-private; the interval covers the noiseless `value`.

    `sensitivity` is the most that one person can change `value`, summed over its entries.
    It must be known beforehand, and never be measured on the data.
    """
    scale = laplace_scale(epsilon, sensitivity=sensitivity)
    arm = -scale * math.log1p(-check_level(level))
    noisy = add_laplace(finite(value, "value"), scale, sensitivity)
    lower, upper, se = noisy - arm, noisy + arm, math.sqrt(2) * scale
    return Estimate(value=noisy, lower=lower, upper=upper, se=se, level=level, name="release")


def gaussian_release(
    value: ArrayLike, epsilon: float, delta: float, *, sensitivity: float, level: float = 0.95
) -> Estimate:
    """As `laplace_release`, but (`epsilon`, `delta`)-private, for a Euclidean `sensitivity`."""
    scale = gaussian_scale(epsilon, delta, sensitivity=sensitivity)
    noisy = add_gaussian(finite(value, "value"), scale, sensitivity)
    return normal_interval(noisy, scale, level=level, name="release")


def private_mean(
    data: ArrayLike,
    epsilon: float,
    *,
    bounds: tuple[float, float],
    delta: float | None = None,
    level: float = 0.95,
) -> Estimate:
    """The mean of one value from each of n independent people, clipped to `bounds`.

    `bounds` must be chosen without looking at the data. The sum and the sum of squared deviations
    are released together, with Laplace noise, or with Gaussian noise if `delta` is given. Every
    part of the result is computed from those two, and so is private. The interval allows for
    sampling and for the noise, and covers the population's mean after clipping.
    """
    lower, upper = rising_pair(bounds, "bounds")
    values, width = one_column(data, "data"), upper - lower
    n, unit = len(values), (np.clip(values, lower, upper) - lower) / width
    # Replacing one value in [0, 1] changes either sum by at most 1.
    sums = np.array([unit.sum(), SPREAD_WEIGHT * n * unit.var()])
    slack = 1 + n * ROUNDING
    if delta is None:
        sensitivity = slack * (1 + SPREAD_WEIGHT)
        noisy = laplace_release(sums, epsilon, sensitivity=sensitivity, level=level)
    else:
        sensitivity = slack * math.hypot(1, SPREAD_WEIGHT)
        noisy = gaussian_release(sums, epsilon, delta, sensitivity=sensitivity, level=level)

    total, squares = noisy[0], noisy[1]
    variance = min(
        max(squares.value, LEAST_SPREAD * squares.se) / SPREAD_WEIGHT / max(n - 1, 1), 1 / 4
    )
    sampling = math.sqrt(n * variance)
    arm = math.hypot(pointwise_multiplier(level) * sampling, total.upper - total.value)
    value, low, high = lower + width * np.clip((total.value + np.array([0, -arm, arm])) / n, 0, 1)
    se = width * math.hypot(sampling, total.se) / n
    return Estimate(value=value, lower=low, upper=high, se=se, level=level, name="private mean")
