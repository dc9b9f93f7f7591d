"""What a worker does with one part: fit each series, and say how that went."""

import io
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..core.allocator import reuse_freed_memory_in_worker
from ..core.archive import write_archive
from ..core.errors import DataError
from ..core.fit import Savable
from ..core.threads import one_blas_thread
from .folder import file_name
from .parts import split_series


@dataclass(frozen=True, kw_only=True, eq=False)
class Outcome:
    """One series' result: a `failure`, a `fit`, or a `file` with its `content` if that is new."""

    key: Hashable
    failure: str | None = None
    fit: Any = None
    file: str | None = None
    content: bytes | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Job:
    """The same call for every series. With a `recipe`, its digest, fits come back as files."""

    function: Callable[..., Any]
    options: Mapping[str, Any]
    by: Hashable
    recipe: str | None

    def run(self, source: Any, saved: Collection[str]) -> list[Outcome]:
        """Fit each series in `source`, except those whose file is among the `saved` names."""
        reuse_freed_memory_in_worker()
        part = source() if callable(source) else source
        # One thread everywhere: workers do not fight for cores, and sums round alike.
        with one_blas_thread():
            return [self._fit(key, series, saved) for key, series in split_series(part, self.by)]

    def _fit(self, key: Hashable, series: pd.DataFrame, saved: Collection[str]) -> Outcome:
        try:
            file = None if self.recipe is None else file_name(key, series, self.recipe)
            if file in saved:
                return Outcome(key=key, file=file)
            fit = self.function(series, **self.options)
            if file is None or not isinstance(fit, Savable):
                return Outcome(key=key, fit=fit)
            write_archive(stream := io.BytesIO(), fit.kind, fit.to_state())
            return Outcome(key=key, file=file, content=stream.getvalue())
        except DataError as error:
            return Outcome(key=key, failure=str(error))
        except Exception as error:  # whatever one series does, the others go on
            return Outcome(key=key, failure=f"{type(error).__name__}: {error}")
