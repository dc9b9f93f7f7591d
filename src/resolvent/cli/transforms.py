"""What --transform does to the values."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import DataError
from ..core.flags import Flags, screened
from ..core.record import Record, as_record
from ..core.table import as_floats
from ..core.timeline import plain_timeline
from ..core.types import FloatArray
from ..core.words import label
from ..stats.cycles import without_cycles
from .options import TRANSFORMS

# Each function, and which values lie outside its domain.
_ELEMENTWISE: dict[str, tuple[Callable[[FloatArray], Any], Callable[[FloatArray], Any]]] = {
    "log": (np.log, lambda x: x <= 0),
    "log1p": (np.log1p, lambda x: x <= -1),
    "negative-log": (lambda x: -np.log(x), lambda x: x <= 0),
    "sqrt": (np.sqrt, lambda x: x < 0),
}


def transformed(
    frame: pd.DataFrame,
    transform: str,
    columns: list[str],
    runs: dict[str, str],
    *,
    backward: bool = False,
    keep_wild: bool = False,
) -> pd.DataFrame:
    """`frame` with its `columns` transformed. A single series takes a name that says so.

    Wild cells become gaps first, since no fit would know one by its logarithm.
    """
    steps, frame = transform.split(), frame.copy()
    frame[columns] = screen(frame[columns], keep_wild=keep_wild)[0].values
    if set(steps) <= _ELEMENTWISE.keys():
        # These need no clock, so a few scattered rows of an update do as well as a record.
        values = as_floats(frame[columns])
        for step in steps:
            values = _elementwise(step, values, frame.index, columns)
    else:
        record = as_record(
            frame[[*columns, *runs.values()]],
            backward=backward,
            fragment=False,
            average_repeats=False,
            **runs,
        )
        values = record.values
        for step in steps:
            values = _apply(step, values, record)
        values = values[np.argsort(record.time.order)]
    frame[columns] = values
    name = name_after(transform, columns[0])
    return frame if len(columns) > 1 else frame.rename(columns={columns[0]: name})


def screen(frame: pd.DataFrame, *, keep_wild: bool = False) -> tuple[Record, Flags]:
    """The values that are transformed, in the frame's order, and those that are left out."""
    time = replace(plain_timeline(len(frame)), labels=frame.index)
    record = Record(values=as_floats(frame), names=tuple(frame.columns), time=time)
    return screened(record, keep_wild=keep_wild)


def name_after(transform: str, name: str) -> str:
    """Such as "change in log price"."""
    for step in transform.split():
        name = TRANSFORMS[step].format(name)
    return name


def _apply(step: str, values: FloatArray, record: Record) -> FloatArray:
    if step == "difference":
        changes = np.where(record.time.adjacent[:, None], np.diff(values, axis=0), np.nan)
        return np.vstack([np.full(values.shape[1], np.nan), changes])
    if step == "deseason":
        return without_cycles(values, record)
    return _elementwise(step, values, record.time.labels, record.names)


def _elementwise(step: str, values: FloatArray, rows: Any, names: Any) -> FloatArray:
    function, is_outside = _ELEMENTWISE[step]
    for row, column in np.argwhere(is_outside(values))[:1]:
        raise DataError(
            f"Column {names[column]!r} is {values[row, column]:g} at "
            f"{label(rows[row])}, which has no {step}. Choose another --transform "
            "(log1p and sqrt allow zeros), or make that value a gap with --missing."
        )
    return np.asarray(function(values))
