"""The time-varying vector moving average."""

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import DataError
from ...core.options import check_count
from ...core.types import FloatArray, Seed
from . import local
from .causal import as_shocks
from .linear import LinearModel
from .local import ComplexArray
from .operators.banded import Bands, refuse_if_large
from .operators.covariance import CovarianceOperator
from .parameters import Parameter, as_curve
from .recursion import chunks


class TVVMA(LinearModel):
    """``X[t] = sum_j Psi_j(t / n) e[t-j]`` for j = 0..q, with shocks of unit covariance.

    `coefficients` is a function of u in [0, 1], or a constant, of shape (q + 1, p, p). It starts
    at lag 0, where it sets the size of the noise.

    >>> model = TVVMA(lambda u: [[[1.0]], [[u]]])
    >>> model.covariance(10).block(5, 4)
    array([[0.5]])
    """

    def __init__(self, coefficients: Parameter) -> None:
        self.coefficients = as_curve(coefficients, "coefficients", axes=3)
        terms, self.series, sources = shape = self.coefficients(0).shape
        self.lags = terms - 1
        if sources != self.series:
            raise DataError(f"coefficients must have the shape (lags + 1, p, p), not {shape}.")

    def __repr__(self) -> str:
        return f"TVVMA(series={self.series}, lags={self.lags})"

    def simulate(self, n: int, *, rng: Seed = None) -> FloatArray:
        """n rows (n, p), with Gaussian shocks."""
        shape = (1, self.lags + check_count(n, "n"), self.series)
        return np.asarray(self._filter(np.random.default_rng(rng).standard_normal(shape))[0])

    def drive(self, shocks: ArrayLike) -> FloatArray:
        """The rows that given `shocks` (..., n, p) produce, with none before row 0."""
        padded = np.pad(as_shocks(shocks, self.series), ((0, 0), (self.lags, 0), (0, 0)))
        return self._filter(padded).reshape(np.shape(shocks))

    def _filter(self, shocks: FloatArray) -> FloatArray:
        """The rows from shocks (path, q + n, p) that begin q steps before row 0."""
        q, p = self.lags, self.series
        n = shocks.shape[1] - q
        columns = shocks.transpose(1, 2, 0)
        paths = np.zeros((n, p, len(shocks)))
        for rows in chunks(n, (q + 1) * p * p):
            coefficients = self.coefficients(np.arange(rows.start, rows.stop) / n)
            for lag in range(q + 1):
                paths[rows] += coefficients[:, lag] @ columns[q - lag :][rows]
        return paths.transpose(2, 0, 1)

    def covariance(self, n: int) -> CovarianceOperator:
        """The exact covariance of the n rows that `simulate` gives; it is banded."""
        q, p = self.lags, self.series
        refuse_if_large(check_count(n, "n") * (q + 1) * p * p)
        terms = local.side_by_side(self.coefficients(np.arange(n) / n))
        bands = np.zeros((min(q + 1, n), n, p, p))
        for lag, band in enumerate(bands):
            band[: n - lag] = (
                terms[lag:, :, lag * p :] @ terms[: n - lag, :, : (q + 1 - lag) * p].mT
            )
        return CovarianceOperator(Bands(bands))

    def frozen(self, u: float) -> "TVVMA":
        """The local stationary approximation: the model with its coefficients held at `u`."""
        return TVVMA(self.coefficients(u))

    def _spectrum(self, u: ArrayLike, frequencies: FloatArray) -> ComplexArray:
        return local.gram(local.fourier(self.coefficients(u), frequencies))
