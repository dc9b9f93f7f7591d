"""How much noise a guarantee of privacy needs."""

import math

from scipy.special import erfcx, log_ndtr

from ...core.errors import DataError
from ...core.options import check_level, check_positive

MARGIN = 1 + 1e-11  # rounds a scale up, past the root finder's error, to the private side
LOG_SCALE_RANGE = 300.0
EPSILONS = (1e-8, 1e8)  # outside these, rounding spoils the difference that gives delta


def laplace_scale(epsilon: float, *, sensitivity: float = 1.0) -> float:
    """``sensitivity / epsilon``: the Laplace scale for a query of that L1 `sensitivity`."""
    return check_positive(sensitivity, "sensitivity") / check_positive(epsilon, "epsilon")


def gaussian_scale(epsilon: float, delta: float, *, sensitivity: float = 1.0) -> float:
    """The least standard deviation of Gaussian noise that gives (`epsilon`, `delta`) privacy.

    It solves ``gaussian_delta(epsilon, scale) = delta`` for a query of that L2 `sensitivity`
    (Balle and Wang, 2018). The textbook ``sqrt(2 log(1.25 / delta)) / epsilon`` is wasteful for a
    small epsilon, and not private for a large one.

    >>> round(gaussian_scale(10, 1e-5), 5)
    0.49989
    """
    from scipy.optimize import brentq

    epsilon, allowed = _check_epsilon(epsilon), math.log(check_level(delta, "delta"))

    def excess(log_scale: float) -> float:
        return math.asinh(_log_delta(epsilon, math.exp(log_scale)) - allowed)

    root = brentq(excess, -LOG_SCALE_RANGE, LOG_SCALE_RANGE, xtol=1e-14, maxiter=500)
    return check_positive(sensitivity, "sensitivity") * math.exp(root) * MARGIN


def gaussian_delta(epsilon: float, scale: float, *, sensitivity: float = 1.0) -> float:
    """The exact delta of Gaussian noise with standard deviation `scale`.

    With ``s = scale / sensitivity`` it is
    ``Phi(1 / (2 s) - epsilon s) - exp(epsilon) Phi(-1 / (2 s) - epsilon s)``.
    """
    ratio = check_positive(scale, "scale") / check_positive(sensitivity, "sensitivity")
    return math.exp(_log_delta(_check_epsilon(epsilon), ratio))


def _check_epsilon(epsilon: float) -> float:
    least, most = EPSILONS
    if not least <= check_positive(epsilon, "epsilon") <= most:
        raise DataError(f"epsilon must lie between {least:g} and {most:g}, not {epsilon:g}.")
    return float(epsilon)


def _log_delta(epsilon: float, scale: float) -> float:
    near, far = epsilon * scale - 0.5 / scale, epsilon * scale + 0.5 / scale
    # The second term over the first: exp(epsilon) cancels the two tails' exponents exactly.
    ratio = erfcx(far / math.sqrt(2)) / erfcx(near / math.sqrt(2))
    return float(log_ndtr(-near)) + math.log(max(1 - ratio, math.ulp(1)))
