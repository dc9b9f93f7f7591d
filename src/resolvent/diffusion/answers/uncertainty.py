"""Carry an estimated law's error into any quantity that is computed from its parameters."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...core.estimate import PARTS, Estimate
from ...core.types import FloatArray
from ...regression.bands import band_from_draws, gaussian_band
from ..estimators.unseen_error import widen_log_time
from ..model.law import Law
from ..observation.series import Series
from ..transition.integrals import LARGEST_LOG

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


def _linearise(law: Law, moves: FloatArray, quantity: Quantity) -> tuple[FloatArray, FloatArray]:
    """The quantity's value (points,), and what each column of `moves` adds, to first order."""
    values = quantity(np.vstack([law.parameters, law.parameters + _NUDGE * moves.T]))
    return values[0], (values[1:] - values[0]).T / _NUDGE


def band(
    law: Law,
    quantity: Quantity,
    *,
    level: float,
    simultaneous: bool = False,
    draws: int = DRAWS,
    rough: bool = False,
) -> Estimate:
    """The quantity's band: by the delta method if the law's error is Gaussian, else from draws.

    Smoothing flattens barriers, which biases a quantity that depends on the whole law, such as a
    time, by up to its own standard error. With `rough`, the band is that of the fit with
    little smoothing, to first order.
    """
    if not is_gaussian(law):
        values = quantity(np.vstack([law.parameters, law.sample(draws)]))
        return band_from_draws(values[0], values[1:], level=level, simultaneous=simultaneous)
    gaussian = partial(gaussian_band, level=level, simultaneous=simultaneous)
    if not rough or law.rough_parameters is None or law.rough_factor is None:
        return gaussian(*_linearise(law, law.factor, quantity))
    moves = np.column_stack([law.rough_parameters - law.parameters, law.rough_factor])
    value, changes = _linearise(law, moves, quantity)
    found = gaussian(value + changes[:, 0], changes[:, 1:])
    lower, upper = np.minimum(found.lower, value), np.maximum(found.upper, value)
    return replace(found, value=value, lower=lower, upper=upper)


def log_time_band(
    law: Law,
    series: Series,
    logs: Quantity,
    *,
    level: float,
    simultaneous: bool,
    draws: int = DRAWS,
) -> Estimate:
    """The band of the logarithms of times.

    A series always came back from its most extreme values, so a rough fit pulls too hard there and
    shortens times. The band therefore reaches up as far as the smooth fit's does.
    """
    band_of = partial(band, law, logs, level=level, simultaneous=simultaneous, draws=draws)
    found = band_of(rough=True)
    if is_gaussian(law):
        found = replace(found, upper=np.maximum(found.upper, band_of().upper))
    return widen_log_time(found, law, series)


def curve_band(
    law: Law, curve: CurveOf, x: FloatArray, *, level: float, simultaneous: bool, rough: bool
) -> Estimate:
    """The band of a smooth curve at x; for very many points, interpolated between some of them."""
    band_of = partial(band, law, level=level, simultaneous=simultaneous and len(x) > 0, rough=rough)
    if len(x) <= MOST_POINTS:
        return band_of(partial(curve, x))
    shares = np.linspace(0, 1, MOST_POINTS // 2)
    nodes = np.union1d(np.quantile(x, shares), x.min() + shares * np.ptp(x))
    found = band_of(partial(curve, nodes))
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
    """`exponential`, with arms that are even in the cube root, as those of a Poisson mean are.

    Where a density is barely known, a band that is even in its logarithm rises without limit. Up to
    a factor of e that band is kept: the weight of a state that is seldom reached is no count.
    """
    plain, rise = exponential(logs), logs.upper - logs.value
    lower = plain.value * np.maximum(1 + (logs.lower - logs.value) / 3, 0) ** 3
    upper = plain.value * np.exp(np.minimum(rise, 1)) * (1 + np.maximum(rise - 1, 0) / 3) ** 3
    return replace(plain, lower=lower, upper=upper)


def shaped(flat: Estimate, name: str, **axis: Any) -> Estimate:
    """A flat estimate in the shape of the points that it was asked for, which label its axis."""
    (points,) = axis.values()
    shape = np.shape(points)
    parts: dict[str, Any] = {part: np.reshape(getattr(flat, part), shape) for part in PARTS}
    return replace(flat, **parts, name=name, axes=axis if len(shape) == 1 else {})
