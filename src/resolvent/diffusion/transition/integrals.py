"""Integrals of curves that are tabulated at nodes; in logarithms where they might underflow."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import legendre

from ...core.types import FloatArray

Curve = Callable[[FloatArray], FloatArray]

LARGEST_LOG = 709.0  # just short of overflow


@cache
def _unit_gauss() -> tuple[FloatArray, FloatArray, FloatArray]:
    """On [0, 1]: nodes, weights, and the share of each weight that lies below each node."""
    roots, weights = legendre.leggauss(4)
    nodes, degrees = (roots + 1) / 2, np.arange(4)[:, None]
    below = np.linalg.solve(nodes**degrees, nodes ** (degrees + 1) / (degrees + 1))
    return nodes, weights / 2, below / (weights[:, None] / 2)


def gauss_points(lower: FloatArray, upper: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Gauss nodes and weights for each interval, on a new last axis."""
    nodes, weights, _ = _unit_gauss()
    widths = (upper - lower)[..., None]
    return lower[..., None] + widths * nodes, widths * weights


def up_to_gauss_points(terms: FloatArray) -> FloatArray:
    """The integral from each interval's start to its nodes, from the terms of its Gauss sum."""
    return terms @ _unit_gauss()[2]


def integrate(curve: Curve, lower: FloatArray, upper: FloatArray) -> FloatArray:
    """The integral over each short interval."""
    x, weights = gauss_points(lower, upper)
    return np.asarray(np.einsum("...k,...k->...", curve(x), weights))


def running_sum(parts: FloatArray, origin: int) -> FloatArray:
    """Partial sums that are zero at `origin`, so that huge parts far from it cost no precision."""
    below, above = np.cumsum(parts[:origin][::-1])[::-1], np.cumsum(parts[origin:])
    return np.concatenate([-below, [0], above])


def running_integral(x: FloatArray, values: FloatArray) -> FloatArray:
    """The trapezoid rule from the first node to each, along the last axis."""
    cells = np.diff(x) * (values[..., 1:] + values[..., :-1]) / 2
    return np.concatenate([np.zeros_like(cells[..., :1]), np.cumsum(cells, axis=-1)], axis=-1)


def log_sum(logs: FloatArray) -> FloatArray:
    """``log Σ exp`` along the last axis, which is kept."""
    top = logs.max(axis=-1, keepdims=True)
    return np.asarray(top + np.log(np.exp(logs - top).sum(axis=-1, keepdims=True)))


def log_masses(x: FloatArray, log_density: FloatArray) -> FloatArray:
    """The log mass in each cell of densities (..., nodes), exact where they are exponential."""
    left, right = log_density[..., :-1], log_density[..., 1:]
    rise = np.maximum(np.abs(right - left), 1e-12)
    return np.asarray(
        np.maximum(left, right) + np.log(-np.expm1(-rise) / rise) + np.log(np.diff(x))
    )


def log_passage_times(
    x: FloatArray, log_density: FloatArray, log_sigma: FloatArray, starts: FloatArray, target: float
) -> FloatArray:
    """The log mean time from each start to `target`, all among the nodes; 0 where they are equal.

    ``T(x) = ∫ 2 M(y) / (σ²(y) m(y)) dy`` from x to the target, where M is the integral of the
    stationary density m from the wall behind. The curves are (..., nodes).
    """
    logs = np.zeros((*log_density.shape[:-1], len(starts)))
    for side in (1, -1):
        if not (chosen := side * starts < side * target).any():
            continue
        path = np.flatnonzero(side * x <= side * target)[::side]
        nodes, density = side * x[path], log_density[..., path]
        behind = np.logaddexp.accumulate(log_masses(nodes, density), axis=-1)
        slowness = behind - (density + 2 * log_sigma[..., path])[..., 1:]
        before = np.insert(slowness[..., :-1], 0, -np.inf, axis=-1)
        cells = np.logaddexp(before, slowness) + np.log(np.diff(nodes))
        ahead = np.logaddexp.accumulate(cells[..., ::-1], axis=-1)[..., ::-1]
        logs[..., chosen] = ahead[..., np.searchsorted(nodes, side * starts[chosen])]
    return logs
