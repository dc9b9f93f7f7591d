import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats as laws
from scipy.stats import binom

from resolvent import DataError
from resolvent.stats import bayes_rule, minimax_rule, simulate_risk


def normal_draw(theta, rng):
    return rng.normal(theta)


@pytest.mark.parametrize(
    ("loss", "rule", "exact"),
    [
        ("squared", float, 1),
        ("absolute", float, np.sqrt(2 / np.pi)),
        ("zero-one", np.sign, laws.norm.cdf(-1)),
    ],
)
def test_simulated_risk_covers_the_exact_one(loss, rule, exact):
    risks = [
        simulate_risk(rule, normal_draw, 1.0, loss=loss, n_draws=200, rng=seed)
        for seed in range(400)
    ]
    assert 0.91 < np.mean([risk.lower < exact < risk.upper for risk in risks]) < 0.98


def test_binomial_rules_match_their_closed_forms():
    grid, heads = np.linspace(0, 1, 101), np.arange(5)
    likelihood, loss = laws.binom.pmf(heads, 4, grid[:, None]), np.subtract.outer(grid, grid) ** 2
    bayes = bayes_rule(likelihood, loss, np.full(101, 1 / 101))
    np.testing.assert_allclose(bayes.actions @ grid, (heads + 1) / 6, atol=0.01)
    minimax = minimax_rule(likelihood, loss)
    np.testing.assert_allclose(minimax.actions @ grid, (heads + 1) / 6, atol=0.01)
    assert minimax.risk.max() == pytest.approx(1 / 36, rel=0.002)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([1e-12, 1, 1e12]))
def test_the_minimax_risk_is_the_bayes_risk_of_the_least_favourable_prior(seed, unit):
    rng = np.random.default_rng(seed)
    likelihood, loss = rng.dirichlet(np.ones(4), size=3), unit * rng.normal(size=(3, 5))
    minimax = minimax_rule(likelihood, loss)
    bayes = bayes_rule(likelihood, loss, minimax.prior)
    assert minimax.risk.max() / unit == pytest.approx(bayes.bayes_risk / unit, abs=1e-7)


@pytest.mark.parametrize(
    ("likelihood", "prior", "message"),
    [
        (np.ones((2, 2)), [0.5, 0.5], "add up to 1"),
        (np.eye(3), [0.5, 0.5], "row for each state"),
        (np.eye(2), [1.0], "each of the 2 states"),
    ],
)
def test_bad_problem(likelihood, prior, message):
    with pytest.raises(DataError, match=message):
        bayes_rule(likelihood, np.eye(2), prior)


def test_the_minimax_estimate_of_a_proportion_has_its_known_risk():
    """Hodges and Lehmann's: 1 / (4 (1 + sqrt(n))**2)."""
    states, actions = np.linspace(0, 1, 31), np.linspace(0, 1, 401)
    chances = binom.pmf(np.arange(5), 4, states[:, None])
    found = minimax_rule(chances, np.subtract.outer(states, actions) ** 2)
    assert found.risk.max() == pytest.approx(1 / 36, rel=1e-3)
