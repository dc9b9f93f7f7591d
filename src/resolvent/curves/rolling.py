"""Forecast each of the last curves from what was known before it."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from ..core.errors import DataError
from ..core.progress import progress
from ..core.types import IntArray
from .forecaster import checkpoints, start_at
from .grid import hour_of
from .outlook import Outlook
from .settings import Settings
from .table import Table

_BLOCK = 256  # origins forecast at once


def outlooks(
    table: Table, settings: Settings, targets: IntArray, steps: int, seen: int | None
) -> Iterator[Outlook]:
    """Outlooks whose last steps are the `targets`, in no particular order.

    With `seen`, that many points are known of the curve `steps` before each target.
    """
    ahead = steps + (seen is not None)
    origins = targets - ahead + 1
    counts = checkpoints(table, settings, origins)
    leads, lengths = table.missing_before(origins), _lengths_seen(table, origins, seen or 0)
    for count in progress(np.unique(counts), "Backtesting"):
        forecaster = start_at(table, settings, int(count))
        members = np.flatnonzero(counts == count)
        for start in range(0, len(members), _BLOCK):
            block = members[start : start + _BLOCK]
            if origins[block[0]] - len(forecaster.curves) > _BLOCK // 4:
                forecaster = forecaster.advance(table, int(origins[block[0]]))
            forecaster = forecaster.advance(table, int(origins[block[-1]]))
            for lead, length in {*zip(leads[block].tolist(), lengths[block].tolist(), strict=True)}:
                alike = origins[block[(leads[block] == lead) & (lengths[block] == length)]]
                yield Outlook(
                    forecaster=forecaster,
                    table=table,
                    origins=alike,
                    steps=ahead,
                    seen=table.values[alike, :length],
                    lead=lead,
                    current=False,
                )


def points_before(table: Table, issued: Any) -> int:
    """How many of a curve's points come before `issued`: a count, a point's label, or an hour."""
    labels = table.grid.labels
    count = None
    if isinstance(issued, Integral):
        count = int(issued)
    elif isinstance(issued, str) and issued in labels:
        count = labels.tolist().index(issued)
    elif (hour := hour_of(issued)) is not None:
        count = _points_before_hour(table, hour)
    if count is None or not 0 <= count < len(labels):
        raise DataError(
            f"issued={issued!r} does not fall within a curve, whose points run from {labels[0]} to "
            f"{labels[-1]}. Give a time such as '09:00', a point's label, or a count of points."
        )
    return count


def _points_before_hour(table: Table, hour: float) -> int | None:
    """Points with no clock labels are taken to divide a day evenly, unless they have dates."""
    hours = [hour_of(label) for label in table.grid.labels]
    if None in hours:
        is_a_day = table.clock.days_apart in (0, 1)
        return int(np.ceil(hour / 24 * len(hours) - 1e-9)) if is_a_day else None
    since_start = (np.array(hours, dtype=float) - hours[0]) % 24
    count = int(np.count_nonzero(since_start < (hour - (hours[0] or 0)) % 24))
    return 0 if count == len(hours) and hour < (hours[0] or 0) else count


def _lengths_seen(table: Table, origins: IntArray, seen: int) -> IntArray:
    """Up to each origin's last known value among its first `seen` points."""
    known = ~np.isnan(table.values[origins, :seen])
    return np.asarray((known * np.arange(1, seen + 1)).max(axis=1, initial=0))
