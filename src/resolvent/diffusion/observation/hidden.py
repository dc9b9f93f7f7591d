"""The likelihood of rows that differ from the state, by a filter on a lattice of states.

A step is cut into Gaussian substeps in the coordinate ``v = ∫dx/σ₀``, where σ₀ is the plan's σ. The
filter carries its derivatives, so each row has a score, and the information is their variance.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.types import FloatArray
from ..transition.resolution import Plan
from ..transition.short_steps import table_states
from .forms import Form
from .kalman import KalmanLikelihood
from .reading import Reading, Rows, Track

SUBSTEP = 0.4  # relaxation times; a linear drift is exact at any length
_FASTEST = 3.0  # relaxation times in a step, up to which substeps follow the state
_SPEED_PRECISION = 200.0  # of the prior on the log of any speed beyond that
_SUBSTEPS_ACROSS = 12  # the domain is at least this many substeps' spreads wide
_LEAST_ERROR = 0.04  # of a step's spread: it adds 0.3% to a step's variance
_TICK_BLUR = 8  # the edges of a tick are blurred by this fraction of it, for the lattice's sake
_SHARP = 8.0  # an error of this many steps needs too many nodes, and the drift is linear across it
_SEED = 0x5EED0FF5E7  # not one that a user would have simulated the series from


def longest_substep(plan: Plan) -> float:
    """In usual steps."""
    return max(min(SUBSTEP / plan.rate, (plan.length / _SUBSTEPS_ACROSS) ** 2), SUBSTEP / _FASTEST)


def filtered_likelihood(
    form: Form, rows: Rows, plan: Plan, reading: Reading, near: FloatArray
) -> "HiddenLikelihood | KalmanLikelihood":
    """On a lattice, unless the state moves too little in a step for one to be needed."""
    cut = len(near) - len(reading.free)
    if reading.at(near[cut:]).noise < _SHARP * plan.sigma:
        return HiddenLikelihood(form, rows, plan, reading, near)
    return KalmanLikelihood(form, cut, rows, reading, plan.axis.domain, longest_substep(plan))


class HiddenLikelihood:
    """A function of the form's parameters and then the reading's, resolved for the law `near`."""

    def __init__(
        self, form: Form, rows: Rows, plan: Plan, reading: Reading, near: FloatArray
    ) -> None:
        x = table_states(plan)
        self.reading, self.curves, self.length = reading, form(x), plan.length
        self.v = np.linspace(0, plan.length, len(x))
        self.states = np.stack([x, plan.sigma_at(x)])
        self.bend = np.gradient(np.log(self.states[1]), self.v)
        self.longest, self.cut = longest_substep(plan), len(near) - len(reading.free)
        low, high = (rows.values, rows.values) if rows.edges is None else rows.edges
        sharp = not (reading.averaged or reading.memory)
        self.floor = max(_LEAST_ERROR * plan.sigma, np.min(high - low) / _TICK_BLUR) * sharp
        found = self.reading_at(near)
        probes = low + (high - low) * np.random.default_rng(_SEED).random(len(low))
        places, stretch = np.interp(rows.values, x, self.v), np.interp(rows.values, *self.states)
        blur = np.sqrt(
            (found.error / stretch) ** 2
            + found.averaged / 3
            + min(found.memory, 0.7) / 2 / (1 + found.white * (1 + 2 * found.memory)) ** 2
        )
        if found.red:
            blur = (
                np.hypot(found.error, found.red * np.sqrt(-np.expm1(-2 / found.memory))) / stretch
            )
        doubt = np.hypot(found.noise, (high - low) / 12**0.5) / stretch
        intervals = rows.bridged(self.longest)
        self.rows = np.column_stack(
            [intervals, low, high, rows.outliers, probes, places, blur, doubt]
        )
        self.restarts = np.zeros(len(low), dtype=bool)
        self._track = Track(*self.run(near, tracking=True)[0][1:])
        ends = np.nanquantile(np.append(self._track.mean, rows.values[0]), [0.05, 0.95])
        self.visited = slice(*np.searchsorted(x, ends) + np.array([0, 1]))

    def __call__(self, parameters: FloatArray) -> "HiddenEvaluation":
        return HiddenEvaluation(self, parameters)

    def track(self, _: FloatArray) -> Track:
        """What the filter says of each row, under the law for which it was resolved."""
        return self._track

    def reading_at(self, parameters: FloatArray) -> Reading:
        """With an error no smaller than the lattice needs."""
        found = self.reading.at(parameters[self.cut :])
        return replace(found, error=max(found.error, self.floor))

    def run(
        self, parameters: FloatArray, *, tracking: bool = False, scores: bool = False
    ) -> tuple[FloatArray, FloatArray]:
        """The filter's output, and if asked each row's score."""
        from .kernels import grid_filter

        found, count = self.reading_at(parameters), len(self.rows)
        tables = self._tables(parameters[: self.cut], len(parameters) * scores)
        lanes = {name: (1 + self.cut + at) * scores for at, name in enumerate(self.reading.free)}
        own = np.array(
            [lanes.get(name, 0) for name in ("error", "memory", "red" if found.red else "white")]
        )
        own[0] *= found.error > self.floor
        slopes, out = np.zeros((count, tables.shape[2] - 1)), np.empty((5, count))
        if not np.isfinite(tables).all():
            return np.full_like(out, np.nan), slopes
        reading = np.array([found.averaged, found.error, found.memory, found.white, found.red])
        grid_filter(
            self.rows, self.restarts, tracking, tables, self.states, self.length,
            reading, own, self.longest, slopes, out,
        )  # fmt: skip
        return out, slopes

    def excess_speed(self, parameters: FloatArray) -> tuple[float, FloatArray]:
        """The log of the drift's steepness over `_FASTEST`, where it is more, and its gradient.

        Hopping between levels is likeliest at an infinite speed, which no substeps could follow.
        """
        slopes = self._tables(parameters[: self.cut], len(parameters))[self.visited, 1]
        size = np.mean(slopes[:, 0] ** 4) if len(slopes) else 0.0
        if not size > _FASTEST**4:
            return 0.0, np.zeros(len(parameters))
        return np.log(size) / 4 - np.log(_FASTEST), slopes[:, 0] ** 3 @ slopes[:, 1:] / len(
            slopes
        ) / size

    def _tables(self, parameters: FloatArray, derivatives: int) -> FloatArray:
        """By Itô's formula, v has the drift ``b/σ₀ - (σ/σ₀)² (log σ₀)'/2``."""
        coefficients, directions = self.curves(parameters)
        directions, stretch = directions[:derivatives], self.states[1]
        tables = np.zeros((4, 1 + derivatives, len(stretch)))
        own = slice(1, 1 + len(directions))
        tables[3, 0] = np.clip(coefficients[1] - np.log(stretch), -3, 1.2)
        tables[3, own], ito = directions[:, 1], np.exp(2 * tables[3, 0]) * self.bend
        tables[0, 0] = coefficients[0] / stretch - ito / 2
        tables[0, own] = directions[:, 0] / stretch - ito * directions[:, 1]
        tables[1] = np.gradient(tables[0], self.v[1], axis=1)
        tables[2, :, 3:-3] = np.diff(tables[0], 2)[:, 2:-2] / self.v[1] ** 2 / 4
        return np.ascontiguousarray(tables.transpose(2, 0, 1))


class HiddenEvaluation:
    """That likelihood at one parameter vector."""

    def __init__(self, likelihood: HiddenLikelihood, parameters: FloatArray) -> None:
        self.likelihood, self.parameters = likelihood, parameters
        self.logs, _, ordinary, *_ = likelihood.run(parameters)[0]
        self._excess, self._rise = likelihood.excess_speed(parameters)
        self.log_prior = -_SPEED_PRECISION * self._excess**2 / 2
        self.loglik = float(self.logs.sum()) + self.log_prior
        self.jumps = float(np.sum(1 - ordinary, where=np.isfinite(likelihood.rows[:, 0])))

    def score(self) -> FloatArray:
        return np.asarray(self._scores.sum(axis=0) - _SPEED_PRECISION * self._excess * self._rise)

    def information(self) -> FloatArray:
        mean = self._scores.mean(axis=0)
        variance = self._scores.T @ self._scores - len(self._scores) * np.outer(mean, mean)
        return np.asarray(variance + _SPEED_PRECISION * np.outer(self._rise, self._rise))

    @cached_property
    def _scores(self) -> FloatArray:
        return self.likelihood.run(self.parameters, scores=True)[1]
