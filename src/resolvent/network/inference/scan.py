"""A scan over windows of time for one in which a quantity differs from the rest.

The quantity is a ratio of sums over bins, such as a regression slope. The windows are every start
of the record (a lasting shift) and sliding windows of many lengths (an episode). Each of the two
kinds gets half of the test's level.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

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
_LEVELS = np.geomspace(0.5, 1000, 300)
_NORMAL_DOF = 1e9

Chain: TypeAlias = tuple[IntArray, IntArray]  # the starts and stops of overlapping windows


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
        before = np.concatenate([[0], np.cumsum(counts)])
        shifts, *episodes = chains = list(_chains(before))
        self._starts, self._stops = map(np.concatenate, zip(*chains, strict=True))
        dof = subjects - 1 or _NORMAL_DOF
        self._shift_tail = _log_tail([shifts], before, dof)
        self._episode_tail = (
            _log_tail(episodes, before, dof) if episodes else np.zeros(len(_LEVELS))
        )

    def _split(self, values: FloatArray) -> FloatArray:
        """(2, window, quantity): sums inside and outside each window."""
        running = np.concatenate([np.zeros_like(values[:1]), np.cumsum(values, axis=0)])
        inside = running[self._stops] - running[self._starts]
        return np.stack([inside, running[-1] - inside])

    def _contrast(self, sums: Sums) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """For each window: the quantity inside and outside it, the score, and its variance.

        The squares of the scores give a safe variance, but one that a real change inflates. Those
        of the scores refitted in the window are used instead, as far as its effective number of
        rows allows, and never below what the whole record suggests.
        """
        s, ss, si = self._split(sums.s), self._split(sums.ss), self._split(sums.si)
        i = np.maximum(self._split(sums.i), 1e-9 * sums.i.sum(axis=0))
        ii, change = self._split(sums.ii), s / i
        trust = np.maximum(1 - _EFFECTIVE_ROWS * ii / i**2, 0)
        refitted = ss - trust * change * (2 * si - change * ii)
        overall = np.maximum(sums.ss.sum(axis=0) / sums.i.sum(axis=0), LEAST_SANDWICH * sums.usual)
        variance = np.maximum(refitted, i * overall)
        share = i[::-1] / i.sum(axis=0)
        score = share[0] * s[0] - share[1] * s[1]
        return *(sums.level + change), score, (share**2 * variance).sum(axis=0)

    def run(self, sample: list[Sums]) -> Findings:
        """With several subjects, the error of their mean score is taken from their spread."""
        contrasts = np.array([self._contrast(sums) for sums in sample])
        inside, outside, score, variance = contrasts.mean(axis=0)
        if len(sample) > 1:
            variance = contrasts[:, 2].var(axis=0, ddof=1) / len(sample)
        size = np.abs(score) / np.sqrt(np.maximum(variance, 1e-300))

        episode = self._starts > 0
        shifted = np.interp(size[~episode].max(axis=0), _LEVELS, self._shift_tail)
        passing = np.interp(size[episode].max(axis=0, initial=0), _LEVELS, self._episode_tail)
        best = (size**2 - _EPISODE_TOLL * episode[:, None]).argmax(axis=0)
        chosen = best, np.arange(len(best))
        return Findings(
            pvalue=np.minimum(2 * np.exp(np.minimum(shifted, passing)), 1),
            start=self._starts[best],
            stop=self._stops[best],
            inside=inside[chosen],
            outside=outside[chosen],
        )


def _chains(before: FloatArray) -> Iterator[Chain]:
    """The shifts, then the sliding windows of each length. `before` counts the rows before a bin."""
    bins, rows = len(before) - 1, before[-1]
    least, length = min(_LEAST_ROWS, rows / 4), bins / 2
    starts, stops = np.zeros(bins - 1, dtype=np.intp), np.arange(1, bins)
    while True:
        size = before[stops] - before[starts]
        if (kept := (size >= least) & (rows - size >= least)).any():
            yield starts[kept], stops[kept]
        if length < max(1, _LEAST_ROWS * bins / rows):
            return
        starts = np.arange(1, bins - round(length), max(1, round(length / _STEPS_A_WINDOW)))
        stops, length = starts + round(length), length / _LENGTH_RATIO


def _log_tail(chains: list[Chain], before: FloatArray, dof: float) -> FloatArray:
    """Hunter's (1976) bound on the chance that any window's |t| exceeds each of `_LEVELS`.

    Along a chain it is the chance for the first window, plus that of each upward crossing between
    neighbours. For scores at an angle a, that is ``(2/pi) int_0^(a/2) (1 + t**2 / (dof cos(x)**2))
    ** (-dof/2) dx``.
    """
    halves = (
        np.concatenate([_angles(*(before[ends] / before[-1] for ends in one)) for one in chains])
        / 2
    )
    edges = np.linspace(0, np.pi / 2, 129)
    covered = np.clip(halves[:, None] - edges[:-1], 0, edges[1]).sum(axis=0)
    secants = np.cos(edges[:-1] + edges[1] / 2) ** -2
    crossings = np.exp(-dof / 2 * np.log1p(_LEVELS[:, None] ** 2 * secants / dof)) @ covered
    bound = 2 * len(chains) * stdtr(dof, -_LEVELS) + 2 / np.pi * crossings
    return np.log(np.maximum(bound, 1e-300))


def _angles(first: FloatArray, last: FloatArray) -> FloatArray:
    """Between each window's score and the next one's, from their ends as shares of the rows."""
    size, overlap = last - first, np.maximum(last[:-1] - first[1:], 0)
    spread = np.sqrt(size * (1 - size))
    return np.arccos(np.clip((overlap - size[:-1] * size[1:]) / (spread[:-1] * spread[1:]), 0, 1))
