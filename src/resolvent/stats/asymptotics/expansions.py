"""Edgeworth and Cornish-Fisher expansions for the mean of independent values."""

import numpy as np
from numpy.polynomial import HermiteE, Polynomial
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ...core.errors import DataError
from ...core.options import check_count
from ...core.types import FloatArray
from ..arguments import finite

X = Polynomial([0.0, 1.0])
FAR_TAIL = 40.0  # the normal density is zero in floating point from here on


def edgeworth_cdf(
    x: ArrayLike,
    n: int,
    skewness: float,
    kurtosis: float | None = None,
    *,
    studentised: bool = False,
) -> FloatArray:
    """The distribution function of ``sqrt(n) (mean - mu) / sigma``, corrected for shape.

    It is ``Phi(x) + phi(x) (p1(x) / sqrt(n) + p2(x) / n)``, kept within [0, 1]. The second
    term is used if the excess `kurtosis` is given. With `studentised`, sigma is the sample's
    standard deviation (divisor n - 1), which reverses the effect of `skewness` in the tails.
    The values must not lie on a lattice, as counts do.

    >>> round(float(edgeworth_cdf(-1.645, n=50, skewness=2, studentised=True)), 3)
    0.081
    """
    first, second = _terms(n, skewness, kurtosis, studentised)
    z = np.clip(finite(x, "x"), -FAR_TAIL, FAR_TAIL)
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    cdf: FloatArray = np.clip(ndtr(z) + density * (first + second)(z), 0, 1)
    return cdf


def cornish_fisher(
    probability: ArrayLike,
    n: int,
    skewness: float,
    kurtosis: float | None = None,
    *,
    studentised: bool = False,
) -> FloatArray:
    """The quantiles that invert `edgeworth_cdf`, to the same order.

    At the normal quantile z they are ``z - p1 / sqrt(n) + (p1 p1' - z p1**2 / 2 - p2) / n``.
    Far in the tails of a small sample this polynomial may turn back.

    >>> round(float(cornish_fisher(0.95, n=10, skewness=2, kurtosis=6)), 3)  # the truth: 1.804
    1.805
    """
    first, second = _terms(n, skewness, kurtosis, studentised)
    z = ndtri(finite(probability, "probability"))
    if not np.isfinite(z).all():
        raise DataError("Each probability must lie strictly between 0 and 1.")
    quantile = X - first
    if kurtosis is not None:
        quantile += first * first.deriv() - X * first**2 / 2 - second
    quantiles: FloatArray = quantile(z)
    return quantiles


def _terms(
    n: int, skewness: float, kurtosis: float | None, studentised: bool
) -> tuple[Polynomial, Polynomial]:
    """The polynomials ``p1 / sqrt(n)`` and ``p2 / n``; the second is zero without `kurtosis`."""
    skew, excess = finite([skewness, kurtosis or 0.0], "The skewness or kurtosis").tolist()
    if studentised:
        first = skew * (2 * X**2 + 1) / 6
        second = X * (
            excess * (X**2 - 3) / 12 - skew**2 * (X**4 + 2 * X**2 - 3) / 18 - (X**2 + 1) / 4
        )
    else:
        first = -skew * _hermite(2) / 6
        second = -excess * _hermite(3) / 24 - skew**2 * _hermite(5) / 72
    return first / check_count(n, "n") ** 0.5, 0 * X if kurtosis is None else second / n


def _hermite(degree: int) -> Polynomial:
    return HermiteE.basis(degree).convert(kind=Polynomial)
