"""Forecasts from some origins, with the errors that they may have.

One set of deviations, scaled to each forecast, gives its bands, its peak and total, and its
scenarios.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...core.types import BoolArray, FloatArray, IntArray
from ..data.grid import interpolate
from ..data.table import Table
from ..estimators.forecaster import Forecaster
from ..estimators.spread import moving_mean
from ..estimators.support import Pull
from .deviations import Completion, Deviations, Shocks, propagate, replayed, resampled
from .halts import Halts
from .quantiles import band_multiplier, central_interval

# The standard error of what a covariate adds beyond its past range, as a share of that addition.
# A 95% band then spans all from an effect that levels off to one that is twice as steep.
_EXTRAPOLATION = 0.5
_LARGE = 1e300  # stands for a missing bound, so that it can be summed with weights of zero

Statistic = Callable[[FloatArray, int], FloatArray]  # of each of some curves, at a step


class Interval(NamedTuple):
    """The parts of an Estimate, in the user's units."""

    value: FloatArray
    lower: FloatArray
    upper: FloatArray
    se: FloatArray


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
        (means, scales), spread = self.paths, self.forecaster.spread

        def measure(errors: FloatArray) -> tuple[FloatArray, float]:
            squares = np.square(errors)
            pooled = moving_mean(squares, spread.reach)
            multiplier = band_multiplier(squares, pooled, level, simultaneous=simultaneous)
            return np.sqrt(pooled.sum(axis=0) / len(pooled)), multiplier

        # Sums of shocks look smoother and more Gaussian than real errors some steps ahead are.
        least = measure(spread.pool)[1] if simultaneous and self.steps > 1 else 0
        se, arms = np.empty((2, *means[first:].shape))
        for step, deviations in self._deviations(replayed(spread.pool), first):
            size, multiplier = measure(deviations.total)
            se[step - first] = scales[step] * size
            arms[step - first] = max(multiplier, least * bool(step)) * se[step - first]
        centre = means[first:]
        lower, upper = centre - arms, centre + arms
        for pull, holds in self._pulls:
            likely = (pull.chance(centre) > (1 - level) / 2) & (se > 0) & holds[:, None]
            np.minimum(lower, pull.value, out=lower, where=likely)
            np.maximum(upper, pull.value, out=upper, where=likely)
        band = Interval(self.bounded(centre), self.bounded(lower), self.bounded(upper), se)
        return self.unless_halted(band, level, first)

    def statistic(self, of: Statistic, level: float, first: int = 0) -> Interval:
        """The mean and range of ``of(curves, step)``, such as the peak, as (steps, origins)."""
        count, points = self.paths[0].shape[1:]
        parts, slack = np.empty((4, self.steps - first, count)), self.forecaster.support.slack
        bounds = np.broadcast_to(self._bounds.clip(-_LARGE, _LARGE), (2, count, points))
        for step, deviations in self._deviations(replayed(self.forecaster.spread.pool), first):
            # By columns, so that a scale and a mean each apply to one long run of values.
            deviations = deviations._replace(total=np.asfortranarray(deviations.total))
            draws = np.array(
                [of(self._curves(step, one, deviations), step) for one in range(count)]
            )
            lower, upper = central_interval(draws, level)
            lower, upper = np.clip(
                [lower - slack, upper + slack], *(of(one, step) for one in bounds)
            )
            offsets = draws - draws[:, :1]
            unit = np.abs(offsets).max() or 1.0
            mean, se = draws[:, 0] + offsets.mean(axis=1), unit * (offsets / unit).std(axis=1)
            parts[:, step - first] = mean, np.minimum(lower, mean), np.maximum(upper, mean), se
        return self.unless_halted(Interval(*parts), level, first, of)

    def scenarios(self, size: int, rng: np.random.Generator) -> FloatArray:
        """Random paths from the first origin, as (size, steps, points)."""
        pool = self.forecaster.spread.pool
        paths = np.empty((size, self.steps, pool.shape[1]))
        for step, deviations in self._deviations(resampled(pool, size, rng), 0):
            paths[:, step] = self._curves(step, 0, deviations)
        if self.halts is not None and self.halts.lasting.any():
            halted = rng.random((size, 1)) > self.halts.chance_of_ending[:, 0]
            np.copyto(paths, self.halts.values, where=halted[..., None])
        return paths

    def ensembles(self) -> Iterator[FloatArray]:
        """The pool's paths from the first origin at each step, as (paths, points)."""
        each = self._deviations(replayed(self.forecaster.spread.pool), 0)
        return (self._curves(step, 0, deviations) for step, deviations in each)

    def unless_halted(
        self, usual: Interval, level: float, first: int = 0, of: Statistic | None = None
    ) -> Interval:
        """`usual`, of curves or `of` them, for the origins whose series have not stopped.

        One that has stays at its value. Its range takes in the usual one while it may well resume.
        """
        if self.halts is None or not self.halts.lasting.any():
            return usual
        still = self.halts.values[first:, :, None] * np.ones(len(self.table.grid))
        lasting = self.halts.lasting[first:]
        doubtful = self.halts.chance_of_ending[first:] > 1 - level
        if of is None:
            lasting, doubtful = lasting[..., None], doubtful[..., None]
        else:
            still = np.array([of(curves, step) for step, curves in enumerate(still, first)])
        value = np.where(lasting, still, usual.value)
        lower = np.where(doubtful, np.minimum(usual.lower, value), value)
        upper = np.where(doubtful, np.maximum(usual.upper, value), value)
        return Interval(value, lower, upper, doubtful * usual.se)

    @cached_property
    def halts(self) -> Halts | None:
        """The stuck curves that lead up to the forecasts; None if there are none at all."""
        if not len(self.table.ignored):
            return None
        cycle = self.forecaster.design.cycle
        return Halts.before(self.table, self.origins, self.steps, self.seen, cycle)

    def bounded(self, values: FloatArray, origin: int | slice = slice(None)) -> FloatArray:
        """`values`, (..., origins, points), within the user's bounds and the data's own."""
        return values.clip(*self._bounds[:, origin]) if self._has_bounds else values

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
        for values, lows, highs in self.records.values():
            outside = (values[rows] < lows[self.origins]) | (values[rows] > highs[self.origins])
            beyond |= outside.any(axis=1)
        if not beyond.any():
            return None
        held = {}
        for name, (values, lows, highs) in self.records.items():
            issued = (np.arange(len(values)) - step).clip(0)
            held[name] = values.clip(lows[issued], highs[issued])
        table, known = replace(self.table, covariates=held), None if self.current else self.origins
        return np.asarray(
            (means - self.forecaster.predict(table, rows, lagged, known)[0]) * beyond[:, None]
        )

    @cached_property
    def records(self) -> dict[Hashable, tuple[FloatArray, FloatArray, FloatArray]]:
        """Each covariate's values, and the least and the greatest before each row."""
        stop = int(self.origins[-1]) + self.steps
        covariates = self.forecaster.design.covariates
        return {one.name: one.records(self.table, stop) for one in covariates}

    @cached_property
    def _completion(self) -> Completion | None:
        if not self.seen.shape[1]:
            return None
        shocks = replayed(self.forecaster.spread.pool)
        errors = next(propagate(self.forecaster, shocks, self.lead, None)).total
        return Completion.of(errors, self.seen.shape[1])

    def _deviations(self, shocks: Shocks, first: int) -> Iterator[tuple[int, Deviations]]:
        each = propagate(self.forecaster, shocks, self.lead, self._completion)
        return islice(enumerate(each), first, self.steps)

    def _curves(self, step: int, origin: int, deviations: Deviations) -> FloatArray:
        """The paths from one origin at one step, on values that the data take."""
        mean, scale = (one[step, origin] for one in self.paths)
        curves = scale * deviations.total
        curves += mean
        for pull, holds in self._pulls:
            if holds[origin]:
                chances = pull.chance(mean + scale * deviations.inherited)
                curves[pull.ranks[deviations.members] < chances] = pull.value
        curves = self.forecaster.support.rounded(curves)
        if not step and (seen := self.seen.shape[1]):
            curves[:, :seen] = mean[:seen]
        return self.bounded(curves, origin)

    @cached_property
    def _pulls(self) -> list[tuple[Pull, BoolArray]]:
        """Each atom's pull, and the origins at which it still acts."""
        pairs = zip(self.forecaster.pulls, self.forecaster.support.atoms, strict=True)
        return [(pull, atom.holds(self._past, self.origins, self.seen)) for pull, atom in pairs]

    @cached_property
    def _past(self) -> FloatArray:
        return self.table.trusted(0, self.origins[-1])

    @property
    def _has_bounds(self) -> bool:
        return bool(self.forecaster.support.atoms) or self.forecaster.settings.is_bounded

    @cached_property
    def _bounds(self) -> FloatArray:
        """The least and greatest values, as (2, origins, 1)."""
        forecaster, origins = self.forecaster, self.origins
        bounds = np.tile(np.reshape(forecaster.settings.bounds, (2, 1)), len(origins))
        for atom in forecaster.support.atoms:
            end, furthest = (0, np.fmin) if atom.side < 0 else (1, np.fmax)
            past = furthest.accumulate(furthest.reduce(self._past, axis=1))
            seen = furthest.reduce(self.seen, axis=1, initial=atom.value)
            bound = atom.bound(furthest(past[origins - 1], seen))
            bounds[end] = bound.clip(*forecaster.settings.bounds)
        return bounds[..., None]
