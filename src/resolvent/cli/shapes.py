"""What each command needs of a table: which columns are its series, and in what layout."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.errors import DataError
from ..core.roles import are_ages
from ..core.words import listed
from ..io.layout import MONTH
from ..io.names import suggests_time
from .selection import EACH_COLUMN, Selection, repeats_times

GRID_POINT = re.compile(rf"\D{{0,8}}\d[\d.:]*\D{{0,8}}|{MONTH}", re.IGNORECASE)
FEWEST_UNNAMED_POINTS = 5  # fewer columns, with names that are no grid, are likelier to be series
FEWEST_COUNTS = 5
LONG_SHARE = 0.25  # of rows that repeat a time; a clock change or a doubled row gives far fewer


def one_series(selection: Selection) -> Selection:
    """A single column of values."""
    selection = _single(_only_series(selection), "Pick one with --column")
    _refuse_stacked(selection)
    return _told_of_ages(selection)


def many_series(selection: Selection) -> Selection:
    """A series in each column; a long table of time, name and value is spread out first."""
    if selection.each_column:
        raise DataError("A network needs its columns together. Leave out --by column.")
    times = selection.table.frame.index
    if selection.backward is None and are_ages(times):
        raise DataError(
            f"The times in {times.name!r} look like ages, and which series leads depends on which "
            "way they run. Give --backward if they rise into the past, or else --forward."
        )
    selection = _told_of_ages(_only_series(selection))
    if len(selection.values) == 1 and (keys := _keys(selection)):
        return _spread(selection, keys[0])
    _refuse_stacked(
        selection, f"--column with one of {listed(selection.values, 12)} to link them, "
    )
    return selection


def samples(selection: Selection, *, groups: str | None) -> Selection:
    """Columns to take a statistic of, and perhaps one that parts the rows in two."""
    selection = _ages_negated(selection)
    if groups is not None:
        selection = _with_extras(selection, [groups], "groups")
        (name,) = selection.extras
        if len(selection.values) == 1 and name in _keys(selection):  # seen at the same times
            pairs = _spread(replace(selection, extras=[]), name)
            return replace(pairs, values=sorted(pairs.values))
        selection = replace(selection, keywords={"groups": name})
    selection = _only_series(selection)
    _refuse_stacked(selection)
    return _stacked(selection) if selection.each_column else selection


def like_before(selection: Selection, *, columns: Sequence[str], exog: Sequence[str]) -> Selection:
    """New rows for a fit of curves, which was made from these `columns` if that is known."""
    selection = _with_extras(_ages_negated(selection), exog, "exog")
    if len(columns) == 1 and len(selection.values) > 1:
        return replace(selection, values=[selection.table.find(columns[0], "values")])
    if len(columns) > 1:
        return curve_table(selection, exog=(), long=False)
    return selection


def curve_table(selection: Selection, *, exog: Sequence[str], long: bool) -> Selection:
    """A curve in each row, or one series to cut into curves; either way with its covariates."""
    if "deseason" in (selection.source.transform or ""):
        raise DataError("Curves fit their own seasons. Leave out --transform deseason.")
    selection = _ages_negated(selection)
    if exog:
        selection = _with_extras(selection, exog, "exog")
        selection = replace(selection, keywords={"exog": selection.extras})
    if selection.each_column:
        return _stacked(_only_series(selection))
    values = selection.values
    keys = [key for key in _keys(selection) if key in values] if len(values) == 2 else []
    if keys and not selection.extras:
        point = min(keys, key=lambda key: selection.table.frame[key].nunique())
        return _spread(replace(selection, values=[v for v in values if v != point]), point)
    grid = [name for name in values if GRID_POINT.fullmatch(name)]
    if not long and not selection.source.columns and len(grid) > max(2, len(values) / 2):
        return replace(selection, values=grid)
    selection = _only_series(selection)
    wide = len(selection.values) >= (2 if selection.source.columns else FEWEST_UNNAMED_POINTS)
    if long or _within_days(selection.table.frame.index) or not wide:
        selection = _single(selection, "Pick one with --column and covariates with --exog")
    _refuse_stacked(selection)
    return selection


def _told_of_ages(selection: Selection) -> Selection:
    """For a fit function that takes `backward`."""
    if not selection.backward:
        return selection
    return replace(selection, keywords={**selection.keywords, "backward": True})


def _ages_negated(selection: Selection) -> Selection:
    """For a fit function that does not: minus the age is a time that runs forward."""
    if not selection.backward:
        return selection
    table, ages = selection.table, selection.table.frame.index
    if ages.dtype.kind not in "iuf":
        raise DataError("Dates run forward, and --backward is for ages. Leave it out.")
    times = pd.Index(-ages.to_numpy(), name="time")
    table = replace(table, frame=table.frame.set_axis(times))
    return replace(selection, table=table, backward=False).remark("Times are minus the ages.")


def _with_extras(selection: Selection, names: Sequence[str], role: str) -> Selection:
    names = [selection.table.find(name, role) for name in names]
    values = [name for name in selection.values if name not in names]
    if not values:
        raise DataError(f"With {listed(names)} as {role}, no column is left for the values.")
    return replace(selection, values=values, extras=names)


def _only_series(selection: Selection) -> Selection:
    """Without empty columns, clocks and counters, unless the user has named the columns."""
    if selection.source.columns or len(selection.values) == 1:
        return selection
    frame = selection.table.frame
    series = [
        name
        for name in selection.values
        if name in selection.table.faults or _is_series(name, frame[name].to_numpy(dtype=float))
    ]
    return replace(selection, values=series or selection.values)


def _is_series(name: str, values: "np.ndarray[tuple[int], np.dtype[np.float64]]") -> bool:
    values = values[np.isfinite(values)]
    steps = np.diff(values)
    rises, falls = int(np.sum(steps > 0)), int(np.sum(steps < 0))
    if rises < max(FEWEST_COUNTS, 3 * falls):
        return len(values) > 0
    counts = (values == np.round(values)).all() and np.median(steps[steps > 0]) == 1
    return not (counts or suggests_time(name))


def _single(selection: Selection, remedy: str) -> Selection:
    """The one column that varies; a constant beside it is a station's number, or the like."""
    frame = selection.table.frame
    if selection.each_column:
        return _stacked(selection)
    if len(selection.values) == 1:
        return selection
    varying = [name for name in selection.values if frame[name].nunique() > 1]
    if len(varying) > 1:
        raise DataError(
            f"The file has {len(varying)} series: {listed(varying, 12)}. {remedy}, or give "
            "--by column to fit each."
        )
    return replace(selection, values=varying or selection.values[:1])


