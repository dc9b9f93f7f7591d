"""The fits of many series."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..core.fit import Result
from ..core.progress import progress
from ..core.summary import Summary
from ..core.words import label
from .folder import Folder

if TYPE_CHECKING:
    from ..core.page import Section
    from ..core.plotting import Panel

SHOWN = 12  # series in a summary or on a page; tables have them all


class Batch(Result, Mapping[Hashable, Any]):
    """A mapping from each series' key to its fit, in the keys' order.

    Fits that were saved to a folder are opened when they are asked for.

    Attributes:
        failures: For each series that gave no fit, the reason.
    """

    def __init__(
        self,
        fits: Mapping[Hashable, Any],
        failures: Mapping[Hashable, str],
        *,
        by: Hashable,
        function: str,
        options: Mapping[str, Any],
        folder: Folder | None,
    ) -> None:
        self.failures, self.by = dict(failures), by
        self._fits, self._function, self._folder = fits, function, folder
        self._options = options

    def __getitem__(self, key: Hashable) -> Any:
        if key in self.failures:
            raise KeyError(f"Series {key!r} has no fit. {self.failures[key]}")
        fit = self._fits[key]
        if self._folder is not None and isinstance(fit, Path):
            from ..io.loading import load

            return load(fit)
        return fit

    def __contains__(self, key: object) -> bool:
        return key in self._fits

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    def summary(self, *, level: float = 0.95) -> Summary:
        """How many series were fitted, the first few findings, and the reasons for failures."""
        total = len(self) + len(self.failures)
        findings = [f"{len(self):,} of {total:,} series were fitted."]
        for key, fit in islice(self.items(), SHOWN):
            finding = fit.summary(level=level).findings[0] if isinstance(fit, Result) else fit
            findings.append(f"{label(key)}: {finding}")
        notes = [f"{label(key)} failed: {why}" for key, why in islice(self.failures.items(), SHOWN)]
        if max(len(self), len(self.failures)) > SHOWN:
            notes.append(
                f"Only the first {SHOWN} fits and failures are shown. All are in to_frame() and "
                "failures or, from the command, in --out and --json."
            )
        return Summary(f"{self._function} for each {label(self.by)}", findings, notes=notes)

    def results(self, *, level: float = 0.95) -> dict[str, Any]:
        """Every fit's `results()`, and the failures."""
        fits = {label(key): self[key].results(level=level) for key in progress(self, "results")}
        failures = {label(key): why for key, why in self.failures.items()}
        return {"fits": fits, "failures": failures}

    def to_frame(self, *, level: float = 0.95) -> pd.DataFrame:
        """Every fit's table, one under another, with the series' key as the first column."""
        tables = [_table(self[key], level) for key in progress(self, "tables")]
        if not tables:
            return pd.DataFrame(columns=[self.by])
        frame = pd.concat(tables, ignore_index=True)
        keys = pd.Index(list(self)).repeat([len(table) for table in tables])
        frame.insert(0, f"{self.by}_key" if self.by in frame else self.by, keys)
        return frame

    def panels(self, *, level: float = 0.95) -> list[Panel]:
        """The first series side by side: each one's interval, or its most telling picture."""
        from .plots import batch_panels

        return batch_panels(self, level)

    def call(self) -> str:
        """The Python call that makes this batch again."""
        given = "".join(f", {name}={option!r}" for name, option in self._options.items())
        return f"rv.fit_many({self._function}, data, by={self.by!r}{given})"

    def sections(self, *, level: float = 0.95) -> list[Section]:
        """The summary with the series side by side, and then the first series in full."""
        sections = super().sections(level=level)
        for key, fit in islice(self.items(), SHOWN):
            if isinstance(fit, Result):
                (own,) = fit.sections(level=level)
                panels = [panel for panel in own.panels[1:] if not panel.detail]
                sections.append(replace(own, panels=panels, call="", name=label(key)))
        return sections


def _table(fit: Any, level: float) -> pd.DataFrame:
    if isinstance(fit, Result):
        return fit.to_frame(level=level)
    return pd.DataFrame([fit if isinstance(fit, Mapping) else {"value": fit}])
