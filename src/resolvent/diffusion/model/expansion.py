"""The transition density as a series in dt, wherever a step is short enough for that to be exact.

In the coordinate ``u = ∫dx/σ`` the drift is ``a = b/σ - σ'/2``. Let ``V = (a² + a') / 2``. By
Girsanov's formula, a step's density relative to Brownian motion's is ``exp(∫a du)`` times the mean
of ``exp(-∫V dt)`` over Brownian bridges, and the log of that mean is

    -t (V's mean along the straight path) - t² V''/12 + t³ V'²/24 - ...
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from ...core.types import BoolArray, FloatArray
from ..transition.integrals import Curve
from .landscape import NEGLIGIBLE, Landscape

_NODES = 4096
_LAST_TERMS = 3e-5  # the most that they may add to a log density; the next add under 1e-6
_REACH, _MOST_PULL = 10.0, 3.0  # of a step, and of its mean, in standard deviations
_NUDGE = 1e-3  # of a step's standard deviation, for a derivative in the drift


@dataclass(frozen=True, eq=False)
class Expansion:
    """The series for steps of one length. u is in units of √dt, and time in units of dt."""

    landscape: Landscape
    dt: float
    x: FloatArray
    u: FloatArray
    pull: FloatArray  # a

    @classmethod
    @lru_cache(maxsize=4)
    def of(cls, landscape: Landscape, dt: float) -> Self:
        """Tabulate the drift wherever the process goes."""
        x = np.unique(landscape.even_states(landscape.support(4 * NEGLIGIBLE), _NODES))
        u, noise = landscape.exact_distance(x) / np.sqrt(dt), landscape.sigma(x)
        with np.errstate(all="ignore"):
            pull = landscape.drift(x) / noise * np.sqrt(dt) - np.gradient(np.log(noise), u) / 2
        return cls(landscape, dt, x, u, pull)

    def holds(self, x: FloatArray) -> BoolArray:
        """Whether steps from x reach no wall, nor any state where the last terms matter."""
        with np.errstate(all="ignore"):  # at a long step they overflow
            small = np.abs(self._terms(self.pull)[1:]).sum(axis=0) < _LAST_TERMS
        rough = ~(small & (np.abs(self.pull) < _MOST_PULL))
        rough[[0, -1]] = True
        barriers, u = self.u[rough], np.interp(x, self.x, self.u)
        reached = barriers.searchsorted(u + _REACH, "right") - barriers.searchsorted(u - _REACH)
        return np.asarray(reached == 0)

    def log_density(self, x: FloatArray, y: FloatArray) -> FloatArray:
        """The log density of y, a step after x."""
        bridge = self._bridge(self._terms(self.pull), x, y)
        return leading_term(self.landscape, x, y, self.dt) + bridge

    def score(self, x: FloatArray, y: FloatArray, direction: Curve) -> FloatArray:
        """The derivative of `log_density` in η, for the drift ``b + η·direction``."""
        push = direction(self.x) / self.landscape.sigma(self.x) * np.sqrt(self.dt)
        eta = _NUDGE / (np.abs(push[self.holds(self.x)]).max(initial=0) or 1.0)
        more, less = (self._terms(self.pull + side * eta * push) for side in (1, -1))
        bridge = self._bridge((more - less) / (2 * eta), x, y)
        return np.asarray(self.landscape.log_ratio_change(direction, x, y) / 2 + bridge)

    def moments(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The mean and the standard deviation of a step in ``∫dx/σ``, to second order in dt."""
        slopes = np.gradient(self.pull, self.u)
        curves = self.pull, slopes, np.gradient(slopes, self.u)
        pull, slope, bend = (np.interp(x, self.x, curve) for curve in curves)
        step = np.sqrt(self.dt)
        return step * (pull * (1 + slope / 2) + bend / 4), step * (1 + slope / 2)

    def _terms(self, pull: FloatArray) -> FloatArray:
        """V and the two last terms, at the nodes."""
        potential = (pull**2 + np.gradient(pull, self.u)) / 2
        slope = np.gradient(potential, self.u)
        return np.stack([potential, -np.gradient(slope, self.u) / 12, slope**2 / 24])

    def _bridge(self, terms: FloatArray, x: FloatArray, y: FloatArray) -> FloatArray:
        """The series, by Simpson's rule along as much of the path as `holds` has seen."""
        start = np.interp(x, self.x, self.u)
        end = np.clip(np.interp(y, self.x, self.u), start - _REACH, start + _REACH)
        ends = np.interp(start, self.u, terms[0]) + np.interp(end, self.u, terms[0])
        middle = np.interp((start + end) / 2, self.u, terms[1] + terms[2] - terms[0] * 2 / 3)
        return np.asarray(middle - ends / 6)


def leading_term(landscape: Landscape, x: FloatArray, y: FloatArray, dt: float) -> FloatArray:
    """The log density of y after x, but for the mean over bridges."""
    stride = (landscape.exact_distance(y) - landscape.exact_distance(x)) / np.sqrt(dt)
    gain = landscape.log_density(y) - landscape.log_density(x)
    log_sigmas = np.log(landscape.sigma(x)) + np.log(landscape.sigma(y))
    return np.asarray((gain - stride**2 - np.log(2 * np.pi * dt) - log_sigmas) / 2)
