"""Samples of people drawn at random, each with a network of their own and a short record."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

PROMPTS = 10  # in a day
BURN = 30


@dataclass(frozen=True)
class Sample:
    """Matrices are (target, source). Group 1 has `difference` more than group 0."""

    mean: np.ndarray
    spread: np.ndarray
    difference: np.ndarray
    noise: np.ndarray
    between: np.ndarray  # the covariance of the people's levels
    lengths: np.ndarray
    skipped: float  # the share of prompts
    ratings: bool  # whether the first half of the items are whole numbers from 1 to 7
    days: bool  # whether a night, in which the process runs on, follows every ten prompts

    def simulate(self, rng):
        """The diary, and each person's own coefficients."""
        count, p, longest = len(self.lengths), len(self.mean), self.lengths.max()
        groups = np.arange(count) % 2
        centres = self.mean + (groups - groups.mean())[:, None, None] * self.difference
        own = centres + self.spread * rng.standard_normal((count, p, p))
        while (wild := np.abs(np.linalg.eigvals(own)).max(axis=1) > 0.95).any():
            own[wild] = centres[wild] + self.spread * rng.standard_normal((wild.sum(), p, p))
        levels = rng.multivariate_normal(np.full(p, 4.0), self.between, count)
        sizes, root = 0.8 * rng.lognormal(0, 0.25, (count, 1)), np.linalg.cholesky(self.noise)
        rated, state = slice(p // 2 * self.ratings), levels.copy()
        rows = np.empty((count, longest, p))
        for row in range(-BURN, longest):
            for _ in range(1 + PROMPTS * (self.days and row % PROMPTS == 0)):
                shocks = sizes * (rng.standard_normal((count, p)) @ root.T)
                state = levels + np.einsum("sij,sj->si", own, state - levels) + shocks
                state[:, rated] = state[:, rated].round().clip(1, 7)
            rows[:, max(row, 0)] = state
        rows[rng.random((count, longest)) < self.skipped] = np.nan
        person, row = np.nonzero(np.arange(longest) < self.lengths[:, None])
        clock = {"day": 1 + row // PROMPTS, "prompt": 1 + row % PROMPTS} if self.days else {}
        items = pd.DataFrame(rows[person, row], columns=[f"item{k}" for k in range(p)])
        return items.assign(person=person, group=groups[person], **clock), own


def draw(rng):
    """Links and differences are of 1 to 6 standard errors."""
    count, rows, p = (
        round(np.exp(rng.uniform(*np.log(ends)))) for ends in ((20, 300), (14, 140), (3, 12))
    )
    tau, others = rng.choice([0, 0.05, 0.1, 0.15]) * min(1, np.sqrt(6 / p)), ~np.eye(p, dtype=bool)
    error = np.sqrt((1 / rows + tau**2) / count)

    def some(chance):
        sizes = rng.uniform(1, 6, (p, p)) * rng.choice([-1, 1], (p, p)) * error
        return sizes.clip(-0.25, 0.25) * (rng.random((p, p)) < chance)

    def chain(most):
        """A covariance whose partial correlations join only neighbours."""
        return rng.choice([0, most]) ** np.abs(np.subtract.outer(np.arange(p), np.arange(p)))

    chance, differs = rng.choice([0, 1, 2]) / p, rng.random() < 0.5
    while True:
        mean = np.diag(rng.uniform(0.1, 0.5, p)) + some(chance) * others
        difference = 2 * some(differs / p)
        ends = [mean + difference / 2, mean - difference / 2]
        if np.abs(np.linalg.eigvals(ends)).max() < 0.7:
            break
        error *= 0.9
    return Sample(
        mean=mean,
        spread=tau * (rng.random((p, p)) < 0.7),
        difference=difference,
        noise=chain(0.4),
        between=0.3 * chain(0.5),
        lengths=np.round(rows * rng.uniform(0.6, 1.4, count)).astype(int).clip(10),
        skipped=rng.choice([0, 0.2]),
        ratings=rng.random() < 0.4,
        days=rng.random() < 0.5,
    )
