"""A series that was measured with error, as the two filters take it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...core.types import BoolArray, FloatArray
from ..transition.steps import Steps
from .extent import Extent
from .markov import LEAST_JUMP_SHARE, MOST_JUMP_SHARE
from .pilot import JUMP, Pilot

_PIECE = 20_000  # values filtered at once; the step between two pieces is lost


@dataclass(frozen=True, kw_only=True, eq=False)
class Observations:
    """Values in standard units, with a rough value of their error."""

    values: FloatArray
    intervals: FloatArray  # infinite where a run starts
    jumped: BoolArray  # whether the step to each value looks like a jump
    jump_share: float
    error: float
    estimated: bool  # whether the last parameter is the log of the error over `error`

    @classmethod
    def of(
        cls,
        values: FloatArray,
        intervals: FloatArray,
        pilot: Pilot,
        extent: Extent,
        *,
        error: float,
        estimated: bool,
    ) -> Self:
        """The values that are within reach of the domain; a run ends at any other."""
        lower, upper = extent.domain
        lowest, highest = np.where(
            extent.walls, [lower - JUMP * error, upper + JUMP * error], extent.core
        )
        near = (lowest <= values) & (values <= highest)
        intervals = np.where(np.roll(near, 1), intervals, np.inf)[near]
        values = values[near]
        durations = np.minimum(intervals[1:], 1e6)
        surprise = pilot.residuals(Steps(values[:-1], values[1:], durations, durations))
        jumped = np.append(False, np.abs(surprise) > JUMP)
        return cls(
            values=values,
            intervals=intervals,
            jumped=jumped,
            # As many jumps again are too small to stand out.
            jump_share=float(np.clip(2 * jumped.mean(), LEAST_JUMP_SHARE, MOST_JUMP_SHARE)),
            error=error,
            estimated=estimated,
        )

    def split(self, parameters: FloatArray) -> tuple[FloatArray, float]:
        """A likelihood's parameters as the form's, and the error."""
        if not self.estimated:
            return parameters, self.error
        return parameters[:-1], self.error * float(np.exp(parameters[-1]))

    def pieces(self) -> Iterator[Self]:
        """Stretches that are short enough to filter in little memory, each starting a run."""
        for rows in np.array_split(np.arange(len(self.values)), -(-len(self.values) // _PIECE)):
            intervals = np.append(np.inf, self.intervals[rows[1:]])
            yield replace(
                self, values=self.values[rows], intervals=intervals, jumped=self.jumped[rows]
            )
