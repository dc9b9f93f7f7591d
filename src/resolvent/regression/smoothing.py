"""Smoothing parameters by marginal likelihood, for every penalised fit.

A fit hands over the quadratic form of its log-likelihood, ``r·θ − θ·Hθ/2``: for least squares
``H = X'X/σ²`` and ``r = X'y/σ²``; in Fisher scoring H is the information and ``r = Hθ + score``.
Penalties are diagonal, so that the prior precision of θ is ``smoothing @ penalties``. A difference
penalty is diagonal in the basis of `difference_basis`, and penalties may overlap.

The updates are those of Wood and Fasiolo (2017), Biometrics 73, 1071-1081.
"""

from dataclasses import dataclass

import numpy as np

from ..core.types import FloatArray

# A term penalised this many times more, or less, than the data weigh it has reached its limit.
_REACH = 1e8
_MOST_ITERATIONS = 200
_LONGEST_LOG_STEP = 3.0
_GREATEST_HASTE = 8.0


@dataclass(frozen=True, kw_only=True, eq=False)
class PenalisedFit:
    """The Gaussian posterior of the coefficients. Leading axes are separate problems."""

    coefficients: FloatArray  # (..., k)
    covariance: FloatArray  # (..., k, k): the inverse of H plus the prior precision
    smoothing: FloatArray  # (..., m)
    precision: FloatArray  # (..., k): of the prior; 0 where a coefficient is unpenalised

    @property
    def freedom(self) -> FloatArray:
        """Each coefficient's effective degrees of freedom, from 0 (shrunk away) to 1 (free)."""
        return np.asarray(1 - self.precision * np.linalg.diagonal(self.covariance))

    def log_evidence(self, right: FloatArray) -> FloatArray:
        """The log marginal likelihood, less the log-likelihood at θ = 0.

        It compares fits that have the same unpenalised coefficients.
        """
        prior = np.log(np.where(self.precision > 0, self.precision, 1)).sum(axis=-1)
        posterior = np.linalg.slogdet(self.covariance)[1]
        return np.asarray(((right * self.coefficients).sum(axis=-1) + prior + posterior) / 2)


def difference_basis(size: int, order: int) -> FloatArray:
    """Columns T such that the `order`-th differences of ``T @ θ`` are ``θ[order:]``.

    The first `order` columns span the polynomials that the penalty leaves free.

    >>> np.allclose(np.diff(difference_basis(6, 2), 2, axis=0), np.eye(6)[2:])
    True
    """
    free = np.linalg.qr(np.vander(np.linspace(-1, 1, size), order, increasing=True))[0]
    return np.hstack([free, np.linalg.pinv(np.diff(np.eye(size), order, axis=0))])


def solve_penalised(
    information: FloatArray, right: FloatArray, penalties: FloatArray, smoothing: FloatArray
) -> PenalisedFit:
    """The fit at given smoothing parameters. Shapes are as in `choose_smoothing`."""
    precision = smoothing @ penalties
    system = information + precision[..., None] * np.eye(penalties.shape[-1])
    covariance = np.linalg.inv(system)
    coefficients = (covariance @ right[..., None])[..., 0]
    return PenalisedFit(
        coefficients=coefficients, covariance=covariance, smoothing=smoothing, precision=precision
    )


def choose_smoothing(
    information: FloatArray,
    right: FloatArray,
    penalties: FloatArray,
    *,
    start: FloatArray | None = None,
    tolerance: float = 1e-2,
) -> PenalisedFit:
    """The fit whose smoothing parameters maximise the marginal likelihood.

    Args:
        information: H, (..., k, k).
        right: r, (..., k).
        penalties: (m, k), not negative: row j is the diagonal of the j-th penalty.
        start: Smoothing parameters (..., m) to begin from, such as an earlier call's.
        tolerance: Stop once no smoothing parameter could change the log marginal likelihood by
            more than this when multiplied by e.
    """
    data_weight = np.linalg.diagonal(information) @ (penalties > 0).T
    neutral = np.maximum(data_weight, np.finfo(float).eps) / penalties.sum(axis=1)
    neutral = np.broadcast_to(neutral, (*right.shape[:-1], len(penalties)))
    smoothing = neutral / 100 if start is None else start
    haste, previous = np.ones(neutral.shape), np.zeros(neutral.shape)
    for _ in range(_MOST_ITERATIONS):
        smoothing = np.clip(smoothing, neutral / _REACH, neutral * _REACH)
        fit = solve_penalised(information, right, penalties, smoothing)
        freedom, roughness = _freedom_and_roughness(fit, penalties)
        step = np.log(freedom / roughness)
        blocked = (smoothing <= neutral / _REACH) & (step < 0)
        # A term that is nearly shrunk away has a flat slope even while it should grow back.
        moving = (np.abs(freedom - roughness) > 2 * tolerance) | (step < -0.5) & (freedom > 1e-6)
        unsettled = (moving & ~blocked).any(axis=-1, keepdims=True)
        if not unsettled.any():
            break
        # The plain update creeps toward an infinite penalty: lengthen steps that keep their sign.
        haste = np.where(step * previous > 0, np.minimum(1.5 * haste, _GREATEST_HASTE), 1)
        previous = step
        step = np.clip(haste * step, -_LONGEST_LOG_STEP, _LONGEST_LOG_STEP)
        smoothing = smoothing * np.exp(step * unsettled)
    return fit


def _freedom_and_roughness(fit: PenalisedFit, penalties: FloatArray) -> tuple[FloatArray, ...]:
    """Half their difference is the log marginal likelihood's slope in each log smoothing."""
    share = fit.freedom / np.where(fit.precision > 0, fit.precision, np.inf)
    freedom = fit.smoothing * (share @ penalties.T)
    roughness = fit.smoothing * (fit.coefficients**2 @ penalties.T)
    return np.maximum(freedom, 1e-12), np.maximum(roughness, 1e-12)
