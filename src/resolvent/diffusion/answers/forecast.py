"""Where the next values will fall, from paths that each follow one plausible law."""

from dataclasses import replace

import numpy as np

from ...core.bands import band_from_draws
from ...core.estimate import Estimate
from ...core.progress import progress
from ...core.types import FloatArray
from ..numerics.integrals import (
    running_integral,
)
from ..series import Series
from .quantities import Answers

MAX_STEPS = 5_000
_LAWS, _PATHS = 200, 8000  # a 95% interval's ends are then within 2% of its half-width
_SUBSTEP = 0.15  # of the fastest relaxation time; Heun's rule then errs by under 0.5%
_MOST_SUBSTEPS = 300
_WALL_SUBSTEPS = 8  # at least, since a reflection is only right to first order
_LONGEST_SUBSTEP = 0.5  # of the fastest relaxation time: a step needing more is long forgotten
_FILTERED = 20  # the last values, from which a state that is measured with error is inferred


def forecast_band(
    answers: Answers, series: Series, steps: int, *, level: float, simultaneous: bool
) -> Estimate:
    """The mean and the band of the next values, measurement error and jumps included."""
    draws = _follow(answers, series, steps) if answers.law.resolved else _settled(answers, steps)
    # Jumps have no mean, so it is taken of paths that are held near the others.
    low, high = np.quantile(draws, [0.01, 0.99], axis=0)
    mean = np.clip(draws, 2 * low - high, 2 * high - low).mean(axis=0)
    band = band_from_draws(mean, draws, level=level, simultaneous=simultaneous)
    return replace(band, name="forecast", axes={"step": np.arange(1, steps + 1)})


def _settled(answers: Answers, steps: int) -> FloatArray:
    """Independent draws from the stationary law, for values that have no memory."""
    density = np.exp(answers.log_curves(answers.law.parameters, answers.x)[0])
    below = running_integral(answers.x, density)
    draws = np.interp((np.arange(_PATHS) + 0.5) / _PATHS, below / below[-1], answers.x)
    return np.random.default_rng(0).permuted(np.tile(draws[:, None], steps), axis=0)


def _follow(answers: Answers, series: Series, steps: int) -> FloatArray:
    paths = _Paths(answers, series)
    states, draws = _present_state(paths, series), np.empty((_PATHS, steps))
    for step in progress(range(steps), "Forecasting"):
        states = paths.advance(states, series.dt)
        draws[:, step] = states + answers.law.measurement_error * paths.normals()
    return draws


class _Paths:
    """Moves each path in its own law's ``y = ∫dx/σ``, where the noise is even.

    Beyond the data, the free fit's drift and σ stay as they are at the data's end.
    """

    def __init__(self, answers: Answers, series: Series) -> None:
        law, x = answers.law, answers.inner
        self.law, self.x, self.rng = law, x, np.random.default_rng(0)
        self.walls = np.array(law.walls) & (x[[0, -1]] == law.domain)
        parameters, width = law.sample(_LAWS), x[-1] - x[0]
        self.laws = np.arange(_PATHS) % (_PATHS // 2) % len(parameters)
        seen = x if law.family else np.clip(x, series.values.min(), series.values.max())
        log_sigma = law.log_sigma(seen, parameters)
        sigma, slope = np.exp(log_sigma), np.gradient(log_sigma, (x - x[0]) / width, axis=1) / width
        pulls = law.drift(seen, parameters) / sigma - sigma * slope / 2
        self.distances = running_integral(x, 1 / sigma)
        self.lengths = self.distances[self.laws, -1]
        even = np.linspace(0, self.distances[:, -1], len(x), axis=1)
        self.pulls, self.states = (
            np.array([np.interp(*row) for row in zip(even, self.distances, curves, strict=True)])
            for curves in (pulls, np.broadcast_to(x, pulls.shape))
        )
        visited = np.searchsorted(x[1:-1], series.values[-1000:])
        rates = np.abs(np.diff(pulls, axis=1) / np.diff(self.distances, axis=1))[:, visited]
        self.fastest = max(float(np.quantile(rates, 0.95)), 1e-6 / series.dt)

    def normals(self) -> FloatArray:
        """One for each path, in opposite pairs that share a law."""
        half = self.rng.standard_normal(_PATHS // 2)
        return np.concatenate([half, -half])

    def advance(self, states: FloatArray, dt: float) -> FloatArray:
        """The states a time dt later."""
        least = _WALL_SUBSTEPS if self.walls.any() else 1
        count = int(np.clip(np.ceil(dt * self.fastest / _SUBSTEP), least, _MOST_SUBSTEPS))
        step, y = min(dt / count, _LONGEST_SUBSTEP / self.fastest), self._distance(states)
        for _ in range(count):
            noise, pull = np.sqrt(step) * self.normals(), self._read(self.pulls, y, beyond=False)
            trial = self._reflect(y + pull * step + noise)
            pull = (pull + self._read(self.pulls, trial, beyond=False)) / 2
            y = self._reflect(y + pull * step + noise)
        states = self._read(self.states, y, beyond=True)
        jumping = np.flatnonzero(self.rng.random(_PATHS) < self.law.jump_share)
        states[jumping] += self.law.jump_scale * self.rng.standard_cauchy(len(jumping))
        walls = np.where(self.law.walls, self.law.domain, (-np.inf, np.inf))
        return np.asarray(np.clip(states, walls[0], walls[1]))

    def _distance(self, states: FloatArray) -> FloatArray:
        node = np.searchsorted(self.x[1:-1], states)
        share = (states - self.x[node]) / (self.x[node + 1] - self.x[node])
        first, second = self.distances[self.laws, node], self.distances[self.laws, node + 1]
        return np.asarray(first + share * (second - first))

    def _read(self, table: FloatArray, y: FloatArray, *, beyond: bool) -> FloatArray:
        """Each path's own row of `table` at y; past its ends, straight on or else level."""
        cells = table.shape[1] - 1
        place = y / self.lengths * cells
        node = np.clip(place, 0, cells - 1).astype(int)
        share = place - node if beyond else np.clip(place - node, 0, 1)
        first = table.take(flat := self.laws * (cells + 1) + node)
        return np.asarray(first + share * (table.take(flat + 1) - first))

    def _reflect(self, y: FloatArray) -> FloatArray:
        if self.walls[1]:
            y = self.lengths - np.abs(self.lengths - y)
        return np.abs(y) if self.walls[0] else y


def _present_state(paths: _Paths, series: Series) -> FloatArray:
    """The last value, or under measurement error a particle filter's draws of the last state."""
    error = paths.law.measurement_error
    if not error:
        return np.full(_PATHS, series.values[-1])
    values, intervals = series.values[-_FILTERED:], series.intervals[-_FILTERED:]
    states = values[0] + error * paths.normals()
    for value, interval in zip(values[1:], intervals[1:], strict=True):
        weights = np.zeros(1)
        if interval <= _FILTERED * series.dt:
            states = paths.advance(states, interval)
            weights = np.cumsum(np.exp(-(((states - value) / error) ** 2) / 2))
        if weights[-1] < 1:  # after a long gap or a jump, the value is all that is known
            states = value + error * paths.normals()
        else:
            picks = np.searchsorted(weights, (np.arange(_PATHS) + 0.5) / _PATHS * weights[-1])
            states = states[paths.rng.permutation(picks)]
    return np.asarray(states)
