"""What --transform does to the values."""

import numpy as np
import pandas as pd

from ..core.errors import DataError
from ..core.record import as_record
from ..core.types import FloatArray
from ..core.words import label

NAMES = {
    "log": "log {}",
    "negative-log": "-log {}",
    "sqrt": "sqrt {}",
    "difference": "change in {}",
}


def transformed(
    frame: pd.DataFrame, transform: str, columns: list[str], runs: dict[str, str]
) -> pd.DataFrame:
    """`frame` with its `columns` transformed. A single series takes a name that says so."""
    record = as_record(frame[[*columns, *runs.values()]], **runs)
    values = record.values
    if transform == "difference":
        changes = np.where(record.time.adjacent[:, None], np.diff(values, axis=0), np.nan)
        values = np.vstack([np.full(len(columns), np.nan), changes])
    else:
        outside = values < 0 if transform == "sqrt" else values <= 0
        for row, column in np.argwhere(outside)[:1]:
            raise DataError(
                f"Column {columns[column]!r} is {values[row, column]:g} at "
                f"{label(record.time.labels[row])}, which has no {transform}. Choose another "
                "--transform, or make that value a gap with --missing."
            )
        values = _elementwise(values, transform)
    frame = frame.copy()
    frame[columns] = values[np.argsort(record.time.order)]
    if len(columns) > 1:
        return frame
    return frame.rename(columns={columns[0]: NAMES[transform].format(columns[0])})


def _elementwise(values: FloatArray, transform: str) -> FloatArray:
    if transform == "sqrt":
        return np.sqrt(values)
    return np.log(values) if transform == "log" else -np.log(values)
