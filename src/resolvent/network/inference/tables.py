"""The tests of a fitted network, as tables with the series' names."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from ...core.estimate import Estimate
from ...core.hypothesis import HypothesisTest
from ...core.options import check_level
from ...core.types import BoolArray, FloatArray
from ...regression.bands import normal_interval
from ...stats.multiple_testing import adjust_pvalues
from ..estimators.curves import Curves
from ..estimators.design import Normalised, as_links
from ..estimators.expansion import Expansion
from ..estimators.group import Group
from ..estimators.methods import Options, fit_designs, method_for
from ..estimators.path import Path
from .changes import Changes
from .conditional import conditional_tests
from .granger import (
    group_link_tests,
    group_local_pvalues,
    link_tests,
    local_bandwidth,
    local_pvalues,
)
from .pvalues import PairTests, either, equivalent_chi_square, simes
from .stationarity import correlation_pvalues, level_pvalues, variance_pvalues

# The share of the level that the scan over dates gets, in the tests that a link is absent and that
# it is constant. The scan is conservative, so the others lose less than this.
_SCAN_SHARES = (0.1, 0.25)


class LinkTests:
    """Every test starts from the default fit at the path's lags, whatever its method was.

    A `statistic` is the squared normal deviate with the test's p-value, and a `qvalue` is the
    Benjamini-Hochberg adjustment over the table's rows.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._names = pd.Index(path.record.names, tupleize_cols=False)
        self._others = ~np.eye(len(self._names), dtype=bool)
        self._described: dict[tuple[float, float], pd.DataFrame] = {}

    def _pilots(self, normalised: Normalised, curves: Curves) -> list[Expansion]:
        if (asked := self._path.options.method) != "sieve":
            designs = [one.design(curves.lags) for one in normalised.by_subject()]
            if method_for(designs, "sieve") != asked:
                curves = fit_designs(normalised, designs, Options())
        return cast(list[Expansion], curves.members if isinstance(curves, Group) else [curves])

    @cached_property
    def _fits(self) -> list[Expansion]:
        return self._pilots(self._path.normalised, self._path.curves)

    @cached_property
    def _directed(self) -> PairTests:
        """A link that was there, or stood elsewhere, for a short time shows only in the scan."""
        tests = link_tests(self._fits[0]) if len(self._fits) == 1 else group_link_tests(self._fits)
        scanned = self._changes.link_pvalues()
        return replace(
            tests,
            absent=either(tests.absent, scanned, _SCAN_SHARES[0]),
            constant=either(tests.constant, scanned, _SCAN_SHARES[1]),
        )

    @cached_property
    def _conditional(self) -> PairTests:
        return conditional_tests(self._fits)

    @cached_property
    def _changes(self) -> Changes:
        return Changes(self._fits)

    def _table(self, pairs: BoolArray, fdr: float = 1, **columns: Any) -> dict[str, Any]:
        """Columns for the `pairs` (target, source) found at `fdr`, from arrays of that shape."""
        sources, targets = np.nonzero(pairs.T)
        qvalues = adjust_pvalues(columns["pvalue"][targets, sources])
        found = qvalues <= fdr
        sources, targets = sources[found], targets[found]
        values = {name: column[targets, sources] for name, column in columns.items()}
        ends = {"source": self._names[sources], "target": self._names[targets]}
        return ends | values | {"qvalue": qvalues[found]}

    def _test_table(self, pairs: BoolArray, pvalues: FloatArray) -> pd.DataFrame:
        statistic = equivalent_chi_square(pvalues)
        return pd.DataFrame(self._table(pairs, statistic=statistic, pvalue=pvalues))

    def granger(self) -> pd.DataFrame:
        """For each ordered pair, the test that the source never helps to predict the target."""
        return self._test_table(self._others, self._directed.absent)

    def granger_at(self, u: FloatArray, labels: Sequence[Any] | pd.Index) -> pd.DataFrame:
        """The same at each of the times u. The q-values are for one time at a time."""
        tables = [self._test_table(self._others, self._local_pvalues(time)) for time in u]
        table = pd.concat(tables, ignore_index=True)
        table.insert(0, "time", pd.Index(labels).repeat(len(tables[0])))
        return table

    def _local_pvalues(self, u: float) -> FloatArray:
        path = self._path
        fits = self._pilots(*path.replay.until(u)) if path.replay else self._fits
        if len(fits) > 1:
            return group_local_pvalues(fits, u)
        design, given = fits[0].design, path.options.bandwidth
        bandwidth = given / design.times[-1] if given else local_bandwidth(len(design))
        return local_pvalues(fits[0], u, bandwidth)

    def mean_coefficients(self, level: float) -> Estimate:
        """(lag, target, source): each coefficient's mean over time, not shrunk."""
        fits, path = self._fits, self._path
        means = np.array([fit.centre_terms[0] for fit in fits])
        se = means.std(axis=0, ddof=1) / np.sqrt(len(fits)) if path.dof else fits[0].mean_errors
        value, se = (
            as_links(np.array([means.mean(axis=0), se]), fits[0].design.layout)
            * path.scale[:, None]
            / path.scale
        )
        axes = {"lag": np.arange(1, len(se) + 1), "target": self._names, "source": self._names}
        return normal_interval(
            value, se, level=level, dof=path.dof, name="mean coefficient", axes=axes
        )

    def constancy(self) -> pd.DataFrame:
        """For each ordered pair, a series with itself included, the test that it does not vary."""
        return self._test_table(np.ones_like(self._others), self._directed.constant)

    def stationarity(self, noise: bool = True) -> HypothesisTest:
        """The test that no intercept or link varies, nor with `noise` the noise's covariance."""
        parts = [self._directed.constant, level_pvalues(self._fits)]
        parts += [variance_pvalues(self._fits), correlation_pvalues(self._fits)] if noise else []
        pvalue = simes(np.array([simes(part.ravel()) for part in parts]))
        subject = "the intercepts, the links and the noise" if noise else "the intercepts and links"
        return HypothesisTest(
            statistic=float(equivalent_chi_square(pvalue)),
            pvalue=float(pvalue),
            null=f"{subject} are constant over time",
            method="Simes' combined test",
        )

    def edges(self, *, fdr: float = 0.05, directed: bool = True) -> pd.DataFrame:
        """The links found at this false discovery rate, and at the same rate those that vary."""
        fdr = check_level(fdr, "fdr")
        tests = self._directed if directed else self._conditional
        table = self._table(
            self._others if directed else np.tril(self._others),
            fdr,
            kind=tests.constant,
            weight=tests.weight,
            lag=tests.lag,
            pvalue=tests.absent,
        )
        varying = adjust_pvalues(table["kind"]) <= fdr
        return pd.DataFrame(table | {"kind": np.where(varying, "varying", "constant")})

    def changes(self, *, fdr: float = 0.05, level: float = 0.95) -> pd.DataFrame:
        """The links and same-time correlations that changed, the surest first."""
        key = check_level(fdr, "fdr"), check_level(level)
        if key not in self._described:
            self._described[key] = self._describe(*key)
        return self._described[key].copy()

    def _describe(self, fdr: float, level: float) -> pd.DataFrame:
        path, (numbers, pvalues) = self._path, self._changes.tests
        qvalues = adjust_pvalues(pvalues)
        found = qvalues <= fdr
        columns = self._changes.describe(numbers[found], level)
        sources, targets = columns["source"], columns["target"]
        units = np.where(columns["lag"] > 0, path.scale[targets] / path.scale[sources], 1)
        times, rows = np.unique(path.times, return_index=True)
        for name in ("before", "after", "change", "lower", "upper"):
            columns[name] = columns[name] * units
        for name in ("time", "end", "time_lower", "time_upper", "end_lower", "end_upper"):
            columns[name] = path.record.time.labels[rows[np.searchsorted(times, columns[name])]]
        columns |= {"source": self._names[sources], "target": self._names[targets]}
        table = pd.DataFrame(columns | {"pvalue": pvalues[found], "qvalue": qvalues[found]})
        return table.sort_values("pvalue", kind="stable", ignore_index=True)
