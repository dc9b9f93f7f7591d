"""Tables whose time runs along the header."""

import pandas as pd

from ..core.dates import parse_times
from .delimited import Sheet

FEWEST_TIMES = 8
LATEST_YEAR = 2100  # a header of higher numbers is a grid, such as wavelengths


def with_time_down_the_rows(sheet: Sheet, *, dayfirst: bool | None) -> Sheet:
    """Turn a sheet with a date over each column, and a series or a curve's point in each row."""
    cells = sheet.cells
    names = cells.columns[cells.columns.str.contains(r"\d")]
    if len(names) < FEWEST_TIMES or not _are_times(names, dayfirst):
        return sheet
    labels = cells.drop(columns=names)
    if any(parse_times(pd.Index(labels[name].astype(str))) is not None for name in labels):
        return sheet
    distinct = [name for name in labels if labels[name].is_unique]
    turned = cells[names].set_axis(labels[distinct[0]] if distinct else range(len(cells))).T
    return Sheet(
        cells=Sheet.of(turned.rename_axis(index="date", columns=None), named=True).cells,
        named=True,
        separator=sheet.separator,
        notes=(*sheet.notes, "The dates run along the header, so each column was read as a row."),
    )


def _are_times(names: pd.Index, dayfirst: bool | None) -> bool:
    if names.str.isdigit().all():
        return all(name.isascii() and 1600 <= int(name) <= LATEST_YEAR for name in names)
    return all(names.str.contains(r"\d{4}|/")) and parse_times(names, dayfirst=dayfirst) is not None
