"""What every result and every fit can do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from .output import whole_file
from .state import from_plain, to_plain
from .types import FilePath

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from .page import Section
    from .plotting import Panel
    from .summary import Summary

CHECK_LEVEL = 0.01  # several checks run at once, and a false alarm costs the user's trust


class Result(ABC):
    """Something that can be read, tabulated, drawn and sent.

    A dataclass that derives from this needs ``repr=False``, so that its repr stays the summary.
    """

    @abstractmethod
    def summary(self, *, level: float = 0.95) -> Summary:
        """The answer in plain words."""

    @abstractmethod
    def results(self, *, level: float = 0.95) -> dict[str, Any]:
        """The main answers by name: Estimates, frames, numbers and text."""

    @abstractmethod
    def to_frame(self, *, level: float = 0.95) -> pd.DataFrame:
        """The main answer as one flat table."""

    def frame_of(self, name: str, *, level: float = 0.95) -> pd.DataFrame:
        """The frame that the method of this `name` gives."""
        return cast("pd.DataFrame", getattr(self, name)(level=level))

    def overview(self, *, level: float = 0.95) -> pd.DataFrame:
        """The key figures in one row, or a few: what a batch lists for each series."""
        return self.to_frame(level=level)

    @abstractmethod
    def panels(self, *, level: float = 0.95) -> list[Panel]:
        """What `plot` and the report draw, the most telling picture first."""

    def plot(self, *, level: float = 0.95) -> Figure:
        """The answer at a glance."""
        from .plotting import arrange

        return arrange([panel for panel in self.panels(level=level) if not panel.detail])

    def figures(self, *, level: float = 0.95) -> dict[str, Figure]:
        """The report's pictures, each under its caption."""
        from .plotting import arrange

        return {panel.caption: arrange([panel]) for panel in self.panels(level=level)}

    def call(self) -> str:
        """The Python call that makes this result again."""
        return ""

    def sections(self, *, level: float = 0.95) -> list[Section]:
        """What the report shows."""
        from .page import Section

        return [Section(self.summary(level=level), self.panels(level=level), call=self.call())]

    def report(self, path: FilePath, *, level: float = 0.95, call: str | None = None) -> None:
        """Write one HTML page that works offline. `call` replaces the Python call shown on it."""
        from .page import write_report

        write_report(path, self.sections(level=level), call=call)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


class Savable(Result):
    """A result that can be saved and opened again."""

    kind: ClassVar[str]  # names the class in saved files

    def to_state(self) -> dict[str, Any]:
        """All that `from_state` needs, in the types of an archive: by default, the fields."""
        return {one.name: to_plain(getattr(self, one.name)) for one in fields(cast(Any, self))}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The result that gave `state`. Nothing is estimated."""
        return cls(**from_plain(state))

    def save(self, path: FilePath) -> None:
        """Write the result to one file, which `resolvent.load` opens."""
        from .archive import write_archive

        with whole_file(path) as stream:
            write_archive(stream, self.kind, self.to_state())


class Fit(Savable):
    """A result that holds an estimated `model` and checks its assumptions."""

    @abstractmethod
    def checks(self) -> pd.DataFrame:
        """Tests of the model's assumptions: `check`, `pvalue`, `passed` and `meaning`."""


def check_table(checks: Iterable[tuple[str, float, str, str]]) -> pd.DataFrame:
    """The frame of `Fit.checks`, from (name, p-value, meaning of a pass, meaning of a failure)."""
    import pandas as pd

    rows = [
        (name, float(pvalue), passed := bool(pvalue >= CHECK_LEVEL), good if passed else bad)
        for name, pvalue, good, bad in checks
    ]
    return pd.DataFrame(rows, columns=["check", "pvalue", "passed", "meaning"])


def format_call(function: str, **options: object) -> str:
    """Such as ``rv.fit_network(data, lags=2)``; options that are None are left out."""
    given = [f"{name}={value!r}" for name, value in options.items() if value is not None]
    return f"rv.{function}({', '.join(['data', *given])})"
