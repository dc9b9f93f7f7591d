"""What a worker does with one part: fit each series, and say how that went."""

import datetime
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.errors import DataError
from ..core.fit import Result, Savable
from ..core.output import whole_file
from ..core.threads import one_blas_thread
from ..io.loading import ANALYSIS, BY, KEY, MARK, archived
from .folder import Recipe
from .parts import Series

Origin = Callable[[Hashable, pd.DataFrame], Mapping[str, Any]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Outcome:
    """One series' result: a `failure`, a `fit`, its pickled `content`, or a `file`.

    A file comes with its `content` if that is new. The `mark` is that of the series' files.
    """

    key: Hashable
    failure: str | None = None
    fit: Any = None
    file: str | None = None
    content: bytes | None = None
    mark: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Job:
    """The same call for every series.

    Attributes:
        recipe: With one, fits come back as files.
        origin: What to save beside a series' fit.
        pickles: Whether other results come back pickled, to be kept out of memory.
        lock: The file that the run holds in its folder.
    """

    function: Callable[..., Any]
    options: Mapping[str, Any]
    by: Hashable
    recipe: Recipe | None
    origin: Origin | None
    pickles: bool
    lock: Path | None

    def run(self, source: Callable[[], Series], saved: Collection[str]) -> list[Outcome]:
        """Fit each series in `source`, except those whose file is among the `saved` names."""
        # One thread everywhere: workers do not fight for cores, and sums round alike.
        with one_blas_thread():
            return [
                self._saved(self._attempt(key, renumbered(rows), saved)) for key, rows in source()
            ]

    def _attempt(self, key: Hashable, series: pd.DataFrame, saved: Collection[str]) -> Outcome:
        blank = Outcome(key=key, mark=self.recipe.mark(key, series) if self.recipe else None)
        try:
            return self._fit(blank, series, saved)
        except Exception as error:  # whatever one series does, the others go on
            return replace(blank, failure=reason_for(error))

    def _saved(self, outcome: Outcome) -> Outcome:
        """A worker that sees the folder writes there itself. Any other sends the file back."""
        if not (outcome.file and outcome.content and self.lock and self.lock.exists()):
            return outcome
        with whole_file(self.lock.with_name(outcome.file)) as stream:
            stream.write(outcome.content)
        return replace(outcome, content=None)

    def _fit(self, blank: Outcome, series: pd.DataFrame, saved: Collection[str]) -> Outcome:
        file = self.recipe.file_name(blank.key, series) if self.recipe else None
        if file in saved:
            return replace(blank, file=file)
        fit = self.function(series, **self.options)
        if file is not None and isinstance(fit, Savable):
            origin = self.origin(blank.key, series) if self.origin else {}
            own = {MARK: blank.mark, ANALYSIS: self.recipe and self.recipe.analysis, BY: self.by}
            own |= (
                {KEY: blank.key} if isinstance(blank.key, str | int | float | datetime.date) else {}
            )
            return replace(blank, file=file, content=archived(fit, {**origin, **own}))
        if self.pickles and isinstance(fit, Result):
            import cloudpickle

            return replace(blank, content=cloudpickle.dumps(fit))
        return replace(blank, fit=fit)


def reason_for(error: Exception) -> str:
    """What is listed for a series that raised `error`."""
    return str(error) if isinstance(error, DataError) else f"{type(error).__name__}: {error}"


def renumbered(series: pd.DataFrame) -> pd.DataFrame:
    """Row numbers depend on what the series was read from, so they start again."""
    numbered = series.index.names == [None] and series.index.dtype.kind in "iu"
    return series.reset_index(drop=True) if numbered else series
