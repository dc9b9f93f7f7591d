"""What a column's name suggests."""

import re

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
