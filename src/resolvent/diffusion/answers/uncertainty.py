"""Carry an estimated law's error into any quantity that is computed from its parameters."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...core.bands import band_from_draws, gaussian_band
from ...core.estimate import PARTS, Estimate
from ...core.types import FloatArray
from ..law import Law
from ..numerics.integrals import LARGEST_LOG

# From parameter vectors (count, P) to values (count, points), on a scale where errors are even.
Quantity = Callable[[FloatArray], FloatArray]
# The same for a curve, from states (points,) and parameter vectors.
CurveOf = Callable[[FloatArray, FloatArray], FloatArray]

DRAWS = 1000
MOST_POINTS = 4000  # at which a band is computed: memory grows as points times draws
_NUDGE = 1e-3  # of a standard error, for derivatives


def is_gaussian(law: Law) -> bool:
    """Whether the law's `factor` describes its error; if not, its `sample` does."""
    return law.draws is None and law.resolved


def linearise(law: Law, quantity: Quantity) -> tuple[FloatArray, FloatArray]:
    """The quantity's value (points,), and the factor (points, k) of its error to first order."""
    values = quantity(np.vstack([law.parameters, law.parameters + _NUDGE * law.factor.T]))
    return values[0], (values[1:] - values[0]).T / _NUDGE


def band(
    law: Law, quantity: Quantity, *, level: float, simultaneous: bool = False, draws: int = DRAWS
) -> Estimate:
    """The quantity's band: by the delta method if the law's error is Gaussian, else from draws."""
    if is_gaussian(law):
        return gaussian_band(*linearise(law, quantity), level=level, simultaneous=simultaneous)
    values = quantity(np.vstack([law.parameters, law.sample(draws)]))
    return band_from_draws(values[0], values[1:], level=level, simultaneous=simultaneous)


def unsmoothed_band(
    law: Law, quantity: Quantity, *, level: float, simultaneous: bool = False, draws: int = DRAWS
) -> Estimate:
    """`band`, for a quantity that depends on the whole law, such as a time.

    Smoothing flattens barriers, which biases such a quantity by up to its own standard error. So
    the band is that of the roughest fit, to first order.
    """
    if not is_gaussian(law) or law.rough_parameters is None or law.rough_factor is None:
        return band(law, quantity, level=level, simultaneous=simultaneous, draws=draws)
    moves = np.column_stack([law.rough_parameters - law.parameters, law.rough_factor])
    value, changes = linearise(replace(law, factor=moves), quantity)
    found = gaussian_band(
        value + changes[:, 0], changes[:, 1:], level=level, simultaneous=simultaneous
    )
    return replace(
        found,
        value=value,
        lower=np.minimum(found.lower, value),
        upper=np.maximum(found.upper, value),
    )


def curve_band(
    law: Law, curve: CurveOf, x: FloatArray, *, level: float, simultaneous: bool = False
) -> Estimate:
    """The band of a smooth curve at x; for very many points, interpolated between some of them."""
    if len(x) <= MOST_POINTS:
        return band(law, partial(curve, x), level=level, simultaneous=simultaneous and len(x) > 0)
    shares = np.linspace(0, 1, MOST_POINTS // 2)
    nodes = np.union1d(np.quantile(x, shares), x.min() + shares * np.ptp(x))
    found = band(law, partial(curve, nodes), level=level, simultaneous=simultaneous)
    parts: dict[str, Any] = {part: np.interp(x, nodes, getattr(found, part)) for part in PARTS}
    return replace(found, **parts)


def exponential(logs: Estimate) -> Estimate:
    """The estimate of a positive quantity, from that of its logarithm."""
    value, lower, upper = (
        np.exp(np.minimum(part, LARGEST_LOG)) for part in (logs.value, logs.lower, logs.upper)
    )
    se = value * np.minimum(logs.se, np.exp(LARGEST_LOG) / np.maximum(value, 1))
    return replace(logs, value=value, lower=lower, upper=upper, se=se)


def like_a_count(logs: Estimate) -> Estimate:
    """`exponential`, with the band made even in the cube root, as that of a Poisson mean is.

    Where a density is barely known, a band that is even in its logarithm rises without limit.
    """
    plain = exponential(logs)
    lower, upper = (
        plain.value * np.maximum(1 + (end - logs.value) / 3, 0) ** 3
        for end in (logs.lower, logs.upper)
    )
    return replace(plain, lower=lower, upper=upper)


def shaped(flat: Estimate, name: str, **axis: Any) -> Estimate:
    """A flat estimate in the shape of the points that it was asked for, which label its axis."""
    (points,) = axis.values()
    shape = np.shape(points)
    parts: dict[str, Any] = {part: np.reshape(getattr(flat, part), shape) for part in PARTS}
    return replace(flat, **parts, name=name, axes=axis if len(shape) == 1 else {})
