"""`resolvent curves --update`: a saved fit with a file's rows added.

A difference, a run or a repeated hour joins new rows to old ones as they were before the fit saw
them. So the command saves those rows, and fits all of them. Other fits go through their `update`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.errors import DataError
from ..core.state import from_plain
from ..core.types import IntArray
from ..core.words import counted, label, listed
from ..curves import CurveFit, fit_curves
from ..curves.data.table import UNNAMED
from ..io.loading import MARK, load, read_origin
from .options import Output, Source
from .origin import origin_of, read_as_before, spread_columns
from .output import check_paths, deliver, refuse_to_replace
from .run import account_of
from .selection import Selection, select_from_file
from .shapes import like_before
from .transforms import name_after, screen, transformed

_NO_ROWS = (
    "This fit was saved without its rows, so a difference that needs a row from outside the "
    "updates is left as it was. Fit the whole record once to end that."
)


class _Updated(NamedTuple):
    fit: CurveFit
    rows: pd.DataFrame  # all that are known before any transform
    revised: pd.DataFrame  # for each value: its `series`, its `time`, and what tells rows apart


def update(path: str, source: Source, output: Output, exog: Sequence[str], **ahead: Any) -> int:
    """Add the rows of `source` to the fit in `path`, and give the exit status."""
    # Saving over the fit that is being updated is the daily routine; nothing else may replace it.
    refuse_to_replace(path, output.out, output.overview, output.report)
    check_paths(output, source.file)
    saved = read_origin(path)
    saved.pop(MARK, None)  # no batch made the updated fit, so none may replace it
    earlier = None if "options" in saved else load(path)
    if earlier is not None and not isinstance(earlier, CurveFit):
        raise DataError(f"{path} holds a {earlier.kind} fit. Give one saved by resolvent curves.")
    read = select_from_file(read_as_before(source, saved, path))
    exog = exog or saved.get("exog") or _columns_for_covariates(read, earlier)
    selection = like_before(read, columns=saved.get("columns", ()), exog=exog)
    refuse_other_series(read, selection, saved, earlier.name if earlier else None)

    origin, notes = origin_of(read, selection) | saved, list(selection.notes)
    if earlier is None:
        fit, rows, revised = fit_again(selection, origin)
        origin["rows"] = rows
    else:
        fit, rows, revised = add_to(earlier, selection, origin)
        if "difference" in (origin["transform"] or ""):
            origin["rows"] = rows
            notes.append(_NO_ROWS)
    if origin["transform"]:
        notes += screen(rows.iloc[:, : len(selection.values)])[1].sentences()
    count = len(revised.drop(columns="series").drop_duplicates())
    deliver(
        fit.ahead(**ahead),
        output,
        account=lambda: account_of(selection, fragment=True) | {"notes": notes, "revised": count},
        origin=origin,
        notes=[*notes, _what_was_revised(revised, count)],
    )
    return 0


def _columns_for_covariates(read: Selection, earlier: CurveFit | None) -> list[str]:
    """Of a fit that Python saved, those that the file has."""
    names = [] if earlier is None else earlier._table.covariates
    return [name for name in names if isinstance(name, str) and name in read.table.frame]


def refuse_other_series(
    read: Selection, selection: Selection, saved: Mapping[str, Any], name: str | None
) -> None:
    """By the names of the columns of values. Those of a curve's points are checked later."""
    old, new = saved.get("spread"), spread_columns(read, selection)
    if not (old and new):
        old, new = saved.get("columns", [name] if name else []), selection.values
        if len(old) > 1 or len(new) > 1:
            return
        if "columns" not in saved:  # the fit's own name may tell of its transform
            transform = selection.source.transform or ""
            if old[0] in (UNNAMED, name_after(transform, UNNAMED), name_after(transform, new[0])):
                return
        if _is_position(old[0]) != _is_position(new[0]):
            return
    if {name.casefold() for name in old} != {name.casefold() for name in new}:
        raise DataError(
            f"The fit is of {listed(map(repr, old))}, but the file has {listed(map(repr, new))}. "
            "Give rows of the same series, or rename the column if that is what it holds."
        )


def _is_position(name: str) -> bool:
    """What a column is called in a file with no header."""
    return len(name) == 1 and name.isdecimal()


def fit_again(selection: Selection, origin: Mapping[str, Any]) -> _Updated:
    rows, _, revised = _merged(selection, origin)
    past = origin.get("past_exog", [])
    options = from_plain(origin["options"]) | _runs(selection, origin)
    options |= {
        "exog": [x for x in origin["exog"] if x not in past] or None,
        "past_exog": past or None,
    }
    return _Updated(fit_curves(on_scale(rows, selection, origin), **options), rows, revised)


def add_to(earlier: CurveFit, selection: Selection, origin: Mapping[str, Any]) -> _Updated:
    origin = {"transform": None, **origin, "columns": selection.values, "exog": selection.extras}
    if "rows" in origin and len(selection.values) == 1:
        origin["columns"] = list(origin["rows"].columns[:1])
    rows, new, _ = _merged(selection, origin)
    added = on_scale(rows, selection, origin).iloc[new]
    if len(selection.values) == 1:
        added = added.rename(columns={added.columns[0]: earlier.name})
    fit = earlier.update(added)
    revised = fit.revised().rename(columns={"curve": "time"})
    return _Updated(
        fit, rows, revised[["series", "time", *["point"] * (len(selection.values) == 1)]]
    )


