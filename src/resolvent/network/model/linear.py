"""What every linear model derives from its local spectrum."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import DataError
from ...core.types import FloatArray, IntArray
from . import local
from .local import ComplexArray
from .operators.covariance import CovarianceOperator, pair
from .parameters import as_frequencies, as_lags

# A root of modulus 0.999 needs about 2**16 frequencies before aliasing falls to rounding error.
FEWEST_FREQUENCIES, MOST_FREQUENCIES = 32, 2**17
ALIASING = 1e-12
# Times and frequencies at which the spectrum's extremes are looked for.
SEARCH_TIMES, SEARCH_FREQUENCIES = 101, 257


def fourier_blocks(density: Callable[[FloatArray], ComplexArray], size: int) -> FloatArray:
    """The blocks at lags below ``size / 2`` whose Fourier series is `density`, up to aliasing."""
    return np.fft.irfft(density(np.fft.rfftfreq(size)), axis=-3)[..., : size // 2, :, :]


def enough_frequencies(
    density: Callable[[FloatArray], ComplexArray], aliasing: float, most: int = MOST_FREQUENCIES
) -> int:
    """A grid on which `fourier_blocks` has died out, to the share `aliasing`, before it wraps."""
    size = FEWEST_FREQUENCIES
    while size < most:
        variances = np.abs(local.diagonal(fourier_blocks(density, size)))
        if np.all(variances[..., size // 4 :, :] <= aliasing * variances[..., :1, :]):
            break
        size *= 2
    return size


class LinearModel(ABC):
    """A linear law whose parameters move with rescaled time u in [0, 1].

    Frozen at u it is a stationary law, the local approximation, whose properties the methods that
    take `u` give. They differ from those of n rows at ``t = u n`` by order 1/n. `u` is a number
    or an array, whose axes come first in the result. `lags` is the last lag, or a list of lags.
    """

    series: int

    @property
    def shocks(self) -> int:
        """How many shocks each row takes: one for each series."""
        return self.series

    @abstractmethod
    def covariance(self, n: int) -> CovarianceOperator:
        """The exact covariance of the n rows that `simulate` gives."""

    @abstractmethod
    def _spectrum(self, u: ArrayLike, frequencies: FloatArray) -> ComplexArray: ...

    def _inverse_spectrum(self, u: ArrayLike, frequencies: FloatArray) -> ComplexArray:
        try:
            return np.asarray(np.linalg.inv(self._spectrum(u, frequencies)), dtype=complex)
        except np.linalg.LinAlgError:
            raise DataError("The spectrum is singular at some frequency: no inverse.") from None

    def spectrum(self, u: ArrayLike, frequencies: ArrayLike) -> ComplexArray:
        """The spectral matrices (frequency, p, p), at frequencies in cycles a step.

        ``Cov(X[t+r], X[t])`` is the integral of ``spectrum * exp(2 pi i f r)`` over one cycle.
        """
        return self._spectrum(u, as_frequencies(frequencies))

    def coherence(self, u: ArrayLike, frequencies: ArrayLike) -> FloatArray:
        """The squared coherence (frequency, p, p)."""
        return local.coherence(self.spectrum(u, frequencies))

    def partial_coherency(self, u: ArrayLike, frequencies: ArrayLike) -> ComplexArray:
        """The complex coherency (frequency, p, p) of each pair, given all the other series."""
        return local.partial_coherency(self._inverse_spectrum(u, as_frequencies(frequencies)))

    def partial_coherence(self, u: ArrayLike, frequencies: ArrayLike) -> FloatArray:
        """The squared modulus of `partial_coherency`."""
        return local.coherence(self._inverse_spectrum(u, as_frequencies(frequencies)))

    def autocovariance(self, u: ArrayLike, lags: ArrayLike) -> FloatArray:
        """``Cov(X[t+lag], X[t])``, as (lag, p, p)."""
        return _blocks(lambda f: self._spectrum(u, f), as_lags(lags, self.series))

    def inverse_autocovariance(self, u: ArrayLike, lags: ArrayLike) -> FloatArray:
        """The blocks ``D[t+lag, t]`` of the inverse covariance operator, as (lag, p, p)."""
        return _blocks(lambda f: self._inverse_spectrum(u, f), as_lags(lags, self.series))

    def partial_covariance(
        self, a: int, b: int | None, u: ArrayLike, lags: ArrayLike
    ) -> FloatArray:
        """The autocovariance (lag, 2, 2) of series `a` and `b`, given all the others."""
        series = np.array(pair(a, b, self.series))

        def density(frequencies: FloatArray) -> ComplexArray:
            part = self._inverse_spectrum(u, frequencies)[..., series[:, None], series]
            return np.asarray(np.linalg.inv(part), dtype=complex)

        return _blocks(density, as_lags(lags, self.series))

    def spectral_bounds(self) -> tuple[float, float]:
        """The least and greatest eigenvalue of the spectrum, on a grid of times and frequencies.

        As n grows, the extreme eigenvalues of ``covariance(n)`` tend to these.
        """
        frequencies = np.linspace(0, 0.5, SEARCH_FREQUENCIES)
        times = np.linspace(0, 1, SEARCH_TIMES)
        values = np.array([np.linalg.eigvalsh(self._spectrum(u, frequencies)) for u in times])
        return float(values.min()), float(values.max())

    def innovation_log_determinant(self, u: ArrayLike) -> FloatArray:
        """Kolmogorov's formula: ``log det Sigma`` is the mean over frequency of ``log det f``.

        Sigma is the covariance of the error in predicting a row from its whole past.
        """
        size = max(
            enough_frequencies(lambda f: self._spectrum(u, f), ALIASING),
            enough_frequencies(lambda f: self._inverse_spectrum(u, f), ALIASING),
        )
        logs = np.linalg.slogdet(self._spectrum(u, np.fft.fftfreq(size))).logabsdet
        return np.asarray(logs.mean(axis=-1))


def _blocks(density: Callable[[FloatArray], ComplexArray], lags: IntArray) -> FloatArray:
    size = enough_frequencies(density, ALIASING) + 2 * int(np.abs(lags).max())
    return local.at_lags(fourier_blocks(density, size), lags)
