"""A smooth change of coordinate in which the noise is about even."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike

from ...core.types import FloatArray

_CELLS = 4096  # of the table that holds the map; interpolating in it errs by under 1e-7
_DEGREE = 8  # enough to follow a tenfold change of sigma, and too few to follow its kinks
SAMPLES = 256


@dataclass(frozen=True, eq=False)
class Axis:
    """The map x(z) from [-1, 1] onto a domain, whose log derivative is a polynomial in z."""

    values: FloatArray  # x at evenly spaced z
    stretch: FloatArray  # Chebyshev coefficients of log dx/dz

    @classmethod
    def even_in(
        cls,
        domain: tuple[float, float],
        sigma: Callable[[FloatArray], ArrayLike] | None = None,
        cells: FloatArray | None = None,
    ) -> Self:
        """An axis on which z is about proportional to ``∫dx / sigma``; without sigma, to x.

        sigma is looked at in the middle of `cells`, given as shares of the domain.
        """
        lower, upper = domain
        if cells is None:  # they crowd toward the ends, where sigma may vanish
            cells = (1 - np.cos(np.linspace(0, np.pi, SAMPLES + 1))) / 2
        stretch = np.zeros(1) if sigma is None else _fit_stretch(lower, upper, sigma, cells)
        ends = np.append(0, np.cumsum(np.exp(stretch @ _cell_polynomials()[: len(stretch)])))
        stretch[0] += np.log((upper - lower) / ends[-1] * _CELLS / 2)
        values = lower + (upper - lower) * (ends / ends[-1])
        values[-1] = upper
        return cls(values, stretch)

    @property
    def domain(self) -> tuple[float, float]:
        """The lowest and the highest x."""
        return float(self.values[0]), float(self.values[-1])

    def locate(self, x: ArrayLike) -> FloatArray:
        """z at x."""
        return np.asarray(np.interp(np.asarray(x, dtype=float), self.values, _even_z()))

    def at(self, z: FloatArray) -> FloatArray:
        """x at z."""
        return np.asarray(np.interp(z, _even_z(), self.values))

    def log_stretch(self, z: FloatArray) -> FloatArray:
        """log dx/dz."""
        return np.asarray(chebyshev.chebval(z, self.stretch))

    def bend(self, z: FloatArray) -> FloatArray:
        """The derivative of `log_stretch` in z."""
        return np.asarray(chebyshev.chebval(z, chebyshev.chebder(self.stretch)))


@cache
def _even_z() -> FloatArray:
    return np.linspace(-1, 1, _CELLS + 1)


@cache
def _cell_polynomials() -> FloatArray:
    return np.asarray(chebyshev.chebvander(_even_z()[1:] - 1 / _CELLS, _DEGREE).T)


def _fit_stretch(
    lower: float, upper: float, sigma: Callable[[FloatArray], ArrayLike], edges: FloatArray
) -> FloatArray:
    middles = lower + (upper - lower) * (edges[1:] + edges[:-1]) / 2
    noise = np.broadcast_to(np.asarray(sigma(middles), dtype=float), middles.shape)
    noise = noise / noise.max()
    widths = np.diff(edges) / noise
    z = (2 * np.cumsum(widths) - widths) / widths.sum() - 1
    design = chebyshev.chebvander(z, _DEGREE)
    weighted = design.T * widths
    ridge = 1e-9 * widths.sum() * np.eye(_DEGREE + 1)
    return np.asarray(np.linalg.solve(weighted @ design + ridge, weighted @ np.log(noise)))