def _within_days(times: pd.Index) -> bool:
    return isinstance(times, pd.DatetimeIndex) and 2 * times.normalize().nunique() < len(times)


def _keys(selection: Selection) -> list[str]:
    """The columns that tell apart the rows of one time, in a table where times repeat."""
    frame, labels = selection.table.frame, selection.labels
    if frame.index.is_unique or repeats_times(frame, labels).mean() < LONG_SHARE:
        return []
    return [
        name
        for name in frame.columns
        if name not in labels
        and 2 * frame[name].nunique() <= len(frame)
        and not repeats_times(frame, [*labels, name]).mean() > LONG_SHARE / 100
    ]


def _refuse_stacked(selection: Selection, other_remedy: str = "") -> None:
    if keys := [key for key in _keys(selection) if key not in selection.values]:
        raise DataError(
            f"Each time appears once for every {keys[0]!r}. Give {other_remedy}--by {keys[0]} to "
            f"fit each on its own, or --trials {keys[0]} to pool them."
        )


def _spread(selection: Selection, key: str) -> Selection:
    """One column for each `key`, in the order of their first rows."""
    table, labels, (value,) = selection.table, selection.labels, selection.values
    long = table.take([*labels, key, value])
    doubled = repeats_times(long, [*labels, key]) | long[key].isna().to_numpy()
    if doubled.any():
        raise DataError(
            f"Row {table.rows[doubled][0]} repeats a time, or has no {key!r}. Correct or remove it."
        )
    series = long.set_index([*labels, key], append=True)[value]
    wide = series.unstack(key).reindex(columns=long[key].unique())
    wide = wide.rename(columns=lambda name: str(name).removesuffix(".0")).rename_axis(columns=None)
    values = list(wide.columns)
    frame = wide.reset_index(level=labels) if labels else wide
    table = replace(table, frame=frame, rows=pd.RangeIndex(len(frame)), faults={})
    remark = f"The table is long: {value!r} was spread into a column for each {key!r}."
    return replace(selection, table=table, values=values).remark(remark)


def _stacked(selection: Selection) -> Selection:
    """The columns of values one under another, each with the same covariates and labels."""
    table, shared = selection.table, [*selection.extras, *selection.labels]
    wide, value = table.take([*selection.values, *shared]), "value" + "s" * ("value" in shared)
    copies = [
        wide[shared].assign(**{value: wide[name]}).assign(**{EACH_COLUMN: name})
        for name in selection.values
    ]
    rows = pd.Index(np.tile(table.rows, len(copies)))
    table = replace(table, frame=pd.concat(copies), rows=rows, faults={}, notes=selection.notes)
    return replace(selection, table=table, values=[value], by=EACH_COLUMN, remarks=())
