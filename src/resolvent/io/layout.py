"""Where the data start and end among a file's rows, and which row names the columns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, zip_longest
from typing import TypeVar

import numpy as np
import pandas as pd

from ..core.errors import DataError
from .names import LEVELS, suggests_time
from .numbers import TRUTH_VALUES, is_missing, is_number

Row = list[str]
Item = TypeVar("Item")

TYPICAL_ROWS = 20
COLUMNS_INSPECTED = 50  # of a wide table, enough to tell a header from a row of data
LONGEST_DETAILS, MOST_DETAIL_ROWS = 30, 2  # above the header: rows in all, and rows of numbers
LONGEST_FOOTER = 10
FEWEST_GRID_POINTS = 4  # fewer numbers may rise evenly by chance
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
TIME = re.compile(
    rf"(\w+day,? )?(\d+[-/.:年]\d|\d{{4}}[-: ]?[qmw]\d|q[1-4][-/ ]\d\d|\d+[-. ]*{MONTH}\b"
    rf"|\d+{MONTH}\d|{MONTH}[-. ]+\d)",
    re.IGNORECASE,
)
HOLDS_A_NUMBER = re.compile(r"(?<![\w^/(\[-])-?\d")
COMMENT = re.compile(r"#(?!N/A)|@( |$|TYPE)")  # the second kind is in GROMACS files
TOTAL = re.compile(r"(grand )?(totals?|sum|summe|mean|average|gesamt)\b", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Layout:
    names: list[str]  # one for each column; empty where the file gives none
    named: bool
    first_row: int
    cut_at_decimal_commas: bool = False  # one name stands over what look like two columns


def is_comment(line: str) -> bool:
    return COMMENT.match(line) is not None


def typical(rows: list[Item]) -> list[Item]:
    """Rows from the later middle, clear of titles above and notes below."""
    end = len(rows) - len(rows) // 4
    return rows[max(len(rows) // 2, end - TYPICAL_ROWS) : end]


def find_layout(rows: list[Row], *, separator: str) -> Layout:
    """Tell the header and the data from titles, units and comments, by what their cells hold."""
    filled = [i for i, row in enumerate(rows) if any(row) and not _is_remark(row, separator)]
    if not filled:
        raise DataError("The file is empty. Export the data again.")
    sample = [rows[i] for i in typical(filled)]
    width = max(map(len, sample))
    kinds = _column_kinds(sample, min(width, COLUMNS_INSPECTED))
    filled = _after_details(rows, filled, kinds)
    first = next((i for i in filled if _starts_table(rows[i : i + 2], kinds)), None)
    if first is None:
        raise DataError(
            f"The file has no rows of numbers; one of its rows is {' '.join(sample[-1])[:60]!r}. "
            "If that is several columns, name what parts them with --separator."
        )
    above = [i for i in filled if i < first]
    unnamed = not any(sum(map(bool, rows[i])) >= max(width - 1, 1) for i in above)
    if unnamed and "time" not in kinds.values() and _is_grid(rows[first : first + 2], kinds):
        above, first = [first], first + 1
    header = max(above, key=lambda i: (*_header_merit(rows[i], width), i), default=None)
    if header is None or not _names_all(rows[header], width):
        return _without_header(rows, first, width)
    spoilt = (i for i in above if i > header and _is_spoilt_data(rows[i], kinds))
    first = next(spoilt, first)
    names = _told_apart(rows, header, [i for i in above if abs(i - header) == 1 and i < first])
    return _with_header(names, sample, separator, first_row=first)


def count_data_rows(cells: pd.DataFrame) -> int:
    """The number of rows before the totals and notes that close the table."""
    end = len(cells)
    for row in cells.iloc[-LONGEST_FOOTER:].to_numpy(dtype=object)[::-1]:
        given = {i: str(cell).strip() for i, cell in enumerate(row) if not pd.isna(cell)}
        kinds = {_kind(cell) for cell in given.values()}
        # A word that recurs is the name of a series, even if it is "Total".
        is_total = "time" not in kinds and any(
            TOTAL.match(cell) and (cells[i] == row[i]).sum() == 1 for i, cell in given.items()
        )
        lone_column = cells.shape[1] == 2  # the last one is spare
        is_note = kinds == {"text"} and not (lone_column and _holds_number([*given.values()]))
        if not (is_total or is_note):
            break
        end -= 1
    return end


def _is_remark(row: Row, separator: str) -> bool:
    """A lone # is the name that loggers give their column of row numbers."""
    return is_comment(row[0]) and (row[0] != "#" or separator == " " or not all(row[1:2] or [""]))


