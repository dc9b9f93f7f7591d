"""Metastable states: the wells that hold a series for much longer than it takes to settle in them.

Everything here is measured in the coordinate ``∫dx/σ``, where the noise is even, so the states are
the same whether the user analyses x or its logarithm.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import expit

from ..core.types import FloatArray, IntArray
from .answers import Answers
from .landscape import log_masses
from .series import Series
from .uncertainty import band, exponential, linearise

_SURE = 2.5  # standard errors by which the density must fall from a well toward each barrier
_GAP = 1.5  # times the ratio k / (k - 1) that a single parabolic well has in its spectrum
_LONGEST_COUNTED = 10  # usual steps; a longer gap may hide a whole stay


@dataclass(frozen=True, eq=False)
class Wells:
    """The nodes at the centres of the states and at their borders, which include both ends.

    Attributes:
        gap: The time scale of the last switch between states over that of settling within them.
    """

    centres: IntArray
    borders: IntArray
    gap: float


def find_wells(answers: Answers) -> Wells:
    """Peaks of the density that stand out from its error, and that the spectrum has a gap after."""
    height, factor = linearise(
        answers.law, lambda parameters: np.add(*answers.log_curves(parameters, answers.x))
    )
    padded = np.pad(height, 1, constant_values=-np.inf)
    peaks = list(np.flatnonzero((height > padded[:-2]) & (height >= padded[2:])))
    scales = np.exp(
        np.diff(-answers.log_timescales(answers.law.parameters[None], len(peaks) + 1)[0])
    )
    while (count := len(peaks)) > 1:
        passes = _passes(height, peaks)
        evidence = np.array(
            [
                [_fall(height, factor, peak, saddle) for peak in peaks[index : index + 2]]
                for index, saddle in enumerate(passes)
            ]
        )
        if evidence.min() >= _SURE and scales[count - 2] >= _GAP * count / (count - 1):
            break
        weakest = int(evidence.min(axis=1).argmin())
        del peaks[weakest + int(height[peaks[weakest]] > height[peaks[weakest + 1]])]
    borders = np.array([0, *_passes(height, peaks), len(height) - 1])
    return Wells(np.array(peaks), borders, float(scales[max(len(peaks) - 2, 0)]))


def _passes(height: FloatArray, peaks: list[int]) -> list[int]:
    return [first + int(height[first:last].argmin()) for first, last in pairwise(peaks)]


def _fall(height: FloatArray, factor: FloatArray, peak: int, saddle: int) -> float:
    """The most standard errors by which `height` falls, on the way from a peak to a saddle."""
    way = np.arange(min(peak, saddle), max(peak, saddle) + 1)
    errors = np.linalg.norm(factor[way] - factor[peak], axis=1)
    return float(np.max((height[peak] - height[way]) / np.maximum(errors, 1e-9)))


def describe_states(answers: Answers, wells: Wells, series: Series, level: float) -> pd.DataFrame:
    """A row for each state, with its modelled share and stay beside those counted in the series."""
    x, law, count = answers.x, answers.law, len(wells.centres)
    frame = {
        "centre": x[wells.centres],
        "lower": x[wells.borders[:-1]],
        "upper": x[wells.borders[1:]],
    }
    shares, stays = np.ones((3, 1)), np.full((3, 1), np.inf)
    if count > 1:
        both = band(
            law, lambda parameters: _odds_and_stays(answers, wells, parameters), level=level
        )
        odds, stay = both[:count], exponential(both[count:])
        shares = expit([odds.value, odds.lower, odds.upper])
        stays = np.array([stay.value, stay.lower, stay.upper])
    frame |= dict(zip(("share", "share_lower", "share_upper"), shares, strict=True))
    frame |= dict(zip(("mean_stay", "mean_stay_lower", "mean_stay_upper"), stays, strict=True))
    times, exits = _count_stays(series, x[wells.centres])
    counted = np.divide(times, exits, out=np.full(count, np.inf), where=exits > 0)
    return pd.DataFrame(frame | {"counted_stay": counted, "counted_exits": exits})


def _odds_and_stays(answers: Answers, wells: Wells, parameters: FloatArray) -> FloatArray:
    """The log odds of being in each state, and then the log mean stay in each.

    A stay lasts from reaching a state's centre until reaching another's. Its mean is the share of
    time for which that centre was the last one reached, over the flux to its neighbours. The flux
    across a barrier is ``1 / ∫ 2/(σ² m)`` between the centres.
    """
    x, centres = answers.x, wells.centres
    log_density, log_sigma = answers.log_curves(parameters, x)
    masses = np.exp(log_masses(x, log_density))
    resistance = log_masses(x, np.log(2) - log_density - 2 * log_sigma)
    shares = np.maximum(np.add.reduceat(masses, wells.borders[:-1], axis=1), 1e-300)
    held, flux = np.zeros_like(shares), np.full_like(shares, -np.inf)
    held[:, 0], held[:, -1] = masses[:, : centres[0]].sum(1), masses[:, centres[-1] :].sum(1)
    for index, (first, last) in enumerate(pairwise(centres)):
        total = np.logaddexp.reduce(resistance[:, first:last], axis=1, keepdims=True)
        parts = np.exp(resistance[:, first:last] - total)
        committor = np.cumsum(parts, axis=1) - parts / 2
        held[:, index] += (masses[:, first:last] * (1 - committor)).sum(axis=1)
        held[:, index + 1] += (masses[:, first:last] * committor).sum(axis=1)
        flux[:, index : index + 2] = np.logaddexp(flux[:, index : index + 2], -total)
    others = shares @ (1 - np.eye(len(centres)))
    return np.hstack([np.log(shares) - np.log(others), np.log(np.maximum(held, 1e-300)) - flux])


def last_centre(series: Series, centres: FloatArray) -> IntArray:
    """For each value, the centre that its run reached last; -1 before it has reached one."""
    side = np.searchsorted(centres, series.values)
    before = np.where(np.isfinite(series.intervals), np.roll(side, 1), side)
    reached = np.where(side > before, side - 1, np.where(side < before, side, -1))
    reached[side == 0], reached[side == len(centres)] = 0, len(centres) - 1
    known = (reached >= 0) | np.isinf(series.intervals)
    return np.asarray(reached[np.maximum.accumulate(np.where(known, np.arange(len(side)), 0))])


def _count_stays(series: Series, centres: FloatArray) -> tuple[FloatArray, IntArray]:
    """The time spent in each state, and the number of exits from it."""
    if len(centres) == 1:
        return np.ones(1), np.zeros(1, dtype=int)
    state, lengths = last_centre(series, centres), series.intervals[1:]
    seen = (state[:-1] >= 0) & (lengths <= _LONGEST_COUNTED * series.dt)
    times = np.bincount(state[:-1][seen], lengths[seen], len(centres))
    return times, np.bincount(state[:-1][seen & (state[1:] != state[:-1])], minlength=len(centres))
