"""Truths chosen because a short record of them looks like a simpler one."""

import numpy as np
from scipy.signal import lfilter

import resolvent as rv
from benchmarks.harness import Study
from truths.series import laws


def faint_memory(rng, rows):
    """AR(0.98), under independent noise of three times its spread."""
    return laws.filtered([1], [1, -0.98], laws.normal, rng, rows) + 3 * laws.normal(rng, rows)


def mean(rows):
    def trial(rng):
        interval = rv.stats.bootstrap(faint_memory(rng, rows), "mean", rng=rng)
        return {"coverage": laws.covers(interval, 0)}

    return Study(f"The mean of AR(0.98) under triple noise, {rows:,} rows", trial)


def kernel_band(rng):
    x, grid = np.linspace(0, 1, 400), np.linspace(0.03, 0.97, 40)
    fit = rv.stats.kernel_ridge(x, np.sin(5 * x) + 0.15 * faint_memory(rng, 400))
    return {"coverage": laws.covers(fit.predict(grid), np.sin(5 * grid))}


def kurtosis(rng):
    interval = rv.stats.bootstrap(laws.laplace(rng, 100), "kurtosis", rng=rng)
    return {"coverage": laws.covers(interval, 3)}


def brief_link(rng):
    shocks = rng.normal(size=(2, 2000))
    source = lfilter([1], [1, -0.9], shocks[0])
    link = 0.1 * (np.abs(np.arange(2000) - 1200) < 50)
    target = lfilter([1], [1, -0.9], shocks[1] + link * np.roll(source, 1))
    fit = rv.fit_network(np.column_stack([source, target]))
    return {"coverage": laws.covers(fit.coefficients([1180, 1200, 1220])[:, 0, 1, 0], 0.1)}


STUDIES = [
    mean(400),
    mean(4000),
    Study("Kernel ridge in time, under that noise, 400 rows", kernel_band, repeats=300),
    Study("The kurtosis of 100 Laplace values", kurtosis),
    Study("Inside a weak link that lasts 100 of 2,000 rows", brief_link, repeats=300),
]
