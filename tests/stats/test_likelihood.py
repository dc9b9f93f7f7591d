import numpy as np
import pytest
from scipy import stats as laws
from scipy.special import polygamma

from resolvent import DataError
from resolvent.stats import cramer_rao, fisher_information, score

LINE = (-np.inf, np.inf)


def normal(x, theta):
    return laws.norm.logpdf(x, *theta)


@pytest.mark.parametrize(("mean", "sd"), [(0, 1), (1e6, 1), (0, 1e-100), (1e-30, 1e30), (3, 1e100)])
def test_score_in_any_units(mean, sd):
    z = np.array([-2, 0.5, 1])
    scores = score(normal, [mean, sd], mean + sd * z)
    np.testing.assert_allclose(scores * sd, np.column_stack([z, z**2 - 1]), atol=1e-6)


@pytest.mark.parametrize(
    ("model", "theta", "over", "expected"),
    [
        (normal, [3, 2], {"interval": LINE}, np.diag([1 / 4, 2 / 4])),
        (normal, [100, 15], {"interval": LINE}, np.diag([1 / 225, 2 / 225])),
        (laws.cauchy.logpdf, 1, {"interval": LINE}, 1 / 2),
        (laws.gamma.logpdf, 0.7, {"interval": (0, np.inf)}, polygamma(1, 0.7)),
        (lambda x, a: laws.beta.logpdf(x, a, 1), 3, {"interval": (0, 1)}, 1 / 9),
        (lambda x, rate: np.log(rate) + rate * x, 2, {"interval": (-np.inf, 0)}, 1 / 4),
        (laws.poisson.logpmf, 4, {"outcomes": range(100)}, 1 / 4),
        (laws.bernoulli.logpmf, 0.999, {"outcomes": [0, 1]}, 1 / 0.000999),
    ],
)
def test_information_matches_closed_forms(model, theta, over, expected):
    information = fisher_information(model, theta, **over)
    np.testing.assert_allclose(information, expected, rtol=1e-5, atol=1e-8)


def test_a_kink_costs_little_accuracy():
    assert fisher_information(laws.laplace.logpdf, 0.3, interval=LINE) == pytest.approx(1, rel=0.02)


def test_information_of_an_autoregression_from_a_sample():
    past, shock = np.random.default_rng(0).normal(scale=[1.25, 1], size=(20_000, 2)).T
    pairs = np.column_stack([past, 0.6 * past + shock])
    information = fisher_information(
        lambda x, phi: -((x[:, 1] - phi * x[:, 0]) ** 2) / 2, 0.6, sample=pairs
    )
    assert information == pytest.approx(1 / (1 - 0.6**2), rel=0.05)


def test_bound_for_a_normal_quantile():
    bound = cramer_rao(np.diag([1 / 4, 2 / 4]), 10, derivative=[1, 1.645])
    assert bound == pytest.approx(4 * (1 + 1.645**2 / 2) / 10)


@pytest.mark.parametrize("interval", [(0, 2), (0, 5), LINE])
def test_a_support_that_moves_is_refused(interval):
    with pytest.raises(DataError, match="support"):
        fisher_information(lambda x, top: laws.uniform.logpdf(x, 0, top), 2, interval=interval)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fisher_information(normal, [0, 1]), "exactly one"),
        (lambda: fisher_information(normal, [0, 1], interval=(0, 1)), "total"),
        (lambda: fisher_information(normal, [0, 1], interval=(1, 0)), "rising"),
        (lambda: score(normal, [0, -1], [1.0]), "not finite"),
        (lambda: score(lambda x, theta: 0 * x, 1, [1.0]), "flat"),
        (lambda: score(lambda x, theta: theta, 1, [1.0, 2.0]), "each row"),
        (lambda: cramer_rao(np.ones((2, 2)), 10), "singular"),
        (lambda: cramer_rao([1, 2], 10), "square"),
        (lambda: cramer_rao(np.eye(2), 10, derivative=[1]), "each of the 2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(DataError, match=message):
        call()
