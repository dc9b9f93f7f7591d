"""Columns that are not series: counters, and those that the others determine."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dpotrf

from ...core.errors import DataError
from ...core.record import Record
from ...core.types import FloatArray
from ...core.words import listed
from .design import Design

_CLOCK_WORDS = re.compile(
    r"time|date|day|week|month|year|index|row|sample|\bid\b|_id\b|unnamed", re.I
)
# The variance left in a combination of standardised columns. The first is above what rounding to
# single precision leaves; the second below what even heavily filtered signals have.
_SAME_TIME_TOLERANCE, _LAGGED_TOLERANCE = 1e-9, 1e-11
_CLEAR = 1e-4


def without_counters(record: Record) -> tuple[Record, list[Hashable]]:
    """The record less its counters, and their names.

    An array's columns are known only by position, so a counter among them is an error.
    """
    steps = np.diff(np.asfortranarray(record.values), axis=0)
    seldom_falls = np.count_nonzero(steps < 0, axis=0) < 0.4 * len(steps)
    counters = [
        column
        for column in np.flatnonzero(seldom_falls).tolist()
        if _is_counter(steps[:, column], record, record.names[column])
    ]
    if not counters:
        return record, []
    names = [record.names[column] for column in counters]
    if len(names) == len(record.names) or record.names == tuple(range(len(record.names))):
        raise DataError(
            f"Column {names[0]!r} only counts rows, runs or time, so it has no dynamics to learn. "
            "Leave it out, or name it with times=, segments= or trials=."
        )
    values = np.delete(record.values, counters, axis=1)
    values.flags.writeable = False
    kept = tuple(name for name in record.names if name not in names)
    return replace(record, values=values, names=kept), names


def _is_counter(steps: FloatArray, record: Record, name: Hashable) -> bool:
    seen = ~np.isnan(steps)
    seen &= np.diff(record.time.subjects) == 0
    adjacent, steps = steps[seen & record.time.adjacent], steps[seen]
    if len(adjacent) < 5:
        return False
    follows_clock = np.ptp(adjacent) <= 1e-6 * np.abs(adjacent).max()
    whole = np.all(steps == np.round(steps))
    counts_prompts = whole and np.mean(steps == 1) > 0.55
    never_falls = np.mean(steps < 0) < 0.005 and np.count_nonzero(steps > 0) >= 5
    counts_days = whole and never_falls and np.mean(steps[steps > 0] == 1) > 0.8
    named_clock = never_falls and _CLOCK_WORDS.search(str(name)) and np.mean(steps > 0) > 0.9
    return bool(follows_clock or counts_prompts or counts_days or named_clock)


def refuse_dependent(design: Design, names: Sequence[Hashable]) -> None:
    """Refuse series that other series, or the past, determine exactly."""
    if _clearly_independent(design):
        return
    _refuse_same_time(design.targets, names)
    if involved := _lagged_relation(design):
        raise DataError(
            f"The values of {listed(f'column {names[one]!r}' for one in involved)} follow "
            "exactly from earlier rows, so there is no noise to model. Leave out "
            "trends, pure waves and shifted copies; take logs of what grows exponentially; "
            "thin a signal that is sampled far faster than it changes."
        )


def _clearly_independent(design: Design) -> bool:
    """One factorisation clears nearly all data: no column is close to a sum of those before it."""
    if len(design) < 2 * (design.width + design.series):
        return False
    columns = np.hstack([design.regressors, design.targets])
    factor, failed = dpotrf(columns.T @ columns)
    return not failed and bool(factor.diagonal().min() ** 2 > _CLEAR * len(design))


def _refuse_same_time(values: FloatArray, names: Sequence[Hashable]) -> None:
    if (still := np.flatnonzero(np.ptp(values, axis=0) == 0)).size:
        raise DataError(
            f"Column {names[still[0]]!r} is constant over the usable rows. Leave it out."
        )
    weights = _null_combination(values, _SAME_TIME_TOLERANCE)
    if weights is not None:
        *others, last = (repr(names[one]) for one in _large(weights))
        raise DataError(
            f"Column {last} is a {'weighted sum' if len(others) > 1 else 'multiple'} of "
            f"{listed(others, 12)}, so their effects cannot be told apart. Drop one of "
            "them; average-referenced EEG always needs this."
        )


def _lagged_relation(design: Design) -> list[int]:
    """The series in an exact linear relation among a row and its lags, if there is one."""
    if len(design) < 1.2 * (design.width + design.series):
        return []
    stacked = np.hstack([design.targets, design.past])
    weights = _null_combination(stacked, _LAGGED_TOLERANCE)
    return [] if weights is None else _large(np.abs(weights).reshape(-1, design.series).max(axis=0))


def _null_combination(values: FloatArray, tolerance: float) -> FloatArray | None:
    """Weights under which the standardised columns cancel. With few rows, only pairs are tried."""
    centred = values - values.mean(axis=0)
    gram = centred.T @ centred
    sizes = np.sqrt(np.maximum(np.diag(gram), np.finfo(float).tiny))
    gram = gram / sizes / sizes[:, None]
    if len(values) > len(gram) + 2:
        if np.linalg.eigvalsh(gram)[0] > tolerance:
            return None
        return np.asarray(np.linalg.eigh(gram)[1][:, 0])
    twins = np.abs(gram) > 1 - tolerance
    first = twins.sum(axis=1).argmax()
    return twins[first].astype(float) if twins[first].sum() > 1 else None


def _large(weights: FloatArray) -> list[int]:
    return list(np.flatnonzero(np.abs(weights) > 1e-3 * np.abs(weights).max()).tolist())
