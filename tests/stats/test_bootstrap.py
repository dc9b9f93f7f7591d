"""The bootstrap's numbers, against published values, closed forms and plain twins."""

from functools import partial

import numpy as np
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from resolvent.stats import bootstrap
from truths.series.records import autoregression, correlated

# Davison and Hinkley's data. The intervals are means of five runs of R's boot.ci 1.3.28.
AIRCONDIT = [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487]
CITY = (
    [143, 104, 69, 260, 75, 63, 50, 48, 111, 50],
    [138, 93, 61, 179, 48, 37, 29, 23, 30, 2],
)
BOOT_CI = {
    "percentile": ((46.9, 191.2), (1.2513, 2.1084)),
    "basic": ((24.967, 169.267), (0.9322, 1.7893)),
    "t": ((47.090, 291.670), (1.2454, 2.0947)),
    "bca": ((57.083, 226.468), (1.2470, 2.0904)),
}


def ends(estimate):
    return estimate.lower, estimate.upper


@pytest.mark.parametrize("method", BOOT_CI)
def test_intervals_match_r(method):
    run = partial(bootstrap, method=method, n_resamples=99_999, rng=0)
    mean, ratio = run(AIRCONDIT, "mean"), run(CITY, "ratio", paired=True)
    assert ends(mean) == pytest.approx(BOOT_CI[method][0], abs=3.5)
    assert ends(ratio) == pytest.approx(BOOT_CI[method][1], abs=0.015)
    assert (mean.se, ratio.se) == pytest.approx((37.624, 0.22088), rel=0.015)


def test_bca_constants_match_r():
    mean = bootstrap(AIRCONDIT, method="bca", n_resamples=99_999, rng=0).distribution
    ratio = bootstrap(CITY, "ratio", paired=True, method="bca", rng=0).distribution
    assert mean.bias == pytest.approx(0.1001, abs=0.012)
    assert mean.acceleration == pytest.approx(0.0937980738838677)
    assert ratio.acceleration == pytest.approx(-0.0112031939602336)


def test_bootstrap_t_of_a_function_matches_r():
    found = bootstrap(
        CITY, lambda x, u, axis: x.sum(axis) / u.sum(axis), paired=True, method="t", rng=0
    )
    assert ends(found) == pytest.approx(BOOT_CI["t"][1], abs=0.04)


TWINS = {
    "mean": lambda x: x.mean(),
    "variance": lambda x: x.var(ddof=1),
    "std": lambda x: x.std(ddof=1),
    "sharpe": lambda x: x.mean() / x.std(ddof=1),
    "skewness": scipy.stats.skew,
    "kurtosis": scipy.stats.kurtosis,
    np.var: lambda x: x.var(),
    partial(np.std, ddof=1): lambda x: x.std(ddof=1),
}
PAIR_TWINS = {
    "correlation": lambda x, y: np.corrcoef(x, y)[0, 1],
    "slope": lambda x, y: np.polyfit(x, y, 1)[0],
    "difference": lambda x, y: x.mean() - y.mean(),
    "ratio": lambda x, y: x.mean() / y.mean(),
    "median_difference": lambda x, y: np.median(x) - np.median(y),
}


@pytest.mark.parametrize("name", [*TWINS, *PAIR_TWINS])
def test_fast_paths_give_the_replicates_of_plain_functions(name):
    x, y = np.add(correlated(np.random.default_rng(0), 101, 0, "skew"), 2)
    data, twin = (x, TWINS[name]) if name in TWINS else ((x, y), PAIR_TWINS[name])
    run = partial(bootstrap, data, paired=True, dependence="none", n_resamples=300, rng=1)
    fast, plain = run(name), run(twin)
    assert fast.value == pytest.approx(plain.value)
    assert fast.replicates == pytest.approx(plain.replicates)
    if name != "median_difference":
        assert ends(fast) == pytest.approx(ends(plain))


@pytest.mark.parametrize("rows", [7, 60, 61])
@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("mean", np.mean),
        ("median", np.median),
        ("p90", partial(np.quantile, q=0.9)),
        ("iqr", scipy.stats.iqr),
    ],
)
def test_replicates_have_the_law_of_separate_resamples(rows, name, twin):
    rng = np.random.default_rng(rows)
    x = rng.exponential(size=rows)
    plain = twin(rng.choice(x, (5000, rows)), axis=1)
    found = bootstrap(x, name, dependence="none", n_resamples=5000, rng=rng)
    assert found.value == pytest.approx(twin(x))
    assert scipy.stats.ks_2samp(found.replicates.round(9), plain.round(9)).statistic < 0.04


