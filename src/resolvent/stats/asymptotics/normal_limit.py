"""How near a sum of independent terms is to its normal limit."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import DataError
from ...core.options import check_count, check_positive
from ...core.types import FloatArray
from ..arguments import finite

BERRY_ESSEEN = 0.4748  # Shevtsova's (2011) constant, for identically distributed terms


def normal_error(third_moment: float, n: int) -> float:
    """Berry and Esseen's bound on the distance from a standardised mean's law to the normal.

    For `n` independent, identically distributed terms, the two distribution functions differ
    by at most ``0.4748 third_moment / sqrt(n)``, where `third_moment` is
    ``E|X - mean|**3 / sigma**3``.

    >>> round(normal_error(1.0, n=100), 4)  # tosses of a fair coin
    0.0475
    """
    if check_positive(third_moment, "third_moment") < 1:
        raise DataError(
            f"A standardised third absolute moment is at least 1, not {third_moment}. "
            "Give E|X - mean|**3 / sigma**3, not the skewness."
        )
    return BERRY_ESSEEN * third_moment / math.sqrt(check_count(n, "n"))


def normal_sample_size(third_moment: float, error: float) -> int:
    """The least n at which `normal_error` is at most `error`."""
    return math.ceil((normal_error(third_moment, 1) / check_positive(error, "error")) ** 2)


def lindeberg_ratio(draws: ArrayLike, epsilon: float = 0.1) -> float:
    """The share of a sum's variance that comes from terms beyond `epsilon` of its spread.

    `draws` is (draws, terms): each column is a sample from the law of one term. With the
    terms X centred and ``s**2`` the sum of their variances, the ratio is
    ``sum E[X**2; |X| > epsilon s] / s**2``. The sum tends to a normal if this tends to zero for
    every `epsilon`.
    """
    size = _standardised_sizes(draws)
    return float(np.sum(size[size > check_positive(epsilon, "epsilon")] ** 2) / len(size))


def lyapounov_ratio(draws: ArrayLike, delta: float = 1.0) -> float:
    """``sum E|X|**(2 + delta) / s**(2 + delta)``, with `draws`, X and s as in `lindeberg_ratio`.

    If it tends to zero for one `delta`, so does Lindeberg's ratio for every epsilon.
    """
    size = _standardised_sizes(draws)
    return float(np.sum(size ** (2 + check_positive(delta, "delta"))) / len(size))


def _standardised_sizes(draws: ArrayLike) -> FloatArray:
    terms = finite(draws, "draws")
    if terms.ndim != 2 or not np.ptp(terms, axis=0).any():
        raise DataError("draws must be a table, a column for each term, with rows that differ.")
    size = np.abs(terms - terms.mean(axis=0))
    size /= size.max()
    standardised: FloatArray = size / np.sqrt(np.sum(size**2) / len(size))
    return standardised
