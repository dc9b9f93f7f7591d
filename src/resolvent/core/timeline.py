"""Rows put in order, with their place in time and the runs that they belong to."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .clock import elapsed, measure_steps
from .errors import DataError
from .roles import Roles, as_dates
from .types import BoolArray, FloatArray, IntArray
from .words import label

# A row or two, further from the rest than this many times the span of the rest, are typing errors.
_STRAY_DISTANCE, _STRAY_ROWS = 10, 2
_PLACEHOLDER_YEAR = 9999  # what databases write for "no date"


@dataclass(frozen=True, kw_only=True, eq=False)
class Timeline:
    """When each row was seen. Rows are sorted by subject, trial, segment and time.

    Attributes:
        labels: The user's label of each row: its time if it has one, with its zone.
        ticks: Time in usual steps. It starts again in each trial and runs on across segments.
        step: The length of the usual step, in `unit`.
        unit: Such as "day", "business day", "quarter", "unit of Age", or "step" with no times.
        timed: Whether the labels are times.
        runs: 0, 1, ...: it rises at each boundary that nothing may cross.
        trials: 0, 1, ...: it rises at each new trial or subject.
        subjects: 0, 1, ...
        order: The position of each row in the user's data.
    """

    labels: "pd.Index[Any]"
    ticks: FloatArray
    step: float
    unit: str
    timed: bool
    runs: IntArray
    trials: IntArray
    subjects: IntArray
    order: "pd.Index[Any]"

    @property
    def within_run(self) -> BoolArray:
        """For each row but the last, whether the next is in the same run."""
        return np.asarray(self.runs[1:] == self.runs[:-1])

    @property
    def backward(self) -> bool:
        """Whether the labels are times that fall as time goes on, as ages do."""
        end = int(np.searchsorted(self.trials, 0, side="right")) - 1
        return bool(self.timed and self.labels[0] > self.labels[end])

    @property
    def adjacent(self) -> BoolArray:
        """For each row but the last, whether the next is in the same run and one step later."""
        return np.asarray(self.within_run & (np.abs(np.diff(self.ticks) - 1) < 0.5))


def build_timeline(roles: Roles, *, backward: bool = False, fragment: bool = False) -> Timeline:
    """Sort the rows and measure their steps. If `backward`, each trial is then turned round."""
    count = len(roles.values)
    subjects = _codes(roles.runs.get("subjects"), count)
    trials = _codes(roles.runs.get("trials"), count)
    if "subjects" in roles.runs:
        trials = _codes(pd.Index(subjects * (trials.max() + 1) + trials), count)
    if roles.times is None:
        return _untimed(roles, trials, subjects, backward)

    segments = roles.runs.get("segments")
    groups = trials if segments is None else trials * count + _codes(segments, count)
    times = elapsed(roles.times, groups)
    order, runs = _sort(times, trials, segments)
    positions, times, trials = _positions(order), times[order], trials[order]
    labels = roles.times if isinstance(positions, pd.RangeIndex) else roles.times[order]
    within = runs[1:] == runs[:-1]
    _refuse_repeats(labels, times, within)
    steps = measure_steps(labels, times, within)
    # A segment whose own clock starts again (a day's prompts) follows on from the one before.
    restarts = (trials[1:] == trials[:-1]) & (np.diff(times) <= 0)
    ticks = np.concatenate([[0], np.cumsum(steps.lengths)])
    if segments is not None and restarts.any():
        earlier = np.concatenate([[0], np.cumsum(restarts)])
        ticks += (earlier - earlier[np.searchsorted(trials, trials)]) * (np.ptp(ticks) + 1)
        dates = as_dates(segments)
        labels = pd.Index(order) if dates is None else dates[order]
    if segments is None and not fragment:
        _refuse_stray(labels, np.where(within, steps.lengths, 0))
    _refuse_placeholders(labels)
    if backward:
        turned = _by_trial(trials, backward)
        positions, labels, runs = _positions(order[turned]), labels[turned], _blocks(runs[turned])
        ticks, times = ticks.max() - ticks[turned], -times[turned]
    return Timeline(
        labels=labels,
        ticks=_restart_in_trials(ticks, times, trials),
        step=steps.usual,
        unit=steps.unit,
        timed=True,
        runs=runs,
        trials=trials,
        subjects=subjects[order],
        order=positions,
    )


def plain_timeline(count: int) -> Timeline:
    """That of rows with no labels, no times and no runs."""
    rows, same = pd.RangeIndex(count), _codes(None, count)
    return Timeline(
        labels=rows,
        ticks=np.arange(count, dtype=float),
        step=1.0,
        unit="step",
        timed=False,
        runs=same,
        trials=same,
        subjects=same,
        order=rows,
    )


def _untimed(roles: Roles, trials: IntArray, subjects: IntArray, backward: bool) -> Timeline:
    count, labels = len(trials), roles.values.index
    plain = plain_timeline(count)
    if not (roles.runs or backward):
        return replace(plain, labels=labels)
    order = _by_trial(trials, backward)
    trials = trials[order]
    return replace(
        plain,
        labels=labels[order],
        ticks=plain.ticks - np.searchsorted(trials, trials),
        runs=_blocks(trials, _codes(roles.runs.get("segments"), count)[order]),
        trials=trials,
        subjects=subjects[order],
        order=_positions(order),
    )


def _by_trial(trials: IntArray, backward: bool) -> IntArray:
    rows = np.arange(len(trials))
    return np.asarray(np.lexsort((-rows if backward else rows, trials)))


def _codes(labels: "pd.Index[Any] | None", count: int) -> IntArray:
    if labels is None:
        return np.broadcast_to(np.intp(0), count)
    return np.asarray(labels.factorize(sort=True)[0])


def _blocks(*codes: IntArray) -> IntArray:
    """0, 1, ..., rising wherever one of `codes` changes."""
    changes = np.any([code[1:] != code[:-1] for code in codes], axis=0)
    return np.concatenate([[0], np.cumsum(changes)])


def _positions(order: IntArray) -> "pd.Index[Any]":
    return pd.RangeIndex(len(order)) if np.all(order[1:] > order[:-1]) else pd.Index(order)


def _sort(
    times: FloatArray, trials: IntArray, segments: "pd.Index[Any] | None"
) -> tuple[IntArray, IntArray]:
    """The order of the rows, and the run of each in that order."""
    order = np.lexsort((times, trials))
    if segments is None:
        return order, trials[order]
    runs = _blocks(trials[order], _codes(segments, len(times))[order])
    shared_times = np.any((np.diff(times[order]) == 0) & (np.diff(runs) > 0))
    interleaved = runs[-1] >= max(len(times) / 3, (trials.max() + 1) * segments.nunique())
    if not (shared_times or interleaved):
        return order, runs
    # The segments overlap in time, so their dates, or else the file, must give their order.
    dates = as_dates(segments)
    newest_first = np.median(np.diff(times)) < 0
    rank = (segments if dates is None else dates).factorize(sort=dates is not None)[0]
    order = np.lexsort((times, -rank if newest_first and dates is None else rank, trials))
    return order, _blocks(trials[order], rank[order])


def _restart_in_trials(ticks: FloatArray, times: FloatArray, trials: IntArray) -> FloatArray:
    """Trials that share a clock keep their offsets; others each begin at zero."""
    if not trials[-1]:
        return ticks
    starts = np.searchsorted(trials, np.arange(trials[-1] + 1))
    share_clock = times[starts].max() < np.median(np.maximum.reduceat(times, starts))
    return np.asarray(ticks - (ticks[starts].min() if share_clock else ticks[starts][trials]))


def _refuse_placeholders(labels: "pd.Index[Any]") -> None:
    if getattr(last := labels.max(), "year", None) == _PLACEHOLDER_YEAR:
        raise DataError(
            f"The time {label(last)} is a placeholder, not a date. Correct the rows that are in "
            "that year, or drop them."
        )


def _refuse_repeats(labels: "pd.Index[Any]", times: FloatArray, within: BoolArray) -> None:
    repeated = np.flatnonzero(within & (np.diff(times) == 0))
    if repeated.size:
        raise DataError(
            f"The time {label(labels[repeated[0]])} appears more than once. Drop the repeated "
            "rows or, if the data hold several runs, name them with segments, trials or subjects."
        )


def _refuse_stray(labels: "pd.Index[Any]", lengths: FloatArray) -> None:
    if len(lengths) <= 4 * _STRAY_ROWS:
        return
    gap = int(lengths.argmax())
    early, late = gap < _STRAY_ROWS, gap >= len(lengths) - _STRAY_ROWS
    if (early or late) and lengths[gap] > _STRAY_DISTANCE * (lengths.sum() - lengths[gap]):
        raise DataError(
            f"The time {label(labels[gap + late])} lies {lengths[gap]:,.0f} steps from all the "
            "other rows. Correct it, or drop that row."
        )
