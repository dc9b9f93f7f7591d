"""Curves side by side, a row for every step of time, with their covariates."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ...core.errors import DataError
from ...core.limits import MAX_VALUES, check_limit
from ...core.types import BoolArray, FloatArray, IntArray
from ...core.words import label, listed
from .calendar import Holidays, holiday_covariates
from .clock import Clock
from .grid import Grid

UNNAMED = "value"

_LEAST_SEEN = 0.2  # of its points: a curve with fewer is missing, not rebuilt
_MOST_EMPTY = 100  # missing curves for each that is there; more come from a mistyped time
_LONGEST_CLOSURE = 5  # weekdays with no row that still count as one step
_NO_CELLS = np.zeros((0, 2), dtype=int)
_NO_LABELS = pd.Index(np.zeros(0, dtype=int))


@dataclass(frozen=True, kw_only=True, eq=False)
class Addition:
    """Some curves, by their rising ordinals. A covariate is (curves, 1) or (curves, points)."""

    ordinals: IntArray
    values: FloatArray | None = None
    covariates: Mapping[Hashable, FloatArray] = field(default_factory=dict)
    runs: IntArray | None = None
    labels: "pd.Index[Any] | None" = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    """All that is known. A missing curve is a row of NaN, and so is one that is still to come.

    Attributes:
        name: What the values measure.
        runs: No lag joins two rows that differ in this.
        counts: How many of each row's points have a value.
        labelled: The ordinals that the user's own `labels` belong to.
        ignored: The (row, point) pairs whose values are taken as missing. A fit finds them anew.
        past: The covariates that are known only as far as the curves are.
        categories: For each covariate that is one, the word that each of its numbers stands for.
        twins: The rows that share a point with another.
    """

    name: str
    grid: Grid
    clock: Clock
    ordinals: IntArray
    values: FloatArray
    covariates: Mapping[Hashable, FloatArray]
    runs: IntArray
    counts: IntArray
    labelled: IntArray
    labels: "pd.Index[Any]"
    ignored: IntArray = field(default_factory=lambda: _NO_CELLS)
    past: tuple[Hashable, ...] = ()
    categories: Mapping[Hashable, Mapping[int, str]] = field(default_factory=dict)
    holidays: Holidays | None = None
    twins: pd.DataFrame | None = None

    @classmethod
    def empty(cls, name: str, grid: Grid, clock: Clock) -> Self:
        """A table with no rows yet."""
        none = np.zeros(0, dtype=int)
        return cls(
            name=name,
            grid=grid,
            clock=clock,
            ordinals=none,
            values=np.zeros((0, len(grid))),
            covariates={},
            runs=none,
            counts=none,
            labelled=none,
            labels=_NO_LABELS,
        )

    def __len__(self) -> int:
        return len(self.ordinals)

    @cached_property
    def stop(self) -> int:
        """The row after the last finished curve: the first to be forecast."""
        (started,) = self.counts.nonzero()
        if not started.size:
            return 0
        return int(started[-1]) + int(not np.isnan(self.values[started[-1], -1]))

    @property
    def seen(self) -> FloatArray:
        """The values so far of an unfinished last curve."""
        known = (~np.isnan(self.values[self.stop : self.stop + 1])).nonzero()[1]
        return self.values[self.stop, : known[-1] + 1] if known.size else np.zeros(0)

    @property
    def future_covariates(self) -> list[Hashable]:
        """Those that a forecast must be given."""
        return [name for name in self.covariates if name not in self.past]

    @cached_property
    def predictors(self) -> Mapping[Hashable, FloatArray]:
        """What is known before each row: covariates, the `past` ones a row late, and holidays."""
        found = dict(self.covariates)
        for name in self.past:
            found[name] = np.insert(found[name][:-1], 0, np.nan, axis=0)
        if self.holidays is not None:
            found |= holiday_covariates(self.holidays, self.clock, self.ordinals)
        return found

    @property
    def starts_late(self) -> bool:
        """Whether the first curve lacks its beginning, and so is left out."""
        return bool(self.counts[0] and np.isnan(self.values[0, 0]))

    @cached_property
    def recorded(self) -> BoolArray:
        """The finished curves with enough points to be used."""
        recorded = self.counts >= _LEAST_SEEN * len(self.grid)
        recorded[0] &= not self.starts_late
        recorded[self.stop :] = False
        return np.asarray(recorded)

    @cached_property
    def present(self) -> BoolArray:
        """Those that still have enough without the ignored ones."""
        if not len(self.ignored):
            return self.recorded
        left = self.counts - np.bincount(self.ignored[:, 0], minlength=len(self))
        return np.asarray(self.recorded & (left >= _LEAST_SEEN * len(self.grid)))

    def ignoring(self, cells: IntArray = _NO_CELLS) -> Self:
        """The table in which just these (row, point) pairs are ignored."""
        return replace(self, ignored=cells) if len(cells) or len(self.ignored) else self

    def trusted(self, start: int, stop: int) -> FloatArray:
        """The values of a range of rows, with NaN for those ignored. Do not write to them."""
        values = self.values[start:stop]
        if len(self.ignored):
            rows, points = self.ignored.T
            values, within = values.copy(), (start <= rows) & (rows < stop)
            values[rows[within] - start, points[within]] = np.nan
        return values

    @cached_property
    def weekdays_only(self) -> bool:
        """Whether the curves are daily, and none falls on a weekend."""
        return _weekdays_only(self.clock, self.ordinals[self.counts > 0])

    @cached_property
    def _unbroken(self) -> bool:
        return bool(self.present[: self.stop].all() and self.runs[0] == self.runs[-1])

    def present_before(self, stop: int) -> IntArray | slice:
        """The rows up to `stop` that are present."""
        return slice(stop) if self._unbroken else self.present[:stop].nonzero()[0]

    def follows(self, lags: tuple[int, ...], start: int, stop: int) -> IntArray:
        """The rows in a range that are present, as are their `lags`, all within one run."""
        rows = np.arange(max(start, lags[-1]), stop)
        if self._unbroken and stop <= self.stop:
            return rows
        earlier = rows[:, None] - np.array((0, *lags))
        whole = self.present[earlier].all(axis=1) & (self.runs[rows] == self.runs[earlier[:, -1]])
        return np.asarray(rows[whole])

    def missing_before(self, rows: IntArray) -> IntArray:
        """How many missing curves come just before each of `rows`."""
        (present,) = self.present.nonzero()
        return np.asarray(rows - 1 - present[present.searchsorted(rows) - 1])

    def names(self, rows: Any) -> "pd.Index[Any]":
        """The labels of `rows`: the user's if all have one, or else the clock's."""
        ordinals = self.ordinals[rows]
        if len(self.labelled) and np.isin(ordinals, self.labelled).all():
            return self.labels.take(np.searchsorted(self.labelled, ordinals)).rename("curve")
        if len(self.labelled) and self.clock.cuts:  # working days, which go on after the last
            known = np.searchsorted(self.labelled, ordinals, side="right") - 1
            later = (ordinals - self.labelled[known]) * self.clock.size
            dates = self.labels[known]
            days = dates.tz_localize(None).to_numpy().astype("M8[D]")
            return pd.DatetimeIndex(dates + (np.busday_offset(days, later) - days), name="curve")
        return self.clock.names(ordinals).rename("curve")

    @property
    def is_numbered(self) -> bool:
        """Whether curves have only numbers, which need the word "curve" before them."""
        return self.clock.kind == "row" and not isinstance(self.labels, pd.DatetimeIndex)

    def with_labels(self, ordinals: IntArray, labels: "pd.Index[Any]") -> Self:
        """The table in which these curves, which may be still to come, have these labels."""
        labelled, labels = self._labels_with(Addition(ordinals=ordinals, labels=labels))
        return replace(self, labelled=labelled, labels=labels)

    @property
    def next_moment(self) -> float | None:
        """That of the first curve to be forecast; None if the curves have no times."""
        return None if self.clock.kind == "row" else float(self.moments(np.array([self.stop]))[0])

    def moments(self, rows: IntArray) -> FloatArray:
        """When these rows' curves start, in curves, on a scale that series share."""
        ordinals, clock = self.first_ordinals(int(rows.max()) + 1)[rows], self.clock
        if clock.kind == "number" and not isinstance(clock.anchor, pd.TimedeltaIndex):
            return np.asarray(clock.names(ordinals) / (clock.step * clock.size), dtype=float)
        return clock.days(ordinals) / clock.days_apart if clock.days_apart else ordinals * 1.0

    def extended(self, count: int) -> Self:
        """The table with at least `count` rows."""
        if count <= len(self):
            return self
        return self.merged(Addition(ordinals=self.first_ordinals(count)[len(self) :]))

    def first_ordinals(self, count: int) -> IntArray:
        """The ordinals of the first `count` rows, some of which may be still to come."""
        later = self.ordinals[-1] + np.arange(1, 2 * (count - len(self)) + 3)
        if self.weekdays_only:
            later = later[_is_weekday(self.clock, later)]
        return np.concatenate([self.ordinals, later])[:count]

    def merged(self, addition: Addition) -> Self:
        """The table with what `addition` adds or revises. Its NaN erase nothing."""
        ordinals = self._ordinals_with(addition)
        old, new = _Placing(ordinals, self.ordinals), _Placing(ordinals, addition.ordinals)
        values = new.over(old.spread(self.values), addition.values)
        covariates = {name: old.spread(one) for name, one in self.covariates.items()}
        for name, one in addition.covariates.items():
            blank = covariates.get(name, np.full((len(ordinals), one.shape[1]), np.nan))
            if one.shape[1] not in (1, blank.shape[1]):
                raise DataError(
                    f"Covariate {name!r} has {one.shape[1]} values for each curve, but the fit "
                    f"had {blank.shape[1]}. Give it as before."
                )
            covariates[name] = new.over(blank, one)
        counts, runs = np.zeros((2, len(ordinals)), dtype=int)
        counts[old.rows], runs[old.rows] = self.counts[old.kept], self.runs[old.kept]
        counts[new.rows] = values.shape[1] - np.isnan(values[new.rows]).sum(axis=1)
        if addition.runs is not None:
            runs[new.rows] = addition.runs[new.kept]
        labelled, labels = self._labels_with(addition)
        return replace(
            self,
            ordinals=ordinals,
            values=values,
            covariates=covariates,
            runs=np.maximum.accumulate(runs),
            counts=counts,
            labelled=labelled,
            labels=labels,
            ignored=_NO_CELLS,
        )

    def agrees_until(self, other: Self, stop: int) -> int:
        """How many of the first `stop` rows are the same in both tables."""
        same = (self.ordinals[:stop] == other.ordinals[:stop]) & (
            self.recorded[:stop] == other.recorded[:stop]
        )
        pairs = [(one, other.covariates[name]) for name, one in self.covariates.items()]
        for mine, theirs in [(self.values, other.values), *pairs]:
            # As bits, so that NaN equals NaN.
            same &= (mine[:stop].view(np.int64) == theirs[:stop].view(np.int64)).all(axis=1)
        return stop if same.all() else int(same.argmin())

    def refuse_other_series(self, data: Any, *, exog: Any, times: Any) -> None:
        """New rows of one long series must have its name, in any letter case, or have none."""
        if not self.clock.cuts or self.name == UNNAMED:
            return
        columns = getattr(data, "column_names", getattr(data, "columns", None))
        if columns is None:
            columns = data if isinstance(data, Mapping) else [getattr(data, "name", None)]
        if not all(name and isinstance(name, str) for name in columns):
            return
        others = [*self.covariates, times, *(exog if isinstance(exog, list | tuple) else [exog])]
        known = {name.casefold() for name in others if isinstance(name, str)}
        names = [name for name in columns if name.casefold() not in known]
        if names and self.name.casefold() not in map(str.casefold, names):
            raise DataError(
                f"The fit is of {self.name!r}, but the new rows have {listed(map(repr, names))}. "
                "Give rows of the same series, or rename them if that is what they are."
            )

    def is_same(self, other: Self) -> bool:
        """Whether both have the same rows and values."""
        return len(self) == len(other) == self.agrees_until(other, len(self))

    def count_revisions(self, earlier: Self) -> int:
        """How many values of `earlier` differ here."""
        placing = _Placing(self.ordinals, earlier.ordinals)
        pairs = [(one, self.covariates[name]) for name, one in earlier.covariates.items()]
        return sum(
            int(
                np.count_nonzero(
                    (old[placing.kept] != new[placing.rows]) > np.isnan(old[placing.kept])
                )
            )
            for old, new in [(earlier.values, self.values), *pairs]
        )

    def revisions(self, earlier: Self) -> pd.DataFrame:
        """The values of `earlier` that differ here: `series`, `curve`, `point`, `old` and `new`."""
        placing = _Placing(self.ordinals, earlier.ordinals)
        series: list[Any] = [(self.name, earlier.values, self.values)]
        series += [(name, one, self.covariates[name]) for name, one in earlier.covariates.items()]
        frames: list[pd.DataFrame] = []
        for name, before, new in series:
            old = placing.spread(before)
            rows, points = ((old != new) & ~np.isnan(old)).nonzero()
            if frames and not len(rows):
                continue
            by_point = new.shape[1] == len(self.grid)
            found: dict[str, Any] = {
                "series": name,
                "curve": self.names(rows),
                "point": self.grid.labels[points] if by_point else None,
                "old": old[rows, points],
                "new": new[rows, points],
            }
            for part in ("old", "new") if name in self.categories else ():
                found[part] = [self.categories[name].get(code) for code in found[part]]
            frames.append(pd.DataFrame(found))
        return pd.concat([one for one in frames if len(one)] or frames[:1], ignore_index=True)

    def changes_since(self, earlier: Self) -> dict[str, Any]:
        """The state of just the rows that `earlier` lacks, or has otherwise."""
        placing = _Placing(self.ordinals, earlier.ordinals)
        changed = ~np.isin(self.ordinals, earlier.ordinals)
        pairs = [(one, earlier.covariates[name]) for name, one in self.covariates.items()]
        for new, old in [(self.values, earlier.values), *pairs]:
            changed |= ((new != placing.spread(old)) & ~np.isnan(new)).any(axis=1)
        changed[-1] = True
        parts = {part: getattr(self, part)[changed] for part in ("ordinals", "values", "runs")}
        covariates = [(name, one[changed]) for name, one in self.covariates.items()]
        return self.to_state() | parts | {"covariates": covariates}

    def with_changes(self, state: Mapping[str, Any]) -> Self:
        """The table with the rows of a `state`, and with all else that it says."""
        parts = {part: state[part] for part in ("ordinals", "values", "runs")}
        table = replace(self, clock=Clock(**state["clock"]))
        holidays = state["holidays"]
        return replace(
            table.merged(Addition(**parts, covariates=dict(state["covariates"]))),
            **{part: state[part] for part in ("labelled", "labels", "categories", "twins")},
            past=tuple(state["past"]),
            holidays=tuple(holidays) if isinstance(holidays, list) else holidays,
        )

    def to_state(self) -> dict[str, Any]:
        """Plain data for an archive."""
        return {
            "name": self.name,
            "points": self.grid.labels,
            "positions": self.grid.positions,
            "clock": {part.name: getattr(self.clock, part.name) for part in fields(Clock)},
            "ordinals": self.ordinals,
            "values": self.values,
            "covariates": list(self.covariates.items()),
            "runs": self.runs,
            "labelled": self.labelled,
            "labels": self.labels,
            "past": self.past,
            "categories": self.categories,
            "holidays": self.holidays,
            "twins": self.twins,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The table that gave `state`."""
        grid = Grid(labels=state["points"], positions=state["positions"])
        return cls.empty(state["name"], grid, Clock(**state["clock"])).with_changes(state)

    def _ordinals_with(self, addition: Addition) -> IntArray:
        given = np.concatenate([self.ordinals, addition.ordinals])
        first, last = given.min(), given.max()
        if len(given) > 2 and last - first > _MOST_EMPTY * len(given):
            raise self._vast_gap(np.sort(given))
        remedy = "Check the first and last times, and the period."
        check_limit((last - first + 1.0) * len(self.grid), MAX_VALUES, "points in all", remedy)
        ordinals = np.arange(first, last + 1)
        if self.clock.days_apart != 1:
            return ordinals
        valued = [self.ordinals[self.counts > 0]]
        if addition.values is not None:
            valued.append(addition.ordinals[~np.isnan(addition.values).all(axis=1)])
        if not _weekdays_only(self.clock, np.concatenate(valued)):
            return ordinals
        weekdays = ordinals[_is_weekday(self.clock, ordinals)]
        has_row = np.isin(weekdays, given)
        stretch = np.cumsum(has_row)
        return np.asarray(
            weekdays[has_row | (np.bincount(stretch)[stretch] > _LONGEST_CLOSURE + 1)]
        )

    def _vast_gap(self, ordinals: IntArray) -> DataError:
        row = np.diff(ordinals).argmax()
        start, end = map(label, self.clock.names(ordinals[row : row + 2]))
        return DataError(
            f"There is no curve between {start} and {end}, and the gaps are over {_MOST_EMPTY} "
            "times as long as the data. Correct the times, or keep one side of the gap."
        )

    def _labels_with(self, addition: Addition) -> "tuple[IntArray, pd.Index[Any]]":
        if addition.labels is None:
            return self.labelled, self.labels
        if not len(self.labelled):
            return addition.ordinals, addition.labels
        if self.clock.cuts:  # the last label was a guess
            kept = self.labelled < addition.ordinals[0]
            return np.append(self.labelled[kept], addition.ordinals), self.labels[kept].append(
                addition.labels
            )
        both = np.concatenate([self.labelled, addition.ordinals])
        labelled, first = np.unique(both, return_index=True)
        return labelled, self.labels.append(addition.labels)[first]


class _Placing:
    """Where some rising ordinals fall among a table's; empty weekend rows fall nowhere."""

    def __init__(self, ordinals: IntArray, some: IntArray) -> None:
        self.count = len(ordinals)
        rows = some - ordinals[0]
        if ordinals[-1] - ordinals[0] >= self.count:
            rows = np.searchsorted(ordinals, some)
        found = ordinals.take(rows, mode="clip") == some
        self.kept, self.rows = as_slice(found.nonzero()[0]), as_slice(rows[found])

    def spread(self, values: FloatArray) -> FloatArray:
        spread = np.full((self.count, values.shape[1]), np.nan)
        spread[self.rows] = values[self.kept]
        return spread

    def over(self, base: FloatArray, values: FloatArray | None) -> FloatArray:
        if values is not None:
            given = values[self.kept]
            base[self.rows] = np.where(np.isnan(given), base[self.rows], given)
        return base


def as_slice(rows: IntArray) -> IntArray | slice:
    """Rising rows as a slice if they have no break, which saves a copy."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
        return slice(rows[0], rows[-1] + 1)
    return rows


def _is_weekday(clock: Clock, ordinals: IntArray) -> BoolArray:
    return np.asarray(weekday(clock, ordinals) < 5)


def weekday(clock: Clock, ordinals: IntArray) -> IntArray:
    """Monday is 0."""
    return np.asarray(np.floor(clock.days(ordinals) + 1e-6).astype(int) % 7)


def _weekdays_only(clock: Clock, ordinals: IntArray) -> bool:
    return bool(clock.days_apart == 1 and len(ordinals) > 5 and _is_weekday(clock, ordinals).all())
