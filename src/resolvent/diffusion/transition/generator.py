"""The generator ``L f = b f' + σ² f''/2`` with reflecting ends, and its derivative.

L is symmetric with respect to the stationary density m. On an `Axis` z, with noise s, write
``f = g / √m`` and ``w = (log √m)'``. Then ``-<f, L f> = ∫ s² (g' - w g)² / 2 dz``, with reflection
as its natural boundary condition. Expanding g in Legendre polynomials gives a small symmetric
matrix whose eigenpairs converge faster than any power of its size, for smooth b and σ.

A law enters as its *coefficients*: an array (3, nodes) of b, log σ and (log σ)' at `Grid.x`.
A *direction* is a change in them, of the same shape.

Densities have an absolute error, so one that is below about 1e-10 of its peak is noise.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ...core.types import FloatArray
from .grid import Grid, Points

Function = Callable[[FloatArray], ArrayLike]

_LARGEST_EXPONENT = 600.0
_DEAD = 25.0  # e-foldings, after which a mode is below the discretisation error
_RELATIVE_NOISE = 1e-10
_BLOCK_VALUES = 1_000_000  # scores held at once


def nudges(x: FloatArray) -> FloatArray:
    """Steps for central differences at rising x: far below its spacing, and above its rounding."""
    gaps = np.diff(x) * 1e-3
    nearest = np.concatenate([gaps[:1], np.minimum(gaps[1:], gaps[:-1]), gaps[-1:]])
    return np.asarray(np.maximum(nearest, 2 * np.spacing(np.abs(x))))


def sample(drift: Function, sigma: Function, x: FloatArray) -> FloatArray:
    """The coefficients of a law at rising x; sigma is also evaluated just beside them."""
    nudge = nudges(x)
    left, middle, right = (np.log(sigma(at)) + 0 * x for at in (x - nudge, x, x + nudge))
    # Differences of σ² stay exact next to a wall at which it vanishes.
    slope = (np.expm1(2 * (right - middle)) - np.expm1(2 * (left - middle))) / (4 * nudge)
    return np.stack([np.asarray(drift(x)) + 0 * x, middle, slope])


def divided_differences(eigenvalues: FloatArray, dt: float) -> FloatArray:
    """``(exp(λi dt) - exp(λj dt)) / (λi - λj)``, which is ``dt exp(λi dt)`` where they meet."""
    gaps = np.maximum(np.abs(eigenvalues[:, None] - eigenvalues) * dt, 1e-300)
    slower = np.maximum(eigenvalues[:, None], eigenvalues)
    return np.asarray(dt * decay(slower * dt) * -np.expm1(-gaps) / gaps)


def decay(exponent: FloatArray) -> FloatArray:
    """exp, floored so that products of such factors are never subnormal, which is very slow."""
    return np.asarray(np.exp(np.maximum(exponent, -100)))


class Generator:
    """The eigenbasis of one law on a grid. `eigenvalues` start at 0 and fall."""

    def __init__(self, grid: Grid, coefficients: FloatArray) -> None:
        drift, log_sigma, log_slope = coefficients
        self.grid = grid
        self._stretch = grid.stretch
        self._gain = np.exp(np.log(grid.stretch) - 2 * log_sigma)
        self._pull = self._gain * drift
        w = self._pull - self._stretch * log_slope + grid.bend / 2
        root = (np.sqrt(grid.z_weights / 2) * np.exp(log_sigma) / self._stretch)[:, None]
        flux = root * (grid.slopes - w[:, None] * grid.nodes.basis)
        rates, self.vectors = np.linalg.eigh(flux.T @ flux)
        # The first rate is zero but for the basis's error, which would leak probability.
        self.eigenvalues = rates[0] - rates
        self._flux = flux @ self.vectors
        self._level = root * grid.nodes.basis @ self.vectors
        self._log_root = grid.antiderivative @ w

    def modes(self, x: ArrayLike | Points) -> FloatArray:
        """The orthonormal functions g of z, at x: (..., size)."""
        return np.asarray(self.grid.points(x).basis @ self.vectors)

    def log_root(self, x: ArrayLike | Points) -> FloatArray:
        """``log √m`` at x, up to a constant, where m is the stationary density of z."""
        return self.grid.points(x).interpolate(self._log_root)

    def alive(self, dt: float) -> int:
        """How many modes have not died away after a time dt."""
        return int(np.count_nonzero(self.eigenvalues * dt > -_DEAD))

    def perturbation(self, directions: FloatArray) -> tuple[FloatArray, FloatArray]:
        """How each direction changes the symmetric L, in the eigenbasis, and `log_root`.

        The shapes are (..., size, size) and (..., nodes).
        """
        w, log_sigma = self._w_change(directions), directions[..., 1, :]
        half = np.einsum("...n,nk->...kn", w, self._flux, order="C") @ self._level
        noisy = log_sigma.any(axis=-1)  # most directions change the drift alone
        half[noisy] -= np.einsum("dn,nk->dkn", log_sigma[noisy], self._flux, order="C") @ self._flux
        np.einsum("...kk->...k", half)[...] -= half[..., :1, 0].copy()
        return half + np.swapaxes(half, -1, -2), w @ self.grid.antiderivative.T

    def eigenvalue_changes(self, directions: FloatArray, count: int) -> FloatArray:
        """The start of the diagonal of `perturbation`: (..., count)."""
        flux, level = self._flux[:, :count], self._level[:, :count]
        halves = self._w_change(directions) @ (flux * level) - directions[..., 1, :] @ flux**2
        return np.asarray(2 * (halves - halves[..., :1]))

    def _w_change(self, directions: FloatArray) -> FloatArray:
        drift, log_sigma, log_slope = np.moveaxis(directions, -2, 0)
        return np.asarray(
            self._gain * drift - 2 * self._pull * log_sigma - self._stretch * log_slope
        )

    def pull_back(self, by_matrix: FloatArray, by_log_root: FloatArray) -> FloatArray:
        """The transpose of `perturbation`: from gradients in its results to one in coefficients."""
        symmetric = by_matrix + by_matrix.T
        symmetric[0, 0] -= np.trace(symmetric)
        spread = self._flux @ symmetric
        by_w = _pair(spread, self._level) + by_log_root @ self.grid.antiderivative
        by_log_sigma = -_pair(spread, self._flux) - 2 * self._pull * by_w
        return np.stack([self._gain * by_w, by_log_sigma, -self._stretch * by_w], axis=-2)

    def information(self, directions: FloatArray, dt: float) -> FloatArray:
        """The expected product of the scores of (count, 3, nodes) directions, for one step."""
        grid, changes = self.grid, self.perturbation(directions)
        weights = np.exp(2 * (self._log_root - self._log_root.max())) * grid.z_weights
        count = len(directions) * len(weights) ** 2 // _BLOCK_VALUES + 1
        parts = [
            self.information_from(grid.nodes[rows], weights[rows], changes, dt)
            for rows in (slice(first, None, count) for first in range(min(count, len(weights))))
        ]
        return np.asarray(np.sum(parts, axis=0) / weights.sum())

    def information_from(
        self,
        start: Points,
        weights: FloatArray,
        perturbation: tuple[FloatArray, FloatArray],
        dt: float,
        floor: float = 0.0,
        stride: int = 1,
    ) -> FloatArray:
        """The same for steps from weighted states, with `floor` added to the density in z.

        The steps' ends are summed over one node in `stride`.
        """
        nodes, ends = self.grid.nodes, slice(stride // 2, None, stride)
        log_roots = perturbation[1]
        matrices = perturbation[0] * divided_differences(self.eigenvalues, dt)
        left, right = self.modes(start), self.modes(nodes)[ends]
        kernel = (left * decay(self.eigenvalues * dt)) @ right.T
        changes = (left @ matrices).reshape(-1, self.grid.size) @ right.T
        changes = changes.reshape(-1, *kernel.shape)
        changes += kernel * (log_roots[:, None, ends] - start.interpolate(log_roots)[:, :, None])
        tilt = _exp(self.log_root(nodes)[ends] - self.log_root(start)[:, None])
        noise = max(_RELATIVE_NOISE * kernel.max(), -3 * kernel.min())
        total = kernel + floor / tilt
        real = (kernel > noise) & (tilt * noise < kernel.max() / 100)
        share = np.where(real, np.outer(stride * weights, self.grid.z_weights[ends]) * tilt, 0)
        changes *= np.sqrt(share / np.maximum(total, noise))
        flat = changes.reshape(len(changes), kernel.size)
        return np.asarray(flat @ flat.T)


def weighted_differences(
    generator: Generator, left: FloatArray, right: FloatArray, durations: FloatArray
) -> FloatArray:
    """The gradient of ``Σ left[n] exp(L durations[n]) right[n]`` in L, in the eigenbasis.

    `left` and `right` are (..., n, size), in the eigenbasis. `durations` are (..., n), or one
    for all. The result is meant for `pull_back`, which takes only its symmetric part.
    """
    rates = generator.eigenvalues
    if durations.size == 1:
        total = np.swapaxes(left, -1, -2) @ right
        total *= divided_differences(rates, durations.item())
        return np.asarray(total)
    # A divided difference separates into its two terms, once equal eigenvalues are set apart.
    rates = rates - np.arange(len(rates)) * 1e-8 / durations.max()
    alive = generator.alive(durations.min())
    factors = decay(durations[..., None] * rates[:alive])
    faded_left, faded_right = left[..., :alive] * factors, right[..., :alive] * factors
    crossed = np.swapaxes(faded_left, -1, -2) @ right + np.swapaxes(faded_right, -1, -2) @ left
    total = np.zeros((*left.shape[:-2], *generator.vectors.shape))
    total[..., :alive, :] = crossed / (rates[:alive, None] - rates + np.eye(alive, len(rates)))
    own = np.arange(alive)
    total[..., own, own] = (durations[..., None, :] @ (faded_left * right[..., :alive]))[..., 0, :]
    return total


def _pair(left: FloatArray, right: FloatArray) -> FloatArray:
    return np.asarray(np.einsum("...k,...k->...", left, right))


def _exp(exponent: FloatArray) -> FloatArray:
    return np.asarray(np.exp(np.clip(exponent, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)))
