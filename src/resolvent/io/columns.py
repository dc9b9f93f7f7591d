"""Which of a sheet's columns hold numbers, and those numbers."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.words import counted, listed
from .delimited import Sheet
from .layout import MONTH
from .numbers import find_decimal_mark, find_missing_codes, is_missing, is_number, parse_numbers

MONTHS_IN_A_YEAR = 12
PROBE = 25  # cells, spread down a column, that tell numbers from words


class Columns(NamedTuple):
    frame: pd.DataFrame
    faults: dict[str, str]  # a column of numbers with a cell that is none, and the message


def read_columns(
    sheet: Sheet, *, decimal: str | None, missing: Collection[str], labels: Collection[str]
) -> Columns:
    """Turn the columns that mostly hold numbers into floats. `labels` stay as they are."""
    cells = sheet.cells
    text = [str(name) for name, dtype in cells.dtypes.items() if dtype.kind == "O"]
    numeric = [
        name for name in text if name not in labels and _mostly_numbers(cells[name], missing)
    ]
    decimal = decimal or find_decimal_mark((cells[name] for name in numeric), sheet.separator)
    parsed, faults = {}, {}
    for name in numeric:
        values, bad = parse_numbers(cells[name], decimal, missing)
        parsed[name] = values
        if bad.any():
            faults[name] = _not_a_number(cells[name], cells.index[bad])
    if parsed:
        numbers = pd.DataFrame(parsed, index=cells.index)
        cells = pd.concat([cells.drop(columns=list(parsed)), numbers], axis=1)[cells.columns]
    return Columns(cells, faults)


def spell_grid_plainly(names: pd.Index) -> pd.Index:
    """Names that are numbers or months are a curve's grid, which 0,25 or JAN must not change."""
    if sum(names.str.fullmatch(MONTH, case=False)) >= MONTHS_IN_A_YEAR:
        return names.where(~names.str.fullmatch(MONTH, case=False), names.str.title())
    grid = pd.Series([name for name in names if re.match(r"[-+\d]", name) and is_number(name)])
    numbers, bad = parse_numbers(grid, find_decimal_mark([grid], ","), ())
    spelling = {name: f"{number:.15g}" for name, number in zip(grid, numbers, strict=True)}
    plain = pd.Index([spelling.get(name, name) for name in names], dtype=str)
    return names if bad.any() or plain.has_duplicates else plain


def blank_missing_codes(
    frame: pd.DataFrame, missing: Collection[str], labels: Collection[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Make gaps of the numbers that stand for no value, and say which they were."""
    numbers = frame.select_dtypes("number", exclude="timedelta").drop(
        columns=list(labels), errors="ignore"
    )
    given, _ = parse_numbers(pd.Series(list(missing), dtype=object), ".", ())
    values = numbers.to_numpy(dtype=float, na_value=np.nan)
    found = find_missing_codes(values)
    coded = found | np.isin(values, given)
    if not coded.any():
        return frame, []
    frame = frame.copy()
    frame[numbers.columns] = np.where(coded, np.nan, values)
    codes = listed(np.unique(values[coded]).tolist())
    return frame, [f"{codes} was read as a missing value, in {counted(coded.sum(), 'cell')}."]


def _mostly_numbers(column: "pd.Series[Any]", missing: Collection[str]) -> bool:
    if isinstance(column.dtype, pd.PeriodDtype):
        return False
    given = column.dropna()
    probe = map(str, given.iloc[:: len(given) // PROBE + 1])
    verdicts = [is_number(cell) for cell in probe if not (is_missing(cell) or cell in missing)]
    return 2 * sum(verdicts) >= len(verdicts)


def _not_a_number(column: "pd.Series[Any]", rows: pd.Index) -> str:
    others = f" ({counted(len(rows) - 1, 'more row')} of it too)" if len(rows) > 1 else ""
    cell = column[rows[0]]
    remedy = (
        "It looks like a detection limit. Ask for the uncensored readings: leaving such values "
        "out biases a fit, so name it with --missing only if they are few."
        if str(cell).lstrip().startswith(("<", ">", "≤", "≥"))
        else "Correct it or, if it marks a missing value, name it with --missing."
    )
    return (
        f"Row {rows[0]} of column {column.name!r} has {cell!r}, which is not a number{others}. "
        + remedy
    )
