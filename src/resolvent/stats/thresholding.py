"""Soft thresholding of sparse normal means, and wavelet shrinkage built on it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ..core.errors import DataError
from ..core.optional import require
from ..core.options import check_choice, check_positive
from ..core.types import FloatArray
from .arguments import finite

NORMAL_MEDIAN_DEVIATION = float(ndtri(0.75))


def soft_threshold(values: ArrayLike, threshold: ArrayLike) -> FloatArray:
    """``sign(y) max(|y| - threshold, 0)`` for each value y."""
    y = finite(values, "values")
    limit = _sizes(threshold, "threshold", y.shape)
    return y - np.clip(y, -limit, limit)


def sure_threshold(values: ArrayLike, sigma: ArrayLike = 1.0) -> FloatArray:
    """The soft threshold with the least estimated risk, along the last axis.

    For n values in Gaussian noise of standard deviation 1, Stein's unbiased estimate of the
    risk at t is ``n - 2 #{|y| <= t} + sum min(y**2, t**2)``. It is too noisy to minimise when
    the signal is very sparse, and there the universal threshold ``sqrt(2 log n)`` is returned:
    the hybrid rule of Donoho and Johnstone (1995). `sigma` is one number, or one for each row.
    """
    y = np.atleast_1d(finite(values, "values"))
    scale = _sizes(sigma, "sigma", y.shape[:-1])[..., None]
    n = y.shape[-1]
    universal = np.sqrt(2 * np.log(n))
    # A value beyond sqrt(n) universal thresholds already proves a signal; the cap stops overflow.
    capped = np.minimum(np.abs(y), scale * np.sqrt(n) * (universal + 1))
    size = np.sort(np.divide(capped, scale, out=np.zeros_like(capped), where=scale > 0), axis=-1)
    candidates = np.concatenate([np.zeros_like(size[..., :1]), size], axis=-1)
    below = np.arange(n + 1)
    risk = np.cumsum(candidates**2, axis=-1) + (n - below) * candidates**2 - 2 * below
    risk[candidates > universal] = np.inf
    best = np.take_along_axis(candidates, risk.argmin(axis=-1, keepdims=True), axis=-1)[..., 0]
    sparse = np.mean(size**2, axis=-1) - 1 <= np.log2(n) ** 1.5 / np.sqrt(n)
    threshold: FloatArray = scale[..., 0] * np.where(sparse, universal, best)
    return threshold


def wavelet_shrink(
    data: ArrayLike, *, threshold: str = "sure", wavelet: str = "sym4", sigma: float | None = None
) -> FloatArray:
    """Remove noise from evenly spaced values along the last axis. Needs PyWavelets.

    Each level of wavelet coefficients is soft-thresholded, at `sure_threshold` or at the
    ``"universal"`` threshold ``sigma sqrt(2 log n)``. The noise is taken as white and Gaussian.
    Unless `sigma` is given, each row's is estimated from the median size of its finest
    coefficients. A row too short for one level of the wavelet is returned as it is.
    """
    threshold = check_choice(threshold, "threshold", ("sure", "universal"))
    pywt = require("pywt", extra="wavelets")
    wavelet = check_choice(wavelet, "wavelet", pywt.wavelist(kind="discrete"))
    values = np.atleast_1d(finite(data, "data"))
    n = values.shape[-1]
    coarse, *details = pywt.wavedec(values.copy(), wavelet, mode="symmetric", axis=-1)
    if not details:
        return values.copy()
    if sigma is None:
        noise = np.median(np.abs(details[-1]), axis=-1) / NORMAL_MEDIAN_DEVIATION
    else:
        noise = np.asarray(check_positive(sigma, "sigma"))
    universal = noise * np.sqrt(2 * np.log(n))
    limits = [sure_threshold(d, noise) if threshold == "sure" else universal for d in details]
    shrunk = [soft_threshold(d, t[..., None]) for d, t in zip(details, limits, strict=True)]
    smooth: FloatArray = pywt.waverec([coarse, *shrunk], wavelet, "symmetric", axis=-1)
    return smooth[..., :n]


def _sizes(values: ArrayLike, name: str, shape: tuple[int, ...]) -> FloatArray:
    sizes = finite(values, name)
    if (sizes < 0).any():
        raise DataError(f"{name} must not be negative.")
    try:
        return np.broadcast_to(sizes, shape)
    except ValueError:
        raise DataError(f"{name} must be one number, or have the shape {shape}.") from None
