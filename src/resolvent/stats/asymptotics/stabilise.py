"""Transforms after which an estimate's variance no longer depends on its mean."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import DataError
from ...core.estimate import Estimate
from ...core.options import check_choice, check_positive
from ...regression.bands import pointwise_multiplier
from ..arguments import finite

Curve = Callable[[Any], Any]

_CELLS = 2**14  # the integral is then right to about eight digits


@dataclass(frozen=True, kw_only=True, eq=False)
class Stabiliser:
    """``transform(m)``, the integral of ``1 / sqrt(variance(m))``, with its `inverse`.

    The transformed mean of n independent rows has a variance close to ``1 / n``, for every mean
    strictly inside `domain`.
    """

    transform: Curve
    inverse: Curve
    variance: Curve
    domain: tuple[float, float]

    def interval(self, mean: ArrayLike, rows: float, *, level: float = 0.95) -> Estimate:
        """``inverse(transform(mean) ± z / sqrt(rows))``.

        For a series, divide `rows` by its `variance_inflation`. For a correlation, take off 3.
        """
        value, (low, high) = finite(mean, "The mean"), self.domain
        if not ((low < value) & (value < high)).all():
            raise DataError(
                f"The mean must lie strictly between {low:g} and {high:g}, for at the ends the "
                "transform stabilises nothing. Use an exact interval there."
            )
        arm = pointwise_multiplier(level) / np.sqrt(check_positive(rows, "rows"))
        with np.errstate(divide="ignore"):
            limits = self.transform(np.array(self.domain))
        lower, upper = (
            self.inverse(np.clip(self.transform(value) + one, *limits)) for one in (-arm, arm)
        )
        se = np.sqrt(self.variance(value) / rows)
        return Estimate(value=value, lower=lower, upper=upper, se=se, level=level, name="mean")


_FAMILIES = {
    "poisson": Stabiliser(
        transform=lambda mean: 2 * np.sqrt(mean),
        inverse=lambda score: np.square(score) / 4,
        variance=lambda mean: mean,
        domain=(0, np.inf),
    ),
    "binomial": Stabiliser(
        transform=lambda mean: 2 * np.arcsin(np.sqrt(mean)),
        inverse=lambda score: np.sin(np.divide(score, 2)) ** 2,
        variance=lambda mean: mean * (1 - mean),
        domain=(0, 1),
    ),
    "exponential": Stabiliser(
        transform=np.log, inverse=np.exp, variance=np.square, domain=(0, np.inf)
    ),
    "correlation": Stabiliser(
        transform=np.arctanh,
        inverse=np.tanh,
        variance=lambda mean: (1 - mean**2) ** 2,
        domain=(-1, 1),
    ),
}


def variance_stabiliser(
    variance: str | Curve, domain: tuple[float, float] | None = None
) -> Stabiliser:
    """The variance-stabilising transform of a family of laws.

    `variance` is "poisson", "binomial", "exponential" or "correlation" (Fisher's z), or a
    vectorised function that gives one row's variance from its mean, on a finite `domain`.

    >>> float(variance_stabiliser("poisson").transform(9.0))
    6.0
    """
    if isinstance(variance, str):
        return _FAMILIES[check_choice(variance, "variance", _FAMILIES)]
    if domain is None or not -np.inf < domain[0] < domain[1] < np.inf:
        raise DataError("Give domain=(low, high), finite ends between which the mean lies.")
    low, high = domain
    # In the angle, a variance that falls to zero at an end leaves a smooth integrand.
    angles = np.linspace(0, np.pi, 2 * _CELLS + 1)
    means, edges = low + (high - low) * np.sin(angles / 2) ** 2, angles[::2]
    variances = np.broadcast_to(np.asarray(variance(means[1::2]), dtype=float), _CELLS)
    if not ((variances > 0) & np.isfinite(variances)).all():
        raise DataError("The variance must be positive and finite inside the domain. Narrow it.")
    steps = (high - low) / 2 * np.sin(angles[1::2]) / np.sqrt(variances) * np.pi / _CELLS
    scores = np.concatenate([[0], np.cumsum(steps)])

    def transform(mean: ArrayLike) -> Any:
        share = (finite(mean, "The mean") - low) / (high - low)
        if ((share < 0) | (share > 1)).any():
            raise DataError(f"The mean must lie between {low:g} and {high:g}. Widen the domain.")
        return np.interp(2 * np.arcsin(np.sqrt(share)), edges, scores)

    def inverse(score: Any) -> Any:
        return low + (high - low) * np.sin(np.interp(score, scores, edges) / 2) ** 2

    return Stabiliser(transform=transform, inverse=inverse, variance=variance, domain=(low, high))
