"""The exact likelihood of a diffusion that is seen through Gaussian measurement error.

The state is a hidden Markov chain on the grid's nodes. A filter forgets its start within a few
steps, so the series is cut into lanes that are filtered side by side, each after a run-up.
The score is the smoothed score of the states (Fisher's identity), and the information is the
variance of that score over short blocks.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from ...core.types import FloatArray
from ..transition.axis import Axis
from ..transition.generator import Generator, decay, weighted_differences
from ..transition.grid import Grid
from ..transition.resolution import MOST_MODES, Plan, whole_modes
from .forms import Form
from .observations import Observations

_MODES_PER_WIDTH = 1.2  # for each width of the state's posterior in the domain
_HARMLESS_MODES, _CHEAP_MODES = 23, 64
_KALMAN_RATE = 0.15  # per step; slower steps are near enough to Gaussian
_FARTHEST_MISS = 14.0  # errors; products of smaller densities would be subnormal, and very slow
_MOST_BLOCKS = 350  # in a piece


def hidden_modes(plan: Plan, error: float) -> int:
    """The basis size that resolves the hidden state, or 0 if a Kalman filter should be used."""
    x = plan.axis.values[::32]
    needed = 6 + _MODES_PER_WIDTH * float(np.trapezoid(1 / _posterior_width(plan, error, x), x))
    # A Kalman filter's bias falls as the square of `needed`, and the standard error as the root of
    # the number of relaxation times seen. Beyond this size the first is a third of the second.
    harmless = max(_HARMLESS_MODES * (plan.count * plan.rate) ** 0.25, _CHEAP_MODES)
    may_linearise = plan.rate < _KALMAN_RATE and not plan.keeps_grid
    limit = min(harmless if may_linearise else np.inf, MOST_MODES)
    return whole_modes(needed) if needed <= limit else 0


def _posterior_width(plan: Plan, error: float, x: FloatArray) -> FloatArray:
    """The spread of a state, given its value and the states beside it."""
    step = plan.sigma_at(x) * plan.step_length(1.0)
    return np.asarray((error**-2 + 2 * step**-2) ** -0.5)


class Lanes:
    """A piece of the series as arrays (position, lane), with a run-up at both ends of each lane."""

    def __init__(self, piece: Observations, memory: int) -> None:
        self.count, self.run_up = len(piece.values), 3 * memory
        self.block = max(2 * memory, -(-self.count // _MOST_BLOCKS))
        self.length = self.block * -(-max(4 * self.run_up, int(self.count**0.5 / 2)) // self.block)
        rows = np.arange(-self.run_up, self.length + self.run_up)[:, None]
        rows = rows + np.arange(0, self.count, self.length)
        real, rows = (rows >= 0) & (rows < self.count), np.clip(rows, 0, self.count - 1)
        self.values, intervals = piece.values[rows], piece.intervals[rows]
        self.counted = real & np.isfinite(intervals)
        self.counted[0] = False
        self.real = real
        self.durations = np.where(self.counted, intervals, 1.0)
        self.distinct, self.which = np.unique(self.durations, return_inverse=True)
        self.own = slice(self.run_up, self.run_up + self.length)

    def in_order(self, array: FloatArray) -> FloatArray:
        """The lanes' own entries of `array` (position, lane), in the order of the series."""
        return np.asarray(array[self.own].T.ravel()[: self.count])

    def in_blocks(self, array: FloatArray) -> FloatArray:
        """`array` (own position, lane, ...) as (block, position in it, ...)."""
        return array.swapaxes(0, 1).reshape(-1, self.block, *array.shape[2:])


class HiddenLikelihood:
    """The likelihood as a function of the parameters, resolved for `plan` and `error`."""

    def __init__(self, form: Form, observed: Observations, plan: Plan, error: float) -> None:
        self.observed, self.grid = observed, _hidden_grid(plan, error)
        self.curves = form(self.grid.x)
        self.lanes = _lanes(observed, plan, error)
        self.fresh = _fresh_state(self.grid, observed.values, error)

    def __call__(self, parameters: FloatArray) -> "HiddenEvaluation":
        return HiddenEvaluation(self, parameters)


