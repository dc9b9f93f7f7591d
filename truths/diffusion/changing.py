"""A fold that is approached, and six rivals under which the recovery rate stays as it is."""

from dataclasses import dataclass

import numba
import numpy as np

KINDS = ("fold", "nothing", "level", "louder", "redder", "redder and louder", "cleaner")
PARTS = 20  # of a usual step


@dataclass(frozen=True)
class Scenario:
    """``dX = (μ - X²) dt + σ dW`` with μ falling from 1 to `last`, or a rival with the rate 2."""

    kind: str
    rows: int = 1000
    dt: float = 0.25
    last: float = 0.2
    sigma: float = 0.15
    uneven: bool = False
    averaged: bool = False

    @property
    def span(self):
        return self.rows * self.dt

    @property
    def tipping(self):
        return self.span / (1 - self.last) if self.kind == "fold" else np.inf

    def rate(self, times):
        mu = 1 - (1 - self.last) * np.asarray(times) / self.span
        return 2 * np.sqrt(mu) if self.kind == "fold" else 2 + 0 * mu

    def simulate(self, rng):
        """Times and values. Uneven rows grow twice as dense."""
        u, step, kind = np.linspace(0, 1, self.rows * PARTS), self.dt / PARTS, self.kind
        mu, ones = 1 - (1 - self.last) * u, np.ones(len(u))
        memory = (0.02 + 0.23 * u) * kind.startswith("redder")
        louder = {"louder": 1 + u, "redder and louder": np.sqrt(1 + 3 * u)}.get(kind, ones)
        kicks = self.sigma * louder * np.sqrt(step) * rng.standard_normal(len(u))
        kept = np.exp(-step / np.maximum(memory, 1e-9))
        path = _path(kind == "fold", mu if kind in ("fold", "level") else ones, kicks, kept, step)
        ends = np.arange(1, self.rows + 1) * PARTS
        if self.uneven:
            gaps = rng.uniform(0.5, 1.5, self.rows) * np.linspace(2, 1, self.rows)
            ends = np.rint(np.cumsum(gaps) / gaps.sum() * len(u)).astype(int)
        values = path[ends - 1]
        if self.averaged:
            values = np.diff(np.cumsum(path)[ends - 1], prepend=0) / np.diff(ends, prepend=0)
        errors = 0.08 / 0.15 * self.sigma * (1 - u[ends - 1]) * (kind == "cleaner")
        return ends * step, values + errors * rng.standard_normal(self.rows)


@numba.njit(cache=True)
def _path(fold, mu, kicks, kept, step):
    """Past the barrier of a fold, the state falls to another at -3."""
    x, kick, path = 1.0, 0.0, np.empty(len(mu))
    for at in range(len(mu)):
        kick = kept[at] * kick + (1 - kept[at]) * kicks[at]
        pull = -2 * (x - np.sqrt(abs(mu[at])))
        if fold:
            pull = mu[at] - x * x if x > -2 else -2 * (x + 3)
        path[at] = x = x + pull * step + kick
    return path


def draw_scenario(rng):
    """A fold as often as a rival."""
    return Scenario(
        kind="fold" if rng.random() < 0.4 else str(rng.choice(KINDS[1:])),
        rows=int(np.exp(rng.uniform(np.log(200), np.log(5000)))),
        dt=float(np.exp(rng.uniform(np.log(0.1), np.log(0.4)))),
        last=rng.uniform(0.15, 0.5),
        sigma=rng.uniform(0.05, 0.15),
        uneven=bool(rng.random() < 0.3),
        averaged=bool(rng.random() < 0.3),
    )
