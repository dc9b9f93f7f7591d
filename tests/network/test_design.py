"""Which rows and columns enter a network, and what is refused."""

import numpy as np
import pandas as pd
import pytest

import resolvent as rv
from resolvent.network.estimators.basis import make_bins
from truths.network.records import OPEN_CASE, Truth, own, pairs_of

X = OPEN_CASE.simulate(400, 0)
T = np.arange(400.0)


def fitted_rows(fit):
    return np.flatnonzero(~np.isnan(fit.path.residuals[:, 0]))


def with_value(where, value):
    changed = X.copy()
    changed[where] = value
    return changed


@pytest.mark.parametrize(
    ("data", "options", "lost"),
    [
        (with_value((100, 3), np.nan), {}, [100, 101, 102]),
        (X, {"times": T + 5 * (T >= 100)}, [100, 101]),
        (X, {"segments": T // 200}, [200, 201]),
        (X, {"trials": T // 200}, [200, 201]),
        (X, {"subjects": T // 100}, [100, 101, 200, 201, 300, 301]),
    ],
)
def test_no_lag_crosses_a_gap_or_a_boundary(data, options, lost):
    rows = fitted_rows(rv.fit_network(data, lags=2, **options))
    assert sorted(set(range(400)) - set(rows)) == [0, 1, *lost]


@pytest.fixture(scope="module")
def diary():
    """Ten prompts a day, a fifth of them skipped, with days that have nothing in common."""
    rng, truth = np.random.default_rng(0), Truth(2, own(0.5, 0.5) | {(1, 1, 0): 0.4})
    days = np.vstack([truth.simulate(10, rng, burn=20) for _ in range(150)])
    rows = np.arange(1500)
    frame = pd.DataFrame(days, columns=["worry", "gloom"])
    frame = frame.assign(day=rows // 10, prompt=rows % 10 + 1, dayno=(rows // 10 + 300) % 365)
    return frame.assign(time_norm=(rows + rows // 10 * 6) / 2400)[rng.random(1500) > 0.2]


def test_a_diary_lags_across_neither_a_night_nor_a_skipped_prompt(diary):
    fit = rv.fit_network(diary, segments="day", times="prompt")
    follows = (diary["day"].diff() == 0) & (diary["prompt"].diff() == 1)
    np.testing.assert_array_equal(fitted_rows(fit), np.flatnonzero(follows))
    assert fit.names == ("worry", "gloom")
    assert pairs_of(fit.edges()) == {("worry", "gloom")}


def test_counters_are_left_out_and_named(diary):
    fit = rv.fit_network(diary)
    assert fit.names == ("worry", "gloom")
    assert "day, prompt, dayno and time_norm" in " ".join(fit.summary().split())


def test_ratings_counts_and_growing_prices_are_series():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "rating": np.clip(np.round(X[:, 0]), -2, 2),
            "events": rng.poisson(0.02, 400),
            "price": np.cumsum(rng.gamma(2, 1, 400)),
        }
    )
    assert rv.fit_network(frame).names == ("rating", "events", "price")


@pytest.mark.parametrize("order", [["x", "y", "z"], ["z", "y", "x"], ["y", "z", "x"]])
def test_a_multiple_of_another_column_is_named(order):
    frame = pd.DataFrame({"x": X[:, 0], "y": 10 * X[:, 0], "z": X[:, 1]})[order]
    with pytest.raises(rv.DataError, match=r"'[xy]' is a multiple of '[xy]'") as error:
        rv.fit_network(frame)
    assert "'z'" not in str(error.value)


def test_an_average_reference_in_single_precision_is_named():
    channels = (X - X.mean(axis=1, keepdims=True)).astype(np.float32)
    with pytest.raises(rv.DataError, match="'e' is a weighted sum of 'a', 'b', 'c' and 'd'"):
        rv.fit_network(pd.DataFrame(channels, columns=list("abcde")))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (X[:20], {}, "19 usable rows"),
        (with_value((slice(None, None, 2), 0), np.nan), {}, "0 usable rows"),
        (X[:50], {"lags": 8, "method": "constant"}, "needs 56"),
        (np.c_[X, T], {}, "Column 5 only counts"),
        (np.c_[X, np.sin(T / 5)], {}, "column 5 follow exactly"),
        (np.c_[X[1:, :2], X[:-1, 0]], {}, "column 0 and column 2 follow exactly"),
        (np.tile(X[:40], 12), {}, "weighted sum|multiple"),
        (X, {"subjects": T // 200}, "Two subjects"),
        (X, {"trials": T // 4}, "3 usable times"),
        (X.reshape(4, 5, 100), {"subjects": [1, 2]}, "one label for each trial"),
        (X, {"lags": 0}, "lags must be"),
        (X, {"lags": 101}, "limit"),
        (X, {"method": "window"}, "method must be"),
        (X, {"degree": 2}, "degree must be"),
        (X, {"rate": -1}, "rate must be"),
        (X, {"bandwidth": 200}, "share of the whole span"),
        (X, {"bandwidth": 0.01}, "leaves about 8 rows"),
        (X, {"bandwidth": 0.2, "method": "constant"}, "has no bandwidth"),
        (np.zeros((2, 1001)), {}, "limit"),
    ],
)
def test_what_cannot_be_fitted_is_refused(data, options, message):
    with pytest.raises(rv.DataError, match=message):
        rv.fit_network(data, **options)


AWKWARD = {
    "one series": X[:, 0],
    "random walks": X.cumsum(axis=0),
    "wider than long": np.random.default_rng(0).normal(size=(35, 50)),
    "a long hole": with_value(slice(80, 330), np.nan),
    "an outlier": with_value((200, 0), 1e9),
    "a stuck sensor": with_value((slice(200), 0), 0),
    "binary": 1.0 * (X > 0),
    "huge": X * 1e150,
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data_get_finite_answers(name):
    fit = rv.fit_network(AWKWARD[name])
    tables = [fit.granger(), fit.granger(at=[20]), fit.edges(directed=False), fit.changes()]
    assert all(table["qvalue"].between(0, 1).all() for table in tables)
    assert 0 <= fit.stationarity().pvalue <= 1
    assert all(np.isfinite(b.upper - b.lower).all() for b in (fit.coefficients(), fit.noise()))


def test_the_real_diary_has_876_consecutive_prompts(shared):
    data = pd.read_csv(shared("data/symptom_data.csv")).iloc[:, :17].drop(columns="beeptime")
    fit = rv.fit_network(data, segments="date", times="beepno", lags=1)
    assert len(fitted_rows(fit)) == 876
    assert all(name.startswith("mood") for name in fit.names)


@pytest.mark.parametrize("rows", [90, 9000], ids=["stacked", "bin by bin"])
def test_products_within_uneven_bins(rows):
    rng = np.random.default_rng(0)
    bins = make_bins(np.sort(rng.uniform(size=rows) ** 3), 7)
    left, right, matrices = (
        rng.normal(size=shape) for shape in [(rows, 3), (rows, 2), (len(bins), 3, 2)]
    )
    owner = np.repeat(np.arange(len(bins)), bins.counts)
    products = np.einsum("tb,ti,tj->bij", np.eye(len(bins))[owner], left, right)
    np.testing.assert_allclose(bins.products(left, right), products)
    applied = np.einsum("ti,tij->tj", left, matrices[owner])
    np.testing.assert_allclose(bins.apply(left, matrices), applied)


def test_a_quarterly_column_among_monthly_ones_is_named():
    frame = pd.DataFrame(X[:, :3], columns=["jobs", "rate", "gdp"])
    with pytest.raises(rv.DataError, match="gaps are in 'gdp'"):
        rv.fit_network(frame.assign(gdp=frame["gdp"][::3]))
