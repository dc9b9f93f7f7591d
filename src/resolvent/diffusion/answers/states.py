"""Metastable states: the wells that hold a series for much longer than it takes to settle in them.

The verdict rests on a gap in the generator's spectrum, and the wells are sought in the coordinate
``∫dx/σ``. Neither changes if the user analyses the logarithm of x instead of x.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import expit

from ...core.types import FloatArray, IntArray
from ..numerics.integrals import (
    log_masses,
)
from ..series import Series
from .quantities import Answers
from .stays import count_stays, counted_gap
from .uncertainty import exponential, linearise, unsmoothed_band

_SURE = 2.5  # standard errors by which the density must fall from a well toward each barrier
# Successive rates in one well are in the ratio k / (k - 1) if it is parabolic, and its square if it
# is flat. A gap is this many times the first; a wide gap, this many times the second.
_GAP = 1.5
_MANY_EXITS = 5  # from each state: a random walk, whose gap may seem wide, has fewer
_MOST_STATES = 20


@dataclass(frozen=True, eq=False)
class Wells:
    """The nodes at the centres of the states, and at their borders, which include both ends."""

    centres: IntArray
    borders: IntArray


def find_wells(answers: Answers, series: Series) -> Wells:
    """Peaks of the density that the spectrum has a gap after.

    Each must stand out from the density's error, unless the gap is wide, in the fit or in the
    record itself, and the record shows many switches.

    A series can also be held in two states by noise that is low in each and high between them. That
    shows in the density of x itself, which therefore gets a second look.
    """
    both = linearise(answers.law, lambda p: np.hstack(answers.log_curves(p, answers.x)))
    (density, noise), (density_error, noise_error) = (np.split(part, 2) for part in both)
    views = (density + noise, density_error + noise_error), (density, density_error)
    most = max(len(_peaks(height)) for height, _ in views)
    gaps = np.exp(-np.diff(answers.log_timescales(answers.law.parameters[None], most)[0]))

    def real(peaks: list[int], evidence: float) -> bool:
        gap, ratio = gaps[len(peaks) - 2], len(peaks) / (len(peaks) - 1)
        if evidence >= _SURE and gap >= _GAP * ratio:
            return True
        if max(gap, counted_gap(series, len(peaks))) < _GAP * ratio**2:
            return False
        return bool(count_stays(series, answers.law, answers.x[peaks])[1].min() >= _MANY_EXITS)

    found = [_merged(height, factor, real) for height, factor in views]
    return max(found, key=lambda wells: len(wells.centres))


def _merged(
    height: FloatArray, factor: FloatArray, real: Callable[[list[int], float], bool]
) -> Wells:
    """Merge across the least certain barrier until those that are left are `real`."""
    peaks = _peaks(height)
    while len(peaks) > 1:
        evidence = [
            min(_fall(height, factor, peak, saddle) for peak in pair)
            for pair, saddle in zip(pairwise(peaks), _passes(height, peaks), strict=True)
        ]
        if real(peaks, min(evidence)):
            break
        weakest = int(np.argmin(evidence))
        del peaks[weakest + int(height[peaks[weakest]] > height[peaks[weakest + 1]])]
    return Wells(np.array(peaks), np.array([0, *_passes(height, peaks), len(height) - 1]))


def _peaks(height: FloatArray) -> list[int]:
    padded = np.pad(height, 1, constant_values=-np.inf)
    peaks = np.flatnonzero((height > padded[:-2]) & (height >= padded[2:]))
    return sorted(map(int, peaks[np.argsort(-height[peaks])[:_MOST_STATES]]))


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
        both = unsmoothed_band(
            law, lambda parameters: _odds_and_stays(answers, wells, parameters), level=level
        )
        odds, stay = both[:count], exponential(both[count:])
        shares = expit([odds.value, odds.lower, odds.upper])
        stays = np.array([stay.value, stay.lower, stay.upper])
    frame |= dict(zip(("share", "share_lower", "share_upper"), shares, strict=True))
    frame |= dict(zip(("mean_stay", "mean_stay_lower", "mean_stay_upper"), stays, strict=True))
    times, exits = count_stays(series, law, x[wells.centres])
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
