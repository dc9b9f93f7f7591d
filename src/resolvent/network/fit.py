"""A fitted network, and the questions that it answers."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core.estimate import Estimate
from ..core.fit import Fit, format_call
from ..core.hypothesis import HypothesisTest
from ..core.optional import require
from ..core.summary import Summary
from .answers.methods import Answers
from .inference.tables import LinkTests
from .models.tvvar import TVVAR
from .parameters import Curve
from .path import Path
from .saving import record_from_state, record_state

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..core.plotting import Panel


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class NetworkFit(Answers, Fit):
    """``X[t] = c(u) + sum_j Phi_j(u) X[t-j] + e[t]``, fitted over rescaled time u in [0, 1].

    `at` is a label of the data's rows, or a list of them: a date, or a row number for an array.
    Left out, it is an even grid of 50, and a slice gives such a grid between two labels.
    Matrices are (target, source). With ``simultaneous=True`` a band holds for each entry's whole
    curve, over all the times and lags or frequencies asked for.
    """

    kind: ClassVar[str] = "network"

    @property
    def names(self) -> tuple[Hashable, ...]:
        """The series, in the order of every matrix."""
        return self.path.record.names

    @property
    def lags(self) -> int:
        """How many earlier rows each row depends on."""
        return self.path.lags

    @property
    def method(self) -> str:
        """The estimator that was used."""
        return self.path.method

    @property
    def rows_fitted(self) -> int:
        """How many rows were complete, and had all their lags."""
        return self.path.normalised.usable(self.path.curves.lags)

    @property
    def residuals(self) -> pd.DataFrame:
        """Each row less its prediction; NaN where a row lacks the rows before it."""
        labels = self.path.record.time.labels
        return pd.DataFrame(self.path.residuals, labels, pd.Index(self.names), copy=True)

    @property
    def model(self) -> TVVAR:
        """The estimated law. In real time it stands still before its first estimate."""

        def curve(part: str) -> Curve:
            return Curve(lambda u: getattr(self.path.local(np.maximum(u, self.path.span[0])), part))

        return TVVAR(curve("coefficients"), curve("noise"), curve("intercept"))

    @cached_property
    def _tests(self) -> LinkTests:
        return LinkTests(self.path)

    def granger(self, at: Any = None) -> pd.DataFrame:
        """Whether each source's past helps to predict each target, given all the other series.

        The test is of the whole record, or with `at` of each of those times. The frame has
        `source`, `target`, `statistic`, `pvalue` and the false discovery rate `qvalue`.
        """
        if at is None:
            return self._tests.granger()
        times = self._times(at)
        return self._tests.granger_at(times.u, times.labels)

    def constancy(self) -> pd.DataFrame:
        """For each source and target, the test that the link is the same at all times."""
        return self._tests.constancy()

    def stationarity(self, *, noise: bool = True) -> HypothesisTest:
        """The test that nothing changes with time; with ``noise=False`` the noise is free to."""
        return self._tests.stationarity(noise=noise)

    def edges(self, *, fdr: float = 0.05, directed: bool = True) -> pd.DataFrame:
        """The links found at the false discovery rate `fdr`, each "constant" or "varying".

        Directed links are Granger's, and their `weight` is a coefficient in standard deviations.
        Undirected ones are the conditional graph of the inverse covariance, which includes
        same-time links; their `weight` is a partial correlation.
        """
        return self._tests.edges(fdr=fdr, directed=directed)

    def changes(self, *, fdr: float = 0.05, level: float = 0.95) -> pd.DataFrame:
        """The links and same-time correlations that shifted or had an episode: when, how much.

        Each has one row, for its likeliest change. The new state holds from `time` to `end`;
        `after` is the value there and `before` the value at all other times. `lower` and `upper`
        bound the `change`, and `time_lower` to `end_upper` the two dates.
        """
        return self._tests.changes(fdr=fdr, level=level)

    def mean_coefficients(self, *, level: float = 0.95) -> Estimate:
        """Each coefficient's mean over the whole record, not shrunk, as (lag, target, source).

        For a constant link this interval is about half as wide as the band of `coefficients`.
        """
        return self._tests.mean_coefficients(level)

    def episodes(self) -> pd.DataFrame:
        """The stretches, from `time` to `end`, at whose edges the fitted path may jump.

        They are part of the default fit and not a test. `changes` says what surely changed.
        """
        spans, lasting = self.path.episodes()
        time, end = (self._rows.nearest(u).labels for u in spans.T)
        return pd.DataFrame(
            {"shape": np.where(lasting, "shift", "episode"), "time": time, "end": end}
        )

    def to_networkx(self, *, fdr: float = 0.05, directed: bool = True) -> Any:
        """A NetworkX graph of every series, with the columns of `edges` on its edges."""
        networkx = require("networkx", extra="graphs")
        graph = networkx.DiGraph() if directed else networkx.Graph()
        graph.add_nodes_from(self.names)
        edges = self.edges(fdr=fdr, directed=directed).to_dict("records")
        graph.add_edges_from((edge.pop("source"), edge.pop("target"), edge) for edge in edges)
        return graph

    def ignored(self) -> pd.DataFrame:
        """The codes and wild values that were taken as missing: `series`, `time` and `value`."""
        return self.path.flags.to_frame()

    @cached_property
    def _checks(self) -> pd.DataFrame:
        from .checks import run_checks

        return run_checks(self.path)

    def checks(self) -> pd.DataFrame:
        """White residuals, enough lags, local stability, and no trend or unit root."""
        return self._checks.copy()

    def summary(self, *, level: float = 0.95) -> Summary:
        """Both graphs, what changed, and what to be wary of, in plain words."""
        from .summary import summarise

        return summarise(self, level)

    def results(self, *, level: float = 0.95) -> dict[str, Any]:
        """The graphs, the tests, and the course of each link found."""
        from .summary import main_results

        return main_results(self, level)

    def overview(self, *, level: float = 0.95) -> pd.DataFrame:
        """Counts of the rows, links and changes, and the mean total connectedness."""
        from .summary import key_figures

        return key_figures(self)

    def to_frame(self, *, level: float = 0.95) -> pd.DataFrame:
        """Every coefficient on the grid of times, with its band."""
        table = self.coefficients(level=level).to_frame().reset_index()
        return table[["time", "source", "target", "lag", "value", "lower", "upper", "se"]]

    def panels(self, *, level: float = 0.95) -> list[Panel]:
        """The directed graph, the links that move or else the strongest, and connectedness."""
        from .plots import fit_panels

        return fit_panels(self, level)

    def plot_graph(self, *, fdr: float = 0.05, directed: bool = True) -> Figure:
        """The graph of `edges`; with many series, as a matrix."""
        from ..core.plotting import arrange
        from .plots import graph_panel

        return arrange([graph_panel(self, fdr, directed)])

    def plot_map(
        self,
        a: Hashable,
        b: Hashable | None = None,
        frequencies: ArrayLike | None = None,
        *,
        level: float = 0.95,
    ) -> Figure:
        """By time and frequency: the power of `a`, or the partial coherence of `a` and `b`."""
        from ..core.plotting import arrange
        from .plots import map_panel

        return arrange([map_panel(self, a, b, frequencies, level)])

    def call(self) -> str:
        """The Python call that makes this fit again."""
        if self.path.normalised.squares:
            return format_call("network.fit_arch", lags=self.lags)
        options = self.path.options
        return format_call(
            "fit_network",
            lags=self.lags,
            method=None if options.method == "sieve" else options.method,
            bandwidth=options.bandwidth,
            degree=None if options.degree == 1 else options.degree,
            rate=self.rate,
            realtime=self.path.realtime or None,
        )

    def to_state(self) -> dict[str, Any]:
        """The data, the sampling rate and the estimated path."""
        record = record_state(self.path.record)
        return {"record": record, "rate": self.rate, "path": self.path.state()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The fit that gave `state`."""
        path = Path.from_state(state["path"], record_from_state(state["record"]))
        return cls(path=path, rate=state["rate"])
