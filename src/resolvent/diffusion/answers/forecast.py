"""Where the next values will fall, from paths that each follow one plausible law."""

import numpy as np

from ...core.continuation import forecast_axis
from ...core.estimate import Estimate
from ...core.progress import progress
from ...core.types import FloatArray
from ...regression.bands import band
from ...regression.posterior import Posterior
from ..observation.series import Series
from ..transition.integrals import running_integral
from .quantities import Answers

MAX_STEPS = 5_000
_LAWS, _PATHS = 200, 8000  # a 95% interval's ends are then within 2% of its half-width
_SUBSTEP = 0.15  # of the fastest relaxation time; Heun's rule then errs by under 0.5%
_MOST_SUBSTEPS = 300
_WALL_SUBSTEPS = 8  # at least, since a reflection is only right to first order
_LONGEST_SUBSTEP = 0.5  # of the fastest relaxation time: a step needing more is long forgotten
_VISITS = 500  # the last values, at which the fastest relaxation is sought
_FILTERED = 20  # the last values, from which a state that is measured with error is inferred


def forecast_band(
    answers: Answers, series: Series, steps: int, *, level: float, simultaneous: bool
) -> Estimate:
    """The mean and the band of the next values, measurement error and jumps included."""
    draws = _follow(answers, series, steps) if answers.law.resolved else _settled(answers, steps)
    held = draws
    if answers.law.jump_share:  # jumps have no mean, so it is taken of paths held near the others
        low, high = np.quantile(draws, [0.01, 0.99], axis=0)
        held = np.clip(draws, 2 * low - high, 2 * high - low)
    mean = held.mean(axis=0)
    axes = forecast_axis(series.labels, series.cadence, steps)
    return band(
        Posterior(value=mean, draws=draws),
        level=level,
        simultaneous=simultaneous,
        name="forecast",
        axes=axes,
    )


def _settled(answers: Answers, steps: int) -> FloatArray:
    """Independent draws from the stationary law, for values that have no memory."""
    density = np.exp(answers.log_curves(answers.law.parameters, answers.x)[0])
    below = running_integral(answers.x, density)
    draws = np.interp((np.arange(_PATHS) + 0.5) / _PATHS, below / below[-1], answers.x)
    return np.random.default_rng(0).permuted(np.tile(draws[:, None], steps), axis=0)


def _follow(answers: Answers, series: Series, steps: int) -> FloatArray:
    paths, error = _Paths(answers, series), answers.law.measurement_error
    places, draws = paths.locate(_present_state(paths, series)), np.empty((steps, _PATHS))
    for step in progress(range(steps), "Forecasting"):
        places, states = paths.advance(places, series.dt)
        draws[step] = (states + error * paths.normals() if error else states).ravel()
    return draws.T


class _Lines:
    """A curve for each law, straight within each cell. The first and last cells have no end."""

    def __init__(self, values: FloatArray) -> None:
        laws, nodes = values.shape
        self.slopes = np.diff(values)
        self.intercepts = values[:, :-1] - self.slopes * np.arange(nodes - 1)
        self.firsts, self.last = np.arange(laws) * (nodes - 1), nodes - 2

    def __call__(self, places: FloatArray) -> FloatArray:
        cells = places.clip(0, self.last).astype(np.intp) + self.firsts
        return np.asarray(self.intercepts.take(cells) + self.slopes.take(cells) * places)


