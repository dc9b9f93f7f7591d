"""The zeros of an estimated drift, and how sure it is that each exists."""

from functools import partial

import numpy as np
import pandas as pd

from ...core.types import BoolArray, FloatArray
from .quantities import Answers
from .uncertainty import DRAWS, band


def find_equilibria(answers: Answers, level: float) -> pd.DataFrame:
    """A row for each zero: `position`, `lower`, `upper`, `stable` and `probability`.

    The interval is the stretch around the zero on which the drift's band holds 0 (Fieller's). The
    probability is the share of plausible drifts that cross 0 in the same direction, nearer to this
    zero than to its neighbours.
    """
    law, x = answers.law, answers.x
    drift = band(law, partial(law.drift, x), level=level)
    positions, falls = _crossings(x, drift.value)
    band_ends = np.concatenate(
        [x[[0, -1]], _crossings(x, drift.lower)[0], _crossings(x, drift.upper)[0]]
    )
    borders = np.concatenate([[-np.inf], (positions[1:] + positions[:-1]) / 2, [np.inf]])
    plausible = law.drift(x, law.sample(DRAWS))
    turns = np.diff((plausible > 0).astype(np.int8), axis=1)
    probabilities = [
        (turns[:, (x[1:] > first) & (x[:-1] < last)] == (-1 if falling else 1)).any(axis=1).mean()
        for first, last, falling in zip(borders, borders[1:], falls, strict=False)
    ]
    return pd.DataFrame(
        {
            "position": positions,
            "lower": np.array([band_ends[band_ends <= at].max() for at in positions]),
            "upper": np.array([band_ends[band_ends >= at].min() for at in positions]),
            "stable": falls,
            "probability": np.array(probabilities),
        }
    )


def _crossings(x: FloatArray, curve: FloatArray) -> tuple[FloatArray, BoolArray]:
    """Where a curve crosses 0, and whether it falls there."""
    before = np.flatnonzero(np.diff(curve > 0))
    share = curve[before] / (curve[before] - curve[before + 1])
    return x[before] + share * (x[before + 1] - x[before]), curve[before] > 0
