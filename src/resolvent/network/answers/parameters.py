"""The coefficients and the noise, whose standard errors the estimator gives."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import DataError
from ...core.estimate import Estimate
from ...core.types import FloatArray
from ...regression.bands import largest_deviation, pointwise_multiplier
from ..estimators.path import Band
from .laws import Question
from .uncertainty import around

# Draws behind a simultaneous band: fewer where they would fill over 32 MB at each time.
MOST_DRAWS, FEWEST_DRAWS, DRAWN_ENTRIES = 1000, 100, 2**22

# From a number of draws to a function of times that gives those errors, as (draw, time, ...).
Sampler = Callable[[int], Callable[[FloatArray], FloatArray]]


def coefficients(question: Question) -> Estimate:
    """``centre ± c se``, widened where needed to hold the shrunk value."""
    lags = np.arange(1, question.path.lags + 1)
    axes = question.axes(lag=lags, target=question.names, source=question.names)
    band = question.path.coefficients(question.times.u)
    arm = _multiplier(question, _sampler(question, "coefficients"), band.se) * band.se
    return _estimate(question, band, (band.centre - arm, band.centre + arm), "coefficient", axes)


def effects(question: Question) -> Estimate:
    """The same, for the outside drivers."""
    path = question.path
    if path.covariates is None:
        raise DataError("This fit has no outside drivers. Fit it with exog=.")
    names = pd.Index(path.covariates.names, tupleize_cols=False)
    axes = question.axes(lag=np.arange(path.lags + 1), target=question.names, covariate=names)
    band = path.effects(question.times.u)
    arm = _multiplier(question, path.effect_sampler, band.se) * band.se
    return _estimate(question, band, (band.centre - arm, band.centre + arm), "effect", axes)


def noise(question: Question) -> Estimate:
    """The same, but on the log scale for variances, whose lower ends so stay above zero."""
    axes = question.axes(target=question.names, source=question.names)
    band = question.path.noise(question.times.u)
    arm = _multiplier(question, _sampler(question, "noise"), band.se) * band.se
    lower, upper = band.centre - arm, band.centre + arm
    own: Any = (..., *np.diag_indices(len(question.names)))
    factor = np.exp(arm[own] / band.centre[own])
    lower[own], upper[own] = band.centre[own] / factor, band.centre[own] * factor
    return _estimate(question, band, (lower, upper), "noise", axes)


def _sampler(question: Question, part: str) -> Sampler:
    def of(count: int) -> Callable[[FloatArray], FloatArray]:
        draw = question.path.sampler(count, np.random.default_rng(0))
        return lambda u: getattr(draw(u), part)

    return of


def _multiplier(question: Question, sampler: Sampler, se: FloatArray) -> FloatArray:
    """For a simultaneous band, each entry's quantile of its largest deviation over time."""
    if not question.simultaneous:
        return np.asarray(question.multiplier)
    count = int(np.clip(DRAWN_ENTRIES // se[0].size, FEWEST_DRAWS, MOST_DRAWS))
    draw, peaks, done = sampler(count), np.zeros((count, *se.shape[1:])), 0
    for u in question.batches(count * se[0].size):
        spread, done = se[done : done + len(u)], done + len(u)
        sizes = np.abs(draw(u)) / np.where(spread > 0, spread, np.inf)
        peaks = np.maximum(peaks, sizes.max(axis=1))
    widening = largest_deviation(peaks[..., None], question.level)
    widening /= pointwise_multiplier(question.level)
    return question.multiplier * np.maximum(widening, 1)


def _estimate(
    question: Question,
    band: Band,
    ends: tuple[FloatArray, FloatArray],
    name: str,
    axes: dict[str, Any],
) -> Estimate:
    lower, upper = around(band.value, *ends)
    return Estimate(
        value=band.value,
        lower=lower,
        upper=upper,
        se=band.se,
        level=question.level,
        simultaneous=question.simultaneous,
        name=name,
        axes=axes,
    )
