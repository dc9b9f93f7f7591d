"""Numbers that stand for dates: 20240131, 1871.01, a spreadsheet's 45322, seconds since 1970."""

from typing import Any

import numpy as np
import pandas as pd

from ..core.dates import as_periods, parse_times
from ..core.errors import DataError
from ..core.types import FloatArray
from .names import DATE_WORDS, YEAR_WORDS, words_of

SERIAL_DAYS = (2_200, 80_000)  # a spreadsheet's day numbers from 1906 to 2119, above any year
SERIAL_ORIGIN = "1899-12-30"
EPOCH_SECONDS = (1e8, 4e9)  # 1973 to 2096
RECENT_SECONDS = (1e9, 2e9)  # 2001 to 2033


def decode_times(column: "pd.Series[Any]") -> pd.Index:
    """Dates, if the numbers spell them and the column's name agrees; else the numbers."""
    numbers = column.to_numpy(dtype=float)
    words = set(words_of(str(column.name)))
    whole = (numbers == np.round(numbers)).all() and np.abs(numbers).max() < 2**63
    plain: pd.Index = pd.Index(column.to_numpy(dtype=np.int64) if whole else numbers)
    if not np.isfinite(numbers).all() or "age" in words:
        return plain
    says_date = bool(words & {*DATE_WORDS, "month", "quarter", "period", "epoch", "unix"})
    says_year = says_date or words <= {*YEAR_WORDS, "ce", "ad", "0"}  # "0" is a first column
    dates = _from_digits(plain) if says_year or (whole and numbers.min() > SERIAL_DAYS[1]) else None
    if dates is None and (says_date or (words <= {"time", "0"} and _show_an_origin(numbers))):
        dates = _from_origin(numbers)
    return plain if dates is None else dates


def _from_digits(numbers: pd.Index) -> pd.Index | None:
    """Economists also write January as 1871.01, and a first quarter as 1990.1."""
    codes, distinct = pd.factorize(numbers.to_numpy())
    hundredths = set(np.unique(np.round(100 * (distinct % 1), 6)))
    if hundredths == set(range(1, 13)):
        labels = pd.Index([f"{year:.2f}".replace(".", "-") for year in distinct])
    elif hundredths == {10, 20, 30, 40}:
        labels = pd.Index([f"{year:.1f}".replace(".", "Q") for year in distinct])
    elif hundredths == {0}:
        labels = pd.Index(distinct.astype(str))
    else:
        return None
    try:
        times = parse_times(labels)
    except DataError:  # a count, which only here and there looks like a date
        return None
    return None if times is None else times[codes]


def _show_an_origin(counts: FloatArray) -> bool:
    """Whether they are recent seconds since 1970, or days whose fractions are whole minutes."""
    if any(RECENT_SECONDS[0] < counts.min() / unit < RECENT_SECONDS[1] for unit in (1, 1e3)):
        return True
    minutes, round_numbers = counts * 24 * 60, counts * 1e4
    return all(np.abs(minutes - minutes.round()) < 1e-3) and any(
        np.abs(round_numbers - round_numbers.round()) > 0.01
    )


def _from_origin(counts: FloatArray) -> pd.Index | None:
    low, high = counts.min(), counts.max()
    if SERIAL_DAYS[0] < low <= high < SERIAL_DAYS[1]:
        seconds = np.round(counts * 24 * 3600).astype("timedelta64[s]")
        return as_periods(pd.DatetimeIndex(np.datetime64(SERIAL_ORIGIN, "us") + seconds))
    for per_second in (1, 1e3, 1e6, 1e9):
        if EPOCH_SECONDS[0] < low / per_second <= high / per_second < EPOCH_SECONDS[1]:
            microseconds = np.round(counts * (1e6 / per_second)).astype("datetime64[us]")
            return pd.DatetimeIndex(microseconds).tz_localize("UTC")
    return None
