"""From a series and the user's options to a `Problem`, or to a refusal that says why."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.errors import DataError
from ...core.types import FloatArray
from ...core.words import counted
from ..observation.censoring import censored_ends, uncensored
from ..observation.error_pilot import SAMPLED, Echo, real_share, rounding
from ..observation.extent import Extent
from ..observation.pilot import Pilot
from ..observation.series import Series
from ..observation.spikes import without_returns
from ..observation.units import Units
from ..transition.generator import Function
from ..transition.steps import Steps, binned
from .problem import Problem

LEAST_STEPS, LEAST_FAMILY_STEPS = 80, 20

LEAST_VALUES = 6  # distinct ones; a series with fewer is a chain of categories
_MOST_ERROR = 1.2  # of the values' spread, which is known only roughly
_PILOT_STEPS = 50_000
_LEAST_ROUNDING = 0.008  # of a step's variance; less shows only in a long record


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the user knows of the law, in the user's units."""

    sigma: Function | None = None
    domain: tuple[float, float] | None = None
    measurement_error: float | bool | None = None  # None: test for it; True: estimate it
    heeds_echo: bool = True  # False once the likelihood has not borne out that test's alarm


def prepare_series(series: Series, options: Options, *, free: bool, formula: bool) -> Problem:
    """Make `series` ready for the `free` fit, for a `formula`, or for both on the same steps.

    The free fit allows for jumps. A formula has no walls but those given, and may mean nothing
    below zero.
    """
    limits = censored_ends(series.values)
    series = uncensored(series, limits)
    steps = Steps.between(series.values, series.intervals)
    _require_length(len(steps), free)
    units = _choose_units(steps, series.dt)
    pilot = Pilot.of(units.steps(steps.thinned(_PILOT_STEPS)))
    head = units.inward(series.values[:SAMPLED]), units.durations(series.intervals[:SAMPLED])
    error, estimates_error, unseen_error = _measurement_error(head, pilot, options, units)
    tick = 0.0 if error else rounding(head[0])
    steps = _counted(steps, pilot, units, tick, spikes=free and not error)

    extent = Extent.around(
        steps, pilot, jumps=free, walls=not (formula or error), limits=limits, tick=tick
    )
    if options.domain is not None:
        _require_inside(series, options.domain, tick * units.scale, noisy=error > 0)
        extent = extent.between(units.inward(np.array(options.domain)), pilot, limits)
    else:
        bounds = units.inward(_natural_bounds(series.values))
        extent = extent.within(bounds, strictly=formula or options.sigma is not None)
    if free and not error and options.sigma is None:
        extent = extent.with_zeros(steps, pilot, given=options.domain is not None)
    return Problem(
        series=series,
        given_domain=options.domain,
        units=units,
        steps=_lengthened(extent.used(steps), pilot, tick),
        pilot=pilot.without_error(error),
        extent=extent,
        known_sigma=options.sigma and _known_sigma(options.sigma, units, extent),
        error=error,
        estimates_error=estimates_error,
        unseen_error=unseen_error,
        tick=tick,
        jumps=free,
    )


def part_of(problem: Problem, series: Series) -> Problem:
    """The same problem, on some whole runs of its series."""
    pilot, spikes = problem.pilot, problem.jumps and not problem.error
    steps = Steps.between(series.values, series.intervals)
    steps = problem.extent.used(_counted(steps, pilot, problem.units, problem.tick, spikes=spikes))
    return replace(problem, series=series, steps=_lengthened(steps, pilot, problem.tick))


def _counted(steps: Steps, pilot: Pilot, units: Units, tick: float, *, spikes: bool) -> Steps:
    """The user's steps in standard units, less the returns from any `spikes`, binned if many."""
    if spikes:
        steps = without_returns(steps, pilot, units)
    return units.steps(binned(steps, units.users_sigma(pilot.step_size), rounded=tick > 0))


