"""The rows and columns of a table that a command works on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..core.dates import parse_times
from ..core.errors import DataError
from ..core.roles import are_ages
from ..core.words import label, listed
from ..io.delimited import Sheet
from ..io.names import LEVELS, find_one, find_values, words_of
from ..io.reading import Table, interpret
from ..io.sources import open_sheet
from .options import Source

EACH_COLUMN = "column"  # what --by is given when each column is a series of its own
GEOLOGICAL = re.compile(r"b\.?p\b|b2k|before|(?<![a-z])(ka|ky|ma|my)[ra]?(?![a-z])", re.IGNORECASE)
BRIEF = re.compile(r"sec|min|hour|day|week|month|\([shd]\)", re.IGNORECASE)
LONGEST_LIFE = 1000  # in years, with room for a tree's
RUN_WORDS = {"subjects": {"subject", "participant"}, "trials": {"trial", "epoch"}}


@dataclass(frozen=True, kw_only=True, eq=False)
class Selection:
    """A table, and the part that each of its columns plays."""

    table: Table
    source: Source
    values: list[str]
    runs: dict[str, str]  # segments, trials, subjects: the column of each
    by: str | None
    backward: bool | None  # None if neither the user nor the file says
    each_column: bool = False
    regions: str | None = None  # the column that groups the series
    extras: list[str] = field(default_factory=list)  # covariates and groups
    keywords: dict[str, Any] = field(default_factory=dict)  # how the fit function is told of those
    remarks: tuple[str, ...] = ()

    @property
    def labels(self) -> list[str]:
        return [*self.runs.values(), *filter(None, [self.by])]

    @property
    def frame(self) -> pd.DataFrame:
        """What the fit function gets."""
        return self.table.take(dict.fromkeys([*self.values, *self.extras, *self.labels]))

    @property
    def notes(self) -> tuple[str, ...]:
        """What the reader should know that the fit cannot tell them."""
        used = {*self.values, *self.extras, *self.labels, self.regions}
        unused = [x or "the first column" for x in self.table.frame if x not in used]
        tell = unused and not self.source.columns
        left_out = [f"Left out, as not series: {listed(unused, len(unused))}."] if tell else []
        return (*self.table.notes, *self.remarks, *left_out)

    def remark(self, text: str) -> Self:
        return replace(self, remarks=(*self.remarks, text))


def select_from_file(source: Source) -> Selection:
    """Read the file, and give each column its part."""
    sheet = open_sheet(
        source.file, sheet=source.sheet, separator=source.separator, header=source.header
    )
    return select_from_sheet(sheet, source)


def select_from_frame(frame: pd.DataFrame, source: Source) -> Selection:
    """The same for rows that a worker has read."""
    return select_from_sheet(Sheet.of(frame), source)


def select_from_sheet(sheet: Sheet, source: Source) -> Selection:
    if source.by == EACH_COLUMN and EACH_COLUMN not in sheet.cells.columns.str.casefold():
        return replace(select_from_sheet(sheet, replace(source, by=None)), each_column=True)
    labels = [*source.runs.values(), *filter(None, [source.by])]
    for name in labels:
        sheet = _with_joint_key(sheet, name)
    table = interpret(
        sheet,
        values=source.columns,
        labels=labels,
        time=source.time,
        timezone=source.timezone,
        dayfirst=source.dayfirst,
        decimal=source.decimal,
        missing=source.missing,
    )
    return _select(table, source)


def _with_joint_key(sheet: Sheet, name: str) -> Sheet:
    """`country,sex` stands for one column of labels such as `DE / F`."""
    if "," not in name or name.casefold() in sheet.cells.columns.str.casefold():
        return sheet
    first, *others = parts = [find_one(sheet.cells, x.strip(), "labels") for x in name.split(",")]
    text = sheet.cells[parts].astype(str)
    joint = text[first].str.cat(text[others], sep=LEVELS)
    return replace(sheet, cells=sheet.cells.drop(columns=parts).assign(**{name: joint}))


def _select(table: Table, source: Source) -> Selection:
    """The rows from --from to --to; the columns named, or else all that could be series."""
    table = _within_span(table, source)
    runs = {role: table.find(name, role) for role, name in source.runs.items()}
    by = source.by and table.find(source.by, "by")
    named = find_values(table.frame, source.columns)
    selection = Selection(
        table=table, source=source, values=named, runs=runs, by=by, backward=source.backward
    )
    if source.backward is None and _are_before_present(table.frame.index):
        selection = replace(selection, backward=True).remark(
            "The times were read as ages, which rise into the past. If not, give --forward."
        )
    selection = _with_evident_runs(selection)
    if named:
        return selection
    numbers = table.frame.select_dtypes(["number", "bool"], exclude="timedelta").columns
    values = [name for name in numbers if name not in selection.labels]
    if not values:
        raise DataError(_no_values(table.frame.drop(columns=selection.labels)))
    return replace(selection, values=values)


def repeats_times(frame: pd.DataFrame, labels: Sequence[str]) -> "np.ndarray[Any, Any]":
    """For each row, whether an earlier one has its time and all its `labels`."""
    return pd.MultiIndex.from_arrays([frame.index, *(frame[name] for name in labels)]).duplicated()


def _are_before_present(times: pd.Index) -> bool:
    """Ages that say so, or that no living thing reaches; a child's age runs forward."""
    if not are_ages(times):
        return False
    name = str(times.name)
    return bool(GEOLOGICAL.search(name) or (times.max() > LONGEST_LIFE and not BRIEF.search(name)))


