"""Confidence sets for the next curve's conditional mean."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.bands import (
    DRAWS,
    fixed_normals,
    largest_deviation,
    pointwise_multiplier,
    simultaneous_multiplier,
)
from ...core.errors import DataError
from ...core.progress import progress
from ...core.types import FloatArray, Seed
from ..data.table import Table
from ..estimation.components import principal_components
from ..estimation.forecaster import Forecaster, regression, train
from ..estimation.ridge import FREE, inverse_root, row_squares
from ..estimation.tuning import sobolev_metric
from .outlook import Interval

METHODS = ("auto", "limit", "bootstrap")
_LIGHTER = 20  # the band's own fit has penalties this many times smaller than the forecast's
_HEAVIEST = 0.2  # and none above this share of the one at which signal and noise are equal
_NOISE_COMPONENTS = 128
_RESAMPLES, _BOOTSTRAP_COMPONENTS = 499, 64
_BLOCK_VALUES = 4_000_000  # of resampled curves, held at once


@dataclass(frozen=True, kw_only=True, eq=False)
class MeanError:
    """The conditional mean, less `centre`, is like `draws` or like ``factor @ normals``.

    All is in standard units. `dof` is that of the noise's variance.
    """

    value: FloatArray
    centre: FloatArray
    factor: FloatArray  # (points, k)
    dof: float | None = None
    draws: FloatArray | None = None  # (count, points)

    def band(self, forecaster: Forecaster, level: float, *, simultaneous: bool) -> Interval:
        """The band around `centre`, stretched where needed to hold `value`."""
        se = np.linalg.norm(self.factor, axis=1)
        if self.draws is None:
            normal = pointwise_multiplier(level)
            widest = simultaneous_multiplier(self.factor, level) if simultaneous else normal
            arms = se * widest * pointwise_multiplier(level, self.dof) / normal
        else:
            standard = self.draws / np.where(se > 0, se, 1)
            arms = se * largest_deviation(standard if simultaneous else standard[..., None], level)
        ends = (
            np.minimum(self.centre - arms, self.value),
            np.maximum(self.centre + arms, self.value),
        )
        scaling, bounds = forecaster.scaling, forecaster.settings.bounds
        value, lower, upper = (scaling.restore(one).clip(*bounds) for one in (self.value, *ends))
        return Interval(value, lower, upper, se * scaling.unit)

    def radius(self, level: float, metric: Any) -> float:
        """Of the ball around `centre`, in the norm that `metric` gives standard curves."""
        draws = self.draws
        if draws is None:
            draws = fixed_normals(DRAWS, self.factor.shape[1]) @ self.factor.T
        student = pointwise_multiplier(level, self.dof) / pointwise_multiplier(level)
        offsets = student * draws.T
        lengths = np.linalg.norm(offsets if metric is None else metric @ offsets, axis=0)
        return float(largest_deviation(lengths[:, None], level))


def mean_error(forecaster: Forecaster, table: Table, method: str, rng: Seed) -> MeanError:
    """The law of the error in the mean of the curve at `table.stop`."""
    origin = np.array([table.stop])
    (value,), (leverage,) = forecaster.predict(table, origin, _window(forecaster, table), None)
    if method == "auto":
        return _lightly_regularised(forecaster, table, value)
    design = forecaster.design
    if forecaster.settings.method != "cutoff" or design.lags != (1,) or len(design.terms) > 2:
        raise DataError(
            f"method={method!r} is for the cut-off estimate with one lag and no other terms. Fit "
            "with method='cutoff', or leave method out here."
        )
    if method == "limit":
        return MeanError(value=value, centre=value, factor=np.sqrt(leverage) * _noise(forecaster))
    metric = sobolev_metric(table.grid, forecaster.settings.sobolev)
    draws = _bootstrap(forecaster, metric, np.random.default_rng(0 if rng is None else rng))
    return MeanError(value=value, centre=value, factor=draws.T / np.sqrt(len(draws)), draws=draws)


def _window(forecaster: Forecaster, table: Table) -> list[FloatArray]:
    return [forecaster.past(table, np.array([table.stop]), lag) for lag in forecaster.design.lags]


def _noise(forecaster: Forecaster) -> FloatArray:
    """A factor of the errors' covariance, with few columns and the right diagonal."""
    errors = forecaster.errors
    basis = principal_components(errors, _NOISE_COMPONENTS)
    if not len(basis):
        return np.zeros((errors.shape[1], 1))
    factor = basis.functions * np.sqrt(basis.variances)
    factor *= np.sign(factor[np.abs(factor).argmax(axis=0), np.arange(len(basis))])
    had, wanted = np.square(factor).sum(axis=1), np.square(errors).mean(axis=0)
    return np.asarray(factor * np.sqrt(wanted / np.where(had > 0, had, 1))[:, None])


