"""The time-varying vector autoregression."""

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import DataError
from ...core.options import check_count
from ...core.types import FloatArray, Seed
from . import local, recursion
from .causal import as_shocks, finite_paths
from .linear import LinearModel
from .local import ComplexArray
from .operators.banded import Recursion, refuse_if_large
from .operators.covariance import CovarianceOperator, project_last
from .parameters import Parameter, as_curve, as_lags, noise_root

# A computed root this near 1 is a unit root, and the law has no stationary state.
STABLE_BELOW = 1 - 1e-7


class TVVAR(LinearModel):
    """``X[t] = c(u) + sum_j Phi_j(u) X[t-j] + e[t]``, with ``Var e[t] = Sigma(u)`` and u = t / n.

    `coefficients` (lag, target, source), `noise` (p, p) and `intercept` (p,) are each a function
    of u in [0, 1], or a constant. Rows count from 0. Before row 0 the law stands still at u = 0:
    in its stationary state where it has one, and otherwise at zero.

    >>> model = TVVAR(lambda u: [[[0.5, 0], [u / 2, 0.3]]], np.eye(2))
    >>> model.simulate(500, rng=0).shape
    (500, 2)
    >>> model.covariance(500).inverse().bandwidth
    1
    """

    def __init__(
        self, coefficients: Parameter, noise: Parameter, intercept: Parameter | None = None
    ) -> None:
        self.coefficients = as_curve(coefficients, "coefficients", axes=3)
        self.noise = as_curve(noise, "noise", axes=2)
        self.lags, self.series, sources = self.coefficients(0).shape
        p = self.series
        self.intercept = as_curve(np.zeros(p) if intercept is None else intercept, "intercept", 1)
        if sources != p or self.noise(0).shape != (p, p) or self.intercept(0).shape != (p,):
            raise DataError(
                "coefficients, noise and intercept must have the shapes (lags, p, p), (p, p) and "
                f"(p,), not {self.coefficients(0).shape}, {self.noise(0).shape} and "
                f"{self.intercept(0).shape}."
            )
        noise_root(self.noise(0))

    def __repr__(self) -> str:
        return f"TVVAR(series={self.series}, lags={self.lags})"

    def simulate(self, n: int, *, rng: Seed = None) -> FloatArray:
        """n rows (n, p), with Gaussian noise."""
        generator = np.random.default_rng(rng)
        shocks = generator.standard_normal((1, check_count(n, "n"), self.series))
        mean, covariance = self._start()
        past = np.tile(mean, (self.lags, 1))
        if covariance.any():
            state = np.linalg.cholesky(covariance) @ generator.standard_normal(len(covariance))
            past += state.reshape(past.shape)[::-1]
        return np.asarray(self._run(shocks, past)[0])

    def drive(self, shocks: ArrayLike) -> FloatArray:
        """The rows that given `shocks` (..., n, p), of unit covariance, produce from the mean."""
        paths = as_shocks(shocks, self.series)
        past = np.tile(self._start()[0], (self.lags, 1))
        return self._run(paths, past).reshape(np.shape(shocks))

    def _run(self, shocks: FloatArray, past: FloatArray) -> FloatArray:
        count, n, p = shocks.shape
        u = np.arange(n) / n
        inputs = np.empty_like(shocks)
        for rows in recursion.chunks(n, p * p):
            coloured = noise_root(self.noise(u[rows])) @ shocks[:, rows].transpose(1, 2, 0)
            inputs[:, rows] = coloured.transpose(2, 0, 1) + self.intercept(u[rows])
        pasts = np.broadcast_to(past, (count, *past.shape))
        return finite_paths(recursion.run(lambda rows: self.coefficients(u[rows]), inputs, pasts))

    def _start(self) -> tuple[FloatArray, FloatArray]:
        """The mean of a row before row 0, and the covariance of the last L, the latest first."""
        coefficients, p = self.coefficients(0), self.series
        if local.largest_root(coefficients) >= STABLE_BELOW:
            return np.zeros(p), np.zeros((self.lags * p, self.lags * p))
        mean = np.linalg.solve(np.eye(p) - coefficients.sum(axis=0), self.intercept(0))
        return np.asarray(mean), local.state_covariance(coefficients, self.noise(0))

    def covariance(self, n: int) -> CovarianceOperator:
        """The exact covariance of the n rows that `simulate` gives; its inverse is banded."""
        p = self.series
        refuse_if_large(check_count(n, "n") * (self.lags + 1) * p * p)
        u = np.arange(n) / n
        coefficients, noise = np.array(self.coefficients(u)), np.array(self.noise(u))
        noise_root(noise)
        # The first rows have fewer than L before them: project each on those that it has.
        state = self._start()[1]
        for t in range(min(self.lags, n)):
            step = local.companion(coefficients[t])
            state = step @ state @ step.T
            state[:p, :p] += noise[t]
            oldest_first = np.arange((t + 1) * p).reshape(-1, p)[::-1].ravel()
            projection = project_last(state[np.ix_(oldest_first, oldest_first)], p)
            coefficients[t, :t], coefficients[t, t:] = projection.coefficients, 0
            noise[t] = projection.noise
        return CovarianceOperator(Recursion(coefficients, noise))

    def frozen(self, u: float) -> "TVVAR":
        """The local stationary approximation: the model with its parameters held at `u`."""
        return TVVAR(self.coefficients(u), self.noise(u), self.intercept(u))

    def largest_root(self, u: ArrayLike) -> FloatArray:
        """The modulus of the companion matrix's largest eigenvalue: below 1 where it is stable."""
        return local.largest_root(self.coefficients(u))

    def autocovariance(self, u: ArrayLike, lags: ArrayLike) -> FloatArray:
        """``Cov(X[t+lag], X[t])``, as (lag, p, p), where the model is stable."""
        if np.any(self.largest_root(u) >= STABLE_BELOW):
            raise DataError(f"The model is not stable at u = {u!r}, so it has no autocovariance.")
        wanted = as_lags(lags, self.series)
        last = int(np.abs(wanted).max())
        return local.at_lags(local.autocovariance(*self._parameters(u), last), wanted)

    def _parameters(self, u: ArrayLike) -> tuple[FloatArray, FloatArray]:
        noise = self.noise(u)
        noise_root(noise)
        return self.coefficients(u), noise

    def _spectrum(self, u: ArrayLike, frequencies: FloatArray) -> ComplexArray:
        try:
            return local.spectrum(*self._parameters(u), frequencies)
        except np.linalg.LinAlgError:
            raise DataError("A unit root makes the spectrum infinite at a frequency.") from None

    def _inverse_spectrum(self, u: ArrayLike, frequencies: FloatArray) -> ComplexArray:
        return local.inverse_spectrum(*self._parameters(u), frequencies)
