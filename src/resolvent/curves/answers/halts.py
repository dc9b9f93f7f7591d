"""Series that have stopped: a closed site, or a dead meter.

Curves stuck at an unusual value are never learnt from, as most are outages. Once they have lasted,
they are still the best guess at what comes next.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.types import BoolArray, FloatArray, IntArray
from ..data.table import Table

LASTING = 4  # stuck curves in a row


@dataclass(frozen=True, kw_only=True, eq=False)
class Halts:
    """For each origin: how many curves just before it are stuck, and at which value."""

    lengths: IntArray
    values: FloatArray

    @classmethod
    def before(cls, table: Table, origins: IntArray, lead: int, seen: FloatArray) -> Self:
        """Among the `lead` curves before each origin that are missing or ignored, at least one."""
        curves = table.values[origins[:, None] - np.arange(1, lead + 1)]
        lows, highs = np.fmin.reduce(curves, axis=2), np.fmax.reduce(curves, axis=2)
        values = lows[:, :1]
        lengths = np.cumprod((lows == values) & (highs == values), axis=1).sum(axis=1)
        resumed = ((seen < values) | (seen > values)).any(axis=1)
        return cls(lengths=np.where(resumed, 0, lengths), values=values[:, 0])

    @property
    def lasting(self) -> BoolArray:
        """Whether each is taken to go on."""
        return self.lengths >= LASTING

    def chance_of_ending(self, steps: IntArray) -> FloatArray:
        """Within `steps` more curves, as (steps, origins), if halts have no typical length."""
        ahead = steps[:, None]
        return np.where(self.lasting, ahead / (ahead + self.lengths), 1)
