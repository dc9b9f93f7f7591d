"""Where the fit lives: the range that the data explore, and the walls around it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.errors import DataError
from ..core.types import BoolArray, FloatArray
from .pilot import JUMP, Pilot
from .steps import Steps

_MARGIN = 1.5  # steps from the data to a wall, which then changes the last point's density by 1%
# The eigenbasis loses all precision on a return from far beyond where the process goes, as after a
# jump. Such starts show as a run of extreme states that are all followed by long moves inward.
_LONG_RETURN, _RETURN_EVIDENCE = 2.2, 1.5
# Data press against a wall if this many of them lie within this share of a step from their extreme.
# Five times as many then reach five times as far; in a thinning tail, about 1.5 times.
_CROWD, _CROWD_WIDTH, _CROWD_GROWTH = 20, 0.6, 2.8


@dataclass(frozen=True, kw_only=True)
class Extent:
    """Three nested ranges, in standard units.

    Attributes:
        core: The states from which steps are used.
        domain: Where the likelihood reflects.
        reported: The fitted range. It also holds jumps' landings, unless they are absurdly far.
        walls: Whether paths reach each end of `domain`.
    """

    core: tuple[float, float]
    domain: tuple[float, float]
    reported: tuple[float, float]
    walls: tuple[bool, bool]

    @classmethod
    def of(
        cls,
        steps: Steps,
        pilot: Pilot,
        given: FloatArray | None,
        unit_interval: tuple[float, float],
        *,
        jumps: bool,
        find_walls: bool,
        bounded: bool,
        noisy: bool,
        tick: float,
    ) -> Self:
        """The extent of `steps`, between the `given` walls if there are any.

        With `jumps`, the returns from far ones are left out. Data that are all positive,
        or all in `unit_interval` (the user's 0 and 1), are reported no further, and if `bounded`
        the likelihood stops there too: a known σ or a family may mean nothing beyond.
        """
        seen = np.array(
            [min(steps.start.min(), steps.end.min()), max(steps.start.max(), steps.end.max())]
        )
        core, tails, crowded = np.transpose([_side(steps, pilot, side, jumps) for side in (-1, 1)])
        walls, sizes = (crowded > 0) & find_walls, pilot.step_size(core)
        margins = np.where(
            walls, tick / 2 + 1e-9, np.clip(tails, _MARGIN / 3 * sizes, _MARGIN * sizes)
        )
        domain = core + margins * [-1, 1]
        reach = np.clip(seen, *(core + np.ptp(core) * np.array([-1, 1])))
        reported = np.array([min(domain[0], reach[0]), max(domain[1], reach[1])])
        if given is not None:
            if not noisy and (seen[0] < given[0] - 1e-9 or seen[1] > given[1] + 1e-9):
                raise DataError(
                    "The series has values outside `domain`. Widen it, or leave it out."
                )
            # A wall far beyond the data plays no part, and would only cost resolution.
            walls = np.abs(given - core) < 4 * sizes
            walls |= np.array([given[0] > core[0], given[1] < core[1]])
            domain, reported = np.where(walls, given, domain), given
            core = np.clip(core, *given)
        else:
            reported = _natural(reported, seen, unit_interval)
            domain = _natural(domain, seen, unit_interval) if bounded else domain
        return cls(
            core=_pair(core),
            domain=_pair(domain),
            reported=_pair(reported),
            walls=(bool(walls[0]), bool(walls[1])),
        )

    def holds(self, x: FloatArray) -> BoolArray:
        """Whether steps from x are used."""
        return np.asarray((self.core[0] - 1e-9 <= x) & (x <= self.core[1] + 1e-9))


def _side(steps: Steps, pilot: Pilot, outward: int, jumps: bool) -> tuple[float, float, bool]:
    """One end of the core, how far the outermost states spread, and whether they press on a wall."""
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


def _natural(ends: FloatArray, seen: FloatArray, unit: tuple[float, float]) -> FloatArray:
    if seen[0] < unit[0]:
        return ends
    upper = min(ends[1], (seen[1] + unit[1]) / 2) if seen[1] <= unit[1] else ends[1]
    return np.array([max(ends[0], (seen[0] + unit[0]) / 2), upper])


def _pair(ends: FloatArray) -> tuple[float, float]:
    return float(ends[0]), float(ends[1])
