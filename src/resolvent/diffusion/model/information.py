"""The Fisher information that one step from the stationary law holds about a model's directions."""

from functools import lru_cache

import numpy as np
from scipy.linalg import block_diag

from ...core.errors import DataError
from ...core.types import BoolArray, FloatArray
from ..transition.generator import Generator, nudges, sample
from ..transition.grid import Grid
from ..transition.integrals import Curve
from ..transition.refinement import refine, size_from
from .landscape import NEGLIGIBLE, Landscape, Window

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
    if landscape.reaches_still_wall:
        raise DataError(
            "The process reaches a wall at which sigma vanishes, where its information cannot be "
            "computed. Move that wall a little inward, so that sigma is above zero on it."
        )
    length = landscape.length(bulk(landscape))
    solved = max(dt, (length / most_steps) ** 2)
    size = size_from(max(least, _POLYNOMIALS_A_STEP * length / np.sqrt(solved)))
    generator = _generator(landscape, size)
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


@lru_cache(maxsize=8)
def _generator(landscape: Landscape, least: int) -> Generator:
    def solve(grid: Grid) -> tuple[Generator, FloatArray]:
        generator = Generator(grid, sample(landscape.drift, landscape.sigma, grid.x))
        return generator, generator.vectors[:, :2].T

    axis = landscape.axis(bulk(landscape))
    return refine(lambda size: Grid(axis, size, nodes=size * 3 // 2), solve, least, tolerance=1e-5)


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
    x, _, masses = landscape.quadrature()
    root = np.sqrt(masses)
    parts = [drifts(x) * (root / landscape.sigma(x))]
    if log_sigmas is not None:
        parts.append(np.sqrt(2) * log_sigmas(x) * root)
    return np.asarray(block_diag(*(part @ part.T for part in parts)))
