import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.diagnostic import acorr_ljungbox

from resolvent import DataError
from resolvent.stats import white_noise_test


def test_is_box_pierce_when_all_values_have_one_size():
    signs = np.random.default_rng(0).permutation(np.repeat([-1.0, 1.0], 1000))
    expected = acorr_ljungbox(signs, lags=[10], boxpierce=True).bp_stat.iloc[0]
    assert white_noise_test(signs).statistic == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("columns", [1, 4])
def test_size_holds_when_the_noise_triples(columns):
    noise = np.random.default_rng(1).normal(size=(300, 200, columns))
    noise[:, 160:] *= 3
    assert 0.015 < np.mean([white_noise_test(x).pvalue < 0.05 for x in noise]) < 0.08


def test_size_holds_for_the_residuals_of_an_autoregression():
    pvalues = []
    for x in np.random.default_rng(2).normal(size=(300, 200, 3)):
        residuals = x[1:] - x[:-1] @ np.linalg.lstsq(x[:-1], x[1:])[0]
        pvalues.append(white_noise_test(residuals, lags=3, fitted=9).pvalue)
    assert 0.02 < np.mean(np.array(pvalues) < 0.05) < 0.08


def test_sees_one_series_leading_another_in_any_units_and_order():
    x = np.random.default_rng(3).normal(size=(300, 3))
    x[1:, 1] += 0.6 * x[:-1, 0]
    test = white_noise_test(x)
    assert test.pvalue < 1e-3
    moved = white_noise_test((x + 5)[:, ::-1] * [1e-150, 1, 1e150])
    assert moved.statistic == pytest.approx(test.statistic)


def test_no_lag_spans_a_break():
    x = np.random.default_rng(4).normal(size=600)
    x[3::3] = x[2:-1:3]
    run = np.arange(600) // 3
    assert white_noise_test(x, lags=2).pvalue < 1e-6
    by_label = white_noise_test(x, lags=2, segments=run)
    by_gap = white_noise_test(pd.Series(x, pd.Index(np.arange(600) + 5 * run, name="t")), lags=2)
    assert by_label.pvalue > 0.01
    assert by_gap.statistic == pytest.approx(by_label.statistic)


def test_constant_and_redundant_columns_add_nothing():
    x = np.random.default_rng(5).normal(size=100)
    padded = np.column_stack([x, 2 * x, np.full(100, 0.1)])
    assert white_noise_test(padded).pvalue == pytest.approx(white_noise_test(x).pvalue)
    assert white_noise_test(np.full(50, 0.1)).pvalue == 1


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        (5, {}, "8 complete rows"),
        ((10, 30), {}, "too few"),
        (30, {"lags": 30}, "between"),
        (30, {"segments": np.arange(30)}, "longer runs"),
    ],
)
def test_bad_input(shape, options, message):
    with pytest.raises(DataError, match=message):
        white_noise_test(np.random.default_rng(6).normal(size=shape), **options)
