"""Every way in which an answer leaves a command."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import click
import pandas as pd

from ..core.errors import DataError
from ..core.fit import Result, Savable
from ..core.output import check_writable, naming_failure, whole_file
from ..core.plain import as_plain
from ..core.words import printable
from ..io.loading import archived
from .interrupt import stop_tidily
from .options import Output

FORMULA = re.compile(r"(?![-+][0-9.]*\Z)[-+=@\t\r]")
STANDARD_INPUT = 0


def check_paths(output: Output, file: str, *, saves_folder: bool = False) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace a file."""
    paths = [output.out, output.overview, output.report, *([] if saves_folder else [output.save])]
    paths += output.tables.values()
    targets = [check_writable(path) for path in paths if path is not None]
    if len(set(targets)) < len(targets):
        raise DataError("Two outputs have the same path. Give each its own.")
    refuse_to_replace(file, *paths)
    folder = Path(file).expanduser().resolve()
    for path in filter(None, [*paths, output.save]):
        if file != "-" and folder.is_dir() and Path(path).resolve().is_relative_to(folder):
            raise DataError(f"{path} is inside the input folder. Write it somewhere else.")


def refuse_to_replace(file: str, *paths: str | None) -> None:
    """Links, and a file given on standard input, count as the file itself."""
    original = STANDARD_INPUT if file == "-" else os.path.expanduser(file)
    for path in map(os.path.expanduser, filter(None, paths)):
        if os.path.exists(original) and os.path.exists(path) and os.path.samefile(original, path):
            raise DataError(f"Writing {path} would replace the input. Choose another name.")


def deliver(
    result: Result,
    output: Output,
    *,
    account: Callable[[], Any],
    origin: Mapping[str, Any],
    notes: Iterable[str] = (),
) -> None:
    """Write the files asked for, then print the summary, or the results with the `account`.

    `origin` is saved with the fit, so that an update takes the same columns on the same scale.
    """
    notes = list(notes)
    if transform := origin.get("transform"):
        steps = " ".join(f"--transform {step}" for step in transform.split())
        notes.append(f"All figures are on the scale of {steps}.")
    if output.as_json:
        answer = {"input": account(), "results": result.results(level=output.level)}
        text = json.dumps(as_plain(answer), allow_nan=False)
    else:
        text = "\n".join([result.summary(level=output.level), *notes])
    wanted = {output.out: result.to_frame, output.overview: result.overview}
    tables = {path: make(level=output.level) for path, make in wanted.items() if path is not None}
    tables |= {
        path: result.frame_of(name, level=output.level) for name, path in output.tables.items()
    }
    with stop_tidily():
        for path, table in tables.items():
            _write_table(table, path)
        if output.report is not None:
            from ..core.page import write_report

            call = shlex.join(["resolvent", *click.get_current_context().obj])
            write_report(output.report, result.sections(level=output.level), call=call, notes=notes)
        # Last, so that an update which fails can be run again without adding its rows twice.
        if output.save is not None and isinstance(result, Savable):
            with whole_file(output.save) as stream:
                stream.write(archived(result, origin))
    with naming_failure("the standard output"):
        click.echo(printable(text))


def _write_table(table: pd.DataFrame, path: str) -> None:
    table = table.reset_index(drop=table.index.names == [None])
    if path.lower().endswith(".parquet"):
        mixed = [name for name, column in table.items() if column.dtype == object]
        with whole_file(path) as stream:
            table.astype(dict.fromkeys(mixed, "string")).to_parquet(stream, index=False)
        return
    text = {
        name: column.map(_as_text) for name, column in table.items() if column.dtype.kind == "O"
    }
    for name, column in text.items():
        table[name] = column
    with whole_file(path) as stream:
        table.rename(columns=_as_text).to_csv(stream, index=False, lineterminator="\r\n")


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a name such as =A1 as a formula. A key such as -1 is none."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell
