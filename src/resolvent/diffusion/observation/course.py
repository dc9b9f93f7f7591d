"""What a law may change with, time or a forcing, as a place u from 0 to 1 along the record."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ...core.errors import DataError
from ...core.types import FloatArray
from ...core.words import label, number
from .series import Series

_SLACK = 0.02  # of the range, by which `at` may lie beyond it
_EPOCH, _YEAR = pd.Timestamp("1970-01-01"), pd.Timedelta(days=365.2425)


def as_numbers(labels: "pd.Index[Any]") -> FloatArray:
    """Dates as years with a fraction, durations as seconds, and anything else as its position."""
    if isinstance(labels, pd.PeriodIndex):
        labels = labels.to_timestamp()
    if isinstance(labels, pd.DatetimeIndex):
        naive = labels if labels.tz is None else labels.tz_convert(None)
        return np.asarray(1970 + (naive.as_unit("us") - _EPOCH.as_unit("us")) / _YEAR)
    if isinstance(labels, pd.TimedeltaIndex):
        return np.asarray(labels.total_seconds())
    return (
        labels.to_numpy(dtype=float) if labels.dtype.kind in "iuf" else np.arange(len(labels)) * 1.0
    )


@dataclass(frozen=True, eq=False)
class Course:
    """Each row's time or forcing as `numbers`, which run from `first` to `last`."""

    series: Series
    numbers: FloatArray
    first: float
    last: float

    @classmethod
    def of(cls, series: Series) -> Self:
        """That of the series' forcing if it has one, and otherwise of its labels."""
        numbers = as_numbers(series.labels) if series.forcing is None else series.forcing
        falls = series.backward
        if series.forcing is not None:
            falls = np.diff([half.mean() for half in np.array_split(numbers, 2)])[0] < 0
        first, last = (float(numbers.min()), float(numbers.max()))[:: -1 if falls else 1]
        return cls(series, numbers, first, last if last != first else first + 1)

    @property
    def name(self) -> str:
        """Of the forcing, or "time"."""
        return "time" if self.series.forcing is None else self.series.forcing_name

    @property
    def places(self) -> FloatArray:
        """Each row's u."""
        return self.place(self.numbers)

    def place(self, numbers: FloatArray) -> FloatArray:
        """u at times or forcings."""
        return np.asarray((numbers - self.first) / (self.last - self.first))

    def number(self, places: FloatArray) -> FloatArray:
        """The reverse of `place`."""
        return np.asarray(self.first + places * (self.last - self.first))

    def tick(self, number: float) -> float:
        """The usual steps from the first row to a time; under a forcing, to the last row."""
        ticks, order = self.series.ticks(), np.argsort(self.numbers)
        forced = self.series.forcing is not None
        return float(ticks[-1] if forced else np.interp(number, self.numbers[order], ticks[order]))

    def read(self, at: Any) -> FloatArray:
        """The user's labels or forcings as numbers, which must lie within the record."""
        given, labels = np.atleast_1d(np.asarray(at, dtype=object)).tolist(), self.series.labels
        try:
            if self._dated and not all(isinstance(one, int | float) for one in given):
                dates = [
                    one.to_timestamp() if isinstance(one, pd.Period) else pd.Timestamp(one)
                    for one in given
                ]
                index, zone = pd.DatetimeIndex(dates), getattr(labels, "tz", None)
                numbers = as_numbers(index.tz_localize(zone) if index.tz is None else index)
            elif isinstance(labels, pd.TimedeltaIndex) and self.series.forcing is None:
                numbers = as_numbers(pd.to_timedelta(given))
            else:
                numbers = np.array(given, dtype=float)
        except (TypeError, ValueError):
            numbers = np.full(1, np.nan)
        if not (len(numbers) and np.all(np.abs(self.place(numbers) - 0.5) <= 0.5 + _SLACK)):
            raise DataError(
                f"at must be a {self.name} within the record, from {self.shown(self.first)} to "
                f"{self.shown(self.last)}, not {at!r}."
            )
        return numbers

    def labels(self, numbers: FloatArray) -> "pd.Index[Any]":
        """Numbers as the user knows them: dates, if the rows have dates."""
        if not self._dated:
            return pd.Index(numbers)
        seconds = np.rint((numbers - 1970) * _YEAR.total_seconds()).astype("datetime64[s]")
        dates, zone = pd.DatetimeIndex(seconds), getattr(self.series.labels, "tz", None)
        return dates if zone is None else dates.tz_localize("UTC").tz_convert(zone)

    def shown(self, one: float) -> str:
        """One time or forcing, in words."""
        width = abs(self.last - self.first)
        if self._dated and 1 < one < 9999:
            date = self.labels(np.array([one]))[0]
            return label(date.normalize() if width > 0.5 else date)
        text = number(one, 3 + int(np.log10(max(min(abs(one) / width, 1e12), 1))))
        return text.replace(",", "") if abs(one) < 1e4 else text  # it may be a year

    @property
    def _dated(self) -> bool:
        dates = isinstance(self.series.labels, pd.DatetimeIndex | pd.PeriodIndex)
        return dates and self.series.forcing is None
