"""What users hand to the bootstrap, and what they get back."""

import json
import pickle
import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

import resolvent as rv
from resolvent import DataError
from resolvent.core.plain import as_plain
from resolvent.core.plotting import offscreen
from truths.series.records import autoregression, correlated, garch

bootstrap = partial(rv.stats.bootstrap, n_resamples=499, rng=0)
X, Y = correlated(np.random.default_rng(0), 300, 0.7)
NOISE = np.random.default_rng(1).normal(size=300)
DAYS = pd.date_range("2020-01-01", periods=300)


def parts(estimate):
    return np.array([estimate.value, estimate.lower, estimate.upper, estimate.se])


@pytest.mark.parametrize("method", ["auto", "percentile", "basic", "t", "bca"])
@pytest.mark.parametrize("statistic", ["mean", "median", lambda x: x[0]])
@pytest.mark.parametrize("value", [10000.0, 0.1])
def test_a_constant_has_an_interval_of_no_width(value, statistic, method):
    found = bootstrap([value] * 35, statistic, method=method, n_resamples=20)
    assert parts(found).tolist() == [value, value, value, 0]


@pytest.mark.parametrize("statistic", ["median", lambda x: np.sort(x)[len(x) // 2]])
def test_a_tied_median_has_a_finite_interval(statistic):
    found = bootstrap([1, 2, 3, 3, 3, 4, 5], statistic, method="bca")
    assert 1 <= found.lower < 3 < found.upper <= 5


@pytest.mark.parametrize("series", [NOISE, X])
@pytest.mark.parametrize("method", ["auto", "bca"])
def test_an_interval_starts_at_the_statistics_boundary(series, method):
    found = bootstrap(series - series.mean() - 0.02, lambda x: max(x.mean(), 0), method=method)
    assert found.lower == 0 < found.upper < 1


def test_two_rows_get_students_interval():
    found = bootstrap([1.0, 2.0])
    assert (found.lower, found.upper) == pytest.approx((1.5 - 6.353, 1.5 + 6.353), abs=0.01)


def test_a_million_values_take_little_memory():
    x = np.random.default_rng(2).normal(size=10**6)
    tracemalloc.start()
    found = rv.stats.bootstrap(x, "variance", rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.se == pytest.approx(np.sqrt(2e-6), rel=0.1)
    assert peak < 15 * x.nbytes


AWKWARD = {
    "two rows": [1.0, 2.0],
    "three rows": [1.0, 5.0, 2.0],
    "a trend": pd.Series(np.arange(300.0), DAYS),
    "a walk": NOISE.cumsum(),
    "one event": np.arange(100) == 40,
    "alternating": np.arange(100) % 2,
    "an outlier": np.append(NOISE, 1e12),
    "huge": 1e150 * X,
    "tiny": 1e-150 * X,
    "wide": NOISE.reshape(3, 100),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data_give_finite_intervals_or_a_clear_error(name):
    data, stats = AWKWARD[name], rv.stats
    calls = [
        *(
            partial(bootstrap, data, one)
            for one in ("mean", "median", "variance", "sharpe", np.ptp)
        ),
        *(
            partial(bootstrap, data, dependence=one)
            for one in ("rescaled", "block", "sieve", "local")
        ),
        *(partial(bootstrap, data, one, method="t") for one in ("variance", "median")),
        *(partial(stats.jackknife, data, one) for one in ("mean", "median", "variance")),
        *(partial(stats.influence_interval, data, one) for one in ("mean", "p90", "std")),
        partial(bootstrap, data, "autocorrelation"),
        partial(stats.u_statistic, data, "gini"),
        partial(stats.ecdf_band, data),
    ]
    answered = 0
    for call in calls:
        try:
            found = call()
        except DataError:
            continue
        assert np.isfinite(parts(found)).all(), call
        assert np.all(found.lower <= found.upper), call
        answered += bool(repr(found))
    assert answered >= 10


def test_a_random_walk_gets_a_wide_interval_and_a_caution():
    walk = NOISE.cumsum()
    found = bootstrap(walk)
    assert found.upper - found.lower > walk.std()
    assert "worth fewer than" in found.summary()


def test_sorted_rows_are_not_a_series_unless_they_have_times():
    assert bootstrap(np.sort(NOISE)).scheme == "none"
    assert "sorted" in bootstrap(np.sort(NOISE)[::-1]).summary()
    assert bootstrap(pd.Series(np.sort(NOISE), DAYS)).scheme == "rescaled"
    x, y = correlated(np.random.default_rng(3), 2000, 0, correlation=0.8)
    assert bootstrap((np.sort(x), y[np.argsort(x)]), "correlation").scheme == "none"
    assert bootstrap((np.arange(300), X), "slope").inflation > 2


def test_the_scheme_follows_the_statistic():
    returns = garch(np.random.default_rng(4), 2000, 0.2, 0.7)
    assert bootstrap(returns, "variance").inflation > 3 > bootstrap(returns, "mean").inflation

    def product(x):
        return np.mean(x[1:] * x[:-1])

    assert bootstrap(X, product).scheme == "sieve"
    assert bootstrap(returns, product).scheme == "block"
    assert bootstrap(X + np.linspace(0, 20, 300), product).scheme == "local"
    assert bootstrap(X.round(), lambda x: np.sort(x)[len(x) // 2]).scheme == "block"


def test_a_function_of_many_rows_finds_their_dependence():
    x = autoregression(np.random.default_rng(5), 5000, 0.6)
    found = bootstrap(x, lambda values: values.mean(), n_resamples=50)
    assert found.inflation == pytest.approx(bootstrap(x).inflation, rel=0.2)


def test_containers_and_row_order_do_not_matter():
    shuffled = pd.Series(X, DAYS).sample(frac=1, random_state=0)
    for data in (
        list(X),
        tuple(X),
        (X,),
        [X],
        shuffled,
        pl.DataFrame({"day": DAYS.to_numpy(), "x": X}),
    ):
        assert parts(bootstrap(data)).tolist() == parts(bootstrap(X)).tolist()


def test_a_function_cannot_change_the_data():
    def middle(values):
        values.sort()
        return values[len(values) // 2]

    data = X.copy()
    assert parts(bootstrap(data, middle)) == pytest.approx(
        parts(bootstrap(X, lambda x: middle(+x)))
    )
    assert (data == X).all()


def test_pairs_are_matched_by_time():
    x, y = pd.Series(X, DAYS), pd.Series(Y, DAYS)
    assert bootstrap((x[5:], y[:-9]), "correlation").value == pytest.approx(x[5:].corr(y[:-9]))
    assert bootstrap((x[::-1], Y[::-1]), "correlation").value == pytest.approx(x.corr(y))


def test_each_column_keeps_its_own_rows():
    frame = pd.DataFrame({"a": X, "b": np.where(np.arange(300) < 100, np.nan, Y)})
    for name in ("mean", "median"):
        found = bootstrap(frame, name)
        assert found.value == pytest.approx(frame.agg(name).to_numpy())
        assert found.se[1] == pytest.approx(bootstrap(Y[100:], name).se, rel=0.2)


def test_autocorrelation_crosses_no_gap_or_segment():
    series = pd.Series(X, DAYS).drop(DAYS[::7])
    assert bootstrap(series, "autocorrelation").value == pytest.approx(
        series.asfreq("D").autocorr()
    )
    found = bootstrap(X, "autocorrelation", segments=np.arange(300) // 2)
    assert found.value == pytest.approx(np.corrcoef(X[::2], X[1::2])[0, 1])


def test_groups_follow_their_rows_into_time_order():
    frame = pd.DataFrame({"x": X, "treated": np.arange(300) % 3 == 0}, DAYS)[::-1]
    found = bootstrap(frame, "difference", groups="treated")
    assert found.value == pytest.approx(frame.groupby("treated")["x"].mean().diff().iloc[1])
    assert found.name == "difference in mean, True minus False"
    assert found.inflation < 0.6


def test_a_vector_statistic_keeps_its_shape():
    found = bootstrap((X, Y), np.cov, paired=True)
    assert found.value == pytest.approx(np.cov(X, Y))
    assert found.replicates.shape == (499, 2, 2)
    wider = bootstrap((X, Y), np.cov, paired=True, simultaneous=True)
    assert (wider.upper - wider.lower > found.upper - found.lower).all()


def test_a_function_that_needs_equal_lengths_works():
    found = bootstrap((X, Y), lambda x, y: np.mean(x - y), paired=False)
    assert found.se == pytest.approx(bootstrap((X, Y), "difference", paired=False).se, rel=0.4)


@pytest.mark.parametrize(
    "call",
    [
        partial(bootstrap, pd.Series(X, name="$cost^$ <b>"), level=0.9),
        partial(bootstrap, pd.DataFrame({"a": X, "b": Y}), "std", method="t", simultaneous=True),
        partial(bootstrap, (X, Y), np.cov, paired=True),
    ],
)
def test_a_result_is_shown_saved_and_opened(call, tmp_path):
    found = call()
    found.save(tmp_path / "saved.npz")
    for opened in (rv.load(tmp_path / "saved.npz"), pickle.loads(pickle.dumps(found))):
        assert opened.summary() == found.summary()
        assert as_plain(opened.results(level=0.8)) == as_plain(call(level=0.8).results())
    assert json.dumps(as_plain(found.results()), allow_nan=False)
    assert found.to_frame()["upper"].tolist() == np.ravel(found.upper).tolist()
    found.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert f"{found.level:.0%}" in page
    assert "$ <b>" not in page


def test_a_constant_and_a_long_vector_can_be_drawn():
    with offscreen():
        assert bootstrap([1e12] * 20).plot().axes[0].get_xlabel() == "mean"
        assert bootstrap(NOISE.reshape(5, 60)).plot().axes[0].get_ylabel() == "mean"


def test_checks_tell_of_ignored_dependence_and_of_drift():
    assert not bootstrap(X, dependence="none").checks()["passed"].any()
    assert "drifts" in bootstrap(X + np.linspace(0, 9, 300)).summary()
    assert bootstrap(X).checks()["passed"].all()


def test_a_default_call_imports_nothing_heavy():
    code = (
        "import sys, resolvent as rv; repr(rv.stats.bootstrap([1.0, 3, 2, 5] * 9));"
        "print([m for m in ('numba', 'scipy.stats', 'matplotlib') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("data", "statistic", "options", "message"),
    [
        ([], "mean", {}, "empty"),
        ([1.0], "mean", {}, "1 complete row"),
        ([np.nan] * 5, "mean", {}, "0 complete rows"),
        ([1, np.inf, 2], "mean", {}, "infinite"),
        (["a", "b"], "mean", {}, "not a real number"),
        (X, "mode", {}, "not a known statistic"),
        (X, np.max, {}, "maximum or a minimum"),
        (X, "correlation", {}, "two paired samples"),
        (X, "difference", {}, "groups="),
        (X, lambda x: "text", {}, "must return a number"),
        (X, lambda x: np.unique(x), {}, "one fixed shape"),
        (X, lambda x: 1 / np.float64(len(np.unique(x)) > 250), {}, "undefined on"),
        (X, lambda x: x[0], {"method": "t"}, "order of the rows"),
        ([2.0] * 9, "sharpe", {}, "not a finite number"),
        ((X, Y), "difference", {}, "paired=True"),
        ((X, Y[1:]), "correlation", {}, "cannot be paired"),
        (X, "mean", {"groups": np.arange(300) % 3}, "exactly two kinds"),
        (X, "mean", {"groups": X > 0, "dependence": "sieve"}, "cannot take groups"),
        (X[:9], "mean", {"dependence": "block"}, "fewer than 16 rows"),
        (X, "mean", {"block_length": 200}, "too long"),
        (X, "mean", {"block_length": 5, "dependence": "none"}, "block_length"),
        (X, "mean", {"n_resamples": 10**9}, "limit"),
        (X, "mean", {"level": 95}, "level"),
    ],
)
def test_bad_input_is_refused(data, statistic, options, message):
    with pytest.raises(DataError, match=message):
        bootstrap(data, statistic, **options)
