"""Residuals put on a common scale, for the tests that check a fit."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.errors import DataError
from .arguments import numbers

LEAST_ROWS = 8  # below this no test here can reach the 5% level honestly
REDUNDANT = 1e-10  # an eigenvalue of the correlations below this share of the largest is rounding


def whitened(data: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The complete rows of `data`, with mean zero and identity covariance, and their row numbers.

    Constant and redundant columns are dropped, so there may be none left.
    """
    values = numbers(data, "data")
    table = values.reshape(len(np.atleast_1d(values)), -1)
    rows = np.flatnonzero(~np.isnan(table).any(axis=1))
    if len(rows) < LEAST_ROWS:
        raise DataError(f"The test needs {LEAST_ROWS} complete rows, and there are {len(rows)}.")
    table = table[rows]
    spread = np.ptp(table, axis=0)
    table = table[:, spread > 0]
    table = (table - table.mean(axis=0)) / spread[spread > 0]
    table /= table.std(axis=0)
    variances, axes = np.linalg.eigh(table.T @ table / len(table))
    kept = variances > REDUNDANT * variances.max(initial=0)
    if 2 * np.count_nonzero(kept) > len(rows):
        raise DataError(
            f"{len(rows)} complete rows are too few to test {table.shape[1]} columns together. "
            "Test a few principal components, at most one for every two rows."
        )
    transform = axes[:, kept] / np.sqrt(variances[kept])
    # Rotating back leaves each series' own volatility in its own column.
    return table @ (transform @ axes.T if kept.all() else transform), rows
