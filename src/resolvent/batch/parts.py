"""A table of many series, cut into parts that one worker each can read and hold."""

import os
import pickle
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import DataError
from ..core.output import naming_failure
from ..core.table import as_frame, find_column
from .keys import coded, rows_of_keys

# A part is large enough to hide the cost of sending it, and small enough to share the work evenly.
_MOST_SERIES, _MOST_ROWS, _LEAST_PARTS = 32, 1_000_000, 32
_ROW_ORDER = "resolvent row order"

Series = Iterable[tuple[Hashable, pd.DataFrame]]


@dataclass(frozen=True, eq=False)
class Part:
    """Whole series: their keys, and a call that gives each one's key and rows.

    On a cluster, `source` may be the future of such a call.
    """

    keys: list[Hashable]
    source: Callable[[], Series]


@dataclass(frozen=True, kw_only=True, eq=False)
class Parts:
    """All the parts, the column that names the series, and whether this process holds the rows."""

    by: Hashable
    parts: list[Part]
    in_memory: bool = False


def cut_into_parts(table: Any, by: Hashable, cluster: Any, spill: Path) -> Parts:
    """`table` is a frame, a Dask frame, or the path of a Parquet file or folder."""
    if not isinstance(by, Hashable):
        raise DataError("by takes the name of one column. Join several into one first.")
    if isinstance(table, str | os.PathLike):
        from .parquet import Catalogue

        found = Catalogue(os.fspath(table), by)
        return Parts(
            by=found.by, parts=[Part(one, found.rows(one)) for one in bundles(found.sizes)]
        )
    if hasattr(table, "to_delayed"):
        return _dask_parts(table, by, cluster, spill)
    frame, by = _with_key_column(table, by)
    rows = rows_of_keys(frame[by])
    parts = [
        Part(keys, _Rows(frame, by, np.concatenate([rows[key] for key in keys])))
        for keys in bundles({key: len(positions) for key, positions in rows.items()})
    ]
    return Parts(by=by, parts=parts, in_memory=True)


def bundles(sizes: Mapping[Hashable, int]) -> Iterator[list[Hashable]]:
    """The keys of series with so many rows, in parts; the first are small, as a trial."""
    most, room = min(_MOST_SERIES, max(1, len(sizes) // _LEAST_PARTS)), 1
    bundle: list[Hashable] = []
    rows = 0
    for key, size in sizes.items():
        bundle.append(key)
        rows += size
        if len(bundle) == room or rows >= _MOST_ROWS:
            yield bundle
            bundle, rows, room = [], 0, min(2 * room, most)
    if bundle:
        yield bundle


@dataclass(frozen=True, eq=False)
class _Rows:
    """Some rows of a frame. They are copied only when used, and only they go to a worker."""

    frame: pd.DataFrame
    by: Hashable
    positions: Any

    def __call__(self) -> Series:
        part = pd.DataFrame(self.frame.iloc[self.positions])
        values = part.drop(columns=[self.by])
        return ((key, values.take(rows)) for key, rows in rows_of_keys(part[self.by]).items())

    def __reduce__(self) -> tuple[Any, ...]:
        return _Rows, (self.frame.iloc[self.positions], self.by, slice(None))


def _with_key_column(table: Any, by: Hashable) -> tuple[pd.DataFrame, Hashable]:
    frame = as_frame(table)
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    by = find_column(pd.DataFrame(columns=[*frame.columns, *levels]), by, "by")
    if not isinstance(table, pd.DataFrame) and frame.dtypes.get(by, np.dtype(object)).kind == "M":
        import narwhals as nw

        schema: Any = getattr(nw.from_native(table, pass_through=True), "collect_schema", dict)()
        if schema.get(by) == nw.Date:
            frame[by] = frame[by].dt.date
    return frame.reset_index(level=[by]) if by in levels else frame, by


def _dask_parts(frame: Any, by: Hashable, cluster: Any, spill: Path) -> Parts:
    """The shuffled partitions wait on the cluster or, with none, in files in `spill`."""
    import dask

    levels = [name for name in [frame.index.name] if name is not None and name not in frame.columns]
    by = find_column(pd.DataFrame(columns=[*frame.columns, *levels]), by, "by")
    # A shuffle brings each series together but loses the order of its rows, which may be its time.
    numbered = (frame.reset_index() if by in levels else frame).map_partitions(_number_rows)
    shuffled = numbered.shuffle(
        by,
        npartitions=max(frame.npartitions, _LEAST_PARTS),
        shuffle_method="disk" if cluster is None else None,
    )
    held = [dask.delayed(_in_row_order)(one, by) for one in shuffled.to_delayed()]
    if cluster is None:
        files = [spill / f"rows-{number}" for number in range(len(held))]
        keys = dask.compute(*map(dask.delayed(_spill), held, files), scheduler="threads")
        sources = [partial(_read_spilt, file) for file in files]
    else:
        sources = cluster.compute(held)
        keys = cluster.gather(cluster.map(_keys_in, sources))
    parts = [Part(own, source) for own, source in zip(keys, sources, strict=True) if own]
    if len(set().union(*keys)) < sum(map(len, keys)):
        raise DataError(f"The partitions differ in the type of {by!r}. Give it one with astype.")
    return Parts(by=by, parts=parts)


def _number_rows(part: pd.DataFrame, partition_info: Any = None) -> pd.DataFrame:
    first = (partition_info or {"number": 0})["number"] << 32
    return part.assign(**{_ROW_ORDER: first + np.arange(len(part))})


def _in_row_order(part: pd.DataFrame, by: Hashable) -> _Rows:
    return _Rows(part.sort_values(_ROW_ORDER).drop(columns=_ROW_ORDER), by, slice(None))


def _keys_in(rows: _Rows) -> list[Hashable]:
    return coded(rows.frame[rows.by])[1]


def _spill(rows: _Rows, file: Path) -> list[Hashable]:
    with naming_failure(str(file)):
        file.write_bytes(pickle.dumps(rows))
    return _keys_in(rows)


def _read_spilt(file: Path) -> Series:
    rows: _Rows = pickle.loads(file.read_bytes())
    return rows()
