"""Values rounded to ticks as large as their steps, such as small counts.

Their likelihood is greatest with a well at each tick. Spread evenly within their ticks, they are
instead the states plus a measurement error, which has no such lattice.
"""

from dataclasses import replace

import numpy as np

from ..model.law import Law
from ..observation.censoring import at_limits, censored_ends
from ..observation.error_pilot import SAMPLED, rounding
from ..observation.series import Series
from .preparation import LEAST_VALUES

_COARSE = 0.7  # of a step's spread; a finer tick only lengthens the steps a little


def coarse_tick(series: Series) -> float:
    """The tick to which the values are rounded, or 0 if it is fine beside their steps."""
    head = series.values[:SAMPLED]
    if not (tick := rounding(head)) or len(np.unique(head)) < LEAST_VALUES:
        return 0.0
    return tick if np.std(np.diff(head) / tick) * _COARSE < 1 else 0.0


def spread_within_ticks(series: Series, tick: float) -> Series:
    """`series` plus fixed uniform noise. Values at a detection limit stay there."""
    values = series.values
    noise = np.random.default_rng(0).uniform(-tick / 2, tick / 2, len(values))
    return replace(series, values=values + noise * ~at_limits(values, censored_ends(values)))


def without_spreading(law: Law, tick: float) -> Law:
    """The law whose measurement error is the record's own, which is at least the rounding."""
    own = max((law.measurement_error / tick) ** 2 - 1 / 12, 1 / 12)
    return replace(law, measurement_error=tick * own**0.5)