def _runs(selection: Selection, origin: Mapping[str, Any]) -> dict[str, str]:
    return {role: origin["reading"][role] for role in selection.runs if role in origin["reading"]}


def on_scale(rows: pd.DataFrame, selection: Selection, origin: Mapping[str, Any]) -> pd.DataFrame:
    if origin["transform"] is None:
        return rows
    runs = _runs(selection, origin)
    return transformed(rows, origin["transform"], origin["columns"], runs)


def _merged(
    selection: Selection, origin: Mapping[str, Any]
) -> tuple[pd.DataFrame, IntArray, pd.DataFrame]:
    """All the rows, the positions of the file's among them, and what they revise.

    A new value replaces the old one of its time and run. A missing one erases nothing.
    """
    new, runs = _named_as_before(selection, origin), list(_runs(selection, origin).values())
    old = origin.get("rows")
    if old is None:
        return new, np.arange(len(new)), pd.DataFrame()
    new = new.set_axis(_times_like(old, new, origin["columns"]))
    both = pd.concat([old, new])
    # A time that comes twice in one file, as an hour does in autumn, is two rows.
    repeats = [one.groupby([one.index, *runs]).cumcount() for one in (old, new)]
    same = both.groupby([both.index, *runs, np.concatenate(repeats)], sort=False, dropna=False)
    places = same.ngroup().to_numpy()
    rows = both[~pd.Index(places).duplicated()].copy()
    numbers = [*origin["columns"], *origin["exog"]]
    latest = same[numbers].last()
    for name in numbers:
        rows[name] = (
            latest[name].to_numpy()
            if latest[name].dtype.kind == "O"
            else latest[name].to_numpy(dtype=float, na_value=np.nan)
        )
    before, after = (one[numbers].to_numpy(na_value=np.nan)[: len(old)] for one in (old, rows))
    row, column = ((before != after) & pd.notna(before)).nonzero()
    names = (
        numbers
        if len(origin["columns"]) == 1
        else [UNNAMED] * len(origin["columns"]) + origin["exog"]
    )
    revised = {"series": np.array(names)[column], "time": old.index[row], "row": row}
    return rows, places[len(old) :], pd.DataFrame(revised)


def _named_as_before(selection: Selection, origin: Mapping[str, Any]) -> pd.DataFrame:
    """The file's columns under their old names: found in any letter case, or else by position."""
    runs = _runs(selection, origin)
    names = {selection.runs[role]: name for role, name in runs.items()}
    for old, new in ((origin["columns"], selection.values), (origin["exog"], selection.extras)):
        spelt = {name.casefold(): name for name in old}
        numbered = [str(place) for place in range(len(old))]
        if sorted(spelt) == sorted(name.casefold() for name in new):
            names |= {name: spelt[name.casefold()] for name in new}
        elif len(old) == len(new) and (len(old) == 1 or numbered in (old, new)):
            names |= dict(zip(new, old, strict=True))
        else:
            raise DataError(
                f"The fit has {listed(old) or 'no covariates'}, but the new rows have "
                f"{listed(new)}. Give the same columns."
            )
    frame = selection.frame[list(names)].rename(columns=names)
    return frame[[*origin["columns"], *origin["exog"], *runs.values()]]


def _times_like(old: pd.DataFrame, new: pd.DataFrame, values: Sequence[str]) -> "pd.Index[Any]":
    """The new rows' labels, in the type and zone of the old ones."""
    known, times = old.index, new.index
    if _counts_rows(known):
        start = known[0] + _rows_finished(old[values], new[values])
        return pd.RangeIndex(start, start + len(new))
    if isinstance(times, pd.PeriodIndex) and isinstance(known, pd.DatetimeIndex):
        times = times.to_timestamp()
    if isinstance(times, pd.DatetimeIndex) and isinstance(known, pd.PeriodIndex):
        times = times.tz_localize(None).to_period(known.freqstr)
    if isinstance(times, pd.DatetimeIndex) and isinstance(known, pd.DatetimeIndex):
        if times.tz and known.tz:
            return times.tz_convert(known.tz).rename(known.name)
        first = ~times.duplicated()
        return times.tz_localize(known.tz, first, "shift_forward").rename(known.name)
    numbers = {known.dtype.kind, times.dtype.kind} <= set("iuf")
    if _counts_rows(times) or not (numbers or known.dtype.kind == times.dtype.kind):
        found = "have none" if _counts_rows(times) else f"are like {label(times[0])}"
        raise DataError(
            f"The fit's times are like {label(known[0])}, but those of the new rows {found}. "
            "Label the new rows as the old ones were."
        )
    return times.rename(known.name)


def _counts_rows(index: "pd.Index[Any]") -> bool:
    return index.name is None and index.dtype.kind in "iu"


def _rows_finished(old: pd.DataFrame, new: pd.DataFrame) -> int:
    """Rows with no times follow these. They finish a curve if they agree with its start."""
    last = int(np.flatnonzero(old.notna().any(axis=1)).max(initial=-1))
    seen, first = old.iloc[last], new.iloc[0]
    return last + int(not (pd.isna(seen.iloc[-1]) and (seen.isna() | (seen == first)).all()))


def _what_was_revised(revised: pd.DataFrame, count: int) -> str:
    text = f"The update revised {counted(count, 'row')} of the saved fit"
    if not count:
        return f"{text}."
    first, last = label(revised["time"].min()), label(revised["time"].max())
    span = f"at {first}" if first == last else f"from {first} to {last}"
    return f"{text}, {span}, in {listed(revised['series'].unique())}."
