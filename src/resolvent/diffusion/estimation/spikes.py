"""Spikes: single wrong values, after which the series goes on from where it was.

The step into a spike passes for a jump, but the step back would pass for a strong pull.
"""

import numpy as np

from ..likelihood.steps import Steps
from .pilot import Pilot
from .units import Units

_SURPRISE = 3.0  # standard deviations; the step after a larger one may be a return
_SPIKE = 4.0  # a spike goes this far out, and surprisingly far back
_LEAST_SHARE = 1e-4  # of the steps; long steps over a barrier can look like fewer
_SAMPLED = 100_000


def without_returns(steps: Steps, pilot: Pilot, units: Units) -> Steps:
    """If the series has spikes, `steps` less each one that follows a surprising step.

    The choice looks only at the past, so it biases nothing where the surprise was a true jump.
    """
    head = pilot.residuals(units.steps(steps[:_SAMPLED]))
    out, back = np.abs(head[:-1]), -np.sign(head[:-1]) * head[1:]
    if np.mean((out > _SPIKE) & (back > _SURPRISE)) < _LEAST_SHARE:
        return steps
    surprising = np.abs(pilot.residuals(units.steps(steps))) > _SURPRISE
    return steps[np.append(True, ~surprising[:-1])]
