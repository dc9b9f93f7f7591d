"""Where the next rows will fall, if the law stays as it was at the last row."""

import numpy as np

from ...core.continuation import cadence_of, forecast_axis
from ...core.errors import DataError
from ...core.estimate import Estimate
from ...core.limits import check_limit
from ...core.types import FloatArray
from ...regression.bands import largest_deviation, pointwise_multiplier
from ..model import local, recursion
from .laws import Law, Question, whole_rows
from .resampling import unit_shocks
from .responses import SHORT_HORIZON, check_horizon

PATHS = 4000  # puts a 95% band's level within 0.4 points
MOST_JOINT_VALUES = 10_000  # steps times series; each is held for every path


def forecast(question: Question, steps: int) -> Estimate:
    """The conditional mean, with a band for future noise and for the error in the parameters."""
    steps, path = check_horizon(question, steps, "steps", least=1), question.path
    if path.covariates:
        raise DataError("A forecast needs the drivers' future values. Fit without exog= for one.")
    past, missing = _last_rows(question)
    horizon = missing + steps
    (law,) = question.laws()
    law, stable = _only_time(law), _only_time(law.damped(every_draw=horizon > SHORT_HORIZON))
    means = _means(law, stable, past, horizon)[:, missing:]
    # A draw's distance from the value holds the centre's error twice: as drawn, and as it fell.
    errors = (means[2:] - means[0]) / np.sqrt(2)
    terms = local.responses(stable.coefficients[1], np.linalg.cholesky(law.noise[1]), horizon - 1)
    variance = (terms**2).sum(axis=-1).cumsum(axis=0)[missing:] + (errors**2).mean(axis=0)

    # A variance whose logarithm has the variance v is worth 2 / v degrees of freedom.
    freedoms = 2 / np.log(local.diagonal(law.noise[2:])).var(axis=0)
    multiplier = np.array([pointwise_multiplier(question.level, dof) for dof in freedoms])
    multiplier *= _widening(question, stable, errors, missing)
    value, se = means[0] * path.scale, np.sqrt(variance) * path.scale
    time = path.record.time
    return Estimate(
        value=value,
        lower=value - multiplier * se,
        upper=value + multiplier * se,
        se=se,
        level=question.level,
        simultaneous=question.simultaneous,
        name="forecast",
        axes=forecast_axis(time.labels, cadence_of(time), steps) | {"series": question.names},
    )


def _only_time(law: Law) -> Law:
    return Law(law.intercept[:, 0], law.coefficients[:, 0], law.noise[:, 0], law.ceiling)


def _last_rows(question: Question) -> tuple[FloatArray, int]:
    """The last unbroken rows, as many as the lags, and the steps from them to the last row."""
    path = question.path
    time, values = path.record.time, path.record.values
    complete = whole_rows(values)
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


def _widening(question: Question, law: Law, errors: FloatArray, missing: int) -> FloatArray:
    """How much wider than a normal one each series' band must be, judged by resampled shocks.

    A simultaneous band must hold every step. A pointwise one must hold the first, whose tails are
    the heaviest.
    """
    _, steps, p = errors.shape
    steps = steps if question.simultaneous else 1
    horizon, coefficients = missing + steps, law.coefficients[1]
    check_limit(
        horizon * p, MOST_JOINT_VALUES, "values", "Ask for fewer steps, or a pointwise band."
    )
    shocks, generator = unit_shocks(question.path), np.random.default_rng(0)
    picks = generator.integers(len(shocks), size=(PATHS, horizon))
    paths = recursion.run(
        lambda rows: np.broadcast_to(coefficients, (rows.stop - rows.start, *coefficients.shape)),
        (shocks @ np.linalg.cholesky(law.noise[1]).T)[picks],
        np.zeros((PATHS, len(coefficients), p)),
    )
    misses = paths[:, missing:] + errors[np.arange(PATHS) % len(errors), :steps]
    largest = largest_deviation(misses / misses.std(axis=0), question.level, axis=1)
    return np.asarray(np.maximum(largest / pointwise_multiplier(question.level), 1))