def _after_details(rows: list[Row], filled: list[int], kinds: dict[int, str]) -> list[int]:
    """Without a small table of details that a blank row parts from the real one's header."""
    for count, i in enumerate(filled[: min(LONGEST_DETAILS, len(filled) // 2)]):
        names = [cell for cell in rows[i] if cell]
        is_header = len(names) >= max(len(kinds), 2) and not _holds_number(names)
        if count and is_header and not any(rows[i - 1]):
            data = sum(_is_data(rows[j], kinds) for j in filled[:count])
            return filled[count:] if data <= MOST_DETAIL_ROWS else filled
    return filled


def _kind(cell: str) -> str:
    if is_missing(cell):
        return "missing"
    if is_number(cell) and cell.lower() not in TRUTH_VALUES:  # NO may name a column
        return "number"
    return "time" if TIME.match(cell) else "text"


def _column_kinds(sample: list[Row], width: int) -> dict[int, str]:
    """What each column of numbers or times mostly holds."""
    kinds = {}
    for column in range(width):
        seen = [_kind(row[column]) for row in sample if column < len(row)]
        commonest = max(("number", "time", "text"), key=seen.count)
        if commonest != "text" and any(column < len(row) and row[column] for row in sample):
            kinds[column] = commonest
    return kinds


def _is_data(row: Row, kinds: dict[int, str]) -> bool:
    seen = {column: _kind(row[column]) for column in kinds if column < len(row)}
    times = [seen.get(column) for column, kind in kinds.items() if kind == "time"]
    if times:
        return times[0] in ("time", "number")
    return set(seen.values()) - {"missing"} == {"number"}


def _starts_table(rows: list[Row], kinds: dict[int, str]) -> bool:
    """Whether the first of two rows is data, and not a date or a number alone in a title."""
    alone = sum(map(bool, rows[0])) < min(2, len(kinds))
    return _is_data(rows[0], kinds) and (not alone or _is_data(rows[-1], kinds))


def _is_grid(rows: list[Row], kinds: dict[int, str]) -> bool:
    """Whether the first of two rows of numbers is a header: 0, 1, 2, ... or 3, 6, 12, ..."""
    if len(rows) < 2:
        return False
    first, second = ([row[i] for i in kinds if i < len(row) and row[i]] for row in rows)
    grid = pd.to_numeric(np.array(first, dtype=object), errors="coerce").astype(float)
    if not np.isfinite(grid).all() or not ((steps := np.diff(grid)) > 0).all():
        return False
    whole_above_fractions = all(map(str.isdigit, first)) and not any(map(str.isdigit, second[1:]))
    if len(grid) < FEWEST_GRID_POINTS:
        counts = np.array_equal(grid, np.arange(len(grid)))
        return counts and whole_above_fractions and not second[-1].isdigit()
    return whole_above_fractions or bool(np.allclose(steps, steps[0], rtol=0.01, atol=0))


def _names_all(row: Row, width: int) -> bool:
    """One column may go without a name, as may those that a trailing separator makes."""
    return sum(map(bool, row)) >= min(max(width - 1, 1), 2)


def _header_merit(row: Row, width: int) -> tuple[bool, bool, int]:
    """A header fills its row, names a time, and has more distinct words than a row of units."""
    words = {cell for cell in row if cell and cell[0] not in "([-" and not _holds_number([cell])}
    full = sum(map(bool, row)) >= width - 1
    return full, len(row) <= width + 1 and any(map(suggests_time, row)), min(len(words), width)


def _told_apart(rows: list[Row], header: int, neighbours: list[int]) -> Row:
    """The header's names. Where they repeat, a row next to it may complete them."""
    names = rows[header]
    given = [name for name in names if name]
    for other in neighbours if len(set(given)) < len(given) else []:
        upper, lower = rows[min(header, other)], rows[max(header, other)]
        spanning: Iterable[str] = accumulate(upper, lambda last, name: name or last)  # merged cells
        pairs = zip_longest(spanning, lower, fillvalue="")
        joined = [LEVELS.join(filter(None, pair)) for pair in pairs]
        if len(set(joined)) == len(joined) == len(names):
            return joined
    return names


def _is_spoilt_data(row: Row, kinds: dict[int, str]) -> bool:
    """Under the header, a row with a number in it is data, to be reported; the others are units."""
    return any(map(is_number, row)) if "time" in kinds.values() else _holds_number(row)


def _with_header(names: Row, sample: list[Row], separator: str, *, first_row: int) -> Layout:
    width = max(map(len, sample))
    if separator != "," and len(names) == width - 1 and all(row[-1] for row in sample):
        names = ["", *names]  # R leaves its row labels without a name
    return Layout(
        names=names + [""] * (width - len(names)),
        named=True,
        first_row=first_row,
        cut_at_decimal_commas=len(names) == 1 and all(_ends_in_decimals(row) for row in sample),
    )


def _without_header(rows: list[Row], first: int, width: int) -> Layout:
    """NumPy and gnuplot keep their column names in a comment just above the data."""
    comment = rows[first - 1] if first else []
    names = [name for cell in comment if (name := cell.lstrip("# "))]
    named = len(names) == width and is_comment(comment[0]) and ":" not in names[0]
    return Layout(names=names if named else [""] * width, named=named, first_row=first)


def _holds_number(row: Row) -> bool:
    return any(map(HOLDS_A_NUMBER.search, row))


def _ends_in_decimals(row: Row) -> bool:
    return len(row) == 1 or (
        len(row) == 2 and row[1].isdigit() and is_number(row[0].split(" ")[-1])
    )
