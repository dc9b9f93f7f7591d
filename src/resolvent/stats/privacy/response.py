"""Randomised response: each yes or no is made private before anyone collects it."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from ...core.errors import DataError
from ...core.estimate import Estimate
from ...core.options import check_positive
from ...core.types import BoolArray
from ...regression.bands import pointwise_multiplier
from ..arguments import one_column
from .noise import flip_bits

LARGEST_EPSILON = 700.0  # beyond this the odds of a truthful answer overflow


def randomised_response(answers: ArrayLike, epsilon: float) -> BoolArray:
    """The `answers`, each reversed with probability ``1 / (1 + exp(epsilon))`` (Warner, 1965)."""
    spent = min(check_positive(epsilon, "epsilon"), LARGEST_EPSILON)
    chance = math.nextafter(expit(-spent), 0.5)  # rounded toward more noise
    return flip_bits(_yes_or_no(answers), chance)


def response_share(responses: ArrayLike, epsilon: float, *, level: float = 0.95) -> Estimate:
    """The share p of true answers that are yes, from independent, randomised `responses`.

    With f the chance of a reversal, the estimate is ``(mean - f) / (1 - 2 f)``, and its variance
    ``(p (1 - p) + exp(epsilon) / (exp(epsilon) - 1)**2) / n``. The interval is Wilson's for the
    responses, mapped the same way. All are kept within [0, 1].

    >>> response_share([True] * 400 + [False] * 600, epsilon=1.0)
    share of yes: 0.284 (0.219 to 0.350), 95% interval
    """
    yes = _yes_or_no(responses)
    n, seen, z = len(yes), yes.mean(), pointwise_multiplier(level)
    se = math.sqrt(seen * (1 - seen) / n)
    centre, arm = seen + z**2 / (2 * n), z * math.hypot(se, z / (2 * n))
    wilson = np.array([centre - arm, centre + arm]) / (1 + z**2 / n)
    signal = math.tanh(check_positive(epsilon, "epsilon") / 2)  # 1 - 2 f
    value, lower, upper = np.clip(0.5 + (np.append(seen, wilson) - 0.5) / signal, 0, 1)
    ends = {"lower": lower, "upper": upper}
    return Estimate(value=value, **ends, se=se / signal, level=level, name="share of yes")


def _yes_or_no(answers: ArrayLike) -> BoolArray:
    values = one_column(answers, "The list of answers")
    if not np.isin(values, (0, 1)).all():
        raise DataError("Give one answer for each person, as True or False, or as 1 or 0.")
    return np.asarray(values == 1)
