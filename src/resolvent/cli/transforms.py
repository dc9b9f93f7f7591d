"""What --transform does to the values."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import DataError
from ..core.record import Record, as_record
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
    frame: pd.DataFrame, transform: str, columns: list[str], runs: dict[str, str], backward: bool
) -> pd.DataFrame:
    """`frame` with its `columns` transformed. A single series takes a name that says so."""
    record = as_record(frame[[*columns, *runs.values()]], backward=backward, **runs)
    values, name = record.values, columns[0]
    for step in transform.split():
        values, name = _apply(step, values, record), TRANSFORMS[step].format(name)
    frame = frame.copy()
    frame[columns] = values[np.argsort(record.time.order)]
    return frame if len(columns) > 1 else frame.rename(columns={columns[0]: name})


def _apply(step: str, values: FloatArray, record: Record) -> FloatArray:
    if step == "difference":
        changes = np.where(record.time.adjacent[:, None], np.diff(values, axis=0), np.nan)
        return np.vstack([np.full(values.shape[1], np.nan), changes])
    if step == "deseason":
        return without_cycles(values, record)
    function, is_outside = _ELEMENTWISE[step]
    for row, column in np.argwhere(is_outside(values))[:1]:
        raise DataError(
            f"Column {record.names[column]!r} is {values[row, column]:g} at "
            f"{label(record.time.labels[row])}, which has no {step}. Choose another --transform "
            "(log1p and sqrt allow zeros), or make that value a gap with --missing."
        )
    return np.asarray(function(values))
