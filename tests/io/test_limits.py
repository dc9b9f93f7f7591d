"""What is too large is refused from what the file says of itself, before it is read."""

import io
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import resolvent as rv


def test_a_small_parquet_file_of_too_many_rows(tmp_path, monkeypatch):
    part = pa.table({"x": pa.nulls(1_000_000)})
    with pq.ParquetWriter(tmp_path / "t", part.schema) as writer:
        for _ in range(150):
            writer.write_table(part)
    monkeypatch.delattr("pandas.read_parquet")
    with pytest.raises(rv.DataError, match="150,000,000 rows"):
        rv.read(tmp_path / "t")


def test_a_stray_cell_in_an_open_document(read):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr(
            "content.xml",
            '<table:table name="S"><table:table-row table:number-rows-repeated="1000000"/>'
            '<table:table-row><table:table-cell table:number-columns-repeated="25"/>'
            '<table:table-cell office:value-type="float"/>',
        )
    with pytest.raises(rv.DataError, match="26,000,000 empty cells"):
        read(stream.getvalue())


def test_a_stray_cell_is_named_but_a_stray_format_is_harmless(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    for row in ["x"], [1.5], [2.5]:
        book.active.append(row)
    book.active["Z1048576"].number_format = "0.00"
    book.save(tmp_path / "t")
    assert rv.read(tmp_path / "t")["x"].tolist() == [1.5, 2.5]
    book.active["Z1048576"] = 1
    book.save(tmp_path / "t")
    monkeypatch.delattr("python_calamine.CalamineWorkbook.get_sheet_by_name")
    with pytest.raises(rv.DataError, match="Z1048576"):
        rv.read(tmp_path / "t")
