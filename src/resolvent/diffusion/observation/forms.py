"""Forms: how a parameter vector sets the drift and σ.

A form is called with states x, and returns a function of the parameters. That gives the law's
coefficients (3, len(x)) and their derivative in each parameter (P, 3, len(x)).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...core.types import FloatArray
from ..transition.generator import Function, sample
from .pilot import Pilot

Curves = Callable[[FloatArray], tuple[FloatArray, FloatArray]]
Form = Callable[[FloatArray], Curves]
Basis = Callable[[FloatArray], FloatArray]


@dataclass(frozen=True, kw_only=True, eq=False)
class LinearForm:
    """The drift and log σ are known functions plus weighted sums of terms.

    The parameters are the drift's weights, then those of log σ.

    Attributes:
        drift_terms: Gives (terms, len(x)).
        sigma_terms: Gives the terms and their slopes, (2, terms, len(x)).
        paced: Whether the first term of log σ, a constant, also scales the drift by its σ². It is
            then the process's speed, the one thing that very long steps leave unknown.
    """

    drift_terms: Basis
    sigma_terms: Basis
    known_drift: Function = np.zeros_like
    known_sigma: Function | float = 1.0
    paced: bool = False

    def __call__(self, x: FloatArray) -> Curves:
        drift, sigma = self.drift_terms(x), self.sigma_terms(x)
        known, cut = self._known(x), len(drift)
        design = np.zeros((cut + sigma.shape[1], 3, len(x)))
        design[:cut, 0], design[cut:, 1:] = drift, sigma.swapaxes(0, 1)

        def curves(parameters: FloatArray) -> tuple[FloatArray, FloatArray]:
            coefficients = known + (parameters @ design.reshape(-1, known.size)).reshape(3, -1)
            if not self.paced:
                return coefficients, design
            speed, directions = np.exp(2 * parameters[cut]), design.copy()
            coefficients[0] *= speed
            directions[:cut, 0] *= speed
            directions[cut, 0] = 2 * coefficients[0]
            return coefficients, directions

        return curves

    def _known(self, x: FloatArray) -> FloatArray:
        if callable(self.known_sigma):
            return sample(self.known_drift, self.known_sigma, x)
        known = np.zeros((3, len(x)))
        known[0], known[1] = self.known_drift(x), np.log(self.known_sigma)
        return known


def no_sigma_terms(x: FloatArray) -> FloatArray:
    """The `sigma_terms` of a form whose σ is known."""
    return np.zeros((2, 0, len(x)))


def no_drift_terms(x: FloatArray) -> FloatArray:
    """The `drift_terms` of a form whose drift is known."""
    return np.zeros((0, len(x)))


def fit_to_pilot(
    form: LinearForm, size: int, pilot: Pilot, x: FloatArray, visits: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The normal equations that bring a form of this `size` near the pilot's curves at x."""
    known, terms = form(x)(np.zeros(size))
    targets, weights = pilot.targets(x, visits)
    design = (terms[:, :2] * weights).reshape(size, 2 * len(x))
    return design @ design.T, design @ ((targets - known[:2]) * weights).ravel()


def as_functions(
    form: Form, parameters: FloatArray, states: FloatArray
) -> tuple[Function, Function]:
    """A rough drift and σ of one law, interpolated between rising `states`."""
    drift, log_sigma, _ = form(states)(parameters)[0]
    return partial(np.interp, xp=states, fp=drift), partial(
        np.interp, xp=states, fp=np.exp(log_sigma)
    )
