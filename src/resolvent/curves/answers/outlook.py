"""Forecasts from some origins, with the errors that they may have.

Past shocks are sent through the fitted operator to give a deviation for each step ahead. The
same deviations, scaled to each forecast, give its bands, its peak and total, and its scenarios.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, islice
from typing import NamedTuple, Self

import numpy as np

from ...core.types import FloatArray, IntArray
from ..data.grid import interpolate
from ..data.table import Table
from ..estimation.components import principal_components
from ..estimation.forecaster import LONGEST_LEAD, Forecaster
from ..estimation.ridge import Moments, choose_penalties, leave_one_out
from .quantiles import band_multiplier, upper_quantile

_SEEN_COMPONENTS, _SEEN_ROUNDS = 24, 6
_BLEND = 0.3  # a scenario's shock takes this much of a second one, so that no two are the same
# Both are over the number of curves. The first is the variance, beside the noise's, of the error in
# the intercept and trend. The second is how far below 1 least squares puts a unit root beside them.
_DRIFT, _BIAS = 3.0, 10.0
_FEW_CURVES = 25  # with about this many, an operator shrunk too far doubles that variance
# The standard error of what a covariate adds beyond its past range, as a share of that addition.
# A 95% band then spans all from an effect that levels off to one that is twice as steep.
_EXTRAPOLATION = 0.5

Shocks = Callable[[], FloatArray]


class Interval(NamedTuple):
    """The parts of an Estimate, in the user's units."""

    value: FloatArray
    lower: FloatArray
    upper: FloatArray
    se: FloatArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Completion:
    """The best linear prediction of the rest of an error curve from its first points."""

    matrix: FloatArray  # (seen, rest)
    inflation: float  # of its residuals, to their size out of sample

    @classmethod
    def of(cls, errors: FloatArray, seen: int) -> Self:
        """By ridge regression on the last point, its last change, and the components so far."""
        first, rest = errors[:, :seen], errors[:, seen:]
        basis = principal_components(first, _SEEN_COMPONENTS)
        latest = np.eye(seen, 2, 2 - seen)
        latest[:, 0] = latest[:, 1] - latest[:, 0]
        loadings = np.hstack([latest, basis.loadings])
        inputs, groups = first @ loadings, np.arange(loadings.shape[1]).clip(max=2)
        moments = Moments.of([(inputs, rest[None])])
        fit = choose_penalties(
            moments, groups, np.zeros(groups[-1] + 1, dtype=bool), _SEEN_ROUNDS, None
        )
        honest = leave_one_out(inputs, rest, fit.root, fit.coefficients)[0]
        fitted = np.linalg.norm(rest - inputs @ fit.coefficients)
        inflation = np.linalg.norm(honest) / fitted * np.sqrt(1 + 3 / len(rest)) if fitted else 1.0
        return cls(matrix=loadings @ fit.coefficients, inflation=float(inflation))

    def residuals(self, errors: FloatArray) -> FloatArray:
        """What is left of `errors` once their first points are known."""
        seen, left = len(self.matrix), np.zeros(errors.shape)
        left[:, seen:] = self.inflation * (errors[:, seen:] - errors[:, :seen] @ self.matrix)
        return left


