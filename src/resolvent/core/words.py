"""Numbers, intervals, times and lists as a reader would write them."""

import datetime
import math
import sys
from collections.abc import Iterable

# Outside these powers of ten, a number is shorter with an exponent.
_SMALLEST_PLAIN, _LARGEST_PLAIN = -5, 8


def number(value: float, digits: int = 3) -> str:
    """`value` to `digits` significant digits, keeping every digit before the point.

    >>> number(0.012345), number(12345.6), number(2e-9)
    ('0.0123', '12,346', '2e-09')
    """
    if value == 0 or not math.isfinite(value):
        return f"{abs(value) if value == 0 else value:g}"
    power = math.floor(math.log10(abs(value)))
    if not _SMALLEST_PLAIN <= power <= _LARGEST_PLAIN:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(digits - 1 - power, 0)}f}"


def interval(value: float, lower: float, upper: float) -> str:
    """A value with its interval, to the precision that the interval's width supports.

    >>> interval(1.23456, 1.2, 1.27)
    '1.235 (1.200 to 1.270)'
    >>> interval(0.47, 0, 1e250)
    '0.47 (0.00 to 1e+250)'
    """
    parts = (value, lower, upper)
    arm = min(abs(value - lower), abs(upper - value))
    if not 0 < arm < math.inf:
        return "{} ({} to {})".format(*map(number, parts))
    arm_power = math.floor(math.log10(arm))
    power = math.floor(math.log10(max(abs(value), arm)))
    if arm_power < _SMALLEST_PLAIN or power > _LARGEST_PLAIN:
        style = f".{min(power - arm_power + 2, 15)}g"
    else:
        style = f"z,.{max(1 - arm_power, 0)}f"
    vast = max(10.0 ** (_LARGEST_PLAIN + 1), 100 * abs(value))  # an end far beyond the other arm
    return "{} ({} to {})".format(*(f"{x:{style}}" if abs(x) < vast else number(x) for x in parts))


def percent(share: float) -> str:
    """A level such as 0.95 as `95%`."""
    return f"{100 * share:.4g}%"


def pvalue(value: float) -> str:
    """`p = 0.032`, or `p < 0.001`."""
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def counted(count: float, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    shown = f"{count:,.0f}" if count == round(count) else number(count)
    return f"{shown} {noun}{'' if count == 1 else 's'}"


def label(value: object) -> str:
    """A row's or a column's label; a date at midnight loses its time of day."""
    if isinstance(value, datetime.datetime):
        if value.time() == datetime.time():
            return value.date().isoformat()
        whole_minute = value.second == 0 and value.microsecond == 0
        return value.isoformat(" ", "minutes" if whole_minute else "auto")
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def printable(text: str) -> str:
    r"""`text` with an escape, such as `\u03c3`, for each character that standard output lacks.

    The library's own words are ASCII, so this changes only users' names, which stay distinct.
    """
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def listed(items: Iterable[object], most: int = 6) -> str:
    """`a, b and c`, cut short after `most` items."""
    texts = [label(item) for item in items]
    if len(texts) > most:
        texts = [*texts[: most - 1], f"{len(texts) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))