def _require_length(count: int, free: bool) -> None:
    if count < (least := LEAST_STEPS if free else LEAST_FAMILY_STEPS):
        remedy = f", or a `family`, which needs {LEAST_FAMILY_STEPS}; 'cubic' can have two states"
        raise DataError(
            f"The series is too short: it has {counted(count, 'step')} between observed values, "
            f"and this fit needs {least} for its error bars to hold. "
            f"Use a longer series{remedy * free}."
        )


def _require_inside(
    series: Series, domain: tuple[float, float], tick: float, *, noisy: bool
) -> None:
    """Only measurement error or rounding can put a value beyond a wall."""
    lowest, highest = series.values.min(), series.values.max()
    slack = (domain[1] - domain[0]) * (0.5 if noisy else 1e-9) + tick / 2
    if lowest < domain[0] - slack or highest > domain[1] + slack:
        raise DataError(
            f"The values run from {lowest:g} to {highest:g}, which is outside the domain, "
            f"{domain[0]:g} to {domain[1]:g}. Widen `domain`, or leave it out."
        )


def _choose_units(steps: Steps, dt: float) -> Units:
    distinct = np.unique(steps.thinned(5000).start)
    if len(distinct) < LEAST_VALUES:
        raise DataError(
            f"The series takes only {counted(len(distinct), 'distinct value')}, and a diffusion "
            "moves continuously. Use values that are less rounded, or a model for categories."
        )
    lower, centre, upper = distinct[(np.array([0.16, 0.5, 0.84]) * len(distinct)).astype(int)]
    return Units(centre=float(centre), scale=float(upper / 2 - lower / 2), dt=dt)


def _natural_bounds(values: FloatArray) -> FloatArray:
    """Halfway to 0 for positive data, and halfway to 1 as well for proportions."""
    lowest, highest = values.min(), values.max()
    if lowest < 0:
        return np.array([-np.inf, np.inf])
    return np.array([lowest / 2, (highest + 1) / 2 if highest <= 1 else np.inf])


def _known_sigma(sigma: Function, units: Units, extent: Extent) -> Function:
    standard, states = units.sigma(sigma), np.linspace(*extent.domain, 203)[1:-1]
    if (wrong := np.asarray(standard(states)) <= 0).any():
        raise DataError(
            f"sigma is not positive at x = {units.outward(states[wrong][0]):.6g}. "
            "Correct it, or give a domain that leaves that state out."
        )
    return standard


def _measurement_error(
    head: tuple[FloatArray, FloatArray], pilot: Pilot, options: Options, units: Units
) -> tuple[float, bool, float]:
    """`Problem.error`, `Problem.estimates_error` and `Problem.unseen_error`."""
    wanted = options.measurement_error
    if wanted is not None and wanted is not True:
        if wanted / units.scale > _MOST_ERROR:
            raise DataError(
                f"measurement_error = {wanted:g} is larger than the spread of the values, about "
                f"{units.scale:g}, which include it. Give its standard deviation, or 'auto'."
            )
        return wanted / units.scale, False, 0.0
    echo = Echo.of(*head, pilot)
    if wanted is None and not (echo.is_clear and options.heeds_echo):
        return 0.0, False, echo.largest_error()
    return float(pilot.typical_step * np.sqrt((1 - real_share(*head, echo)) / 2)), True, 0.0


def _lengthened(steps: Steps, pilot: Pilot, tick: float) -> Steps:
    """Slight rounding adds tick²/6 to a step's variance and pulls alike, as a longer step would."""
    if tick**2 / 6 < min(_LEAST_ROUNDING, steps.weight.sum() ** -0.5) * pilot.typical_step**2:
        return steps
    # Steps long enough for the eigenbasis are far cheaper while their durations stay equal.
    spread = pilot.step_size(steps.start) if pilot.rate < 0.05 else pilot.typical_step
    added = np.minimum(tick**2 / 6 / spread**2, 0.5)
    return replace(steps, duration=steps.duration + added / (1 - added))
