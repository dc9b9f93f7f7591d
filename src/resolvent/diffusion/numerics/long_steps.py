"""The transition density of steps of any greater length, from the generator's eigenbasis."""

from collections.abc import Iterator

import numpy as np

from ...core.types import FloatArray
from ..likelihood.steps import Steps
from .generator import Generator, decay, weighted_differences
from .grid import Grid, Points
from .resolution import Plan
from .short_steps import TablePlaces

_BLOCK_VALUES = 250_000  # of the basis at once, which then stays in the cache
_MOST_KEPT_VALUES = 16_000_000  # beyond which the basis is rebuilt for each law, to save memory
_STARTS = 28  # states at which the expected information is evaluated
_DURATIONS = 4  # and durations, when they vary
_MOST_LOG_TILT = 13.0  # any more would magnify the kernel's noise into a density worth chasing
_TINY = 1e-300
_LEAST_DENSITY = 1e-6  # in z; keeps rounding noise in the far tails out of the information


class LongSteps:
    """Long steps, ready for any law whose coefficients are given at `x`."""

    def __init__(self, steps: Steps, plan: Plan) -> None:
        self.steps = steps
        self.grid = Grid(plan.axis, plan.modes(steps.duration.min()))
        self.x = self.grid.x
        self._kept = None
        if len(steps) * self.grid.size <= _MOST_KEPT_VALUES:
            self._kept = list(self.blocks())
        first, last = plan.axis.locate([steps.start.min(), steps.start.max()])
        starts = plan.axis.at(
            np.linspace(first - 1e-6, last + 1e-6, max(_STARTS, self.grid.size // 2))
        )
        self.starts = self.grid.points(starts)
        self.visits = list(_visits_by_duration(steps, starts))

    def blocks(self) -> Iterator[tuple[slice, Points, Points, FloatArray]]:
        """Rows, starts, ends and durations; a block whose durations are equal has just one."""
        if self._kept is not None:
            yield from self._kept
            return
        size = _BLOCK_VALUES // self.grid.size
        for first in range(0, len(self.steps), size):
            block = self.steps[rows := slice(first, first + size)]
            durations = block.duration if np.ptp(block.duration) else block.duration[:1]
            yield rows, self.grid.points(block.start), self.grid.points(block.end), durations

    def under(self, coefficients: FloatArray) -> "LongDensity":
        """These steps under one law."""
        return LongDensity(self, Generator(self.grid, coefficients))


class LongDensity:
    """The log density of long steps under one law, and its derivatives."""

    def __init__(self, data: LongSteps, generator: Generator) -> None:
        self.data, self.generator = data, generator
        self.kernel, self.logs = np.empty((2, len(data.steps)))
        for rows, start, end, durations in data.blocks():
            alive = generator.vectors[:, : generator.alive(durations.min())]
            factors = decay(np.outer(durations, generator.eigenvalues[: alive.shape[1]]))
            if len(durations) == 1:
                left, right = start.basis @ (alive * factors @ alive.T), end.basis
            else:
                left, right = start.basis @ alive * factors, end.basis @ alive
            self.kernel[rows] = np.maximum(np.einsum("nk,nk->n", left, right), _TINY)
            self.logs[rows] = generator.log_tilt(start, end)
        self.trusted = self.logs < _MOST_LOG_TILT
        self.logs = np.minimum(self.logs, _MOST_LOG_TILT) + np.log(self.kernel)

    def score(self, directions: FloatArray, weights: FloatArray) -> FloatArray:
        """The derivative of ``weights @ logs`` in each of (count, 3, len(x)) directions."""
        generator, vectors, nodes = self.generator, self.generator.vectors, len(self.data.x)
        by_kernel = np.where(self.kernel > _TINY, weights, 0) / self.kernel
        weights = weights * self.trusted
        by_matrix, by_log_root = np.zeros(vectors.shape), np.zeros(nodes)
        for rows, start, end, durations in self.data.blocks():
            left, right = start.basis * by_kernel[rows, None], end.basis
            if len(durations) == 1:  # the steps can be summed before the change of basis
                left, right = right.T @ left, np.eye(len(vectors))
            by_matrix += weighted_differences(generator, left @ vectors, right @ vectors, durations)
            by_log_root += end.gather(weights[rows], nodes) - start.gather(weights[rows], nodes)
        return np.tensordot(directions, generator.pull_back(by_matrix, by_log_root))

    def information(self, directions: FloatArray) -> FloatArray:
        """The expected information, given the states and durations of the steps."""
        floor = _LEAST_DENSITY * np.exp(-self.data.grid.nodes.log_stretch)
        changes = self.generator.perturbation(directions)
        parts = [
            self.generator.information_from(self.data.starts, visits, changes, duration, floor)
            for duration, visits in self.data.visits
        ]
        return np.asarray(np.sum(parts, axis=0))

    def ranks(self) -> FloatArray:
        """The probability of ending lower."""
        generator, grid = self.generator, self.data.grid
        log_root = generator.log_root(grid.nodes)
        masses = generator.modes(grid.nodes).T * np.exp(log_root - log_root.max())
        running, total = masses @ grid.antiderivative.T, masses @ grid.z_weights
        running += (masses[:, 0] * (1 + grid.z[0]) - running[:, 0])[:, None]
        ranks = np.empty(len(self.logs))
        for rows, start, end, durations in self.data.blocks():
            left = generator.modes(start) * decay(np.outer(durations, generator.eigenvalues))
            below = np.einsum("nk,kn->n", left, end.interpolate(running))
            ranks[rows] = below / np.maximum(left @ total, _TINY)
        return ranks


def _visits_by_duration(steps: Steps, starts: FloatArray) -> Iterator[tuple[float, FloatArray]]:
    """A few typical durations, each with the weight of its steps at `starts`."""
    logs = np.log(steps.duration)
    width = max(min(np.ptp(logs), 4.0) / _DURATIONS, 0.3)
    groups = np.minimum((logs - logs.min()) // width, _DURATIONS)
    for group in np.unique(groups):
        members = steps[groups == group]
        typical = np.exp(np.average(np.log(members.duration), weights=members.weight))
        yield float(typical), TablePlaces.of(starts, members.start).gather(members.weight)
