"""A scan over windows of time for one in which a quantity differs from the rest.

The quantity is a ratio of sums over bins, such as a regression slope. The windows are every end
of the record (a lasting shift) and sliding windows of many lengths (an episode). Each of the two
kinds gets half of the test's level.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from scipy.special import stdtr

from ...core.types import FloatArray, IntArray
from .pvalues import LEAST_SANDWICH

# A sum of fewer products is too far from normal, and too weak to find anything.
_LEAST_ROWS = 20
_LENGTH_RATIO, _STEPS_A_WINDOW = 1.5, 5
# An episode has one more end to choose, so it is reported only if it gains this much in z**2.
_EPISODE_TOLL = 8.0
# Refitting a window of fewer effective rows than this would absorb an outlier.
_EFFECTIVE_ROWS = 10
_SHORTLIST = 12
_MANY_QUANTITIES = 200
_LEVELS = np.geomspace(0.5, 1000, 300)
_NORMAL_DOF = 1e9
_ANGLES = 64  # steps up to an eighth of a turn, the most that half an angle can be
_ANGLE_STEP = np.pi / 4 / _ANGLES


@dataclass(frozen=True, kw_only=True, eq=False)
class Sums:
    """Sums of each row's score s, at the quantity's `level`, and of its information i.

    They are (bin + 1, quantity): of the rows before each bin, and last of them all. In any window,
    the quantity is estimated by ``level + sum(s) / sum(i)``.
    """

    level: FloatArray
    usual: FloatArray  # the variance of s for each unit of i, were the noise independent
    s: FloatArray
    i: FloatArray
    ss: FloatArray
    si: FloatArray
    ii: FloatArray

    @classmethod
    def of(cls, *, level: FloatArray, usual: FloatArray, **in_bins: FloatArray) -> "Sums":
        """From the sums within each bin, (bin, *level.shape) or what broadcasts to that."""

        def running(sums: FloatArray) -> FloatArray:
            totals = np.zeros((len(sums) + 1, *level.shape))
            totals[1:] = sums
            # A loop over the bins is several times faster than cumsum down many columns.
            if level.size < _MANY_QUANTITIES:
                return totals.cumsum(axis=0).reshape(len(totals), -1)
            for before, total in pairwise(totals):
                total += before
            return totals.reshape(len(totals), -1)

        totals = {name: running(sums) for name, sums in in_bins.items()}
        return cls(level=level.ravel(), usual=np.broadcast_to(usual, level.shape).ravel(), **totals)

    def take(self, quantities: IntArray) -> "Sums":
        """Of some quantities, given in rising order."""
        if len(quantities) == len(self.level):
            return self
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        return Sums(**{name: part.take(quantities, axis=-1) for name, part in parts.items()})

    @cached_property
    def shares(self) -> FloatArray:
        """Of the information."""
        return np.asarray(self.i / self.i[-1])

    @cached_property
    def bridge(self) -> FloatArray:
        """The running score, about the estimate from all the rows."""
        return np.asarray(self.s - self.shares * self.s[-1])

    @cached_property
    def least_variance(self) -> FloatArray:
        """Of the score, for each unit of information: what the whole record suggests."""
        return np.asarray(np.maximum(self.ss[-1] / self.i[-1], LEAST_SANDWICH * self.usual))

    def _split(self, totals: FloatArray, windows: IntArray) -> FloatArray:
        """Sums inside and outside each quantity's own `windows` (2, window, quantity)."""
        before, through = np.take_along_axis(totals[None], windows, axis=1)
        return np.stack([through - before, totals[-1] - (through - before)])

    def _information(self, windows: IntArray) -> FloatArray:
        return np.asarray(np.maximum(self._split(self.i, windows), 1e-9 * self.i[-1]))

    def estimates(self, windows: IntArray) -> FloatArray:
        """The quantity inside and outside each window."""
        return self.level + self._split(self.s, windows) / self._information(windows)

    def score_variances(self, windows: IntArray) -> FloatArray:
        """The squares of the scores give a safe variance, but one that a real change inflates.

        Those of the scores refitted in the window are used instead, as far as its effective number
        of rows allows, and never below what the whole record suggests.
        """
        ss, si, ii = (self._split(totals, windows) for totals in (self.ss, self.si, self.ii))
        i, change = self._information(windows), self.estimates(windows) - self.level
        trust = np.maximum(1 - _EFFECTIVE_ROWS * ii / i**2, 0)
        refitted = ss - trust * change * (2 * si - change * ii)
        overall = self.least_variance
        return np.asarray(
            ((i[::-1] / self.i[-1]) ** 2 * np.maximum(refitted, i * overall)).sum(axis=0)
        )


class Scan:
    """The windows over bins with these numbers of rows, for one record or for several subjects."""

    def __init__(self, counts: FloatArray, subjects: int) -> None:
        before, dof = np.concatenate([[0], np.cumsum(counts)]), subjects - 1 or _NORMAL_DOF
        shifts, *episodes = _chains(before)
        self._kinds = [
            (np.hstack(chains), _log_tail(chains, before, dof))
            for chains in ([shifts], episodes)
            if chains
        ]

    def run(self, sample: list[Sums]) -> tuple[FloatArray, IntArray]:
        """For each quantity, a p-value and its most unusual window of bins [start, stop).

        The sample is one record's sums, or each subject's.
        """
        found = [_most_unusual(sample, windows, tail) for windows, tail in self._kinds]
        sizes, windows = map(np.array, zip(*found, strict=True))
        tails = [
            np.interp(size, _LEVELS, tail)
            for size, (_, tail) in zip(sizes, self._kinds, strict=True)
        ]
        kind = (sizes**2 - _EPISODE_TOLL * np.arange(len(sizes))[:, None]).argmax(axis=0)
        pvalues = np.minimum(len(tails) * np.exp(np.min(tails, axis=0)), 1)
        return pvalues, windows[kind, :, np.arange(len(kind))].T


