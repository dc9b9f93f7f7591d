"""The time zone behind a column of UTC offsets."""

import zoneinfo
from collections.abc import Iterator
from datetime import timedelta, timezone

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# Many zones share one history of clock changes. Tried first, these give it a familiar name.
FAMILIAR_ZONES = (
    "America/New_York",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "Europe/London",
    "Europe/Berlin",
    "Europe/Athens",
    "Australia/Sydney",
    "Australia/Adelaide",
    "Pacific/Auckland",
)


def with_offsets(local: pd.DatetimeIndex, offsets: NDArray[np.float64]) -> pd.DatetimeIndex:
    """The instants that `local` clock times name, each `offsets` seconds ahead of UTC.

    They come in a zone whose clocks showed exactly those times, so that days follow the local
    clock across its changes. Offsets that no zone ever had leave the instants in UTC.
    """
    known = np.asarray(local.notna())
    ahead = np.where(known, offsets, 0).astype("timedelta64[s]")
    instants = pd.DatetimeIndex(local - ahead).tz_localize("UTC")
    distinct, first_rows = np.unique(offsets[known], return_index=True)
    if len(distinct) == 1:
        return instants.tz_convert(timezone(timedelta(seconds=float(distinct[0]))))
    examples = instants[known][first_rows].to_pydatetime()
    wanted = [timedelta(seconds=float(offset)) for offset in distinct]
    for zone in _zones():
        if [instant.astimezone(zone).utcoffset() for instant in examples] == wanted:
            zoned = instants.tz_convert(zone)
            if zoned.tz_localize(None).equals(local):
                return zoned
    return instants


def _zones() -> Iterator[zoneinfo.ZoneInfo]:
    yield from map(zoneinfo.ZoneInfo, FAMILIAR_ZONES)
    yield from map(zoneinfo.ZoneInfo, sorted(zoneinfo.available_timezones()))
