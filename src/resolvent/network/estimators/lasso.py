"""The lasso, for series that are many for the rows."""

import numpy as np

from ...core.types import BoolArray, FloatArray
from .basis import FEW_TERMS, expand, time_basis
from .design import Design
from .directions import solve_gram
from .expansion import Expansion
from .smoother import common_weights

# Only the choice of terms is kept, and that settles long before their values do.
_STEPS, _STEPS_A_SCALE = 60, 10
# The weight that ties the two halves of the ADMM; the columns have unit variance.
_TIE = 0.5


def fit_lasso(design: Design) -> Expansion:
    """Choose each equation's terms by a scaled group lasso, then refit them by least squares.

    A link's constant is one group and its varying terms another. A series' own lags are not
    penalised. Each penalty is about the largest score that noise alone would give, so nothing
    is cross-validated (Sun and Zhang 2012, Biometrika 99, 879-898).
    """
    bins, count = design.bins, min(FEW_TERMS, len(design.bins))
    root = np.sqrt(bins.spread(common_weights(design.smoother.variances(_own_residuals(design)))))
    basis = bins.spread(time_basis(bins.times, count))
    columns = expand(design.regressors * root[:, None], basis)
    targets = design.targets * root[:, None]
    sizes = np.sqrt(np.maximum(np.mean(columns**2, axis=0), 1e-12))
    columns /= sizes
    gram, right = columns.T @ columns / len(design), columns.T @ targets / len(design)

    chosen = _select(columns, targets, gram, right, design.unlinked())
    terms = np.zeros_like(right)
    for target, mask in enumerate(chosen.T):
        terms[mask, target] = solve_gram(gram[np.ix_(mask, mask)], right[mask, target])
    return Expansion(
        design=design,
        terms=(terms / sizes[:, None]).reshape(count, design.width, -1),
        freedom=chosen.sum(axis=0).astype(float),
    )


def _own_residuals(design: Design) -> FloatArray:
    """The residuals of each series on its own past and any drivers."""
    own = design.regressors.T[np.nonzero(design.unlinked().T)[1]]
    own = own.reshape(design.series, -1, len(design))
    fitted = np.linalg.pinv(own @ own.mT, hermitian=True) @ (own @ design.targets.T[..., None])
    return np.asarray(design.targets - (fitted.mT @ own)[:, 0].T)


def _select(
    columns: FloatArray, targets: FloatArray, gram: FloatArray, right: FloatArray, free: BoolArray
) -> BoolArray:
    """(column, target): the support, by ADMM on all equations at once with one factorisation."""
    (rows, size), width = columns.shape, len(free)
    waves, rarity = size // width - 1, np.log(width)
    constant_penalty = np.where(free, 0, np.sqrt(2 * rarity / rows))
    # The chi-squared bound of Laurent and Massart (2000).
    varying_penalty = np.sqrt((waves + 2 * np.sqrt(waves * rarity) + 2 * rarity) / rows)
    inverse = solve_gram(gram + _TIE * np.eye(size))
    sparse, dual = np.zeros_like(right), np.zeros_like(right)
    for step in range(_STEPS):
        if step % _STEPS_A_SCALE == 0:
            noise = np.sqrt(np.mean((targets - columns @ sparse) ** 2, axis=0)) / _TIE
        dual += inverse @ (right + _TIE * (sparse - dual))
        groups = dual.reshape(-1, width, dual.shape[1])
        constants = _soften(groups[:1], constant_penalty * noise)
        sparse = np.concatenate([constants, _soften(groups[1:], varying_penalty * noise)])
        sparse = sparse.reshape(size, -1)
        dual -= sparse

    strength = np.abs(sparse)
    strength[:width][free] = np.inf
    cutoff = np.sort(strength, axis=0)[-(rows // 2) :][0]  # a refit must leave residuals
    return np.asarray((strength > 0) & (strength >= cutoff))


def _soften(groups: FloatArray, penalty: FloatArray) -> FloatArray:
    """Shorten each group, along the first axis, by `penalty`."""
    length = np.sqrt((groups**2).sum(axis=0))
    return np.asarray(groups * (np.maximum(length - penalty, 0) / np.maximum(length, 1e-300)))
