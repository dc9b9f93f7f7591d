import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resolvent import DataError
from resolvent.stats import james_stein, soft_threshold, sure


def test_efron_and_morris_batting_averages(shared):
    case = json.loads(shared("reference/stats.json").read_text())["efron_morris"]
    average = pd.Series(case["hits"], case["names"]) / 45
    raw = james_stein(average, np.sqrt(average.mean() * (1 - average.mean()) / 45))
    np.testing.assert_allclose(raw.value, case["raw_1977"]["estimates"])
    assert raw.to_frame().index[0] == "Roberto Clemente"
    angles = james_stein(np.arcsin(2 * average - 1), 45**-0.5).value
    np.testing.assert_allclose((np.sin(angles) + 1) / 2, case["arcsine_1975"]["estimates"])


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(-9, 9), min_size=4, max_size=12), st.sampled_from([1e-150, 1, 1e150]))
def test_is_the_positive_part_formula_in_any_units(means, unit):
    deviations = means - np.mean(means)
    kept = max(0, 1 - 9 * (len(means) - 3) / max(deviations @ deviations, 1e-9))
    shrunk = james_stein(unit * np.array(means), 3 * unit)
    np.testing.assert_allclose(shrunk.value / unit, np.mean(means) + kept * deviations, atol=1e-9)
    assert (shrunk.lower < shrunk.upper).all()


@pytest.mark.parametrize("se", [1.0, np.geomspace(0.3, 3, 20)])
def test_error_falls_and_intervals_cover(se):
    rng = np.random.default_rng(0)
    truths = rng.normal(size=(60, 20))
    means = truths + se * rng.normal(size=truths.shape)
    fits = [james_stein(row, se) for row in means]
    errors = np.array([fit.value for fit in fits]) - truths
    assert np.mean(errors**2) < 0.7 * np.mean((means - truths) ** 2)
    assert 0.92 < np.mean(np.abs(errors) < [fit.upper - fit.value for fit in fits]) < 0.99


def test_precise_means_are_left_alone():
    shrunk = james_stein([1.0, 2.0, 4.0, 8.0], 1e-9)
    np.testing.assert_allclose(shrunk.value, [1, 2, 4, 8])
    np.testing.assert_allclose(shrunk.se, 1e-9, rtol=1e-3)


@pytest.mark.parametrize("rule", [lambda y: soft_threshold(y, 2), lambda y: y * (np.abs(y) > 2)])
def test_sure_is_unbiased_even_for_a_rule_with_jumps(rule):
    truth = np.repeat([0.0, 3.0], 20_000)
    y = np.random.default_rng(1).normal(truth, 1.5)
    assert sure(rule, y, 1.5, n_probes=2) == pytest.approx(np.sum((rule(y) - truth) ** 2), rel=0.06)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: james_stein([1, 2, 3], 1), "at least 4"),
        (lambda: james_stein([1, 2, 3, 4], 0), "above zero"),
        (lambda: james_stein([1, 2, 3, 4], [1, 1]), "each mean"),
        (lambda: james_stein([1, 2, 3, np.nan], 1), "missing"),
        (lambda: james_stein([1, 2, 3, np.inf], 1), "infinite"),
        (lambda: sure(np.mean, [1, 2], 1), "shape"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(DataError, match=message):
        call()
