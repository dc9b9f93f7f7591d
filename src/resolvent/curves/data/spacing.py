"""The step of a curve whose rows are not evenly spaced, and how they are brought to it."""

import numpy as np

from ...core.clock import ROUND_STEPS
from ...core.types import FloatArray, IntArray
from .clock import SLACK, Gathering

_LASTING = 0.2  # of the record's time: a step that holds for this long is not just a gap
_JITTER = 0.25  # of a step
_ON_GRID = 0.6  # of the steps; times drawn at random leave under half that near a grid
_ROWS_PER_POINT = 2  # on average, which leaves one point in seven empty
_SMALLEST_CHANGES = 10  # so many of one tick, and none of zero, are no accident


def even_step(lengths: FloatArray, usual: float, values: FloatArray) -> tuple[float, Gathering]:
    """A step in seconds for rows that are `lengths` apart, most often the `usual` one."""
    steps = lengths / usual
    if np.all(np.abs(steps - 1) <= SLACK):
        return usual, "nearest"
    steady = np.abs(np.diff(steps)) <= SLACK * steps[1:]
    runs = np.round(lengths[1:-1][steady[1:] & steady[:-1]])
    kinds, counts = np.unique(runs, return_counts=True)
    lasting = kinds[(kinds * counts >= _LASTING * lengths.sum()) & (kinds <= ROUND_STEPS[-2])]
    if lasting.size:
        step = _rounded(lasting[-1]) if abs(lasting[-1] / usual - 1) > _JITTER else usual
        return step, "mean" if np.any((runs > 0) & (runs < step * (1 - _JITTER))) else "nearest"
    on_change = _logged_on_change(values) and np.mean(np.abs(steps - 1) < _JITTER) < _ON_GRID
    if not on_change and np.mean(np.abs(steps - steps.round().clip(1)) < _JITTER) >= _ON_GRID:
        return _rounded(usual), "nearest"
    wanted = _ROWS_PER_POINT * np.minimum(lengths, np.quantile(lengths, 0.95)).mean()
    step = next((one for one in ROUND_STEPS if one >= wanted), ROUND_STEPS[-1])
    return float(step), "held" if on_change else "mean"


def held_means(places: FloatArray, values: FloatArray, longest: int) -> tuple[IntArray, FloatArray]:
    """Each whole step, and its mean of values that stand until the next, for up to `longest`."""
    places = np.maximum.accumulate(places)  # the clocks go back in autumn
    lengths = np.diff(places)
    lengths[np.isnan(values[:-1]) | (lengths > longest)] = 0
    edges = np.arange(np.floor(places[0]), np.floor(places[-1]) + 2)
    centre = np.nanmedian(values)
    sums, spans = (
        np.diff(np.interp(edges, places, np.concatenate([[0], np.cumsum(part)])))
        for part in (lengths * np.nan_to_num(values[:-1] - centre), lengths)
    )
    known = spans > SLACK
    return edges[:-1][known].astype(int), centre + sums[known] / spans[known]


def _rounded(step: float) -> float:
    return float(next((one for one in ROUND_STEPS if abs(step / one - 1) <= SLACK), step))


def _logged_on_change(values: FloatArray) -> bool:
    """Whether no reading repeats the last, although many differ from it by the least amount."""
    changes = np.abs(np.diff(values))
    changes = changes[~np.isnan(changes)]
    if not changes.size or not changes.all():
        return False
    return bool(np.isclose(changes, changes.min()).sum() >= _SMALLEST_CHANGES)
