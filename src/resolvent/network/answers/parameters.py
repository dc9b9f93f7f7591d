"""The coefficients and the noise, whose posterior the estimator gives entry by entry."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import DataError
from ...core.estimate import PARTS, Estimate
from ...core.types import FloatArray
from ...regression.bands import LOG, PLAIN, Scale, band, largest_deviation, pointwise_multiplier
from ...regression.posterior import Posterior
from ..estimators.expansion import MARKOV
from ..estimators.path import Local
from ..model import local
from .laws import Question

# Draws behind a simultaneous band: fewer where they would fill over 32 MB at each time.
MOST_DRAWS, FEWEST_DRAWS, DRAWN_ENTRIES = 1000, 100, 2**22
FISHER = Scale(np.tanh, lambda correlation: 1 - correlation**2)


def coefficients(question: Question) -> Estimate:
    """As (time, lag, target, source)."""
    lags = np.arange(1, question.path.lags + 1)
    axes = question.axes(lag=lags, target=question.names, source=question.names)
    posterior = question.path.coefficients(question.times.u)
    widening = _widening(question, posterior, lambda errors: errors.coefficients)
    return _band(question, posterior, widening, name="coefficient", axes=axes)


def effects(question: Question) -> Estimate:
    """The same, for the outside drivers."""
    path = question.path
    if not path.drivers:
        raise DataError("This fit has no outside drivers. Fit it with exog=.")
    names = pd.Index(path.normalised.drivers.names, tupleize_cols=False)
    axes = question.axes(lag=np.arange(path.lags + 1), target=question.names, covariate=names)
    posterior = path.effects(question.times.u)
    widening = _widening(question, posterior, lambda errors: errors.effects)
    return _band(question, posterior, widening, name="effect", axes=axes)[
        :, :, :, : len(path.drivers)
    ]


def noise(question: Question) -> Estimate:
    """Variances are on the log scale, so their lower ends stay above zero."""
    axes, own = (
        question.axes(target=question.names, source=question.names),
        np.eye(len(question.names), dtype=bool),
    )
    plain: Any = question.path.noise(question.times.u)
    widening = _widening(question, plain, lambda errors: errors.noise)
    value, centre = (np.where(own, one, 1) for one in (plain.value, plain.centre))
    logs = replace(
        plain,
        value=np.log(value),
        centre=np.log(centre),
        factor=plain.factor * (own / centre)[..., None],
    )
    covariances = _band(question, plain, widening, name="noise", axes=axes)
    variances = _band(question, logs, widening, scale=LOG)
    return replace(
        covariances,
        **{
            part: np.where(own, getattr(variances, part), getattr(covariances, part))
            for part in PARTS
        },
    )


def correlation(question: Question) -> Estimate:
    """On Fisher's scale, from draws of the whole covariance, whose entries err together."""
    axes, own = (
        question.axes(target=question.names, source=question.names),
        np.eye(len(question.names)),
    )
    pieces, peaks = [], np.zeros(1)
    for law in question.laws():
        fisher = np.arctanh((local.correlation(law.noise) * (1 - own)).clip(-1 + 1e-15, 1 - 1e-15))
        pieces.append([fisher[0], fisher[1], se := fisher[2:].std(axis=0)])
        peaks = np.maximum(peaks, np.abs((fisher[2:] - fisher[1]) / (se + own)).max(axis=1))
    value, centre, se = np.concatenate(pieces, axis=1)
    dof = 1 / (2 / len(peaks) + 1 / (question.path.dof or np.inf))
    posterior = Posterior(value=value, centre=centre, factor=se[..., None], dof=dof)
    widening = _from_peaks(question, peaks) if question.simultaneous else np.ones(())
    found = _band(question, posterior, widening, scale=FISHER, name="correlation", axes=axes)
    return replace(found, **{part: getattr(found, part) + own for part in PARTS[:3]})


def _widening(
    question: Question, posterior: Posterior, part: Callable[[Local], FloatArray]
) -> FloatArray:
    """For a simultaneous band, each entry's largest deviation over time beside a single one."""
    if not question.simultaneous:
        return np.ones(())
    size = posterior.value[0].size
    count = int(np.clip(DRAWN_ENTRIES // size, FEWEST_DRAWS, MOST_DRAWS))
    draw, peaks = question.path.sampler(count, 0), np.zeros(1)
    for u in question.batches(count * size):
        errors = part(draw(u))
        errors = errors / np.maximum(np.abs(errors).max(axis=0), 1e-300)
        peaks = np.maximum(peaks, np.abs(errors / (errors.std(axis=0) + 1e-300)).max(axis=1))
    return _from_peaks(question, peaks)


def _from_peaks(question: Question, peaks: FloatArray) -> FloatArray:
    largest = largest_deviation(peaks[..., None], question.level)
    return np.asarray(np.maximum(largest / pointwise_multiplier(question.level), 1))


def _band(
    question: Question,
    posterior: Posterior,
    widening: FloatArray,
    scale: Scale = PLAIN,
    **labels: Any,
) -> Estimate:
    if question.simultaneous:
        allowances = tuple(
            replace(a, direction=a.direction * widening) for a in posterior.allowances
        )
        posterior = replace(
            posterior,
            factor=np.asarray(posterior.factor) * widening[..., None],
            allowances=allowances,
        )
    found = band(posterior, level=question.level, scale=scale, **labels)
    se = found.se
    for one in posterior.allowances:
        se = np.hypot(se, one.direction / (MARKOV if one.rival else 1))
    return replace(found, se=se / widening, simultaneous=question.simultaneous)
