"""What each row owes to its rank, found by sorting in place of comparing every pair."""

import numpy as np

from ...core.types import FloatArray, IntArray


def share_below(values: FloatArray, points: FloatArray) -> FloatArray:
    """Of `values` below each point, with ties counted half."""
    ordered, order, shares = np.sort(values), np.argsort(points), np.empty(len(points))
    rising = points[order]  # a search for rising points stays in the processor's cache
    shares[order] = ordered.searchsorted(rising, "left") + ordered.searchsorted(rising, "right")
    return shares / (2 * len(values))


def mean_distances(x: FloatArray) -> FloatArray:
    """From each value to the others, by running sums of the sorted values."""
    order = np.argsort(x)
    running, distances = np.cumsum(x[order]), np.empty(len(x))
    distances[order] = (
        x[order] * (2 * np.arange(1, len(x) + 1) - len(x)) + running[-1] - 2 * running
    )
    return distances / (len(x) - 1)


def mean_concordances(x: FloatArray, y: FloatArray) -> FloatArray:
    """For each row i, the mean over the others of ``sign(x[i] - x[j]) sign(y[i] - y[j])``."""
    order, rows = np.argsort(x), len(x)
    rising, ranks = x[order], np.unique(y[order], return_inverse=True)[1]
    ends = [rising.searchsorted(rising, side) for side in ("left", "right")]
    lower, not_higher, everyone = _sign_sums(ranks, np.array([*ends, np.full(rows, rows)]))
    totals = np.empty(rows)
    totals[order] = lower - (everyone - not_higher)
    return totals / (rows - 1)


def _sign_sums(ranks: IntArray, ends: IntArray) -> IntArray:
    """For each i, the sum of ``sign(ranks[i] - ranks[:end[i]])``, for each row of `ends`.

    The ranks are sorted by one binary digit at a time, from the highest. The range from `start`
    to `ends` holds those that still agree with the i-th.
    """
    pool, start, sums = ranks, np.zeros_like(ranks), np.zeros_like(ends)
    for digit in reversed(range(int(ranks.max()).bit_length())):
        is_one, own = (pool >> digit) & 1 == 1, (ranks >> digit) & 1
        ones = np.append(0, np.cumsum(is_one))
        zeros = np.arange(len(ones)) - ones
        moved = np.concatenate([zeros, zeros[-1] + ones])
        new_start, new_ends = moved[start + own * len(ones)], moved[ends + own * len(ones)]
        sums += (2 * own - 1) * (ends - start - (new_ends - new_start))
        pool, start, ends = np.append(pool[~is_one], pool[is_one]), new_start, new_ends
    return sums
