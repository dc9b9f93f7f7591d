"""The predictors that are known in advance: the calendar and the covariates."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from ...core.state import stored
from ...core.types import BoolArray, FloatArray, IntArray
from ..data.clock import YEAR_DAYS
from ..data.grid import interpolate
from ..data.table import Table, weekday
from .ridge import row_squares
from .screening import covariate_limits, trusted_covariate

_CYCLES = {1 / 24: 24, 1.0: 7, YEAR_DAYS / 12: 12, YEAR_DAYS / 4: 4}  # by days between curves
_UNDATED_CYCLES = (4, 5, 7, 12, 24)
_HARMONICS = 3
_LEAST_YEARS = 1.25  # before a season has come round again, it is not told from a trend
# Knots, as quantiles, by the least number of curves. They crowd where load turns up with heat.
_KNOTS = ((150, (0.15, 0.4, 0.65, 0.85, 0.96)), (40, (0.3, 0.7)), (0, ()))
_BLOCKS_NOW, _BLOCKS_BEFORE = 8, 4  # stretches of a curve over which a covariate is averaged
_LONGEST_HOLE = 1 / 6  # of a curve: a covariate is interpolated this far from a known value


@stored("term of curves")
class Term(NamedTuple):
    """A group of predictors that share a penalty."""

    kind: str
    which: Hashable = None  # a lag, or a covariate's name


INTERCEPT, CYCLE, SEASON, TREND = map(Term, ("intercept", "cycle", "season", "trend"))


def find_cycle(table: Table, curves: FloatArray) -> int:
    """How many curves make a week, a year or the like; 0 if there is no such cycle.

    With no dates, it is the one whose means best explain the changes between `curves`, by BIC.
    """
    if table.clock.days_apart:
        cycle = 5 if table.weekdays_only else _CYCLES.get(table.clock.days_apart, 0)
        return cycle if len(curves) >= 2 * cycle else 0
    rows = table.follows((1,), 0, len(curves))
    cycles = np.array([cycle for cycle in _UNDATED_CYCLES if 3 * cycle <= len(rows)])
    coarse = curves[:, :: _stride(curves)]
    changes = coarse[rows] - coarse[rows - 1]
    changes -= changes.sum(axis=0) / max(len(rows), 1)
    if not cycles.size or not (total := np.vdot(changes, changes)):
        return 0
    starts = cycles.cumsum() - cycles
    members = np.zeros((cycles.sum(), len(rows)))
    members[starts[:, None] + rows % cycles[:, None], np.arange(len(rows))] = 1
    explained = row_squares(members.dot(changes)) / np.maximum(members.sum(axis=1), 1)
    left = np.maximum(1 - np.add.reduceat(explained, starts) / total, 1e-12)
    criterion = len(rows) * np.log(left) + (cycles - 1) * np.log(len(rows))
    return int(cycles[criterion.argmin()]) if criterion.min() < 0 else 0


def _stride(curves: FloatArray) -> int:
    return int(curves.shape[1] // 64 + 1)


def calendar_terms(table: Table, cycle: int, count: int) -> list[Term]:
    """The calendar effects that `count` curves could show."""
    days = table.clock.days_apart
    seasonal = 0 < days < YEAR_DAYS / 24 and count * days >= _LEAST_YEARS * YEAR_DAYS
    return [TREND, *[CYCLE] * bool(cycle), *[SEASON] * seasonal]


def calendar_columns(
    term: Term, table: Table, rows: IntArray, cycle: int, count: int
) -> FloatArray:
    """The columns of one calendar term, for a fit tuned on `count` curves."""
    if term == INTERCEPT:
        return np.ones((len(rows), 1))
    if term == TREND:
        first = int(table.recorded.argmax())
        return (rows[:, None] - (count + first) / 2) / (count - first)
    if term == CYCLE:
        return np.asarray((phase(table, rows, cycle)[:, None] == np.arange(cycle)) - 1 / cycle)
    years = table.clock.days(table.ordinals[rows]) / YEAR_DAYS
    angles = np.outer(2 * np.pi * years, np.arange(1, _HARMONICS + 1))
    return np.hstack([np.sin(angles), np.cos(angles)])


def phase(table: Table, rows: IntArray, cycle: int) -> IntArray:
    """Each row's place in the cycle."""
    return (
        weekday(table.clock, table.ordinals[rows]) if table.clock.days_apart == 1 else rows % cycle
    )


