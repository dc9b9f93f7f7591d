"""Quick checks of coverage and size, by simulation from known truths."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from resolvent import stats
from truths.series.records import (
    autoregression,
    band_covers,
    correlated,
    covers,
    garch,
    median_of,
)

LEVEL = 0.05
FEW = 499  # resamples, where each costs a Python call


def defaults(rows, coefficient, shocks, rng):
    x, y = correlated(rng, rows, coefficient, shocks)
    other = autoregression(rng, rows, coefficient, shocks)
    return {
        "bootstrap, mean": covers(stats.bootstrap(x, "mean", rng=rng), 0),
        "bootstrap, median": covers(
            stats.bootstrap(x, "median", rng=rng), median_of(coefficient, shocks)
        ),
        "bootstrap, correlation": covers(stats.bootstrap((x, y), "correlation", rng=rng), 0.5),
        "permutation test": stats.permutation_test(x, other, rng=rng).pvalue <= LEVEL,
    }


def extra_width(rng):
    x, y = correlated(rng, 400, 0)
    ratios = {}
    for name, data in (("mean", x), ("median", x), ("variance", x), ("correlation", (x, y))):
        seed = rng.integers(2**32)
        auto, none = (stats.bootstrap(data, name, dependence=d, rng=seed) for d in ("auto", "none"))
        ratios[f'{name}: width over that of "none"'] = (auto.upper - auto.lower) / (
            none.upper - none.lower
        )
    return ratios


def volatility(rows, reaction, persistence, rng):
    returns = 0.1 + garch(rng, rows, reaction, persistence)
    return {
        "bootstrap, Sharpe ratio": covers(stats.bootstrap(returns, "sharpe", rng=rng), 0.1),
        "bootstrap, variance": covers(stats.bootstrap(returns, "variance", rng=rng), 1),
    }


def two_samples(rng):
    x, y = autoregression(rng, 400, 0.7), 2 * autoregression(rng, 200, 0.3)
    time = np.arange(400)
    patterns = {
        "in turn": time % 2,
        "in spells": time // 20 % 2,
        "one episode": abs(time - 200) < 50,
    }
    subjects = np.repeat(np.arange(12), 20)
    clustered = rng.normal(size=12)[subjects] + rng.normal(size=240)
    return {
        "separate means": covers(stats.bootstrap((x, y), "difference", rng=rng), 0),
        "separate medians": covers(stats.bootstrap((x, y), "median", rng=rng), 0),
        **{
            f"groups {name}": covers(stats.bootstrap(x, "difference", groups=one, rng=rng), 0)
            for name, one in patterns.items()
        },
        "mean of 12 subjects": covers(stats.bootstrap(clustered, subjects=subjects, rng=rng), 0),
    }


def schemes(coefficient, rng):
    x = autoregression(rng, 400, coefficient)
    run = partial(stats.bootstrap, n_resamples=FEW, rng=rng)
    time = np.linspace(-1, 1, 400)
    drifting = 3 * time + (1.5 + time) * x
    return {
        **{f"mean, {one}": covers(run(x, dependence=one), 0) for one in ("block", "sieve")},
        "mean of a drifting series, local": covers(run(drifting, dependence="local"), 0),
        **{f"mean, {one}": covers(run(x, method=one), 0) for one in ("percentile", "basic", "t")},
    }


def _lag_one(values):
    centred = values - values.mean()
    return centred[1:] @ centred[:-1] / (centred @ centred)


def _trend(values):
    time = np.linspace(-1, 1, len(values))
    return values @ time / (time @ time)


def functions(rng):
    x = autoregression(rng, 400, 0.6)
    run = partial(stats.bootstrap, n_resamples=FEW, rng=rng)
    return {
        "share above zero": covers(run(x, lambda values: (values > 0).mean()), 0.5),
        "median": covers(run(x, lambda values: np.sort(values)[len(values) // 2]), 0),
        "autocorrelation": covers(run(x, _lag_one), 0.6),
        "autocorrelation of GARCH returns": covers(run(garch(rng, 400, 0.2, 0.7), _lag_one), 0),
        "trend": covers(run(x + np.linspace(-1, 1, 400), _trend), 1),
    }


def unequal_spreads(rng):
    x, y = 3 * rng.normal(size=20), rng.normal(size=80)
    test = partial(stats.permutation_test, n_resamples=FEW, rng=rng)
    series = [autoregression(rng, 400, 0.85) for _ in range(2)]
    return {
        "means": test(x, y).pvalue <= LEVEL,
        "medians": test(x, y, "median").pvalue <= LEVEL,
        "a function": test(x, y, lambda a, b: a.sum() / len(a) - b.sum() / len(b)).pvalue <= LEVEL,
        "medians of AR(1) 0.85, 400 rows": test(*series, "median").pvalue <= LEVEL,
    }


def functionals(rows, coefficient, rng):
    x, y = correlated(rng, rows, coefficient)
    other = autoregression(rng, rows, coefficient)
    u = stats.u_statistic
    return {
        "jackknife, mean": covers(stats.jackknife(x), 0),
        "jackknife, median": covers(stats.jackknife(x, "median"), 0),
        "influence, variance": covers(stats.influence_interval(x, "variance"), 1),
        "influence, median": covers(stats.influence_interval(x, "median"), 0),
        "U-statistic, Gini": covers(u(x, "gini"), 2 / np.sqrt(np.pi)),
        "U-statistic, Kendall": covers(u(np.column_stack([x, y]), "kendall"), 1 / 3),
        "U-statistic, Mann-Whitney": covers(u((x, other), "mann_whitney"), 0.5),
    }


def transforms(rng):
    noise = rng.normal(size=2)
    poisson, binomial = (stats.variance_stabiliser(one) for one in ("poisson", "binomial"))
    return {
        "delta method, log": covers(stats.delta_method(np.log, 20 + noise[0], 1), np.log(20)),
        "delta method, square at zero": covers(stats.delta_method(np.square, noise[0], 1), 0),
        "delta method, squared length at zero": covers(
            stats.delta_method(lambda v: v @ v, noise, np.eye(2)), 0
        ),
        "Poisson mean, 30 rows": covers(poisson.interval(rng.poisson(60) / 30, 30), 2),
        "proportion, 100 rows": covers(binomial.interval(rng.binomial(100, 0.2) / 100, 100), 0.2),
    }


def distribution(rows, coefficient, rng):
    x, y = (autoregression(rng, rows, coefficient) for _ in range(2))
    return {
        "ecdf_band": band_covers(stats.ecdf_band(x), ndtr),
        "ks_test, one sample": stats.ks_test(x, ndtr).pvalue <= LEVEL,
        "ks_test, two samples": stats.ks_test(x, y).pvalue <= LEVEL,
    }


TESTS = dict.fromkeys(("permutation test", "ks_test, one sample", "ks_test, two samples"), "size")
# Each trial is repeated so often that a true rate of 0.95 stays above its bound.
TRIALS = {
    "AR(1) 0.85": (partial(defaults, 400, 0.85, "normal"), 100, 0.88),
    "GARCH": (partial(volatility, 400, 0.1, 0.8), 100, 0.88),
    "two samples": (two_samples, 50, 0.85),
    "schemes": (partial(schemes, 0.6), 50, 0.85),
    "functions": (functions, 30, 0.8),
    "unequal spreads": (unequal_spreads, 80, 0.87),
    "functionals": (partial(functionals, 200, 0.7), 60, 0.85),
    "transforms": (transforms, 150, 0.89),
    "distribution": (partial(distribution, 400, 0.85), 60, 0.85),
}


@pytest.mark.parametrize("name", TRIALS)
def test_intervals_cover_and_tests_keep_their_size(name):
    trial, repeats, bound = TRIALS[name]
    rng = np.random.default_rng(0)
    rates = pd.DataFrame([trial(rng) for _ in range(repeats)], dtype=float).mean()
    is_test = rates.index.isin(TESTS) | (trial is unequal_spreads)
    right = rates.where(~is_test, 1 - rates)
    assert right.min() >= bound, right


def test_the_variance_of_persistent_volatility_is_covered():
    rng = np.random.default_rng(0)
    found = [stats.influence_interval(garch(rng, 400, 0.1, 0.85), "variance") for _ in range(300)]
    assert np.mean([covers(one, 1) for one in found]) >= 0.92


def test_a_median_of_few_rows_is_covered_without_resampling():
    samples = np.random.default_rng(0).normal(size=(400, 20))
    assert np.mean([covers(stats.influence_interval(x, "median"), 0) for x in samples]) >= 0.93


def test_independent_rows_pay_little_for_the_default():
    rng = np.random.default_rng(0)
    assert pd.DataFrame([extra_width(rng) for _ in range(50)]).mean(axis=None) < 1.05
