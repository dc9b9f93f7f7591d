"""A series made ready for fitting: in standard units, with its domain, pilot and likelihood.

In standard units the values have about unit spread and the usual step lasts 1.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.errors import DataError
from ..core.types import FloatArray
from ..core.words import counted
from .error_pilot import real_share, rounding
from .extent import Extent
from .forms import Form, as_functions
from .generator import Function
from .hidden import HiddenLikelihood, hidden_modes
from .kalman import KalmanLikelihood
from .markov import MarkovLikelihood
from .observations import Observations
from .pilot import Pilot
from .plan import Plan
from .scoring import Likelihood, Optimum, Precision, maximise
from .series import Series
from .steps import Steps, binned

_LEAST_VALUES = 6  # distinct ones; a series with fewer is a chain of categories
_MOST_PLANS = 4
_LEAST_ROUNDING = 0.008  # of a step's variance; less moves σ by under 0.4%
_SAMPLED = 50_000
_ERROR_PRECISION = 0.5  # of the prior on the log of the measurement error, about its pilot


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the user knows of the law, in the user's units."""

    sigma: Function | None = None
    domain: tuple[float, float] | None = None
    measurement_error: float | bool | None = None  # None: test for it; True: estimate it


@dataclass(frozen=True, kw_only=True, eq=False)
class Units:
    """The user's x is ``centre + scale·x`` in standard units, and the user's time is ``dt·t``."""

    centre: float
    scale: float
    dt: float

    def outward(self, x: FloatArray) -> FloatArray:
        """The user's value of standard states."""
        return np.asarray(self.centre + self.scale * x)

    def inward(self, x: FloatArray) -> FloatArray:
        """The user's states in standard units."""
        return np.asarray((x - self.centre) / self.scale)

    def durations(self, intervals: FloatArray) -> FloatArray:
        """In usual steps. Single precision makes those equal that differ only by rounding."""
        return (intervals / self.dt).astype(np.float32).astype(float)

    def drift(self, drift: Function) -> Function:
        """A drift of the user's, in standard units."""
        return lambda x: np.asarray(drift(self.outward(x))) / self.scale * self.dt + 0 * x

    def sigma(self, sigma: Function) -> Function:
        """A σ of the user's, in standard units."""
        return lambda x: np.asarray(sigma(self.outward(x))) / self.scale * self.dt**0.5 + 0 * x


@dataclass(frozen=True, eq=False)
class Solution:
    """A maximum, and the likelihood of which it is one."""

    optimum: Optimum
    likelihood: Likelihood
    weights: FloatArray  # of its terms


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """All that a fit needs besides its form. Everything but `series` is in standard units.

    If `estimates_error`, a likelihood takes one last parameter: the log of the measurement error
    over `error`.
    """

    series: Series
    domain: tuple[float, float]
    reported_walls: tuple[bool, bool]
    units: Units
    steps: Steps
    pilot: Pilot
    extent: Extent
    known_sigma: Function | None
    error: float
    estimates_error: bool
    jumps: bool

    @classmethod
    def of(
        cls, series: Series, options: Options, *, least: int, jumps: bool, formula: bool
    ) -> Self:
        """Prepare `series`, which needs `least` steps.

        With `jumps`, they are allowed for. A `formula` is a law that may mean nothing below zero
        and has no walls of its own.
        """
        steps = Steps.between(series.values, series.intervals)
        units = _choose_units(series, steps, least)
        pilot = Pilot.of(_standardised(steps.thinned(_SAMPLED), units))

        def step_size(x: FloatArray) -> FloatArray:
            return pilot.step_size((x - units.centre) / units.scale) * units.scale / units.dt**0.5

        steps = _standardised(binned(steps, step_size), units)
        zero, given = -units.centre / units.scale, None
        if options.domain is not None:
            given = (np.array(options.domain) - units.centre) / units.scale
        head = _standard_values(series, units, _SAMPLED * 4)
        tick = rounding(head[0])
        error, estimates_error = _measurement_error(head, pilot, tick, options, units)
        bounded = formula or options.sigma is not None
        extent = Extent.of(
            steps,
            pilot,
            given,
            (zero, zero + 1 / units.scale),
            jumps=jumps,
            find_walls=not (formula or error),
            bounded=bounded,
            noisy=error > 0,
            tick=tick,
        )
        steps = steps[extent.holds(steps.start)]
        if error:
            share = 1 - 2 * error**2 / np.average(pilot.spread**2, weights=pilot.count)
            pilot = pilot.without_error(max(share, 1e-4))
        elif tick:
            steps = _lengthened(steps, pilot, tick)
        return cls(
            series=series,
            domain=options.domain or tuple(units.outward(np.array(extent.reported)).tolist()),
            reported_walls=(True, True) if options.domain else extent.walls,
            units=units,
            steps=steps,
            pilot=pilot,
            extent=extent,
            known_sigma=options.sigma and units.sigma(options.sigma),
            error=error,
            estimates_error=estimates_error,
            jumps=jumps,
        )

    def plan(self, drift: Function, sigma: Function) -> Plan:
        """The plan for a law, on this problem's domain."""
        return Plan.of(drift, sigma, self.extent.domain, self.extent.walls, self.steps)

    def likelihood(self, form: Form, plan: Plan, error: float) -> Likelihood:
        """The likelihood of a form, resolved for a law with this plan and measurement error."""
        if not self.error:
            sizes = self.pilot.step_size(self.steps.start)
            return MarkovLikelihood(form, self.steps, plan, sizes, jumps=self.jumps)
        values, intervals = _standard_values(self.series, self.units, len(self.series.values))
        observed = Observations.of(
            values,
            intervals,
            self.pilot,
            self.extent,
            error=self.error,
            estimated=self.estimates_error,
        )
        return filtered_likelihood(form, observed, plan, error)

    def solve(
        self,
        form: Form,
        start: FloatArray,
        choose: Precision,
        *,
        tolerance: float,
        reach: FloatArray | None = None,
    ) -> Solution:
        """Maximise, and do so again if the law found needs finer resolution than it was given."""
        size, error = len(start), self.error
        theta = np.append(start, np.zeros(int(self.estimates_error)))
        reach = np.append(np.full(size, np.inf) if reach is None else reach, [0.5])[: len(theta)]
        plan = self.plan(self.pilot.drift, self.known_sigma or self.pilot.sigma)
        for _ in range(_MOST_PLANS):
            likelihood = self.likelihood(form, plan, error)
            optimum = maximise(likelihood, theta, choose, tolerance=tolerance, reach=reach)
            theta, used = optimum.parameters, self._demand(plan, error)
            plan = self.plan(*as_functions(form, theta[:size]))
            error = self.fitted_error(theta)
            if np.all(self._demand(plan, error) <= 1.25 * used):
                break
        return Solution(optimum, likelihood, self.weights(len(optimum.evaluation.logs)))

    def weights(self, count: int) -> FloatArray:
        """The weight of each of a likelihood's `count` terms."""
        return np.ones(count) if self.error else self.steps.weight

    def error_precision(self) -> FloatArray:
        """The prior precision of the likelihood's last parameter, if it has one."""
        return np.full(int(self.estimates_error), _ERROR_PRECISION)

    def fitted_error(self, parameters: FloatArray) -> float:
        """The measurement error at `parameters`."""
        return self.error * float(np.exp(parameters[-1] * self.estimates_error))

    def _demand(self, plan: Plan, error: float) -> FloatArray:
        """What a law asks of the numerics; each entry grows with the resolution needed."""
        if self.error:
            return np.array(
                [hidden_modes(plan, error) or 1000, 1000 / (hidden_modes(plan, error) or 1000) > 1]
            )
        long = self.steps.duration > plan.longest_short(self.steps.weight.sum())
        modes = plan.modes(self.steps.duration[long].min()) if long.any() else 0
        return np.array([modes, long.mean() + 0.5])