class _Paths:
    """Moves paths (_PATHS / _LAWS, _LAWS) in each law's own ``∫dx/σ``, where the noise is even.

    A path's *place* is that coordinate, counted in cells. Beyond the data, the free fit's drift and
    σ stay as they are at the data's end.
    """

    def __init__(self, answers: Answers, series: Series) -> None:
        law, x = answers.law, answers.inner[::2]
        self.law, self.x, self.rng = law, x, np.random.default_rng(0)
        self.walls, self.cells = np.array(law.walls) & (x[[0, -1]] == law.domain), len(x) - 1
        parameters, width = np.resize(law.sample(_LAWS), (_LAWS, len(law.parameters))), np.ptp(x)
        seen = x if law.family else np.clip(x, series.values.min(), series.values.max())
        log_sigma = law.log_sigma(seen, parameters)
        sigma, slope = np.exp(log_sigma), np.gradient(log_sigma, (x - x[0]) / width, axis=1) / width
        pulls = law.drift(seen, parameters) / sigma - sigma * slope / 2
        distances = running_integral(x, 1 / sigma)
        self.noise = self.cells / distances[:, -1]
        places = distances * self.noise[:, None]
        pulls, states = _resampled(places, pulls * self.noise[:, None], x + 0 * pulls)
        pulls[:, [0, -1]] = pulls[:, [1, -2]]
        self.pulls, self.states, self.places = _Lines(pulls), _Lines(states), _Lines(places)
        visited = np.searchsorted(x[1:-1], series.values[-_VISITS:])
        rates = np.abs(self.pulls.slopes[::10, visited])
        self.fastest = max(float(np.quantile(rates, 0.95)), 1e-6 / series.dt)

    def normals(self) -> FloatArray:
        """One for each path, in opposite pairs that share a law."""
        half = self.rng.standard_normal((_PATHS // _LAWS // 2, _LAWS))
        return np.concatenate([half, -half])

    def locate(self, states: FloatArray) -> FloatArray:
        """The places of `states`."""
        node = np.searchsorted(self.x[1:-1], states)
        return self.places(node + (states - self.x[node]) / (self.x[node + 1] - self.x[node]))

    def advance(self, places: FloatArray, dt: float) -> tuple[FloatArray, FloatArray]:
        """The places and the states a time dt later, by Heun's rule."""
        least = _WALL_SUBSTEPS if self.walls.any() else 1
        count = int(np.clip(np.ceil(dt * self.fastest / _SUBSTEP), least, _MOST_SUBSTEPS))
        step = min(dt / count, _LONGEST_SUBSTEP / self.fastest)
        for _ in range(count):
            kicked, pull = places + np.sqrt(step) * self.noise * self.normals(), self.pulls(places)
            pull += self.pulls(self._reflect(kicked + pull * step))
            places = self._reflect(kicked + pull * (step / 2))
        states, law = self.states(places), self.law
        if jumps := self.rng.binomial(_PATHS, law.jump_share):
            jumping = self.rng.choice(_PATHS, jumps, replace=False)
            states.flat[jumping] += law.jump_scale * self.rng.standard_cauchy(jumps)
        states = states.clip(*np.where(law.walls, law.domain, (-np.inf, np.inf)))
        return self.locate(states) if jumps else places, states

    def _reflect(self, places: FloatArray) -> FloatArray:
        if self.walls[1]:
            places = self.cells - np.abs(self.cells - places)
        return np.abs(places) if self.walls[0] else places


def _resampled(places: FloatArray, *curves: FloatArray) -> list[FloatArray]:
    """Each row of each curve, moved from its own rising `places` to 0, 1, 2, ..."""
    apart = np.arange(places.size, dtype=float).reshape(places.shape)
    end_to_end = (places + apart[:, :1]).ravel()
    return [np.interp(apart, end_to_end, curve.ravel()) for curve in curves]


def _present_state(paths: _Paths, series: Series) -> FloatArray:
    """The last value, or under measurement error a particle filter's draws of the last state."""
    error, count = paths.law.measurement_error, _FILTERED if paths.law.measurement_error else 1
    values, intervals = series.values[-count:], series.intervals[-count:]
    states = values[0] + error * paths.normals()
    for value, interval in zip(values[1:], intervals[1:], strict=True):
        weights = np.zeros(1)
        if interval <= _FILTERED * series.dt:
            _, states = paths.advance(paths.locate(states), interval)
            weights = np.cumsum(np.exp(-(((states - value) / error) ** 2) / 2))
        if weights[-1] < 1:  # after a long gap or a jump, the value is all that is known
            states = value + error * paths.normals()
        else:
            picks = np.searchsorted(weights, (np.arange(_PATHS) + 0.5) / _PATHS * weights[-1])
            states = states.take(paths.rng.permutation(picks).reshape(states.shape))
    return np.asarray(states)
