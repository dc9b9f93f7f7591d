"""The links, the changes and the checks of an estimated path."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ...core.estimate import Estimate
from ...core.hypothesis import HypothesisTest
from ...core.optional import require
from ...core.threads import methods_on_one_thread
from ..estimators.multilevel import Multilevel
from ..estimators.path import Path
from ..inference.tables import LinkTests
from ..model.parameters import Curve
from ..model.tvvar import TVVAR
from .methods import Answers
from .subjects import Sample


@methods_on_one_thread
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class NetworkAnswers(Answers):
    """Every question that a fitted network answers."""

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
        return self.path.method.name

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
        One that shows only in a product of two series is "nonlinear".
        Undirected ones are the conditional graph of the inverse covariance, which includes
        same-time links; their `weight` is a partial correlation.
        """
        tests = self._tests.directed if directed else self._tests.conditional
        return self._tests.edges(tests, fdr, directed=directed)

    def same_time_edges(self, *, fdr: float = 0.05) -> pd.DataFrame:
        """The pairs whose shocks are correlated given the others', with the columns of `edges`."""
        return self._tests.edges(self._tests.same_time, fdr)

    @cached_property
    def _sample(self) -> Sample:
        return Sample(self.path, self._tests)

    def _continued(self) -> Path:
        pooled = isinstance(self.path.curves, Multilevel)
        return self._sample.path_of(self.subjects[-1]) if pooled else self.path

    @property
    def subjects(self) -> tuple[Hashable, ...]:
        """The labels of the subjects who have usable rows; none if it was fitted without."""
        return self._sample.labels if len(self.path.panel.labels) > 1 else ()

    @property
    def groups(self) -> tuple[Hashable, ...]:
        """The two groups that are compared, or none. A difference is the second less the first."""
        return self._sample.groups if self.subjects else ()

    def subject(self, label: Hashable) -> Self:
        """One subject's own network, shrunk toward the group's. It changes as the group's does."""
        return replace(self, path=self._sample.path_of(label))

    def subject_links(self, *, level: float = 0.95) -> pd.DataFrame:
        """A row for each subject and coefficient, with its interval."""
        return self._sample.links(level)

    def heterogeneity(self, *, level: float = 0.95) -> Estimate:
        """Each coefficient's standard deviation across subjects, as (lag, target, source)."""
        return self._sample.heterogeneity(level)

    def between_edges(self, *, fdr: float = 0.05) -> pd.DataFrame:
        """The graph of the subjects' means, with the columns of `edges`: partial correlations."""
        return self._tests.edges(self._sample.between, fdr)

    def group_differences(self, *, fdr: float = 0.05, level: float = 0.95) -> pd.DataFrame:
        """The coefficients that differ between the `groups`, own lags too; all at ``fdr=1``."""
        return self._sample.differences(fdr, level)

    def group_test(self) -> HypothesisTest:
        """The test that the two `groups` have the same network over time."""
        return self._sample.test()

    def allowances(self) -> pd.DataFrame:
        """What widens the coefficients' bands beyond their own error: `name` and `reason`."""
        found = self.path.curves.posterior(np.array(self.path.span)).allowances
        return pd.DataFrame([(one.name, one.reason) for one in found], columns=["name", "reason"])

    def changes(self, *, fdr: float = 0.05, level: float = 0.95) -> pd.DataFrame:
        """The links and same-time correlations that shifted or had an episode: when, how much.

        Each has one row, for its likeliest change. The new state holds from `time` to `end`;
        `after` is the value there and `before` the value at all other times. `lower` and `upper`
        bound the `change`, and `time_lower` to `end_upper` the two dates.
        """
        return self._tests.changes(fdr=fdr, level=level)

    def mean_coefficients(self, *, level: float = 0.95) -> Estimate:
        """Each coefficient's mean over the whole record, not shrunk, as (lag, target, source).

        For a constant link this interval is narrower than the band of `coefficients`.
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
