"""A functional autoregression as a known law."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import DataError
from ...core.limits import MAX_VALUES, check_limit
from ...core.options import check_count
from ...core.types import FloatArray, Seed
from ...core.words import counted, printable
from ...regression.posterior import covariance_factor
from ...stats.arguments import finite

_FORGOTTEN = 1e-6  # what is left of its start when a simulation begins to be kept
_LONGEST_WARM_UP = 20_000
_UNDERFLOW = 1e-300  # smaller variances have too few digits to be checked


@dataclass(frozen=True, init=False, eq=False, repr=False)
class FAR:
    """``X[n] - m = sum_j operator[j] @ (X[n-1-j] - m) + terms[n] + ε[n]``, with Gaussian ε.

    Args:
        operator: (points, points), or (lags, points, points). It acts on a curve's values, so an
            integral kernel must be multiplied by the grid's spacing.
        noise: The covariance of ε: a matrix, a variance for each point, or one for all.
        mean: m, a curve or a number.
        terms: Named effects, each (rows, points), which are added in turn and then repeat: seven
            rows make a weekly pattern.

    >>> model = FAR(0.5 * np.eye(3), noise=0.75)
    >>> model.simulate(100, rng=0).shape
    (100, 3)
    >>> model.covariance.diagonal().round(6), model.cross_covariance.diagonal().round(6)
    (array([1., 1., 1.]), array([0.5, 0.5, 0.5]))
    """

    operator: FloatArray  # (lag, point, point)
    noise: FloatArray  # (point, point)
    mean: FloatArray
    terms: Mapping[str, FloatArray]

    def __init__(
        self,
        operator: ArrayLike,
        noise: ArrayLike,
        mean: ArrayLike = 0,
        *,
        terms: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        matrices = np.array(finite(operator, "operator"), ndmin=3)
        points = matrices.shape[-1]
        if matrices.shape[1:] != (points, points):
            raise DataError(
                f"operator has shape {np.shape(operator)}. Give a square matrix for each lag."
            )
        effects = {name: _curves(one, name, points) for name, one in (terms or {}).items()}
        parts = {
            "operator": matrices,
            "noise": _covariance(noise, points),
            "mean": _curves(mean, "mean", points, several=False)[0],
            "terms": effects,
        }
        for name, part in parts.items():
            object.__setattr__(self, name, part)

    @cached_property
    def radius(self) -> float:
        """The spectral radius of the recursion; the curves are stationary if it is below 1."""
        return float(np.abs(np.linalg.eigvals(self._companion)).max())

    @property
    def covariance(self) -> FloatArray:
        """Γ: ``Cov(X[n](s), X[n](t))`` at row s and column t, the terms aside."""
        return self._stationary[: len(self.mean), : len(self.mean)]

    @property
    def cross_covariance(self) -> FloatArray:
        """Δ: ``Cov(X[n+1](s), X[n](t))``. With one lag it is ``operator[0] @ covariance``."""
        return np.asarray(self._companion[: len(self.mean)] @ self._stationary[:, : len(self.mean)])

    def simulate(self, n: int, *, rng: Seed = None) -> FloatArray:
        """`n` curves from the stationary law, as (n, points)."""
        lags, points = self.operator.shape[:2]
        check_limit(check_count(n, "n") * points, MAX_VALUES, "values", "Simulate fewer curves.")
        self._require_stationary()
        memory = math.log(_FORGOTTEN) / math.log(max(self.radius, _FORGOTTEN))
        warm_up = min(math.ceil(memory) + lags * min(points, 100), _LONGEST_WARM_UP)
        curves = np.random.default_rng(rng).standard_normal((warm_up + n, points))
        curves = curves @ covariance_factor(self.noise).T
        for effect in self.terms.values():
            curves += effect[np.arange(-warm_up, n) % len(effect)]
        oldest_first = np.hstack(list(self.operator[::-1]))
        for row in range(lags, len(curves)):
            curves[row] += oldest_first @ curves[row - lags : row].ravel()
        return np.asarray(curves[warm_up:] + self.mean)

    def __repr__(self) -> str:
        terms = printable(f", with terms for {', '.join(self.terms)}") if self.terms else ""
        return f"FAR({len(self.operator)}) of curves with {counted(len(self.mean), 'point')}{terms}"

    @cached_property
    def _companion(self) -> FloatArray:
        lags, points = self.operator.shape[:2]
        companion = np.eye(lags * points, k=-points)
        companion[:points] = np.hstack(list(self.operator))
        return companion

    @cached_property
    def _stationary(self) -> FloatArray:
        from scipy.linalg import solve_discrete_lyapunov

        self._require_stationary()
        noise = np.pad(self.noise, (0, len(self._companion) - len(self.noise)))
        return np.asarray(solve_discrete_lyapunov(self._companion, noise))

    def _require_stationary(self) -> None:
        if self.radius >= 1:
            raise DataError(
                f"The operator's spectral radius is {self.radius:.4g}, not below 1, so the curves "
                "have no stationary law. Scale it down, or use fit.scenarios for a fit's paths."
            )


def _curves(values: ArrayLike, name: str, points: int, *, several: bool = True) -> FloatArray:
    array = np.array(finite(values, name), ndmin=2)
    if array.ndim > 2 or array.shape[1] not in (1, points) or (len(array) > 1 and not several):
        raise DataError(f"{name} has shape {np.shape(values)}, but a curve has {points} points.")
    return np.broadcast_to(array, (len(array), points)).copy()


def _covariance(noise: ArrayLike, points: int) -> FloatArray:
    matrix = finite(noise, "noise")
    if matrix.shape in ((), (points,)):
        matrix = np.eye(points) * matrix
    if matrix.shape == (points, points):
        unit = matrix / max(np.abs(matrix).max(), _UNDERFLOW)
        if np.allclose(unit, unit.T) and np.linalg.eigvalsh(unit)[0] > -1e-8 * points:
            return matrix.copy()
    raise DataError(
        f"noise must be a variance, {points} of them, or a {points} by {points} covariance matrix: "
        "symmetric, with no negative eigenvalue."
    )
