"""A series made ready for fitting, and the maximum of its likelihood under any form."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...core.types import FloatArray
from ...regression.scoring import Likelihood, Optimum, Precision, maximise, stalled
from ..observation.extent import Extent
from ..observation.forms import Form, as_functions
from ..observation.hidden import HiddenLikelihood, hidden_modes
from ..observation.kalman import KalmanLikelihood
from ..observation.markov import MarkovLikelihood
from ..observation.observations import Observations
from ..observation.pilot import Pilot
from ..observation.series import Series
from ..observation.units import Units
from ..transition.generator import Function
from ..transition.resolution import MOST_MODES, Plan
from ..transition.steps import Steps

_MOST_PLANS = 4
_UNSETTLED = 0.3  # a change in the error between the last two plans
_SLACK = 1.2  # a law may want this much more resolution than it had, for the plan has a margin
_ERROR_PRECISION = 0.5  # of the prior on the log of the measurement error, about its pilot
_ERROR_REACH = 0.5  # of that log, in one iteration


@dataclass(frozen=True, eq=False)
class Solution:
    """A maximum, and the likelihood of which it is one."""

    optimum: Optimum
    likelihood: Likelihood
    weights: FloatArray  # of its terms


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """All that a fit needs besides its form, in standard units unless it says otherwise.

    Attributes:
        series: In the user's units.
        given_domain: The user's walls, in the user's units.
        error: The measurement error, known or rough; 0 if there is none.
        estimates_error: Whether a likelihood takes one last parameter, after the form's: the log
            of the measurement error over `error`.
        unseen_error: If an error was looked for and not found, the largest that may be there.
        tick: The step to which the values are rounded; 0 if that hardly matters.
        jumps: Whether rare jumps are allowed for.
        gridded: Whether a hidden state may be filtered on a grid.
    """

    series: Series
    given_domain: tuple[float, float] | None
    units: Units
    steps: Steps
    pilot: Pilot
    extent: Extent
    known_sigma: Function | None
    error: float
    estimates_error: bool
    unseen_error: float
    tick: float
    jumps: bool
    gridded: bool = True

    @property
    def domain(self) -> tuple[float, float]:
        """The fitted range, in the user's units."""
        lower, upper = self.units.outward(np.array(self.extent.reported))
        return self.given_domain or (float(lower), float(upper))

    @property
    def reported_walls(self) -> tuple[bool, bool]:
        """Whether each end of `domain` is a wall, given or found."""
        return (True, True) if self.given_domain else self.extent.walls

    def own(self, parameters: FloatArray) -> FloatArray:
        """The form's share of a likelihood's parameters (..., P)."""
        return parameters[..., : parameters.shape[-1] - self.estimates_error]

    def fitted_error(self, parameters: FloatArray) -> float:
        """The measurement error at `parameters`."""
        return self.error * float(np.exp(parameters[-1]) if self.estimates_error else 1)

    def error_se(self, parameters: FloatArray, covariance: FloatArray) -> float:
        """The standard error of `fitted_error`; at 0, the one that reaches `unseen_error`."""
        if not self.estimates_error:
            return self.unseen_error / 1.96
        return self.fitted_error(parameters) * float(np.sqrt(covariance[-1, -1]))

    def error_precision(self) -> FloatArray:
        """The prior precision of the likelihood's last parameter, if it has one."""
        return np.full(int(self.estimates_error), _ERROR_PRECISION)

    def plan(self, form: Form, parameters: FloatArray) -> Plan:
        """The plan for one law of a form."""
        lower, upper = self.extent.domain
        states = lower + (upper - lower) * np.sin(np.linspace(0.005, np.pi / 2 - 0.005, 128)) ** 2
        drift, sigma = as_functions(form, self.own(parameters), states)
        plan = Plan.of(drift, sigma, self.extent.domain, self.extent.walls, self.steps)
        if not np.isfinite(plan.rate * plan.length):
            raise stalled()
        return plan

    def likelihood(self, form: Form, plan: Plan, error: float) -> tuple[Likelihood, FloatArray]:
        """A form's likelihood, resolved for a law with this plan and error, and its weights."""
        if not self.error:
            sizes = self.pilot.step_size(self.steps.start)
            markov = MarkovLikelihood(form, self.steps, plan, sizes, jumps=self.jumps)
            return markov, markov.weight
        observed = Observations.of(
            self.units.inward(self.series.values),
            self.units.durations(self.series.intervals),
            self.pilot,
            self.extent,
            error=self.error,
            estimated=self.estimates_error,
        )
        kind = filtered_likelihood if self.gridded else KalmanLikelihood
        return kind(form, observed, plan, error), np.ones(len(observed.values))

    def solve(
        self,
        form: Form,
        start: FloatArray,
        choose: Precision,
        *,
        tolerance: float,
        trust_radius: FloatArray | float = np.inf,
    ) -> Solution:
        """The maximum. If the grid fails a hidden state, a Kalman filter takes over."""
        theta = np.append(start, np.zeros(int(self.estimates_error)))
        radius = np.append(trust_radius + 0 * start, _ERROR_REACH)[: len(theta)]
        climb = partial(maximise, choose=choose, tolerance=tolerance, trust_radius=radius)
        solution = self._refine(form, theta, climb)
        if solution is None and self.error:
            solution = replace(self, gridded=False)._refine(form, theta, climb)
        if solution is None:
            raise stalled()
        return solution

    def _refine(
        self,
        form: Form,
        theta: FloatArray,
        climb: Callable[[Likelihood, FloatArray], Optimum],
    ) -> Solution | None:
        """Climb, and do so again while the law found needs finer resolution than it was given."""
        plan, error, stalls = self.plan(form, theta), self.error, 0
        for _ in range(_MOST_PLANS):
            likelihood, weights = self.likelihood(form, plan, error)
            optimum, had, last = climb(likelihood, theta), self._demands(plan, error), error
            theta, stalls = optimum.parameters, stalls + (not optimum.converged)
            if stalls > 1:
                return None
            plan, error = self.plan(form, theta), self.fitted_error(theta)
            # Near the size at which the filters swap, each one's optimum may ask for the other.
            plan = replace(plan, keeps_grid=isinstance(likelihood, HiddenLikelihood))
            if enough := np.all(self._demands(plan, error) <= _SLACK * had):
                break
        if not enough and abs(error - last) > _UNSETTLED * error:
            raise stalled()
        return Solution(optimum, likelihood, weights) if optimum.converged else None

    def _demands(self, plan: Plan, error: float) -> FloatArray:
        """What a law asks of the numerics. Each entry grows with the resolution that it needs."""
        if self.error:
            modes = self.gridded and hidden_modes(plan, error)
            # A Kalman filter asks instead that its pilot have about the right gain and slope.
            pilot = (
                np.ones(2) if modes else np.array([np.sqrt(error / plan.sigma), plan.rate + 0.02])
            )
            return np.array([modes or 2 * MOST_MODES, modes > 0, *pilot, *(1 / pilot)])
        long = self.steps.duration > plan.longest_short()
        modes = plan.modes(self.steps.duration[long].min()) if long.any() else 0
        return np.array([modes, long.mean() + 0.5])


def filtered_likelihood(
    form: Form, observed: Observations, plan: Plan, error: float
) -> HiddenLikelihood | KalmanLikelihood:
    """The likelihood under measurement error: on a grid if one can resolve it."""
    kind = HiddenLikelihood if hidden_modes(plan, error) else KalmanLikelihood
    return kind(form, observed, plan, error)
