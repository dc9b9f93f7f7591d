"""The transition density at any step: an expansion for short ones, the eigenbasis for the rest."""

from collections.abc import Iterator

import numpy as np

from ..core.types import IntArray
from .generator import Function, sample
from .long_steps import LongDensity, LongSteps
from .plan import Plan
from .short_steps import ShortDensity, ShortSteps
from .steps import Steps

Part = ShortSteps | LongSteps
Density = ShortDensity | LongDensity


def split(steps: Steps, plan: Plan) -> list[tuple[IntArray, Part]]:
    """The short and the long steps, if there are any, each with its rows in `steps`."""
    short = steps.duration <= plan.longest_short()
    rows = np.flatnonzero(short), np.flatnonzero(~short)
    # Equal durations are cheapest side by side.
    rows = rows[0], rows[1][np.argsort(steps.duration[rows[1]], kind="stable")]
    kinds = zip(rows, (ShortSteps, LongSteps), strict=True)
    return [(own, kind(steps[own], plan)) for own, kind in kinds if len(own)]


def densities(
    drift: Function, sigma: Function, steps: Steps, plan: Plan
) -> Iterator[tuple[IntArray, Density]]:
    """Each part of `split` under a known law."""
    for rows, part in split(steps, plan):
        yield rows, part.under(sample(drift, sigma, part.x))
