"""Arithmetic that may fail, on values that are then checked."""

import numpy as np


def trial_values() -> np.errstate:
    """A block, or as a decorator a function, whose caller rejects each result that is not finite.

    Such are a trial step of a search and a statistic of one resample.
    """
    return np.errstate(divide="ignore", over="ignore", invalid="ignore")
