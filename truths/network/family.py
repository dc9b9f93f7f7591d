"""Networks drawn at random."""

from dataclasses import dataclass

import numpy as np

from .records import Truth, episode, own, step

CHANGES = ("constant", "smooth", "shift", "episode")
SHOCKS = ("normal", "t4", "garch")


@dataclass(frozen=True)
class Drawn:
    truth: Truth
    rows: int
    persistent: bool
    density: str
    change: str
    moving: tuple | None  # the (target, source) of the link that changes
    span: tuple | None  # of the episode


def draw(rng):
    """Links are of 1 to 6 standard errors. Draws that could explode are made again."""
    series = round(np.exp(rng.uniform(np.log(2), np.log(20))))
    rows = int(np.exp(rng.uniform(np.log(max(200, 15 * series)), np.log(2000))))
    persistent, density = rng.random() < 0.4, rng.choice(["none", "sparse", "sparse", "dense"])
    change = "constant" if density == "none" or rng.random() < 0.4 else rng.choice(CHANGES[1:])
    chance = {"none": 0, "sparse": min(1.2 / series, 0.4), "dense": min(4 / series, 0.8)}[density]
    while True:
        roots = rng.uniform(*((0.9, 0.98) if persistent else (0, 0.7)), series)
        errors = np.sqrt((1 - roots**2) / rows)
        sizes = rng.uniform(1, 6, (series, series)) * rng.choice([-1, 1], (series, series)) * errors
        present = (rng.random(sizes.shape) < chance) & ~np.eye(series, dtype=bool)
        links = own(*roots) | {(1, i, j): sizes[i, j] for i, j in np.argwhere(present).tolist()}
        moving = span = None
        if change != "constant":
            moving = tuple(rng.choice(series, 2, replace=False).tolist())
            size = rng.choice([-1, 1]) * rng.uniform(4, 14) * errors[moving[1]]
            links[1, *moving], span = _course(change, size, rng)
        correlation, shocks = rng.choice([0, 0.5]), rng.choice(SHOCKS)
        truth = Truth(series, links, correlation=correlation, shocks=shocks)
        if np.abs(np.linalg.eigvals(truth.coefficients(np.linspace(0, 1, 21))[:, 0])).max() < 0.995:
            return Drawn(truth, rows, persistent, density, change, moving, span)
        chance *= 0.9


def _course(change, size, rng):
    if change == "smooth":
        cycles, phase = rng.uniform(0.3, 1.5), rng.uniform(0, 2 * np.pi)
        return (lambda u: 0.7 * size * np.sin(2 * np.pi * cycles * u + phase)), None
    if change == "shift":
        return step(*rng.permutation([0, size]), rng.uniform(0.2, 0.8)), None
    start, length = rng.uniform(0.1, 0.65), rng.uniform(0.08, 0.25)
    return episode(0, 1.5 * size, start, start + length), (start, start + length)
