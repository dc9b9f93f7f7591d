"""Pointwise intervals and simultaneous bands.

A simultaneous band is ``value ± c·se``, where c is a quantile of the largest standardised
deviation along the curve. Every band in the package takes its c from `largest_deviation`.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.estimate import Estimate
from ..core.options import check_level
from ..core.types import FloatArray

DRAWS = 4000  # puts a simultaneous 95% band's level within 0.4 points
_BLOCK_VALUES = 2_000_000  # the most simulated deviations held at once


@lru_cache(maxsize=8)
def fixed_normals(count: int, size: int) -> FloatArray:
    """The same `(count, size)` standard normals on every call, so that bands are deterministic."""
    normals = np.random.default_rng(0).standard_normal((size, count)).T
    normals.flags.writeable = False
    return normals


def covariance_factor(covariance: FloatArray) -> FloatArray:
    """F with ``F @ F.T == covariance``, for a stack of matrices that may be singular."""
    spread = np.sqrt(np.maximum(np.einsum("...ii->...i", covariance), 0))
    unit = np.where(spread > 0, spread, 1)
    values, vectors = np.linalg.eigh(covariance / unit[..., None] / unit[..., None, :])
    # The symmetric root, unlike eigenvectors with their arbitrary signs, is continuous in the data.
    root = (vectors * np.sqrt(np.maximum(values, 0))[..., None, :]) @ np.swapaxes(vectors, -1, -2)
    return np.asarray(unit[..., None] * root)


def pointwise_multiplier(level: float, dof: float | None = None) -> float:
    """The two-sided normal quantile, or Student's with `dof` degrees of freedom."""
    upper = (1 + check_level(level)) / 2
    if dof is None:
        from statistics import NormalDist

        return NormalDist().inv_cdf(upper)
    from scipy.special import stdtrit

    return float(stdtrit(dof, upper))


def largest_deviation(standardised: FloatArray, level: float, *, axis: Any = -1) -> FloatArray:
    """The `level` quantile, over the draws on the first axis, of the largest size along `axis`.

    The rank is ``level·(draws + 1)``, so that one more draw falls inside with that probability.
    """
    largest = np.abs(standardised).max(axis=axis)
    return np.asarray(np.quantile(largest, check_level(level), axis=0, method="weibull"))


def simultaneous_multiplier(factor: FloatArray, level: float) -> FloatArray:
    """c for Gaussian errors ``factor @ z``; `factor` is (..., points, k) and c is (...)."""
    directions = factor / _nonzero(_row_norms(factor))[..., None]
    curves = directions.reshape(-1, *factor.shape[-2:])
    normals = fixed_normals(DRAWS, factor.shape[-1])
    multipliers = np.empty(len(curves))
    block = max(1, _BLOCK_VALUES // DRAWS)
    for index, curve in enumerate(curves):
        starts = range(0, len(curve), block)
        peaks = [np.abs(normals @ curve[start : start + block].T).max(axis=1) for start in starts]
        multipliers[index] = largest_deviation(np.column_stack(peaks), level)
    return np.maximum(multipliers.reshape(factor.shape[:-2]), pointwise_multiplier(level))


def normal_interval(
    value: ArrayLike, se: ArrayLike, *, level: float, dof: float | None = None, **labels: Any
) -> Estimate:
    """``value ± z·se``. `labels` are the estimate's `name` and `axes`."""
    value, arm = np.asarray(value), pointwise_multiplier(level, dof) * np.asarray(se)
    return Estimate(value=value, lower=value - arm, upper=value + arm, se=se, level=level, **labels)


def gaussian_band(
    value: FloatArray, factor: FloatArray, *, level: float, simultaneous: bool, **labels: Any
) -> Estimate:
    """The band of curves `value` (..., points) with errors ``factor @ z``, z standard normal."""
    se = _row_norms(factor)
    if not simultaneous or not np.ndim(value):
        return normal_interval(value, se, level=level, **labels)
    arm = simultaneous_multiplier(factor, level)[..., None] * se
    ends: dict[str, Any] = {"lower": value - arm, "upper": value + arm}
    return Estimate(value=value, **ends, se=se, level=level, simultaneous=True, **labels)


def band_from_draws(
    value: ArrayLike,
    draws: FloatArray,
    *,
    level: float,
    simultaneous: bool = False,
    axis: Any = -1,
    **labels: Any,
) -> Estimate:
    """The percentile band of `draws` (count, ...), widened along `axis` of them if simultaneous.

    Each arm is stretched in proportion to its pointwise length, so skewness is kept.
    """
    tail = (1 - check_level(level)) / 2
    lower, median, upper = np.quantile(draws, [tail, 0.5, 1 - tail], axis=0)
    deviations = draws - median
    simultaneous = simultaneous and draws.ndim > 1
    if simultaneous:
        arms = np.where(deviations > 0, _nonzero(upper - median), _nonzero(median - lower))
        stretch = np.maximum(largest_deviation(deviations / arms, level, axis=axis), 1)
        stretch = np.expand_dims(stretch[None], axis)[0]
        lower, upper = median - stretch * (median - lower), median + stretch * (upper - median)
    unit = _nonzero(np.abs(deviations).max(axis=0))
    se = (deviations / unit).std(axis=0, ddof=1) * unit
    ends = {"lower": np.minimum(lower, value), "upper": np.maximum(upper, value)}
    return Estimate(value=value, **ends, se=se, level=level, simultaneous=simultaneous, **labels)


def _nonzero(scale: FloatArray) -> FloatArray:
    return np.where(scale > 0, scale, 1.0)


def _row_norms(factor: FloatArray) -> FloatArray:
    """Lengths along the last axis, with no overflow for data in extreme units."""
    unit = _nonzero(np.abs(factor).max(axis=-1, initial=0))
    return np.asarray(np.linalg.norm(factor / unit[..., None], axis=-1) * unit)
