"""From a path, or standard input, to a sheet of cells. Libraries read every format."""

import gzip
import io
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from ..core.errors import DataError
from ..core.limits import MAX_ROWS, MAX_TABLE_BYTES, MAX_VALUES, check_limit
from ..core.types import FilePath
from .delimited import Sheet, read_delimited

GZIP, PARQUET, NPY = b"\x1f\x8b", b"PAR1", b"\x93NUMPY"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# A table of numbers has too few letters to tell a hundred encodings apart; left free, the
# detector reads °C as Korean.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def open_sheet(path: FilePath, *, sheet: str | None, separator: str | None, as_text: bool) -> Sheet:
    """Read the file, whatever its format; its first bytes tell which, not its name."""
    content = _read_bytes(path)
    if content.startswith(GZIP):
        content = _decompress(content)
    if content.startswith(PARQUET):
        return _read_parquet(content)
    if content.startswith(NPY):
        return _read_array(content)
    if content.startswith(WORKBOOKS):
        from python_calamine import CalamineError

        from .workbook import workbook_as_text

        try:
            text, _ = workbook_as_text(content, sheet)
        except CalamineError as error:
            raise _damaged("workbook", error) from error
        cells = read_delimited(text, separator=",", as_text=True)
        return replace(cells, separator=None)
    decoded = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise DataError(
            "The file is not text, a workbook, Parquet or .npy. Save the table as CSV in UTF-8."
        )
    return read_delimited(text, separator=separator, as_text=as_text)


def _read_bytes(path: FilePath) -> bytes:
    if path == "-":
        content = sys.stdin.buffer.read(MAX_TABLE_BYTES + 1)
    else:
        try:
            file = Path(path).expanduser()
            _refuse_large(file.stat().st_size)
            with file.open("rb") as stream:  # a pipe has no size to check beforehand
                content = stream.read(None if file.is_file() else MAX_TABLE_BYTES + 1)
        except OSError as error:
            raise DataError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    _refuse_large(len(content))
    return content


def _decompress(content: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(content)) as stream:
            size = stream.seek(MAX_TABLE_BYTES + 1)  # counts the bytes and keeps none
        _refuse_large(size)
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise _damaged("gzip file", error) from error


def _read_parquet(content: bytes) -> Sheet:
    import pyarrow.parquet

    try:
        stated = pyarrow.parquet.read_metadata(io.BytesIO(content))
        check_limit(stated.num_rows, MAX_ROWS, "rows", "Thin the series, or split the file.")
        size = stated.num_rows * stated.num_columns
        check_limit(size, MAX_VALUES, "values", "Use fewer rows or columns.")
        frame = pd.read_parquet(io.BytesIO(content))
    except (OSError, pyarrow.ArrowException) as error:
        raise _damaged("Parquet file", error) from error
    return Sheet.of(frame, named=True)


def _read_array(content: bytes) -> Sheet:
    try:
        array = np.load(io.BytesIO(content), allow_pickle=False)
    except ValueError as error:
        raise _damaged(".npy file", error) from error
    if array.ndim not in (1, 2):
        raise DataError(
            f"The array has shape {array.shape}. Save it with time down the rows and a series "
            "in each column."
        )
    return Sheet.of(pd.DataFrame(array), named=array.dtype.names is not None)


def _refuse_large(size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise DataError(
            f"The file holds over {MAX_TABLE_BYTES:,} bytes, which is the limit. Split it, or "
            "keep fewer columns."
        )


def _damaged(kind: str, error: Exception) -> DataError:
    return DataError(f"This is not a whole {kind} ({error}). Save or copy it again.")
