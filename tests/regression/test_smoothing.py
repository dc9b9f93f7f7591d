import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from resolvent.regression.quadratic import Quadratic
from resolvent.regression.smoothing import choose_smoothing, difference_basis, solve_penalised


def regression(seed, sizes):
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(80, 4 * len(sizes)))
    response = design @ (np.repeat(sizes, 4) * rng.normal(size=4 * len(sizes)))
    return design, response + rng.normal(size=80), np.kron(np.eye(len(sizes)), [1.0, 2, 3, 4])


def marginal_likelihood(design, response, precision):
    covariance = np.eye(len(design)) + (design / precision) @ design.T
    return stats.multivariate_normal(cov=covariance).logpdf(response)


@pytest.mark.parametrize("seed", range(3))
def test_it_reaches_the_maximum_of_the_marginal_likelihood(seed):
    design, response, penalties = regression(seed, [2, 0.3, 0])
    fit = choose_smoothing(Quadratic(design.T @ design, design.T @ response), penalties)
    best = optimize.minimize(
        lambda log: -marginal_likelihood(design, response, np.exp(log) @ penalties), np.zeros(3)
    )
    assert marginal_likelihood(design, response, fit.precision) > -best.fun - 0.1


def test_the_evidence_is_the_gaussian_marginal_density():
    design, response, penalties = regression(0, [1, 1])
    fit = solve_penalised(
        Quadratic(design.T @ design, design.T @ response), penalties, np.array([2.0, 5])
    )
    expected = marginal_likelihood(design, response, fit.precision)
    at_zero = stats.norm.logpdf(response).sum()
    assert fit.log_evidence(design.T @ response) == pytest.approx(expected - at_zero)


def test_problems_in_a_batch_do_not_affect_each_other():
    problems = [regression(seed, [1, 0]) for seed in range(3)]
    information = np.stack([design.T @ design for design, _, _ in problems])
    right = np.stack([design.T @ response for design, response, _ in problems])
    together = choose_smoothing(Quadratic(information, right), problems[0][2])
    alone = choose_smoothing(Quadratic(information[1], right[1]), problems[0][2])
    assert_allclose(together.coefficients[1], alone.coefficients, atol=1e-8)


def test_a_difference_penalty_gives_whittakers_smoother():
    values = np.random.default_rng(0).normal(size=12)
    basis, differences = difference_basis(12, 2), np.diff(np.eye(12), 2, axis=0)
    penalties = (np.arange(12) >= 2)[None] * 1.0
    fit = solve_penalised(Quadratic(basis.T @ basis, basis.T @ values), penalties, np.array([3.0]))
    expected = np.linalg.solve(np.eye(12) + 3 * differences.T @ differences, values)
    assert_allclose(basis @ fit.coefficients, expected)
