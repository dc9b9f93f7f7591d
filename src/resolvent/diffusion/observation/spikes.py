"""Spikes: single wrong values, after which the series goes on from where it was.

The step into a spike passes for a jump, but the step back would pass for a strong pull.
"""

import numpy as np

from ..transition.steps import Steps
from .pilot import Pilot
from .units import Units

_SURPRISE = 2.5  # standard deviations; the step after a larger one may be a return
# Signs of spikes: a step this far out and one this far back, in this share of the steps. Chance
# gives the small sign to one step in 16,000, and long steps over a barrier give the large one.
_LARGE, _SMALL = (4.0, 3.0, 1e-4), (3.0, 2.0, 5e-4)
_SAMPLED = 100_000


def without_returns(steps: Steps, pilot: Pilot, units: Units) -> Steps:
    """If the series has spikes, `steps` less each one that follows a surprising step.

    The choice looks only at the past, so it biases nothing where the surprise was a true jump.
    """
    head = pilot.residuals(units.steps(steps[:_SAMPLED]))
    out, back = np.abs(head[:-1]), -np.sign(head[:-1]) * head[1:]
    large, small = (
        np.count_nonzero((out > far) & (back > near)) - share * len(out)
        for far, near, share in (_LARGE, _SMALL)
    )
    if large <= 0 and small <= 1:
        return steps
    surprising = np.abs(pilot.residuals(units.steps(steps))) > _SURPRISE
    return steps[np.append(True, ~surprising[:-1])]
