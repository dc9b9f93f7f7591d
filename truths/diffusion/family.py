"""Diffusions drawn at random, and simulated by Euler's scheme at a very short step."""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from scipy.linalg import eigvalsh_tridiagonal
from scipy.special import logsumexp

NODES = 2001
SUBSTEP = 0.002  # relaxation times
DEPTH = 16  # the nodes reach to where the log density has fallen this far


@dataclass(frozen=True, eq=False)
class Law:
    """A stationary log density and σ on even nodes. Time is in relaxation times within a well."""

    x: np.ndarray
    log_density: np.ndarray
    sigma: np.ndarray

    @cached_property
    def drift(self):
        return self.sigma**2 / 2 * np.gradient(self.log_density + 2 * np.log(self.sigma), self.x)

    @cached_property
    def mass(self):
        return np.exp(self.log_density - logsumexp(self.log_density))

    @cached_property
    def wells(self):
        """How many peaks of the density stand at least a fifth above the way to a higher one."""
        from scipy.signal import find_peaks

        return len(find_peaks(self.log_density, prominence=0.2, height=-4)[0])

    def has_states(self, lower, upper):
        """Whether it has several wells between two values, and a spectral gap to match."""
        from scipy.signal import find_peaks

        inside = (lower <= self.x) & (self.x <= upper)
        own = Law(self.x[inside], self.log_density[inside], self.sigma[inside])
        views = own.log_density, own.log_density + np.log(own.sigma)
        count = max(
            len(find_peaks(np.pad(v, 1, constant_values=-99), prominence=0.2)[0]) for v in views
        )
        gaps = own.rates[1:count] / own.rates[: count - 1]
        return bool(np.any(gaps > 1.5 * np.arange(2, count + 1) / np.arange(1, count)))

    @property
    def timescale(self):
        """The slowest."""
        return 1 / self.rates[0]

    @cached_property
    def rates(self):
        """Of the slow modes, from the chain that hops between neighbouring nodes."""
        flux = self.sigma**2 * self.mass
        flux = np.sqrt(flux[1:] * flux[:-1]) / (2 * (self.x[1] - self.x[0]) ** 2)
        leaving = (np.append(flux, 0) + np.append(0, flux)) / self.mass
        hopping = flux / np.sqrt(self.mass[1:] * self.mass[:-1])
        return eigvalsh_tridiagonal(leaving, hopping, select="i", select_range=(1, 9))

    def at(self, name, x):
        """`drift`, `sigma` or `density` at x."""
        density = self.mass / (self.x[1] - self.x[0])
        return np.interp(x, self.x, density if name == "density" else getattr(self, name))

    def simulate(self, rows, dt, rng):
        substeps = int(np.ceil(dt / SUBSTEP))
        start, step = rng.choice(self.x, p=self.mass), dt / substeps
        return _euler(self.x, self.drift * step, self.sigma * step**0.5, start, rows, substeps, rng)


@numba.njit
def _euler(x, pulls, sizes, state, rows, substeps, rng):
    path, width = np.empty(rows), x[1] - x[0]
    for row in range(rows):
        for _ in range(substeps):
            place = (state - x[0]) / width
            node = min(int(place), len(x) - 2)
            pull = pulls[node] + (place - node) * (pulls[node + 1] - pulls[node])
            size = sizes[node] + (place - node) * (sizes[node + 1] - sizes[node])
            state = min(max(state + pull + size * rng.standard_normal(), x[0]), x[-1])
        path[row] = state
    return path


def draw_law(rng):
    """One to three wells, from a polynomial or a mixture of normals, with ripples or without."""
    x, count = np.linspace(-9, 9, 9001), rng.choice([1, 1, 2, 2, 3])
    centres = (np.arange(count) - (count - 1) / 2) * 2 + rng.normal(0, 0.15, count)
    logs = rng.choice([_polynomial, _mixture])(x, centres, rng)
    if rng.random() < 0.3:
        logs = logs + rng.uniform(0.05, 0.2) * np.sin(rng.uniform(2, 5) * x + rng.uniform(0, 7))
    reached = x[logs > logs.max() - DEPTH]
    nodes = np.linspace(reached[0], reached[-1], NODES)
    from scipy.interpolate import CubicSpline

    logs = CubicSpline(x, logs - logs.max())(nodes)
    waves = rng.uniform(0.1, 0.4) * np.sin(rng.uniform(0.5, 2) * nodes + rng.uniform(0, 7))
    law = Law(nodes, logs, np.exp(waves * (rng.random() < 0.5)))
    rate = law.mass @ (law.sigma * np.gradient(logs, nodes)) ** 2 / 2
    return Law(nodes, logs, law.sigma / np.sqrt(rate))


def _polynomial(x, centres, rng):
    if len(centres) == 1:
        return -(x**2) / 2 - rng.choice([0, rng.uniform(0, 0.3)]) * (x - rng.normal(0, 0.5)) ** 4
    bowl = np.prod((x[:, None] - centres) ** 2, axis=1)
    barrier = bowl[(centres[0] < x) & (x < centres[-1])].max()
    return -rng.uniform(0.5, 2.5) * bowl / barrier + rng.normal(0, 0.25) * x


def _mixture(x, centres, rng):
    widths, weights = rng.uniform(0.4, 0.65, len(centres)), rng.uniform(0.4, 1, len(centres))
    if len(centres) == 1:
        centres, widths, weights = rng.normal(0, 0.3, 2), rng.uniform(0.6, 1.3, 2), np.ones(2)
    return logsumexp(-(((x[:, None] - centres) / widths) ** 2) / 2, b=weights / widths, axis=1)


def draw_design(rng):
    """The rows and the step."""
    rows, dt = np.exp(rng.uniform(np.log([150, 0.02]), np.log([5000, 1])))
    return int(rows), float(dt)
