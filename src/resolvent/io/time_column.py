"""Which columns tell the time, and what numbers mean when they stand for dates."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.dates import as_periods, parse_clock, parse_times
from ..core.errors import DataError
from .coded_times import decode_times
from .names import DATE_WORDS, YEAR_WORDS, suggests_time, words_of

MOSTLY = 0.9  # the share of steps that must agree; runs and gaps account for the rest
FEWEST_EVEN_ROWS = 8  # a shorter column may rise evenly by chance
CALENDAR_PARTS = {
    "year": YEAR_WORDS,
    "quarter": {"quarter", "qtr"},
    "month": {"month", "mon", "mo", "monat"},
    "day": {"day", "dy", "tag"},
    "hour": {"hour", "hr"},
    "minute": {"minute"},
    "second": {"second"},
}


class TimeColumn(NamedTuple):
    times: pd.Index
    columns: tuple[str, ...]  # those that it was read from


def find_time_column(
    frame: pd.DataFrame, *, named: bool, dayfirst: bool | None, alone: bool
) -> TimeColumn | None:
    """The table's time: dates if it has any, else a column of numbers that counts time.

    `alone` says that the table has no other columns, so that its only numbers must be the values.
    """
    dtypes = frame.dtypes
    numeric = [str(name) for name, dtype in dtypes.items() if dtype.kind in "iuf"]
    others = [str(name) for name, dtype in dtypes.items() if dtype.kind not in "iufb"]
    dated = {name: _as_dates(frame[name], dayfirst) for name in others}
    found = [TimeColumn(times, (name,)) for name, times in dated.items() if times is not None]
    if found:
        finest = found[0] if len(found) == 1 else max(found, key=_fineness)
        return _with_clock(finest, frame)
    if calendar := _from_calendar_parts(frame):
        return _with_clock(calendar, frame[others])
    if name := next((name for name in others if _as_seconds(frame[name]) is not None), None):
        return read_time_column(frame, name, dayfirst=dayfirst)
    for name in others:  # to go on without it would change the step unseen
        if {*DATE_WORDS, "time"} & set(words_of(name)) and re.search(
            r"\d", str(frame[name].iloc[0])
        ):
            raise _not_times(frame[name])
    if not numeric or (alone and len(numeric) == 1):
        return None
    candidates = [name for name in numeric if suggests_time(name) and _may_be_time(frame[name])]
    if not candidates and frame.columns[0] in numeric and _counts(frame.iloc[:, 0], named=named):
        candidates = [frame.columns[0]]
    if not candidates:
        return None
    # Of a time and a count of samples, the time carries the unit.
    merits = {name: (not _is_counter(frame[name]), frame[name].nunique()) for name in candidates}
    name = max(merits, key=merits.__getitem__)
    return _with_clock(read_time_column(frame, name, dayfirst=dayfirst), frame[others])


def read_time_column(frame: pd.DataFrame, name: str, *, dayfirst: bool | None) -> TimeColumn:
    """The times in the column that the user, or the search above, has picked."""
    column = frame[name]
    if column.dtype.kind in "iuf":
        return TimeColumn(decode_times(column).rename(name or "row"), (name,))
    if (dates := _as_dates(column, dayfirst)) is not None:
        return _with_clock(TimeColumn(dates, (name,)), frame)
    if (seconds := _as_seconds(column)) is not None:
        return TimeColumn(pd.Index(seconds, name=f"{name} (seconds)"), (name,))
    raise _not_times(column)


def _not_times(column: "pd.Series[Any]") -> DataError:
    return DataError(
        f"Column {column.name!r} holds neither dates nor numbers: row {column.index[0]} has "
        f"{column.iloc[0]!r}. Write times as 2024-01-31 14:30, name another column with --time, or "
        "give --time none if the rows are evenly spaced."
    )


def is_row_counter(column: "pd.Series[Any]") -> bool:
    """Whether this is the nameless 1, 2, 3, ... that R and pandas write before each row."""
    return column.name in ("", "Unnamed: 0") and _is_counter(column)


def _as_dates(column: "pd.Series[Any]", dayfirst: bool | None) -> pd.Index | None:
    labels = pd.Index(column)
    if isinstance(labels, pd.DatetimeIndex | pd.PeriodIndex):
        return as_periods(labels)
    return parse_times(labels, dayfirst=dayfirst)


def _fineness(time_column: TimeColumn) -> tuple[int, bool]:
    return time_column.times.nunique(), suggests_time(time_column.columns[0])


def _as_seconds(column: "pd.Series[Any]") -> NDArray[np.float64] | None:
    """Durations, or a logger's clock times running on past each midnight."""
    if column.dtype.kind == "m":
        return np.asarray(column.dt.total_seconds())
    seconds = _clock_seconds(column)
    if seconds is None:
        return None
    day = 24 * 3600
    return np.unwrap(seconds, period=day)


