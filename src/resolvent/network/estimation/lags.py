"""How many lags the series need."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtrc

from ...core.types import FloatArray
from ..local import diagonal
from .basis import FEW_TERMS, expand, rank_times, time_basis
from .design import Panel
from .methods import Options
from .noise import Smoother, common_weights

_MOST_LAGS = 12
_ROWS_A_REGRESSOR = 4
# The search costs the square of its columns.
_MOST_COLUMNS = 320
# Lag l enters by chance at most this often, over l**2.
_FALSE_LAG_RATE = 0.04


def choose_lags(panel: Panel, options: Options, most: int) -> int:
    """The last lag that improves the BIC, or at which any one link is significant.

    The BIC alone charges for all p**2 links of a lag, and so misses a lag that has few. A first
    search holds the coefficients constant and looks far back. A second lets them vary, since
    variation that is ignored looks like longer memory, and can hide a link whose mean is zero.
    """
    panels, most = panel.by_subject(), min(most, _MOST_LAGS)
    while most > 1 and min(one.usable(most) for one in panels) < options.least_rows(
        panel.series, most
    ):
        most -= 1
    return int(np.median([_choose(one, most) for one in panels]))


def _choose(panel: Panel, most: int) -> int:
    lags = _last_needed(panel, _affordable(panel, 1, most), 1)
    most = _affordable(panel, FEW_TERMS, min(max(lags, 3), most))
    return lags if most < max(lags, 2) else _last_needed(panel, most, FEW_TERMS)


def _affordable(panel: Panel, terms: int, most: int) -> int:
    """The most lags that leave rows enough for each regressor, and lose few of them to gaps."""
    for lags in range(most, 1, -1):
        rows, columns = panel.usable(lags), terms * (1 + lags * panel.series)
        cheap = columns <= _MOST_COLUMNS or (terms == 1 and lags <= 3)
        if cheap and rows >= max(_ROWS_A_REGRESSOR * columns, panel.usable(1) / 2):
            return lags
    return 1


def _last_needed(panel: Panel, most: int, terms: int) -> int:
    if most == 1:
        return 1
    design = panel.design(most)
    rows, p = design.targets.shape
    # The first lag's residuals are enough to show how the noise changes.
    first = design.regressors[:, : 1 + p]
    rough = design.targets - first @ np.linalg.lstsq(first.T @ first, first.T @ design.targets)[0]
    root = np.sqrt(design.bins.spread(common_weights(Smoother(design.bins).variances(rough))))
    basis = time_basis(rank_times(design.times), FEW_TERMS) * root[:, None]
    columns = np.hstack([basis, expand(basis[:, :terms], design.regressors[:, 1:])])
    targets = design.targets * root[:, None]

    gram = columns.T @ columns
    factor = np.linalg.cholesky(gram + np.diag(1e-10 * np.diag(gram) + 1e-12))
    whitener = solve_triangular(factor, np.eye(len(gram)), lower=True, check_finite=False)
    orthonormal = columns @ whitener.T
    effects, end = orthonormal.T @ targets, FEW_TERMS + terms * p
    residuals = targets - orthonormal[:, :end] @ effects[:end]
    needed = 1
    for lag in range(2, most + 1):
        block = slice(end, end := end + terms * p)
        squares = residuals**2 * (rows / (rows - block.start))
        rare = _least_pvalue(
            orthonormal[:, block], whitener[block, block], effects[block], squares, terms
        )
        before = residuals.T @ residuals
        residuals -= orthonormal[:, block] @ effects[block]
        gain = np.linalg.slogdet(before)[1] - np.linalg.slogdet(residuals.T @ residuals)[1]
        # With varying terms, a lag is charged for its constants by the BIC and the rest by the AIC.
        if rare < _FALSE_LAG_RATE / lag**2 or (rows - end) * gain > p**2 * (
            np.log(rows) + 2 * (terms - 1)
        ):
            needed = lag
    return needed


def _least_pvalue(
    orthonormal: FloatArray,
    whitener: FloatArray,
    effects: FloatArray,
    squares: FloatArray,
    terms: int,
) -> float:
    """Bonferroni's p-value for the links of one lag, each tested in its constant and as a whole."""
    p = effects.shape[1]
    estimates = (whitener.T @ effects).reshape(p, terms, p)
    loadings = whitener.T.reshape(p, terms, -1)
    covariance = loadings @ loadings.mT
    variances = (((orthonormal @ whitener) ** 2).T @ squares).reshape(p, terms, p)
    constant = estimates[:, 0] ** 2 / variances[:, 0]
    scaled = estimates * np.sqrt(diagonal(covariance)[..., None] / variances)
    whole = (scaled * np.linalg.solve(covariance, scaled)).sum(axis=1)
    least = min(chdtrc(1, constant.max()), chdtrc(terms, whole.max()))
    return float(least * p**2 * min(terms, 2))
