"""The bootstrap, the jackknife, the permutation test, functionals and the distribution's band."""

from functools import partial

import numpy as np
from scipy.special import ndtr

from benchmarks.harness import Feature
from benchmarks.peers._series import correlated
from resolvent import stats

SIZES = (200, 20_000, 200_000)
SHORT = (200, 1000, 10_000)  # for work that passes over the rows for each resample
RESAMPLES = 999
bootstrap = partial(stats.bootstrap, rng=0)
slow_bootstrap = partial(bootstrap, n_resamples=RESAMPLES)
permutation_test = partial(stats.permutation_test, rng=0)


def on_series(call):
    return lambda rows: partial(call, *correlated(np.random.default_rng(rows), rows, 0.5))


def mean_size(values):
    return np.abs(values).mean()


def plain_resamples(x, _):
    rng = np.random.default_rng(0)
    return [mean_size(rng.choice(x, len(x))) for _ in range(RESAMPLES)]


NEARLY_LINEAR = {
    "bootstrap, mean": lambda x, _: bootstrap(x),
    "bootstrap, median": lambda x, _: bootstrap(x, "median"),
    "bootstrap, variance": lambda x, _: bootstrap(x, "variance"),
    "bootstrap, correlation": lambda x, y: bootstrap((x, y), "correlation"),
    "bootstrap, t method": lambda x, _: bootstrap(x, method="t"),
    "bootstrap, blocks": lambda x, _: bootstrap(x, dependence="block"),
    "bootstrap, groups": lambda x, y: bootstrap(x, "difference", groups=y > 0),
    "permutation_test, means": permutation_test,
    "permutation_test, medians": lambda x, y: permutation_test(x, y, "median"),
    "jackknife": lambda x, _: stats.jackknife(x, "variance"),
    "influence": lambda x, _: stats.influence(x, "variance"),
    "influence_interval": lambda x, _: stats.influence_interval(x, "median"),
    "u_statistic, Gini": lambda x, _: stats.u_statistic(x, "gini"),
    "u_statistic, Mann-Whitney": lambda x, y: stats.u_statistic((x, y), "mann_whitney"),
    "ecdf_band": lambda x, _: stats.ecdf_band(x),
    "ks_test": lambda x, _: stats.ks_test(x, ndtr),
    "variance_inflation": lambda x, _: stats.variance_inflation(x),
}
BUILT_RESAMPLES = {
    "bootstrap, a function": lambda x, _: slow_bootstrap(x, mean_size),
    "bootstrap, sieve": lambda x, _: slow_bootstrap(x, dependence="sieve"),
    "bootstrap, local": lambda x, _: slow_bootstrap(x, dependence="local"),
    "permutation_test, a function": lambda x, y: permutation_test(
        x, y, mean_size, n_resamples=RESAMPLES
    ),
    "jackknife, median": lambda x, _: stats.jackknife(x, "median"),
}

FEATURES = [
    *(
        Feature(name, SIZES, on_series(call), "one sort", on_series(lambda x, _: np.sort(x)))
        for name, call in NEARLY_LINEAR.items()
    ),
    *(
        Feature(name, SHORT, on_series(call), "999 resamples in a loop", on_series(plain_resamples))
        for name, call in BUILT_RESAMPLES.items()
    ),
    Feature(
        "u_statistic, a kernel",
        (100, 400, 4000),
        on_series(lambda x, _: stats.u_statistic(x, lambda a, b: abs(a - b))),
        "one table of all pairs",
        on_series(lambda x, _: np.abs(x[:, None] - x).mean()),
    ),
    Feature(
        "delta_method",
        (2, 5, 50),
        lambda size: partial(stats.delta_method, np.linalg.norm, np.full(size, 9.0), np.eye(size)),
        "a call for each entry of the Hessian",
        lambda size: lambda: [np.linalg.norm(np.ones(size)) for _ in range(size**2)],
    ),
    Feature(
        "variance_stabiliser",
        SIZES,
        on_series(lambda x, _: stats.variance_stabiliser(np.cosh, (-9, 9)).interval(x, 100)),
        "one interpolation",
        on_series(lambda x, _: np.interp(x, *[np.linspace(-9, 9, 2**14)] * 2)),
    ),
]
