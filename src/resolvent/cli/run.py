"""The steps that every command with data takes: read, select, fit, deliver."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import pandas as pd

from ..core.errors import DataError
from ..core.fit import Result
from ..core.flags import Flags
from ..core.record import as_record
from ..core.words import label
from .interrupt import stop_tidily
from .options import Output, Source
from .origin import origin_of, with_rows
from .output import check_paths, deliver
from .selection import Selection, select_from_file, select_from_frame
from .transforms import screen, transformed

Fitter = Callable[..., Result]
Shape = Callable[[Selection], Selection]

SOME_SERIES_FAILED = 1


def run(
    function: Fitter,
    shape: Shape,
    source: Source,
    output: Output,
    regions: str | None = None,
    **options: Any,
) -> int:
    """Call `function` on the columns that `shape` picks, and give the exit status."""
    if source.scheduler and not source.by:
        raise click.UsageError("--scheduler needs --by, the column that names the series.")
    check_paths(output, source.file, saves_folder=source.by is not None)
    options = {name: value for name, value in options.items() if value is not None}
    if source.by is not None:
        return _run_many(function, shape, source, output, regions, options)
    selection = shape(read := select_from_file(source))
    result = _prepared(function, selection)(selection.frame, **options)
    origin = origin_of(read, selection)
    if _can_be_updated(function):
        origin = with_rows(origin, selection.frame, options)
    account = partial(account_of, selection)
    deliver(result, output, account=account, origin=origin, notes=_notes(function, selection))
    return 0


def _run_many(
    function: Fitter,
    shape: Shape,
    source: Source,
    output: Output,
    regions: str | None,
    options: dict[str, Any],
) -> int:
    from ..batch.many import fitted
    from .regions import Regions

    groups = Regions(regions)
    data: str | pd.DataFrame
    notes: tuple[str, ...]
    path, updatable = Path(source.file).expanduser(), _can_be_updated(function)
    if path.is_dir() and regions:
        raise DataError("--regions needs one file, not a folder. Give the regions with an update.")
    if path.is_dir() or (source.scheduler and path.suffix.lower() == ".parquet" and not regions):
        # Each worker reads and understands its own series, so the whole is never in one process.
        recipe = replace(source, file="", by=None, scheduler=None)
        fit: Fitter = partial(_fit_unread, function, shape, recipe)
        origin = partial(_origin_unread, shape, recipe, options if updatable else None)
        data, by, notes = str(path.resolve()), source.by, ()
        account: dict[str, Any] = {"file": source.file}
    else:
        selection = shape(read := groups.set_aside(select_from_file(source)))
        groups = groups.with_rows(selection)
        fit = _prepared(function, selection)
        needs = options if updatable and needs_rows(selection) else None
        origin = partial(_origin_in_batch, origin_of(read, selection), needs, read.each_column)
        data, by, notes = selection.frame, selection.by, _notes(function, selection)
        account = _description(selection)
    fit.__name__ = function.__name__
    where = {"by": by, "client": source.scheduler, "folder": output.save}
    scope = (source.start, source.end)
    with stop_tidily(), fitted(fit, data, options, scope=scope, origin=origin, **where) as fits:
        scale = {"transform": source.transform}
        shown = fits.including(*groups.sums(fits))
        if fits._folder is not None:
            groups.save(fits._folder)
        deliver(shown, output, account=lambda: account, origin=scale, notes=notes)
    return SOME_SERIES_FAILED if shown.failures else 0


def _can_be_updated(function: Fitter) -> bool:
    return function.__name__ == "fit_curves"


def _keeps_wild(function: Fitter) -> bool:
    """The bootstrap has no model to judge a value by."""
    return function.__name__ == "bootstrap"


def _notes(function: Fitter, selection: Selection) -> tuple[str, ...]:
    """The selection's, and the cells that a transform left out before any fit could name them."""
    if selection.source.transform is None:
        return selection.notes
    frame, flags = selection.frame, Flags()
    for key, rows in frame.groupby(selection.by, sort=False) if selection.by else [(None, frame)]:
        found = screen(rows[selection.values], keep_wild=_keeps_wild(function))[1]
        names = (name if key is None else f"{name} of {label(key)}" for name in found.series)
        flags += replace(found, series=tuple(names))
    return (*selection.notes, *flags.sentences())


def needs_rows(selection: Selection) -> bool:
    """Rows make a file several times as large, so a batch saves only those that updates need."""
    return bool(selection.runs) or "difference" in (selection.source.transform or "")


def _origin_in_batch(
    origin: dict[str, Any],
    options: dict[str, Any] | None,
    each_column: bool,
    key: Any,
    rows: pd.DataFrame,
) -> dict[str, Any]:
    """A series' own origin, with its rows if there are `options` to fit them again."""
    if each_column:
        origin, rows = origin | {"columns": [key]}, rows.rename(columns={origin["columns"][0]: key})
    return origin if options is None else with_rows(origin, rows, options)


def _origin_unread(
    shape: Shape, source: Source, options: dict[str, Any] | None, key: Any, frame: pd.DataFrame
) -> dict[str, Any]:
    if options is None:
        return {"transform": source.transform}
    selection = shape(read := select_from_frame(frame, source))
    needs = options if needs_rows(selection) else None
    return _origin_in_batch(origin_of(read, selection), needs, False, key, selection.frame)


def _prepared(function: Fitter, selection: Selection) -> Fitter:
    """`function`, told the columns' parts. It holds no data, so that it can go to any worker."""
    told = partial(function, **selection.runs, **selection.keywords)
    if selection.source.transform is None:
        return told
    change = partial(
        transformed,
        transform=selection.source.transform,
        columns=selection.values,
        runs=selection.runs,
        backward=bool(selection.backward),
        keep_wild=_keeps_wild(function),
    )
    return partial(_fit_changed, told, change)


def _fit_changed(
    function: Fitter, change: Callable[[pd.DataFrame], pd.DataFrame], frame: Any, **options: Any
) -> Result:
    return function(change(frame), **options)


def _fit_unread(
    function: Fitter, shape: Shape, source: Source, frame: pd.DataFrame, **options: Any
) -> Result:
    selection = shape(select_from_frame(frame, source))
    return _prepared(function, selection)(selection.frame, **options)


def _description(selection: Selection) -> dict[str, Any]:
    return {
        "file": selection.source.file,
        "rows": len(selection.frame),
        "columns": selection.values,
        "time": selection.table.time_columns,
        **selection.runs,
        "transform": selection.source.transform,
        "notes": selection.notes,
    }


def account_of(selection: Selection, *, fragment: bool = False) -> dict[str, Any]:
    """How the file was read, down to the step that the fit saw. A `fragment` may have none."""
    frame = selection.frame[[*selection.values, *selection.runs.values()]]
    try:
        record = as_record(
            frame,
            average_repeats=True,
            backward=bool(selection.backward),
            fragment=fragment,
            **selection.runs,
        )
    except DataError:
        if not fragment:
            raise
        ends = {"from": frame.index.min(), "to": frame.index.max()}
        return _description(selection) | ends | dict.fromkeys(("step", "unit", "summary"))
    time = record.time
    return _description(selection) | {
        "from": time.labels.min() if time.timed else None,
        "to": time.labels.max() if time.timed else None,
        "step": time.step,
        "unit": time.unit,
        "summary": record.describe(),
    }
