"""Where the fit lives: the range that the data explore, and the walls around it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.types import BoolArray, FloatArray
from .pilot import JUMP, Pilot
from .steps import Steps

_MARGIN = 1.5  # steps from the data to a wall, which then changes the last point's density by 1%
_FELT = 4.0  # steps, within which a known wall matters
_FARTHEST = 1.5  # widths of the core from its middle; a value further out is no part of the range
_SLACK = 1e-9
# The eigenbasis loses all precision on a return from far beyond where the process goes, as after a
# jump. Such starts show as a run of extreme states that are all followed by long moves inward.
_LONG_RETURN, _RETURN_EVIDENCE = 2.2, 1.5
# Data press against a wall if this many of them lie within this share of a step from their extreme.
# Five times as many then reach five times as far; in a thinning tail, about 1.5 times.
_CROWD, _CROWD_WIDTH, _CROWD_GROWTH = 20, 0.6, 2.8


@dataclass(frozen=True, kw_only=True, eq=False)
class Extent:
    """Three nested ranges, in standard units.

    Attributes:
        core: The states from which steps are used.
        domain: Where the likelihood reflects.
        reported: The fitted range. It also holds jumps' landings, unless they are absurdly far.
        walls: Whether paths reach each end of `domain`.
    """

    core: FloatArray
    domain: tuple[float, float]
    reported: tuple[float, float]
    walls: tuple[bool, bool]

    @classmethod
    def around(cls, steps: Steps, pilot: Pilot, *, jumps: bool, walls: bool, tick: float) -> Self:
        """The extent of `steps`, less the returns from far `jumps`, with any `walls` they show."""
        core, tails, crowded = np.transpose([_side(steps, pilot, side, jumps) for side in (-1, 1)])
        pressed, sizes = (crowded > 0) & walls, _MARGIN * pilot.step_size(core)
        margins = np.where(pressed, tick / 2 + _SLACK, np.clip(tails, sizes / 3, sizes))
        domain = core + margins * [-1, 1]
        seen = np.concatenate([steps.start, steps.end])
        near = seen[np.abs(seen - core.mean()) < _FARTHEST * np.ptp(core)]
        reported = np.where(
            pressed, domain, [min(domain[0], near.min()), max(domain[1], near.max())]
        )
        return cls(core=core, domain=_pair(domain), reported=_pair(reported), walls=_flags(pressed))

    def between(self, walls: FloatArray, pilot: Pilot) -> Self:
        """The same between known walls. One far from the data would only cost resolution."""
        felt = (walls - self.core) * [-1, 1] < _FELT * pilot.step_size(self.core)
        return replace(
            self,
            core=np.clip(self.core, *walls),
            domain=_pair(np.where(felt, walls, self.domain)),
            reported=_pair(walls),
            walls=_flags(felt),
        )

    def within(self, bounds: FloatArray, *, strictly: bool) -> Self:
        """The same, reported no further than `bounds`; `strictly` also stops the likelihood."""
        domain = _pair(np.clip(self.domain, *bounds)) if strictly else self.domain
        return replace(self, domain=domain, reported=_pair(np.clip(self.reported, *bounds)))

    def holds(self, x: FloatArray) -> BoolArray:
        """Whether steps from x are used."""
        return np.asarray((self.core[0] - _SLACK <= x) & (x <= self.core[1] + _SLACK))


def _side(steps: Steps, pilot: Pilot, outward: int, jumps: bool) -> tuple[float, float, bool]:
    """One end of the core, the spread of the outermost states, and whether they meet a wall."""
    height = outward * steps.start
    if not jumps:
        return outward * max(height.max(), (outward * steps.end).max()), np.inf, False
    count = min(len(steps) - 1, len(steps) // 25 + 5 * _CROWD)
    outer = np.argpartition(-height, count)[:count]
    tail = steps[outer[np.argsort(-height[outer], kind="stable")]]
    sizes = np.minimum(pilot.step_size(tail.start), pilot.step_size(tail.end))
    sizes *= np.sqrt(np.maximum(tail.duration, 1))
    returns = np.minimum(outward * (tail.start - tail.end) / sizes, 3 * JUMP)
    evidence = np.cumsum(tail.weight * (returns - _LONG_RETURN))[: max(len(steps) // 25, 2)]
    stranded = int(evidence.argmax()) + 1 if evidence.max() > _RETURN_EVIDENCE else 0
    edge = outward * tail.start[stranded]
    crowds = np.searchsorted(np.cumsum(tail.weight), [_CROWD, 5 * _CROWD]).clip(max=count - 1)
    near, far = edge - outward * tail.start[crowds]
    wall = (
        count > 5 * _CROWD
        and not stranded
        and near < _CROWD_WIDTH * sizes[0]
        and far >= _CROWD_GROWTH * near
    )
    # The last value of a run starts no step.
    beyond = steps[outward * steps.end > edge]
    beyond = beyond[(outward * beyond.start <= edge) & (np.abs(pilot.residuals(beyond)) < JUMP)]
    return outward * float(np.max(outward * beyond.end, initial=edge)), float(near), bool(wall)


def _pair(ends: FloatArray) -> tuple[float, float]:
    return float(ends[0]), float(ends[1])


def _flags(ends: BoolArray) -> tuple[bool, bool]:
    return bool(ends[0]), bool(ends[1])
