"""Run ``X[t] = sum_j Phi_j(t) X[t-j] + input[t]`` without a Python loop over the rows."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.linalg.lapack import dtbtrs

from ...core.types import FloatArray
from .local import side_by_side

# Coefficients held at once: 8 MB keeps memory flat in the number of rows.
CHUNK_ENTRIES = 2**20


def chunks(rows: int, entries_a_row: int) -> list[slice]:
    """Consecutive slices of the rows, each small enough to hold all its coefficients."""
    size = max(1, CHUNK_ENTRIES // entries_a_row)
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def run(
    coefficients_of: Callable[[slice], FloatArray], inputs: FloatArray, past: FloatArray
) -> FloatArray:
    """Paths (path, row, p) from `inputs` of that shape and the `past` (path, L, p) before them.

    `coefficients_of` gives the coefficients (row, lag, target, source) of a slice of the rows.
    """
    _, lags, p = past.shape
    paths = np.concatenate([past, inputs], axis=1)
    for rows in chunks(inputs.shape[1], (lags + 1) * p * p):
        stretch = paths[:, rows.start : rows.stop + lags]
        stretch[:] = solve(coefficients_of(rows), stretch)
    return paths[:, lags:]


def solve(coefficients: FloatArray, known: FloatArray) -> FloatArray:
    """Paths (path, L + row, p) from `known`, which holds the L rows before and then the inputs.

    The recursion is a banded triangular system, whose first L rows are the identity.
    """
    rows, lags, p, _ = coefficients.shape
    width = (lags + 1) * p
    band = np.zeros((lags + rows, p, width))
    # LAPACK aligns each equation on its diagonal, which moves one column on for each series.
    row, series, column = band.strides
    skewed = as_strided(
        band[lags:, :, p - 1 :], (rows, p, lags * p), (row, series - column, column)
    )
    skewed[:] = -side_by_side(coefficients[:, ::-1])
    right = known.reshape(len(known), -1).T
    solution, _ = dtbtrs(band.reshape(-1, width).T, right, uplo="U", trans="T", diag="U")
    return np.asarray(solution.T.reshape(known.shape))