def _hidden_grid(plan: Plan, error: float) -> Grid:
    size = hidden_modes(plan, error)
    axis = Axis.even_in(plan.axis.domain, lambda x: _posterior_width(plan, error, x))
    return Grid(axis, size, nodes=size + size // 4)


def _fresh_state(grid: Grid, values: FloatArray, error: float) -> FloatArray:
    """Where a run may start or a jump land: anywhere that the states, less their error, reach.

    Further out the stationary density may be so small that the eigenbasis has no precision left.
    """
    inset = min(2 * error, np.ptp(values) / 4)
    beyond = np.maximum(values.min() + inset - grid.x, grid.x - values.max() + inset).clip(0)
    masses = grid.weights * np.exp(-((2 * beyond / inset) ** 2))
    return np.asarray(np.where(beyond < inset, masses, 0) / masses.sum())


def _lanes(observed: Observations, plan: Plan, error: float) -> list[Lanes]:
    memory = int(np.ceil(2 + 3 * error / plan.sigma / plan.step_length(1.0)))
    return [Lanes(piece, memory) for piece in observed.pieces()]


class Filter:
    """The forward pass over some lanes. States are densities in x at the nodes."""

    def __init__(
        self, lanes: Lanes, generator: Generator, error: float, jumps: float, fresh: FloatArray
    ) -> None:
        grid, self.lanes, self.generator = generator.grid, lanes, generator
        log_root = generator.log_root(grid.nodes)
        root = np.exp(np.maximum(log_root - log_root.max(), -200))[:, None]
        # Masses at the nodes go to the eigenbasis by `inward`, and come back by `outward`.
        modes, alive = generator.modes(grid.nodes), generator.alive(lanes.distinct[0])
        self.inward, self.outward = modes / root, modes * root * grid.z_weights[:, None]
        self.to_modes, self.to_nodes = self.inward[:, :alive].copy(), self.outward[:, :alive].copy()
        factors = decay(np.outer(lanes.distinct, generator.eigenvalues[:alive]))
        self.restart = np.where(lanes.counted, jumps, 1.0)
        self.factors = factors[lanes.which] * (1 - self.restart[..., None])
        self.fresh = fresh
        self.misses = np.subtract.outer(lanes.values / error, grid.x / error)
        self.emission = np.square(self.misses)  # in place from here, for the arrays are large
        np.minimum(self.emission, _FARTHEST_MISS**2, out=self.emission)
        np.exp(np.multiply(self.emission, -0.5, out=self.emission), out=self.emission)
        self.error, self.near = error, self.emission > 1e-12
        self._forward()

    def _forward(self) -> None:
        count = self.lanes.own.stop
        self.predicted, self.filtered = np.empty((2, count, *self.emission.shape[1:]))
        self.evidence, state = np.empty(self.filtered.shape[:2]), np.zeros(self.filtered.shape[1:])
        to_nodes, ones = self.to_nodes.T.copy(), np.ones(len(self.fresh))
        for at in range(count):
            ahead = np.matmul(
                state @ self.to_modes * self.factors[at], to_nodes, self.predicted[at]
            )
            np.maximum(ahead, 0, out=ahead)
            ahead += self.restart[at, :, None] * self.fresh
            state = np.multiply(ahead, self.emission[at], out=self.filtered[at])
            state /= np.matmul(state, ones, self.evidence[at])[:, None]

    def logs(self) -> FloatArray:
        """The log density of each value given the past; 0 where a run starts."""
        # Where the eigenbasis fails it makes probability, which the search must not be paid for.
        made = np.einsum("...k,...k->...", self.predicted, self.near[: len(self.predicted)])
        logs = np.log(self.evidence / np.maximum(made, 1) ** 2 / (self.error * np.sqrt(2 * np.pi)))
        return self.lanes.in_order(logs * self.lanes.counted[: len(logs)])

    def ranks(self) -> FloatArray:
        """The probability of a lower value given the past; NaN where a run starts."""
        misses, near = self.misses[: len(self.predicted)], self.near[: len(self.predicted)]
        below = (misses > 0).astype(float)
        below[near] = ndtr(misses[near])
        ranks = np.einsum("...k,...k->...", self.predicted, below) / self.predicted.sum(axis=-1)
        return self.lanes.in_order(np.where(self.lanes.counted[: len(ranks)], ranks, np.nan))

    def block_scores(self, directions: FloatArray) -> FloatArray:
        """The smoothed score of each block, (blocks, P + 1), the last in the log of the error."""
        lanes, own = self.lanes, self.lanes.own
        future, back = self._backward()
        before = self.filtered[own.start - 1 : own.stop - 1]
        joint = self.predicted[own] * future
        total = joint.sum(axis=-1, keepdims=True)
        future /= total
        joint /= total
        restart = self.restart[own, :, None]
        by_error = np.einsum("...k,...k,...k->...", joint, *[self.misses[own]] * 2) - 1
        by_log_root = joint - before * back / total
        by_log_root -= restart * self.fresh * future
        left, right = before @ self.inward, (1 - restart) * future @ self.outward
        durations = (
            lanes.in_blocks(lanes.durations[own]) if len(lanes.distinct) > 1 else lanes.distinct
        )
        by_matrix = weighted_differences(
            self.generator, lanes.in_blocks(left), lanes.in_blocks(right), durations
        )
        matrices, log_roots = self.generator.perturbation(directions)
        scores = by_matrix.reshape(len(by_matrix), -1) @ matrices.reshape(len(matrices), -1).T
        scores += lanes.in_blocks(by_log_root).sum(axis=1) @ log_roots.T
        return np.column_stack([scores, lanes.in_blocks(by_error * lanes.real[own]).sum(axis=1)])

    def _backward(self) -> tuple[FloatArray, FloatArray]:
        """The likelihood of a value and all later ones, given its state, and the one before."""
        own = self.lanes.own
        future, back = np.empty((2, *self.emission.shape))
        later, to_modes = np.ones(future.shape[1:]), self.to_modes.T.copy()
        for at in range(len(future) - 1, own.start - 1, -1):
            ahead = np.multiply(later, self.emission[at], out=future[at])
            ahead /= (ahead @ self.fresh)[:, None]
            np.matmul(ahead @ self.to_nodes * self.factors[at], to_modes, back[at])
            later = np.maximum(back[at], 0) + self.restart[at, :, None]
        return future[own], back[own]


class HiddenEvaluation:
    """That likelihood at one parameter vector."""

    def __init__(self, likelihood: HiddenLikelihood, parameters: FloatArray) -> None:
        self.likelihood, self.size = likelihood, len(parameters)
        own, self.error = likelihood.observed.split(parameters)
        coefficients, self.directions = likelihood.curves(own)
        self.generator = Generator(likelihood.grid, coefficients)
        # Only the last piece's filter is kept, so that memory does not grow with the series.
        logs = []
        for lanes in likelihood.lanes:
            self.last = self._filter(lanes)
            logs.append(self.last.logs())
        self.logs = np.concatenate(logs)
        self.loglik, self.jumps = float(self.logs.sum()), float(likelihood.observed.jumped.sum())

    def score(self) -> FloatArray:
        return np.asarray(self._block_scores.sum(axis=0))

    def information(self) -> FloatArray:
        centred = self._block_scores - self._block_scores.mean(axis=0)
        return np.asarray(centred.T @ centred)

    def ranks(self) -> FloatArray:
        """The probability of a lower value given the past; NaN where a run starts."""
        return np.concatenate([part.ranks() for part in self._filters()])

    @cached_property
    def _block_scores(self) -> FloatArray:
        scores = [part.block_scores(self.directions) for part in self._filters()]
        return np.vstack(scores)[:, : self.size]

    def _filters(self) -> Iterator[Filter]:
        yield from map(self._filter, self.likelihood.lanes[:-1])
        yield self.last

    def _filter(self, lanes: Lanes) -> Filter:
        return Filter(
            lanes,
            self.generator,
            self.error,
            self.likelihood.observed.jump_share,
            self.likelihood.fresh,
        )
