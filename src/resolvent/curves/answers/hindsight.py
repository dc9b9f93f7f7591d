"""Forecasts of past curves, and their scores."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...core.errors import DataError
from ...core.estimate import Estimate
from ...core.limits import MAX_VALUES, check_limit
from ...core.options import check_level
from ...core.threads import methods_on_one_thread
from ...core.types import FloatArray, IntArray
from ...stats.arguments import numbers
from ..data.reading import by_curve
from ..data.settings import Settings
from ..data.table import Table
from . import scores
from .forecasts import CurveEstimate, curve_estimate, ignored_frame
from .outlook import Interval, Outlook
from .quantiles import check_probabilities
from .rolling import points_before
from .sums import Ensemble

_PERCENTILES = (np.arange(50) + 0.5) / 50  # over which the CRPS is integrated
_CALIBRATED = (0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975)
_BLOCK_VALUES = 5_000_000


@methods_on_one_thread
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BacktestAnswers:
    """The forecasts that were made at the time, with the table that says what happened."""

    forecasts: Estimate
    steps: int
    issued: Any
    _table: Table
    _settings: Settings
    _outlooks: tuple[Outlook, ...] | tuple[Ensemble, ...]
    _cycle: int
    _shown: tuple[float, ...] = ()  # the probabilities of the quantiles in the tables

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
        parts = joined_bands(
            self._outlooks, self._targets, check_level(level), simultaneous=simultaneous
        )
        return curve_estimate(
            parts, self._table, self._targets, level=level, simultaneous=simultaneous
        )

    def quantiles(self, probabilities: ArrayLike) -> FloatArray:
        """Those that were forecast, as (probability, curve, point)."""
        wanted = check_probabilities(probabilities)
        check_limit(len(wanted) * self.actual.size, MAX_VALUES, "values", "Ask for fewer.")
        found, first = np.empty((len(wanted), *self.actual.shape)), self._targets[0]
        for one in self._outlooks:
            found[:, one.origins + one.steps - 1 - first] = one.quantiles(wanted, one.steps - 1)[
                :, 0
            ]
        return found

    def calibration(self, probabilities: ArrayLike | None = None) -> pd.DataFrame:
        """By `probability`: the share of values `below` its quantile, and the `pinball` loss."""
        given = (self._shown or _CALIBRATED) if probabilities is None else probabilities
        wanted = check_probabilities(given)
        blocks = -(-len(wanted) * self.actual.size // _BLOCK_VALUES)
        parts = []
        for some in np.array_split(wanted, min(blocks, len(wanted))):
            scored = self.actual, self.quantiles(some), some
            parts.append([some, scores.share_below(*scored), scores.pinball(*scored)])
        return pd.DataFrame(np.hstack(parts).T, columns=["probability", "below", "pinball"])

    @cached_property
    def crps(self) -> float:
        """The continuous ranked probability score: twice the mean pinball loss."""
        return 2 * float(self.calibration(_PERCENTILES)["pinball"].mean())

    @cached_property
    def mae(self) -> float:
        """The mean absolute error of the median."""
        return 2 * float(self.calibration([0.5])["pinball"].iloc[0])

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

        The columns are `rmse`, `coverage`, `interval_score`, `mae` (at each point, the median's),
        `bias` (the forecast less what happened), `naive_rmse`, that of the best naive forecast, and
        `crps`.
        """
        whole = self._table.trusted(0, self._table.stop)[self._targets]
        peaks = np.where(self._table.present[self._targets], np.fmax.reduce(whole, axis=1), np.nan)
        bands = self.band(level=level), self.band(level=level, simultaneous=True)
        naive = [one.max(axis=1) for one in self._naive.values()]
        of_peaks = scores.row("peak", peaks, self.peaks(level=level), naive)
        return pd.DataFrame(
            [
                *scores.overall(self.actual, *bands, self._naive, mae=self.mae, crps=self.crps),
                of_peaks,
            ]
        )

    def by_point(self, *, level: float = 0.95) -> pd.DataFrame:
        """The same scores by time of day, with each baseline's RMSE."""
        return scores.by_point(self.actual, self.band(level=level), self._naive)

    def ignored(self) -> pd.DataFrame:
        """The values that were too wild to be learnt from or scored, as in `CurveFit.ignored`."""
        last = self._outlooks[-1]
        if isinstance(last, Ensemble):  # each series lists its own
            return pd.DataFrame(columns=["series", "curve", "point", "value"])
        return ignored_frame(last.forecaster, self._table)

    def comparison(self, others: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Each `baseline`, its `rmse`, and the `pvalue` of its being as good as the forecast.

        `others` names forecasts of your own: each is shaped as `forecasts`, or is a dated series.
        """
        own = {name: self._like_actual(name, one) for name, one in (others or {}).items()}
        return scores.comparison(self.actual, self.forecasts.value, self._naive | own)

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
        return scores.naive_forecasts(self._table, self._targets, ahead, self._cycle)


def joined_bands(
    parts: Sequence[Outlook | Ensemble], targets: IntArray, level: float, *, simultaneous: bool
) -> Interval:
    """The last step's band of each outlook, in the order of the `targets`."""
    whole = np.empty((4, len(targets), len(parts[0].table.grid)))
    for one in parts:
        found = one.bands(level, simultaneous=simultaneous, first=one.steps - 1)
        whole[:, one.origins + one.steps - 1 - targets[0]] = np.array(found)[:, 0]
    return Interval(*whole)
