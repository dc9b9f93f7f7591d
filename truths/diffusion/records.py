"""Paths simulated without the library, and measures of a fit against their truth."""

from functools import cache

import numpy as np
from scipy.signal import lfilter

WELL_STATES = np.linspace(-1.3, 1.3, 27)


def well_drift(x):
    return x - x**3


@cache
def well_paths(n, dt, count, jump_rate=0.0):
    """The double well with σ = 0.7, by Heun's scheme: (count, n)."""
    rng, parts = np.random.default_rng(0), int(np.ceil(dt / 0.025))
    x, h, paths = rng.choice([-1.0, 1.0], count), dt / parts, np.empty((n, count))
    for row in paths:
        for shock in 0.7 * np.sqrt(h) * rng.normal(size=(parts, count)):
            pull = x - x * x * x
            ahead = x + pull * h + shock
            x = x + (pull + ahead - ahead * ahead * ahead) * (h / 2) + shock
        row[:] = x = x + (rng.random(count) < jump_rate) * rng.uniform(-3, 3, count)
    paths.flags.writeable = False
    return paths.T


def ou_path(n, dt, seed=0):
    """dX = -X dt + dW, exactly."""
    shocks = np.random.default_rng(seed).normal(size=n) * np.sqrt(0.5)
    shocks[1:] *= np.sqrt(-np.expm1(-2 * dt))
    return lfilter([1], [1, -np.exp(-dt)], shocks)


def ou_at(times, seed=0):
    """The same at any times."""
    rng, path = np.random.default_rng(seed), [0.0]
    for memory in np.exp(-np.diff(times)):
        path.append(memory * path[-1] + np.sqrt((1 - memory**2) / 2) * rng.normal())
    return np.array(path)


def cir_path(n, dt, kappa, mu, sigma, seed=0):
    """dX = kappa (mu - X) dt + sigma √X dW, exactly."""
    rng, path = np.random.default_rng(seed), [mu]
    scale = sigma**2 * -np.expm1(-kappa * dt) / (4 * kappa)
    for _ in range(n - 1):
        centre = path[-1] * np.exp(-kappa * dt) / scale
        path.append(scale * rng.noncentral_chisquare(4 * kappa * mu / sigma**2, centre))
    return np.array(path)


def rmse(estimate, truth):
    return np.sqrt(np.mean((estimate.value - truth) ** 2))


def covered(estimate, truth):
    return np.mean((estimate.lower <= truth) & (truth <= estimate.upper))


def errors_away(estimate, truth):
    """The largest miss, in standard errors."""
    return np.max(np.abs(estimate.value - truth) / estimate.se)
