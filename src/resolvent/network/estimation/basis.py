"""Functions of rescaled time, and bins of rows within which time is held fixed."""

from dataclasses import dataclass
from functools import cache, cached_property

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
    basis, waves = np.empty((max(terms, 2), len(u))), wave_numbers(terms)[1:, None]
    basis[0], basis[1] = 1, np.sqrt(12) * (u - 0.5)
    # Single precision makes the cosines ten times as fast, and errs by under 1e-5.
    phase, signs = waves * u, (-1.0) ** np.arange(2, terms)[:, None]
    cosines, ends = np.cos(phase + np.pi / 4, dtype=np.float32), np.exp(-phase)
    basis[2:] = np.sqrt(2) * cosines + ends + signs * np.exp(-waves) / ends
    return basis[:terms].T


@cache
def quarter_turn(terms: int) -> FloatArray:
    """The matrix that shifts each varying term by a quarter of its wave, within their span."""
    u = np.linspace(0, 1, 20 * terms)
    varying = time_basis(u, terms)[:, 1:]
    turned = np.gradient(varying, u, axis=0) / wave_numbers(terms)
    return np.asarray(np.linalg.lstsq(varying, turned)[0])


def expand(regressors: FloatArray, basis: FloatArray) -> FloatArray:
    """Each term times each regressor: (rows, terms * regressors), term by term."""
    by_term, by_regressor = np.ascontiguousarray(basis.T), np.ascontiguousarray(regressors.T)
    return (by_term[:, None, :] * by_regressor).reshape(-1, len(basis)).T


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
        return np.repeat(values.T, self.counts, axis=-1).T

    def products(self, left: FloatArray, right: FloatArray) -> FloatArray:
        """``left.T @ right`` within each bin."""
        result = np.empty((len(self), left.shape[1], right.shape[1]))
        for rows, product in zip(self.slices, result, strict=True):
            np.matmul(left[rows].T, right[rows], out=product)
        return result

    def apply(self, values: FloatArray, matrices: FloatArray) -> FloatArray:
        """Each row of `values` times the matrix of its bin."""
        result = np.empty((matrices.shape[-1], len(values))).T
        for rows, matrix in zip(self.slices, matrices, strict=True):
            np.matmul(values[rows], matrix, out=result[rows])
        return result


def make_bins(times: FloatArray, count: int) -> Bins:
    """At most `count` bins of sorted times in [0, 1], none long in time or crowded with rows."""
    labels = ((times + rank_times(times)) * (count / 2)).astype(np.intp)
    return _bins_from(np.flatnonzero(np.diff(labels, prepend=-1)), times)


def cut_bins(bins: Bins, times: FloatArray, cuts: FloatArray) -> Bins:
    """The bins parted at the times `cuts` too. Each cut takes the place of the nearest border."""
    rows = np.searchsorted(times, cuts)
    nearest = 1 + np.abs(bins.starts[1:, None] - rows).argmin(axis=0)
    return _bins_from(np.union1d(np.delete(bins.starts, nearest), rows), times)


def _bins_from(starts: IntArray, times: FloatArray) -> Bins:
    counts = np.diff(starts, append=len(times))
    return Bins(starts, counts, np.add.reduceat(times, starts) / counts)
