"""The lasso, for series that are many for the rows."""

import numpy as np

from ...core.types import BoolArray, FloatArray
from .design import Design
from .directions import solve_gram
from .smoother import common_weights

# Only the choice of regressors is kept, and that settles long before their values do.
_STEPS, _STEPS_A_SCALE = 60, 10
# The weight that ties the two halves of the ADMM; the columns have unit variance.
_TIE = 0.5


def lasso_support(design: Design) -> BoolArray:
    """(regressor, target): what a scaled lasso keeps, by ADMM on all the equations at once.

    A series' own lags are not penalised. The penalty is about the largest score that noise alone
    would give, so nothing is cross-validated (Sun and Zhang 2012, Biometrika 99, 879-898).
    """
    weights = common_weights(design.smoother.variances(design.own_residuals))
    root, rows, free = design.bins.spread(np.sqrt(weights))[:, None], len(design), design.unlinked()
    columns, targets = design.regressors * root, design.targets * root
    columns /= np.sqrt(np.maximum(np.mean(columns**2, axis=0), 1e-12))
    right = columns.T @ targets / rows
    inverse = solve_gram(columns.T @ columns / rows + _TIE * np.eye(design.width))
    penalty = np.where(free, 0, np.sqrt(2 * np.log(design.width) / rows))
    sparse, dual = np.zeros_like(right), np.zeros_like(right)
    for step in range(_STEPS):
        if step % _STEPS_A_SCALE == 0:
            noise = np.sqrt(np.mean((targets - columns @ sparse) ** 2, axis=0)) / _TIE
        dual += inverse @ (right + _TIE * (sparse - dual))
        sparse = np.sign(dual) * np.maximum(np.abs(dual) - penalty * noise, 0)
        dual -= sparse
    strength: FloatArray = np.where(free, np.inf, np.abs(sparse))
    cutoff = np.sort(strength, axis=0)[-(rows // 2) :][0]  # a refit must leave residuals
    return np.asarray((strength > 0) & (strength >= cutoff))
