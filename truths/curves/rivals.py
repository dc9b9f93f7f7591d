"""Errors of two forecasts that are equally good, drawn at random from several kinds."""

import numpy as np
from scipy.signal import lfilter

KINDS = (
    "white",
    "autocorrelated",
    "persistent",
    "overlapping",
    "weekly echo",
    "seasonal size",
    "seasonal bias",
    "opposite seasons",
    "shared spells",
    "own spells",
    "one burst",
)
COUNTS = (14, 30, 60, 120, 365, 730)
WARM_UP = 200


def rival_errors(rng, kind, count=None):
    """An array (2, curves, points). The errors are correlated, and may have heavy tails."""
    count, points = count or rng.choice(COUNTS), rng.choice([1, 4, 12])
    tails, rows = rng.choice([4, 8, 100]), count + WARM_UP
    shocks = rng.standard_t(tails, (3, rows, points))
    shocks += rng.uniform(0, 2) * rng.standard_t(tails, (3, rows, 1))
    memories = {"autocorrelated": (0.3, 0.8), "persistent": (0.8, 0.95)}
    if kind == "overlapping":
        shocks = lfilter(np.ones(rng.integers(2, 8)), [1], shocks, axis=1)
    elif kind != "white":
        shocks = lfilter([1], [1, -rng.uniform(*memories.get(kind, (0, 0.6)))], shocks, axis=1)
    if kind == "weekly echo":
        shocks = lfilter([1], [1, *[0] * 6, -rng.uniform(0.3, 0.8)], shocks, axis=1)
    shocks, shared = shocks[:, WARM_UP:] / shocks.std(), rng.uniform(0, 0.8)
    errors = np.sqrt(shared) * shocks[0] + np.sqrt(1 - shared) * shocks[1:]

    time = np.arange(count)[:, None]
    season = np.sin(2 * np.pi * (time / rng.choice([7, count / 2, count]) + rng.random()))
    spells = lfilter([1], [1, -0.95], rng.normal(size=(2, rows, 1)), axis=1)[:, WARM_UP:]
    sizes = {
        "seasonal size": np.exp(rng.uniform(0.3, 1.2) * season),
        "opposite seasons": 1 + rng.uniform(0.1, 0.6) * np.array([season, -season]),
        "shared spells": np.exp(0.2 * spells[0]),
        "own spells": np.exp(0.1 * spells),
        "one burst": np.where((time / count - rng.random()) % 1 < 0.15, 5, 1),
    }
    return errors * sizes.get(kind, 1) + (kind == "seasonal bias") * rng.uniform(0.5, 2) * season
