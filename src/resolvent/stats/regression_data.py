"""Predictors and a response, checked and matched row by row."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ..core.errors import DataError
from ..core.table import as_floats, as_frame
from ..core.types import FloatArray
from .arguments import check_same_order


def regression_data(
    predictors: Any, response: Any, *, least: int
) -> tuple[FloatArray, FloatArray, list[Hashable]]:
    """The complete rows of both, of which there must be `least`, and the predictors' names."""
    check_same_order(predictors, response, "The predictors and the response")
    frame = as_frame(predictors)
    x, y = as_floats(frame), as_floats(as_frame(response))
    if y.shape != (len(x), 1):
        raise DataError(
            f"The response has shape {y.shape}, and the predictors have {len(x):,} rows. "
            "Give one value for each row."
        )
    complete = ~(np.isnan(x).any(axis=1) | np.isnan(y[:, 0]))
    if complete.sum() < least:
        raise DataError(f"The fit needs {least} complete rows, and there are {complete.sum()}.")
    return x[complete], y[complete, 0], list(frame.columns)
