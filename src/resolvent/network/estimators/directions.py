"""Linear estimates of the terms of each coefficient, from which bands and tests are made."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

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
    factor, failed = dpotrf(steady.T, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("A Gram matrix is not positive definite.")
    return np.asarray(dtrtri(factor, overwrite_c=True)[0].T)


def solve_gram(gram: FloatArray, right: FloatArray | None = None) -> FloatArray:
    """``gram^-1 @ right``, or the inverse itself."""
    factor = inverse_factor(gram)
    return factor.T @ (factor if right is None else factor @ right)


def fits_jointly(rows: int, width: int, terms: int) -> bool:
    """Whether every term of every regressor can be fitted at once."""
    return 2 * width * terms <= rows


def directions(
    regressors: FloatArray,
    basis: FloatArray,
    weights: FloatArray,
    share: float = 1,
    drift: FloatArray | None = None,
) -> FloatArray:
    """H, (rows, terms, regressors), such that ``H' y`` estimates the terms of the regression.

    With ``share = 1`` this is weighted least squares, beside any columns of `drift`. Otherwise
    the varying terms have a prior shaped like the data's own information, which keeps about that
    share of each. With too few rows for that, it is `separate_directions`.
    """
    (rows, width), terms = regressors.shape, basis.shape[1]
    if not fits_jointly(rows, width, terms):
        return separate_directions(regressors, basis, weights, drift)
    root, size = np.sqrt(weights)[:, None], terms * width
    columns = _beside(expand(regressors, basis * root), drift, root)
    gram = columns.T @ columns
    for start in range(width, size, width):
        gram[start : start + width, start : start + width] += gram[:width, :width] * (1 / share - 1)
    found = (solve_gram(gram)[:size] @ columns.T).T
    found *= root
    return found.reshape(rows, terms, width)


def separate_directions(
    regressors: FloatArray, basis: FloatArray, weights: FloatArray, drift: FloatArray | None = None
) -> FloatArray:
    """H with each regressor's terms freed only of the other regressors' constants.

    It serves to correct a fit that has taken out any large variation, as in the debiased lasso.
    """
    level = level_directions(regressors, weights, drift)
    information = np.maximum(np.einsum("tj,tj->t", level, regressors), 0)
    dual = basis @ solve_gram((basis.T * information) @ basis / information.sum())
    return expand(level, dual).reshape(*basis.shape, -1)


def level_directions(
    regressors: FloatArray, weights: FloatArray, drift: FloatArray | None = None
) -> FloatArray:
    """H, (rows, regressors), for constant coefficients.

    With under two rows a regressor this needs a ridge, and is rescaled so that each estimate
    still responds one for one to its own coefficient (Bühlmann 2013, Bernoulli 19, 1212-1242).
    """
    root = np.sqrt(weights)[:, None]
    columns = _beside(regressors * root, drift, root)
    found = (_level_inverse(columns.T @ columns, *regressors.shape) @ columns.T).T
    found *= root
    return found


def level_covariance(regressors: FloatArray, weights: FloatArray) -> FloatArray:
    """Of the estimates of `level_directions`, for noise whose variance is one over the weights."""
    columns = regressors * np.sqrt(weights)[:, None]
    gram = columns.T @ columns
    inverse = _level_inverse(gram, *regressors.shape)
    return inverse @ gram @ inverse.T


def _level_inverse(gram: FloatArray, rows: int, width: int) -> FloatArray:
    ridge = 0 if fits_jointly(rows, width, 1) else _RIDGE * width / rows
    inverse = solve_gram(gram + np.diag(ridge * gram.diagonal()))[:width]
    return np.asarray(inverse / np.maximum(np.vecdot(inverse, gram[:width]), _JITTER)[:, None])


def _beside(columns: FloatArray, drift: FloatArray | None, root: FloatArray) -> FloatArray:
    return columns if drift is None else np.hstack([columns, drift * root])
