"""The fits of many series."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import pandas as pd

from ..core.errors import DataError
from ..core.fit import Result
from ..core.progress import progress
from ..core.summary import Summary
from ..core.threads import one_blas_thread
from ..core.words import label, listed, percent
from .folder import Scratch, Waiting, opened
from .keys import in_order, texts_of
from .parts import bundles
from .runners import on_cores

if TYPE_CHECKING:
    from ..core.page import Section
    from ..core.plotting import Panel

Question = Callable[[Any, float], Any]

SHOWN = 12  # series in a summary or on a page; tables have them all


class Batch(Result, Mapping[Hashable, Any]):
    """A mapping from each series' key to its fit, in the keys' order.

    Fits that were saved to a folder are opened when they are asked for.

    Attributes:
        failures: For each series that gave no fit, or whose new rows were refused, the reason.
        silent: The series that sent no rows to the `update` which made this batch.
        started: Those that it fitted for the first time.
        revised: How many values it replaced, for each series in which it replaced any.
    """

    def __init__(
        self,
        fits: Mapping[Hashable, Any],
        failures: Mapping[Hashable, str],
        *,
        by: Hashable,
        function: str,
        options: Mapping[str, Any],
        scratch: Scratch,
        client: Any = None,
        folder: Path | None = None,
        waiting: Mapping[Hashable, Waiting] | None = None,
    ) -> None:
        keys = in_order({*fits, *failures})
        self._client, self._folder, self._waiting = client, folder, dict(waiting or {})
        self._sums: set[Hashable] = set()
        self.silent: list[Hashable] = []
        self.started: list[Hashable] = []
        self.revised: dict[Hashable, int] = {}
        self._moments: dict[Hashable, float | None] | None = None
        self.failures, self.by = {key: failures[key] for key in keys if key in failures}, by
        self._fits = {key: fits[key] for key in keys if key in fits}
        self._texts, self._function, self._options = texts_of(keys), function, options
        self._scratch = scratch  # its files last as long as it does

    def __getitem__(self, key: Hashable) -> Any:
        if key in self.failures and key not in self:
            raise KeyError(f"Series {key!r} has no fit. {self.failures[key]}")
        return opened(self._fits[key])

    def __contains__(self, key: object) -> bool:
        return key in self._fits

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    def update(self, rows: Any, *, like: Any = None) -> Batch:
        """The fits of curves with the `rows` of a long table too; each equals a fresh fit.

        A new key starts a fit, which borrows from the others while it has under 15 curves, or from
        `like` for good. A series whose rows are refused keeps its fit, and is in `failures`. Fits
        in memory stay as they are; those in a folder are updated there.
        """
        from .fleet import updated

        return updated(self, rows, like=like)[0]

    def forecast(
        self, steps: int | None = None, *, level: float = 0.95, quantiles: Sequence[float] = ()
    ) -> pd.DataFrame:
        """Every fit of curves' next `steps` curves: the key, `time`, `value`, `lower` and `upper`.

        A series whose rows are late is forecast for the same curves as the others. One that cannot
        be forecast is left out, with a warning, and the reason is in ``attrs["failures"]``.
        """
        from .fleet import forecast

        return forecast(self, steps, level, quantiles)

    def quantiles(self, probabilities: Sequence[float], steps: int | None = None) -> pd.DataFrame:
        """As `forecast`, with a column for each probability, such as `q0.1`."""
        from ..curves.answers.quantiles import check_probabilities

        table = self.forecast(steps, quantiles=check_probabilities(probabilities).tolist())
        return table.drop(columns=["value", "lower", "upper"])

    def sum(self, keys: Iterable[Hashable] | None = None) -> Any:
        """The sum of these series, or of all, with their errors' dependence kept.

        Of fits of curves, it has `forecast`, `quantiles`, `peak`, `total` and `scenarios`. Of
        backtests, it is the backtest of the sum.
        """
        from .fleet import summed

        return summed(self, keys)

    def scores(self, *, level: float = 0.95) -> pd.DataFrame:
        """Every backtest's `scores()`, one under another."""
        return self._stacked(self._ask_each(lambda test, level: test.scores(level=level), level))

    def including(self, more: Mapping[Hashable, Any], failures: Mapping[Hashable, str]) -> Batch:
        """A batch to show, with `more` results, such as sums, before its own."""
        both = copy(self)
        both._fits, both.failures = {**more, **self._fits}, {**failures, **self.failures}
        both._sums = {*more, *failures}
        both._texts = self._texts | texts_of([*more, *failures])
        return both

    def summary(self, *, level: float = 0.95) -> Summary:
        """How many series were fitted, the first ones' key figures, and why any failed."""
        total, shown = len(self._texts) - len(self._sums), self._first(SHOWN)
        summaries = {
            k: fit.summary(level=level) for k, fit in shown.items() if isinstance(fit, Result)
        }
        rows = {text: _overview(fit, level) for text, fit in shown.items()}
        failed = islice(self.failures.items(), SHOWN)
        cautions = [f"{self._texts[key]} failed: {why}" for key, why in failed]
        cautions += [
            f"{text}: {doubt}" for text, one in summaries.items() for doubt in _doubts(one)
        ]
        cut = (
            f"Only the first {SHOWN} fits and failures are shown. All are in overview() and "
            "failures or, from the command, in --overview and --json."
        )
        headings = {one.heading for text, one in summaries.items() if text not in self._sums}
        return Summary(
            f"{headings.pop() if len(headings) == 1 else 'A fit'}, for each {label(self.by)}",
            [
                f"{len(self._fits.keys() - self._sums):,} of {total:,} series were fitted.",
                *self.news(),
            ],
            {f"Key figures (any interval is at {percent(level)})": self._stacked(rows)},
            [cut] if max(len(self), len(self.failures)) > SHOWN else [],
            cautions=cautions,
        )

    def news(self) -> list[str]:
        """What the `update` that made this batch found, in sentences."""
        found = {"Sent nothing": self.silent, "New": self.started, "Revised": list(self.revised)}
        return [
            f"{what}: {len(keys):,} series ({listed([self._texts[key] for key in keys], SHOWN)})."
            for what, keys in found.items()
            if keys
        ]

    def overview(self, *, level: float = 0.95) -> pd.DataFrame:
        """Every series' key figures, and in `cautions` any reason to doubt them.

        Each `..._pvalue` gains a `..._qvalue`: Benjamini and Hochberg's, across all the series.
        """
        from ..stats.multiple_testing import adjust_pvalues

        frame = self._stacked(self._ask_each(_cautious_overview, level))
        for name in [one for one in frame if str(one).endswith("_pvalue")]:
            adjusted = pd.Series(adjust_pvalues(frame[name].fillna(1))).where(frame[name].notna())
            frame.insert(
                list(frame).index(name) + 1, str(name).replace("_pvalue", "_qvalue"), adjusted
            )
        return frame

    def results(self, *, level: float = 0.95) -> dict[str, Any]:
        """Every fit's `results()`, and the failures."""
        fits = {self._texts[key]: one for key, one in self._ask_each(_results, level).items()}
        failures = {self._texts[key]: why for key, why in self.failures.items()}
        return {"fits": fits, "failures": failures}

    def to_frame(self, *, level: float = 0.95) -> pd.DataFrame:
        """Every fit's table, one under another, with the series' key as the first column."""
        return self._stacked(self._ask_each(_table, level))

    def frame_of(self, name: str, *, level: float = 0.95) -> pd.DataFrame:
        """Likewise, the frames that each fit's method of this `name` gives."""
        return self._stacked(self._ask_each(partial(_named_table, name), level))

    def _first(self, count: int) -> dict[str, Any]:
        """The first fits, under the texts of their keys."""
        return {self._texts[key]: fit for key, fit in islice(self.items(), count)}

    def _ask_each(self, question: Question, level: float) -> dict[Hashable, Any]:
        """`question(fit, level)` for every series, on all cores: it can cost more than the fit."""
        ask = partial(_ask, question, level)
        parts = list(bundles(dict.fromkeys(self, 1)))
        work = [(partial(ask, {key: self._fits[key] for key in keys}), len(keys)) for keys in parts]
        done = on_cores(work, lost=lambda number: _refuse_fatal(parts[number]))
        answers = dict(progress(chain.from_iterable(done), "series", total=len(self)))
        return {key: answers[key] for key in self}

    def _stacked(self, tables: Mapping[Any, pd.DataFrame]) -> pd.DataFrame:
        if not tables:
            return pd.DataFrame(columns=[self.by])
        frame = pd.concat(tables.values(), ignore_index=True)
        mixed = len(set(map(type, tables))) > 1
        keys = pd.Index(list(tables), dtype=object if mixed else None, tupleize_cols=False)
        keys = keys.repeat([len(table) for table in tables.values()])
        frame.insert(0, f"{self.by}_key" if self.by in frame else self.by, keys)
        return frame

    def panels(self, *, level: float = 0.95) -> list[Panel]:
        """The first series side by side: each one's interval, or its most telling picture."""
        from .plots import batch_panels

        return batch_panels(self._first, label(self.by), level)

    def call(self) -> str:
        """The Python call that makes this batch again."""
        given = "".join(f", {name}={option!r}" for name, option in self._options.items())
        return f"rv.fit_many({self._function}, data, by={self.by!r}{given})"

    def sections(self, *, level: float = 0.95) -> list[Section]:
        """The summary with the series side by side, and then the first series in full."""
        sections = super().sections(level=level)
        for text, fit in self._first(SHOWN).items():
            if isinstance(fit, Result):
                (own,) = fit.sections(level=level)
                panels = [panel for panel in own.panels[1:] if not panel.detail]
                sections.append(replace(own, panels=panels, call="", name=text))
        return sections


