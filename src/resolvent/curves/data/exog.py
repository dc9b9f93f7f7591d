"""Covariates as the user gives them: a frame, a series, an array, or a dict of arrays."""

import zlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ...core.errors import DataError
from ...core.roles import as_dates
from ...core.table import as_floats, as_frame
from ...core.types import FloatArray
from ...core.words import listed
from ...stats.arguments import numbers
from .table import Table

# As many columns as points may be chance in a narrow table, the more so if their names differ.
_FEW_POINTS, _MANY_POINTS = 4, 12


@dataclass(frozen=True, kw_only=True, eq=False)
class Exog:
    """Each column is (rows,), or (rows, points) beside a table of curves.

    A category's words become numbers, which `categories` maps back.
    """

    columns: Mapping[Hashable, FloatArray]
    times: "pd.Index[Any] | None" = None
    categories: Mapping[Hashable, Mapping[int, str]] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: Mapping[Hashable, Any], times: "pd.Index[Any] | None" = None) -> Self:
        """From columns of numbers, or of words such as "rain"."""
        found, categories = {}, {}
        for name, column in columns.items():
            if _is_category(column):
                found[name], categories[name] = _coded(column)
            elif isinstance(column, pd.Series):
                found[name] = as_floats(column.to_frame(name))[:, 0]
            else:
                found[name] = np.atleast_1d(numbers(column, f"Covariate {name!r}"))
        return cls(columns=found, times=times, categories=categories)

    def words_with(self, table: Table) -> dict[Hashable, Mapping[int, str]]:
        """The table's categories with these words too. A covariate keeps its kind."""
        categories = dict(table.categories)
        for name, column in self.columns.items():
            was, now = name in categories, name in self.categories
            if name in table.covariates and was != now and not np.isnan(column).all():
                raise DataError(
                    f"Covariate {name!r} held {'words' if was else 'numbers'}, and now holds "
                    f"{'numbers' if was else 'words'}. Give it as before."
                )
            if now:
                categories[name] = {**self.categories[name], **categories.get(name, {})}
        return categories

    def by_point(self, table: Table) -> Self:
        """A frame shaped like the curves is one covariate, with a value at each point."""
        names, points = list(self.columns), table.grid.labels
        same_names = names in (points.tolist(), list(range(len(points))))
        like_curves = len(names) == len(points) >= (_FEW_POINTS if same_names else _MANY_POINTS)
        if (
            like_curves
            and not self.categories
            and all(one.ndim == 1 for one in self.columns.values())
        ):
            return replace(self, columns={0: np.column_stack(list(self.columns.values()))})
        return self

    def named_apart(self) -> Self:
        """As past covariates, whose numbers must not be taken for those of the others."""
        names = {
            one: one if isinstance(one, str) else f"past covariate {one}" for one in self.columns
        }
        return self._renamed(names)

    def _renamed(self, names: Mapping[Hashable, Hashable]) -> Self:
        return replace(
            self,
            columns={names[name]: one for name, one in self.columns.items()},
            categories={names[name]: one for name, one in self.categories.items()},
        )

    def named_like(self, table: Table, *, required: bool, future: bool = False) -> Self:
        """The covariates that `table` has, found by name or, in an array, by position."""
        wanted = table.future_covariates
        if not future:
            wanted += [name for name in table.past if name in self.columns]
        if not self.columns and not required:
            return self
        columns = self.columns
        if len(wanted) == 1 and (future or not table.clock.cuts):
            columns = self.by_point(table).columns
        if future and list(columns) == [0] and columns[0].shape == (len(wanted),):
            columns = dict(enumerate(columns[0][:, None]))
        if wanted and all(name in columns for name in wanted):
            return replace(self, columns={name: columns[name] for name in wanted})
        unnamed = list(range(len(wanted)))
        if len(columns) == len(wanted) and unnamed in (list(columns), wanted):
            return replace(self, columns=columns)._renamed(dict(zip(columns, wanted, strict=True)))
        raise DataError(
            f"The fit's covariates are {listed(wanted) or 'none'}, but exog has "
            f"{listed(columns)}. Give the same ones."
        )

    def in_order(self, order: "pd.Index[Any]", table: Table) -> dict[Hashable, FloatArray]:
        """Columns that have the same rows as the data, put in the data's time order."""
        shapes = [(len(order),), (len(order), 1)]
        if not table.clock.cuts:
            shapes.append((len(order), len(table.grid)))
        for name, column in self.columns.items():
            if column.shape not in shapes:
                raise DataError(
                    f"Covariate {name!r} has shape {column.shape}, but the data have "
                    f"{len(order):,} rows. Give exog the same rows as the data."
                )
        return {name: column[order] for name, column in self.columns.items()}


def read_exog(exog: Any) -> Exog:
    """The columns of `exog`, with its own times if it has any."""
    if exog is None:
        return Exog(columns={})
    if isinstance(exog, Mapping):
        return Exog.of(exog)
    if isinstance(exog, np.ndarray) and exog.ndim == 3:
        return Exog(columns=dict(enumerate(np.moveaxis(numbers(exog, "exog"), 2, 0))))
    frame = as_frame([exog] if isinstance(exog, int | float) else exog)
    times = as_dates(frame.index)
    if times is None and frame.index.name is not None and frame.index.dtype.kind in "iuf":
        times = frame.index
    for name in [name for name, kind in frame.dtypes.items() if kind.kind not in "biuf"]:
        if (dates := as_dates(pd.Index(frame[name]))) is not None:
            times, frame = dates, frame.drop(columns=[name])
    if times is not None and times.hasnans:
        raise DataError("A row of exog has no time. Fill it in, or drop the row.")
    if all(kind.kind in "biuf" for kind in frame.dtypes):
        return Exog(columns=dict(zip(frame.columns, as_floats(frame).T, strict=True)), times=times)
    return Exog.of(dict(frame.items()), times)


def _is_category(column: Any) -> bool:
    """Whether it is declared one, or most of its cells are words. A stray word is a mistake."""
    if isinstance(getattr(column, "dtype", None), pd.CategoricalDtype):
        return True
    cells = np.ravel(np.asarray(column))
    if cells.dtype.kind not in "OUT":
        return False
    counts = pd.Series(cells).value_counts()
    is_word = pd.to_numeric(counts.index.to_series(), errors="coerce").isna().to_numpy()
    return bool(2 * counts[is_word].sum() > counts.sum())


def _coded(column: Any) -> tuple[FloatArray, dict[int, str]]:
    """A word's number is its checksum, in any letter case, and so the same in every file."""
    cells = np.atleast_1d(np.asarray(column, dtype=object))
    places, distinct = pd.factorize(cells.ravel())
    words = [str(word).strip() for word in distinct]
    codes = [zlib.crc32(word.casefold().encode()) if word else np.nan for word in words]
    known = {int(code): word for code, word in zip(codes, words, strict=True) if word}
    return np.array([*codes, np.nan])[places].reshape(cells.shape), known
