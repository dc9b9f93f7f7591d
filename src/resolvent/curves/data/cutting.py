"""Choose the clock of the data: one curve a row, or a long series cut by its period."""

import calendar
import datetime
import re
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import DataError
from ...core.limits import MAX_POINTS, check_limit
from ...core.timeline import Timeline
from ...core.types import FloatArray, IntArray
from .clock import DAY, HOUR, MONDAY, SLACK, Clock, Gathering, Kind, seconds
from .settings import LEAST_CURVES
from .spacing import even_step

Period = int | str | datetime.timedelta | None

WEEK, YEAR = 7 * DAY, 365 * DAY
_SECONDS_IN = {"second": 1.0, "minute": 60.0, "hour": HOUR, "day": DAY, "business day": DAY}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_SPANS = {"s": 1.0, "min": 60.0, "h": HOUR, "d": DAY, "w": WEEK, "y": YEAR}
_PERIOD = re.compile(r"(\d*) ?(s|min|h|d|w|y)(?:econd|ute|our|ay|eek|ear)?s?", re.IGNORECASE)
_FIRST_ROW = pd.Index([0])
_RARE_SLOT = 0.2  # a time of day seen less often than this, beside the commonest, is no point


def table_clock(time: Timeline) -> Clock:
    """The clock of a table with a curve in each row."""
    kind, step = _scale(time)
    return Clock(kind=kind, anchor=_anchor(time, kind), step=step, slots=np.arange(1))


def series_clock(
    time: Timeline, values: FloatArray, period: Period, stamps: str
) -> tuple[Clock, IntArray]:
    """The clock that cuts a long series into curves, and the tick of each row."""
    kind, step = _scale(time)
    count, span = _read_period(period)
    gathers: Gathering = "nearest"
    if kind == "date" and 1 <= step < DAY and not count:
        step, gathers = even_step(step * np.diff(time.ticks)[time.within_run], step, values)
    if count and kind == "date":
        span = _span_of_count(time, count, step)
        kind = kind if span or time.unit != "business day" else "row"
    elif not count and kind not in ("date", "month"):
        raise DataError(
            "This is one series with no dates, so nothing says where a curve ends. Give period= "
            "as a count of rows, or a table with a curve in each row."
        )
    elif not count and not span:
        span = _obvious_span(time, kind, step)
    if span:
        clock = _calendar_clock(time, kind, step, span, gathers)
    else:
        clock = _clock(kind, _anchor(time, kind), step, count)
    ticks = row_ticks(time, clock.size) if kind == "row" else clock.ticks(time.labels)
    if span and clock.kind == "date" and step < DAY:
        whole_if_ending = ticks[0] % clock.size == 1 and ticks[-1] % clock.size == 0
        if stamps == "end" or (stamps == "auto" and whole_if_ending):
            clock = replace(clock, shift=clock.shift - 1)
            ticks = clock.ticks(time.labels)
    if clock.gathers == "held":
        return clock, ticks
    valued = ticks[~np.isnan(values)]  # a provider may write a blank row for each unused time
    seen = np.bincount(
        (valued if gathers == "nearest" else np.unique(valued)) % clock.size, minlength=clock.size
    )
    return replace(clock, slots=np.flatnonzero(seen >= _RARE_SLOT * seen.max())), ticks


