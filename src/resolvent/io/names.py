"""What a column's name suggests, and which columns a name picks."""

import re
from collections.abc import Iterable

import pandas as pd

from ..core.table import find_column

LEVELS = " / "  # parts a name that was made from two rows of a header
DATE_WORDS = {"date", "dates", "datetime", "timestamp", "datum", "fecha", "yyyymm", "yyyymmdd"}
YEAR_WORDS = {"year", "years", "yr", "jahr", "année", "año"}
TIME_WORDS = {
    *DATE_WORDS,
    *YEAR_WORDS,
    *("time", "times", "t", "zeit", "temps", "tiempo", "age", "epoch", "period", "quarter"),
    *("month", "week", "day", "days", "hour", "hours", "seconds", "sec", "ms"),
    *("sample", "step", "frame", "index"),
}


def words_of(name: str) -> list[str]:
    """A name's words, without any unit in brackets: 'Age_BP (yr)' has 'age' and 'bp'."""
    return re.findall(r"[^\W_]+", re.sub(r"[(\[].*", "", name).casefold())


def suggests_time(name: str) -> bool:
    words = words_of(name)
    return bool(words) and (words[0] in TIME_WORDS or words[-1] in {*DATE_WORDS, "time", "year"})


def find_values(frame: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """The columns of those names. `Close` also stands for `Close / AAPL` and `Close / MSFT`."""
    found = []
    for name in names:
        group = [one for one in frame.columns if name.casefold() in one.casefold().split(LEVELS)]
        whole = any(LEVELS not in one for one in group)
        found += group if group and not whole else [str(find_column(frame, name, "values"))]
    return list(dict.fromkeys(found))
