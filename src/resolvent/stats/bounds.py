"""Bounds on how far the mean of n independent values can stray from its expectation.

Each function takes what is known of one value's law and returns a `TailBound`.

>>> poll = hoeffding(0, 1)
>>> poll.sample_size(radius=0.03), round(poll.radius(n=1000), 3)
(2050, 0.043)
"""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import log_ndtr

from ..core.errors import DataError
from ..core.options import check_count, check_level, check_positive
from .arguments import rising_pair
from .asymptotics.normal_limit import normal_error

LOG_TWO = math.log(2)  # the price of bounding both tails
LARGEST_SAMPLE = 2**62
LOG_RADIUS_RANGE = 340.0  # radii within exp(+-340) of the scale have squares that are floats


@dataclass(frozen=True, kw_only=True)
class TailBound:
    """An upper bound on ``P(deviation >= radius)`` in a sample of n, to solve for any of the three.

    `log_tail` maps a radius, in units of `scale`, and n to the logarithm of the bound.
    """

    name: str
    scale: float
    log_tail: Callable[[float, int], float] = field(repr=False)

    def probability(self, radius: float, n: int = 1) -> float:
        """The most that the chance of a deviation of `radius` or more can be."""
        check_count(n, "n")
        return math.exp(min(self.log_tail(check_positive(radius, "radius") / self.scale, n), 0))

    def radius(self, n: int = 1, *, level: float = 0.95) -> float:
        """The least deviation that the bound rules out with probability `level`."""
        from scipy.optimize import brentq

        check_count(n, "n")
        allowed = math.log1p(-check_level(level))

        def excess(log_radius: float) -> float:
            return math.asinh(self.log_tail(math.exp(log_radius), n) - allowed)

        if excess(LOG_RADIUS_RANGE) > 0:
            raise DataError(f"{self.name} never reaches the level {level} at n = {n}. Raise n.")
        return self.scale * math.exp(brentq(excess, -LOG_RADIUS_RANGE, LOG_RADIUS_RANGE))

    def sample_size(self, radius: float, *, level: float = 0.95) -> int:
        """The least n at which the deviation is below `radius` with probability `level`."""
        allowed = 1 - check_level(level)
        sizes = range(1, LARGEST_SAMPLE)
        first = bisect.bisect_left(
            sizes, True, key=lambda n: self.probability(radius, n) <= allowed
        )
        if first == len(sizes):
            raise DataError(f"No sample size brings {self.name} within {radius}. Widen the radius.")
        return sizes[first]


def markov(moment: float, power: float = 1.0) -> TailBound:
    """``P(|X| >= r) <= moment / r**power``, where `moment` is ``E|X|**power``.

    With `power` at least 1 it holds for the mean of any n such values, however dependent, and
    does not improve with n.
    """
    if check_positive(power, "power") < 1:
        raise DataError(f"power must be at least 1, not {power}.")
    return TailBound(
        name="Markov's bound",
        scale=check_positive(moment, "moment") ** (1 / power),
        log_tail=lambda r, n: -power * math.log(r),
    )


def chebyshev(variance: float) -> TailBound:
    """``variance / (n r**2)``. The values need only be uncorrelated."""
    return TailBound(
        name="Chebyshev's bound",
        scale=math.sqrt(check_positive(variance, "variance")),
        log_tail=lambda r, n: -math.log(n) - 2 * math.log(r),
    )


def sub_gaussian(sigma: float) -> TailBound:
    """``2 exp(-n r**2 / (2 sigma**2))``.

    The centred values must have ``E exp(t X) <= exp(t**2 sigma**2 / 2)`` for every t.
    """
    return TailBound(
        name="The sub-Gaussian bound",
        scale=check_positive(sigma, "sigma"),
        log_tail=lambda r, n: LOG_TWO - n * r * r / 2,
    )


def hoeffding(lower: float, upper: float) -> TailBound:
    """``2 exp(-2 n r**2 / (upper - lower)**2)``, for values between `lower` and `upper`."""
    lower, upper = rising_pair((lower, upper), "lower and upper")
    return sub_gaussian((upper - lower) / 2)


def sub_exponential(nu: float, b: float) -> TailBound:
    """``2 exp(-n min(r**2 / nu**2, r / b) / 2)``.

    The centred values must have ``E exp(t X) <= exp(t**2 nu**2 / 2)`` for ``|t| <= 1 / b``.
    These are not the constants of `bernstein`, whose (variance, b) give
    ``(sqrt(2 variance), 2 b)`` here.
    """
    slope = check_positive(nu, "nu") / check_positive(b, "b")
    return TailBound(
        name="The sub-exponential bound",
        scale=nu,
        log_tail=lambda r, n: LOG_TWO - n * r * min(r, slope) / 2,
    )


def bernstein(variance: float, b: float) -> TailBound:
    """``2 exp(-n r**2 / (2 (variance + b r)))``.

    The centred values must have ``E|X|**k <= k! b**(k - 2) variance / 2`` for every k from 2.
    If ``|X| <= M``, that holds with ``b = M / 3``.
    """
    sigma = math.sqrt(check_positive(variance, "variance"))
    slope = check_positive(b, "b") / sigma
    return TailBound(
        name="Bernstein's bound",
        scale=sigma,
        log_tail=lambda r, n: LOG_TWO - n * r / (2 * (1 / r + slope)),
    )


def berry_esseen(sigma: float, third_moment: float) -> TailBound:
    """The normal tails ``2 Phi(-r sqrt(n) / sigma)``, plus twice `normal_error`."""
    error = normal_error(third_moment, 1)

    def log_tail(r: float, n: int) -> float:
        root = math.sqrt(n)
        return LOG_TWO + float(np.logaddexp(log_ndtr(-r * root), math.log(error / root)))

    return TailBound(
        name="The Berry-Esseen bound", scale=check_positive(sigma, "sigma"), log_tail=log_tail
    )


def dkw() -> TailBound:
    """``2 exp(-2 n r**2)``, for the largest error of the empirical distribution function."""
    return hoeffding(0, 1)


def vc(dimension: int) -> TailBound:
    """``4 S(2n) exp(-n r**2 / 8)``, for the largest error of a frequency over a class of sets.

    By Sauer's lemma, a class of this Vapnik-Chervonenkis `dimension` d picks out at most
    ``S(m) = (e m / d)**d`` subsets of m >= d points, and ``2**m`` of fewer.
    """
    check_count(dimension, "dimension")

    def log_tail(r: float, n: int) -> float:
        m = 2 * n
        log_subsets = dimension * (1 + math.log(m / dimension)) if m >= dimension else m * LOG_TWO
        return 2 * LOG_TWO + log_subsets - n * r * r / 8

    return TailBound(name="The Vapnik-Chervonenkis bound", scale=1.0, log_tail=log_tail)