def row_ticks(time: Timeline, size: int) -> IntArray:
    """Ticks for rows whose labels are no guide. Each trial starts a new curve."""
    ticks = np.rint(time.ticks).astype(int)
    if not time.trials[-1]:
        return ticks
    last_rows = np.flatnonzero(np.diff(time.trials))
    curves_before = np.concatenate([[0], np.cumsum(ticks[last_rows] // size + 1)])
    return np.asarray(ticks + size * curves_before[time.trials])


def point_names(clock: Clock) -> list[Any]:
    """A label for each point of the curves that `clock` cuts, such as "09:30" or "Mar"."""
    if clock.kind in ("row", "number") or clock.noun == "curve":
        return list(clock.slots.tolist())
    if clock.kind == "month":
        months = (clock.slots - clock.shift) * int(clock.step) + _dates(clock.anchor)[0].month - 1
        if clock.step == 3:
            return [f"Q{month % 12 // 3 + 1}" for month in months]
        return [calendar.month_abbr[month % 12 + 1] for month in months]
    start = 0.0 if clock.kind == "year" else clock.days(np.zeros(1, dtype=int))[0] * DAY + MONDAY
    moments = np.rint(1e6 * (start + clock.slots * clock.step)).astype("datetime64[us]")
    day = {"year": "%b %d", "week": "%a"}.get(clock.noun, "")
    hour = ("%M" if clock.noun == "hour" else "%H:%M") if clock.step < DAY else ""
    style = f"{day} {hour}{':%S' if clock.step % 60 else ''}{'.%f' if clock.step % 1 else ''}"
    return [moment.strftime(style.strip()) for moment in moments.tolist()]


def _scale(time: Timeline) -> tuple[Kind, float]:
    if not time.timed or time.trials[-1] or not _rises(time):
        return "row", 1.0
    if isinstance(time.labels, pd.TimedeltaIndex):
        return "number", time.step * _SECONDS_IN[time.unit]
    if not isinstance(time.labels, pd.DatetimeIndex | pd.PeriodIndex):
        return "number", time.step
    if time.unit in _MONTHS_IN:
        return "month", time.step * _MONTHS_IN[time.unit]
    return "date", round(time.step * _SECONDS_IN[time.unit], 6)


def _rises(time: Timeline) -> bool:
    """False where each segment has a clock of its own."""
    return not time.runs[-1] or time.labels.is_monotonic_increasing or time.unit in _SECONDS_IN


def _anchor(time: Timeline, kind: Kind) -> "pd.Index[Any]":
    return _FIRST_ROW if kind == "row" else time.labels[: 12 if kind == "month" else 1]


def _read_period(period: Any) -> tuple[int, float]:
    """A count of rows or a span in seconds; the other is 0."""
    if period is None:
        return 0, 0.0
    if isinstance(period, datetime.timedelta) and period.total_seconds() > 0:
        return 0, period.total_seconds()
    if isinstance(period, Integral | str) and str(period).isdecimal() and int(period) > 1:
        return int(period), 0.0
    found = _PERIOD.fullmatch(period.strip()) if isinstance(period, str) else None
    if found and (count := int(found[1] or 1)) and (count == 1 or found[2].lower() != "y"):
        return 0, count * _SPANS[found[2].lower()]
    raise DataError(
        f"period must be a count of at least 2 rows, or a span such as '6h', '1D', '1W' or '1Y', "
        f"not {period!r}."
    )


def _obvious_span(time: Timeline, kind: Kind, step: float) -> float:
    if kind == "month" or step > DAY:
        return YEAR
    if step < DAY:
        return DAY
    return YEAR if time.labels[-1].year - time.labels[0].year > LEAST_CURVES else WEEK


def _span_of_count(time: Timeline, count: int, step: float) -> float:
    """The day or week that holds `count` rows if it has breaks, as trading hours do; else 0."""
    moments = seconds(_dates(time.labels)) - MONDAY
    for span in (DAY, WEEK):
        if count * step < span:
            rows = np.unique(moments // span, return_counts=True)[1]
            if np.median(rows) == count:
                return span
    return 0.0


def _calendar_clock(
    time: Timeline, kind: Kind, step: float, span: float, gathers: Gathering
) -> Clock:
    """Curves start at midnight, on Monday, or on 1 January."""
    dates = _dates(time.labels)
    if kind == "month":
        if span != YEAR or 12 % step:
            raise _too_few_points(time)
        shift = int((12 * dates[0].year + dates[0].month - 1) // step)
        return _clock(kind, _anchor(time, kind), step, int(12 // step), shift)
    if span < 2 * step:
        raise _too_few_points(time)
    if span == YEAR:
        return _clock("year", time.labels[:1], step, int(span // step))
    size = round(span / step)
    step = span / size
    moments = seconds(dates[:: len(dates) // 1000 + 1])
    start = MONDAY if span % WEEK == 0 else moments[0] // DAY * DAY
    # Jittered times are anchored on one with the usual phase, so that none is half a step off.
    turns = np.exp(2j * np.pi * (moments - start) / step)
    row = int(np.argmax(np.round((turns * turns.sum().conj()).real / len(turns), 6)))
    anchor, place = (
        time.labels[:: len(dates) // 1000 + 1][row : row + 1],
        (moments[row] - start) / step,
    )
    meant_round = 60 <= step < DAY and abs(place - round(place)) <= SLACK
    if isinstance(anchor, pd.DatetimeIndex) and (gathers != "nearest" or meant_round):
        wall, place = anchor.tz_localize(None), round(place)
        anchor = anchor + (pd.Timestamp(round(1e6 * (start + place * step)), unit="us") - wall[0])
    return replace(_clock(kind, anchor, step, size, int(place + 0.25)), gathers=gathers)


def _clock(kind: Kind, anchor: "pd.Index[Any]", step: float, size: int, shift: int = 0) -> Clock:
    check_limit(size, MAX_POINTS, "points in a curve", "Use a shorter period or a longer step.")
    return Clock(kind=kind, anchor=anchor, step=step, size=size, shift=shift, slots=np.arange(size))


def _dates(labels: "pd.Index[Any]") -> pd.DatetimeIndex:
    return labels.to_timestamp() if isinstance(labels, pd.PeriodIndex) else pd.DatetimeIndex(labels)


def _too_few_points(time: Timeline) -> DataError:
    return DataError(
        f"The rows are {time.step:g} {time.unit} apart, so this period does not hold several of "
        "them. Give a longer period, or a count of rows."
    )
