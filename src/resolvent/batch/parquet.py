"""A Parquet file or folder, read a row group at a time.

PyArrow's data sets give every file the first one's types, zone and index, and guess that the
partition `id=007` is the number 7. So each file is read here by its own schema.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

from ..core.errors import DataError
from ..core.table import find_column
from ..core.types import IntArray
from .keys import coded, rows_of_keys, spells_integer, unnamed_rows

_SUFFIXES, _MAGIC = (".parquet", ".parq", ".pq"), b"PAR1"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_DASK_NO_NAME = "__null_dask_index__"


@dataclass(frozen=True, kw_only=True, eq=False)
class File:
    """One file, with the columns that the names of its folders add, each as an array of one."""

    filesystem: Any
    path: str
    partitions: Mapping[str, Any]
    by: str

    @contextmanager
    def opened(self) -> Iterator[Any]:
        with _reading(self.path), self.filesystem.open_input_file(self.path) as stream:
            yield pyarrow.parquet.ParquetFile(stream)

    def keys(self, reader: Any, group: int) -> tuple[IntArray, list[Hashable]]:
        """The keys in a row group, and each row's place among them."""
        if self.by in self.partitions:
            (key,) = coded(self.partitions[self.by].to_pandas().rename(self.by))[1]
            return np.zeros(reader.metadata.row_group(group).num_rows, dtype=int), [key]
        column = reader.read_row_group(group, [self.by], use_threads=False)[self.by]
        return coded(column.to_pandas().rename(self.by))


@dataclass(frozen=True, kw_only=True, eq=False)
class Rows:
    """The rows of some series, in the row groups that hold them."""

    groups: Sequence[tuple[File, int]]
    keys: Sequence[Hashable]
    as_text: bool

    def __call__(self) -> Iterator[tuple[Hashable, pd.DataFrame]]:
        pieces = defaultdict(list)
        for _, alike in groupby(
            self._tables(), lambda one: (one[0].schema, one[0].schema.metadata)
        ):
            tables, places = zip(*alike, strict=True)
            frame = _as_frame(pa.concat_tables(tables))
            for found, rows in rows_of_keys(pd.Series(np.concatenate(places))).items():
                pieces[found].append(frame.take(rows))
        for place, key in enumerate(self.keys):
            yield key, _joined(pieces.pop(place))

    def _tables(self) -> Iterator[tuple[Any, IntArray]]:
        """The wanted rows of each group without their keys, and each row's place in `keys`."""
        wanted = {key: place for place, key in enumerate(self.keys)}
        for file, groups in groupby(self.groups, lambda one: one[0]):
            with file.opened() as reader:
                for _, group in groups:
                    codes, keys = file.keys(reader, group)
                    names = map(str, keys) if self.as_text else keys
                    places = np.array([wanted.get(name, -1) for name in names])[codes]
                    table = _with_range_index(reader, group)
                    table = table.select([name for name in table.column_names if name != file.by])
                    for name, value in file.partitions.items():
                        if name != file.by:
                            table = table.append_column(name, pa.repeat(value[0], len(codes)))
                    yield table.filter(places >= 0), places[places >= 0]


class Catalogue:
    """How many rows each series has, and in which row groups. Only the keys are read."""

    def __init__(self, path: str, by: Hashable) -> None:
        files = _files(path, by)
        self.by = files[0].by if files else by
        self._groups: list[tuple[File, int]] = []
        found = []
        for file in files:
            with file.opened() as reader:
                for group in range(reader.num_row_groups):
                    codes, keys = file.keys(reader, group)
                    found.append(dict(zip(keys, np.bincount(codes).tolist(), strict=False)))
                    self._groups.append((file, group))
        # One file may hold as the number 7 what another holds as text.
        self._as_text = len({isinstance(key, str) for counts in found for key in counts}) > 1
        self.sizes: Counter[Hashable] = Counter()
        self._homes = defaultdict(set)
        for number, counts in enumerate(found):
            for key, count in counts.items():
                name = str(key) if self._as_text else key
                self.sizes[name] += count
                self._homes[name].add(number)

    def rows(self, keys: Sequence[Hashable]) -> Rows:
        needed = sorted(set().union(*(self._homes[key] for key in keys)))
        return Rows(groups=[self._groups[i] for i in needed], keys=keys, as_text=self._as_text)


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        raise DataError(
            f"Cannot read {path} as Parquet ({str(error).strip()}). Give a whole Parquet file, a "
            "folder of them, or a frame."
        ) from error


def _files(path: str, by: Hashable) -> list[File]:
    """The files that have rows, in the order of those rows."""
    filesystem, steps = _listing(path)
    schemas = {}
    texts: dict[str, dict[str, str]] = defaultdict(dict)
    for file in _in_row_order(steps):
        with _reading(file), filesystem.open_input_file(file) as stream:
            reader = pyarrow.parquet.ParquetFile(stream)
            if not reader.metadata.num_rows:
                continue
            schemas[file] = reader.schema_arrow
        for name, equals, text in (folder.partition("=") for folder in steps[file][:-1]):
            if equals and unquote(name) not in schemas[file].names:
                texts[unquote(name)][file] = unquote(text)
    columns = {name: _partition_column(name, one, schemas, by) for name, one in texts.items()}
    files, named = [], dict[tuple[str, ...], str]()
    for file, schema in schemas.items():
        partitions = {name: column[file] for name, column in columns.items() if file in column}
        if (names := (*schema.names, *partitions)) not in named:
            try:
                named[names] = str(find_column(pd.DataFrame(columns=names), by, "by"))
            except DataError as error:
                raise DataError(f"{file}: {error}") from None
        files.append(File(filesystem=filesystem, path=file, partitions=partitions, by=named[names]))
    return files


