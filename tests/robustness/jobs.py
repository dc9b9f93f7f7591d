"""The four jobs, each with small data that suit it and the numbers that it concludes with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

import resolvent as rv


def autoregression(rows, columns, seed=0):
    """Each column keeps 0.6 of itself, and takes 0.3 from the one to its left."""
    operator = 0.6 * np.eye(columns) + 0.3 * np.eye(columns, k=-1)
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    for row in range(1, rows):
        values[row] += operator @ values[row - 1]
    return values


@dataclass(frozen=True)
class Job:
    command: str
    shape: tuple[int, int]
    fit: Callable
    level: Callable  # an answer in the data's units, from their origin
    pure: Callable  # an answer with no units

    def data(self, seed=0):
        return autoregression(*self.shape, seed)

    def frame(self, values):
        return pd.DataFrame(values).add_prefix("" if self.command == "curves" else "s")

    @cache  # noqa: B019 (the jobs live as long as the tests do)
    def fitted(self, seed=0):
        return self.fit(self.data(seed))


def parts(estimate):
    return np.array([estimate.value, estimate.lower, estimate.upper])


JOBS = {
    job.command: job
    for job in (
        Job(
            "diffusion",
            (400, 1),
            lambda data: rv.fit_diffusion(data),
            level=lambda fit: parts(fit.forecast(2)),
            pure=lambda fit: parts(fit.timescales(1)),
        ),
        Job(
            "curves",
            (80, 6),
            lambda data: rv.fit_curves(data),
            level=lambda fit: parts(fit.forecast()),
            pure=lambda fit: fit.operator,
        ),
        Job(
            "network",
            (300, 3),
            lambda data: rv.fit_network(data),
            level=lambda fit: parts(fit.forecast(2)),
            pure=lambda fit: fit.granger()["statistic"].to_numpy(),
        ),
        Job(
            "interval",
            (200, 1),
            lambda data: rv.stats.bootstrap(data, "mean", n_resamples=999, rng=0),
            level=parts,
            pure=lambda fit: (fit.upper - fit.value) / fit.se,
        ),
    )
}
