"""Arguments of models and answers: parameters that vary with time, lags, frequencies."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import DataError
from ...core.limits import check_limit
from ...core.options import check_count
from ...core.types import FloatArray, IntArray
from .local import correlation, diagonal

Parameter = Callable[[float], ArrayLike] | ArrayLike

# A covariance computed in single precision is symmetric to about this, as a correlation.
SYMMETRY_TOLERANCE = 1e-6
# Steps times series squared. A fit holds them for every draw, in about 2 GB.
MOST_STEP_ENTRIES, ALWAYS_ALLOWED_STEPS = 500_000, 20


@dataclass(frozen=True)
class Curve:
    """An array that depends on rescaled time; `evaluate` takes a vector of times at once."""

    evaluate: Callable[[FloatArray], FloatArray]

    def __call__(self, u: ArrayLike) -> FloatArray:
        """The values, with the axes of `u` first."""
        times = as_times(u)
        values = self.evaluate(times.ravel())
        return values.reshape(times.shape + values.shape[1:])


def as_times(u: ArrayLike) -> FloatArray:
    """Rescaled times, which lie in [0, 1]."""
    times = np.asarray(u, dtype=float)
    if not times.size or not np.all((times >= 0) & (times <= 1)):
        raise DataError(f"Rescaled time runs from 0 to 1, but u is {u!r}. Give row / n.")
    return times


def as_curve(parameter: Parameter, name: str, axes: int) -> Curve:
    """A curve from a function of one time, or from a constant; missing leading axes are added."""
    if isinstance(parameter, Curve):
        return parameter

    def checked(values: FloatArray) -> FloatArray:
        if values.ndim != axes + 1 or not values.size or not np.isfinite(values).all():
            raise DataError(f"{name} must be an array of finite numbers with {axes} axes.")
        return values

    if callable(parameter):
        return Curve(
            lambda u: checked(np.array([np.array(parameter(t), float, ndmin=axes) for t in u]))
        )
    constant = checked(np.array(parameter, float, ndmin=axes)[None])
    return Curve(lambda u: np.broadcast_to(constant, (len(u), *constant.shape[1:])))


def noise_root(noise: FloatArray) -> FloatArray:
    """The Cholesky factor of each noise covariance."""
    try:
        root = np.linalg.cholesky(noise)
    except np.linalg.LinAlgError:
        root = None
    if root is None or not is_symmetric(noise):
        raise DataError("noise must be a covariance matrix: symmetric and positive definite.")
    return np.asarray(root, dtype=float)


def is_symmetric(covariances: FloatArray) -> bool:
    """Whether the matrices have positive variances and equal their transposes."""
    if not np.all(diagonal(covariances) > 0):
        return False
    scaled = correlation(covariances)
    return bool(np.abs(scaled - scaled.mT).max() <= SYMMETRY_TOLERANCE)


def as_index(value: object, name: str, count: int) -> int:
    """A position among `count`; a negative one counts from the end."""
    if not isinstance(value, Integral) or not -count <= int(value) < count:
        raise DataError(f"{name} must be a whole number from 0 to {count - 1}, not {value!r}.")
    return int(value) % count


def as_lags(lags: ArrayLike, series: int) -> IntArray:
    """The lags 0..`lags` for one number; otherwise those listed, which may be negative."""
    only_last = np.ndim(lags) == 0
    listed = np.asarray([check_count(lags, "lags", least=0)] if only_last else lags)
    if listed.ndim != 1 or not listed.size or listed.dtype.kind not in "iu":
        raise DataError(f"lags must be the last lag, or a list of whole numbers, not {lags!r}.")
    check_steps(int(np.abs(listed).max()), series)
    return np.arange(listed[0] + 1) if only_last else listed.astype(np.intp)


def check_steps(steps: int, series: int) -> int:
    """Refuse more lags or steps than fit in memory, with a matrix for each."""
    most = max(MOST_STEP_ENTRIES // max(series, 3) ** 2, ALWAYS_ALLOWED_STEPS)
    check_limit(steps, most, "lags or steps", "Ask for fewer.")
    return steps


def as_frequencies(frequencies: ArrayLike) -> FloatArray:
    """A vector of finite frequencies."""
    listed = np.array(frequencies, float, ndmin=1)
    if listed.ndim != 1 or not listed.size or not np.isfinite(listed).all():
        raise DataError(f"frequencies must be a list of finite numbers, not {frequencies!r}.")
    return listed
