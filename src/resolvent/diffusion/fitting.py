"""`fit_diffusion`: from the user's data and options to a fit."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import ConvergenceError, DataError
from ..core.options import check_choice
from ..core.threads import one_blas_thread
from ..core.types import FloatArray, Seed
from .estimators.allowances import with_allowances
from .estimators.coarse import coarse_tick, spread_within_ticks, without_spreading
from .estimators.family_fit import fit_family, read_family
from .estimators.free_fit import fit_free
from .estimators.inputs import read_options, read_series
from .estimators.own_family import Family
from .estimators.preparation import Options, prepare_series
from .estimators.spectral import fit_spectral
from .estimators.subjects import fit_across_subjects
from .fit import DiffusionFit
from .model.law import Law
from .observation.series import Series

_VAGUE_ERROR = 0.2  # a relative standard error that puts the variance within 2.5 of zero


@one_blas_thread()
def fit_diffusion(
    data: Any,
    dt: float | None = None,
    *,
    sigma: float | Callable[[FloatArray], ArrayLike] | None = None,
    domain: tuple[float, float] | None = None,
    family: Any = None,
    measurement_error: str | bool | float | None = "auto",
    backward: bool = False,
    method: str = "likelihood",
    rng: Seed = None,
    times: Any = None,
    segments: Any = None,
    trials: Any = None,
    subjects: Any = None,
) -> DiffusionFit:
    """Learn the drift b and the noise σ of ``dX = b(X) dt + σ(X) dW`` from one series.

    The fit maximises the exact likelihood, the sum of ``log p(x[i], x[i + 1])`` over the steps, so
    it is right whether a step is far shorter than the relaxation time or longer than it. Unless a
    family is named, b and log σ are splines, smoothed by marginal likelihood. It assumes that the
    law does not change over time; `checks()` tests that and more.

    Args:
        data: An array, a list, or a pandas or Polars column. NaN is a gap, bridged at its length.
        dt: The usual step, in the unit that rates should have. By default it is read from the
            times, or is 1.
        sigma: A known σ: a number or a vectorised function.
        domain: Known reflecting walls.
        family: "ou", "cir", "ckls", "gbm", "cubic", or a `Family` of your own.
        measurement_error: "auto" tests for it and models it if it is found; if not, the free
            fit's bands allow for one too faint to find. True estimates it, False assumes none,
            and a number is its known standard deviation.
        backward: Whether time runs against the rows or the times, as ages before present do.
        method: "likelihood"; "bayes" for posterior draws; "spectral" for the estimator of Gobet,
            Hoffmann and Reiss.
        rng: The seed of "bayes" and "spectral". The default method draws nothing.
        times: The time of each row, or the name of its column.
        segments: A label for each row, or a column's name. No step crosses a change in it.
        trials: The same, for runs whose times start again.
        subjects: The same, for runs whose laws may differ. The fit is pooled, and its error bars
            come from the differences between them.

    >>> from resolvent import Diffusion
    >>> path = Diffusion(lambda x: x - x**3, 0.7, (-3, 3)).simulate(5000, 0.5, rng=0)
    >>> fit = fit_diffusion(path, 0.5)
    >>> round(fit.sigma(1.0).value, 1)
    0.7
    """
    estimator = ESTIMATORS[check_choice(method, "method", ESTIMATORS)]
    family = None if family is None else read_family(family)
    options = read_options(sigma, domain, measurement_error)
    series = read_series(
        data, dt, backward, times=times, segments=segments, trials=trials, subjects=subjects
    )
    if subjects is not None:
        if estimator is not _point_estimate:
            raise DataError(f"method={method!r} takes no subjects. Use the default method.")
        fit = partial(_likeliest, options=options, family=family, rng=None)
        law = fit_across_subjects(fit, series)
    else:
        law = estimator(series, options, family, rng)
    return DiffusionFit(law=with_allowances(law, series), series=series)


def _likeliest(
    series: Series, options: Options, family: str | Family | None, rng: np.random.Generator | None
) -> Law:
    """The fit. An error that was only suspected is dropped unless the likelihood bears it out."""
    if family is None and options.measurement_error is None and (tick := coarse_tick(series)):
        noisy = replace(options, measurement_error=True)
        return without_spreading(
            _likeliest(spread_within_ticks(series, tick), noisy, None, rng), tick
        )
    problem = prepare_series(series, options, free=family is None, formula=family is not None)
    suspected = problem.estimates_error and options.measurement_error is None
    try:
        law = fit_free(problem, rng) if family is None else fit_family(family, problem, rng)
        if not suspected or law.measurement_error_se < _VAGUE_ERROR * law.measurement_error:
            return law
    except ConvergenceError:
        if not suspected:
            raise
    return _likeliest(series, replace(options, heeds_echo=False), family, rng)


def _point_estimate(series: Series, options: Options, family: Any, rng: Seed) -> Law:
    return _likeliest(series, options, family, None)


def _posterior_draws(series: Series, options: Options, family: Any, rng: Seed) -> Law:
    return _likeliest(series, options, family, np.random.default_rng(rng))


def _spectral(series: Series, options: Options, family: object, rng: Seed) -> Law:
    if family is not None or options.measurement_error:
        raise DataError(
            "method='spectral' fits no family and models no measurement error. "
            "Leave those options out, or use the default method."
        )
    return fit_spectral(series, sigma=options.sigma, domain=options.domain, rng=rng)


ESTIMATORS = {"likelihood": _point_estimate, "bayes": _posterior_draws, "spectral": _spectral}
