import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from resolvent import DataError
from resolvent.stats import adjust_pvalues

PVALUES = st.lists(st.floats(0, 1), min_size=1, max_size=30).map(np.array)


@pytest.fixture
def reference(shared):
    return json.loads(shared("reference/stats.json").read_text())["storey"]


def test_agrees_with_r(reference):
    for method, expected in reference["p_adjust"].items():
        np.testing.assert_allclose(adjust_pvalues(reference["p"], method=method), expected)


def test_storey_is_qvalue_with_one_more_null_and_no_rejection_above_the_cutoff(reference):
    p = np.array(reference["p"])
    for case in reference["cases"]:
        above = p > case["lambda"]
        expected = np.where(above, 1, np.array(case["q"]) * (above.sum() + 1) / above.sum())
        adjusted = adjust_pvalues(p, method="storey", cutoff=case["lambda"])
        np.testing.assert_allclose(adjusted, expected)


def test_storey_holds_its_level_with_five_tests():
    nulls = np.random.default_rng(0).uniform(size=(3000, 5))
    rate = np.mean([adjust_pvalues(p, method="storey").min() <= 0.05 for p in nulls])
    assert 0.035 < rate < 0.062


@settings(derandomize=True, max_examples=40, deadline=None)
@given(PVALUES)
def test_agrees_with_scipy_and_methods_are_ordered(p):
    bh, by, holm, bonferroni = (
        adjust_pvalues(p, method=name) for name in ("bh", "by", "holm", "bonferroni")
    )
    np.testing.assert_allclose(bh, false_discovery_control(p), atol=1e-15)
    np.testing.assert_allclose(by, false_discovery_control(p, method="by"), atol=1e-15)
    assert (np.diff([p, bh, holm, bonferroni], axis=0) >= -1e-15).all()


def test_shape_is_kept_and_missing_tests_do_not_count():
    adjusted = adjust_pvalues([[np.nan, 0.01], [0.2, np.nan]], method="bonferroni")
    np.testing.assert_allclose(adjusted, [[np.nan, 0.02], [0.4, np.nan]])
    assert adjust_pvalues([]).shape == (0,)


@pytest.mark.parametrize(
    ("p", "method", "message"),
    [([1.5], "bh", "outside"), (["a"], "bh", "numbers"), ([0.1], "sidak", "one of")],
)
def test_bad_input(p, method, message):
    with pytest.raises(DataError, match=message):
        adjust_pvalues(p, method=method)
