"""What follows from a drift and a noise by integration alone: no eigenvalues, no time step."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from ...core.errors import DataError
from ...core.types import FloatArray
from ..transition.axis import SAMPLES, Axis
from ..transition.grid import Powers
from ..transition.integrals import Curve, gauss_points, integrate, running_sum, up_to_gauss_points

Window = tuple[float, float]

NEGLIGIBLE = 27.0  # a probability of exp(-27) is at the rounding error of the densities
_NODES = 2048
_JUMP = 0.01  # in log σ, between neighbouring nodes
# At a wall, σ may go as a power of the gap. The density does too if that is a square root or less,
# and if it is 1.
_VANISHING, _ROOT, _ROUNDING = 0.05, 0.51, 0.01
_LEAST_POWER = -0.99  # of the density; a lower one holds a path at the wall
_REACHING = 0.1  # and paths reach a square-root wall if it is below 0
_CLOSE = 0.01  # of a window's width
_CROWDING = 3.5  # the outermost nodes lie 1e-23 of the domain from its ends
_LEAST_FLOATS = 1e4  # between a node and its wall, so that their distance is known


class Quadrature(NamedTuple):
    """Nodes, with weights for integrals in x and for means under the stationary law."""

    x: FloatArray
    weights: FloatArray
    masses: FloatArray


@dataclass(frozen=True, eq=False)
class Landscape:
    """A law tabulated at nodes that crowd toward its walls and into its bulk.

    Attributes:
        x: The nodes.
        distance: ``∫dx/σ``. In this coordinate, Lamperti's, a short step has variance dt.
        log_speed: ``∫2b/σ²``. The stationary density is proportional to ``exp(log_speed)/σ²``.
        depth: How far the log stationary density of `distance` lies below its peak.
        inner_logs: ``log_speed - 2 log σ`` at the Gauss points between the nodes.
    """

    drift: Curve
    sigma: Curve
    domain: Window
    x: FloatArray
    distance: FloatArray
    log_speed: FloatArray
    depth: FloatArray
    inner_logs: FloatArray

    @classmethod
    def survey(cls, drift: Curve, sigma: Curve, domain: Window) -> Self:
        """Tabulate once to find the bulk, and again with more nodes in it."""
        first = cls._tabulate(drift, sigma, domain, _crowded_nodes(*domain))
        _refuse_jumps(first.x, np.log(sigma(first.x)))
        more = first.even_states(first.support(2 * NEGLIGIBLE), _NODES)
        return cls._tabulate(drift, sigma, domain, np.union1d(first.x, more))

    @classmethod
    def _tabulate(cls, drift: Curve, sigma: Curve, domain: Window, x: FloatArray) -> Self:
        inner, weights = gauss_points(x[:-1], x[1:])
        noise, at_nodes = sigma(inner), sigma(x)
        if (at_nodes <= 0).any() or (noise <= 0).any():
            where = np.append(x[at_nodes <= 0], inner[noise <= 0])
            raise DataError(
                f"sigma must be above zero inside the domain, and is not at x = "
                f"{np.median(where):.6g}. Correct it, or end the domain where the noise vanishes."
            )
        lengths, middle = weights / noise, len(x) // 2
        gains = 2 * drift(inner) / noise * lengths
        distance, log_speed = (running_sum(np.einsum("ck->c", p), middle) for p in (lengths, gains))
        height = log_speed - np.log(at_nodes)
        log_speed -= log_speed[height.argmax()]
        logs = log_speed[:-1, None] + up_to_gauss_points(gains) - 2 * np.log(noise)
        return cls(drift, sigma, domain, x, distance, log_speed, height.max() - height, logs)

    def log_density(self, x: FloatArray) -> FloatArray:
        """The log of the stationary density."""
        return self._log_shape(x) - self.log_total

    def log_ratio_change(self, direction: Curve, x: FloatArray, y: FloatArray) -> FloatArray:
        """What adding `direction` to the drift adds to ``log_density(y) - log_density(x)``."""
        gain = partial(self._gain, direction)
        table = running_sum(integrate(gain, self.x[:-1], self.x[1:]), int(self.depth.argmin()))
        return self._continued(table, gain, y) - self._continued(table, gain, x)

    def exact_distance(self, x: FloatArray) -> FloatArray:
        """`distance` between the nodes, to rounding."""
        return self._continued(self.distance, lambda at: 1 / self.sigma(at), x)

    def wall_powers(self, window: Window) -> Powers:
        """p for each end by a wall at which σ vanishes and the density goes as ``gap**p``; else 0.

        An even power is left out of p, since polynomials follow it.
        """
        powers, noise_powers = self._powers
        close = np.abs(np.subtract(window, self.domain)) < _CLOSE * (window[1] - window[0])
        # Where σ² falls faster than the gap, a wall is far away however close it looks.
        by_wall = np.where(noise_powers < _ROOT, close, np.array(window) == self.x[[0, -1]])
        lower, upper = (by_wall * (powers - 2 * np.maximum(np.ceil(powers / 2 - 0.8), 0))).tolist()
        return lower, upper

    @property
    def reaches_still_wall(self) -> bool:
        """Whether paths get to a wall at which σ vanishes, or all but get there."""
        powers, noise_powers = self._powers
        visited = self.depth[[0, -1]] < 2 * NEGLIGIBLE
        return bool(np.any(visited & (noise_powers > 0) & (powers < _REACHING)))

    def power_changes(self, direction: Curve) -> FloatArray:
        """What adding `direction` to the drift adds to the density's power at each root wall."""
        near, noise_powers = self.x[[0, -1]], self._powers[1]
        roots = (noise_powers > 0) & (noise_powers < _ROOT)
        return np.where(roots, self._gain(direction, near) * (near - self.domain), 0)

    def quadrature(self, window: Window = (-np.inf, np.inf)) -> Quadrature:
        """The rule on a window whose ends are nodes."""
        x, weights = self._rule
        inside = slice(*np.searchsorted(x, window))
        logs = self.inner_logs.ravel()[inside] - self.log_total
        return Quadrature(x[inside], weights[inside], np.exp(logs) * weights[inside])

    @cached_property
    def overhangs(self) -> FloatArray:
        """The mass between each wall and its outermost node, over the density at that node."""
        return np.asarray(np.abs(self.x[[0, -1]] - self.domain) / (1 + self._powers[0]))

    @cached_property
    def spread(self) -> float:
        """The `distance` across the middle 80% of the stationary law."""
        return self.length((self.quantile(0.1), self.quantile(0.9)))

    def quantile(self, share: float) -> float:
        """Of the stationary law."""
        x, _, masses = self.quadrature()
        return float(np.interp(share, np.cumsum(masses) - masses / 2, x))

    def axis(self, window: Window) -> Axis:
        """An axis on a window that is about even in `distance`, however much σ varies."""
        cells = (self.even_states(window, SAMPLES + 1) - window[0]) / (window[1] - window[0])
        return Axis.even_in(window, self.sigma, cells)

    def even_states(self, window: Window, count: int) -> FloatArray:
        """States across a window, evenly spaced in `distance`."""
        lower, upper = self.distance_at(np.array(window))
        return self.state_at(np.linspace(lower, upper, count))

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

    @cached_property
    def _rule(self) -> tuple[FloatArray, FloatArray]:
        x, weights = (part.ravel() for part in gauss_points(self.x[:-1], self.x[1:]))
        ratios = (self.x[[0, -1]] - self.domain) / (x[[0, -1]] - self.domain)
        weights[[0, -1]] += self.overhangs * ratios ** self._powers[0]
        return x, weights

    @cached_property
    def log_total(self) -> float:
        """The log of the integral of ``exp(log_speed)/σ²``."""
        top = self.inner_logs.max()
        return float(top + np.log(np.exp(self.inner_logs - top).ravel() @ self._rule[1]))

    @cached_property
    def _powers(self) -> FloatArray:
        """Of the gap to each wall, in the density and in σ, where σ vanishes: (2, walls)."""
        walls, bulk = np.array(self.domain), np.array(self.support(NEGLIGIBLE))
        near = walls + np.array([[1e-6], [2e-6], [3e-6]]) * (bulk[::-1] - walls)
        # Second differences leave out a smooth factor.
        logs = np.array([self._log_shape(near), np.log(self.sigma(near))])
        powers = np.diff(logs, n=2, axis=1)[:, 0] / np.log(3 / 4)
        orderly = (powers[1] < _ROOT) | (np.abs(powers[1] - 1) < _ROUNDING)
        return np.where(orderly & (powers[1] > _VANISHING) & (powers[0] > _LEAST_POWER), powers, 0)

    def _log_shape(self, x: FloatArray) -> FloatArray:
        x, gain = np.clip(x, self.x[0], self.x[-1]), partial(self._gain, self.drift)
        return np.asarray(self._continued(self.log_speed, gain, x) - 2 * np.log(self.sigma(x)))

    def _gain(self, drift: Curve, x: FloatArray) -> FloatArray:
        noise = self.sigma(x)
        return 2 * drift(x) / noise / noise

    def _continued(self, table: FloatArray, slope: Curve, x: FloatArray) -> FloatArray:
        node = np.searchsorted(self.x[1:], x, side="right")
        return np.asarray(table[node] + integrate(slope, self.x[node], x))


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
    least = np.minimum(_LEAST_FLOATS * np.spacing(np.abs([lower, upper])), 1e-7 * (upper - lower))
    nodes = np.union1d(lower + gaps[gaps > least[0]], upper - gaps[gaps > least[1]])
    return nodes[(nodes > lower) & (nodes < upper)]
