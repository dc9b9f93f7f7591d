"""Series that have stopped: a closed site, a dead meter, or a site that now shuts at weekends.

Curves stuck at an unusual value are never learnt from, as most are outages. Once they have lasted,
or have come back in every cycle, they are still the best guess at what comes next.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.types import BoolArray, FloatArray, IntArray
from ..data.table import Table
from ..estimators.screening import uncoded
from ..estimators.terms import phase

_LASTING, _RECURRING = 4, 3  # stuck curves in a row, and at one place of the cycle


@dataclass(frozen=True, kw_only=True, eq=False)
class Halts:
    """The stuck curves that lead up to each forecast. Each field is (steps, origins).

    Attributes:
        recurring: Whether they are a cycle apart, and not in a row.
        turns: How many more would have to follow, to reach the forecast's curve.
    """

    lengths: IntArray
    values: FloatArray
    recurring: BoolArray
    turns: IntArray

    @classmethod
    def before(
        cls, table: Table, origins: IntArray, steps: int, seen: FloatArray, cycle: int
    ) -> Self | None:
        """Among the curves that `table` ignores; None if none of those is stuck."""
        (rows,) = (table.recorded & ~table.present).nonzero()
        curves = uncoded(table.values[rows])
        lows = np.fmin.reduce(curves, axis=1)
        stuck = lows == np.fmax.reduce(curves, axis=1)
        if not stuck.any():
            return None
        levels, ahead = np.full(len(table), np.nan), np.arange(steps)[:, None]
        levels[rows[stuck]] = lows[stuck]
        in_a_row, value = _repeats(levels, origins - 1, 1)
        in_a_row[_has_moved(seen, value)] = 0

        cycle = cycle or len(table)
        levels[rows[table.missing_before(rows) >= cycle - 1]] = np.nan  # a long halt is no habit
        targets, turns = origins + ahead, ahead // cycle + 1
        latest = targets - turns * cycle
        lengths, values = _repeats(levels, latest, cycle)
        lengths[0, _has_moved(seen, values[0])] = 0
        aligned = phase(table, latest.clip(0), cycle) == phase(table, targets, cycle)
        recurring = aligned & (lengths >= _RECURRING) & (in_a_row < _LASTING)
        return cls(
            lengths=np.where(recurring, lengths, in_a_row),
            values=np.where(recurring, values, value),
            recurring=recurring,
            turns=np.where(recurring, turns, ahead + 1),
        )

    @property
    def lasting(self) -> BoolArray:
        """Whether each is taken to go on."""
        return self.recurring | (self.lengths >= _LASTING)

    @property
    def chance_of_ending(self) -> FloatArray:
        """By each forecast's curve, if halts have no typical length."""
        return np.where(self.lasting, self.turns / (self.turns + self.lengths), 1)


def _repeats(levels: FloatArray, rows: IntArray, stride: int) -> tuple[IntArray, FloatArray]:
    """How many levels, `stride` apart, are the same up to each of `rows`; and that level."""
    values, lengths = levels[rows.clip(0)], np.zeros(rows.shape, dtype=int)
    while (same := (rows >= 0) & (levels[rows.clip(0)] == values)).any():
        lengths += same
        rows = np.where(same, rows - stride, -1)
    return lengths, values


def _has_moved(seen: FloatArray, values: FloatArray) -> BoolArray:
    return np.asarray((np.abs(seen - values[:, None]) > 0).any(axis=1))
