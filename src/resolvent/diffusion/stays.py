"""Stays in each state, counted in the record itself."""

import numpy as np

from ..core.types import FloatArray, IntArray
from .law import Law
from .series import Series

_OVERSHOOT = 0.5826  # typical steps by which sampling moves a level (Broadie, Glasserman and Kou)
_LONGEST_COUNTED = 10  # usual steps; a longer gap may hide a whole stay


def last_state(series: Series, law: Law, centres: FloatArray) -> IntArray:
    """For each value, the state whose centre its run reached last; -1 before it has reached one.

    A path that is sampled near a centre has often touched it unseen, so each centre is widened by
    the usual continuity correction, less what measurement error already adds.
    """
    margin = _OVERSHOOT * law.sigma(centres) * np.sqrt(series.dt) - law.measurement_error
    margin = np.clip(margin, 0, np.diff(centres).min() / 3)
    edges = np.column_stack([centres - margin, centres + margin]).ravel()[1:-1]
    zone = np.searchsorted(edges, series.values)  # even at a centre, odd between two
    before = np.where(np.isfinite(series.intervals), np.roll(zone, 1), zone)
    # A step may also pass right over a centre.
    passed = np.where(zone > before + 1, zone // 2, np.where(zone < before - 1, zone // 2 + 1, -1))
    reached = np.where(zone % 2, passed, zone // 2)
    known = (reached >= 0) | np.isinf(series.intervals)
    return np.asarray(reached[np.maximum.accumulate(np.where(known, np.arange(len(zone)), 0))])


def count_stays(series: Series, law: Law, centres: FloatArray) -> tuple[FloatArray, IntArray]:
    """The time spent in each state, and the number of exits from it."""
    if len(centres) == 1:
        return np.ones(1), np.zeros(1, dtype=int)
    state, lengths = last_state(series, law, centres), series.intervals[1:]
    seen = (state[:-1] >= 0) & (lengths <= _LONGEST_COUNTED * series.dt)
    times = np.bincount(state[:-1][seen], lengths[seen], len(centres)).astype(float)
    return times, np.bincount(state[:-1][seen & (state[1:] != state[:-1])], minlength=len(centres))
