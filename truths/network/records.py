"""Known networks, simulated by a plain loop that shares no code with the library."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Truth:
    """`links` maps (lag, target, source) to a number or a function of rescaled time."""

    series: int
    links: dict
    size: Callable = np.ones_like  # of the noise, at each time
    correlation: Callable | float = 0.0  # between the shocks of series 0 and 1
    shocks: str = "normal"  # or "t4", "garch"
    lags: int = field(init=False)

    def __post_init__(self):
        object.__setattr__(self, "lags", max((lag for lag, _, _ in self.links), default=1))

    def coefficients(self, u, lags=None):
        values = np.zeros((len(u), max(lags or 1, self.lags), self.series, self.series))
        for (lag, target, source), link in self.links.items():
            values[:, lag - 1, target, source] = link(u) if callable(link) else link
        return values

    def noise(self, u):
        root = self._root(u)
        return root @ root.mT

    def _root(self, u):
        root = np.tile(np.eye(self.series), (len(u), 1, 1))
        if self.series > 1:
            r = self.correlation(u) if callable(self.correlation) else self.correlation
            root[:, 1, 0], root[:, 1, 1] = r, np.sqrt(1 - np.square(r))
        return root * np.reshape(self.size(u), (len(u), -1, 1))

    def simulate(self, n, rng, burn=50):
        rng = np.random.default_rng(rng)
        u = np.maximum(np.arange(-burn, n), 0) / n
        x = _shocks(self.shocks, (len(u), self.series), rng)
        for rows in np.array_split(np.arange(len(u)), 1 + x.size * self.series // 10**6):
            x[rows] = (self._root(u[rows]) @ x[rows, :, None])[..., 0]
            steps = np.concatenate(self.coefficients(u[rows]).swapaxes(0, 1)[::-1], axis=-1)
            for t, step in zip(rows, steps, strict=True):
                if t >= self.lags:
                    x[t] += step @ x[t - self.lags : t].ravel()
        return x[burn:]

    def pairs(self, *, varying=False):
        """The (source, target) of each link between two series."""
        return {
            (source, target)
            for (_, target, source), link in self.links.items()
            if source != target and (callable(link) or not varying)
        }


def _shocks(kind, shape, rng):
    if kind == "t4":
        return rng.standard_t(4, shape) / np.sqrt(2)
    shocks = rng.standard_normal(shape)
    if kind == "garch":  # one volatility for all the series, as in a market
        variance = 1.0
        for row in shocks:
            row *= np.sqrt(variance)
            variance = 0.05 + 0.8 * variance + 0.15 * row[0] ** 2
    return shocks


def own(*values, lag=1):
    return {(lag, i, i): value for i, value in enumerate(values)}


def wave(height, cycles=1):
    return lambda u: height * np.sin(2 * np.pi * cycles * u)


def ramp(first, last):
    return lambda u: first + (last - first) * u


def step(before, after, at=0.5):
    return lambda u: np.where(u < at, before, after)


def episode(outside, inside, start, stop):
    return lambda u: np.where((start <= u) & (u < stop), inside, outside)


OPEN_CASE = Truth(
    5,
    own(0.5, 0.4, 0.3, 0.4, 0.3)
    | own(-0.2, -0.2, 0, -0.15, 0, lag=2)
    | {(1, 2, 1): 0.3, (1, 4, 3): -0.3, (2, 3, 2): 0.25, (1, 1, 0): wave(0.45)},
)

SIX_SERIES = Truth(
    6,
    own(0.4, 0.3, 0.4, 0.2, 0.3, 0.4)
    | {(1, 1, 0): 0.3, (1, 2, 1): -0.3, (2, 5, 4): 0.3}
    | {(1, 3, 2): wave(0.35), (1, 4, 0): ramp(0, 0.5), (1, 5, 3): step(0.35, 0)},
    size=ramp(1, 3),
)


def unlinked(series, persistence=0.4, **noise):
    return Truth(series, own(*[persistence] * series), **noise)


def dense(series, rng):
    """Every link is there, and about three standard errors from zero at 1,000 rows."""
    values = np.random.default_rng(rng).normal(0, 0.1, (series, series)) + 0.25 * np.eye(series)
    return Truth(series, {(1, i, j): value for (i, j), value in np.ndenumerate(values)})


def sparse(series):
    """A chain in which every tenth link moves."""
    chain = {(1, i + 1, i): wave(0.35) if i % 10 == 0 else 0.3 for i in range(series - 1)}
    return Truth(series, own(*[0.35] * series) | chain)


def subjects(count, rows, rng, spread=0.15):
    """Subjects who differ in level, scale, persistence and two links: the data and their labels.

    Over the population, 0 drives 1 by 0.3, and 2 drives 3 by nothing.
    """
    rng = np.random.default_rng(rng)

    def one():
        links = {(1, 1, 0): rng.normal(0.3, spread), (1, 3, 2): rng.normal(0, spread)}
        truth = Truth(4, own(*rng.uniform(0.1, 0.7, 4)) | links, correlation=0.5)
        return truth.simulate(rows, rng) * rng.uniform(0.5, 2) + rng.normal(0, 3, 4)

    return np.vstack([one() for _ in range(count)]), np.repeat(np.arange(count), rows)


POPULATION = Truth(4, own(0.4, 0.4, 0.4, 0.4) | {(1, 1, 0): 0.3}, correlation=0.5)


def pairs_of(table):
    return set(zip(table["source"], table["target"], strict=True))


def covers(band, true):
    """Where a band holds the truth. A lag that was not fitted counts as a band at zero."""
    padding = [(0, more) for more in np.subtract(true.shape, band.value.shape)]
    return (np.pad(band.lower, padding) <= true) & (true <= np.pad(band.upper, padding))
