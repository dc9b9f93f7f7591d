"""What the cells of a column mean as numbers: decimal marks, signs, flags and missing values."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..core.errors import DataError
from ..core.types import BoolArray

MISSING = re.compile(
    r"[-–—.*?:]*|#?n[/.]?[adev]\.?|<na>|-?nan|nat|null|none|nil|missing|\\n|: [a-z]+|\[[a-z]\]"
    r"|unknown|unavailable"
)
MISSING_AMONG_NUMBERS = {"m", "mm", "x"}  # elsewhere they are names
TRUTH_VALUES = {"true": "1", "false": "0", "yes": "1", "no": "0"}
ORNAMENTS = str.maketrans({"−": "-", "–": "-", "’": "'"} | dict.fromkeys('$€£¥%"'))
NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:(?:e[-+]?|d[-+])\d+)?|inf|infinity)",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
# Numbers that can be read only with this decimal mark.
TELLING = {
    mark: rf"\d[{mark}](\d\d?|\d{{4,}})([^\d.,]|$)|(^|[^\d.,])(0?|\d{{4,}})[{mark}]\d"
    rf"|[{other}]\d{{3}}([{mark}]\d|[{other}])|[{mark}]\d+[eEdD][-+\d]"
    for mark, other in (".,", ",.")
}
PLAIN = {  # Fortran's exponent is d
    ".": str.maketrans({"d": "e", **dict.fromkeys(", '")}),
    ",": str.maketrans({"d": "e", ",": ".", **dict.fromkeys(". '")}),
}
# What follows a number to call it provisional or the like. Never a multiple, such as 5k or 3 bn.
FLAG = re.compile(
    r"(?<=[\d)])(?: ?[*#†‡]+| ?[(\[][a-zA-Z]{1,3}[)\]]| ?[eprsEPR]| [ACF]| ?°[CF]"
    r"| (?!(?:k|m|[bmt]n|mio|mrd|mln|bln)$)[a-z]{1,3}| (?i:prov|prel|est|rev)[a-z]*\.?)$"
)


def is_missing(cell: str) -> bool:
    return MISSING.fullmatch(cell.strip().lower()) is not None


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark, perhaps with a flag."""
    tidy = _tidy(FLAG.sub("", cell.strip()))
    return any(pattern.fullmatch(tidy) for pattern in NUMBERS.values())


def find_decimal_mark(columns: Mapping[str, Any], separator: str | None) -> str:
    """The mark shown by the first number that can be read only one way."""
    doubtful = None
    for rows in 100, None:
        for name, column in columns.items():
            part = column[:rows]
            part = part.filter(pc.or_(*(pc.match_substring(part, mark) for mark in NUMBERS)))
            for mark, pattern in TELLING.items() if len(part) else ():
                for cell in part.filter(pc.match_substring_regex(part, pattern))[:9].to_pylist():
                    if is_number(cell):
                        return mark
            numbers = (cell for cell in part[:9].to_pylist() if is_number(cell))
            doubtful = doubtful or next(((name, cell) for cell in numbers), None)
    if doubtful is None or separator == ",":
        return "."
    name, cell = doubtful
    usual = "," if separator == ";" else "."  # semicolons go with decimal commas
    if separator is not None and usual in cell:
        return usual
    raise DataError(
        f"In {cell!r} (column {name!r}) the mark may be a decimal mark or part the thousands, and "
        "no other number tells which. Name the decimal mark with --decimal."
    )


def parse_numbers(
    text: Any, decimal: str, missing: Collection[str]
) -> tuple[NDArray[Any], BoolArray, set[str]]:
    """The numbers, the cells that are none, and the flags. Python sees only what Arrow fails on."""
    text = pc.ascii_trim_whitespace(text)
    plain = text if decimal == "." else pc.replace_substring(text, ",", ".")
    if (decimal == "." or not pc.any(pc.match_substring(text, ".")).as_py()) and (
        values := plain_numbers(plain)
    ) is not None:
        return values, np.zeros(len(text), dtype=bool), set()
    simple = pc.match_substring_regex(text, rf"^-?\d+([{decimal}]\d+)?$").fill_null(True)
    values, bad, rest = np.zeros(len(text)), np.zeros(len(text), dtype=bool), ~np.asarray(simple)
    values[~rest] = np.asarray(plain.filter(simple).cast(pa.float64()))
    others = text.filter(rest)
    distinct = others.unique()
    marks = MISSING_AMONG_NUMBERS | {mark.lower() for mark in missing}
    numbers, flags = np.full(len(distinct), np.nan), np.full(len(distinct), "", dtype=object)
    unread = np.zeros(len(distinct), dtype=bool)
    for i, cell in enumerate(map(str.strip, distinct.to_pylist())):
        if not (is_missing(cell) or cell.lower() in marks):
            bare = FLAG.sub("", cell)
            flags[i], tidy = cell[len(bare) :].strip(), _tidy(bare)
            unread[i] = not NUMBERS[decimal].fullmatch(tidy)
            numbers[i] = np.nan if unread[i] else float(tidy.translate(PLAIN[decimal]))
    found = set(flags[~unread & ~np.isnan(numbers)])
    if len(found) > 1 and "" not in found and np.isnan(values[~rest]).all():
        unread |= (flags != "") & (flags != flags[flags != ""][0])  # units that differ
    places = np.asarray(pc.index_in(others, distinct))
    values[rest], bad[rest] = numbers[places], unread[places]
    return values, bad, found - {""}


def plain_numbers(text: Any) -> NDArray[Any] | None:
    """The numbers, if Arrow can read every cell. It is slow to fail, so it goes in stages."""
    first = text[0].as_py() if len(text) else None
    for kind in [pa.float64()] if first and "." in first else [pa.int64(), pa.float64()]:
        with suppress(pa.ArrowInvalid):
            for rows in (rows for rows in (32, 10_000) if 10 * rows < len(text)):
                pc.cast(text[:rows], kind)
            return np.asarray(pc.cast(text, kind))
    return None


def _tidy(cell: str) -> str:
    """Undo what accountants and typesetters do to a number."""
    cell = unicodedata.normalize("NFKC", cell).translate(ORNAMENTS).strip().lower()
    if cell.startswith("(") and cell.endswith(")"):
        return "-" + cell[1:-1]
    if cell.endswith("-"):
        return "-" + cell[:-1]
    return TRUTH_VALUES.get(cell, cell)
