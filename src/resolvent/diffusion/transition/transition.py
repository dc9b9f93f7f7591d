"""The transition density at any step: an expansion for short ones, the eigenbasis for the rest."""

from collections.abc import Iterator

import numpy as np

from ...core.types import IntArray
from .generator import Function, sample
from .long_steps import LongDensity, LongSteps
from .resolution import Plan
from .short_steps import ShortDensity, ShortSteps
from .steps import Steps

Part = ShortSteps | LongSteps
Density = ShortDensity | LongDensity


def split(steps: Steps, plan: Plan) -> list[tuple[IntArray, Part]]:
    """The short and the long steps, if there are any, each with its rows in `steps`."""
    short = steps.duration <= plan.longest_short()
    parts: list[tuple[IntArray, Part]] = []
    if len(rows := np.flatnonzero(short)):
        parts.append((rows, ShortSteps(steps[rows], plan)))
    if len(rows := np.flatnonzero(~short)):
        rows = rows[np.argsort(steps.duration[rows], kind="stable")]  # equal ones are cheaper
        parts.append((rows, LongSteps(steps[rows], plan)))
    return parts


def densities(
    drift: Function, sigma: Function, steps: Steps, plan: Plan
) -> Iterator[tuple[IntArray, Density]]:
    """Each part of `split` under a known law."""
    for rows, part in split(steps, plan):
        yield rows, part.under(sample(drift, sigma, part.x))