def _refuse_fatal(keys: list[Hashable]) -> NoReturn:
    raise DataError(
        f"Every worker that took {listed(keys)} died, most likely for lack of memory. The fits "
        "are kept: ask each on its own."
    )


def _ask(
    question: Question, level: float, fits: Mapping[Hashable, Any]
) -> list[tuple[Hashable, Any]]:
    with one_blas_thread():
        return [(key, question(opened(fit), level)) for key, fit in fits.items()]


def _results(fit: Any, level: float) -> Any:
    return fit.results(level=level) if isinstance(fit, Result) else fit


def _table(fit: Any, level: float) -> pd.DataFrame:
    return fit.to_frame(level=level) if isinstance(fit, Result) else _row(fit)


def _named_table(name: str, fit: Result, level: float) -> pd.DataFrame:
    return fit.frame_of(name, level=level)


def _cautious_overview(fit: Any, level: float) -> pd.DataFrame:
    doubts = _doubts(fit.summary(level=level)) if isinstance(fit, Result) else []
    return _overview(fit, level).assign(cautions=" ".join(doubts))


def _overview(fit: Any, level: float) -> pd.DataFrame:
    return fit.overview(level=level) if isinstance(fit, Result) else _row(fit)


def _row(answer: Any) -> pd.DataFrame:
    """What a user's own function gave."""
    return pd.DataFrame([answer if isinstance(answer, Mapping) else {"value": answer}])


def _doubts(summary: Summary) -> list[str]:
    failed = [f'"{check["check"]}"' for check in summary.checks if not check["passed"]]
    return [*summary.cautions, *([f"Failed checks: {listed(failed)}."] if failed else [])]
