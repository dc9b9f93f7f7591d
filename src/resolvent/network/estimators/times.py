"""From the labels of the data's rows to rescaled time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import DataError
from ...core.types import FloatArray, IntArray
from ...core.words import label
from .path import Path

GRID_POINTS = 50
# Times that were computed, as by `np.linspace`, miss a row's label by about this share of a step.
ROUNDING = 1e-6
# A fit is carried this share of its span past either end, as over a few missing first rows.
OVERHANG = 0.05


@dataclass(frozen=True, eq=False)
class Times:
    """Labels of rows, each with its rescaled time, and the `span` of times with an estimate."""

    labels: "pd.Index[Any]"
    u: FloatArray
    span: tuple[float, float]

    @classmethod
    def of(cls, path: Path) -> "Times":
        """Each distinct label, at the time of the first row that carries it."""
        labels = path.record.time.labels
        first = slice(None) if labels.is_unique else ~labels.duplicated()
        return cls(labels[first], path.times[first], path.span)

    def take(self, positions: IntArray) -> "Times":
        """Some of the times."""
        return Times(self.labels[positions], self.u[positions], self.span)

    def nearest(self, u: FloatArray) -> "Times":
        """The row nearest to each time."""
        return self.take(np.abs(self.u - u[:, None]).argmin(axis=1))

    def grid(self, span: tuple[float, float], points: int = GRID_POINTS) -> "Times":
        """The rows nearest to an even grid over a `span` of times, each once."""
        distinct, first = np.unique(self.u, return_index=True)
        inside = (span[0] <= distinct) & (distinct <= span[1])
        first, distinct = first[inside], distinct[inside]
        even = np.linspace(distinct[0], distinct[-1], points)
        nearest = np.interp(even, distinct, np.arange(len(distinct))).round().astype(np.intp)
        return self.take(first[np.unique(nearest)])

    def find(self, at: Any, *, timed: bool) -> "Times":
        """The rows labelled `at`. A time between rows, such as a holiday, means the row before.

        A slice of two labels means an even grid between them.
        """
        if isinstance(at, slice):
            ends = [
                end if given is None else float(self.find(given, timed=timed).u[0])
                for given, end in zip((at.start, at.stop), self.span, strict=True)
            ]
            return self.grid((min(ends), max(ends)))
        given = at if pd.api.types.is_list_like(at) else [at]
        try:
            wanted = self._like_labels(given)
            if wanted.hasnans:
                raise ValueError
            positions = self.labels.get_indexer(wanted)
            # Fractions up to 1 are far likelier to be rescaled times than places between rows.
            numbered = wanted.dtype.kind == "f" and len(wanted) and wanted.max() > 1
            if (timed or numbered) and (positions < 0).any():
                positions = np.where(positions < 0, self._rows_before(wanted), positions)
        except (TypeError, ValueError):
            raise self._unknown(repr(at)) from None
        if not len(positions) or (positions < 0).any():
            raise self._unknown(wanted[int(positions.argmin())] if len(positions) else at)
        return self._with_data(self.take(positions))

    def _with_data(self, found: "Times") -> "Times":
        """Refuse times well outside those at which every series was seen."""
        first, last = self.span
        outside = np.abs(found.u - found.u.clip(first, last)) > OVERHANG * (last - first)
        if outside.any():
            ends = self.grid(self.span, 2).labels
            raise DataError(
                f"There is no estimate at {label(found.labels[outside.argmax()])}: the fit reaches "
                f"from {label(ends[0])} to {label(ends[-1])}. Outside that, some series have no "
                "values or, in real time, the rows are too few. Ask about a time within it."
            )
        return found

    def _like_labels(self, given: Any) -> "pd.Index[Any]":
        wanted: pd.Index[Any] = pd.Index(given if isinstance(given, np.ndarray) else list(given))
        if not isinstance(self.labels, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
            return wanted
        if wanted.dtype.kind in "biuf":
            raise TypeError
        if isinstance(self.labels, pd.PeriodIndex):
            return pd.PeriodIndex([pd.Period(one, self.labels.freqstr) for one in wanted])
        if isinstance(self.labels, pd.TimedeltaIndex):
            return pd.TimedeltaIndex(wanted)
        dates = wanted.to_timestamp() if isinstance(wanted, pd.PeriodIndex) else wanted
        dates = pd.DatetimeIndex(dates)
        return dates.tz_localize(self.labels.tz) if dates.tz is None else dates

    def _rows_before(self, wanted: "pd.Index[Any]") -> IntArray:
        """The last row at or before each time; -1 outside the record."""
        order = self.labels.argsort()
        ordered, slack = self.labels[order], None
        if ordered.dtype.kind in "iuf":
            slack = ROUNDING * np.diff(ordered).min()
        before = ordered.searchsorted(wanted + slack if slack else wanted, side="right") - 1
        if self.u[order[0]] > self.u[order[-1]]:  # of ages, the earlier is the higher
            earlier = ordered.searchsorted(wanted - slack if slack else wanted)
            before = np.where(before < 0, -1, earlier.clip(max=len(order) - 1))
        inside = (before >= 0) & ((wanted - slack if slack else wanted) <= ordered[-1])
        return np.where(inside, order[before], -1)

    def _unknown(self, at: object) -> DataError:
        first, last = self.labels[np.array([self.u.argmin(), self.u.argmax()])]
        return DataError(
            f"No row is labelled {label(at)}. `at` takes labels of the data's rows, "
            f"which run from {label(first)} to {label(last)}."
        )
