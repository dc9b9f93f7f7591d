"""Where the next rows will fall, if the law stays as it was at the last row."""

import numpy as np

from ...core.bands import covariance_factor, pointwise_multiplier, simultaneous_multiplier
from ...core.errors import DataError
from ...core.estimate import Estimate
from ...core.limits import check_limit
from ...core.types import FloatArray
from .. import local
from .laws import Law, Question
from .responses import SHORT_HORIZON, check_horizon

MOST_JOINT_STEPS = 500  # a simultaneous band takes a square matrix of the steps for each series


def forecast(question: Question, steps: int) -> Estimate:
    """The conditional mean, with a band for future noise and for the error in the parameters."""
    steps, path = check_horizon(question, steps, "steps", least=1), question.path
    past, missing = _last_rows(question)
    horizon = missing + steps
    (law,) = question.laws()
    stable = law.damped(every_draw=horizon > SHORT_HORIZON)
    means = _means(law, stable, past, horizon)[:, missing:]
    errors = means[2:] - means[0]
    terms = local.responses(stable.coefficients[1], np.linalg.cholesky(law.noise[1]), horizon - 1)
    variance = (terms**2).sum(axis=-1).cumsum(axis=0)[missing:] + (errors**2).mean(axis=0)

    # A variance whose logarithm has the variance v is worth 2 / v degrees of freedom.
    freedoms = 2 / np.log(local.diagonal(law.noise[2:])).var(axis=0)
    multiplier = np.array([pointwise_multiplier(question.level, dof) for dof in freedoms])
    if question.simultaneous:
        multiplier *= _widening(terms, errors, question.level)
    value, se = means[0] * path.scale, np.sqrt(variance) * path.scale
    return Estimate(
        value=value,
        lower=value - multiplier * se,
        upper=value + multiplier * se,
        se=se,
        level=question.level,
        simultaneous=question.simultaneous,
        name="forecast",
        axes={"step": np.arange(1, steps + 1), "series": question.names},
    )


def _last_rows(question: Question) -> tuple[FloatArray, int]:
    """The last unbroken rows, as many as the lags, and the steps from them to the last row."""
    path = question.path
    time, values = path.record.time, path.record.values
    complete = ~np.isnan(values).any(axis=1)
    for end in range(len(values), path.lags - 1, -1):
        start = end - path.lags
        if time.trials[start] != time.trials[-1]:
            break
        if complete[start:end].all() and time.adjacent[start : end - 1].all():
            return values[start:end] / path.scale, round(time.ticks[-1] - time.ticks[end - 1])
    raise DataError(f"The last trial has no {path.lags} whole rows in a row to forecast from.")


def _means(law: Law, stable: Law, past: FloatArray, horizon: int) -> FloatArray:
    """Each outcome's path with no more noise. Damping leaves the first step as it was."""
    lags = len(past)
    paths = np.empty((len(law.noise), lags + horizon, past.shape[1]))
    paths[:, :lags] = past
    removed = law.coefficients - stable.coefficients
    intercept = law.intercept + np.einsum("olij,lj->oi", removed, past[::-1])
    oldest_first = local.side_by_side(stable.coefficients[:, ::-1])
    for step in range(horizon):
        recent = paths[:, step : step + lags].reshape(len(paths), -1, 1)
        paths[:, step + lags] = intercept + (oldest_first @ recent)[..., 0]
    return paths[:, lags:]


def _widening(terms: FloatArray, errors: FloatArray, level: float) -> FloatArray:
    """How much wider each series' band must be to hold all its steps at once."""
    check_limit(len(terms), MOST_JOINT_STEPS, "steps", "Ask for fewer, or for a pointwise band.")
    by_series, drawn = terms.swapaxes(0, 1), errors.transpose(2, 1, 0)
    covariance = by_series @ by_series.mT
    for step in range(1, len(terms)):
        covariance[:, step, 1:] += covariance[:, step - 1, :-1]
    steps = errors.shape[1]
    covariance = covariance[:, -steps:, -steps:] + drawn @ drawn.mT / len(errors)
    joint = simultaneous_multiplier(covariance_factor(covariance), level)
    return np.asarray(joint / pointwise_multiplier(level))
