"""Which columns tell the time."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..core.dates import as_periods, parse_times
from ..core.errors import DataError
from ..core.roles import are_ages
from ..core.types import FloatArray
from .calendar_parts import DAY, TimeColumn, clock_seconds, from_calendar_parts, with_clock
from .coded_times import decode_times
from .names import DATE_WORDS, YEARS, suggests_code, suggests_time, words_of
from .rows import kind_of

MOSTLY = 0.9  # the share of steps that must agree; runs and gaps account for the rest
MOST_LABELS = 20  # columns, from the left, that may hold a key or an unnamed date
FEWEST_EVEN_ROWS = 8  # a shorter column may rise evenly by chance
OF_THE_RECORD = re.compile(r"updat|publi|retriev|revis|realtime|creat|load(ed|_)|vintage", re.I)
TWO_YEARS = r"(\d{4})[-/–](\d\d|\d{4})"
SUBDIVISIONS = (r"(?i)^\d{4}[-_ ]?(m?\d\d|[a-z]{3,})$", r"(?i)^\d{4}[-_ ]?q\d$", r"^\d{4}$")


def find_time_column(
    frame: pd.DataFrame, *, named: bool, dayfirst: bool | None, alone: bool
) -> TimeColumn | None:
    """The table's time: its finest dates if it has any, else a column that counts time.

    `alone` says that the table has no other columns, so that its only numbers must be the values.
    """
    kinds = {str(name): dtype.kind for name, dtype in frame.dtypes.items()}
    numeric = [name for name, kind in kinds.items() if kind in "iuf"]
    others = [name for name, kind in kinds.items() if kind not in "iufb"]
    if alone and len(numeric) == 1:
        numeric = []
    calendar = from_calendar_parts(frame, named=named) if numeric else None
    numeric = [name for name in numeric if not calendar or name not in calendar.columns]
    counting = [name for name in numeric if suggests_time(name) and _may_be_time(frame[name])]
    counting += [
        name
        for name in numeric[:MOST_LABELS]
        if name not in counting and _spells_dates(frame[name])
    ]
    if not counting and frame.columns[:1].isin(numeric).any() and _counts(frame.iloc[:, 0], named):
        counting = numeric[:1]
    numbered = [TimeColumn(decode_times(frame[x]).rename(x or "row"), (x,)) for x in counting]

    dated: list[TimeColumn] = []
    unread = []
    for name in others:
        try:
            dated += filter(None, [_as_dates(frame[name], dayfirst)])
        except DataError as error:
            unread.append((name, error))
    dated += [one for one in numbered if one.times.dtype.kind == "M" or _in_months(one.times)]
    dated = [with_clock(one, frame) for one in dated]
    dated += filter(None, [calendar])
    for name, fault in unread:  # a second column of dates may be faulty, if it is no finer
        if not any(2 * one.times.nunique() > frame[name].nunique() for one in dated):
            raise fault
    if len(dated) > 1:
        dated = [max(dated, key=_fineness)]
    if dated and (dated[0].times != dated[0].times[0]).any():
        return dated[0]
    for name in others:
        if clock_seconds(frame[name]) is not None:
            return read_time_column(frame, name, dayfirst=dayfirst)
        first, says_time = str(frame[name].iloc[0]), {*DATE_WORDS, "time"} & set(words_of(name))
        looks_it = not numbered and kind_of(first) == "time" and frame[name].is_unique
        if not dated and (looks_it or (says_time and re.search(r"\d", first))):
            raise _not_times(frame[name])  # to go on without it would change the step unseen
    return max(numbered, key=lambda one: _merit(one, frame), default=dated[0] if dated else None)


def read_time_column(frame: pd.DataFrame, name: str, *, dayfirst: bool | None) -> TimeColumn:
    """The times in the column that the user, or the search above, has picked."""
    column = frame[name]
    if column.dtype.kind in "iuf":
        return with_clock(TimeColumn(decode_times(column).rename(name or "row"), (name,)), frame)
    if (dates := _as_dates(column, dayfirst)) is not None:
        return with_clock(dates, frame)
    if (seconds := clock_seconds(column)) is None:
        raise _not_times(column)
    if column.dtype.kind != "m" and seconds.max() <= DAY:  # a logger's clock runs on past midnight
        seconds = np.unwrap(seconds, period=DAY)
    return TimeColumn(pd.Index(seconds, name=f"{name} (seconds)"), (name,))


def is_counter(column: "pd.Series[Any]") -> bool:
    if column.dtype.kind not in "iuf":
        return False
    return bool(column.iloc[0] in (0, 1) and (np.diff(column.to_numpy(dtype=float)) == 1).all())


def is_even(steps: FloatArray) -> bool:
    return bool(np.isclose(steps, np.median(steps), rtol=0.02, atol=0).mean() >= MOSTLY)


def _not_times(column: "pd.Series[Any]") -> DataError:
    return DataError(
        f"Column {column.name!r} holds neither dates nor numbers: row {column.index[0]} has "
        f"{column.iloc[0]!r}. Write times as 2024-01-31 14:30, name another column with --time, or "
        "give --time none if the rows are evenly spaced."
    )


def _as_dates(column: "pd.Series[Any]", dayfirst: bool | None) -> TimeColumn | None:
    labels, name = pd.Index(column), str(column.name)
    if isinstance(labels, pd.DatetimeIndex | pd.PeriodIndex):
        return TimeColumn(as_periods(labels), (name,))
    coarser = None
    if re.fullmatch(TWO_YEARS, str(labels[0])):  # a season or a financial year, such as 2001-02
        years = labels.astype(str).str.extract(f"^{TWO_YEARS}$").astype(float).to_numpy()
        if len(set(years[:, 0])) > 2 and ((years[:, 1] - years[:, 0]) % 100 == 1).all():
            labels = pd.Index(labels.astype(str).str[:4])
    if re.fullmatch(r"\d{4}[-\w ]{0,10}", str(labels[-1])) and "-" not in str(labels[-1])[5:]:
        fits = [np.asarray(labels.astype(str).str.match(x), dtype=bool) for x in SUBDIVISIONS]
        if sum(map(np.any, fits)) > 1 and np.any(fits, axis=0).all():
            coarser = ~next(filter(np.any, fits))
            labels = labels.where(~coarser, None)
    times = parse_times(labels, dayfirst=dayfirst)
    return None if times is None else TimeColumn(times, (name,), coarser)


def _in_months(times: pd.Index) -> bool:
    return isinstance(times, pd.PeriodIndex) and not times.freqstr.startswith("Y")


def _fineness(time: TimeColumn) -> tuple[bool, int, bool]:
    """When a row was published is not when it was measured."""
    name = time.columns[0]
    return not OF_THE_RECORD.search(name), time.times.nunique(), suggests_time(name)


def _merit(time: TimeColumn, frame: pd.DataFrame) -> tuple[bool, bool, int]:
    """Ages that recur are the points of a curve. Of a time and a count, the time has the unit."""
    recurs = are_ages(time.times) and 2 * time.times.nunique() <= len(frame)
    return not recurs, not is_counter(frame[time.columns[0]]), time.times.nunique()


def _runs_one_way(steps: FloatArray) -> bool:
    return bool(steps.any() and max(np.mean(steps >= 0), np.mean(steps <= 0)) >= MOSTLY)


def _may_be_time(column: "pd.Series[Any]") -> bool:
    """A temperature called T, or a reaction time, does not run one way."""
    values = column.dropna().to_numpy(dtype=float)
    if _runs_one_way(steps := np.diff(values)) or not steps.any():
        return bool(steps.any())
    distinct, words = np.unique(values), set(words_of(str(column.name)))
    years = YEARS[0] <= distinct[0] <= distinct[-1] <= YEARS[1] and not (distinct % 1).any()
    shuffled = (years or len(distinct) == len(column)) and is_even(np.diff(distinct))
    return bool(shuffled or DATE_WORDS & words)


def _spells_dates(column: "pd.Series[Any]") -> bool:
    """Whether numbers such as 20240131 are dates, whatever their column is called."""
    if not re.fullmatch(r"(1[6-9]|2[01])\d\d[01]\d(\d\d){0,4}", str(column.iloc[0])):
        return False
    steps = np.diff(column.to_numpy(dtype=float))
    if (
        suggests_code(str(column.name))
        or len(column) < FEWEST_EVEN_ROWS
        or not _runs_one_way(steps)
    ):
        return False
    return decode_times(column).dtype.kind not in "iuf"


def _counts(column: "pd.Series[Any]", named: bool) -> bool:
    """Whether a first column is time by its looks alone."""
    steps = np.diff(column.to_numpy(dtype=float))
    nameless = not named or column.name == ""
    years = column.dtype.kind == "i" and column.between(*YEARS).all() and len(column) > 2
    if years and (nameless or np.isin(steps, (0, 1)).all()):
        return _runs_one_way(steps)
    one_way = len(column) >= FEWEST_EVEN_ROWS and ((steps > 0).all() or (steps < 0).all())
    return bool(one_way and (nameless or is_even(steps)))