def _most_unusual(
    sample: list[Sums], windows: IntArray, tail: FloatArray
) -> tuple[FloatArray, IntArray]:
    """For each quantity, the largest standardised score, and its window (2, quantity).

    With several subjects, the error of their mean score is taken from their spread.
    """
    if len(sample) > 1:
        bridges = np.array([sums.bridge for sums in sample])
        scores = bridges[:, windows[1]] - bridges[:, windows[0]]
        variance = np.maximum(scores.var(axis=0, ddof=1) / len(sample), 1e-300)
        sizes = np.abs(scores.mean(axis=0)) / np.sqrt(variance)
        return sizes.max(axis=0), windows[:, sizes.argmax(axis=0)]
    # The sandwich is costly and never enlarges a score. So it is worked out only for the best
    # window of each group, and only where the plain score could give a p-value below 1.
    (sums,), groups = sample, np.array_split(windows, min(_SHORTLIST, windows.shape[1]), axis=1)
    bridge = (sums.bridge / np.sqrt(sums.least_variance * sums.i[-1])).astype(np.float32)
    shares = sums.shares.astype(np.float32)

    def plain(some: IntArray) -> FloatArray:
        share = shares[some[1]] - shares[some[0]]
        scores = bridge[some[1]] - bridge[some[0]]
        return np.asarray(scores**2 / (share * (1 - share) + np.float32(1e-6)))

    peaks = np.max([plain(some).max(axis=0) for some in groups], axis=0)
    live = np.flatnonzero(np.interp(np.sqrt(peaks), _LEVELS, tail) < np.log(0.5))
    bridge, shares = bridge[:, live], shares[:, live]
    listed = np.stack([some[:, plain(some).argmax(axis=0)] for some in groups], axis=1)
    sums = sums.take(live)
    ends = np.take_along_axis(sums.bridge[None], listed, axis=1)
    robust = np.abs(ends[1] - ends[0]) / np.sqrt(sums.score_variances(listed))
    sizes, best = np.zeros(len(peaks)), np.repeat(windows[:, :1], len(peaks), axis=1)
    sizes[live] = robust.max(axis=0)
    best[:, live] = listed[:, robust.argmax(axis=0), np.arange(len(live))]
    return sizes, best


def _chains(before: FloatArray) -> Iterator[IntArray]:
    """Starts and stops (2, window): the shifts, then the sliding windows of each length.

    `before` counts the rows before each bin.
    """
    bins, rows = len(before) - 1, before[-1]
    least, length = min(_LEAST_ROWS, rows / 4), bins / 2
    starts, stops = np.arange(1, bins), np.full(bins - 1, bins)
    while True:
        size = before[stops] - before[starts]
        if (kept := (size >= least) & (rows - size >= least)).any():
            yield np.array([starts[kept], stops[kept]])
        if length < max(1, _LEAST_ROWS * bins / rows):
            return
        starts = np.arange(1, bins - round(length), max(1, round(length / _STEPS_A_WINDOW)))
        stops, length = starts + round(length), length / _LENGTH_RATIO


def _log_tail(chains: list[IntArray], before: FloatArray, dof: float) -> FloatArray:
    """Hunter's (1976) bound on the chance that any window's |t| exceeds each of `_LEVELS`.

    Along a chain it is the chance for the first window, plus that of each upward crossing between
    neighbours. For scores at an angle a, that is ``(2/pi) int_0^(a/2) (1 + t**2 / (dof cos(x)**2))
    ** (-dof/2) dx``.
    """
    halves = np.concatenate([_angles(*before[chain] / before[-1]) for chain in chains]) / 2
    whole, part = np.divmod(halves, _ANGLE_STEP)
    cells = np.minimum(whole.astype(np.intp), _ANGLES - 1)
    beyond = len(cells) - np.bincount(cells, minlength=_ANGLES).cumsum()
    covered = _ANGLE_STEP * beyond + np.bincount(cells, part, _ANGLES)
    first, crossings = _chances(dof)
    bound = len(chains) * first + crossings @ covered
    return np.asarray(np.log(np.maximum(bound, 1e-300)))


@lru_cache(maxsize=4)
def _chances(dof: float) -> tuple[FloatArray, FloatArray]:
    """At each level: the chance for one window, and the integrand at each step of the angle."""
    secants = np.cos(_ANGLE_STEP * (np.arange(_ANGLES) + 0.5)) ** -2
    logs = -dof / 2 * np.log1p(_LEVELS[:, None] ** 2 * secants / dof)
    return 2 * stdtr(dof, -_LEVELS), 2 / np.pi * np.exp(np.maximum(logs, -680))


def _angles(first: FloatArray, last: FloatArray) -> FloatArray:
    """Between each window's score and the next one's, from their ends as shares of the rows."""
    size, overlap = last - first, np.maximum(last[:-1] - first[1:], 0)
    spread = np.sqrt(size * (1 - size))
    correlation = (overlap - size[:-1] * size[1:]) / (spread[:-1] * spread[1:])
    return np.asarray(np.arccos(np.clip(correlation, 0, 1)))
