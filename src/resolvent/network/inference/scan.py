"""A scan over windows of time for one in which a quantity differs from the rest.

The quantity is a ratio of sums over bins, such as a regression slope. The windows are every start
of the record (a lasting shift) and sliding windows of many lengths (an episode).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, owens_t, stdtr

from ...core.types import FloatArray, IntArray

# A sum of fewer products is too far from normal, and too weak to find anything.
_LEAST_ROWS = 20
_LENGTH_RATIO, _STEPS_A_WINDOW = 1.5, 5
# Shifts get this share of the level, and episodes the rest.
_SHIFT_SHARE = 0.5
# An episode has one more end to choose, so it is reported only if it gains this much in z**2.
_EPISODE_TOLL = 8.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Sums:
    """Arrays (bin, quantity). The quantity in a window is ``sum(total) / sum(information)``."""

    total: FloatArray
    information: FloatArray
    variance: FloatArray  # of `total`, were the quantity constant


@dataclass(frozen=True, kw_only=True, eq=False)
class Findings:
    """For each quantity, its most unusual window of bins [start, stop). A shift has start 0."""

    pvalue: FloatArray
    start: IntArray
    stop: IntArray
    inside: FloatArray
    outside: FloatArray


class Scan:
    """The windows over bins with these numbers of rows."""

    def __init__(self, counts: FloatArray) -> None:
        self._before = before = np.concatenate([[0], np.cumsum(counts)])
        bins, rows = len(counts), before[-1]
        chains = [(np.zeros(bins - 1, dtype=np.intp), np.arange(1, bins))]
        length = bins / 2
        while length >= max(1, _LEAST_ROWS * bins / rows):
            starts = np.arange(1, bins - round(length), max(1, round(length / _STEPS_A_WINDOW)))
            chains.append((starts, starts + round(length)))
            length /= _LENGTH_RATIO
        least = min(_LEAST_ROWS, rows / 4)
        self._chains = []
        for starts, stops in chains:
            size = before[stops] - before[starts]
            if (kept := (size >= least) & (rows - size >= least)).any():
                self._chains.append((starts[kept], stops[kept]))
        self._starts, self._stops = map(np.concatenate, zip(*self._chains, strict=True))

    def _split(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Sums inside and outside each window."""
        running = np.concatenate([np.zeros_like(values[:1]), np.cumsum(values, axis=0)])
        inside = running[self._stops] - running[self._starts]
        return inside, running[-1] - inside

    def _contrast(self, sums: Sums) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """For each window: the quantity inside and outside it, the score, and its variance."""
        inside, outside = self._split(sums.total)
        held, rest = (
            np.maximum(one, 1e-9 * sums.information.sum(axis=0))
            for one in self._split(sums.information)
        )
        near, far = self._split(sums.variance)
        share = held / (held + rest)
        score = (1 - share) * inside - share * outside
        return inside / held, outside / rest, score, (1 - share) ** 2 * near + share**2 * far

    def run(self, sample: list[Sums]) -> Findings:
        """Scan one record, or the mean of several subjects with their spread as its error."""
        contrasts = np.array([self._contrast(sums) for sums in sample])
        inside, outside, score, variance = contrasts.mean(axis=0)
        if len(sample) > 1:
            variance = contrasts[:, 2].var(axis=0, ddof=1) / len(sample)
        size = np.abs(score) / np.sqrt(np.maximum(variance, 1e-300))

        episode = self._starts > 0
        dof = len(sample) - 1
        shifts, episodes = self._chains[:1], self._chains[1:]
        pvalue = self._tail(size[~episode].max(axis=0), shifts, dof) / _SHIFT_SHARE
        if episodes:
            rare = self._tail(size[episode].max(axis=0), episodes, dof) / (1 - _SHIFT_SHARE)
            pvalue = np.minimum(pvalue, rare)
        best = (size**2 - _EPISODE_TOLL * episode[:, None]).argmax(axis=0)
        chosen = best, np.arange(len(best))
        return Findings(
            pvalue=np.minimum(pvalue, 1),
            start=self._starts[best],
            stop=self._stops[best],
            inside=inside[chosen],
            outside=outside[chosen],
        )

    def _tail(
        self, largest: FloatArray, chains: list[tuple[IntArray, IntArray]], dof: int
    ) -> FloatArray:
        """Hunter's (1976) bound on the chance that any window's |z| exceeds `largest`.

        Along a chain of overlapping windows, it is the chance for the first plus that of each
        upward crossing between neighbours.
        """
        slopes = np.concatenate([self._half_angle_tangents(*chain) for chain in chains])
        levels = np.linspace(0, 37, 149)
        z = -ndtri(np.maximum(stdtr(dof, -largest), 1e-300)) if dof else largest
        crossings = 4 * owens_t(levels[:, None], slopes).sum(axis=1)
        bound = np.maximum(2 * len(chains) * ndtr(-levels) + crossings, 1e-300)
        return np.asarray(np.exp(np.interp(z, levels, np.log(bound))))

    def _half_angle_tangents(self, starts: IntArray, stops: IntArray) -> FloatArray:
        """``sqrt((1 - r) / (1 + r))`` for the correlation r of each window's score with the next."""
        first, last = (self._before[ends] / self._before[-1] for ends in (starts, stops))
        size, overlap = last - first, np.maximum(last[:-1] - first[1:], 0)
        spread = np.sqrt(size * (1 - size))
        r = np.clip((overlap - size[:-1] * size[1:]) / (spread[:-1] * spread[1:]), 0, 1)
        return np.asarray(np.sqrt((1 - r) / (1 + r)))
