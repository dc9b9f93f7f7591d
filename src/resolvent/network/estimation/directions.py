"""Linear estimates of the terms of each coefficient, from which bands and tests are made."""

import numpy as np
from scipy.linalg.lapack import dtrtri

from ...core.types import FloatArray
from .basis import expand

# Keeps a solve finite where a series stands still for a stretch; far below any sampling error.
_JITTER = 1e-13
# Relative to each regressor's variance, when there are as many regressors as rows.
_RIDGE = 0.1


def inverse_factor(gram: FloatArray) -> FloatArray:
    """Lower triangular W with ``W' W = gram^-1``, for a Gram matrix that may be singular."""
    steady, sizes = gram.copy(), gram.diagonal()
    steady.flat[:: len(gram) + 1] += _JITTER * (sizes + sizes.sum() / len(sizes))
    return np.asarray(dtrtri(np.linalg.cholesky(steady).T, overwrite_c=True)[0].T)


def solve_gram(gram: FloatArray, right: FloatArray | None = None) -> FloatArray:
    """``gram^-1 @ right``, or the inverse itself."""
    factor = inverse_factor(gram)
    return factor.T @ (factor if right is None else factor @ right)


def affordable_share(rows: int, width: int, terms: int) -> float:
    """How freely the varying terms can be fitted, from 0 to 1, on a third of the rows."""
    return min(1, rows / (3 * width * max(terms - 1, 1)))


def directions(
    regressors: FloatArray,
    basis: FloatArray,
    weights: FloatArray,
    share: float,
    drift: FloatArray | None = None,
) -> FloatArray:
    """H, (rows, terms, regressors), such that ``H' y`` estimates the terms of the regression.

    With ``share = 1`` this is weighted least squares, beside any columns of `drift`. Otherwise
    the varying terms have a prior shaped like the data's own information, which keeps about that
    share of each. With under two rows a regressor the constants need a ridge too, and are rescaled
    so that each still responds one for one to its own coefficient (Bühlmann 2013).
    """
    (rows, width), terms = regressors.shape, basis.shape[1]
    root, size = np.sqrt(weights)[:, None], terms * width
    columns = expand(regressors, basis * root)
    if drift is not None:
        columns = np.hstack([columns, drift * root])
    gram = columns.T @ columns
    level = gram[:width, :width].copy()
    if crowded := 2 * width > rows:
        level += np.diag(np.diag(level)) * (_RIDGE * width / rows)
        gram[:width, :width] = level
    for start in range(width, size, width):
        gram[start : start + width, start : start + width] += level * (1 / share - 1)
    found = (solve_gram(gram)[:size] @ columns.T).T
    if crowded:
        found /= np.tile(np.einsum("tj,tj->j", found[:, :width], columns[:, :width]), terms)
    found *= root
    return found.reshape(rows, terms, width)
