"""The bootstrap, the jackknife, the permutation test, functionals and the distribution's band."""

from functools import partial

import numpy as np
import scipy.stats
from scipy.special import ndtr

from benchmarks.harness import Feature
from resolvent import stats
from truths.series.records import correlated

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


def scipy_permutations(x, y):
    return scipy.stats.permutation_test(
        (x, y), lambda a, b: mean_size(a) - mean_size(b), n_resamples=RESAMPLES, batch=20, rng=0
    )


def rows_and_replicates(x, _):
    return np.fft.rfft(x), np.sort(np.random.default_rng(0).normal(size=9999))


# Each floor is a name and a call.
REPLICATES = "one Fourier transform, and 9,999 draws sorted", rows_and_replicates
TRANSFORM = "one Fourier transform", lambda x, _: np.fft.rfft(x)
LOOP = "999 resamples in a loop", plain_resamples

NEARLY_LINEAR = {
    "bootstrap, mean": (lambda x, _: bootstrap(x), REPLICATES),
    "bootstrap, median": (lambda x, _: bootstrap(x, "median"), REPLICATES),
    "bootstrap, variance": (lambda x, _: bootstrap(x, "variance"), REPLICATES),
    "bootstrap, correlation": (lambda x, y: bootstrap((x, y), "correlation"), REPLICATES),
    "bootstrap, t method": (lambda x, _: bootstrap(x, method="t"), REPLICATES),
    "bootstrap, blocks": (lambda x, _: bootstrap(x, dependence="block"), REPLICATES),
    "bootstrap, blocks with gaps": (
        lambda x, y: bootstrap(np.where(y > 2, np.nan, x), dependence="block"),
        REPLICATES,
    ),
    "bootstrap, groups": (lambda x, y: bootstrap(x, "difference", groups=y > 0), REPLICATES),
    "permutation_test, means": (permutation_test, REPLICATES),
    "permutation_test, medians": (lambda x, y: permutation_test(x, y, "median"), REPLICATES),
    "jackknife": (lambda x, _: stats.jackknife(x, "variance"), TRANSFORM),
    "influence": (
        lambda x, _: stats.influence(x, "variance"),
        ("one variance", lambda x, _: x.var()),
    ),
    "influence_interval": (lambda x, _: stats.influence_interval(x, "median"), TRANSFORM),
    "variance_inflation, long_run_variance": (lambda x, _: stats.long_run_variance(x), TRANSFORM),
    "u_statistic, Gini": (
        lambda x, _: stats.u_statistic(x, "gini"),
        ("one ranking", lambda x, _: np.argsort(x)),
    ),
    "u_statistic, Kendall": (
        lambda x, y: stats.u_statistic(np.column_stack([x, y]), "kendall"),
        ("SciPy's, with no interval", scipy.stats.kendalltau),
    ),
    "u_statistic, Mann-Whitney": (
        lambda x, y: stats.u_statistic((x, y), "mann_whitney"),
        ("SciPy's, with no interval", scipy.stats.mannwhitneyu),
    ),
    "ecdf_band": (
        lambda x, _: stats.ecdf_band(x),
        ("SciPy's, with no band", lambda x, _: scipy.stats.ecdf(x).cdf.probabilities),
    ),
    "ks_test": (
        lambda x, _: stats.ks_test(x, ndtr),
        ("SciPy's, for independent rows", lambda x, _: scipy.stats.kstest(x, ndtr, method="asymp")),
    ),
}
BUILT_RESAMPLES = {
    "bootstrap, a function": (lambda x, _: slow_bootstrap(x, mean_size), LOOP),
    "bootstrap, sieve": (lambda x, _: slow_bootstrap(x, dependence="sieve"), LOOP),
    "bootstrap, local": (lambda x, _: slow_bootstrap(x, dependence="local"), LOOP),
    "permutation_test, a function": (
        lambda x, y: permutation_test(x, y, mean_size, n_resamples=RESAMPLES),
        ("SciPy's, for exchangeable rows", scipy_permutations),
    ),
    "jackknife, median": (lambda x, _: stats.jackknife(x, "median"), LOOP),
}

FEATURES = [
    *(
        Feature(name, sizes, on_series(call), floor_name, on_series(floor))
        for sizes, calls in ((SIZES, NEARLY_LINEAR), (SHORT, BUILT_RESAMPLES))
        for name, (call, (floor_name, floor)) in calls.items()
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
