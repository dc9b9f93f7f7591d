"""Formats that hold tables or arrays of their own. Each size is checked before it is read."""

import io
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import DataError
from ..core.limits import MAX_ROWS, MAX_VALUES, check_limit
from ..core.optional import require
from ..core.table import in_named_order
from ..core.words import listed
from .delimited import Sheet


def pick(names: Sequence[str], wanted: str | None, what: str) -> str:
    """The one of `names` that is `wanted`, or the only one."""
    found = [
        x for x in names if wanted is None or f"/{x}".casefold().endswith(f"/{wanted}".casefold())
    ]
    if len(found) == 1 or wanted in found:
        return wanted if wanted in found else found[0]
    if not names:
        raise DataError(f"The file holds no {what} of data. Check it, or save the table as CSV.")
    problem = f"There is no {what} {wanted!r}. " if wanted else ""
    raise DataError(f"{problem}The file holds {listed(names, 30)}. Pick one with --sheet.")


def read_parquet(content: bytes, _: str | None) -> Sheet:
    import pyarrow.parquet

    stated = pyarrow.parquet.read_metadata(io.BytesIO(content))
    _check_size(stated.num_rows, stated.num_columns)
    return Sheet.of(pd.read_parquet(io.BytesIO(content)))


def read_feather(content: bytes, _: str | None) -> Sheet:
    import pyarrow.dataset

    stated = pyarrow.dataset.IpcFileFormat().make_fragment(pyarrow.py_buffer(content))
    _check_size(stated.count_rows(), len(stated.physical_schema))
    return Sheet.of(pd.read_feather(io.BytesIO(content)))


def read_stata(content: bytes, _: str | None) -> Sheet:
    return Sheet.of(pd.read_stata(io.BytesIO(content), convert_categoricals=False))


def read_array(content: bytes, _: str | None) -> Sheet:
    return _of_array(np.load(io.BytesIO(content), allow_pickle=False))


def read_matlab(content: bytes, name: str | None) -> Sheet:
    import scipy.io

    listing = scipy.io.whosmat(io.BytesIO(content))
    numeric = ("double", "single", "int", "uint", "logical")
    shapes = {x: shape for x, shape, kind in listing if kind.startswith(numeric)}
    vectors = {x: tuple(n for n in shape if n > 1) for x, shape in shapes.items()}
    names = _pick_variables(vectors, name)
    found = scipy.io.loadmat(io.BytesIO(content), variable_names=names, squeeze_me=True)
    if found[names[0]].ndim > 1:
        return _of_array(found[names[0]])
    return Sheet.of(pd.DataFrame({one: found[one] for one in names}))


def read_netcdf(content: bytes, name: str | None) -> Sheet:
    engine = "scipy" if content.startswith(b"CDF") else require("h5netcdf", extra="netcdf").__name__
    with require("xarray", extra="netcdf").open_dataset(
        io.BytesIO(content), engine=engine
    ) as whole:
        bounds = {one.attrs.get("bounds") for one in whole.coords.values()}
        data = whole.squeeze(drop=True)
        shapes = {x: one.shape for x, one in data.data_vars.items() if x not in bounds}
        names = _pick_variables(shapes, name)
        if data[names[0]].ndim == 1:
            return Sheet.of(data[names].reset_coords(drop=True).to_dataframe())
        _refuse_cube(shapes[names[0]])
        return Sheet.of(in_named_order(data[names[0]]).to_pandas())


def read_json(content: bytes, name: str | None) -> Sheet:
    try:
        document = json.loads(content)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        document = [json.loads(line) for line in content.splitlines() if line.strip()]
    tables = dict(_tables_in(document, ""))
    table = tables[pick(list(tables), name, "table")]
    if isinstance(table, list) and isinstance(table[0], dict):
        return Sheet.of(pd.json_normalize(table))
    return Sheet.of(pd.DataFrame(table), named=not isinstance(table, list))


def _tables_in(node: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Each list of records or rows, and each mapping of equally long columns, however deep."""
    if not isinstance(node, dict | list):
        return
    parts = node if isinstance(node, dict) else dict(enumerate(node))
    kinds = {type(part) for part in parts.values()}
    if isinstance(node, dict) and {"columns", "data"} <= node.keys():  # pandas' orient="split"
        yield path, pd.DataFrame(node["data"], node.get("index"), node["columns"])
    elif isinstance(node, list) and kinds == {dict} and len(node) > 1:
        yield path, node
    elif kinds in ({dict}, {list}) and _are_columns(columns := list(parts.values())):
        by_row = kinds == {dict} and not next(iter(columns[0]))[:1].isdigit()
        yield path, pd.DataFrame.from_dict(parts, orient="index") if by_row else node
    else:
        for key, part in parts.items():
            yield from _tables_in(part, f"{path}/{key}".lstrip("/"))


def _are_columns(parts: list[Any]) -> bool:
    cells = list(parts[0].values() if isinstance(parts[0], dict) else parts[0])
    flat = not any(isinstance(cell, dict | list) for cell in cells[:9])
    return flat and len(cells) > 1 and len({len(part) for part in parts}) == 1


def _pick_variables(shapes: Mapping[str, tuple[int, ...]], name: str | None) -> list[str]:
    """The one that is named, or all if they are vectors of one length."""
    shapes = {one: shape for one, shape in shapes.items() if shape}
    alike = name is None and [len(shape) for shape in set(shapes.values())] == [1]
    first = next(iter(shapes)) if alike else pick(list(shapes), name, "variable")
    shape = shapes[first]
    names = [one for one in shapes if shapes[one] == shape] if alike else [first]
    _check_size(shape[0], math.prod(shape[1:]) * len(names))
    return names


def _of_array(array: Any) -> Sheet:
    _refuse_cube(array.shape)
    return Sheet.of(pd.DataFrame(array), named=array.dtype.names is not None)


def _refuse_cube(shape: tuple[int, ...]) -> None:
    if len(shape) not in (1, 2):
        raise DataError(
            f"The array has shape {shape}. Save it with time down the rows and a series in each "
            "column."
        )


def _check_size(rows: int, columns: int) -> None:
    check_limit(rows, MAX_ROWS, "rows", "Thin the series, or split the file.")
    check_limit(rows * columns, MAX_VALUES, "values", "Use fewer rows or columns.")