def test_turned_resamples_are_nearly_as_precise_as_separate_ones():
    x = autoregression(np.random.default_rng(0), 200, 0.9)
    run = partial(bootstrap, x, dependence="none", n_resamples=1000)
    errors = [run(rng=seed).se / (x.std() / np.sqrt(200)) for seed in range(200)]
    assert np.mean(errors) == pytest.approx(1, abs=0.006)
    assert np.std(errors) < 1.3 / np.sqrt(2 * 1000)


def test_block_sums_have_the_law_of_built_blocks():
    x = autoregression(np.random.default_rng(1), 103, 0.7, "skew")
    run = partial(bootstrap, x, block_length=10, n_resamples=5000, rng=0)
    fast, plain = run("mean"), run(lambda values, axis: values.mean(axis))
    assert (fast.scheme, plain.scheme) == ("block", "block")
    assert scipy.stats.ks_2samp(fast.replicates, plain.replicates).statistic < 0.04


@pytest.mark.parametrize("scheme", ["rescaled", "block", "sieve", "local"])
def test_each_scheme_finds_the_standard_error_of_a_series(scheme):
    x, y = correlated(np.random.default_rng(2), 10_000, 0.6)
    run = partial(bootstrap, dependence=scheme, n_resamples=300, rng=0)
    assert run(x).scheme == scheme
    assert run(x).se == pytest.approx(np.sqrt(4 / 10_000), rel=0.25)
    assert run((x, y), "correlation").se == pytest.approx(0.0075 * np.sqrt(1.36 / 0.64), rel=0.25)


def test_the_sieve_keeps_which_series_leads():
    noise = np.random.default_rng(3).normal(size=1001)
    table = np.column_stack([noise[1:], noise[:-1] + 0.1 * noise[1:][::-1]])
    found = bootstrap(table, lambda t: np.mean(t[:-1, 0] * t[1:, 1]), n_resamples=300, rng=0)
    assert found.scheme == "sieve"
    assert found.se == pytest.approx(np.sqrt(2 / 1000), rel=0.25)


def test_medians_of_columns_move_together():
    rng = np.random.default_rng(4)
    x = rng.normal(size=2000)
    found = bootstrap(np.column_stack([x, -x, rng.normal(size=2000)]), "median", rng=0)
    assert np.corrcoef(found.replicates.T)[0, 1:] == pytest.approx([-1, 0], abs=0.15)


def test_bca_of_separate_samples_matches_scipy():
    rng = np.random.default_rng(5)
    x, y = rng.exponential(size=20), rng.exponential(size=10)
    theirs = scipy.stats.bootstrap(
        (x, y), lambda a, b, axis: a.mean(axis) - b.mean(axis), n_resamples=50_000, rng=0
    )
    found = bootstrap(
        (x, y), "difference", method="bca", dependence="none", n_resamples=50_000, rng=0
    )
    assert found.se == pytest.approx(np.sqrt(x.var() / 20 + y.var() / 10), rel=0.02)
    assert ends(found) == pytest.approx(theirs.confidence_interval, abs=0.1 * found.se)


@pytest.mark.parametrize("dependence", ["auto", "block", "sieve", "local"])
def test_results_are_the_same_on_any_number_of_threads(dependence):
    data, results = correlated(np.random.default_rng(6), 30_000, 0.5), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            found = bootstrap(data, "correlation", dependence=dependence, n_resamples=20, rng=0)
        results.append([*found.replicates, *ends(found)])
    assert results[0] == results[1]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    name=st.sampled_from(["mean", "median", "std", "iqr"]),
    dependence=st.sampled_from(["auto", "block", "sieve", "local"]),
    method=st.sampled_from(["auto", "t"]),
    scale=st.sampled_from([1e-150, 1e-9, 1e12, 1e150]),
    origin=st.sampled_from([0, 1e6]),
)
def test_units_and_origin_do_not_matter(name, dependence, method, scale, origin):
    x = autoregression(np.random.default_rng(7), 100, 0.6)
    run = partial(
        bootstrap, statistic=name, dependence=dependence, method=method, n_resamples=99, rng=0
    )
    shift = origin if name in ("mean", "median") else 0
    moved = np.array(ends(run(scale * (x + origin)))) / scale - shift
    assert moved == pytest.approx(ends(run(x)), abs=1e-6)