def filtered_likelihood(
    form: Form, observed: Observations, plan: Plan, error: float
) -> HiddenLikelihood | KalmanLikelihood:
    """The likelihood under measurement error: on a grid if one can resolve it."""
    kind = HiddenLikelihood if hidden_modes(plan, error) else KalmanLikelihood
    return kind(form, observed, plan, error)


def _choose_units(series: Series, steps: Steps, least: int) -> Units:
    if len(steps) < least:
        raise DataError(
            f"The series has {counted(len(steps), 'step')} between observed values, and this fit "
            f"needs at least {least} for its error bars to mean anything. Use a longer series"
            + (", or a family such as family='ou', which needs fewer." if least > 20 else ".")
        )
    distinct = np.unique(steps.thinned(5000).start)
    if len(distinct) < _LEAST_VALUES:
        raise DataError(
            f"The series takes only {counted(len(distinct), 'distinct value')}, and a diffusion "
            "moves continuously. Use values that are less rounded, or a model for categories."
        )
    lower, centre, upper = distinct[
        np.round(np.array([0.15, 0.5, 0.85]) * (len(distinct) - 1)).astype(int)
    ]
    return Units(centre=float(centre), scale=float(upper / 2 - lower / 2), dt=series.dt)


def _standardised(steps: Steps, units: Units) -> Steps:
    start, end = units.inward(steps.start), units.inward(steps.end)
    return Steps(start, end, units.durations(steps.duration), steps.weight)


def _standard_values(series: Series, units: Units, most: int) -> tuple[FloatArray, FloatArray]:
    return units.inward(series.values[:most]), units.durations(series.intervals[:most])


def _measurement_error(
    head: tuple[FloatArray, FloatArray], pilot: Pilot, tick: float, options: Options, units: Units
) -> tuple[float, bool]:
    """The error, known or roughly estimated, and whether the fit is to estimate it."""
    wanted, size = (
        options.measurement_error,
        np.sqrt(np.average(pilot.spread**2, weights=pilot.count)),
    )
    if wanted is not None and wanted is not True:
        return wanted / units.scale, False
    share = real_share(*head, pilot, test=wanted is None)
    if share == 1:
        return 0.0, False
    return float(size * np.sqrt((1 - share) / 2)), True


def _lengthened(steps: Steps, pilot: Pilot, tick: float) -> Steps:
    """Slight rounding adds tick²/6 to a step's variance and pulls alike, as a longer step would."""
    spread = pilot.step_size(steps.start) if pilot.rate < 0.02 else np.median(pilot.spread)
    added = np.minimum(tick**2 / 6 / spread**2, 0.5)
    if np.median(added) < _LEAST_ROUNDING:
        return steps
    return replace(steps, duration=steps.duration + added / (1 - added))
