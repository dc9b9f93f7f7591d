"""A unit root with drift: the level moves on by the mean change so far, and is seen with noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.state import stored
from ...core.types import FloatArray, IntArray
from ..data.table import Table

_GAINS = (1.0, 0.8, 0.6, 0.4)
_MEMORY = 10  # curves that make the level; older ones weigh under 1%
_SHORT_RECORD = 25  # curves
_SAMPLE_VALUES = 10_000


@stored("random walk")
@dataclass(frozen=True, kw_only=True)
class Walk:
    """``level += drift + gain * (curve - level - drift)``, which is ARIMA(0, 1, 1) with drift."""

    gain: float
    count: int

    @classmethod
    def of(cls, table: Table, curves: FloatArray, rows: IntArray) -> Self:
        """The one that best forecasts the latest of these `rows`."""
        rows = rows[-200:]
        some = curves[:, :: len(rows) * curves.shape[1] // _SAMPLE_VALUES + 1]
        return min(
            (cls(gain=gain, count=len(curves)) for gain in _GAINS),
            key=lambda walk: np.abs(walk.predict(table, some, rows) - some[rows]).sum(),
        )

    def predict(self, table: Table, curves: FloatArray, origins: IntArray) -> FloatArray:
        """The curve at each origin, from those before it."""
        first, drift = self._first(table, origins), self.drift(table, curves, origins)
        lags = np.arange(1, _MEMORY + 1 if self.gain < 1 else 2)
        weights = (1 - self.gain) ** (lags - 1.0) * (origins[:, None] - lags >= first[:, None])
        weights /= weights.sum(axis=1, keepdims=True).clip(1)
        forecast = (weights @ lags)[:, None] * drift
        for lag, weight in zip(lags.tolist(), weights.T, strict=True):
            forecast += weight[:, None] * curves[(origins - lag).clip(0)]
        return np.asarray(forecast)

    def drift(self, table: Table, curves: FloatArray, origins: IntArray) -> FloatArray:
        """The mean change a curve, in the run before each origin, or the checkpoint if later."""
        origins = origins.clip(self.count)
        first = self._first(table, origins)
        changes = (origins - 1 - first).clip(1)[:, None]
        return np.asarray((curves[origins - 1] - curves[first]) / changes)

    def _first(self, table: Table, origins: IntArray) -> IntArray:
        starts = table.runs.searchsorted(table.runs[origins - 1])
        return np.maximum(starts, table.present.argmax())


def trend_odds(curves: FloatArray) -> float:
    """Of a unit root beside a fitted trend: ``(25 / n) (R² / (1 - R²))²``, for a line in time.

    A line through a short random walk leaves residuals that seem to revert to it, so errors
    one curve ahead flatter the line just where it explains most.
    """
    if len(curves) < 3:
        return 0.0
    times, centred = np.arange(len(curves)) - (len(curves) - 1) / 2, curves - curves.mean(axis=0)
    explained = np.square(times @ centred).sum() / (times @ times)
    left = max(np.vdot(centred, centred) - explained, explained / 20)
    return float(_SHORT_RECORD / len(curves) * (explained / (left or 1)) ** 2)
