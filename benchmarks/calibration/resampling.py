"""The bootstrap, the jackknife, the permutation test, functionals and the distribution's band."""

from functools import partial

import numpy as np
from scipy.special import ndtr

from benchmarks.calibration._series import (
    autoregression,
    band_covers,
    correlated,
    covers,
    garch,
    median_of,
)
from benchmarks.harness import Study
from resolvent import stats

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


def small(rows, shocks, rng):
    x, y = correlated(rng, rows, 0, shocks)
    return {
        "bootstrap, mean": covers(stats.bootstrap(x, "mean", rng=rng), 0),
        "bootstrap, median": covers(stats.bootstrap(x, "median", rng=rng), median_of(0, shocks)),
        "bootstrap, correlation": covers(stats.bootstrap((x, y), "correlation", rng=rng), 0.5),
    }


def other_statistics(rng):
    x, y = correlated(rng, 400, 0.6)
    truths = {"std": 1, "iqr": 1.349, "p90": 1.2816, "skewness": 0, "autocorrelation": 0.6}
    found = {name: covers(stats.bootstrap(x, name, rng=rng), one) for name, one in truths.items()}
    both = stats.bootstrap(np.column_stack([x, y]), simultaneous=True, rng=rng)
    return found | {
        "slope": covers(stats.bootstrap((x, y), "slope", rng=rng), 0.5),
        "ratio": covers(stats.bootstrap((x + 6, y + 3), "ratio", paired=True, rng=rng), 2),
        "two means at once": covers(both, 0) == 1,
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
STUDIES = [
    *(
        Study(
            f"AR(1) {coefficient}, {shocks} shocks, {rows} rows",
            partial(defaults, rows, coefficient, shocks),
            kinds=TESTS,
        )
        for rows, coefficient, shocks in [
            *((400, one, shocks) for one in (0, 0.3, 0.85) for shocks in ("normal", "skew")),
            (400, 0.5, "heavy"),
            (100, 0.5, "normal"),
            (2000, 0.95, "normal"),
        ]
    ),
    Study("Independent rows, 400: the price of the default", extra_width, "power", 1500),
    *(
        Study(
            f"GARCH({reaction}, {persistence}), {rows} rows",
            partial(volatility, rows, reaction, persistence),
        )
        for rows, reaction, persistence in [
            (400, 0.1, 0.8),
            (400, 0.1, 0.85),
            (400, 0.08, 0.9),
            (2000, 0.08, 0.9),
        ]
    ),
    Study("Small: 10 independent normal rows", partial(small, 10, "normal")),
    Study("Small: 20 independent normal rows", partial(small, 20, "normal")),
    Study("Small: 40 independent skew rows", partial(small, 40, "skew")),
    Study("Other statistics, AR(1) 0.6, 400 rows", other_statistics, repeats=300),
    Study("Two samples, AR(1) 0.7, 400 rows", two_samples, repeats=300),
    *(
        Study(f"Schemes and methods, AR(1) {one}, 400 rows", partial(schemes, one), repeats=300)
        for one in (0.3, 0.85)
    ),
    Study("A user's functions, AR(1) 0.6, 400 rows", functions, repeats=300),
    Study("Permutation test, spreads 3 and 1, 20 and 80 rows", unequal_spreads, "size"),
    *(
        Study(
            f"Functionals, AR(1) {one}, {rows} rows", partial(functionals, rows, one), repeats=300
        )
        for rows, one in ((50, 0), (400, 0.7))
    ),
    Study("Transforms of a normal or counted estimate", transforms),
    *(
        Study(
            f"Distribution, AR(1) {one}, {rows} rows",
            partial(distribution, rows, one),
            kinds=TESTS,
            repeats=200,
        )
        for rows, one in ((30, 0), (400, 0.2), (400, 0.85), (4000, 0.85))
    ),
]
