"""Multipliers and intervals from a sample of simulated errors, which may be small."""

import numpy as np
from scipy.special import stdtrit

from ...core.types import FloatArray

_TRUSTED = 30  # with this many errors, their own quantile and Student's count alike
_MOST_VALUES = 50_000  # from which a pointwise quantile is taken


def central_interval(draws: FloatArray, level: float) -> FloatArray:
    """The ends between which one more draw falls with probability `level`, for each row.

    The tails are equal, except that one which ties cut short leaves its share to the other.
    """
    ranked, count = np.sort(draws), draws.shape[1]
    top, stretch = _rank((1 + level) / 2, count, two_sided=False)
    bottom = count - 1 - top
    below = np.count_nonzero(ranked < _at_rank(ranked, bottom)[:, None], axis=1)
    above = np.count_nonzero(ranked > _at_rank(ranked, top)[:, None], axis=1)
    shift = np.maximum(bottom - above, 0) - np.maximum(bottom - below, 0)
    ranks = np.array([bottom + shift, top + shift]).clip(bottom, top)
    rows, low = np.arange(len(ranked)), np.minimum(ranks.astype(int), count - 2)
    ends = ranked[rows, low] + (ranks - low) * (ranked[rows, low + 1] - ranked[rows, low])
    return np.asarray(ends + (stretch - 1) * (ends - _at_rank(ranked, (count - 1) / 2)))


def band_multiplier(
    squares: FloatArray, pooled: FloatArray, level: float, *, simultaneous: bool
) -> float:
    """c such that a new error lies within c times the root of the mean of `pooled`.

    `squares` are of past errors, (count, points), and `pooled` is these or their local means. Each
    error is measured against the others, as a new one will be.
    """
    count, stride = len(squares), 1 if simultaneous else squares.size // _MOST_VALUES + 1
    squares, pooled = squares[:, ::stride], pooled[:, ::stride]
    totals = pooled.sum(axis=0)
    student = float(stdtrit(count - 1, (1 + level) / 2))
    if not totals.all():
        if not totals.any():
            return student
        squares, pooled, totals = (one[..., totals > 0] for one in (squares, pooled, totals))
    ratios = squares / np.maximum(totals - pooled, totals / count**2)
    if simultaneous:
        rank, stretch = _rank(level, count, two_sided=True)
        whole = stretch * _at_rank(np.sqrt((count - 1) * np.sort(ratios.max(axis=1))), rank)
        return max(float(whole), band_multiplier(squares, pooled, level, simultaneous=False))
    own = np.sqrt((count - 1) * _at_rank(np.sort(ratios, axis=None), level * (ratios.size - 1)))
    weight = count / (count + _TRUSTED)
    return float(weight * own + (1 - weight) * student)


def _rank(level: float, count: int, *, two_sided: bool) -> tuple[float, float]:
    """The rank, from 0, under which one more draw stays with probability `level`, and a stretch.

    Beyond the largest draw, the quantile is stretched as Student's is; `two_sided` says that the
    draws are sizes rather than signed deviations.
    """
    tails = np.array([level, count / (count + 1)])
    if level <= tails[1]:
        return max(level * (count + 1) - 1, 0), 1.0
    wanted, had = stdtrit(count - 1, (1 + tails) / 2 if two_sided else tails)
    return count - 1, wanted / had


def _at_rank(ranked: FloatArray, rank: float) -> FloatArray:
    below = min(int(rank), ranked.shape[-1] - 2)
    low, high = ranked[..., below], ranked[..., below + 1]
    return np.asarray(low + (rank - below) * (high - low))
