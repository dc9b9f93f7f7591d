"""Spikes: single wrong values, after which the series goes on from where it was.

The step into a spike would pass for a jump, and the step back for a strong pull. So it is a gap.
"""

import numpy as np

from ...core.types import BoolArray, FloatArray
from ..transition.steps import Steps
from .pilot import Pilot
from .screen import SAMPLED

_OUT, _BACK = 3.0, 2.0  # in standard deviations: the step to a spike, and the one from it
_CHANCE = 1e-3  # that an ordinary pair of steps looks so, even under a large measurement error
_PLAIN = 4.5  # standard deviations out and back, which are never chance


def find_spikes(values: FloatArray, intervals: FloatArray, pilot: Pilot) -> BoolArray:
    """Whether each value, in standard units, is a spike. None is, if chance explains them all."""

    def sizes(count: int) -> tuple[FloatArray, FloatArray]:
        """Of the step to each inner value, and of the part of it that the next step undoes."""
        x, t = values[:count], np.minimum(intervals[:count], 1e6)
        out = pilot.residuals(Steps(x[:-2], x[1:-1], t[1:-1], t[1:-1]))
        across = pilot.residuals(Steps(x[:-2], x[2:], t[1:-1] + t[2:], t[2:])) * np.sqrt(2)
        back = np.abs(out) - np.abs(across)
        return np.abs(out), np.where((2 * back > np.abs(out)) & (t[2:] < 1e6), back, 0)

    out, back = sizes(SAMPLED)
    expected, spikes = _CHANCE * len(out), np.zeros(len(values), dtype=bool)
    many = np.sum((out > _OUT) & (back > _BACK)) > 2 * expected + 3 * np.sqrt(expected) + 1
    if many or np.any(back > _PLAIN):
        out, back = sizes(len(values)) if len(values) > SAMPLED else (out, back)
        spikes[1:-1] = (out > _OUT) & (back > (_BACK if many else _PLAIN))
    return spikes
