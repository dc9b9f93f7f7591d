"""An allowance in the bands of time scales for the states beyond the data.

A fit reflects just outside the range that the series has visited. Under heavy tails the slow modes
reach further out, and cutting them off makes them too fast.
"""

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from ...core.types import FloatArray
from ...regression.bands import pointwise_multiplier
from ...regression.posterior import Allowance
from ..model.law import Law
from ..observation.series import Series
from .quantities import Answers

_ENDS, _QUARTILES = (0.002, 0.998), (0.25, 0.75)  # of the data; the trends run between them
_INNER_NODES, _TAIL_NODES = 200, 100
_DRAWS, _DOUBT = 200, 0.16  # plausible laws, and the share of them whose pull grows by less
_SLOW_MODES = 10  # faster ones, which these nodes do not resolve, get the room of the last
_STEEPEST = 30.0  # change of the log density from node to node; a steeper one is a wall anyway
_LEAST_RATE = 1e-12  # of the fastest: rounding error


def unvisited_states(answers: Answers, series: Series, count: int) -> tuple[Allowance, ...]:
    """For `count` log time scales: what continuing the law beyond the data would add to each."""
    law = answers.law
    ends, quartiles = (np.clip(series.quantiles(one), *law.domain) for one in (_ENDS, _QUARTILES))
    if all(law.walls) or np.any(ends == quartiles):
        return ()
    fitted = np.linspace(answers.inner[0], answers.inner[-1], _INNER_NODES)
    modes = min(count, _SLOW_MODES)
    cut_off = _log_rates(fitted, law.drift(fitted), law.sigma(fitted), modes)
    added = np.maximum(cut_off - _log_rates(*_continued(law, ends, quartiles), modes), 0)
    reason = "The slow modes may reach beyond the states that the record has visited."
    direction = np.pad(added, (0, count - modes), "edge") / pointwise_multiplier(0.95)
    return (Allowance(name="unvisited states", direction=direction, one_sided=True, reason=reason),)


def _continued(
    law: Law, ends: FloatArray, quartiles: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Nodes, b and σ, out to one more width of the data at each end that is not a wall.

    Beyond the `ends`, σ goes on in a straight line if it was growing. So does the pull, but only by
    as much as is likely, since the fit's smoothing straightens a pull that has levelled off.
    """
    tail = np.linspace(0, np.ptp(ends), _TAIL_NODES)[1:]
    below, above = (tail[:0] if wall else tail for wall in law.walls)
    x = np.concatenate(
        [ends[0] - below[::-1], np.linspace(ends[0], ends[1], _INNER_NODES), ends[1] + above]
    )
    inside, side = np.clip(x, *ends), (x > ends[1]).astype(int)
    beyond = (x - inside) / (ends - quartiles)[side]
    draws, inward = law.sample(_DRAWS), np.array([1, -1])
    growths = (law.drift(ends, draws) - law.drift(quartiles, draws)) * inward
    pull = inward * np.maximum(np.quantile(growths, _DOUBT, axis=0), 0)
    noise = np.maximum(law.sigma(ends) - law.sigma(quartiles), 0)
    return x, law.drift(inside) + beyond * pull[side], law.sigma(inside) + beyond * noise[side]


def _log_rates(x: FloatArray, drift: FloatArray, sigma: FloatArray, modes: int) -> FloatArray:
    """Of the slow modes of a chain that hops between the nodes x as the diffusion would."""
    gaps = np.diff(x)
    cells, pull = (np.append(gaps, 0) + np.append(0, gaps)) / 2, drift / sigma
    climb = pull[:-1] * (gaps / sigma[:-1]) + pull[1:] * (gaps / sigma[1:])
    lean = np.exp(np.clip(climb, -_STEEPEST, _STEEPEST) / 2)
    up = (sigma / cells)[:-1] * (sigma[:-1] / gaps) * lean / 2
    down = (sigma / cells)[1:] * (sigma[1:] / gaps) / lean / 2
    leaving = np.append(up, 0) + np.append(0, down)
    rates = eigvalsh_tridiagonal(
        leaving / (fastest := leaving.max()),
        np.sqrt(up / fastest) * np.sqrt(down / fastest),
        select="i",
        select_range=(1, modes),
    )
    return np.asarray(np.log(np.maximum(rates, _LEAST_RATE)) + np.log(fastest))
