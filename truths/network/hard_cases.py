"""Networks with a known law, simulated by a plain loop."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import resolvent as rv

WARM_UP = 100


def normal(shape, rng):
    return rng.standard_normal(shape)


def student(shape, rng):
    return rng.standard_t(5, shape) * np.sqrt(3 / 5)


def skewed(shape, rng):
    return (rng.gamma(2, size=shape) - 2) / np.sqrt(2)


def clustered(shape, rng):
    """One stochastic volatility for all the series, with a memory of about ten rows."""
    news = rng.standard_normal(shape[0] + 60)
    logs = np.convolve(news, 0.9 ** np.arange(61), "valid") * 0.35 * np.sqrt(1 - 0.9**2)
    return rng.standard_normal(shape) * np.exp(logs - 0.35**2)[:, None]


@dataclass(frozen=True, eq=False)
class Network:
    """`links` maps (lag, target, source) to a number or a function of rescaled time.

    The noise is one shock for each series, of variance `own`, and one of variance `common` that
    the first `sharing` series have in common.
    """

    name: str
    rows: int
    series: int
    links: dict
    own: Callable | float = 1.0
    common: Callable | float = 0.0
    sharing: int | None = None
    shocks: Callable = normal

    def coefficients(self, u, lags=1):
        lags = max(lags, *(lag for lag, _, _ in self.links))
        values = np.zeros((len(u), lags, self.series, self.series))
        for (lag, target, source), link in self.links.items():
            values[:, lag - 1, target, source] = _at(link, u)
        return values

    def noise(self, u):
        shared = np.arange(self.series) < (self.sharing or self.series)
        own, common = (_at(part, u)[:, None, None] for part in (self.own, self.common))
        return own * np.eye(self.series) + common * np.outer(shared, shared)

    @cached_property
    def model(self):
        return rv.TVVAR(
            lambda u: self.coefficients(np.array([u]))[0], lambda u: self.noise(np.array([u]))[0]
        )

    @cached_property
    def _steps(self):
        u = np.maximum(np.arange(-WARM_UP, self.rows), 0) / self.rows
        oldest_first = np.concatenate(self.coefficients(u).swapaxes(0, 1)[::-1], axis=-1)
        return oldest_first, np.linalg.cholesky(self.noise(u))

    def simulate(self, rng):
        steps, roots = self._steps
        x = (roots @ self.shocks(roots.shape[:2], rng)[..., None])[..., 0]
        flat, width, p = x.reshape(-1), steps.shape[-1], self.series
        for t in range(width // p, len(x)):
            x[t] += steps[t] @ flat[t * p - width : t * p]
        return x[WARM_UP:]

    def times(self, count, first=0.0):
        """Rows at the middles of `count` equal parts, and their rescaled times."""
        rows = (self.rows * (first + (1 - first) * (np.arange(count) + 0.5) / count)).astype(int)
        return rows, rows / self.rows

    def pairs(self, *, moving=False):
        """The (source, target) of each link, or of each that moves."""
        links = self.links.items()
        return {(j, i) for (_, i, j), link in links if i != j and (callable(link) or not moving)}


def _at(part, u):
    return np.broadcast_to(part(u) if callable(part) else part, u.shape)


def memories(*values, lag=1):
    return {(lag, i, i): value for i, value in enumerate(values)}


def during(start, stop, inside, outside):
    return lambda u: np.where((start <= u) & (u < stop), inside, outside)


def bump(middle, width, height):
    return lambda u: height * np.exp(-(((u - middle) / width) ** 2))


def rise(middle, width, height):
    return lambda u: height / (1 + np.exp((middle - u) / width))


# In each of these, series 0 drives series 1, and that link moves if any does.
SMOOTH = Network(
    "smooth, 800 rows",
    800,
    4,
    memories(0.55, 0.2, 0.35, -0.2)
    | {(1, 1, 0): rise(0.4, 0.08, 0.45), (1, 3, 1): bump(0.7, 0.2, -0.4), (2, 2, 1): 0.25},
    own=lambda u: 1 + np.sin(3 * u),
    common=0.6,
    sharing=2,
)
SHORT = Network(
    "t(5), 120 rows",
    120,
    3,
    memories(0.3, 0.5, 0.1) | {(1, 1, 0): lambda u: 0.2 + 0.25 * u**2, (1, 2, 1): -0.35},
    shocks=student,
)
CRISIS = Network(
    "crisis, 1,500 rows",
    1500,
    3,
    memories(0.5, 0.45, 0.6)
    | memories(0.3, 0.25, 0.2, lag=2)
    | {(1, 1, 0): during(0.56, 0.66, 0.45, 0.05), (1, 2, 1): 0.1},
    common=during(0.56, 0.66, 3.0, 0.3),
    shocks=student,
)
JUMP = Network(
    "small jump, skew, 600 rows",
    600,
    3,
    memories(0.2, 0.45, 0.5) | {(1, 1, 0): during(0.62, 2, 0.4, 0.12), (1, 0, 2): 0.25},
    shocks=skewed,
)
MACRO = Network(
    "persistent, 220 rows",
    220,
    3,
    memories(1.35, 0.9, 1.2)
    | memories(-0.42, 0, -0.3, lag=2)
    | {(1, 1, 0): -0.35, (2, 1, 0): 0.3, (1, 2, 1): 0.08},
    own=during(0, 0.55, 1.0, 0.3),
    common=during(0, 0.55, 0.4, 0.12),
    sharing=2,
)
VOLATILE = Network(
    "clustered volatility, 2,000 rows",
    2000,
    4,
    memories(0.1, 0.05, 0.25, 0)
    | {(1, 1, 0): lambda u: 0.4 * np.exp(-2 * u) * np.cos(8 * u), (1, 2, 3): 0.15},
    common=0.8,
    sharing=2,
    shocks=clustered,
)
LONG = Network("smooth, 10,000 rows", 10_000, 4, SMOOTH.links, SMOOTH.own, 0.6, 2)
WIDE = Network(
    "60 series, 200 rows",
    200,
    60,
    memories(*np.linspace(0.5, 0, 60)) | {(1, i + 1, i): 0.4 for i in range(0, 59, 3)},
)
STEADY = Network(
    "steady, t(5), 400 rows",
    400,
    3,
    memories(0.6, 0.15, 0.4) | {(1, 1, 0): 0.3, (1, 2, 1): -0.2},
    common=0.5,
    sharing=2,
    shocks=student,
)
