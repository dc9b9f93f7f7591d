"""Inference on the mean of a truncated normal from one draw, accurate far in the tails.

Everything is in standard deviations. The draw lies `below` above the lower limit and `above`
below the upper one; passing these gaps, not the limits, keeps their digits when the mean is far.
"""

import math

from scipy.special import erfcx, expit, log_ndtr, logit

LEAST_GAP = 1e-9  # a draw nearer a limit than this has an interval billions of deviations long
WIDEST_GAP = 1e100  # stands for no limit, and has a square
FARTHEST = 40.0  # the mean is sought within sinh(40), about 1e17, deviations of the draw


def two_sided_pvalue(z: float, below: float, above: float) -> float:
    """Twice the smaller tail of a draw that lies `z` above the hypothesised mean."""
    return 2 * float(expit(-abs(log_odds_above(z, below, above))))


def interval_offsets(below: float, above: float, level: float) -> tuple[float, float]:
    """The ends of the equal-tailed interval for the mean, less the draw."""
    from scipy.optimize import brentq

    def excess(stretched: float, target: float) -> float:
        return math.asinh(log_odds_above(-math.sinh(stretched), below, above) - target)

    odds = float(logit((1 + level) / 2))
    lower, upper = (brentq(excess, -FARTHEST, FARTHEST, args=(t,)) for t in (-odds, odds))
    return math.sinh(lower), math.sinh(upper)


def log_odds_above(z: float, below: float, above: float) -> float:
    """``log(P(z < Z < z + above) / P(z - below < Z < z))`` for a standard normal Z."""
    if z < 0:
        return -log_odds_above(-z, above, below)
    below, above = (min(max(gap, LEAST_GAP), WIDEST_GAP) for gap in (below, above))
    rise, fall = _log_tail_ratio(z - below, z, below), _log_tail_ratio(z, z + above, above)
    return math.log(-math.expm1(-fall)) - rise - math.log(-math.expm1(-rise))


def _log_tail_ratio(start: float, end: float, gap: float) -> float:
    """``log(P(Z > start) / P(Z > end))``."""
    if start < 0:
        return float(log_ndtr(-start) - log_ndtr(-end))
    scaled = erfcx(start / math.sqrt(2)) / erfcx(end / math.sqrt(2))
    return gap * (start + end) / 2 + math.log(scaled)
