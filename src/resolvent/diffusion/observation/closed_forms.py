"""The transition densities that are known in closed form, and the likelihood built on one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import exprel, ive

from ...core.types import FloatArray
from ..transition.steps import Steps

_DEBYE = 12.0  # from this size of the order and the argument, the series errs by under 1e-5
_NUDGE = 1e-6  # the parameters are scaled to be near 1


def ornstein_uhlenbeck(steps: Steps, intercept: float, slope: float, sigma: float) -> FloatArray:
    """Log densities for the drift ``intercept + slope·x`` and constant σ."""
    t = _durations(steps)
    mean = steps.start + (intercept + slope * steps.start) * t * exprel(slope * t)
    variance = sigma**2 * t * exprel(2 * slope * t)
    return np.asarray(-((steps.end - mean) ** 2 / variance + np.log(2 * np.pi * variance)) / 2)


def geometric(steps: Steps, intercept: float, slope: float, sigma: float) -> FloatArray:
    """For the drift ``slope·x``, whose intercept is 0, and noise ``sigma·x``."""
    logs = Steps(np.log(steps.start), np.log(steps.end), steps.duration, steps.weight)
    return np.asarray(ornstein_uhlenbeck(logs, slope - sigma**2 / 2, 0, sigma) - logs.end)


def square_root(steps: Steps, intercept: float, slope: float, sigma: float) -> FloatArray:
    """For the drift ``intercept + slope·x`` and noise ``sigma·√x``: a noncentral chi-square."""
    t, order = _durations(steps), 2 * intercept / sigma**2 - 1
    if order <= -1:
        return np.full(len(steps), -np.inf)
    scale = 2 / (sigma**2 * t * exprel(slope * t))
    u, v = np.sqrt(scale * steps.start * np.exp(slope * t)), np.sqrt(scale * steps.end)
    bessel = _log_scaled_bessel(order, 2 * u * v)
    return np.asarray(np.log(scale) + bessel + order * np.log(v / u) - (u - v) ** 2)


def _log_scaled_bessel(order: float, z: FloatArray) -> FloatArray:
    """``log(I(z) exp(-z))``: by Debye's series where that is exact enough, being far quicker."""
    size = np.maximum(np.sqrt(order**2 + z * z), _DEBYE)
    t, inverse = (order / size) ** 2, 1 / size
    third = (30375 + t * (-369603 + t * (765765 - 425425 * t))) / 414720
    second = (81 + t * (385 * t - 462)) / 1152
    series = 1 + inverse * ((3 - 5 * t) / 24 + inverse * (second + inverse * third))
    logs = order**2 / (size + z) + abs(order) * np.log(z / (abs(order) + size))
    logs += np.log(series * np.sqrt(inverse / (2 * np.pi)))
    small = size == _DEBYE
    logs[small] = np.log(ive(order, z[small]))
    return np.asarray(logs)


def _durations(steps: Steps) -> FloatArray:
    """Just one, if all are equal."""
    return steps.duration if (steps.duration != steps.duration[0]).any() else steps.duration[:1]


@dataclass(frozen=True, eq=False)
class ClosedLikelihood:
    """The likelihood whose terms are ``log_densities(parameters)``, each seen `weight` times."""

    log_densities: Callable[[FloatArray], FloatArray]
    weight: FloatArray

    def __call__(self, parameters: FloatArray) -> "ClosedEvaluation":
        return ClosedEvaluation(self, parameters)


class ClosedEvaluation:
    """That likelihood at one parameter vector. Its derivatives are finite differences."""

    def __init__(self, likelihood: ClosedLikelihood, parameters: FloatArray) -> None:
        self.likelihood, self.parameters = likelihood, parameters
        self.logs, self.jumps = likelihood.log_densities(parameters), 0.0
        self.loglik = float(likelihood.weight @ self.logs)

    def score(self) -> FloatArray:
        return np.asarray(self._scores @ self.likelihood.weight)

    def information(self) -> FloatArray:
        return np.asarray(self._scores * self.likelihood.weight @ self._scores.T)

    @cached_property
    def _scores(self) -> FloatArray:
        nudged = self.parameters + _NUDGE * np.eye(len(self.parameters))
        return np.stack([self.likelihood.log_densities(at) - self.logs for at in nudged]) / _NUDGE
