"""The generator's heat equation with a source."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import legendre
from scipy.linalg import expm

from ...core.errors import DataError
from ...core.types import FloatArray
from ..transition.grid import Grid
from ..transition.integrals import Curve
from ..transition.refinement import refine
from .landscape import Landscape
from .propagator import generator_matrix, grids_on

_TERMS = 10  # in time, on each stretch; the exponential loses digits with more
_TOLERANCE = 1e-6  # on the last terms, of which a small part reaches the solution
_PROBES = 32  # times at which the source's size is taken
_MOST_STRETCHES = 2000


def heat_solution(
    landscape: Landscape,
    initial: Curve,
    source: Callable[[float], Curve],
    x: FloatArray,
    time: float,
) -> FloatArray:
    """u(time, x), where ``du/dt = L u + source(t)`` and u starts as `initial`.

    On a stretch of time the source is a sum of Legendre polynomials, which obey a linear equation
    of their own. So one matrix exponential solves for them and u together.
    """
    turning = 2 * np.pad(legendre.legder(np.eye(_TERMS)).T, ((0, 0), (0, 1)))
    at_start = (-1.0) ** np.arange(_TERMS)

    def solve(grid: Grid) -> tuple[FloatArray, FloatArray]:
        matrix, project = generator_matrix(landscape, grid), grid.nodes.basis.T * grid.z_weights
        u, idle = project @ initial(grid.x), np.zeros((_TERMS, grid.size))
        for length, terms in _stretches(lambda t: project @ source(t)(grid.x), time):
            unit = float(np.abs(terms).max()) or 1.0
            with np.errstate(all="ignore"):  # too few polynomials can be unstable
                flow = expm(np.block([[length * matrix, terms.T / unit], [idle, turning]]))
                u = flow[: grid.size] @ np.append(u, length * unit * at_start)
        return u @ grid.basis(x), u

    return refine(grids_on(landscape, landscape.reach((x.min(), x.max()), time)), solve)


def _stretches(
    source: Callable[[float], FloatArray], time: float
) -> list[tuple[float, FloatArray]]:
    """The length of each stretch of time in turn, and the source's Legendre coefficients on it."""
    places = -np.cos(np.linspace(0, np.pi, _TERMS))  # with both ends, so that no jump is missed
    analysis = np.linalg.inv(legendre.legvander(places, _TERMS - 1))
    size = max(np.abs(source(t)).max() for t in np.linspace(0, time, _PROBES))
    waiting, found = [(0.0, time)], []
    for _ in range(_MOST_STRETCHES):
        start, length = waiting.pop()
        terms = analysis @ np.array([source(start + length * (1 + at) / 2) for at in places])
        size = max(size, np.abs(terms).max())
        if np.abs(terms[-2:]).max() * (length / time) ** 0.5 > _TOLERANCE * size:
            waiting += [(start + length / 2, length / 2), (start, length / 2)]
            continue
        found.append((length, terms))
        if not waiting:
            return found
    raise DataError("The source changes too often to follow. Ask for a shorter time.")
