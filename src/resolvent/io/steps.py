"""How a column of numbers moves from row to row."""

import numpy as np

from ..core.types import FloatArray

MOSTLY = 0.9  # the share of steps that must agree; runs and gaps account for the rest
BEYOND_CHANCE = 8  # fewer rows, or columns, may show a pattern by chance


def runs_one_way(values: FloatArray) -> bool:
    """Whether they hardly ever fall, or hardly ever rise."""
    steps = np.diff(values)
    return bool(max(np.sum(steps >= 0), np.sum(steps <= 0)) >= MOSTLY * len(steps))


def is_even(steps: FloatArray) -> bool:
    return bool(np.isclose(steps, np.median(steps), rtol=0.02, atol=0).mean() >= MOSTLY)
