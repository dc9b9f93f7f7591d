"""An estimated law: what every estimator returns, and every answer is computed from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...core.types import FloatArray
from ...regression.bands import fixed_normals
from ..transition.splines import SplineBasis


@dataclass(frozen=True, kw_only=True, eq=False)
class Law:
    """Drift and log σ as cubic splines in the user's units, with their uncertainty.

    A family, or a known σ, is tabulated on many knots, so one description serves every estimator.

    Attributes:
        drift_knots: The knots of the drift's spline.
        sigma_knots: The knots of the spline of log σ.
        parameters: The drift's coefficients, then those of log σ. Both curves are linear in them.
        factor: (parameters, k). The estimate's error is ``factor @ z``, z standard normal.
        domain: The fitted range. It lies between reflecting walls.
        walls: Whether each end of `domain` is a wall that was given or that the data press against.
            Otherwise it lies a little beyond the data.
        draws: (count, parameters) from a posterior or a bootstrap, equally weighted, or None.
        rough_parameters: The fit with far less smoothing, for functionals, or None.
        rough_factor: Its `factor`.
        method: "likelihood", "bayes" or "spectral".
        family: The family's name, or None for the free fit.
        estimates: A family's parameters: name to (value, standard error).
        sigma_known: Whether σ was given.
        resolved: False if the step is so long that the data give only the stationary density. The
            error then includes a large one in the speed, which scales b and σ² together.
        measurement_error: Its standard deviation; 0 if none was found.
        measurement_error_se: The standard error of that. If none was found, 1.96 times this is
            the largest error that the data do not rule out.
        jump_share: The share of steps that are jumps.
        jump_scale: The scale of the jumps' Cauchy law.
        loglik: The log-likelihood, given the first value of each run.
        freedom: The effective number of parameters.
        steps: The number of steps in the likelihood.
        effective_draws: The effective sample size of `draws`, or None.
    """

    drift_knots: FloatArray
    sigma_knots: FloatArray
    parameters: FloatArray
    factor: FloatArray
    domain: tuple[float, float]
    walls: tuple[bool, bool] = (False, False)
    draws: FloatArray | None = None
    rough_parameters: FloatArray | None = None
    rough_factor: FloatArray | None = None
    method: str = "likelihood"
    family: str | None = None
    estimates: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    sigma_known: bool = False
    resolved: bool = True
    measurement_error: float = 0.0
    measurement_error_se: float = 0.0
    jump_share: float = 0.0
    jump_scale: float = 0.0
    loglik: float | None = None
    freedom: float | None = None
    steps: int = 0
    effective_draws: float | None = None

    def drift(self, x: ArrayLike, parameters: FloatArray | None = None) -> FloatArray:
        """b at x for `parameters` (..., P), by default the estimate: (..., *x.shape).

        ``drift(x, factor.T)`` is the drift's own error factor, transposed.
        """
        return self._bases[0].evaluate(self._split(parameters)[0], x)

    def log_sigma(self, x: ArrayLike, parameters: FloatArray | None = None) -> FloatArray:
        """log σ at x, with the shapes of `drift`."""
        return self._bases[1].evaluate(self._split(parameters)[1], x)

    def sigma(self, x: ArrayLike) -> FloatArray:
        """The estimated σ at x."""
        return np.asarray(np.exp(self.log_sigma(x)))

    def sample(self, count: int) -> FloatArray:
        """Up to `count` plausible parameter vectors, the same on every call.

        They are `draws` if there are any. Otherwise they are Gaussian, except that an error in
        the level of log σ rescales the drift exactly as a change of speed does.
        """
        if self.draws is not None:
            return self.draws[:count]
        errors = fixed_normals(count, self.factor.shape[1]) @ self.factor.T
        (drift, log_sigma), (drift_errors, sigma_errors) = self._split(None), self._split(errors)
        speed = 0.0 if self.resolved else 2 * sigma_errors.mean(axis=1, keepdims=True)
        drifts = (drift * (1 - speed) + drift_errors) * np.exp(speed)
        return np.hstack([drifts, log_sigma + sigma_errors])

    def to_state(self) -> dict[str, Any]:
        """The attributes by name, as arrays and plain values."""
        return {item.name: getattr(self, item.name) for item in fields(self)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The law that gave `state`."""
        estimates = {name: tuple(pair) for name, pair in state["estimates"].items()}
        pairs = {"domain": tuple(state["domain"]), "walls": tuple(state["walls"])}
        return cls(**{**state, **pairs, "estimates": estimates})

    @cached_property
    def _bases(self) -> tuple[SplineBasis, SplineBasis]:
        return SplineBasis(self.drift_knots), SplineBasis(self.sigma_knots)

    def _split(self, parameters: FloatArray | None) -> tuple[FloatArray, FloatArray]:
        parameters = self.parameters if parameters is None else parameters
        cut = self._bases[0].size
        return parameters[..., :cut], parameters[..., cut:]
