"""`resolvent curves --by --update`: a fleet's new rows, and one table of its forecasts."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..batch.fleet import Template, forecaster, long_table, template_of, updated
from ..batch.many import batch_of
from ..batch.result import SHOWN, Batch
from ..batch.saved import scan
from ..batch.upkeep import Added, Origin, Upkeep
from ..core.errors import DataError
from ..core.fit import Result
from ..core.summary import Summary
from ..core.words import counted, label, percent
from ..curves import CurveFit
from ..io.loading import KEY
from ..io.sources import open_sheet
from .interrupt import stop_tidily
from .options import Output, Source
from .origin import read_as_before, with_rows
from .output import check_paths, deliver
from .regions import Regions
from .run import SOME_SERIES_FAILED, needs_rows
from .selection import Selection, select_from_sheet
from .shapes import like_before
from .update import add_to, fit_again, on_scale, refuse_other_series

if TYPE_CHECKING:
    from ..core.plotting import Panel

_NIXTLA = ("unique_id", "ds")


def morning(
    folder: str,
    source: Source,
    output: Output,
    *,
    regions: str | None,
    like: Any,
    steps: int | None,
    quantiles: Sequence[float] | None,
) -> int:
    """Add the rows of `source` to the fits in `folder`, and give the exit status."""
    if not Path(folder).expanduser().is_dir():
        raise DataError(f"{folder} is not a folder. With --by, update one that --save made.")
    if output.save and Path(output.save).resolve() != Path(folder).resolve():
        raise DataError("With --by, an update is saved where it is. Leave out --save.")
    check_paths(output := replace(output, save=None), source.file)
    question = forecaster(steps, output.level, quantiles or ())
    found = scan(folder, client=source.scheduler, kind="curves")
    model = template_of(batch_of(found, source.scheduler))
    source = read_as_before(replace(source, by=source.by or str(found.by)), model.origin, folder)
    groups = Regions.saved(found.folder, regions)
    selection, faults = _sound_rows(source, model, groups)
    frame = selection.frame
    if KEY not in model.origin:  # a file's name shows only some of its key
        found = scan(
            folder, client=source.scheduler, kind="curves", keys=frame[selection.by].unique()
        )
    fits = batch_of(replace(found, by=selection.by), source.scheduler)
    blank = replace(
        selection,
        by=None,
        table=replace(selection.table, frame=frame[:0], rows=selection.table.rows[:0]),
    )
    adapt = partial(_Reading.of, blank) if source.transform or selection.runs else lambda job: job
    with stop_tidily():
        groups = groups.with_rows(selection)
        fits, answers = updated(fits, frame, like=like, question=question, adapt=adapt)
        groups.save(found.folder)
        fits.failures |= faults
        fits.silent = [key for key in fits.silent if key not in faults]
        table = long_table(fits, answers, question)
        failures = table.attrs.pop("failures") | fits.failures
        sums, unsummed = groups.sums(fits, steps, quantiles)
        is_nixtla = (selection.by, *selection.table.time_columns) == _NIXTLA
        result = Morning(
            fits=fits, table=table, sums=sums, failures=failures | unsummed, is_nixtla=is_nixtla
        )
        account = {"file": source.file, "rows": len(frame), "columns": selection.values}
        deliver(
            result,
            output,
            account=lambda: account,
            origin={"transform": source.transform},
            notes=selection.notes,
        )
    return SOME_SERIES_FAILED if result.failures else 0


def _sound_rows(
    source: Source, model: Template, groups: Regions
) -> tuple[Selection, dict[Hashable, str]]:
    """The file without the series whose cells cannot be read, and why each of those cannot."""
    saved = model.origin
    exog = saved.get("exog") or [name for name in model.covariates if isinstance(name, str)]
    sheet = open_sheet(
        source.file, sheet=source.sheet, separator=source.separator, header=source.header
    )

    def select(cells: pd.DataFrame) -> Selection:
        read = groups.set_aside(select_from_sheet(replace(sheet, cells=cells), source))
        selection = like_before(read, columns=saved.get("columns", ()), exog=exog)
        refuse_other_series(read, selection, saved, model.name)
        selection.frame  # noqa: B018, as it refuses a faulty cell
        return selection

    try:
        return select(sheet.cells), {}
    except DataError:
        column = [name for name in sheet.cells if str(name).casefold() == str(source.by).casefold()]
        if not column:
            raise
        keys, faults = sheet.cells[column[0]].astype(str).str.strip(), dict[Hashable, str]()
        for key, cells in sheet.cells.groupby(keys):
            try:
                select(cells)
            except DataError as error:
                faults[key] = str(error)
        if len(faults) in (0, keys.nunique()):
            raise
    return select(sheet.cells[~keys.isin(list(faults))]), faults


@dataclass(frozen=True, kw_only=True, eq=False)
class _Reading(Upkeep):
    """For rows that are transformed, or come in runs, before a fit sees them."""

    selection: Selection

    @classmethod
    def of(cls, selection: Selection, job: Upkeep) -> Upkeep:
        return cls(selection=selection, **{x.name: getattr(job, x.name) for x in fields(job)})

    def add(self, fit: CurveFit, changes: Any, rows: pd.DataFrame, origin: Origin) -> Added:
        selection = replace(self.selection, table=replace(self.selection.table, frame=rows))
        if "options" in origin:
            fit, every, revised = fit_again(selection, origin)
            is_same = every.equals(origin["rows"])
            fit = replace(fit, _before_update=fit._table if is_same else None)
            return Added(fit, origin | {"rows": every}, len(revised))
        fit = fit if changes is None else fit.with_changes(changes)
        fit, _, revised = add_to(fit, selection, origin)
        return Added(fit, origin, len(revised))

    def begin(self, rows: pd.DataFrame) -> tuple[CurveFit, Origin]:
        selection = replace(self.selection, table=replace(self.selection.table, frame=rows))
        job = replace(self, start=partial(self.start, **selection.runs))
        fit, origin = Upkeep.begin(job, on_scale(rows, selection, self.origin))
        if needs_rows(selection) and not fit._forecaster.is_young:
            return fit, with_rows(origin, rows, {}) | {"options": origin["options"]}
        return fit, {name: one for name, one in origin.items() if name != "options"}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Morning(Result):
    """A fleet after its update: the forecasts of its sites and sums, and what went wrong."""

    fits: Batch
    table: pd.DataFrame
    sums: Mapping[Hashable, Any]
    failures: Mapping[Hashable, str]
    is_nixtla: bool

    def summary(self, *, level: float = 0.95) -> Summary:
        table, fits = self.table, self.fits
        count = len({*fits, *fits.failures})
        findings = [f"{table.iloc[:, 0].nunique():,} of {count:,} series were forecast"]
        findings[0] += "." if table.empty else f", from {label(table['time'].iloc[0])}."
        tables = {}
        if self.sums:
            sums = {key: one.overview(level=level) for key, one in self.sums.items()}
            tables[f"Sums (each range is at {percent(level)})"] = fits._stacked(sums)
        cautions = [
            f"{label(key)} failed: {why}" for key, why in islice(self.failures.items(), SHOWN)
        ]
        more = f"{counted(len(self.failures), 'failure')} in all. --json lists every one."
        return Summary(
            f"Forecast for each {label(fits.by)}",
            [*findings, *fits.news()],
            tables,
            [more] * (len(self.failures) > SHOWN),
            cautions=cautions,
        )

    def results(self, *, level: float = 0.95) -> dict[str, Any]:
        return {
            "forecasts": self.to_frame(level=level),
            "sums": {str(key): one.results(level=level) for key, one in self.sums.items()},
            "silent": self.fits.silent,
            "started": self.fits.started,
            "revised": {str(key): count for key, count in self.fits.revised.items()},
            "failures": {str(key): why for key, why in self.failures.items()},
        }

    def to_frame(self, *, level: float = 0.95) -> pd.DataFrame:
        table = self.table
        if self.sums:
            frames = {
                k: one.to_frame(level=level).rename(columns={"curve": "time"})
                for k, one in self.sums.items()
            }
            table = pd.concat([table, self.fits._stacked(frames)[table.columns]], ignore_index=True)
        if not self.is_nixtla:
            return table
        ends = {
            end: f"resolvent-{x}-{100 * level:g}" for end, x in (("lower", "lo"), ("upper", "hi"))
        }
        quantiles = {
            x: f"resolvent-q-{100 * float(x[1:]):g}" for x in map(str, table) if x.startswith("q0")
        }
        return table.rename(columns={"time": "ds", "value": "resolvent", **ends, **quantiles})

    def overview(self, *, level: float = 0.95) -> pd.DataFrame:
        table = self.fits.including(self.sums, {}).overview(level=level)
        return table.assign(silent=table.iloc[:, 0].isin(self.fits.silent))

    def panels(self, *, level: float = 0.95) -> "list[Panel]":
        return self.fits.including(self.sums, {}).panels(level=level)
