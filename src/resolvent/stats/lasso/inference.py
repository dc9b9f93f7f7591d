"""Intervals and p-values that allow for the lasso's having chosen the variables."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import ConvergenceError, DataError
from ...core.options import check_level, check_positive
from ...core.types import FloatArray, IntArray
from ..autoregression import EXACT_FIT, fit_autoregression
from ..regression_data import regression_data
from ..scaling import spread
from ..white_noise import white_noise_test
from .truncated_normal import interval_offsets, two_sided_pvalue

LEAST_SPARE_ROWS = 20  # residual degrees of freedom, for sigma to be taken as known
SLACK = 1e-7  # by how much rounding may break the lasso's optimality conditions
COLLINEAR = 1e12  # a condition number of the chosen columns' correlations
MOST_SWEEPS = 100_000


@dataclass(frozen=True, kw_only=True, eq=False)
class _Selection:
    """The event that the lasso chooses `active` with its signs, as ``margins > 0``.

    The margins are affine in ``X'y``: the signed lasso coefficients, then for every other column
    the room on either side before its correlation with the residuals reaches the penalty.
    """

    active: IntArray
    inactive: IntArray
    signs: FloatArray
    inverse_gram: FloatArray  # of the active columns
    regressions: FloatArray  # (inactive, active): of each other column on the active ones

    def margins(self, products: FloatArray, penalty: float) -> FloatArray:
        """The margins at ``X'y = products``; with no penalty, their linear part."""
        pushed = products[self.active] - penalty * self.signs
        left = products[self.inactive] - self.regressions @ pushed
        coefficients = self.inverse_gram @ pushed
        return np.concatenate([self.signs * coefficients, penalty - left, penalty + left])


def lasso_inference(
    X: Any, y: Any, alpha: float, *, sigma: float | None = None, level: float = 0.95
) -> pd.DataFrame:
    """Inference on the variables that the lasso selects (Lee, Sun, Sun and Taylor, 2016).

    The lasso minimises ``|y - b0 - X b|**2 / (2 n) + alpha |b|_1``, as scikit-learn's does; `alpha`
    must be fixed before seeing `y`. The frame has a row for each selected `variable`. Its `value`
    is the least-squares coefficient among the selected columns. Given the selection and its
    signs, that is a truncated normal, from which come `lower`, `upper` and the two-sided `pvalue`.
    A variable that was barely selected has a very long interval.

    The noise is Gaussian. If its standard deviation `sigma` is given, it is independent. If not,
    it is estimated by regression on all the columns, which needs 20 rows to spare; where those
    residuals are autocorrelated, in row order, the noise is taken as an autoregression.
    Rows with a missing value are left out.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 8))
    >>> lasso_inference(X, rng.normal(size=200) - 2 * X[:, 3], alpha=0.3).round(1)
       variable  value  lower  upper  pvalue
    0         3   -2.1   -2.2   -1.9     0.0
    """
    x, response, names = regression_data(X, y, least=3)
    level, alpha = check_level(level), check_positive(alpha, "alpha")
    sigma = None if sigma is None else check_positive(sigma, "sigma")
    x_unit, y_unit = float(spread(x.T).max()) or 1.0, float(spread(response)) or 1.0
    x, response = (x - x.mean(axis=0)) / x_unit, (response - response.mean()) / y_unit
    penalty = len(x) * alpha / x_unit / y_unit
    selection = _select(x, response, penalty)
    contrasts = x[:, selection.active] @ selection.inverse_gram
    if not selection.active.size:
        covariances = contrasts
    elif sigma is None:
        covariances = _noise_covariance_times(contrasts, x, response)
    else:
        covariances = (sigma / y_unit) ** 2 * contrasts

    margins = selection.margins(x.T @ response, penalty)
    rows = []
    for contrast, covariance in zip(contrasts.T, covariances.T, strict=True):
        value, se = contrast @ response, np.sqrt(contrast @ covariance)
        gaps = _gaps(margins, selection.margins(x.T @ covariance / se, 0.0))
        ends = value + se * np.array([0, *interval_offsets(*gaps, level)])
        rows.append([*(ends * y_unit / x_unit), two_sided_pvalue(value / se, *gaps)])
    table = pd.DataFrame(rows, columns=["value", "lower", "upper", "pvalue"], dtype=float)
    table.insert(0, "variable", pd.Index(names)[selection.active])
    return table


def _select(x: FloatArray, y: FloatArray, penalty: float) -> _Selection:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import Lasso

    lasso = Lasso(penalty / len(x), fit_intercept=False, tol=1e-13, max_iter=MOST_SWEEPS)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        coefficients = lasso.fit(x, y).coef_  # judged below, by the exact optimality conditions
    active, inactive = np.flatnonzero(coefficients), np.flatnonzero(coefficients == 0)
    gram = x.T @ x[:, active]
    lengths = np.sqrt(np.diag(gram[active]))
    if active.size and np.linalg.cond(gram[active] / np.outer(lengths, lengths)) > COLLINEAR:
        raise DataError(
            "The selected columns are weighted sums of each other, so their effects cannot be "
            "told apart. Drop the redundant columns, or raise alpha."
        )
    inverse_gram = np.linalg.inv(gram[active])
    selection = _Selection(
        active=active,
        inactive=inactive,
        signs=np.sign(coefficients[active]),
        inverse_gram=inverse_gram,
        regressions=gram[inactive] @ inverse_gram,
    )
    if selection.margins(x.T @ y, penalty).min() < -SLACK * max(penalty, 1):
        raise ConvergenceError("The lasso did not converge. Raise alpha, or drop similar columns.")
    return selection


def _noise_covariance_times(vectors: FloatArray, x: FloatArray, y: FloatArray) -> FloatArray:
    """The noise's (rows, rows) covariance, estimated from the full regression, times `vectors`."""
    from scipy.signal import lfilter

    spare = len(x) - x.shape[1] - 1
    if spare < LEAST_SPARE_ROWS:
        raise DataError(
            f"{len(x)} rows are too few to estimate the noise beside {x.shape[1]} columns. "
            "Give its standard deviation as sigma=."
        )
    columns = x / np.where(x.any(axis=0), np.abs(x).max(axis=0), 1)
    residuals = y - columns @ np.linalg.lstsq(columns, y)[0]
    variance = max(residuals @ residuals / spare, EXACT_FIT)
    if white_noise_test(residuals, lags=3).pvalue > 0.05:
        return np.asarray(variance * vectors)
    noise = fit_autoregression(residuals, fitted=x.shape[1] + 1)
    # The covariance is L L', where L filters innovations forward from long before the first row.
    padded = np.concatenate([np.zeros_like(vectors), vectors])
    backward = lfilter([1], noise.polynomial, padded[::-1], axis=0)[::-1]
    forward = lfilter([1], noise.polynomial, backward, axis=0)[len(x) :]
    return np.asarray(variance * noise.innovation_share * forward)


def _gaps(margins: FloatArray, slopes: FloatArray) -> tuple[float, float]:
    """How far one can go down, and up, before a margin that moves at these slopes reaches 0."""
    moving = np.abs(slopes) > SLACK * np.abs(slopes).max()
    reach = np.maximum(margins[moving], 0) / np.abs(slopes[moving])
    rising = slopes[moving] > 0
    return float(reach[rising].min(initial=np.inf)), float(reach[~rising].min(initial=np.inf))