@dataclass(frozen=True, kw_only=True, eq=False)
class Outlook:
    """The next `steps` curves from each of `origins`, which are the rows of the first of them.

    Attributes:
        seen: (origins, points so far) of that first curve, in the user's units.
        lead: How many missing curves come just before each origin.
        current: Whether the one origin follows all that the forecaster has learnt.
    """

    forecaster: Forecaster
    table: Table
    origins: IntArray
    steps: int
    seen: FloatArray
    lead: int
    current: bool

    def bands(self, level: float, *, simultaneous: bool, first: int = 0) -> Interval:
        """Each step's band from the `first` on, as (steps, origins, points)."""
        means, scales = self.paths
        roots, multipliers = [], []
        for deviations in islice(self._deviations(self._replayed()), first, self.steps):
            roots.append(np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / len(deviations)))
            multipliers.append(band_multiplier(deviations, level, simultaneous=simultaneous))
        se = scales[first:] * np.array(roots)[:, None]
        arms, centre = se * np.array(multipliers)[:, None, None], means[first:]
        value, lower, upper = map(self._bounded, (centre, centre - arms, centre + arms))
        return Interval(value, lower, upper, se)

    def statistic(
        self, of: Callable[[FloatArray, int], FloatArray], level: float, first: int = 0
    ) -> Interval:
        """The mean and range of ``of(curves, step)``, such as the peak, as (steps, origins)."""
        means, scales = self.paths
        # A missing bound is made finite, so that it can be summed with weights of zero.
        bounds = np.nan_to_num(self.forecaster.settings.bounds, posinf=1e300, neginf=-1e300)
        parts = np.empty((4, self.steps - first, len(self.origins)))
        ensembles = islice(enumerate(self._deviations(self._replayed())), first, self.steps)
        for step, deviations in ensembles:
            pairs = zip(means[step], scales[step], strict=True)
            draws = np.column_stack([of(self._bounded(m + s * deviations), step) for m, s in pairs])
            median = np.median(draws, axis=0)
            offsets, tail = draws - median, (1 + level) / 2
            below, above = (upper_quantile(x, tail, two_sided=False) for x in (-offsets, offsets))
            unit = np.abs(offsets).max() or 1.0
            se = unit * (offsets / unit).std(axis=0)
            extremes = [of(np.full((1, means.shape[2]), bound), step) for bound in bounds]
            lower, upper = np.clip([median - below, median + above], *extremes)
            mean = median + offsets.mean(axis=0)
            parts[:, step - first] = mean, np.minimum(lower, mean), np.maximum(upper, mean), se
        return Interval(*parts)

    def scenarios(self, size: int, rng: np.random.Generator) -> FloatArray:
        """Random paths from the first origin, as (size, steps, points)."""
        pool, (means, scales) = self.forecaster.spread.pool, self.paths

        def shocks() -> FloatArray:
            main, second = rng.integers(len(pool), size=(2, size))
            return np.asarray(np.sqrt(1 - _BLEND**2) * pool[main] + _BLEND * pool[second])

        paths = np.empty((size, self.steps, pool.shape[1]))
        for step, deviations in zip(range(self.steps), self._deviations(shocks), strict=False):
            paths[:, step] = self._bounded(means[step, 0] + scales[step, 0] * deviations)
        return paths

    @cached_property
    def paths(self) -> tuple[FloatArray, FloatArray]:
        """The means, and the factors on the deviations: (steps, origins, points), user's units."""
        forecaster, origins, table = self.forecaster, self.origins, self.table
        spread, scaling = forecaster.spread, forecaster.scaling
        recent = spread.recent(forecaster.errors, np.searchsorted(forecaster.rows, origins))
        means: FloatArray = np.empty((self.steps, len(origins), len(table.grid)))
        scales = np.empty(means.shape)
        for step in range(self.steps):
            lagged = [
                means[step - lag] if lag <= step else forecaster.past(table, origins, lag - step)
                for lag in forecaster.design.lags
            ]
            known = None if self.current else origins
            means[step], leverages = forecaster.predict(table, origins + step, lagged, known)
            guess = self._extrapolated(step, lagged, means[step])
            if step == 0 and self._completion is not None:
                seen = self.seen.shape[1]
                errors = interpolate(scaling.standardise(self.seen) - means[0, :, :seen])[0]
                means[0] += np.hstack([errors, errors @ self._completion.matrix])
            scales[step] = spread.scale(recent, means[step], leverages)
            if guess is not None:
                scales[step] = spread.widened(scales[step], _EXTRAPOLATION * guess)
        means = scaling.restore(means)
        np.copyto(means[0, :, : self.seen.shape[1]], self.seen, where=~np.isnan(self.seen))
        return means, scales * scaling.unit

    def _extrapolated(
        self, step: int, lagged: list[FloatArray], means: FloatArray
    ) -> FloatArray | None:
        """What `means` owe to covariates beyond all earlier values; None if there are none."""
        rows, beyond = self.origins + step, np.zeros(len(self.origins), dtype=bool)
        for values, lows, highs in self._records.values():
            outside = (values[rows] < lows[self.origins]) | (values[rows] > highs[self.origins])
            beyond |= outside.any(axis=1)
        if not beyond.any():
            return None
        held = {}
        for name, (values, lows, highs) in self._records.items():
            issued = (np.arange(len(values)) - step).clip(0)
            held[name] = values.clip(lows[issued], highs[issued])
        table, known = replace(self.table, covariates=held), None if self.current else self.origins
        return np.asarray(
            (means - self.forecaster.predict(table, rows, lagged, known)[0]) * beyond[:, None]
        )

    @cached_property
    def _records(self) -> dict[Hashable, tuple[FloatArray, FloatArray, FloatArray]]:
        stop = int(self.origins[-1]) + self.steps
        covariates = self.forecaster.design.covariates
        return {one.name: one.records(self.table, stop) for one in covariates}

    @cached_property
    def _completion(self) -> Completion | None:
        if not self.seen.shape[1]:
            return None
        errors = next(self._propagated(self._replayed(), None))
        return Completion.of(errors, self.seen.shape[1])

    def _replayed(self) -> Shocks:
        """The whole pool at each step, in a fixed order that differs from step to step."""
        pool, steps = self.forecaster.spread.pool, count()

        def shocks() -> FloatArray:
            step = next(steps)
            return pool[np.random.default_rng(step).permutation(len(pool))] if step else pool

        return shocks

    def _deviations(self, shocks: Shocks) -> Iterator[FloatArray]:
        return self._propagated(shocks, self._completion)

    def _propagated(self, shocks: Shocks, completion: Completion | None) -> Iterator[FloatArray]:
        """The deviations at the origin and after it."""
        forecaster, lead = self.forecaster, min(self.lead, LONGEST_LEAD)
        lags, pairs = forecaster.design.lags, len(forecaster.tuned.rows)
        window: deque[FloatArray] = deque(maxlen=lags[-1])
        drift: FloatArray | float = 0.0
        for step in count():
            deviations = shocks()
            if step == 1:
                # The intercept's error returns at every step, and so adds up.
                drift = shocks() * np.sqrt(_DRIFT / pairs * (1 + _FEW_CURVES / pairs))
            if step:
                carried = np.sum(
                    [forecaster.respond(j, window[-j], initially=True) for j in lags if j <= step],
                    axis=0,
                )
                deviations = deviations + drift + _unbiased(carried, window[-1], pairs)
            if step == lead and completion is not None:
                deviations = completion.residuals(deviations)
            window.append(deviations)
            if step >= lead:
                yield deviations

    def _bounded(self, values: FloatArray) -> FloatArray:
        low, high = self.forecaster.settings.bounds
        return values if low == -np.inf and high == np.inf else values.clip(low, high)


def _unbiased(carried: FloatArray, previous: FloatArray, pairs: int) -> FloatArray:
    """A fitted operator forgets too fast. Make up for it, but by no more than a unit root would."""
    size = np.linalg.norm(carried)
    return (
        carried * np.clip(np.linalg.norm(previous) / size, 1, 1 + _BIAS / pairs)
        if size
        else carried
    )
