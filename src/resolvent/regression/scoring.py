"""Fisher scoring for a penalised likelihood, with a secant correction and step halving."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ..core.errors import ConvergenceError
from ..core.trial import trial_values
from ..core.types import FloatArray
from .quadratic import Quadratic, solve

_MOST_ITERATIONS = 60
_MOST_HALVINGS = 8
_ADAPTING = 12  # iterations during which the prior may change; then it is held, so the search ends
_REMEMBERED = 6  # secant pairs
_NEAR = 25.0  # squared standard errors from the optimum, within which secants describe it
_STALE = 4.0  # and within which the information need not be renewed
_NOISE = 1.0  # and within which a failed step is the likelihood's own noise
_HOMING, _BRISK = 60.0, 5.0  # this near, and closing in this fast, the prior is not chosen again


class Evaluation(Protocol):
    """The likelihood at one parameter vector."""

    loglik: float
    logs: FloatArray  # each step's term, without its weight
    jumps: float  # the expected number of terms that an outlier's law explains

    def score(self) -> FloatArray: ...

    def information(self) -> FloatArray: ...


Likelihood = Callable[[FloatArray], Evaluation]
Precision = Callable[[Quadratic], FloatArray]


@dataclass(frozen=True, eq=False)
class Optimum:
    """Where scoring ended. Nearby the log-likelihood is quadratic in `information` and `linear`."""

    parameters: FloatArray
    information: FloatArray
    linear: FloatArray
    precision: FloatArray  # of the prior, whose mean is zero
    at: FloatArray  # the last point evaluated, within a fraction of a standard error
    evaluation: Evaluation
    converged: bool

    def loglik(self, parameters: FloatArray) -> FloatArray:
        """The log-likelihood's quadratic approximation at `parameters` (..., P)."""
        change = (parameters - self.at) * (
            self.linear - (parameters + self.at) @ self.information / 2
        )
        return np.asarray(self.evaluation.loglik + change.sum(axis=-1))


@trial_values()
def maximise(
    likelihood: Likelihood,
    start: FloatArray,
    choose: Precision,
    *,
    tolerance: float,
    trust_radius: FloatArray | float = np.inf,
    most_iterations: int = _MOST_ITERATIONS,
) -> Optimum:
    """The mode under the prior precision that ``choose(quadratic)`` gives.

    It stops once the next step is under `tolerance` standard errors, and takes that step.
    No step changes a parameter by more than its `trust_radius`.
    """
    theta, current = start, attempt(likelihood, start)
    if current is None:
        raise stalled()
    secants: list[tuple[FloatArray, FloatArray]] = []
    score, distance, homing = current.score(), np.inf, False
    for iteration in range(most_iterations):
        if distance > _STALE or iteration % 4 == 3:
            information = current.information()
        linear = information @ theta + score
        if not np.isfinite(linear).all():
            raise stalled()
        if iteration < _ADAPTING and not homing:
            precision = choose(Quadratic(information, linear))
        slope = score - precision @ theta
        step = _damped(_corrected(information + precision, precision, secants), slope, trust_radius)
        distance, earlier = float(step @ slope), distance
        homing = iteration > 0 and distance < min(_HOMING, earlier / _BRISK)
        state = Optimum(theta, information, linear, precision, theta, current, distance < _NOISE)
        if distance <= tolerance**2:
            return replace(state, parameters=theta + step, converged=True)
        if found := _search(likelihood, theta, step, current.loglik, precision, distance):
            step, current = found
            theta, previous, score = theta + step, score, current.score()
            near = distance < _NEAR or iteration >= _ADAPTING
            secants = [*secants[1 - _REMEMBERED :], (step, previous - score)] if near else []
        elif secants and not state.converged:
            secants = []
        else:
            return state
    return replace(state, converged=False)


def stalled() -> ConvergenceError:
    """The error to raise when the search has not converged."""
    return ConvergenceError(
        "The fit did not converge: the search for the likelihood's maximum stalled. The series "
        "may be far from the model; look for a cycle or outliers, or fit it on a scale where its "
        "noise is even, such as log(x), or log(x + 1) for counts."
    )


@trial_values()
def attempt(likelihood: Likelihood, theta: FloatArray) -> Evaluation | None:
    """The evaluation, or None at a point so wild that it overflows."""
    try:
        evaluation = likelihood(theta)
    except np.linalg.LinAlgError:
        return None
    return evaluation if np.isfinite(evaluation.loglik) else None


def _search(
    likelihood: Likelihood,
    theta: FloatArray,
    step: FloatArray,
    loglik: float,
    precision: FloatArray,
    promise: float,
) -> tuple[FloatArray, Evaluation] | None:
    for _ in range(_MOST_HALVINGS):
        trial = attempt(likelihood, theta + step)
        cost = step @ precision @ (theta + step / 2)
        if trial is not None and trial.loglik - loglik - cost > promise / 10:
            return step, trial
        step, promise = step / 2.5, promise / 2.5
    return None


def _damped(
    curvature: FloatArray, slope: FloatArray, trust_radius: FloatArray | float
) -> FloatArray:
    """Newton's step, with as much of Levenberg's damping as keeps it within the trust radius."""
    step, damping = solve(curvature, slope), 1.0
    while np.any(np.abs(step) > trust_radius):
        step = solve(curvature + damping * np.eye(len(slope)) / trust_radius**2, slope)
        damping *= 3
    return step


def _corrected(
    curvature: FloatArray, precision: FloatArray, secants: list[tuple[FloatArray, FloatArray]]
) -> FloatArray:
    """BFGS updates, since data that break the model curve differently from what it expects."""
    for step, fall in secants:
        expected, seen = curvature @ step, fall + precision @ step
        if seen @ step > 0.05 * (expected @ step):
            curvature = curvature + np.outer(seen, seen / (seen @ step))
            curvature -= np.outer(expected, expected / (expected @ step))
    return curvature
