"""A file, read as a time series."""

import zoneinfo
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import DataError
from ..core.table import find_column
from ..core.types import FilePath
from .columns import blank_missing_codes, read_columns, spell_grid_plainly
from .delimited import Sheet
from .names import find_values
from .orientation import with_time_down_the_rows
from .sources import open_sheet
from .time_column import TimeColumn, find_time_column, is_row_counter, read_time_column

NO_TIME = "none"


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    """What a file holds, and how it was understood."""

    frame: pd.DataFrame  # indexed by time, if the file tells it
    rows: pd.Index  # each row's number in the file
    time_columns: tuple[str, ...]
    faults: dict[str, str]  # by column; raised only if that column is used
    notes: tuple[str, ...]

    def find(self, name: str, role: str) -> str:
        """The column of that name, in any letter case."""
        return str(find_column(self.frame, name, role))

    def take(self, names: Iterable[str]) -> pd.DataFrame:
        """These columns, unless one has a cell that should be a finite number and is not."""
        frame = self.frame[list(names)]
        for name in self.faults.keys() & set(frame.columns):
            raise DataError(self.faults[name])
        floats = frame.select_dtypes(["float32", "float64"])
        for row, column in np.argwhere(np.isinf(floats.to_numpy(dtype=float, na_value=0)))[:1]:
            raise DataError(
                f"Row {self.rows[row]} of column {floats.columns[column]!r} is infinite. Correct "
                "it, or leave the cell empty."
            )
        return frame


def read(
    path: FilePath,
    *,
    columns: str | Iterable[str] | None = None,
    labels: str | Iterable[str] = (),
    time: str | None = None,
    timezone: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    missing: str | Iterable[str] = (),
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read CSV or other text (also gzipped), a workbook, Parquet or `.npy`; "-" is standard input.

    The frame is indexed by time, if the file has one, with the oldest row first. Columns of
    numbers hold NaN in their gaps; columns of words stay as they are. The options are needed only
    where a file can be read in two ways, and then the error names the one to give.

    Args:
        path: The file.
        columns: The columns to keep, beside time.
        labels: Columns of keys, such as a station's or a subject's, to keep as they are written.
        time: The column that tells the time, or "none" if the rows are simply one step apart.
        timezone: The zone to show the times in, or the one they were written in if they name none.
        dayfirst: Whether 01/02/2024 is in February.
        decimal: The decimal mark, "." or ",".
        separator: The character between columns; a space stands for any whitespace.
        missing: More marks or numbers that stand for a missing value.
        sheet: A workbook's sheet; by default its largest.

    >>> path = getfixture("tmp_path") / "rates.csv"
    >>> _ = path.write_text("Quarter;Rate\\nQ2 1953;2,15\\nQ1 1953;1,98\\n")
    >>> read(path)["Rate"].to_dict()
    {Period('1953Q1', 'Q-DEC'): 1.98, Period('1953Q2', 'Q-DEC'): 2.15}
    """
    wanted, labels = _as_list(columns or ()), _as_list(labels)
    table = interpret(
        open_sheet(path, sheet=sheet, separator=separator, as_text=decimal == "," or bool(labels)),
        values=wanted,
        labels=labels,
        time=time,
        timezone=timezone,
        dayfirst=dayfirst,
        decimal=decimal,
        missing=_as_list(missing),
    )
    return table.take(
        find_values(table.frame, [*labels, *wanted]) if wanted else table.frame.columns
    )


def interpret(
    sheet: Sheet,
    *,
    values: Collection[str] = (),
    labels: Collection[str] = (),
    time: str | None = None,
    timezone: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    missing: Collection[str] = (),
) -> Table:
    """Find the numbers and the time in a sheet. Neither `values` nor `labels` is taken as time."""
    if decimal not in (None, ".", ","):
        raise DataError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    if sheet.cells.empty:
        raise DataError("The file has no rows of data. Export it again.")
    sheet = with_time_down_the_rows(sheet, dayfirst=dayfirst)
    values = find_values(sheet.cells, values)
    labels = [str(find_column(sheet.cells, name, "labels")) for name in labels]
    frame, faults = read_columns(sheet, decimal=decimal, missing=missing, labels=labels)
    if time == NO_TIME:
        time_column = None
    elif time is None:
        others = frame.drop(columns=[*labels, *values])
        time_column = find_time_column(
            others, named=sheet.named, dayfirst=dayfirst, alone=not values
        )
    else:
        time_column = read_time_column(
            frame, str(find_column(frame, time, "time")), dayfirst=dayfirst
        )

    used = time_column.columns if time_column else ()
    for name in faults.keys() & set(used):
        raise DataError(faults[name])
    spare = [name for name in frame.columns[:1] if is_row_counter(frame[name])]
    frame, notes = blank_missing_codes(frame.drop(columns=[*used, *spare]), missing, labels)
    if time_column:
        frame, times = _in_time_order(frame, time_column)
    rows, index = frame.index, times if time_column else pd.RangeIndex(len(frame))
    if timezone is not None:
        index = _in_zone(index, timezone, frame[labels])
    names = spell_grid_plainly(frame.columns)
    return Table(
        frame=frame.set_axis(index).set_axis(names, axis="columns"),
        rows=rows,
        time_columns=used,
        faults={new: faults[old] for old, new in zip(frame, names, strict=True) if old in faults},
        notes=(*sheet.notes, *notes),
    )


def _as_list(names: str | Iterable[Any]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def _in_time_order(frame: pd.DataFrame, time_column: TimeColumn) -> tuple[pd.DataFrame, pd.Index]:
    """Turn a file that runs from new to old.

    Sorting is left to the fits: only the file's order tells the two halves of a repeated hour, or
    one trial from the next.
    """
    times = time_column.times
    untimed = np.asarray(times.isna())
    if untimed.any():
        orphans = untimed & frame.notna().any(axis=1).to_numpy()
        if orphans.any():
            raise DataError(
                f"Row {frame.index[orphans][0]} has values but no time in column "
                f"{time_column.columns[0]!r}. Fill it in or remove the row."
            )
        frame, times = frame[~untimed], times[~untimed]
    if np.sum(times[1:] < times[:-1]) > np.sum(times[1:] > times[:-1]):
        return frame[::-1], times[::-1]
    return frame, times


def _in_zone(times: pd.Index, name: str, labels: pd.DataFrame) -> pd.Index:
    try:
        zone = zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise DataError(f"There is no time zone {name!r}. Give one like Europe/Paris.") from error
    if not isinstance(times, pd.DatetimeIndex):
        raise DataError("A time zone needs a column of timestamps. Leave it out.")
    if times.tz is not None:
        return times.tz_convert(zone)
    again = pd.MultiIndex.from_arrays([times, *(labels[name] for name in labels)]).duplicated()
    zoned = times.tz_localize(zone, ambiguous=~again, nonexistent="NaT")
    if zoned.hasnans:
        raise DataError(
            f"Clocks in {name} skipped {times[zoned.isna()][0]}, so the file's times are not local "
            "to it. If they are in UTC, end each with Z; otherwise leave the time zone out."
        )
    return zoned