def _clock_seconds(column: "pd.Series[Any]") -> NDArray[np.float64] | None:
    if np.isnan(parse_clock(str(column.iloc[0]))[0]):
        return None
    codes, clocks = pd.factorize(column.astype(str), use_na_sentinel=False)
    seconds = np.array([parse_clock(str(clock).strip())[0] for clock in clocks])[codes]
    if np.isnan(seconds).any():
        row = column.index[np.isnan(seconds).argmax()]
        raise DataError(
            f"Row {row} of column {column.name!r} has {column[row]!r}, which is not a clock "
            "time. Correct it or remove the row."
        )
    return seconds


def _with_clock(time_column: TimeColumn, frame: pd.DataFrame) -> TimeColumn:
    """Dates that repeat, completed by a column of clock times or of hours."""
    days = time_column.times
    if not (isinstance(days, pd.DatetimeIndex) and days.is_normalized and days.has_duplicates):
        return time_column
    for name, column in frame.items():
        seconds = None
        if column.dtype.kind not in "iuf":
            seconds = _clock_seconds(column)
        elif CALENDAR_PARTS["hour"] & set(words_of(str(name))[:1]) and column.max() <= 24:
            seconds = 3600.0 * (column.to_numpy() - (column.min() == 1 and column.max() == 24))
        if seconds is not None:
            times = days + pd.to_timedelta(seconds, unit="s").round("us").as_unit("us")
            return TimeColumn(times.rename(days.name), (*time_column.columns, str(name)))
    return time_column


def _from_calendar_parts(frame: pd.DataFrame) -> TimeColumn | None:
    """A year in one column, with its quarter, or its month and so on, in others."""
    parts = {
        part: name
        for name in frame.columns
        for part, words in CALENDAR_PARTS.items()
        if name.casefold() in words
    }
    if "year" not in parts or not parts.keys() & {"quarter", "month"}:
        return None
    if "month" in parts:
        parts.pop("quarter", None)
    text = {part: frame[name].astype(str).str.removesuffix(".0") for part, name in parts.items()}
    labels = text["year"] + " " + text["month"] if "month" in text else text["year"]
    if "quarter" in text:
        labels += "Q" + text["quarter"].str.lstrip("Qq")
    if "day" in text:
        labels += " " + text["day"]
    if "hour" in text and "day" in text:
        labels += " " + text["hour"].str.removesuffix(":00")
        for part in ("minute", "second"):
            labels += ":" + text[part].str.zfill(2) if part in text else ":00"
    times = parse_times(pd.Index(labels, name="date"))
    return None if times is None else TimeColumn(times, tuple(parts.values()))


def _may_be_time(column: "pd.Series[Any]") -> bool:
    """A temperature called T, or a reaction time, does not run one way."""
    steps = np.diff(column.dropna().to_numpy(dtype=float))
    if not steps.any():
        return False
    one_way = max(np.mean(steps >= 0), np.mean(steps <= 0)) >= MOSTLY
    shuffled = column.is_unique and _is_even(np.diff(np.sort(column.to_numpy(dtype=float))))
    return bool(one_way or shuffled or DATE_WORDS & set(words_of(str(column.name))))


def _counts(column: "pd.Series[Any]", *, named: bool) -> bool:
    """Whether a first column is time by its looks alone."""
    steps = np.diff(column.to_numpy(dtype=float))
    one_way = len(column) >= FEWEST_EVEN_ROWS and ((steps > 0).all() or (steps < 0).all())
    return bool(one_way and (not named or column.name == "" or _is_even(steps)))


def _is_even(steps: NDArray[np.float64]) -> bool:
    return bool(np.isclose(steps, np.median(steps), rtol=0.01, atol=0).mean() >= MOSTLY)


def _is_counter(column: "pd.Series[Any]") -> bool:
    if column.dtype.kind not in "iuf":
        return False
    return bool(column.iloc[0] in (0, 1) and (np.diff(column.to_numpy(dtype=float)) == 1).all())
