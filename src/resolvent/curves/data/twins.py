"""Rows that share a point: the two of the repeated autumn hour, or 28 and 29 February.

A point is their mean. They are kept, so that an update may bring one of them, or revise it.
"""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...core.types import BoolArray, FloatArray
from .clock import HOUR, Clock


def with_twins(
    kept: pd.DataFrame | None,
    clock: Clock,
    times: "pd.Index[Any]",
    values: FloatArray,
    covariates: Mapping[Hashable, FloatArray],
) -> pd.DataFrame | None:
    """The `kept` rows, with those of these that have a twin. The values are the first column."""
    if not isinstance(times, pd.DatetimeIndex) or not clock.cuts:
        return kept
    local = clock.local(times)
    if not (shared := _have_twins(clock, local)).any():
        return kept
    columns = {str(name): one.ravel()[shared] for name, one in covariates.items()}
    new = pd.DataFrame({"": values[shared, 0], **columns}, index=local[shared])
    return new if kept is None else new.combine_first(kept)[list({**new, **kept})]


def _have_twins(clock: Clock, local: pd.DatetimeIndex) -> BoolArray:
    if clock.kind == "year":
        return np.asarray(local.is_leap_year & (local.month == 2) & (local.day >= 28)) & (
            clock.step <= 24 * HOUR
        )
    if local.tz is None or clock.days_apart < 1 or clock.step > HOUR:
        return np.zeros(len(local), dtype=bool)
    return np.asarray(local.tz_localize(None).tz_localize(local.tz, ambiguous="NaT").isna())
