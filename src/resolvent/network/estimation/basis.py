"""Functions of rescaled time, and bins of rows within which time is held fixed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.types import FloatArray, IntArray

# A constant, a line and two waves: enough for a trend, a hump or one full cycle.
FEW_TERMS = 4
_MOST_TERMS = 40


def usual_terms(rows: int) -> int:
    """The size of the sieve: 12 terms at 250 rows, 17 at 1,000 and 30 at 10,000."""
    return min(round(3 * rows**0.25), _MOST_TERMS)


def wave_numbers(terms: int) -> FloatArray:
    """``(k - 1/2) pi`` for the terms k = 1, 2, ... after the constant."""
    return (np.arange(1, terms) - 0.5) * np.pi


def time_basis(u: FloatArray, terms: int) -> FloatArray:
    """(times, terms): a constant, a line, then cosines that straighten at both ends.

    Term k >= 2 is ``sqrt(2) cos(w u + pi/4) + exp(-w u) + (-1)**k exp(-w (1 - u))`` with
    ``w = (k - 1/2) pi``. These modes of a free beam are orthonormal on [0, 1] to within 1%, and
    make the roughness penalty of a cubic spline diagonal. Plain cosines are flat at both ends,
    which biases a curve that is not.

    >>> basis = time_basis((np.arange(1000) + 0.5) / 1000, 8)
    >>> bool(np.abs(basis.T @ basis / 1000 - np.eye(8)).max() < 0.02)
    True
    """
    waves, t = wave_numbers(terms)[1:], u[:, None]
    ends = np.exp(-waves * t) + (-1.0) ** np.arange(2, terms) * np.exp(-waves * (1 - t))
    modes = np.sqrt(2) * np.cos(waves * t + np.pi / 4) + ends
    return np.hstack([np.ones_like(t), np.sqrt(12) * (t - 0.5), modes])[:, :terms]


def expand(regressors: FloatArray, basis: FloatArray) -> FloatArray:
    """Each term times each regressor: (rows, terms * regressors), term by term."""
    return (basis[:, :, None] * regressors[:, None, :]).reshape(len(basis), -1)


def combine(basis: FloatArray, terms: FloatArray) -> FloatArray:
    """``sum_k basis[:, k] * terms[k]``, over the terms that are given."""
    flat = basis[:, : len(terms)] @ terms.reshape(len(terms), -1)
    return flat.reshape(len(basis), *terms.shape[1:])


def rank_times(times: FloatArray) -> FloatArray:
    """Sorted times spread evenly over (0, 1), so that gaps close up; ties stay tied."""
    below, through = (np.searchsorted(times, times, side) for side in ("left", "right"))
    return np.asarray((below + through) / (2 * len(times)))


@dataclass(frozen=True, eq=False)
class Bins:
    """Consecutive groups of rows."""

    starts: IntArray
    counts: IntArray
    times: FloatArray  # the mean in each bin

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def slices(self) -> list[slice]:
        return list(map(slice, self.starts.tolist(), (self.starts + self.counts).tolist()))

    def sums(self, values: FloatArray) -> FloatArray:
        return np.add.reduceat(values, self.starts)

    def spread(self, values: FloatArray) -> FloatArray:
        """Each bin's value, for each of its rows."""
        return np.repeat(values, self.counts, axis=0)

    def products(self, left: FloatArray, right: FloatArray) -> FloatArray:
        """``left.T @ right`` within each bin."""
        return np.array([left[rows].T @ right[rows] for rows in self.slices])

    def apply(self, values: FloatArray, matrices: FloatArray) -> FloatArray:
        """Each row of `values` times the matrix of its bin."""
        pairs = zip(self.slices, matrices, strict=True)
        return np.concatenate([values[rows] @ matrix for rows, matrix in pairs])


def make_bins(times: FloatArray, count: int) -> Bins:
    """At most `count` bins of sorted times in [0, 1], none long in time or crowded with rows."""
    labels = ((times + rank_times(times)) * (count / 2)).astype(np.intp)
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    counts = np.diff(starts, append=len(times))
    return Bins(starts, counts, np.add.reduceat(times, starts) / counts)
