"""Values that pile up at a floor or a ceiling, as under a detection limit.

Such a value says only that the state was beyond the limit. With the time spent there cut out, a
diffusion is one that reflects at the limit, with the same drift and σ. So that is what is fitted.
"""

from dataclasses import replace

import numpy as np

from ...core.types import BoolArray, FloatArray
from .series import Series

_LEAST_SHARE, _LEAST_COUNT = 0.01, 5
_PILE = 4.0  # times the ties at any of the next three values, which rounding or counting explain
_SAMPLED = 20_000


def censored_ends(values: FloatArray) -> BoolArray:
    """Whether the lowest value, and the highest, is a limit at which values pile up."""
    sample = values[:: len(values) // _SAMPLED + 1]
    least, piled = max(_LEAST_COUNT, _LEAST_SHARE * len(sample)), np.zeros(2, dtype=bool)
    for side, end in enumerate((values.min(), values.max())):
        if (count := np.count_nonzero(sample == end)) >= least:
            ties = np.unique(sample, return_counts=True)[1][:: -1 if side else 1]
            piled[side] = len(ties) > 4 and count >= _PILE * ties[1:4].max()
    return piled


def at_limits(values: FloatArray, ends: BoolArray) -> BoolArray:
    """Whether each value is at one of the censored `ends`."""
    return np.isin(values, np.array([values.min(), values.max()])[ends])


def uncensored(series: Series, ends: BoolArray) -> Series:
    """`series` without the values at its censored `ends`, or the time spent at them."""
    if not ends.any():
        return series
    kept = ~at_limits(series.values, ends)
    runs = np.cumsum(np.isinf(series.intervals))[kept]
    intervals = np.where(np.diff(runs, prepend=0), np.inf, series.intervals[kept])
    return replace(series.rows(kept), intervals=intervals)
