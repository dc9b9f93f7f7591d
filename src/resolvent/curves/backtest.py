"""How well the last curves would have been forecast."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.errors import DataError
from ..core.estimate import Estimate
from ..core.fit import Result
from ..core.options import check_count, check_level
from ..core.types import FloatArray, IntArray
from ..stats.arguments import numbers
from .answers import scores
from .answers.forecasts import CurveEstimate, curve_estimate, ignored_frame
from .answers.outlook import Interval, Outlook
from .answers.rolling import outlooks, points_before
from .data.cutting import Period
from .data.reading import by_curve
from .data.table import Table
from .fitting import prepare
from .settings import LEAST_CURVES, Settings
from .threads import threads_for

if TYPE_CHECKING:
    from ..core.plotting import Panel
    from ..core.summary import Summary


def backtest_curves(
    data: Any,
    period: Period = None,
    *,
    last: int,
    steps: int = 1,
    issued: Any = None,
    exog: Any = None,
    level: float = 0.95,
    simultaneous: bool = False,
    **options: Any,
) -> Backtest:
    """Forecast each of the `last` curves as `fit_curves` would have at the time.

    Nothing looks ahead: not the penalties, the lags, the rebuilding of gaps or the bands.
    Covariates are taken as known in advance, so give their forecasts if they were not.

    Args:
        steps: How many curves ahead each forecast looks.
        issued: When, within the curve `steps` before, each forecast is made: "09:00", a point's
            label, or a count of points. By default, at its end. With ``steps=0`` the rest of the
            same curve is forecast, and only that is scored.
        simultaneous: Whether `forecasts` carries the whole-curve band.
        options: Those of `fit_curves`.

    >>> import resolvent as rv
    >>> test = rv.backtest_curves(rv.datasets.sea_temperatures(), last=20)
    >>> test.forecasts.shape, test.rmse < test.baselines["last curve"]
    ((20, 12), True)
    """
    last, steps = check_count(last, "last"), check_count(steps, "steps", least=int(issued is None))
    check_level(level)
    table, settings = prepare(data, period, exog=exog, **options)
    seen = None if issued is None else points_before(table, issued)
    targets = np.arange(table.stop - last, table.stop)
    before = np.count_nonzero(table.present[: max(targets[0] - steps + (seen is None), 0)])
    if before < LEAST_CURVES:
        raise DataError(
            f"With last={last}, the first forecast has {before} whole curves to learn from, and it "
            f"needs {LEAST_CURVES}. Use a smaller last, or a longer record."
        )
    with threads_for(table):
        parts = tuple(outlooks(table, settings, targets, steps, seen))
        band = _bands(parts, targets, level, simultaneous=simultaneous)
    return Backtest(
        forecasts=curve_estimate(band, table, targets, level=level, simultaneous=simultaneous),
        steps=steps,
        issued=issued,
        _table=table.ignoring(parts[-1].forecaster.wild_until(table, table.stop)),
        _settings=settings,
        _outlooks=parts,
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Backtest(Result):
    """Forecasts of past curves, beside what happened. Missing and wild values are not scored.

    Attributes:
        forecasts: (last, points).
    """

    forecasts: Estimate
    steps: int
    issued: Any
    _table: Table
    _settings: Settings
    _outlooks: tuple[Outlook, ...]

    @cached_property
    def actual(self) -> FloatArray:
        """What happened, as (last, points); NaN where it is missing, wild or already seen."""
        actual = self._table.trusted(0, self._table.stop)[self._targets]
        if not self.steps:
            actual[:, : points_before(self._table, self.issued)] = np.nan
        return actual

    @property
    def rmse(self) -> float:
        """The root mean squared error, with every point weighing the same."""
        return float(scores.rmse(self.actual, self.forecasts.value))

    @property
    def coverage(self) -> float:
        """The share of points inside the pointwise band."""
        return float(scores.coverage(self.actual, self.band(level=self.forecasts.level)))

    @cached_property
    def baselines(self) -> dict[str, float]:
        """The RMSE of each naive forecast, such as the last whole curve."""
        return {name: float(scores.rmse(self.actual, one)) for name, one in self._naive.items()}

    def band(self, *, level: float = 0.95, simultaneous: bool = False) -> Estimate:
        """The same forecasts with another band."""
        if (level, simultaneous) == (self.forecasts.level, self.forecasts.simultaneous):
            return self.forecasts
        parts = _bands(self._outlooks, self._targets, check_level(level), simultaneous=simultaneous)
        return curve_estimate(
            parts, self._table, self._targets, level=level, simultaneous=simultaneous
        )

    def peaks(self, *, level: float = 0.95) -> Estimate:
        """The forecast of each curve's highest value, with its range."""
        parts = np.empty((4, len(self._targets)))
        for one in self._outlooks:
            found = one.statistic(
                lambda curves, _: curves.max(axis=1), check_level(level), one.steps - 1
            )
            parts[:, one.origins + one.steps - 1 - self._targets[0]] = np.array(found)[:, 0]
        axes = {"curve": self.forecasts.axes["curve"]}
        return Estimate(**Interval(*parts)._asdict(), level=level, name="peak", axes=axes)

    def scores(self, *, level: float = 0.95) -> pd.DataFrame:
        """A row for each point, the whole curve and the peak.

        The columns are `rmse`, `coverage`, `interval_score`, `mae`, `bias` (the forecast less what
        happened) and `naive_rmse`, that of the best naive forecast.
        """
        whole = self._table.trusted(0, self._table.stop)[self._targets]
        peaks = np.where(self._table.present[self._targets], np.fmax.reduce(whole, axis=1), np.nan)
        bands = self.band(level=level), self.band(level=level, simultaneous=True)
        naive = [one.max(axis=1) for one in self._naive.values()]
        of_peaks = scores.row("peak", peaks, self.peaks(level=level), naive)
        return pd.DataFrame([*scores.overall(self.actual, *bands, self._naive), of_peaks])

    def by_point(self, *, level: float = 0.95) -> pd.DataFrame:
        """The same scores by time of day, with each baseline's RMSE."""
        return scores.by_point(self.actual, self.band(level=level), self._naive)

    def ignored(self) -> pd.DataFrame:
        """The values that were too wild to be learnt from or scored, as in `CurveFit.ignored`."""
        return ignored_frame(self._outlooks[-1].forecaster, self._table)

    def comparison(self, others: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Each `baseline`, its `rmse`, and the `pvalue` of its being as good as the forecast.

        `others` names forecasts of your own: each is shaped as `forecasts`, or is a dated series.
        """
        own = {name: self._like_actual(name, one) for name, one in (others or {}).items()}
        return scores.comparison(self.actual, self.forecasts.value, self._naive | own)

    def overview(self, *, level: float = 0.95) -> pd.DataFrame:
        """One row: the errors at each point, the best naive forecast's, and the coverage."""
        row = scores.row("", self.actual, self.band(level=level), self._naive.values())
        return pd.DataFrame([row], columns=["rmse", "naive_rmse", "mae", "bias", "coverage"])

    def summary(self, *, level: float = 0.95) -> Summary:
        """The error beside the baselines', and whether the bands held."""
        from .answers.summary import summarise_backtest

        return summarise_backtest(self, self._table, level)

    def results(self, *, level: float = 0.95) -> dict[str, Any]:
        """The scores, overall and by point, the baselines and the forecasts."""
        band = self.band(level=level)
        return {
            "rmse": self.rmse,
            "coverage": float(scores.coverage(self.actual, band)),
            "scores": self.scores(level=level),
            "baselines": self.comparison(),
            "by_point": self.by_point(level=level),
            "forecasts": band,
        }

    def to_frame(self, *, level: float = 0.95) -> pd.DataFrame:
        """A row for each point forecast, with its band and what happened."""
        band = self.band(level=level)
        cells = getattr(band, "cells", slice(None))
        return band.to_frame().assign(actual=self.actual.ravel()[cells]).reset_index()

    def panels(self, *, level: float = 0.95) -> list[Panel]:
        """The latest forecasts over what happened, and the error and coverage by time of day."""
        from .answers.plots import backtest_panels

        return backtest_panels(self, self._table, level)

    def call(self) -> str:
        """The Python call that makes this backtest again."""
        from .answers.summary import python_call

        steps = None if self.steps == 1 else self.steps
        given = {"last": len(self.actual), "steps": steps, "issued": self.issued}
        return python_call("backtest_curves", self._settings, self._table, **given)

    def _like_actual(self, name: str, forecast: Any) -> FloatArray:
        values, shape = numbers(forecast, f"The forecast {name!r}"), self.actual.shape
        dates = getattr(forecast, "index", None)
        if isinstance(dates, pd.DatetimeIndex) and isinstance(self.forecasts, CurveEstimate):
            values = by_curve(self._table, self._targets, dates, values.ravel())
        if values.shape not in (shape, (self.actual.size,)) or np.any(
            np.isnan(values.reshape(shape)) > np.isnan(self.actual)
        ):
            raise DataError(
                f"The forecast {name!r} needs a value for every point of the last {shape[0]} "
                f"curves. Give an array of shape {shape}, or a series with their times."
            )
        return values.reshape(shape)

    @property
    def _targets(self) -> IntArray:
        return np.arange(self._table.stop - self.forecasts.shape[0], self._table.stop)

    @cached_property
    def _naive(self) -> dict[str, FloatArray]:
        ahead = self.steps + (self.issued is not None)
        cycle = self._outlooks[0].forecaster.design.cycle
        return scores.naive_forecasts(self._table, self._targets, ahead, cycle)


def _bands(
    parts: tuple[Outlook, ...], targets: IntArray, level: float, *, simultaneous: bool
) -> Interval:
    whole = np.empty((4, len(targets), len(parts[0].table.grid)))
    for one in parts:
        found = one.bands(level, simultaneous=simultaneous, first=one.steps - 1)
        whole[:, one.origins + one.steps - 1 - targets[0]] = np.array(found)[:, 0]
    return Interval(*whole)
