import json

import numpy as np
import pytest
from scipy import stats as laws
from scipy.signal import lfilter
from sklearn.datasets import load_diabetes

from resolvent import DataError
from resolvent.stats import lasso_inference
from resolvent.stats.lasso.truncated_normal import interval_offsets, two_sided_pvalue

X = np.random.default_rng(0).normal(size=(100, 5))
Y = X[:, 0] - X[:, 1] + np.random.default_rng(1).normal(size=100)


def test_agrees_with_r_on_the_diabetes_data(shared):
    x, y = load_diabetes(return_X_y=True, as_frame=True)
    reference = json.loads(shared("reference/stats.json").read_text())["selective_lasso"]
    for case in reference["cases"]:
        table = lasso_inference(x, y, case["lambda"] / 442, sigma=case["sigma"], level=0.9)
        exact = case["own_mpmath_check"]
        one_sided = np.array(exact["p_one_sided"])
        assert table.variable.tolist() == case["names"]
        np.testing.assert_allclose(table.value, case["coef"])
        np.testing.assert_allclose(table[["lower", "upper"]], exact["ci"], rtol=1e-6)
        np.testing.assert_allclose(table.pvalue, 2 * np.fmin(one_sided, 1 - one_sided), rtol=1e-6)


@pytest.mark.parametrize("z", [-30, -2, 0, 0.3, 8, 30])
def test_pvalue_agrees_with_scipy(z):
    law = laws.truncnorm(z - 0.5, z + 2)
    assert two_sided_pvalue(z, 0.5, 2) == pytest.approx(2 * min(law.cdf(z), law.sf(z)), rel=1e-9)


@pytest.mark.parametrize("gap", [1e-3, 1e-6, 1e-8])
def test_far_in_the_tail_the_law_is_exponential(gap):
    ends = np.array(interval_offsets(gap, np.inf, 0.95))
    np.testing.assert_allclose(ends * gap, np.log([0.025, 0.975]), rtol=3e-3)


@pytest.mark.parametrize(("memory", "sigma"), [(0, 1), (0, None), (0.8, None)])
def test_intervals_of_variables_selected_by_chance_cover(memory, sigma):
    shocks = np.random.default_rng(2).normal(size=(120, 300, 7))
    tables = [
        lasso_inference(rows[:, 1:], rows[:, 0], 0.04, sigma=sigma)
        for rows in lfilter([1], [1, -memory], shocks, axis=1)
    ]
    lower, upper, pvalue = np.vstack([table[["lower", "upper", "pvalue"]] for table in tables]).T
    assert 0.92 < np.mean((lower < 0) & (upper > 0)) < 0.99
    np.testing.assert_array_equal(pvalue > 0.05, (lower < 0) & (upper > 0))


def test_a_negative_coefficient_has_a_negative_interval_in_any_units():
    table = lasso_inference(X, Y, 0.3).set_index("variable")
    assert table.lower[1] < -1 < table.upper[1] < 0
    moved = lasso_inference(1e-100 * (X + 9), 1e50 * (Y - 9), 0.3e-50)
    np.testing.assert_allclose(moved.lower, 1e150 * table.lower)


def test_awkward_data():
    assert lasso_inference(X, Y, 100).empty
    assert lasso_inference(X, np.full(100, 0.1), 0.1).empty
    padded = lasso_inference(np.column_stack([X, np.full(100, 0.1)]), Y, 0.3, sigma=1)
    np.testing.assert_allclose(padded, lasso_inference(X, Y, 0.3, sigma=1))
    noiseless = lasso_inference(X, 2 * X[:, 0], 0.3)
    np.testing.assert_allclose(noiseless[["lower", "upper"]], 2)
    wide = np.random.default_rng(3).normal(size=(30, 200))
    assert 0 in lasso_inference(wide, 5 * wide[:, 0], 1, sigma=1).variable.tolist()


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X[:10], Y[:10], "sigma="),
        (X, Y[:50], "one value for each row"),
        (X, np.full(100, np.nan), "complete rows"),
        (X[:, [0, 0, 1]], Y, "told apart"),
    ],
)
def test_bad_input(x, y, message):
    with pytest.raises(DataError, match=message):
        lasso_inference(x, y, 0.1)
