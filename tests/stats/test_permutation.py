from functools import partial

import numpy as np
import pytest
import scipy.stats

from resolvent import DataError
from resolvent.stats import permutation_test
from resolvent.stats.resampling.quantiles import Quantiles
from truths.series.records import autoregression

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=7) + 1, RNG.normal(size=5)


def welch(x, y, axis):
    return (x.mean(axis) - y.mean(axis)) / np.sqrt(
        x.var(axis, ddof=1) / x.shape[axis] + y.var(axis, ddof=1) / y.shape[axis]
    )


def medians(x, y, axis):
    return np.median(x, axis) - np.median(y, axis)


@pytest.mark.parametrize("samples", [(X, Y), (Y, X), (X.round(), Y.round())])
@pytest.mark.parametrize(
    ("statistic", "twin", "alternative"),
    [("mean", welch, "greater"), (np.mean, welch, "less"), (medians, medians, "two-sided")],
)
def test_small_samples_get_scipys_exact_pvalue(samples, statistic, twin, alternative):
    theirs = scipy.stats.permutation_test(samples, twin, alternative=alternative)
    found = permutation_test(*samples, statistic, alternative=alternative)
    assert found.pvalue == pytest.approx(theirs.pvalue)
    assert found.method == "Exact permutation test"


def test_random_splits_agree_with_welchs_test():
    x, y = np.random.default_rng(1).normal(size=(2, 300))
    x = 2 * x[:100] + 0.4
    found = permutation_test(x, y, dependence="none", n_resamples=50_000, rng=0)
    assert found.statistic == pytest.approx(x.mean() - y.mean())
    assert found.pvalue == pytest.approx(
        scipy.stats.ttest_ind(x, y, equal_var=False).pvalue, abs=0.01
    )


def test_the_pvalue_is_uniform_even_with_few_resamples():
    rng = np.random.default_rng(2)
    test = partial(permutation_test, n_resamples=4, dependence="none", rng=rng)
    pvalues = [test(*np.split(rng.exponential(size=15), [4])).pvalue for _ in range(500)]
    assert np.unique(pvalues, return_counts=True)[1] == pytest.approx([100] * 5, abs=30)


@pytest.mark.parametrize("rows", [4, 7])
def test_drawn_quantiles_have_the_joint_law_of_real_splits(rows):
    rng = np.random.default_rng(3)
    pooled = rng.exponential(size=13)
    drawn = Quantiles([0.25, 0.75], [-1, 1]).of_splits(pooled, rows, 10_000, rng)
    shuffles = rng.permuted(np.tile(pooled, (10_000, 1)), axis=1)
    real = [scipy.stats.iqr(part, axis=1) for part in np.split(shuffles, [rows], axis=1)]
    differences = (np.subtract(*pair).round(9) for pair in (drawn, real))
    assert scipy.stats.ks_2samp(*differences).statistic < 0.03


def distance(x, y):
    pooled = np.concatenate([x, y])
    shares = [np.sort(one).searchsorted(pooled, "right") / len(one) for one in (x, y)]
    return np.abs(shares[0] - shares[1]).max()


@pytest.mark.parametrize("statistic", ["difference", "median", distance, lambda x: x.mean()])
@pytest.mark.parametrize("coefficient", [0, 0.8])
def test_a_real_difference_is_found_and_the_pvalue_is_never_zero(statistic, coefficient):
    rng = np.random.default_rng(4)
    x, y = (autoregression(rng, 200, coefficient) for _ in range(2))
    assert 0 < permutation_test(x + 8, y, statistic, n_resamples=199, rng=0).pvalue < 0.02
    assert permutation_test(x, x, statistic, n_resamples=199, rng=0).pvalue > 0.8


@pytest.mark.parametrize("statistic", ["mean", "median", "variance"])
@pytest.mark.parametrize("rows", [3, 30])
def test_constant_samples_do_not_differ(statistic, rows):
    assert permutation_test([0.1] * rows, [0.1] * rows, statistic, rng=0).pvalue == 1


def test_two_different_constants_do():
    assert permutation_test([1e150] * 30, [2e150] * 20, rng=0).pvalue == 1e-4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1.0, Y), "each be a series"),
        ((X, Y, lambda x, y: [x.mean(), y.mean()]), "one number"),
        ((X, Y, lambda x, y: x[0] - y[0]), "order of the rows"),
        ((X, Y, "correlation"), "paired"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(DataError, match=message):
        permutation_test(*arguments)