def _lightly_regularised(forecaster: Forecaster, table: Table, value: FloatArray) -> MeanError:
    """A fit with little bias, and the variance ``leverage * noise`` of its prediction."""
    settings, own_scaling = forecaster.settings, forecaster.scaling
    if settings.method != "auto" or settings.components or settings.sobolev:
        settings = replace(settings, method="auto", components=None, sobolev=0)
        forecaster = train(table, settings, table.stop)
    tuned = forecaster.tuned
    inputs, targets = regression(tuned, table, forecaster.curves, forecaster.rows)
    penalty = np.minimum(tuned.solution.penalty / _LIGHTER, _HEAVIEST * tuned.neutral)
    root = inverse_root(inputs.T @ inputs, np.maximum(penalty, FREE * len(inputs) * tuned.neutral))
    new = tuned.design.inputs(table, np.array([table.stop]), _window(forecaster, table))
    direction = new.columns @ root
    weights = inputs @ (root @ direction[0])
    centre = weights @ targets + new.offset(tuned.solution.shared)
    # The curves that weigh most may be the noisiest, as when large errors come in spells.
    squares = row_squares(forecaster.errors)
    usual = squares.mean() * (weights @ weights)
    variance = np.vdot(direction, direction) * (
        max(weights**2 @ squares / usual, 1) if usual else 1
    )
    change_of_unit = forecaster.scaling.unit / own_scaling.unit
    origin = own_scaling.standardise(forecaster.scaling.centre)
    return MeanError(
        value=value,
        centre=origin + change_of_unit * np.ravel(centre),
        factor=np.sqrt(variance) * change_of_unit[:, None] * _noise(forecaster),
        dof=len(inputs) - 1,
    )


def _bootstrap(forecaster: Forecaster, metric: Any, rng: np.random.Generator) -> FloatArray:
    """The errors of ``ρ* x`` about ``ρ Π* x``, on series rebuilt from resampled errors."""
    curves, rank = forecaster.curves, len(forecaster.design.basis)
    span = principal_components(curves, max(_BOOTSTRAP_COMPONENTS, rank), metric)
    errors = forecaster.errors - forecaster.errors.mean(axis=0)
    shocks, last = errors @ span.loadings, curves[-1] @ span.loadings
    images = forecaster.respond(1, span.functions.T)
    operator, count = images @ span.loadings, len(errors) + 1
    size = int(np.clip(_BLOCK_VALUES // (count * len(span)), 1, _RESAMPLES))
    draws = []
    for _ in progress(range(-(-_RESAMPLES // size)), "Resampling"):
        picks = rng.integers(len(errors), size=(size, count))
        series = shocks[picks]
        series[:, 0] = curves[rng.choice(forecaster.rows, size)] @ span.loadings
        for row in range(1, count):
            series[:, row] += series[:, row - 1] @ operator
        mean = series.mean(axis=1)
        series -= mean[:, None]
        variances, vectors = np.linalg.eigh(series.transpose(0, 2, 1) @ series / count)
        variances, vectors = variances[:, -rank:], vectors[..., -rank:]
        scores = np.einsum("bi,bij->bj", last - mean, vectors)
        # The prediction is a weighted sum of the curves, and its error that of their shocks.
        weights = np.full((size, count), 1 / count)
        direction = np.einsum("bij,bj->bi", vectors, scores / variances)
        weights[:, 1:] += np.einsum("bni,bi->bn", series[:, :-1], direction) / (count - 1)
        draws += [row @ errors[picked] for row, picked in zip(weights, picks, strict=True)]
    return np.array(draws[:_RESAMPLES])