def _no_values(frame: pd.DataFrame) -> str:
    problem = "Beside its times and labels, the file has no column of numbers"
    if frame.columns.empty:
        return f"{problem}. Add one."
    name = frame.columns[0]
    return (
        f"{problem}: {name!r} starts with {frame[name].iloc[0]!r}. Check the file, or give its "
        "--separator and --decimal."
    )


def _with_evident_runs(selection: Selection) -> Selection:
    """Where times repeat, columns called subject and trial can mean only one thing."""
    frame = selection.table.frame
    free = [name for name in frame.columns if name not in (*selection.labels, *selection.values)]
    found = {
        role: name
        for role, words in RUN_WORDS.items()
        for name in free
        if role not in selection.runs and set(words_of(name)) - {"id", "no"} in ({w} for w in words)
    }
    if not found or not repeats_times(frame, selection.labels).any():
        return selection
    options = " ".join(f"--{role} {name}" for role, name in found.items())
    return replace(selection, runs=selection.runs | found).remark(f"Read as with {options}.")


def _within_span(table: Table, source: Source) -> Table:
    if source.start is None and source.end is None:
        return table
    times = table.frame.index if table.time_columns else table.frame.index + 1
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    start, end = (_bounds(text, times, source.dayfirst) for text in (source.start, source.end))
    if start and end and start > end:  # ages run the other way
        start, end = end, start
    local = times.tz_localize(None) if isinstance(times, pd.DatetimeIndex) else times
    keep = (local >= (start or [local.min()])[0]) & (local <= (end or [local.max()])[-1])
    if not keep.any():
        raise DataError(
            f"No row lies between --from and --to. The file runs from {label(times.min())} to "
            f"{label(times.max())}."
        )
    return replace(table, frame=table.frame[keep], rows=table.rows[keep])


def _bounds(text: str | None, times: pd.Index, dayfirst: bool | None) -> tuple[Any, ...]:
    """The first and last moment that `text` names: 1989-04 is all of that April."""
    if text is None:
        return ()
    if not isinstance(times, pd.DatetimeIndex):
        try:
            return (float(text),)
        except ValueError:
            raise DataError(f"The file's times are numbers, and {text!r} is not one.") from None
    parsed = parse_times(pd.Index([text]), dayfirst=dayfirst)
    if parsed is None:
        raise DataError(f"{text!r} is not a time. Write it like 1989, 1989-04 or 1989-04-30.")
    moment = parsed[0]
    if isinstance(moment, pd.Timestamp) and ":" in text:
        local = moment.tz_convert(times.tz) if moment.tz else moment
        return (local.tz_localize(None),)
    period = moment if isinstance(moment, pd.Period) else moment.to_period("D")
    return period.start_time, period.end_time
