"""Residuals put on a common scale, for the tests that check a fit."""

import numpy as np

from ..core.errors import DataError
from ..core.types import FloatArray, IntArray
from .scaling import standardised

LEAST_ROWS = 8  # with fewer, the tests' limit laws mean nothing
REDUNDANT = 1e-10  # an eigenvalue of the correlations below this share of the largest is rounding


def complete_rows(table: FloatArray) -> IntArray:
    """The numbers of the rows with nothing missing, if there are enough for a test."""
    rows = np.flatnonzero(~np.isnan(table).any(axis=1))
    if len(rows) < LEAST_ROWS:
        raise DataError(f"The test needs {LEAST_ROWS} complete rows, and there are {len(rows)}.")
    return rows


def whitened(table: FloatArray) -> FloatArray:
    """`table` (rows, columns) with mean zero and identity covariance.

    Constant and redundant columns are dropped, so there may be none left.
    """
    series = standardised(np.ascontiguousarray(table.T))
    series = series[series.any(axis=1)]
    variances, axes = np.linalg.eigh(series @ series.T / len(table))
    kept = variances > REDUNDANT * variances.max(initial=0)
    if 2 * np.count_nonzero(kept) > len(table) + 1:
        raise DataError(
            f"{len(table)} complete rows are too few to test {len(series)} columns together. "
            "Test a few principal components, at most one for every two rows."
        )
    transform = axes[:, kept] / np.sqrt(variances[kept])
    # Rotating back leaves each series' own volatility in its own column.
    return np.asarray(series.T @ (transform @ axes.T if kept.all() else transform))