@stored("covariate")
@dataclass(frozen=True, kw_only=True, eq=False)
class Covariate:
    """A covariate as a broken line: itself, and a hinge that opens outward at each knot."""

    name: Hashable
    by_point: bool
    limits: tuple[float, float]  # beyond which a value is wild
    centre: float
    unit: float  # 0 if it has not varied yet, and then only the sign of a change counts
    knots: FloatArray
    means: FloatArray  # of the line and the hinges

    @classmethod
    def of(cls, name: Hashable, values: FloatArray) -> Self:
        """From its `values` on the curves so far."""
        limits = covariate_limits(values)
        values = trusted_covariate(values, np.arange(len(values)), limits)
        by_point = bool(np.any(np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)))
        known = values[:, :: _stride(values)] if by_point else np.fmax.reduce(values, axis=1)
        known = known[~np.isnan(known)]
        if not known.size or not (size := np.ptp(known)):
            centre = known[0] if known.size else 0.0
            none = np.zeros(0)
            return cls(
                name=name,
                by_point=False,
                limits=limits,
                centre=centre,
                unit=0,
                knots=none,
                means=np.zeros(1),
            )
        scaled = (known - known[0]) / size
        standard = np.sort(scaled - scaled.mean()) / scaled.std()
        shares = next(shares for least, shares in _KNOTS if len(values) >= least)
        knots = np.unique(standard[(np.array(shares) * len(standard)).astype(int)])
        knots = knots[(knots > standard[0]) & (knots < standard[-1])]
        return cls(
            name=name,
            by_point=by_point,
            limits=limits,
            centre=known[0] + size * scaled.mean(),
            unit=size * scaled.std(),
            knots=knots,
            means=_broken_line(standard, knots).mean(axis=1),
        )

    @property
    def terms(self) -> list[Term]:
        """Its line, its bends, and its effect on later curves."""
        kinds = ["line", *["bends"] * bool(self.knots.size), "yesterday", "earlier"]
        return [Term(kind, self.name) for kind in kinds]

    def trusted(self, table: Table, rows: IntArray) -> FloatArray:
        """Its values at `rows`, with NaN for those that are wild."""
        return trusted_covariate(table.covariates[self.name], rows, self.limits)

    def records(self, table: Table, stop: int) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Its values up to `stop`, and the least and the greatest before each row, as columns."""
        values = self.trusted(table, np.arange(stop))
        earlier = np.vstack([values[:1], values[:-1]])
        lows, highs = (
            end.accumulate(end.reduce(earlier, axis=1))[:, None] for end in (np.fmin, np.fmax)
        )
        return values, lows, highs

    def is_known(self, table: Table, rows: IntArray) -> BoolArray:
        """Whether each row has enough of its values."""
        return self._filled(table, rows)[1]

    def evaluate(
        self, table: Table, rows: IntArray, lags: tuple[int, ...]
    ) -> tuple[dict[Term, FloatArray], list[FloatArray]]:
        """The columns of its terms, and the curves through which it acts point by point."""
        wanted = (rows - np.array((0, 1, *lags))[:, None]).clip(0)
        distinct, places = np.unique(wanted, return_inverse=True)
        now, before, *earlier = places.reshape(wanted.shape)
        values, known = self._filled(table, distinct)
        standard = (
            (values - self.centre) / self.unit if self.unit else np.sign(values - self.centre)
        )
        shapes = (_broken_line(standard, self.knots) - self.means[:, None, None]) * known[:, None]
        stretches = _averages(shapes, _BLOCKS_NOW)[now]
        whole = _averages(shapes, 1)
        columns = {
            Term("line", self.name): stretches[:, 0],
            Term("bends", self.name): stretches[:, 1:],
            Term("yesterday", self.name): _averages(shapes, _BLOCKS_BEFORE)[before],
            Term("earlier", self.name): np.hstack([whole[one] for one in earlier]),
        }
        flat = {
            term: one.reshape(len(rows), np.prod(one.shape[1:])) for term, one in columns.items()
        }
        return flat, [*shapes[:, now], *shapes[:, before]] if self.by_point else []

    def _filled(self, table: Table, rows: IntArray) -> tuple[FloatArray, BoolArray]:
        values, distance = interpolate(self.trusted(table, rows))
        if self.by_point:
            return values, distance <= max(_LONGEST_HOLE * values.shape[1], 1)
        # The first value keeps a constant exactly as it is, where a mean would round it.
        level = values[:, :1] + (values - values[:, :1]).mean(axis=1, keepdims=True)
        return level, np.isfinite(distance)


def _broken_line(values: FloatArray, knots: FloatArray) -> FloatArray:
    hinges = [np.maximum(values - knot if knot >= 0 else knot - values, 0) for knot in knots]
    return np.stack([values, *hinges])


def _averages(shapes: FloatArray, most: int) -> FloatArray:
    """(shape, row, point) to (row, shape, stretch)."""
    return np.moveaxis(shapes @ _averaging(shapes.shape[-1], most), 0, 1)


@cache
def _averaging(points: int, most: int) -> FloatArray:
    count = min(points, most)
    members = (np.arange(points) * count // points)[:, None] == np.arange(count)
    return np.asarray(members / members.sum(axis=0))
