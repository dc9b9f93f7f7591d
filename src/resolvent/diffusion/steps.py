"""The steps of a series, and their reduction to a table of counts when there are very many."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.types import BoolArray, FloatArray, IntArray
from .axis import Axis
from .generator import Function

GOLDEN = (5**0.5 - 1) / 2  # its multiples fill the unit interval most evenly

_LEAST_BINNED = 30_000  # steps of one duration; fewer would not share many cells
_BLOCK = 1 << 16  # steps binned at once, so that temporaries stay in the cache
_LOOKUP = 1 << 16
_REACH = 6  # in standard deviations; longer moves are kept as they are
_MOST_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Steps:
    """Moves from `start` to `end` in time `duration`, each seen `weight` times."""

    start: FloatArray
    end: FloatArray
    duration: FloatArray
    weight: FloatArray

    @classmethod
    def between(cls, values: FloatArray, intervals: FloatArray) -> Self:
        """The steps within runs; `intervals` are infinite where a run starts."""
        steps = cls(values[:-1], values[1:], intervals[1:], np.broadcast_to(1.0, len(values) - 1))
        within = np.isfinite(steps.duration)
        return steps if within.all() else steps[within]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The steps of all `parts`."""
        columns = zip(*((p.start, p.end, p.duration, p.weight) for p in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: slice | IntArray | BoolArray) -> Self:
        return type(self)(self.start[rows], self.end[rows], self.duration[rows], self.weight[rows])

    def thinned(self, most: int) -> Self:
        """At most `most` of the steps, evenly spread but in step with no cycle."""
        if len(self) <= most:
            return self
        places = np.arange(most)
        return self[((places + places * GOLDEN % 1) * (len(self) / most)).astype(np.intp)]


def binned(steps: Steps, step_size: Function) -> Steps:
    """The same steps, with those that share a duration and a small cell counted together.

    `step_size` is the rough standard deviation of a step of unit duration. Cells narrow as the
    steps grow in number, so that their width moves σ by under a fifth of its standard error.
    """
    if len(steps) < _LEAST_BINNED:
        return steps
    sample = steps.thinned(_LEAST_BINNED).duration
    durations, counts = np.unique(sample, return_counts=True)
    parts = []
    for duration in durations[counts * len(steps) / len(sample) >= _LEAST_BINNED]:
        same = steps.duration == duration
        chosen, steps = (steps, steps[:0]) if same.all() else (steps[same], steps[~same])
        parts += _count_in_cells(chosen, step_size)
    return Steps.joined([*parts, steps])


def _count_in_cells(steps: Steps, step_size: Function) -> list[Steps]:
    duration, fineness = steps.duration[0], min(1 / 8, 1.3 * len(steps) ** -0.25)
    lowest, highest = float(steps.start.min()), float(steps.start.max())
    fine = np.linspace(lowest, highest, _LOOKUP + 1)
    widths = fineness * np.sqrt(duration) * np.asarray(step_size(fine))
    count = int(np.clip((highest - lowest) * np.mean(1 / widths), 128, _MOST_ROWS))
    z = Axis.even_in((lowest, highest), step_size).locate(fine)
    _, firsts, row_at = np.unique(
        np.minimum((z + 1) / 2 * count, count - 1).astype(np.intp), True, True
    )
    edges = np.append(fine[firsts], highest)
    centres, widths = (edges[1:] + edges[:-1]) / 2, widths[firsts]
    columns = 2 * int(_REACH / fineness)
    counts, beyond = np.zeros(len(centres) * columns), []
    for first in range(0, len(steps), 4 * _BLOCK):
        cells = []
        for at in range(first, min(first + 4 * _BLOCK, len(steps)), _BLOCK):
            block = steps[at : at + _BLOCK]
            row = row_at.take(((block.start - lowest) * (_LOOKUP / (highest - lowest))).astype(int))
            column = (block.end - block.start) / widths.take(row) + columns / 2
            if (far := (column < 0) | (column >= columns)).any():
                beyond.append(block[far])
                row, column = row[~far], column[~far]
            cells.append(row * columns + column.astype(np.intp))
        counts += np.bincount(np.concatenate(cells), minlength=len(counts))
    rows, offsets = np.divmod(np.flatnonzero(counts), columns)
    ends = centres[rows] + (offsets + 0.5 - columns / 2) * widths[rows]
    ends = _fold(ends, min(lowest, steps.end.min()), max(highest, steps.end.max()))
    return [Steps(centres[rows], ends, np.full(len(rows), duration), counts[counts > 0]), *beyond]


def _fold(x: FloatArray, lowest: float, highest: float) -> FloatArray:
    """A cell's centre may lie just outside the data, and so beyond a wall: reflect it."""
    return np.asarray(2 * np.clip(x, lowest, highest) - x)
