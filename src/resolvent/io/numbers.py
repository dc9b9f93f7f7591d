"""What the cells of a column mean as numbers: decimal marks, signs and missing values."""

import re
import unicodedata
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.errors import DataError

MISSING_MARKS = {
    *("", ".", "..", "...", ":", "-", "--", "---", "–", "—", "?", "*", "***", "****"),
    *("na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "nd", "n.d."),
    *("null", "none", "nil", "missing", "\\n"),
}
# Instruments and climate archives write these where they have no value.
MISSING_CODES = (-99.0, -99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -9999.9, -99999.0)
TRUTH_VALUES = {"true": "1", "false": "0", "yes": "1", "no": "0"}
ORNAMENTS = str.maketrans({"−": "-", "–": "-", "’": "'"} | dict.fromkeys("$€£¥%"))
NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:(?:e[-+]?|d[-+])\d+)?|inf|infinity)"
    )
    for mark, other in (".,", ",.")
}
EITHER_WAY = re.compile("|".join(pattern.pattern for pattern in NUMBERS.values()))
PLAIN = {  # Fortran's exponent is d
    ".": str.maketrans({"d": "e", **dict.fromkeys(", '")}),
    ",": str.maketrans({"d": "e", ",": ".", **dict.fromkeys(". '")}),
}


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING_MARKS


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return bool(EITHER_WAY.fullmatch(cell) or EITHER_WAY.fullmatch(_tidy(cell)))


def find_decimal_mark(columns: Iterable["pd.Series[str]"], separator: str | None) -> str:
    """The mark shown by the first number that can be read only one way."""
    doubtful = None
    for column in columns:
        for row, cell in column.dropna().items():
            tidy = _tidy(str(cell))
            fits = [mark for mark, pattern in NUMBERS.items() if pattern.fullmatch(tidy)]
            if len(fits) == 1:
                return fits[0]
            if not fits and not is_missing(tidy) and row == column.first_valid_index():
                break  # a column of words or dates
            if fits and doubtful is None and ("." in tidy or "," in tidy):
                doubtful = row, cell
    if doubtful is None or separator == ",":
        return "."
    row, cell = doubtful
    usual = "," if separator == ";" else "."  # semicolons go with decimal commas
    if separator is not None and usual in cell:
        return usual
    raise DataError(
        f"In {cell!r} (row {row}) the mark may be a decimal mark or part the thousands, and no "
        "other number tells which. Name the decimal mark with --decimal."
    )


def parse_numbers(
    column: "pd.Series[str]", decimal: str, missing: Collection[str]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The column's numbers, with NaN for each gap, and which cells are neither."""
    codes, cells = pd.factorize(column.to_numpy(dtype=object))
    marks = MISSING_MARKS | {mark.lower() for mark in missing}
    pattern, plain = NUMBERS[decimal], PLAIN[decimal]
    values = np.full(len(cells) + 1, np.nan)  # the last is for the code -1, an empty cell
    bad = np.zeros(len(cells) + 1, dtype=bool)
    text = pd.Index(cells, dtype=object).astype(str)
    simple = text.str.fullmatch(f"-?[0-9]+(?:[{decimal}][0-9]+)?") & ~text.isin(marks)
    values[:-1][simple] = text[simple].str.replace(decimal, ".").to_numpy(dtype=float)
    for i, cell in zip(np.flatnonzero(~simple), text[~simple], strict=True):
        if cell.strip().lower() in marks:
            continue
        if pattern.fullmatch(cell) or pattern.fullmatch(cell := _tidy(cell)):
            values[i] = float(cell.translate(plain))
        else:
            bad[i] = True
    return values[codes], bad[codes]


def find_missing_codes(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Where a code such as -999 lies further below its column's values than those are spread."""
    coded = np.isin(values, MISSING_CODES)
    if not coded.any():
        return coded
    others = np.where(coded | np.isinf(values), np.nan, values)
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    return np.asarray(coded & ~(values >= low - (high - low)))


def _tidy(cell: str) -> str:
    """Undo what accountants and typesetters do to a number."""
    cell = unicodedata.normalize("NFKC", cell).translate(ORNAMENTS).strip().lower()
    if cell.startswith("(") and cell.endswith(")"):
        return "-" + cell[1:-1]
    if cell.endswith("-"):
        return "-" + cell[:-1]
    return TRUTH_VALUES.get(cell, cell)
