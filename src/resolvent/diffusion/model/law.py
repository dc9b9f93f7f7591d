"""An estimated law: what every estimator returns, and every answer is computed from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...core.state import stored
from ...core.types import FloatArray
from ...regression.bands import fixed_normals
from ...regression.posterior import Posterior
from ...regression.terms import Design, Term
from ..transition.generator import Function
from ..transition.splines import SplineBasis

MIGRATED = "saved in format 1"  # in a posterior's route


@stored("diffusion law")
@dataclass(frozen=True, kw_only=True, eq=False)
class Law:
    """Drift and log σ as cubic splines in the user's units, with their uncertainty.

    A family, or a known σ, is tabulated on many knots, so one description serves every estimator.

    Attributes:
        drift_knots: The knots of the drift's spline.
        sigma_knots: The knots of the spline of log σ.
        posterior: Of the drift's coefficients, then those of log σ. Both curves are linear in them.
        rough: The same about the fit with far less smoothing, for functionals; or None.
        domain: The fitted range. It lies between reflecting walls.
        walls: Whether each end of `domain` is a wall that was given or that the data press against.
            Otherwise it lies a little beyond the data.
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
        effective_draws: The effective sample size of the posterior's draws, or None.
    """

    drift_knots: FloatArray
    sigma_knots: FloatArray
    posterior: Posterior
    rough: Posterior | None = None
    domain: tuple[float, float]
    walls: tuple[bool, bool] = (False, False)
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

    @property
    def parameters(self) -> FloatArray:
        """The estimate."""
        return self.posterior.value

    def drift(self, x: ArrayLike, parameters: FloatArray | None = None) -> FloatArray:
        """b at x for `parameters` (..., P), by default the estimate: (..., *x.shape)."""
        return self._bases[0].evaluate(self._split(parameters)[0], x)

    def log_sigma(self, x: ArrayLike, parameters: FloatArray | None = None) -> FloatArray:
        """log σ at x, with the shapes of `drift`."""
        return self._bases[1].evaluate(self._split(parameters)[1], x)

    def sigma(self, x: ArrayLike) -> FloatArray:
        """The estimated σ at x."""
        return np.asarray(np.exp(self.log_sigma(x)))

    def sample(self, count: int) -> FloatArray:
        """Up to `count` plausible parameter vectors, the same on every call.

        They are the posterior's draws if it has any. Otherwise they are Gaussian, but an error in
        the level of log σ rescales the drift exactly as a change of speed does.
        """
        if self.posterior.draws is not None:
            return self.posterior.draws[:count]
        factor = np.asarray(self.posterior.factor)
        errors = fixed_normals(count, factor.shape[1]) @ factor.T
        (drift, log_sigma), (drift_errors, sigma_errors) = self._split(None), self._split(errors)
        speed = 0.0 if self.resolved else 2 * sigma_errors.mean(axis=1, keepdims=True)
        drifts = (drift * (1 - speed) + drift_errors) * np.exp(speed)
        return np.hstack([drifts, log_sigma + sigma_errors])

    def parameters_of(self, drift: Function, log_sigma: Function) -> FloatArray:
        """The parameters whose splines pass through these two curves."""
        pairs = zip(self._bases, (drift, log_sigma), strict=True)
        return np.concatenate(
            [basis.interpolate(np.asarray(curve(basis.sites()))) for basis, curve in pairs]
        )

    @cached_property
    def _bases(self) -> tuple[SplineBasis, SplineBasis]:
        return SplineBasis(self.drift_knots), SplineBasis(self.sigma_knots)

    @cached_property
    def _design(self) -> Design:
        return Design([Term("drift", self._bases[0].size), Term("log sigma", self._bases[1].size)])

    def _split(self, parameters: FloatArray | None) -> tuple[FloatArray, FloatArray]:
        parameters = self.parameters if parameters is None else parameters
        return parameters[..., self._design["drift"]], parameters[..., self._design["log sigma"]]
