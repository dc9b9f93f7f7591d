"""Kernel ridge regression, with its penalty and bands from the marginal likelihood."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import DataError
from ...core.estimate import Estimate
from ...core.options import check_choice, check_positive
from ...core.table import as_floats, as_frame
from ...core.threads import one_blas_thread
from ...core.types import FloatArray
from ...regression.bands import band
from ...regression.posterior import Allowance, Posterior
from ..arguments import finite
from ..regression_data import regression_data
from ..scaling import spread
from ..thresholding import soft_threshold
from .errors import Errors, fit_errors
from .evidence import Candidate, best_candidate
from .features import KERNELS

LEAST_ROWS = 20


@dataclass(frozen=True, kw_only=True, eq=False)
class KernelRidgeFit:
    """A smooth function fitted by `kernel_ridge`.

    Attributes:
        length_scale: The kernel's, in standard deviations of each predictor.
        penalty: The lambda of `kernel_ridge`.
        freedom: The effective number of parameters.
        noise: The noise's standard deviation.
        autocorrelation: The noise's, from one row to the next; 0 if it seems independent.
    """

    length_scale: float
    penalty: float
    freedom: float
    noise: float
    autocorrelation: float
    _names: list[Hashable] = field(repr=False)  # of the predictors
    _best: Candidate = field(repr=False)
    _errors: Errors = field(repr=False)
    _centres: FloatArray = field(repr=False)  # of the predictors, then the response
    _units: FloatArray = field(repr=False)

    def predict(self, x: Any, *, level: float = 0.95, simultaneous: bool = False) -> Estimate:
        """The function at the rows of `x`, with a band for the function, not for new values.

        A pointwise band holds on average along the curve. Where a rougher fit with little bias
        differs by over a standard error, as at a kink or a jump, one arm allows for the excess.
        A simultaneous band must hold at those places too, so it is centred on that fit.
        """
        points, errors = self._points(x), self._errors
        design = self._best.features((points - self._centres[:-1]) / self._units[:-1])
        value = design @ self._best.posterior.coefficients
        gap = design @ errors.rough_coefficients - value
        origin, unit = self._centres[-1], self._units[-1]
        factor = self._factor(design, errors.rough_factor if simultaneous else errors.factor)
        posterior = Posterior(value=origin + unit * value, factor=unit * factor, dof=errors.dof)
        if simultaneous:
            posterior = replace(posterior, centre=posterior.value + unit * gap)
        else:
            bias = Allowance(
                name="smoothing bias",
                direction=unit
                * soft_threshold(gap, np.linalg.norm(design @ errors.gap_factor, axis=1)),
                one_sided=True,
                reason="A rougher fit differs by over a standard error, as at a kink or a jump.",
            )
            posterior = replace(posterior, allowances=(bias,))
        return band(
            posterior,
            level=level,
            simultaneous=simultaneous,
            name="fitted function",
            axes={"x": points[:, 0]} if points.shape[1] == 1 else {"row": np.arange(len(points))},
        )

    def _points(self, x: Any) -> FloatArray:
        frame = as_frame([x] if np.isscalar(x) else x)
        if set(self._names) <= set(frame.columns) and not isinstance(frame.columns, pd.RangeIndex):
            frame = frame[self._names]
        points = finite(as_floats(frame), "x")
        if points.shape[1] != len(self._names):
            raise DataError(
                f"x has {points.shape[1]} columns, but the fit has {len(self._names)}. "
                "Give a row for each point."
            )
        return points

    def _factor(self, design: FloatArray, root: FloatArray) -> FloatArray:
        """Of the curve's errors. Away from the data the features miss part of its variance."""
        missed = np.maximum(1 - np.sum(design[:, 1:] ** 2, axis=1), 0)
        return np.column_stack([design @ root, np.sqrt(missed / self._best.posterior.smoothing)])


@one_blas_thread()
def kernel_ridge(
    x: Any,
    y: Any,
    *,
    kernel: str = "matern",
    length_scale: float | None = None,
    penalty: float | None = None,
) -> KernelRidgeFit:
    """Fit ``y = c + f(x) + noise`` by minimising ``mean(noise**2) + penalty |f|**2``.

    The norm is that of the `kernel`, ``"matern"`` (of order 5/2) or ``"gaussian"``, on predictors
    scaled to unit variance. scikit-learn's `alpha` is n times `penalty`. Unless given, `penalty`
    and `length_scale` maximise the marginal likelihood. The bands follow the noise's size along
    the curve. At most 300 features stand for the kernel.

    Where the data favour it, and `penalty` is not given, the noise is an autoregression of up
    to four lags in row order. Where x follows that order, noise that is slow and faint passes
    for part of f. The bands allow for such noise where the data hint at it, and are too narrow
    where they do not. Rows with a NaN are left out.

    >>> x = np.linspace(0, 6, 300)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(scale=0.2, size=300)
    >>> kernel_ridge(x, y).predict([1.57, 4.71]).value.round(1)
    array([ 1., -1.])
    """
    predictors, response, names = regression_data(x, y, least=LEAST_ROWS)
    profile = KERNELS[check_choice(kernel, "kernel", KERNELS)]
    table = np.column_stack([predictors, response])
    centres, units = table.mean(axis=0), spread(table.T)
    if not units.all():
        raise DataError("The response or a predictor is constant. Use columns that vary.")
    table = (table - centres) / units
    ridge = None if penalty is None else len(table) * check_positive(penalty, "penalty")
    scale = None if length_scale is None else check_positive(length_scale, "length_scale")
    best = best_candidate(table, profile, scale, ridge)
    errors = fit_errors(best, table)
    return KernelRidgeFit(
        length_scale=best.features.length_scale,
        penalty=float(best.posterior.smoothing[0] * best.variance / len(table)),
        freedom=float(best.posterior.freedom.sum()),
        noise=float(units[-1] * np.sqrt(best.variance / best.noise.innovation_share)),
        autocorrelation=float(best.noise.reflections[:1].sum()),
        _names=names,
        _best=best,
        _errors=errors,
        _centres=centres,
        _units=units,
    )
