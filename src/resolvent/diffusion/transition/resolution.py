"""How finely a law must be resolved, and which steps are short enough for an expansion."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.types import FloatArray
from .axis import Axis
from .generator import Function
from .steps import Steps

MOST_MODES = 200  # beyond which a likelihood costs over a hundred times the usual
_LEAST_MODES = 32
_MODES_PER_STEP = 2.3  # for each step's length in the domain; this gives densities to about 1e-6
_LEAST_SHORT_LENGTH = 30  # steps across the domain, so that a spline is smooth over each of them
_LONGEST_SHORT = 0.15  # in relaxation times; the expansion's relative bias is a sixth of its square


@dataclass(frozen=True, kw_only=True, eq=False)
class Plan:
    """The scales of a law that decide how its transition density is computed."""

    axis: Axis
    drift: Function
    walls: tuple[bool, bool]  # whether paths reach each end of the axis
    count: float  # of steps
    length: float  # of the domain, as ∫dx/σ
    rate: float  # the typical rate of relaxation where the data are
    sigma: float  # and the typical σ

    @classmethod
    def of(
        cls,
        drift: Function,
        sigma: Function,
        domain: tuple[float, float],
        walls: tuple[bool, bool],
        steps: Steps,
    ) -> Self:
        """The plan for a law that is seen in `steps`."""
        axis = Axis.even_in(domain, sigma)
        edges = axis.values[::32]
        x = (edges[1:] + edges[:-1]) / 2
        pull, noise = (np.asarray(curve(x)) + 0 * x for curve in (drift, sigma))
        u = np.cumsum(np.diff(edges) / noise)
        log_slope = np.gradient(np.log(noise), u)
        rates = np.abs(np.gradient(pull / noise - log_slope / 2, u)) + log_slope**2
        count, steps = float(steps.weight.sum()), steps.thinned(2000)
        visits = np.bincount(np.searchsorted(edges[1:-1], steps.start), steps.weight, len(x))
        order = np.argsort(rates)
        highest = rates[order][np.searchsorted(np.cumsum(visits[order]), 0.98 * visits.sum())]
        rate = np.sqrt(np.average(np.minimum(rates, highest) ** 2, weights=visits))
        return cls(
            axis=axis,
            drift=drift,
            walls=walls,
            count=count,
            length=float(u[-1]),
            rate=float(rate + 1e-3 / u[-1] ** 2),
            sigma=float(np.exp(np.average(np.log(noise), weights=visits))),
        )

    def sigma_at(self, x: FloatArray) -> FloatArray:
        """The σ for which the axis is even."""
        return np.asarray(np.exp(self.axis.log_stretch(self.axis.locate(x))) * 2 / self.length)

    def step_length(self, duration: float) -> float:
        """The width of the symmetric kernel of a step, in the units of `length`."""
        return float(np.sqrt(np.tanh(self.rate * duration) / self.rate))

    def modes(self, duration: float) -> int:
        """The size of basis that resolves a step of this duration."""
        needed = 6 + _MODES_PER_STEP * self.length / self.step_length(duration)
        # A long record shows finer detail, and a smaller error in the density.
        return whole_modes(max(needed, _LEAST_MODES * (self.count / 5000) ** 0.06))

    def longest_short(self) -> float:
        """The longest step for which the expansion's bias is far below the standard error.

        Steps that are too short for the largest basis take the expansion in any case.
        """
        accurate = min(_LONGEST_SHORT, (1.7 / np.sqrt(self.count)) ** 0.4) / self.rate
        accurate = min(accurate, (self.length / _LEAST_SHORT_LENGTH) ** 2)
        return float(max(accurate, (_MODES_PER_STEP * self.length / MOST_MODES) ** 2))


def whole_modes(count: float) -> int:
    """A basis size near `count`, from a short list so that quadrature rules are reused."""
    return int(np.clip(4 * np.ceil(count / 4), _LEAST_MODES, MOST_MODES))
