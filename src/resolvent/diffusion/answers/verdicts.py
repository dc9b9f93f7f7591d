"""What a record is long enough to tell, so that words and pictures show no more than that."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...core.types import FloatArray
from ..series import Series

if TYPE_CHECKING:
    from ..fit import DiffusionFit

_REACHED = (0.01, 0.99)  # a state outside these quantiles is one that the record has not reached
_WALK = 14  # a random walk seems to relax this many times in its record, one time in 20 (Fuller)
_SAMPLED = 100_000


def quantiles(series: Series, shares: tuple[float, ...]) -> FloatArray:
    """Quantiles of the values, from an even sample of a long series."""
    return np.quantile(series.values[:: len(series.values) // _SAMPLED + 1], shares)


def unsettled(fit: DiffusionFit) -> str | None:
    """Why the record does not show where the series settles, or None if it does."""
    series, walls, centres = fit.series, fit.law.walls, fit.states()["centre"]
    if len(centres) > 1 or all(walls) or not fit.law.resolved:
        return None
    lowest, highest = quantiles(series, _REACHED)
    falls, rises = centres[0] < lowest and not walls[0], centres[0] > highest and not walls[1]
    if falls or rises:
        return (
            f"The series keeps {'falling' if falls else 'rising'} and does not settle within the "
            "record: it could be a random walk or a trend. Its stationary density and long times "
            "mean nothing."
        )
    span = series.intervals.sum(where=np.isfinite(series.intervals))
    if span < _WALK * fit.timescales().value[0]:
        return (
            "The record is too short to show a pull toward any usual level, or a second state: it "
            "could be a random walk. Its stationary density and long times hold only for the range "
            "that it has visited."
        )
    return None


def located_zeros(fit: DiffusionFit, level: float) -> pd.DataFrame:
    """The zeros of the drift, less those that could lie almost anywhere."""
    zeros, (lowest, highest) = fit.equilibria(level=level), quantiles(fit.series, _REACHED)
    located: pd.DataFrame = zeros[zeros["upper"] - zeros["lower"] < (highest - lowest) / 2]
    return located
