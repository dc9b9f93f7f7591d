"""How well the last curves would have been forecast."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.errors import DataError
from ..core.fit import Result
from ..core.options import check_count, check_level
from ..core.threads import one_blas_thread
from .answers import scores
from .answers.forecasts import curve_estimate
from .answers.hindsight import BacktestAnswers, joined_bands
from .answers.rolling import outlooks, points_before
from .data.cutting import Period
from .data.settings import LEAST_CURVES
from .fitting import prepare

if TYPE_CHECKING:
    from ..core.plotting import Panel
    from ..core.summary import Summary


@one_blas_thread()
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
    parts = tuple(outlooks(table, settings, targets, steps, seen))
    band = joined_bands(parts, targets, level, simultaneous=simultaneous)
    return Backtest(
        forecasts=curve_estimate(band, table, targets, level=level, simultaneous=simultaneous),
        steps=steps,
        issued=issued,
        _table=table.ignoring(parts[-1].forecaster.wild_until(table, table.stop)),
        _settings=settings,
        _outlooks=parts,
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Backtest(BacktestAnswers, Result):
    """Forecasts of past curves, beside what happened. Missing and wild values are not scored.

    Attributes:
        forecasts: (last, points).
    """

    def overview(self, *, level: float = 0.95) -> pd.DataFrame:
        """One row: the errors at each point, the best naive forecast's, and the coverage."""
        row = scores.row("", self.actual, self.band(level=level), self._naive.values())
        return pd.DataFrame([row], columns=["rmse", "naive_rmse", "mae", "bias", "coverage"])

    def summary(self, *, level: float = 0.95) -> Summary:
        """The error beside the baselines', and whether the bands held."""
        from .report.summary import summarise_backtest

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
        from .report.plots import backtest_panels

        return backtest_panels(self, self._table, level)

    def call(self) -> str:
        """The Python call that makes this backtest again."""
        from .report.summary import python_call

        steps = None if self.steps == 1 else self.steps
        given = {"last": len(self.actual), "steps": steps, "issued": self.issued}
        return python_call("backtest_curves", self._settings, self._table, **given)
