"""Smoothing parameters by marginal likelihood, for every penalised fit.

Penalties are diagonal, so that the prior precision of θ is ``smoothing @ penalties``. A difference
penalty is diagonal in the basis of `difference_basis`, and penalties may overlap.

The updates are those of Wood and Fasiolo (2017), Biometrics 73, 1071-1081.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..core.types import FloatArray
from .quadratic import Quadratic

# A term penalised this many times more, or less, than the data weigh it has reached its limit.
_RANGE = 1e8
_LONGEST_LOG_STEP = 3.0
_LARGEST_STEP_MULTIPLIER = 8.0

Fitted = TypeVar("Fitted")


@dataclass(frozen=True, kw_only=True, eq=False)
class PenalisedFit:
    """The Gaussian posterior of the coefficients. Leading axes are separate problems."""

    coefficients: FloatArray  # (..., k)
    covariance: FloatArray  # (..., k, k): the inverse of the information plus the prior precision
    smoothing: FloatArray  # (..., m)
    precision: FloatArray  # (..., k): of the prior; 0 where a coefficient is unpenalised

    @property
    def freedom(self) -> FloatArray:
        """Each coefficient's effective degrees of freedom, from 0 (shrunk away) to 1 (free)."""
        return np.asarray(1 - self.precision * np.linalg.diagonal(self.covariance))

    def log_evidence(self, linear: FloatArray) -> FloatArray:
        """The log marginal likelihood, less the log-likelihood at θ = 0.

        It compares fits that have the same unpenalised coefficients.
        """
        prior = np.log(np.where(self.precision > 0, self.precision, 1)).sum(axis=-1)
        posterior = np.linalg.slogdet(self.covariance)[1]
        return np.asarray(((linear * self.coefficients).sum(axis=-1) + prior + posterior) / 2)


def difference_basis(size: int, order: int) -> FloatArray:
    """Columns T such that the `order`-th differences of ``T @ θ`` are ``θ[order:]``.

    The first `order` columns span the polynomials that the penalty leaves free.

    >>> np.allclose(np.diff(difference_basis(6, 2), 2, axis=0), np.eye(6)[2:])
    True
    """
    free = np.linalg.qr(np.vander(np.linspace(-1, 1, size), order, increasing=True))[0]
    return np.hstack([free, np.linalg.pinv(np.diff(np.eye(size), order, axis=0))])


def solve_penalised(
    likelihood: Quadratic, penalties: FloatArray, smoothing: FloatArray
) -> PenalisedFit:
    """The fit at given smoothing parameters. Shapes are as in `choose_smoothing`."""
    precision = smoothing @ penalties
    system = likelihood.information + precision[..., None] * np.eye(penalties.shape[-1])
    covariance = np.linalg.inv(system)
    coefficients = (covariance @ likelihood.linear[..., None])[..., 0]
    return PenalisedFit(
        coefficients=coefficients, covariance=covariance, smoothing=smoothing, precision=precision
    )


def choose_smoothing(
    likelihood: Quadratic,
    penalties: FloatArray,
    *,
    start: FloatArray | None = None,
    tolerance: float = 1e-2,
) -> PenalisedFit:
    """The fit whose smoothing parameters maximise the marginal likelihood.

    Args:
        penalties: (m, k), not negative: row j is the diagonal of the j-th penalty.
        start: Smoothing parameters (..., m) to begin from, such as an earlier call's.
        tolerance: As in `tune`.
    """
    data_weight = np.linalg.diagonal(likelihood.information) @ (penalties > 0).T
    neutral = np.maximum(data_weight, np.finfo(float).eps) / penalties.sum(axis=1)
    neutral = np.broadcast_to(neutral, (*likelihood.linear.shape[:-1], len(penalties)))

    def evaluate(smoothing: FloatArray) -> tuple[PenalisedFit, FloatArray, FloatArray]:
        fit = solve_penalised(likelihood, penalties, smoothing)
        share = fit.freedom / np.where(fit.precision > 0, fit.precision, np.inf)
        return (
            fit,
            smoothing * (share @ penalties.T),
            smoothing * (fit.coefficients**2 @ penalties.T),
        )

    bounds = neutral / _RANGE, neutral * _RANGE
    return tune(evaluate, neutral / 100 if start is None else start, bounds, tolerance=tolerance)


def tune(
    evaluate: Callable[[FloatArray], tuple[Fitted, FloatArray, FloatArray]],
    start: FloatArray,
    bounds: tuple[FloatArray, FloatArray],
    *,
    tolerance: float = 0.0,
    most_updates: int = 200,
    accelerated: bool = True,
) -> Fitted:
    """Climb the marginal likelihood by the updates ``λ ← λ · freedom / roughness``.

    `evaluate(λ)` gives the fit and, for each penalty, its effective degrees of freedom and its
    roughness ``λ θ'Sθ``. Half their difference is the log marginal likelihood's slope in log λ, and
    the climb stops once no slope exceeds `tolerance`.
    """
    smoothing, multiplier, previous = start, np.ones(start.shape), np.zeros(start.shape)
    for _ in range(most_updates + 1):
        smoothing = np.clip(smoothing, *bounds)
        fit, *sums = evaluate(smoothing)
        freedom, roughness = np.maximum(sums, 1e-12)
        step = np.log(freedom / roughness)
        blocked = (smoothing <= bounds[0]) & (step < 0)
        # A term that is nearly shrunk away has a flat slope even while it should grow back.
        moving = (np.abs(freedom - roughness) > 2 * tolerance) | (step < -0.5) & (freedom > 1e-6)
        unsettled = (moving & ~blocked).any(axis=-1, keepdims=True)
        if not unsettled.any():
            break
        # The plain update creeps toward an infinite penalty: lengthen steps that keep their sign.
        longer = np.minimum(1.5 * multiplier, _LARGEST_STEP_MULTIPLIER)
        multiplier, previous = np.where(step * previous > 0, longer, 1), step
        if accelerated:
            step = np.clip(multiplier * step, -_LONGEST_LOG_STEP, _LONGEST_LOG_STEP)
        smoothing = smoothing * np.exp(step * unsettled)
    return fit
