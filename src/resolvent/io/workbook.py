"""A workbook's sheet as CSV, so that from there on it is read as text is."""

import csv
import datetime
import io
import re
import zipfile
from typing import Any
from xml.etree import ElementTree

import python_calamine

from ..core.errors import DataError
from ..core.limits import MAX_EMPTY_CELLS, check_limit

REMEDY = "Delete any stray cell far from the table."
FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')


def workbook_as_text(content: bytes, name: str | None) -> tuple[str, list[str]]:
    """The named sheet, or the largest that is visible, and a note if there was a choice."""
    _refuse_stray_rows(content)
    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    if name is None:
        visible = python_calamine.SheetVisibleEnum.Visible
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
    else:
        names = [found for found in book.sheet_names if found.casefold() == name.casefold()]
    if not names:
        raise DataError(f"There is no sheet {name!r}. The workbook has {book.sheet_names}.")
    _refuse_stray_cells(content, names)
    sheets = [book.get_sheet_by_name(found, load_merged_cells=False) for found in names]
    largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    rows, text = largest.to_python(False, preserve_errors=True), io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in rows)
    others = [sheet.name for sheet in sheets if sheet is not largest and sheet.height]
    note = f"The sheet {largest.name!r} was read. --sheet picks another: {', '.join(others)}."
    return text.getvalue(), [note] if others else []


def _as_text(cell: Any) -> str:
    """A true number gets a fourth decimal, which tells it from text that may part thousands."""
    if isinstance(cell, float):
        text = str(cell)
        return text + "0" if text[-4:-3] == "." and "e" not in text else text.removesuffix(".0")
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return (
        "#N/A" if isinstance(cell, python_calamine.CellError) else " ".join(str(cell).split("\n"))
    )


def _refuse_stray_cells(content: bytes, names: list[str]) -> None:
    """A sheet is loaded as a rectangle, however empty, so its corners are looked up first."""
    if not content.startswith(b"PK"):
        return
    archive = zipfile.ZipFile(io.BytesIO(content))
    for name, part in _sheet_parts(archive).items():
        if name not in names:
            continue
        with archive.open(part) as stream:
            stated = DIMENSION.search(stream.read(4096))
        if stated and _column_number(stated[1]) * int(stated[2]) <= MAX_EMPTY_CELLS:
            continue
        count, bottom, right = 0, (0, b"A"), (0, b"A", 0)
        for cell in FILLED_CELL.finditer(archive.read(part)):  # the stated size counts formats too
            count, bottom = count + 1, (int(cell[2]), cell[1])
            right = max(right, (len(cell[1]), cell[1], bottom[0]))
        if bottom[0] * _column_number(right[1]) - count > MAX_EMPTY_CELLS:
            corners = {f"{bottom[1].decode()}{bottom[0]}", f"{right[1].decode()}{right[2]}"}
            raise DataError(
                f"The sheet {name!r} reaches to {' and '.join(sorted(corners))}, across more than "
                f"{MAX_EMPTY_CELLS:,} empty cells. {REMEDY}"
            )


def _refuse_stray_rows(content: bytes) -> None:
    """An .ods is loaded whole on opening. It writes a stretch of empty rows or cells as a count."""
    if b"opendocument" not in content[:200]:
        return
    for sheet in zipfile.ZipFile(io.BytesIO(content)).read("content.xml").split(b"<table:table "):
        filled = sheet[: max(sheet.rfind(b"office:value-type"), 0)]
        rows = sum(map(int, re.findall(rb'rows-repeated="(\d+)', filled)))
        last_row = filled.rpartition(b"<table:table-row")[2]
        columns = 1 + sum(map(int, re.findall(rb'columns-repeated="(\d+)', last_row)))
        check_limit(rows * columns, MAX_EMPTY_CELLS, "empty cells", REMEDY)


def _sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Where an .xlsx keeps each sheet."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): link.get("Target", "").split("xl/")[-1] for link in links}
    return {
        sheet.get("name", ""): "xl/" + parts[link]
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id")
    }


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
