"""Series of curves drawn at random."""

from dataclasses import dataclass

import numpy as np

NOISES = ("normal", "t", "clustered", "skew")
BURN_IN = 60


@dataclass(frozen=True, eq=False)
class Law:
    operators: np.ndarray  # (lag, point, point)
    means: np.ndarray  # (7, point): the mean curve at each place in a week
    root: np.ndarray  # (point, shock), of the errors' covariance
    noise: str

    def simulate(self, count, rng):
        """The curves, and each one's mean given those before it."""
        total, (points, size) = count + BURN_IN, self.root.shape
        errors = _shocks(self.noise, (total, size), rng) @ self.root.T
        expected, anomalies = np.zeros((2, total, points))
        for row in range(len(self.operators), total):
            pairs = enumerate(self.operators, 1)
            expected[row] = sum(operator @ anomalies[row - lag] for lag, operator in pairs)
            anomalies[row] = expected[row] + errors[row]
        means = self.means[np.arange(count) % 7]
        return means + anomalies[BURN_IN:], means + expected[BURN_IN:]


def _shocks(kind, shape, rng):
    shocks = rng.normal(size=shape)
    if kind == "t":
        return shocks * np.sqrt(3 / rng.chisquare(5, (shape[0], 1)))
    if kind == "skew":
        return (rng.gamma(2, size=shape) - 2) / np.sqrt(2)
    if kind == "clustered":
        log_size = 0.0
        for row in shocks:
            log_size = 0.93 * log_size + rng.normal(0, 0.15)
            row *= np.exp(log_size)
    return shocks


def draw_law(rng):
    points, lags = rng.choice([12, 24, 48]), rng.choice([1, 2])
    u = (np.arange(points) + 0.5) / points
    waves = np.cos(np.pi * np.outer(u, np.arange(points)))
    sizes = (1 + np.arange(points)) ** -rng.uniform(0.7, 1.8)
    root = waves * sizes * np.exp(rng.normal(0, 0.3) * np.sin(2 * np.pi * u))[:, None]

    def operator():
        smooth = waves[:, :4] @ rng.normal(size=(4, 4)) @ waves[:, :4].T / points
        local = np.exp(-(((u[:, None] - u) / rng.uniform(0.03, 0.3)) ** 2))
        carried = np.outer(np.exp(-u / rng.uniform(0.1, 1)), np.arange(points) == points - 1)
        parts = smooth, local, carried, np.eye(points)
        weights = rng.dirichlet(np.full(4, 0.5))
        found = sum(
            w * part / np.linalg.norm(part, 2) for w, part in zip(weights, parts, strict=True)
        )
        return found / np.linalg.norm(found, 2)

    shares = rng.uniform(0.2, 0.95) * rng.dirichlet([3, 1][:lags])
    week = rng.normal(size=(7, 3)) @ waves[:, :3].T * rng.choice([0, 0.7])
    means = rng.normal(0, 20) + waves[:, :5] @ rng.normal(0, 2, 5) + week
    return Law(np.array([s * operator() for s in shares]), means, root, rng.choice(NOISES))


def draw_count(rng):
    return int(np.exp(rng.uniform(np.log(30), np.log(500))))