def _listing(path: str) -> tuple[Any, dict[str, list[str]]]:
    """The file system, and the steps from `path` to each Parquet file, be it whole or not."""
    with _reading(path):
        place = path if "://" in path else os.path.abspath(os.path.expanduser(path))
        filesystem, root = pyarrow.fs.FileSystem.from_uri(place) if "://" in path else (None, place)
        listed = pyarrow.dataset.dataset(
            root, pa.schema([]), "parquet", filesystem, ignore_prefixes=["."]
        )
        steps = {}
        for file in listed.files:
            below = file[len(root) :].strip("/").split("/")
            if any(step.startswith("_") and "=" not in step for step in below):
                continue  # such as Dask's _metadata
            with listed.filesystem.open_input_file(file) as stream:
                if file.lower().endswith(_SUFFIXES) or stream.read(len(_MAGIC)) == _MAGIC:
                    steps[file] = below
        if not steps:
            raise OSError("no Parquet file is there")
    return listed.filesystem, steps


def _in_row_order(steps: Mapping[str, list[str]]) -> list[str]:
    """part.2 comes before part.10. Names of one length may be hexadecimal, and sort as text."""
    lengths = defaultdict(set)
    for below in steps.values():
        for depth, name in enumerate(below):
            lengths[*below[:depth],].add(len(name))

    def rank(below: list[str]) -> Iterator[list[Any]]:
        for depth, name in enumerate(below):
            runs = re.split(r"([0-9]+)", name) if len(lengths[*below[:depth],]) > 1 else [name]
            yield [int(run) if place % 2 else run for place, run in enumerate(runs)]

    return sorted(steps, key=lambda file: (list(rank(steps[file])), file))


def _partition_column(
    name: str, texts: Mapping[str, str], schemas: Mapping[str, Any], by: Hashable
) -> dict[str, Any]:
    """Each file's value: of the type that pandas recorded, or else text, if it is the key."""
    is_key = name.casefold() == str(by).casefold()
    if is_key and _NULL_PARTITION in texts.values():
        raise unnamed_rows(name)
    column = pa.array(
        [None if one == _NULL_PARTITION else one for one in texts.values()], pa.utf8()
    )
    recorded = {_recorded_type(schemas[file], name) for file in texts}
    kind = recorded.pop() if len(recorded) == 1 else None
    if kind is None and not is_key and all(map(spells_integer, column.drop_null().to_pylist())):
        kind = pa.int64()
    try:
        typed = column.cast(kind or pa.utf8())
    except pa.ArrowException:
        typed = column
    if len(typed.unique()) < len(column.unique()):
        typed = column
    return {file: typed.take([row]) for row, file in enumerate(texts)}


def _recorded_type(schema: Any, name: str) -> Any:
    for column in (schema.pandas_metadata or {}).get("columns", ()):
        if column["name"] == name:
            kind = column["pandas_type"]
            if re.fullmatch(r"bool|(u?int|float)\d+", kind):
                return pa.type_for_alias(kind)
            return {"date": pa.date32(), "datetime": pa.timestamp("ns")}.get(kind, pa.utf8())
    return None


def _range_index(schema: Any) -> dict[str, Any] | None:
    """An evenly spaced index with a name, of which pandas writes only the ends and the step."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", ())
    return next((one for one in indexes if isinstance(one, dict) and one["name"]), None)


def _with_range_index(reader: Any, group: int) -> Any:
    table, stated = reader.read_row_group(group, use_threads=False), reader.metadata
    if index := _range_index(reader.schema_arrow):
        labels = range(index["start"], index["stop"], index["step"])
        if len(labels) == stated.num_rows and index["name"] not in table.column_names:
            labels = labels[sum(stated.row_group(one).num_rows for one in range(group)) :]
            own = labels.start + labels.step * np.arange(len(table))
            table = table.append_column(str(index["name"]), pa.array(own))
    return table


def _as_frame(table: Any) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas(use_threads=False)
    if index := _range_index(table.schema):
        name = str(index["name"])
        return frame.set_index(name) if name in frame else frame.reset_index(drop=True)
    return frame.rename_axis(index=None) if frame.index.name == _DASK_NO_NAME else frame


def _joined(pieces: list[pd.DataFrame]) -> pd.DataFrame:
    """One series from files that differ. pandas widens the numbers; times take the first zone."""
    if len(pieces) == 1:
        return pieces[0]
    names: Any = next((one.index.names for one in pieces if one.index.names != [None]), [None])
    index = [f"level {depth}" if name is None else name for depth, name in enumerate(names)]
    pieces = [
        one.reset_index(names=index) if one.index.names == names else _without_index(one)
        for one in pieces
    ]
    columns = dict.fromkeys(name for one in pieces for name in one)
    for name in columns:
        known = [one for one in pieces if name in one and one[name].notna().any()]
        zones = [one[name].dt.tz for one in known if one[name].dtype.kind == "M"]
        for one in known if zones else ():
            times = pd.to_datetime(one[name], errors="coerce")
            if (times.dt.tz is None) == (zones[0] is None) and times.count() == one[name].count():
                one[name] = times.dt.tz_convert(zones[0]) if zones[0] else times
        for one in pieces if known else ():
            if name in one and one[name].isna().all():  # its type says nothing
                del one[name]
    return pd.concat(pieces)[list(columns)].set_index(index).rename_axis(index=names)


def _without_index(piece: pd.DataFrame) -> pd.DataFrame:
    return piece.reset_index(drop=piece.index.names == [None])
