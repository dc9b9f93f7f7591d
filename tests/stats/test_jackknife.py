import numpy as np
import pandas as pd
import pytest

from resolvent import DataError
from resolvent.stats import influence, influence_interval, jackknife
from truths.series.records import autoregression

X = np.random.default_rng(0).exponential(size=12)


@pytest.mark.parametrize("delete", [1, 3, 6])
def test_the_variance_of_a_mean_is_the_usual_one(delete):
    found = jackknife(X, "mean", delete=delete)
    assert found.se == pytest.approx(X.std(ddof=1) / np.sqrt(12))
    assert found.bias == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("statistic", [np.var, lambda x: x.var()])
@pytest.mark.parametrize("delete", [1, 4])
def test_correction_makes_the_variance_unbiased(statistic, delete):
    assert jackknife(X, statistic, delete=delete).corrected == pytest.approx(X.var(ddof=1))


def test_two_samples_add_their_variances():
    found = jackknife((X, 2 * X[:7]), "difference")
    assert found.se**2 == pytest.approx(X.var(ddof=1) / 12 + 4 * X[:7].var(ddof=1) / 7)
    assert found.replicates[12] == pytest.approx(X.mean() - 2 * X[1:7].mean())


def test_a_far_origin_leaves_the_error_as_it_is():
    x = np.random.default_rng(1).normal(size=50_000)
    assert jackknife(x + 1e12).se == pytest.approx(jackknife(x).se, rel=1e-3)


@pytest.mark.parametrize("statistic", ["median", lambda x: np.sort(x)[len(x) // 2]])
def test_a_median_is_found_by_leaving_out_half(statistic):
    found = jackknife(np.random.default_rng(2).normal(size=2000), statistic)
    assert found.delete == (1000,)
    assert found.se == pytest.approx(np.sqrt(np.pi / 2 / 2000), rel=0.35)


def test_blocks_find_the_error_of_a_series():
    x = autoregression(np.random.default_rng(3), 4000, 0.5)
    assert jackknife(x, delete=40, blocks=True).se == pytest.approx(np.sqrt(3 / 4000), rel=0.2)
    found = jackknife(x, lambda v: v[1:] @ v[:-1] / (v @ v))
    assert found.se == pytest.approx(np.sqrt(0.75 / 4000), rel=0.25)


def test_influences_of_the_mean_variance_and_median_have_their_closed_forms():
    x = np.random.default_rng(4).normal(size=20_000)
    assert influence(x, "mean").to_numpy() == pytest.approx(x - x.mean())
    squares = (x - x.mean()) ** 2
    assert influence(x, "variance").to_numpy() == pytest.approx(squares - x.var(), abs=0.01)
    signs = np.sign(x - np.median(x))
    assert influence(x, "median").to_numpy() == pytest.approx(np.sqrt(np.pi / 2) * signs, rel=0.15)


@pytest.mark.parametrize("scale", [1, 100, -1e-9])
def test_a_share_has_an_influence_in_any_unit(scale):
    x = np.random.default_rng(5).normal(size=50)
    found = influence(x, lambda v: scale * np.mean(v > 0.3)) / scale
    assert found.to_numpy() == pytest.approx((x > 0.3) - np.mean(x > 0.3))
    assert jackknife(x, lambda v: scale * np.mean(v > 0.3)).delete == (1,)


def test_influences_name_their_rows_and_columns():
    frame = pd.DataFrame({"a": [1, np.nan, 2, 6], "b": [0, np.nan, 0, 3], "time": [9, 8, 7, 6]})
    found = influence(frame)
    assert found.index.tolist() == [3, 2, 0]
    assert found["a"].tolist() == pytest.approx([3, -1, -2])


def test_the_interval_of_a_skew_mean_is_near_the_bca_one():
    hours = [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487]
    found = influence_interval(hours, level=0.9)
    assert found.se == pytest.approx(np.std(hours, ddof=1) / np.sqrt(12))
    assert found.upper - found.value > 1.5 * (found.value - found.lower)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jackknife(X, delete=12), "leaves none"),
        (lambda: jackknife([1.0, 1.0, 2.0], "sharpe"), "undefined once"),
        (lambda: jackknife(X, dependence="block"), "dependence must be"),
        (lambda: influence(X, lambda x: x[0]), "order of the rows"),
        (lambda: influence_interval(X, lambda x: np.quantile(x, 0.4)), "jumps"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(DataError, match=message):
        call()
