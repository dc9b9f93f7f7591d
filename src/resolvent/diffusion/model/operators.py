"""The generator's inverse and its passage times."""

import numpy as np

from ...core.types import FloatArray
from ..transition.integrals import (
    LARGEST_LOG,
    Curve,
    log_masses,
    log_passage_times,
    running_integral,
)
from .landscape import Landscape


def inverse_generator(landscape: Landscape, function: Curve, x: FloatArray) -> FloatArray:
    """u at x, where ``L u = f - E f`` and ``E u = 0``.

    The flux ``σ² m u'/2`` is the integral of ``(f - E f) m`` from the nearer wall.
    """
    nodes, inside, log_density = _nodes(landscape, x)
    values = function(inside)
    masses = np.exp(log_density) * np.gradient(nodes)
    masses[[0, -1]] /= 2
    values = values - masses @ values / masses.sum()
    peak = int(np.searchsorted(np.cumsum(masses), masses.sum() / 2))
    slope = np.concatenate(
        [
            _relative_integral(nodes[: peak + 1], log_density[: peak + 1], values[: peak + 1]),
            -_relative_integral(-nodes[:peak:-1], log_density[:peak:-1], values[:peak:-1])[::-1],
        ]
    )
    slope *= 2 / landscape.sigma(inside) ** 2
    solution = running_integral(nodes, slope)
    return np.asarray(np.interp(x, nodes, solution - masses @ solution / masses.sum()))


def _relative_integral(x: FloatArray, log_density: FloatArray, values: FloatArray) -> FloatArray:
    """``∫ values·m`` up to each node, over m there; in logs, since m may underflow."""
    parts = (values[1:] + values[:-1]) / 2
    with np.errstate(divide="ignore"):
        logs = np.log(np.maximum([parts, -parts], 0)) + log_masses(x, log_density)
    above, below = np.exp(np.logaddexp.accumulate(logs, axis=1) - log_density[1:])
    return np.append(0, above - below)


def passage_time(landscape: Landscape, starts: FloatArray, target: float) -> FloatArray:
    """The mean time from each start to `target`; infinite if it overflows."""
    nodes, inside, log_density = _nodes(landscape, np.append(starts, target))
    logs = log_passage_times(nodes, log_density, np.log(landscape.sigma(inside)), starts, target)
    times = np.where(logs < LARGEST_LOG, np.exp(np.minimum(logs, LARGEST_LOG)), np.inf)
    return np.asarray(times * (starts != target))


def _nodes(landscape: Landscape, x: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Fine nodes that include x, the same kept off the walls, and the log density there.

    The first and last stand for the mass that lies between the landscape's nodes and its walls.
    """
    ends = landscape.x[[0, -1]]
    more = np.concatenate([x, ends, ends + landscape.overhangs * [-1, 1]])
    nodes, first = np.unique(np.append(landscape.quadrature().x, more), return_index=True)
    logs = np.append(landscape.inner_logs - landscape.log_total, landscape.log_density(more))
    return nodes, np.clip(nodes, *ends), logs[first]
