"""Tables whose time runs along the header."""

import re
from dataclasses import replace

import pandas as pd

from ..core.dates import parse_times
from .delimited import Sheet
from .names import LEVELS, YEARS, suggests_time
from .rows import kind_of
from .steps import BEYOND_CHANCE


def with_time_down_the_rows(sheet: Sheet) -> Sheet:
    """Turn a sheet with a date over each column, and a series or a curve's point in each row."""
    cells = sheet.cells
    times = {name: time for name in cells.columns if (time := _time_in(name))}
    if len(times) < max(BEYOND_CHANCE, len(cells.columns) / 2):
        return sheet
    labels = cells.drop(columns=list(times))
    for name, column in labels.items():
        dates = parse_times(pd.Index(column.astype(str))) if column.nunique() > 1 else None
        if dates is not None and (
            suggests_time(str(name)) or not isinstance(dates, pd.PeriodIndex)
        ):
            return sheet
    labels = labels.fillna("").astype(str)
    distinct = [labels[name].str.strip() for name in labels if labels[name].is_unique]
    names = (
        distinct[0] if distinct else labels.loc[:, labels.nunique() > 1].agg(LEVELS.join, axis=1)
    )
    turned = cells[list(times)].set_axis(list(times.values()), axis="columns").T
    turned.columns = pd.Index(names if len(names) and names.is_unique else range(len(cells)))
    note = "The dates run along the header, so each column was read as a row."
    cells = Sheet.of(turned.rename_axis(index="date", columns=None)).cells
    return replace(sheet, cells=cells, notes=(*sheet.notes, note))


def _time_in(name: str) -> str | None:
    """A header of numbers that are no years is a grid, such as wavelengths."""
    name = re.sub(r" \[.*\]$|^[XYF](?=\d{4}$)", "", name.split(LEVELS)[-1])
    if name.isascii() and name.isdigit():
        return name if YEARS[0] <= int(name) <= YEARS[1] - 100 else None
    return name if kind_of(name) == "time" and re.search(r"\d{4}|/", name) else None
