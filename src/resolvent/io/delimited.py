"""From delimited text to named columns, each row under its number in the file."""

import csv
import io
import itertools
import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ..core.errors import DataError
from .layout import count_data_rows, find_layout, is_comment, typical

HEAD_LINES = 1000  # the table must start within these
SEPARATORS = "\t;|,"  # the comma comes last, since it may be a decimal mark
WHITESPACE = " "
BLANK_OR_COMMENT = re.compile(r"\n(?:[ \t,;|]*|#(?![A-Z/0]{3,}[!?]|N/A|#)[^\n]*)(?=\n|\Z)")


@dataclass(frozen=True, kw_only=True, eq=False)
class Sheet:
    """A table's cells, not yet understood. The index holds each row's number in the file."""

    cells: pd.DataFrame
    named: bool
    separator: str | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, frame: pd.DataFrame, *, named: bool) -> Self:
        """A frame from a format that has no lines: its rows are counted from one."""
        plain_rows = frame.index.names == [None] and frame.index.dtype.kind == "i"
        cells = frame.reset_index(drop=plain_rows).rename(columns=str)
        return cls(cells=cells.set_axis(pd.RangeIndex(1, len(cells) + 1)), named=named)


def read_delimited(text: str, *, separator: str | None, as_text: bool) -> Sheet:
    """Cut out the table, leaving its titles, comments, blank rows and totals behind."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n", HEAD_LINES)[:HEAD_LINES]
    separator = separator or _sniff(lines, SEPARATORS)
    if len(separator := separator.replace("\\t", "\t")) != 1:
        raise DataError(f"The separator must be one character, not {separator!r}.")
    head, starts = _split_head(lines, separator)
    layout = find_layout(head, separator=separator)
    if separator == "," and layout.cut_at_decimal_commas:
        return read_delimited(text, separator=_sniff(lines, SEPARATORS[:-1]), as_text=True)

    first_line = starts[layout.first_row]
    body = "\n" + text.split("\n", first_line)[-1]
    # Whether 1.234 is a thousand is decided on the whole table, so it must stay text till then.
    as_text |= separator == ";" or "," in "".join(itertools.chain(*head[layout.first_row :]))
    rows = _row_numbers(body, first_line)
    cells = _parse(BLANK_OR_COMMENT.sub("", body)[1:], rows, separator, len(layout.names), as_text)
    end = count_data_rows(cells)
    notes = [f"Row {row} is a total or a note, and was left out." for row in cells.index[end:]]
    cells = cells.iloc[:end].set_axis([*layout.names, ""], axis="columns")
    return Sheet(
        cells=_name_columns(cells, named=layout.named),
        named=layout.named,
        separator=separator,
        notes=tuple(notes),
    )


def _sniff(lines: list[str], separators: str) -> str:
    sample = typical([line for line in lines if line.strip(" \t,;|") and not is_comment(line)])
    sniffer = csv.Sniffer()
    sniffer.preferred = list(separators)
    try:
        return sniffer.sniff("\n".join(sample), delimiters=separators).delimiter
    except csv.Error:  # none of them parts the rows evenly
        several = 2 * sum(" " in line.strip() for line in sample) > len(sample)
        return WHITESPACE if several else "\t"


def _split_head(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows as cells, and the line on which each starts."""
    if separator == WHITESPACE:
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, starts = [], [0]
    try:
        for row in reader:
            rows.append([cell.strip() for cell in row])
            starts.append(reader.line_num)
    except csv.Error as error:
        raise DataError(f"Row {starts[-1] + 1} is not a row of a table: {error}.") from error
    return rows, starts


def _parse(body: str, rows: pd.Index, separator: str, width: int, as_text: bool) -> pd.DataFrame:
    spare = 1  # room for a separator at the end of a row
    try:
        cells = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=r"\s+" if separator == WHITESPACE else separator,
            header=None,
            names=range(width + spare),
            dtype=object if as_text else None,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""] if as_text else ["", "NA", "NaN", "nan"],
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(rows[int(line[1]) - 1]) from error
        raise DataError("A quotation mark is never closed. Find it and remove it.") from error
    if not isinstance(cells.index, pd.RangeIndex):  # pandas makes labels of a first row's excess
        raise _too_many_cells(rows[0])
    return cells.set_axis(rows[: len(cells)])


def _too_many_cells(row: int) -> DataError:
    return DataError(
        f"Row {row} has more cells than the table has columns. If its numbers hold commas, put "
        "them in quotes or part the columns by semicolons."
    )


def _row_numbers(body: str, first_line: int) -> pd.Index:
    skipped, line, position = [], 0, 0
    for match in BLANK_OR_COMMENT.finditer(body):
        line += body.count("\n", position, match.start())
        position = match.start()
        skipped.append(line)
    return pd.Index(np.delete(np.arange(body.count("\n")), skipped) + first_line + 1)


def _name_columns(cells: pd.DataFrame, *, named: bool) -> pd.DataFrame:
    """Drop the empty columns that have no name, and tell repeated names apart."""
    filled = cells.notna().to_numpy()
    names = list(cells.columns)
    keep = filled.any(axis=0) | np.array([bool(name) for name in names])
    last_named = max((i for i, name in enumerate(names) if name), default=len(names) - 2)
    if (beyond := filled[:, last_named + 1 :].any(axis=1)).any():
        raise _too_many_cells(cells.index[int(np.argmax(beyond))])
    kept = pd.Series([name for name, wanted in zip(names, keep, strict=True) if wanted], dtype=str)
    cells = pd.DataFrame(cells.loc[:, keep])
    if not named:
        return cells.set_axis([str(i) for i in range(len(kept))], axis="columns")
    repeat = kept.groupby(kept).cumcount()
    distinct = kept.where(repeat == 0, kept + " (" + (repeat + 1).astype(str) + ")")
    return cells.set_axis(list(distinct), axis="columns")
