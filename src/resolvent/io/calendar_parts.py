"""Times that are spread over several columns: a year, a month, a day, an hour."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.dates import MONTHS, as_periods, parse_clock, place_in_centuries
from ..core.errors import DataError
from ..core.types import FloatArray
from .names import YEAR_WORDS, YEARS, words_of

HOUR, DAY = 3600, 86400
PARTS = {
    "quarter": {"quarter", "qtr", "quartal"},
    "month": {"month", "mon", "mo", "mm", "mn", "mth", "monat", "mois", "mes", "maand", "seas"},
    "day": {"day", "dy", "dd", "da", "tag", "jour", "dia", "día", "dag"},
    "day of year": {"doy", "yday", "jday", "julian", "dayofyear", "day"},
    "week": {"week", "wk"},
    "hour": {
        "hour",
        "hours",
        "hr",
        "hh",
        "he",
        "hrmn",
        "hhmm",
        "time",
        "stunde",
        "heure",
        "hora",
        "uur",
    },
    "minute": {"minute", "min", "mn", "mm", "mi"},
    "second": {"second", "sec", "ss"},
    "period": {"period", "interval"},
}
ALSO_MEASURED = {"hours", "time", "period", "interval"}  # these must also step as a clock does
SEASONS = "djfmamjjasondj"  # each run of three stands for its middle month
FILLERS = {"of", "number", "no", "ending", "beginning", "end", "delivery", "settlement", "trading"}


class TimeColumn(NamedTuple):
    times: pd.Index
    columns: tuple[str, ...]  # those that it was read from
    coarser: Any = None  # the rows that sum others up, such as years among months


def from_calendar_parts(frame: pd.DataFrame, *, named: bool) -> TimeColumn | None:
    """A year in one column, with its quarter, or its month and so on, in others."""
    years = [name for name in frame.columns if not name or _is_called(name, YEAR_WORDS)]
    for name in years if named else frame.columns[:2]:
        if frame[name].dtype.kind in "iuf":
            year = frame[name].ffill().to_numpy(dtype=float, na_value=np.nan)
            if words_of(name) == ("yy",) and 0 <= year.min() <= year.max() < 100:
                year = place_in_centuries(year.astype(int)).astype(float)
            if YEARS[0] <= year.min() <= year.max() <= YEARS[1] and (year == year.round()).all():
                break
    else:
        return None
    parts = _Parts(frame, [name], named)
    months, coarser = 12 * (year - 1970), None
    if (month := parts.take("month", 1, 13, also="period")) is not None:
        months, coarser = months + month - 1, month == 13  # the year's own figure
    elif named and (quarter := parts.take("quarter", 1, 4, also="period")) is not None:
        months = months + 3 * quarter - 1
    days = months.astype(int).astype("datetime64[M]").astype("datetime64[D]")
    if month is not None and (day := parts.take("day", 1, 31)) is not None:
        days, starts = days + (day - 1).astype(int), days.astype("datetime64[M]")
        coarser = days.astype("datetime64[M]") != starts  # 30 February, in a table of 31 days
    elif len(parts.used) > 1:
        unit = "M" if month is not None else "Q"
        times = as_periods(pd.DatetimeIndex(days.astype("datetime64[us]")).to_period(unit))
        return TimeColumn(times.rename("date"), tuple(parts.used), coarser)
    elif named and (day := parts.take("day of year", 1, 366)) is not None:
        days = days + (day - 1).astype(int)
    elif named and (week := parts.take("week", 1, 53)) is not None:  # its Monday, by ISO 8601
        days = np.busday_offset(days + 3, (week - 1).astype(int), "backward", weekmask="Mon")
    else:
        return None
    dates = pd.DatetimeIndex(days.astype("datetime64[us]"), name="date")
    found = with_clock(TimeColumn(dates, tuple(parts.used), coarser), frame, named=named)
    return found._replace(times=as_periods(found.times))


def with_clock(time: TimeColumn, frame: pd.DataFrame, *, named: bool = True) -> TimeColumn:
    """Dates that repeat, completed by clock times, or by the hour or period of the day."""
    days, parts = time.times, _Parts(frame, list(time.columns), named)
    if not isinstance(days, pd.DatetimeIndex) or not days.is_normalized:
        return time
    if len(days) > 1 and days.is_unique:
        return time
    for name in frame.columns.drop(parts.used, errors="ignore"):
        if (seconds := clock_seconds(frame[name])) is not None:
            parts.used.append(name)
            break
    else:
        seconds, span = np.zeros(len(days)), DAY
        if (hour := parts.take("hour", 0, 2400 if named else 24)) is not None:
            if hour.max() <= 25:
                ending = hour.min() == 1 and hour.max() >= 24
                seconds, span = _counted(hour, days, HOUR) if ending else HOUR * hour, HOUR
            elif (hour % 100 < 60).all() and hour.max() > 100:
                seconds, span = HOUR * (hour // 100) + 60 * (hour % 100), 60
            else:
                parts.used.pop()
        for part, above, size in ("minute", HOUR, 60), ("second", 60, 1):
            if span == above and (count := parts.take(part, 0, 59)) is not None:
                seconds, span = seconds + size * count, size
        if named and span >= HOUR and (period := parts.take("period", 1, 300)) is not None:
            step = span / pd.Series(period).groupby(days).max().mode().max()
            if step % 60 or step == span:
                parts.used.pop()
            else:
                seconds += _counted(period, days, step) if span == DAY else step * (period - 1)
    times = days + np.round(1e6 * seconds).astype("timedelta64[us]")
    return time._replace(times=times.rename(days.name), columns=tuple(parts.used))


def clock_seconds(column: "pd.Series[Any]") -> FloatArray | None:
    """Seconds since midnight, if the column holds clock times."""
    if column.dtype.kind == "m":
        return np.asarray(column.dt.total_seconds())
    if column.dtype.kind != "O" or np.isnan(parse_clock(str(column.iloc[0]))[0]):
        return None
    codes, clocks = pd.factorize(column, use_na_sentinel=False)
    seconds = np.array([parse_clock(str(clock))[0] for clock in clocks.tolist()])[codes]
    for row in column.index[np.isnan(seconds)][:1]:
        raise DataError(
            f"Row {row} of column {column.name!r} has {column[row]!r}, which is not a clock "
            "time. Correct it or remove the row."
        )
    return seconds


def _counted(count: FloatArray, days: pd.DatetimeIndex, step: float) -> FloatArray:
    """When periods numbered from 1 start, on a day that may have an hour more or less."""
    excess = step * pd.Series(count).groupby(days).transform("max").to_numpy() - DAY
    changes = (np.abs(excess) == HOUR) & (days.day_of_week == 6) & (days < days.max())
    seconds = step * (count - 1)
    return np.asarray(seconds - np.where(changes & (seconds >= 2 * HOUR), excess, 0))


def _is_called(name: str, words: set[str]) -> bool:
    own = [word for word in words_of(name) if word not in FILLERS]
    return (
        bool(own)
        and own[0] in words
        and set(own[1:]) <= {"year", "day", "month", "mn", "utc", "lst"}
    )


class _Parts:
    """Hands out each column once: by its name or, in a table with none, the next that cycles."""

    def __init__(self, frame: pd.DataFrame, used: list[str], named: bool) -> None:
        self.frame, self.used, self.named = frame, used, named

    def take(self, part: str, low: int, high: int, also: str | None = None) -> FloatArray | None:
        names, words = list(self.frame.columns), PARTS[part] | PARTS.get(also or "", set())
        following = names[names.index(self.used[-1]) + 1 :][:1] if self.used[-1] in names else []
        names = [name for name in names if name not in self.used and _is_called(name, words)]
        if not self.named or (part == "month" and not names):
            names = following
        for name in names:
            values = self._numbers(self.frame[name], part, own=_is_called(name, PARTS[part]))
            fits = low <= values.min() <= values.max() <= high and (values == values.round()).all()
            if fits and _is_called(name, ALSO_MEASURED):
                steps = pd.Series(np.diff(values)).loc[lambda steps: steps != 0]
                fits = 2 * steps.isin(steps.mode()[:1]).sum() >= len(steps)
            if fits and (self.named or self._cycles(values)):
                self.used.append(name)
                return values
        return None

    def _numbers(self, column: "pd.Series[Any]", part: str, *, own: bool) -> FloatArray:
        """`Mar`, `M03` and `Q3` say what they are; a bare 3 needs its column's name."""
        if column.dtype.kind in "iuf":
            bare = own or not self.named or part == "period"
            return column.to_numpy(dtype=float) if bare else np.full(1, np.nan)
        codes, cells = pd.factorize(column.astype(str).str.lower(), use_na_sentinel=False)
        numbers = np.full(len(cells), np.nan)
        for i, cell in enumerate(map(str, cells[:99])):
            hour = re.fullmatch(r"(\d+) ?(- ?\d+|utc|h)", cell) if part == "hour" else None
            if found := hour or re.fullmatch(rf"{part[0]}(\d\d?)", cell):
                numbers[i] = int(found[1])
            elif part == "month" and len(cell) == 3 and cell in SEASONS:
                numbers[i] = SEASONS.index(cell) + 1
            elif part == "month":
                numbers[i] = next((n for n, x in enumerate(MONTHS, 1) if re.match(x, cell)), np.nan)
        return numbers[codes]

    def _cycles(self, values: FloatArray) -> bool:
        """Whether it runs one way while the larger parts stand still."""
        still = (self.frame[self.used].diff().to_numpy()[1:] == 0).all(axis=1)
        steps = np.diff(values)[still]
        return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))
