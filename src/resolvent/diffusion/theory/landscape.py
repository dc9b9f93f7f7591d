"""What follows from a drift and a noise by integration alone: no eigenvalues, no time step."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import DataError
from ...core.types import FloatArray
from ..numerics.integrals import Curve, gauss_points, running_sum

Window = tuple[float, float]

NEGLIGIBLE = 27.0  # a probability of exp(-27) is at the rounding error of the densities
_NODES = 2048
_JUMP = 0.01  # in log σ, between neighbouring nodes
_VANISHING = 1.05  # the least growth of a vanishing σ over twice the distance from its wall
_SMOOTH_POWER = 1.5
_CROWDING = 3.5  # the outermost nodes lie 1e-23 of the domain from its ends


@dataclass(frozen=True, eq=False)
class Landscape:
    """A law tabulated at nodes that crowd toward its walls and into its bulk.

    Attributes:
        x: The nodes.
        distance: ``∫dx/σ``. In this coordinate, Lamperti's, a short step has variance dt.
        log_speed: ``∫2b/σ²``, shifted so that the stationary density is ``exp(log_speed)/σ²``.
        depth: How far the log stationary density of `distance` lies below its peak.
    """

    drift: Curve
    sigma: Curve
    x: FloatArray
    distance: FloatArray
    log_speed: FloatArray
    depth: FloatArray

    @classmethod
    def survey(cls, drift: Curve, sigma: Curve, domain: Window) -> Self:
        """Tabulate once to find the bulk, and again with more nodes in it."""
        first = cls._tabulate(drift, sigma, _crowded_nodes(*domain))
        _refuse_jumps(first.x, np.log(sigma(first.x)))
        bulk = first.distance_at(np.array(first.support(2 * NEGLIGIBLE)))
        more = first.state_at(np.linspace(bulk[0], bulk[1], _NODES))
        return cls._tabulate(drift, sigma, np.union1d(first.x, more))

    @classmethod
    def _tabulate(cls, drift: Curve, sigma: Curve, x: FloatArray) -> Self:
        inner, weights = gauss_points(x[:-1], x[1:])
        noise, at_nodes = sigma(inner), sigma(x)
        if (at_nodes <= 0).any() or (noise <= 0).any():
            where = np.append(x[at_nodes <= 0], inner[noise <= 0])
            raise DataError(
                f"sigma must be above zero inside the domain, and is not at x = "
                f"{np.median(where):.6g}. Correct it, or end the domain where the noise vanishes."
            )
        lengths, middle = weights / noise, len(x) // 2
        log_speed = running_sum((2 * drift(inner) / noise * lengths).sum(axis=1), middle)
        height = log_speed - np.log(at_nodes)
        distance = running_sum(lengths.sum(axis=1), middle)
        rough = cls(
            drift, sigma, x, distance, log_speed - log_speed[height.argmax()], height.max() - height
        )
        logs = rough.log_density(inner)
        log_mass = logs.max() + np.log(np.sum(np.exp(logs - logs.max()) * weights))
        return replace(rough, log_speed=rough.log_speed - log_mass)

    def log_density(self, x: FloatArray) -> FloatArray:
        """The log of the stationary density."""
        x = np.clip(x, self.x[0], self.x[-1])
        node = np.searchsorted(self.x, x, side="right") - 1
        inner, weights = gauss_points(self.x[node], x)
        noise = self.sigma(inner)
        rest = (2 * self.drift(inner) / noise * (weights / noise)).sum(axis=-1)
        return np.asarray(self.log_speed[node] + rest - 2 * np.log(self.sigma(x)))

    def wall_powers(self, window: Window) -> FloatArray:
        """p for each end, if the noise vanishes there and the density goes as ``σ**p``; else 0.

        Only powers too low for polynomials to follow are reported.
        """
        ends = np.array(window)
        near = ends + np.array([[1e-5], [2e-5], [3e-5]]) * (ends[::-1] - ends)
        noise = self.sigma(near)
        vanishes = (ends == self.x[[0, -1]]) & (noise[1] > _VANISHING * noise[0])
        # Second differences leave out the density's smooth factor.
        bends = np.diff([self.log_density(near), np.log(noise)], n=2, axis=1)[:, 0]
        powers = bends[0] / np.where(vanishes, bends[1], np.inf)
        return np.where(np.abs(powers) < _SMOOTH_POWER, powers, 0)

    def quadrature(
        self, window: Window = (-np.inf, np.inf), breaks: ArrayLike = ()
    ) -> tuple[FloatArray, FloatArray]:
        """Nodes and weights for integrals in x over a window, with cells also cut at `breaks`."""
        edges = np.unique(np.clip(np.append(self.x, breaks), *window))
        x, weights = gauss_points(edges[:-1], edges[1:])
        return x.ravel(), weights.ravel()

    def distance_at(self, x: FloatArray) -> FloatArray:
        """`distance` between the nodes."""
        return np.asarray(np.interp(x, self.x, self.distance))

    def state_at(self, distance: FloatArray) -> FloatArray:
        """The inverse of `distance_at`; beyond a wall, the wall."""
        return np.asarray(np.interp(distance, self.distance, self.x))

    def depth_at(self, x: FloatArray) -> FloatArray:
        """`depth` between the nodes."""
        return np.asarray(np.interp(x, self.x, self.depth))

    def length(self, window: Window) -> float:
        """The `distance` across a window."""
        return float(np.ptp(self.distance_at(np.array(window))))

    def support(self, depth: float) -> Window:
        """The shortest window that holds every state no deeper than `depth`."""
        inside = np.flatnonzero(self.depth <= depth)
        first, last = max(inside[0] - 1, 0), min(inside[-1] + 1, len(self.x) - 1)
        return float(self.x[first]), float(self.x[last])

    def reach(self, starts: Window, dt: float) -> Window:
        """A window that paths from `starts` all but never leave within dt.

        A step's density is at most about ``exp(-distance²/2dt - climb/2)``, and at any dt it is at
        most the stationary density over its value at the start.
        """
        span = float(np.ptp(self.distance))
        strides = np.geomspace(min(np.sqrt(dt), span) * 1e-4, span, 600)
        ends = []
        for start, side in zip(np.array(starts), (-1, 1), strict=True):
            states = self.state_at(self.distance_at(start) + side * strides)
            climb = self.depth_at(states) - self.depth_at(start)
            cost = np.maximum((strides / np.sqrt(2 * dt)) ** 2 + climb / 2, climb)
            furthest = np.flatnonzero(cost < NEGLIGIBLE).max(initial=0)
            ends.append(float(states[min(furthest + 1, len(states) - 1)]))
        return ends[0], ends[1]


def _refuse_jumps(x: FloatArray, log_sigma: FloatArray) -> None:
    """The generator needs the slope of σ, and would silently miss a jump between its nodes."""
    changes = np.abs(np.diff(log_sigma))
    jumps = np.flatnonzero(changes[1:-1] > _JUMP + 10 * (changes[:-2] + changes[2:]))
    if jumps.size:
        raise DataError(
            f"sigma jumps near x = {x[jumps[0] + 1]:.3g}, and must be continuous. "
            "Smooth the step, as with np.tanh."
        )


def _crowded_nodes(lower: float, upper: float) -> FloatArray:
    """Nodes strictly inside the domain, since the noise may vanish at a wall (tanh-sinh)."""
    gaps = (upper - lower) / (1 + np.exp(np.pi * np.sinh(np.linspace(0, _CROWDING, _NODES // 2))))
    nodes = np.unique(np.concatenate([lower + gaps, upper - gaps]))
    return nodes[(nodes > lower) & (nodes < upper)]
