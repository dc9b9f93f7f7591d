"""The dates and the size of a change that a scan has found, each with its interval."""

import numpy as np

from ...core.types import FloatArray, IntArray
from ...regression.bands import pointwise_multiplier
from .scan import Sums

# Choosing a date to suit the data adds about this much to a squared score.
_GAIN_A_DATE = 3.0
# A change is only listed past about this many standard errors, so one near it is likely overstated.
_THRESHOLD = 3.0


def size_up(sample: list[Sums], windows: IntArray, level: float) -> tuple[IntArray, FloatArray]:
    """From each quantity's rough window (2, quantity), its dates and its size.

    The dates are bins (start or stop, estimate or lower or upper, quantity). The size is
    (4, quantity): the value outside the window, that inside, and the ends for their difference.
    """
    bridge = np.mean([sums.bridge for sums in sample], axis=0)
    shares = np.mean([sums.shares for sums in sample], axis=0)
    (start, stop), last = windows, len(bridge) - 1
    episode = stop < last
    for _ in range(2):
        start = _profile(bridge, shares, stop, -1).argmax(axis=0)
        stop = np.where(episode, _profile(bridge, shares, start, 1).argmax(axis=0), last)

    window = np.array([start, stop])[:, None]
    values = np.array([sums.estimates(window)[:, 0] for sums in sample])
    inside, outside = values.mean(axis=0)
    se, dof = _error(sample, window, values[:, 0] - values[:, 1]), len(sample) - 1 or None
    z, arm = np.abs(inside - outside) / se, pointwise_multiplier(level, dof)
    honest = np.sqrt(np.maximum(z**2 - _GAIN_A_DATE * (1 + episode), 0))
    near = np.maximum(honest - arm - 0.5 / np.maximum(honest - _THRESHOLD, 0.1), 0)
    ends = np.sort(np.sign(inside - outside) * se * [near, honest + arm], axis=0)

    # The likelihood ratio of a date has the law (1 - exp(-x/2))**2.
    drop = -2 * np.log1p(-np.sqrt(level)) / z**2
    starts = _plausible(_profile(bridge, shares, stop, -1), drop, 0, last - 1)
    stops = _plausible(_profile(bridge, shares, start, 1), drop, 1, last)
    dates = np.array([[start, *starts], [stop, *np.where(episode, stops, last)]])
    return dates, np.array([outside, inside, *ends])


def _profile(bridge: FloatArray, shares: FloatArray, other: IntArray, side: int) -> FloatArray:
    """(edge, quantity): the squared score of the window from each edge on one side of `other`."""
    quantities = np.arange(len(other))
    share = side * (shares - shares[other, quantities])
    valid = (share > 0) & (share < 1)
    valid[0] = False
    valid[-1] &= side < 0
    scores = (bridge - bridge[other, quantities]) ** 2
    return np.where(valid, scores / np.where(valid, share * (1 - share), 1), 0)


def _plausible(profile: FloatArray, drop: FloatArray, least: int, most: int) -> IntArray:
    """The first and last edge whose score is within a share `drop` of the best, or next to it."""
    near = profile > profile.max(axis=0) * np.maximum(1 - drop, 0)
    best, last = profile.argmax(axis=0), len(near) - 1 - near[::-1].argmax(axis=0)
    ends = [np.minimum(near.argmax(axis=0), best - 1), np.maximum(last, best + 1)]
    return np.asarray(np.clip(ends, least, most))


def _error(sample: list[Sums], window: IntArray, changes: FloatArray) -> FloatArray:
    """The standard error of the change: between subjects, or else the sandwich."""
    if len(sample) > 1:
        return np.asarray(changes.std(axis=0, ddof=1) / np.sqrt(len(sample)))
    (sums,) = sample
    share = np.diff(np.take_along_axis(sums.shares, window[:, 0], axis=0), axis=0)[0]
    return np.asarray(np.sqrt(sums.score_variances(window)[0]) / (share * (1 - share) * sums.i[-1]))
