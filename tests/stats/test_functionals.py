"""U-statistics, the delta method and variance-stabilising transforms."""

from functools import partial

import numpy as np
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st

from resolvent import DataError
from resolvent.stats import bootstrap, delta_method, jackknife, u_statistic, variance_stabiliser

RNG = np.random.default_rng(0)
X, Y = RNG.exponential(size=(2, 30))
KERNELS = {"variance": lambda a, b: (a - b) ** 2 / 2, "gini": lambda a, b: abs(a - b)}


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.integers(-9, 9), min_size=3, max_size=15), st.sampled_from(list(KERNELS)))
def test_named_kernels_equal_their_definitions(values, name):
    fast, plain = u_statistic(values, name), u_statistic(values, KERNELS[name])
    assert (fast.value, fast.se) == pytest.approx((plain.value, plain.se), abs=1e-9)


def test_hoeffdings_variance_is_the_jackknifes():
    found, plain = u_statistic(X, "variance", dependence="none"), jackknife(X, "variance")
    assert (found.value, found.se) == pytest.approx((X.var(ddof=1), plain.se))


def test_a_kernel_of_three_rows_gives_the_third_cumulant():
    def third(a, b, c):
        return (a + b - 2 * c) * (a + c - 2 * b) * (b + c - 2 * a) / -6

    assert u_statistic(X, third).value == pytest.approx(scipy.stats.kstat(X, 3))


def test_rank_kernels_match_scipy():
    assert u_statistic(np.column_stack([X, Y]), "kendall").value == pytest.approx(
        scipy.stats.kendalltau(X, Y).statistic
    )
    x, y = X.round(), Y[:20].round()
    found = u_statistic((x, y), "mann_whitney")
    plain = u_statistic((x, y), lambda a, b: (a < b) + (a == b) / 2)
    assert found.value == pytest.approx(scipy.stats.mannwhitneyu(y, x).statistic / 600)
    assert (found.value, found.se) == pytest.approx((plain.value, plain.se))


def test_mann_whitneys_variance_under_the_null():
    x, y = np.random.default_rng(1).normal(size=(2, 3000))
    found = u_statistic((x, y[:1000]), "mann_whitney", dependence="none")
    assert found.se**2 == pytest.approx(4001 / (12 * 3000 * 1000), rel=0.1)


@pytest.mark.parametrize("unit", [1e-150, 1, 1e150])
def test_first_order_delta_method_of_a_ratio(unit):
    covariance = np.array([[0.04, 0.01], [0.01, 0.09]])
    gradient = np.array([1 / 4, -2 / 16])
    found = delta_method(lambda v: v[0] / v[1], [2 * unit, 4 * unit], covariance * unit**2, order=1)
    assert found.se == pytest.approx(np.sqrt(gradient @ covariance @ gradient))
    assert found.upper == pytest.approx(0.5 + 1.959964 * found.se)


def test_second_order_at_a_vanishing_gradient_is_chi_square():
    found = delta_method(lambda p: p * (1 - p), 0.5, 0.01)
    assert found.se == pytest.approx(np.sqrt(2) * 0.01)
    assert (found.lower, found.upper) == pytest.approx((0.25 - 0.0384146, 0.25), abs=1e-6)
    both = delta_method(lambda v: [v @ v, v[0] * v[1]], [0, 0], np.eye(2), order=2)
    assert both.upper == pytest.approx([5.99146, 5.99146 / 2], abs=1e-4)


def test_the_delta_method_takes_a_bootstrap():
    table = np.column_stack([X, X + Y]) + 5
    means = bootstrap(table, dependence="none", rng=0)
    direct = bootstrap(table, "ratio", dependence="none", rng=0)
    assert delta_method(lambda m: m[0] / m[1], means).se == pytest.approx(direct.se, rel=0.03)
    assert delta_method(lambda m: 2 * m, means[0]).se == pytest.approx(2 * means.se[0])


@pytest.mark.parametrize(
    ("name", "domain"),
    [
        ("poisson", (0, 9)),
        ("binomial", (0, 1)),
        ("exponential", (0.1, 5)),
        ("correlation", (-0.9, 0.9)),
    ],
)
def test_integrating_a_variance_gives_the_known_transform(name, domain):
    known = variance_stabiliser(name)
    found, means = variance_stabiliser(known.variance, domain), np.array([0.2, 0.4, 0.7])
    assert np.diff(found.transform(means)) == pytest.approx(np.diff(known.transform(means)))
    assert found.interval(means, 200).lower == pytest.approx(known.interval(means, 200).lower)


def test_fishers_interval_matches_scipy():
    theirs = scipy.stats.pearsonr(X, Y)
    found = variance_stabiliser("correlation").interval(theirs.statistic, 30 - 3)
    assert (found.lower, found.upper) == pytest.approx(theirs.confidence_interval())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: u_statistic(X, lambda a, b: a - b), "not symmetric"),
        (lambda: u_statistic(X, lambda a, b: 1.0), "one number for each"),
        (lambda: u_statistic(X, lambda a, b: a * b / 0), "not finite"),
        (lambda: u_statistic(X[:2], "gini"), "needs more than 2 rows"),
        (lambda: u_statistic(X, "kendall"), "two columns"),
        (lambda: u_statistic((X, Y), lambda a: a), r"h\(x, y\)"),
        (lambda: u_statistic(np.arange(1000), lambda a, b, c: a + b + c), "limit"),
        (lambda: delta_method(np.log, 0.0, 1.0), "not finite"),
        (lambda: delta_method(np.sum, [1, 2], [1, 1]), "square matrix"),
        (lambda: delta_method(np.sum, [1, 2], [[1, 2], [2, 1]]), "semidefinite"),
        (lambda: delta_method(np.log, 1, 1, order=3), "order"),
        (lambda: variance_stabiliser("poisson").interval(0, 10), "strictly between"),
        (lambda: variance_stabiliser(np.sqrt), "domain"),
        (lambda: variance_stabiliser(lambda m: m, (-1, 1)), "positive"),
        (lambda: variance_stabiliser(lambda m: m, (0, 1)).transform(2), "Widen"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(DataError, match=message):
        call()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=3, max_size=40))
def test_kendalls_tau_by_sorting_is_that_of_all_pairs(rows):
    table = np.array(rows, dtype=float)
    run = partial(u_statistic, table, dependence="none")
    fast, plain = run("kendall"), run(lambda a, b: np.sign(a - b).prod(axis=1))
    assert (fast.value, fast.se) == pytest.approx((plain.value, plain.se))
