"""Multipliers and interval arms from a sample of simulated errors, which may be small."""

import numpy as np
from scipy.special import stdtrit

from ...core.types import FloatArray

_TRUSTED = 30  # with this many errors, their own quantile and Student's count alike
_MOST_VALUES = 50_000  # from which a pointwise quantile is taken


def upper_quantile(sample: FloatArray, level: float, *, two_sided: bool) -> FloatArray:
    """What one more draw stays under with probability `level`, along the first axis.

    The rank is ``level * (count + 1)``. Beyond the largest draw, it grows as Student's does;
    `two_sided` says that the draws are sizes rather than signed deviations.
    """
    count = len(sample)
    reached = min(level, count / (count + 1))
    quantile = _at_rank(sample, reached * (count + 1) - 1)
    if reached == level:
        return quantile
    tails = np.array([level, reached])
    wanted, had = stdtrit(count - 1, (1 + tails) / 2 if two_sided else tails)
    return np.asarray(quantile * wanted / had)


def band_multiplier(errors: FloatArray, level: float, *, simultaneous: bool) -> float:
    """c such that a new error lies within c root mean squares of `errors` (count, points).

    Each error is measured against the others' root mean square, as a new one will be.
    """
    count = len(errors)
    squares = np.square(errors if simultaneous else errors[:, :: errors.size // _MOST_VALUES + 1])
    totals = squares.sum(axis=0)
    student = float(stdtrit(count - 1, (1 + level) / 2))
    if not totals.any():
        return student
    if not totals.all():
        squares, totals = squares[:, totals > 0], totals[totals > 0]
    shares = squares / totals
    if simultaneous:
        largest = _standardised(shares.max(axis=1), count)
        whole = float(upper_quantile(largest, level, two_sided=True))
        return max(whole, band_multiplier(errors, level, simultaneous=False))
    own = _standardised(_at_rank(shares.ravel(), level * (shares.size - 1)), count)
    weight = count / (count + _TRUSTED)
    return float(weight * own + (1 - weight) * student)


def _standardised(shares: FloatArray, count: int) -> FloatArray:
    """The size of an error that has this share of a sum of squares, beside all the others."""
    return np.sqrt((count - 1) * shares / np.maximum(1 - shares, 1 / count**2))


def _at_rank(sample: FloatArray, rank: float) -> FloatArray:
    rank = min(max(rank, 0), len(sample) - 1)
    below = min(int(rank), len(sample) - 2)
    parted = np.partition(sample, below, axis=0)
    low, high = parted[below], parted[below + 1 :].min(axis=0)
    return np.asarray(low + (rank - below) * (high - low))
