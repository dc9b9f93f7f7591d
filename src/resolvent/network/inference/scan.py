"""A scan over windows of time for one in which a quantity differs from the rest.

The quantity is a ratio of sums over bins, such as a regression slope. The windows are every start
of the record (a lasting shift) and sliding windows of many lengths (an episode). Each of the two
kinds gets half of the test's level.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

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
_LEVELS = np.geomspace(0.5, 1000, 300)
_NORMAL_DOF = 1e9


@dataclass(frozen=True, kw_only=True, eq=False)
class Sums:
    """Sums (bin, quantity) of each row's score s, at the quantity's `level`, and information i.

    In any window, the quantity is estimated by ``level + sum(s) / sum(i)``.
    """

    level: FloatArray
    usual: FloatArray  # the variance of s for each unit of i, were the noise independent
    s: FloatArray
    i: FloatArray
    ss: FloatArray
    si: FloatArray
    ii: FloatArray

    def running(self) -> "Sums":
        """The sums of the bins before each one, and last of them all. The methods below need it."""
        totals = {
            name: np.concatenate([np.zeros_like(sums[:1]), np.cumsum(sums, axis=0)])
            for name, sums in vars(self).items()
            if name not in ("level", "usual")
        }
        return replace(self, **totals)

    def scores(self, windows: IntArray) -> FloatArray:
        """(2, window, quantity): the score for a change in each window, and its information."""
        starts, stops = windows
        share = np.clip((self.i[stops] - self.i[starts]) / self.i[-1], 1e-9, 1 - 1e-9)
        scores = self.s[stops] - self.s[starts] - share * self.s[-1]
        return np.array(np.broadcast_arrays(scores, share * (1 - share) * self.i[-1]))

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
        overall = np.maximum(self.ss[-1] / self.i[-1], LEAST_SANDWICH * self.usual)
        return np.asarray(
            ((i[::-1] / self.i[-1]) ** 2 * np.maximum(refitted, i * overall)).sum(axis=0)
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Findings:
    """For each quantity, its most unusual window of bins [start, stop). A shift has start 0."""

    pvalue: FloatArray
    start: IntArray
    stop: IntArray
    inside: FloatArray
    outside: FloatArray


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

    def run(self, sample: list[Sums]) -> Findings:
        """Scan one record's sums, or each subject's."""
        running = [sums.running() for sums in sample]
        found = [_most_unusual(running, windows) for windows, _ in self._kinds]
        sizes, windows = map(np.array, zip(*found, strict=True))
        tails = [
            np.interp(size, _LEVELS, tail)
            for size, (_, tail) in zip(sizes, self._kinds, strict=True)
        ]
        kind = (sizes**2 - _EPISODE_TOLL * np.arange(len(sizes))[:, None]).argmax(axis=0)
        window = windows[kind, :, np.arange(len(kind))].T
        inside, outside = np.mean([sums.estimates(window[:, None]) for sums in running], axis=0)[
            :, 0
        ]
        return Findings(
            pvalue=np.minimum(len(tails) * np.exp(np.min(tails, axis=0)), 1),
            start=window[0],
            stop=window[1],
            inside=inside,
            outside=outside,
        )


def _most_unusual(running: list[Sums], windows: IntArray) -> tuple[FloatArray, IntArray]:
    """For each quantity, the largest standardised score, and its window (2, quantity).

    With several subjects, the error of their mean score is taken from their spread.
    """
    scores, information = np.array([sums.scores(windows) for sums in running]).swapaxes(0, 1)
    if len(running) > 1:
        variance = np.maximum(scores.var(axis=0, ddof=1) / len(running), 1e-300)
        sizes = np.abs(scores.mean(axis=0)) / np.sqrt(variance)
        return sizes.max(axis=0), windows[:, sizes.argmax(axis=0)]
    # The sandwich is costly, so it is worked out only where the plain score is largest.
    plain = scores[0] ** 2 / information[0]
    listed = np.argpartition(plain, -min(_SHORTLIST, len(plain)), axis=0)[-_SHORTLIST:]
    sizes = np.abs(np.take_along_axis(scores[0], listed, axis=0))
    sizes /= np.sqrt(running[0].score_variances(windows[:, listed]))
    return sizes.max(axis=0), windows[:, listed[sizes.argmax(axis=0), np.arange(sizes.shape[1])]]


def _chains(before: FloatArray) -> Iterator[IntArray]:
    """Starts and stops (2, window): the shifts, then the sliding windows of each length.

    `before` counts the rows before each bin.
    """
    bins, rows = len(before) - 1, before[-1]
    least, length = min(_LEAST_ROWS, rows / 4), bins / 2
    starts, stops = np.zeros(bins - 1, dtype=np.intp), np.arange(1, bins)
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
    edges = np.linspace(0, np.pi / 2, 129)
    covered = np.clip(halves[:, None] - edges[:-1], 0, edges[1]).sum(axis=0)
    secants = np.cos(edges[:-1] + edges[1] / 2) ** -2
    crossings = np.exp(-dof / 2 * np.log1p(_LEVELS[:, None] ** 2 * secants / dof)) @ covered
    bound = 2 * len(chains) * stdtr(dof, -_LEVELS) + 2 / np.pi * crossings
    return np.asarray(np.log(np.maximum(bound, 1e-300)))


def _angles(first: FloatArray, last: FloatArray) -> FloatArray:
    """Between each window's score and the next one's, from their ends as shares of the rows."""
    size, overlap = last - first, np.maximum(last[:-1] - first[1:], 0)
    spread = np.sqrt(size * (1 - size))
    correlation = (overlap - size[:-1] * size[1:]) / (spread[:-1] * spread[1:])
    return np.asarray(np.arccos(np.clip(correlation, 0, 1)))
