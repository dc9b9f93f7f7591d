"""Some of a record's rows: one subject's, or every few of a signal that was filtered."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...core.record import Record
from ...core.types import BoolArray, FloatArray

_WINDOW, _MOST_WINDOWS = 128, 64  # rows in each stretch whose spectrum is taken, and how many
_CLIFF = 1e-4  # a fall by this factor within an octave is a filter's: two poles give 1/16
_LONG = 24  # windows: a fit is still carried over one that it lacks at either end
_EDGE = 0.03  # of the power in the pass band


def rows_of(record: Record, rows: slice | BoolArray, stride: int = 1) -> Record:
    """The record of these rows, whose step is `stride` of the old ones."""
    time = record.time
    counters = {name: getattr(time, name)[rows] for name in ("runs", "trials", "subjects")}
    order = pd.Index(np.argsort(np.argsort(time.order[rows])))
    numbered = time.timed and stride == 1 and time.labels.equals(time.order)
    time = replace(
        time,
        labels=order if numbered else time.labels[rows],
        ticks=time.ticks[rows] / stride,
        step=time.step * stride,
        order=order,
        **{name: numbers - numbers[0] for name, numbers in counters.items()},
    )
    return replace(record, values=record.values[rows], time=time)


def every(record: Record, stride: int) -> BoolArray:
    """The rows on a grid of that many steps."""
    return np.asarray(np.round(record.time.ticks) % stride == 0)


def without_transients(record: Record) -> Record:
    """With the two ends of a long filtered record missing, since the filter rings there."""
    if record.time.runs[-1] or len(record.values) < _LONG * _WINDOW:
        return record
    values = record.values.copy()
    values[:_WINDOW] = values[-_WINDOW:] = np.nan
    values.flags.writeable = False
    return replace(record, values=values)


def stride_of(record: Record) -> int:
    """By how much to thin series whose high frequencies a filter has emptied.

    Such a series is nearly a function of its past, which no short autoregression can whiten. Taking
    every d-th row, with the new Nyquist frequency at the filter's edge, loses almost nothing.
    """
    values = record.values
    whole = ~np.isnan(values.sum(axis=1))
    breaks = np.cumsum(np.append(0, ~record.time.adjacent) + ~whole)
    for window in (_WINDOW, _WINDOW // 2, _WINDOW // 4)[: 3 if record.time.trials[-1] else 1]:
        starts = np.arange(len(values) - window + 1)
        starts = starts[whole[starts] & (breaks[starts] == breaks[starts + window - 1])]
        if len(starts):
            break
    else:
        return 1
    starts = starts[:: max(len(starts) // _MOST_WINDOWS, window // 8)]
    pieces = values[starts[:, None] + np.arange(window)] / np.nanmax(np.abs(values), axis=0)
    pieces = (pieces - pieces.mean(axis=1, keepdims=True)) * np.blackman(window)[:, None]
    power = np.mean(np.abs(np.fft.rfft(pieces, axis=1)) ** 2, axis=0) + 1e-300
    return _stride(np.median(np.log(power / power.sum(axis=0)), axis=1))


def _stride(logs: FloatArray) -> int:
    """From the typical series' log spectrum. Levels are medians, so that a peak is no cliff."""
    top = len(logs) - 1
    if np.ptp(logs) < -np.log(_CLIFF):
        return 1
    for end in range(4, top * 3 // 8):
        level, beyond = np.median(logs[end // 2 : end + 1]), logs[2 * end : 3 * end]
        if np.median(beyond) < level + np.log(_CLIFF):
            edge = end + np.argmax(logs[end:] < level + np.log(_EDGE))
            return max(round(top / edge), 1)
    return 1
