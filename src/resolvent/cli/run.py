"""The steps that every command with data takes: read, select, fit, deliver."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import pandas as pd

from ..core.fit import Result
from ..core.record import as_record
from .interrupt import stop_tidily
from .options import Output, Source
from .output import check_paths, deliver
from .selection import Selection, select_from_file, select_from_frame
from .transforms import transformed

Fitter = Callable[..., Result]
Shape = Callable[[Selection], Selection]

SOME_SERIES_FAILED = 1


def run(function: Fitter, shape: Shape, source: Source, output: Output, **options: Any) -> int:
    """Call `function` on the columns that `shape` picks, and give the exit status."""
    if source.scheduler and not source.by:
        raise click.UsageError("--scheduler needs --by, the column that names the series.")
    check_paths(output, source.file, saves_folder=source.by is not None)
    options = {name: value for name, value in options.items() if value is not None}
    if source.by is not None:
        return _run_many(function, shape, source, output, options)
    selection = shape(select_from_file(source))
    result = _prepared(function, selection)(selection.frame, **options)
    origin = {"columns": selection.values, "exog": selection.extras, "transform": source.transform}
    account = partial(_account, selection)
    deliver(result, output, account=account, origin=origin, notes=selection.notes)
    return 0


def _run_many(
    function: Fitter, shape: Shape, source: Source, output: Output, options: dict[str, Any]
) -> int:
    from ..batch.many import fit_many

    data: str | pd.DataFrame
    notes: tuple[str, ...]
    path = Path(source.file)
    if path.is_dir() or (source.scheduler and path.suffix.lower() == ".parquet"):
        # Each worker reads and understands its own series, so the whole is never in one process.
        recipe = replace(source, file="", by=None, scheduler=None)
        fit: Fitter = partial(_fit_unread, function, shape, recipe)
        data, by, notes = str(path.resolve()), source.by, ()
        account: dict[str, Any] = {"file": source.file}
    else:
        selection = shape(select_from_file(source))
        fit = _prepared(function, selection)
        data, by, notes = selection.frame, selection.by, selection.notes
        account = _description(selection)
    fit.__name__ = function.__name__
    with stop_tidily():
        fits = fit_many(fit, data, by=by, client=source.scheduler, folder=output.save, **options)
    origin = {"transform": source.transform}
    deliver(fits, output, account=lambda: account, origin=origin, notes=notes)
    return SOME_SERIES_FAILED if fits.failures else 0


def _prepared(function: Fitter, selection: Selection) -> Fitter:
    """`function`, told the columns' parts. It holds no data, so that it can go to any worker."""
    function = partial(function, **selection.runs, **selection.keywords)
    if selection.source.transform is None:
        return function
    change = partial(
        transformed,
        transform=selection.source.transform,
        columns=selection.values,
        runs=selection.runs,
        backward=bool(selection.backward),
    )
    return lambda frame, **options: function(change(frame), **options)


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


def _account(selection: Selection) -> dict[str, Any]:
    """How the file was read, down to the step that the fit saw."""
    frame = selection.frame[[*selection.values, *selection.runs.values()]]
    record = as_record(frame, backward=bool(selection.backward), **selection.runs)
    time = record.time
    return _description(selection) | {
        "from": time.labels.min() if time.timed else None,
        "to": time.labels.max() if time.timed else None,
        "step": time.step,
        "unit": time.unit,
        "summary": record.describe(),
    }
