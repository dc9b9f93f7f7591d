"""The Fisher information that one step from the stationary law holds about a model's directions."""

import numpy as np

from ...core.types import BoolArray, FloatArray
from ..numerics.generator import Generator, nudges, sample
from ..numerics.grid import Grid
from ..numerics.integrals import (
    Curve,
)
from .landscape import NEGLIGIBLE, Landscape, Window
from .propagator import axis_on, refine

_POLYNOMIALS_A_STEP = 3.0


def information(
    landscape: Landscape,
    drifts: Curve,
    dt: float,
    log_sigmas: Curve | None = None,
    *,
    least: int = 64,
    most_steps: int = 80,
) -> FloatArray:
    """The expected product of the scores of changes in the drift, and then in log σ.

    `drifts` and `log_sigmas` map states to (directions, states), and `least` polynomials resolve
    them. As dt falls, the drift's block tends to ``dt·E[g h / σ²]`` and that of log σ to
    ``2 E[g h]``. Steps so short that more than `most_steps` of them span the bulk are not
    solved, but interpolated in √dt toward those limits.
    """
    window = bulk(landscape)
    solved = max(dt, (landscape.length(window) / most_steps) ** 2)
    generator = _generator(landscape, window, solved, least)
    directions, is_drift = _directions(generator.grid.x, drifts, log_sigmas)
    if solved == dt:
        return generator.information(directions, dt)

    def scales(time: float) -> FloatArray:
        roots = np.where(is_drift, np.sqrt(time), 1)
        return np.outer(roots, roots)

    near, far = (generator.information(directions, t) / scales(t) for t in (solved, 4 * solved))
    limit, root = _short_step_limit(landscape, drifts, log_sigmas), np.sqrt(dt / solved)
    curvature = (far - 2 * near + limit) / 2
    return np.asarray((limit + root * (near - limit) + root * (root - 1) * curvature) * scales(dt))


def bulk(landscape: Landscape) -> Window:
    """The states that the stationary law ever visits."""
    return landscape.support(NEGLIGIBLE)


def _generator(landscape: Landscape, window: Window, dt: float, least: int) -> Generator:
    def solve(grid: Grid) -> tuple[Generator, FloatArray]:
        generator = Generator(grid, sample(landscape.drift, landscape.sigma, grid.x))
        return generator, generator.vectors[:, :2].T

    steps = landscape.length(window) / np.sqrt(dt)
    return refine(
        axis_on(landscape, window), solve, max(least, _POLYNOMIALS_A_STEP * steps), tolerance=1e-5
    )


def _directions(
    x: FloatArray, drifts: Curve, log_sigmas: Curve | None
) -> tuple[FloatArray, BoolArray]:
    """The directions in the form that `Generator` takes, and which of them move the drift."""
    moves = drifts(x)
    directions = np.stack([moves, 0 * moves, 0 * moves], axis=1)
    if log_sigmas is not None:
        nudge, levels = nudges(x), log_sigmas(x)
        slopes = (log_sigmas(x + nudge) - log_sigmas(x - nudge)) / (2 * nudge)
        directions = np.concatenate([directions, np.stack([0 * levels, levels, slopes], axis=1)])
    return directions, np.arange(len(directions)) < len(moves)


def _short_step_limit(landscape: Landscape, drifts: Curve, log_sigmas: Curve | None) -> FloatArray:
    from scipy.linalg import block_diag

    x, weights = landscape.quadrature()
    root = np.sqrt(np.exp(landscape.log_density(x)) * weights)
    parts = [drifts(x) * (root / landscape.sigma(x))]
    if log_sigmas is not None:
        parts.append(np.sqrt(2) * log_sigmas(x) * root)
    return np.asarray(block_diag(*(part @ part.T for part in parts)))
