"""Where the next values will fall, from paths that each follow one plausible law."""

from dataclasses import replace

import numpy as np

from ..core.bands import band_from_draws
from ..core.estimate import Estimate
from ..core.progress import progress
from ..core.types import FloatArray
from .answers import Answers, running_integral
from .series import Series

MAX_STEPS = 5_000
_LAWS, _PATHS = 400, 8000  # a 95% interval's ends are then within 2% of its half-width
_SUBSTEP = 0.15  # of the fastest relaxation time; Heun's rule then errs by under 0.5%
_MOST_SUBSTEPS = 100
_FILTERED = 20  # the last values, from which a state that is measured with error is inferred


def forecast_band(
    answers: Answers, series: Series, steps: int, *, level: float, simultaneous: bool
) -> Estimate:
    """The mean and the band of the next values, measurement error and jumps included."""
    law, paths = answers.law, _Paths(answers)
    states = _present_state(paths, series)
    draws = np.empty((_PATHS, steps))
    for step in progress(range(steps), "Forecasting"):
        states = paths.advance(states, series.dt)
        draws[:, step] = states + law.measurement_error * paths.normals()
    # Jumps have no mean, so it is taken of paths that are held near the fitted range.
    lower, upper = law.domain
    mean = np.clip(draws, 3 * lower - 2 * upper, 3 * upper - 2 * lower).mean(axis=0)
    band = band_from_draws(mean, draws, level=level, simultaneous=simultaneous)
    return replace(band, name="forecast", axes={"step": np.arange(1, steps + 1)})


class _Paths:
    """Moves each path in its own law's ``y = ∫dx/σ``, where the noise is even.

    Past an end of the fitted range that is no wall, the drift and σ stay as they are at that end.
    """

    def __init__(self, answers: Answers) -> None:
        law, x = answers.law, answers.x
        self.law, self.rng = law, np.random.default_rng(0)
        parameters = law.sample(_LAWS)
        log_sigma = law.log_sigma(x, parameters)
        sigma, width = np.exp(log_sigma), x[-1] - x[0]
        slope = np.gradient(log_sigma, (x - x[0]) / width, axis=1) / width
        pulls, distances = (
            law.drift(x, parameters) / sigma - sigma * slope / 2,
            running_integral(x, 1 / sigma),
        )
        even = np.linspace(0, distances[:, -1], len(x), axis=1)
        self.x, self.distances, self.lengths = x, distances, distances[:, -1]
        self.pulls, self.states = (
            np.array([np.interp(*row) for row in zip(even, distances, curves, strict=True)])
            for curves in (pulls, np.broadcast_to(x, pulls.shape))
        )
        self.laws = np.arange(_PATHS) % (_PATHS // 2) % len(parameters)
        rates = np.abs(np.diff(self.pulls, axis=1)) / even[:, 1:2]
        self.fastest = float(np.quantile(rates, 0.9))

    def normals(self) -> FloatArray:
        """One for each path, in opposite pairs that share a law."""
        half = self.rng.standard_normal(_PATHS // 2)
        return np.concatenate([half, -half])

    def advance(self, states: FloatArray, dt: float) -> FloatArray:
        """The states a time dt later."""
        count = int(np.clip(np.ceil(dt * self.fastest / _SUBSTEP), 1, _MOST_SUBSTEPS))
        count = max(count, 8 * any(self.law.walls))  # a reflection is only right to first order
        step, y = min(dt / count, 1 / max(self.fastest, 1e-300)), self._distance(states)
        for _ in range(count):
            noise, pull = np.sqrt(step) * self.normals(), self._read(self.pulls, y, beyond=False)
            trial = self._reflect(y + pull * step + noise)
            pull = (pull + self._read(self.pulls, trial, beyond=False)) / 2
            y = self._reflect(y + pull * step + noise)
        states = self._read(self.states, y, beyond=True)
        jumping = np.flatnonzero(self.rng.random(_PATHS) < self.law.jump_share)
        states[jumping] += self.law.jump_scale * self.rng.standard_cauchy(len(jumping))
        walls = np.where(self.law.walls, self.law.domain, (-np.inf, np.inf))
        return np.clip(states, walls[0], walls[1])

    def _distance(self, states: FloatArray) -> FloatArray:
        node = np.clip(np.searchsorted(self.x, states) - 1, 0, len(self.x) - 2)
        share = (states - self.x[node]) / (self.x[node + 1] - self.x[node])
        first, second = self.distances[self.laws, node], self.distances[self.laws, node + 1]
        return np.asarray(first + share * (second - first))

    def _read(self, table: FloatArray, y: FloatArray, *, beyond: bool) -> FloatArray:
        cells = table.shape[1] - 1
        place = y / self.lengths[self.laws] * cells
        node = np.clip(place, 0, cells - 1).astype(int)
        share = place - node if beyond else np.clip(place - node, 0, 1)
        first = table.take(flat := self.laws * (cells + 1) + node)
        return np.asarray(first + share * (table.take(flat + 1) - first))

    def _reflect(self, y: FloatArray) -> FloatArray:
        if self.law.walls[1]:
            y = self.lengths[self.laws] - np.abs(self.lengths[self.laws] - y)
        return np.abs(y) if self.law.walls[0] else y


def _present_state(paths: _Paths, series: Series) -> FloatArray:
    """The last value, or under measurement error a particle filter's draws of the last state."""
    error = paths.law.measurement_error
    if not error:
        return np.full(_PATHS, series.values[-1])
    values, intervals = series.values[-_FILTERED:], series.intervals[-_FILTERED:]
    states = values[0] + error * paths.normals()
    for value, interval in zip(values[1:], intervals[1:], strict=True):
        fresh = value + error * paths.normals()
        if interval > _FILTERED * series.dt:
            states = fresh
            continue
        states = paths.advance(states, interval)
        weights = np.cumsum(np.exp(-(((states - value) / error) ** 2) / 2))
        if weights[-1] < 1:  # no path came near the value
            states = fresh
            continue
        picks = np.searchsorted(weights, (np.arange(_PATHS) + 0.5) / _PATHS * weights[-1])
        states = states[paths.rng.permutation(picks)]
    return np.asarray(states)
