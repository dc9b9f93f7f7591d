"""A table of many series, cut into parts that one worker each can read and hold."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import DataError
from ..core.table import as_frame, find_column

# A part is large enough to hide the cost of sending it, and small enough to share the work evenly.
_MOST_SERIES, _MOST_ROWS, _LEAST_PARTS = 32, 1_000_000, 32
_ROW_ORDER = "resolvent row order"


@dataclass(frozen=True, kw_only=True, eq=False)
class Parts:
    """Whole series in each part.

    Attributes:
        by: The column that names the series.
        sources: For each part, a call that gives its rows, or a delayed Dask frame.
        keys: For each part, the series in it, where that is known without reading the rows.
        in_memory: Whether the user's own process already holds all the rows.
    """

    by: Hashable
    sources: list[Any]
    keys: list[list[Hashable]] | None
    in_memory: bool = False


def cut_into_parts(table: Any, by: Hashable) -> Parts:
    """`table` is a frame, a Dask frame, or the path of a Parquet file or folder."""
    if isinstance(table, str | os.PathLike):
        return _parquet_parts(os.fspath(table), by)
    if hasattr(table, "to_delayed"):
        return _dask_parts(table, by)
    frame = _with_key_column(as_frame(table), by)
    by = find_column(frame, by, "by")
    _refuse_unnamed(frame[by].isna().any(), by)
    rows: Mapping[Any, Any] = frame.groupby(frame[by].to_numpy(), sort=False).indices
    keys = list(bundles({key: len(positions) for key, positions in rows.items()}))
    sources = [_Rows(frame, np.concatenate([rows[key] for key in part])) for part in keys]
    return Parts(by=by, sources=sources, keys=keys, in_memory=True)


def split_series(part: pd.DataFrame, by: Hashable) -> Iterator[tuple[Hashable, pd.DataFrame]]:
    """Each series of a part, without its key, in the same form whatever it was read from."""
    _refuse_unnamed(part[by].isna().any(), by)
    if _ROW_ORDER in part:
        part = part.sort_values(_ROW_ORDER).drop(columns=_ROW_ORDER)
    numbered = part.index.names == [None] and part.index.dtype.kind in "iu"
    for key, series in part.drop(columns=[by]).groupby(part[by].to_numpy(), sort=False):
        yield key, series.reset_index(drop=True) if numbered else series


@dataclass(frozen=True, eq=False)
class _Rows:
    """Some rows of a frame. They are copied only when used, and only they go to a worker."""

    frame: pd.DataFrame
    positions: Any

    def __call__(self) -> pd.DataFrame:
        return pd.DataFrame(self.frame.iloc[self.positions])

    def __reduce__(self) -> tuple[Any, ...]:
        return _Rows, (self(), slice(None))


def _with_key_column(frame: pd.DataFrame, by: Hashable) -> pd.DataFrame:
    in_index = by in frame.index.names and by not in frame.columns
    return frame.reset_index(level=[by]) if in_index else frame


def bundles(sizes: Mapping[Hashable, int]) -> Iterator[list[Hashable]]:
    """The keys of series with so many rows, in parts; the first are small, as a trial."""
    most, room = min(_MOST_SERIES, max(1, len(sizes) // _LEAST_PARTS)), 1
    bundle: list[Hashable] = []
    rows = 0
    for key, size in sizes.items():
        bundle.append(key.item() if isinstance(key, np.number | np.bool_) else key)
        rows += size
        if len(bundle) == room or rows >= _MOST_ROWS:
            yield bundle
            bundle, rows, room = [], 0, min(2 * room, most)
    if bundle:
        yield bundle


def _parquet_parts(path: str, by: Hashable) -> Parts:
    import pyarrow.dataset

    try:
        dataset = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
    except (OSError, ValueError) as error:
        raise DataError(
            f"Cannot read {path} as Parquet. Give a Parquet file, a folder of them, or a frame."
        ) from error
    by = find_column(pd.DataFrame(columns=dataset.schema.names), by, "by")
    groups = [group for file in dataset.get_fragments() for group in file.split_by_row_group()]
    sizes: Counter[Hashable] = Counter()
    homes = defaultdict(set)
    for number, group in enumerate(groups):
        for found in group.to_table(dataset.schema, columns=[by])[by].value_counts().to_pylist():
            sizes[found["values"]] += found["counts"]
            homes[found["values"]].add(number)
    _refuse_unnamed(None in sizes, by)

    def reader(keys: list[Hashable]) -> Callable[[], pd.DataFrame]:
        needed = sorted(set().union(*(homes[key] for key in keys)))
        return partial(_read_parquet, [groups[i] for i in needed], dataset.schema, by, keys)

    keys = list(bundles(sizes))
    return Parts(by=by, sources=[reader(part) for part in keys], keys=keys)


def _read_parquet(groups: list[Any], schema: Any, by: Hashable, keys: list[Any]) -> pd.DataFrame:
    import pyarrow.dataset

    wanted = pyarrow.dataset.field(by).isin(keys)
    tables = [group.to_table(schema, filter=wanted, use_threads=False) for group in groups]
    return _with_key_column(pyarrow.concat_tables(tables).to_pandas(use_threads=False), by)


def _dask_parts(frame: Any, by: Hashable) -> Parts:
    if by == frame.index.name:
        frame = frame.reset_index()
    by = find_column(pd.DataFrame(columns=frame.columns), by, "by")
    # A shuffle brings each series together but loses the order of its rows, which may be its time.
    numbered = frame.map_partitions(_number_rows)
    shuffled = numbered.shuffle(by, npartitions=max(frame.npartitions, _LEAST_PARTS))
    return Parts(by=by, sources=shuffled.to_delayed(), keys=None)


def _number_rows(part: pd.DataFrame, partition_info: Any = None) -> pd.DataFrame:
    first = (partition_info or {"number": 0})["number"] << 32
    return part.assign(**{_ROW_ORDER: first + np.arange(len(part))})


def _refuse_unnamed(found: object, by: Hashable) -> None:
    if found:
        raise DataError(f"Some rows have no value in {by!r}. Fill it in, or drop those rows.")
