"""The rates proved by Krampe and Subba Rao, numbered as in their paper."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import resolvent as rv
from truths.network.laws import chain, moving_average

SIZES = np.array([100, 200, 400, 800])


def slope(x, y):
    return np.polyfit(np.log(x), np.log(y), 1)[0]


def polynomial_decay(kappa, n=200):
    """A nonstationary operator whose blocks shrink like ``lag**-kappa``."""
    rows = np.arange(n)
    toeplitz = (1.0 + abs(rows[:, None] - rows)) ** -kappa
    mixing = np.array([[[1, 0.5 * np.sin(t / 9)], [0.2, 1 + t / n]] for t in rows])
    return rv.CovarianceOperator(np.einsum("ts,tik,sjk->tsij", toeplitz, mixing, mixing))


@pytest.mark.parametrize("kappa", [2.0, 3.5])
def test_2_1_both_inverses_inherit_the_decay(kappa):
    operator, lags = polynomial_decay(kappa), np.arange(8, 61)
    for inverse in (operator.inverse(), operator.inverse(until=150)):
        ratio = inverse.decay(60).norms[lags] / (np.log(lags) / lags) ** (kappa - 1)
        assert 0 < ratio[-1] < ratio[0] == ratio.max()
    assert operator.decay(150).exponent == pytest.approx(kappa, rel=0.12)


@pytest.mark.parametrize("kappa", [3.0, 4.0])
def test_2_2_the_baxter_gap_closes_at_its_rate(kappa):
    operator, orders = polynomial_decay(kappa), np.array([4, 8, 16, 32])
    gaps = np.array([operator.baxter_gap(190, order) for order in orders])
    assert gaps.min() > 0
    assert slope(orders, gaps) < 1.5 - kappa


def test_2_2_the_gap_is_the_distance_between_two_projections():
    operator = moving_average().covariance(60)
    difference = (
        operator.autoregression(50, 3).coefficients
        - operator.autoregression(50, 50).coefficients[:3]
    )
    expected = np.linalg.norm(difference, 2, axis=(1, 2)).sum()
    assert operator.baxter_gap(50, 3) == pytest.approx(expected, rel=1e-9)
    assert chain().covariance(60).baxter_gap(50, 2) < 1e-12


@pytest.mark.parametrize("model", [chain(), moving_average()], ids=repr)
class TestLocalApproximation:
    u, lags = 0.4, range(4)

    def errors(self, model, exact, limit):
        found = [exact(model.covariance(n), round(self.u * n)) for n in SIZES]
        return np.array([np.abs(np.array(one) - limit).max() for one in found])

    def row(self, operator, t):
        return [operator.block(t, t - lag) for lag in self.lags]

    def test_3_1_and_3_2_the_eigenvalues_approach_the_spectrums(self, model):
        bounds = np.array(model.spectral_bounds())
        errors = [np.abs(model.covariance(n).eigenvalue_bounds() / bounds - 1) for n in (50, 800)]
        assert np.all(errors[1] < errors[0] / 3)

    def test_the_covariance_is_within_1_over_n(self, model):
        errors = self.errors(model, self.row, model.autocovariance(self.u, 3))
        assert slope(SIZES, errors) == pytest.approx(-1, abs=0.08)

    def test_3_4_the_inverse_is_within_1_over_n(self, model):
        limit = model.inverse_autocovariance(self.u, 3)
        errors = self.errors(model, lambda operator, t: self.row(operator.inverse(), t), limit)
        assert slope(SIZES, errors) == pytest.approx(-1, abs=0.08)

    def test_3_6_the_coefficients_are_within_1_over_n(self, model):
        def first(operator, t):
            return operator.autoregression(t, 1).coefficients

        errors = self.errors(model, first, first(model.frozen(self.u).covariance(9), 8))
        assert slope(SIZES, errors) == pytest.approx(-1, abs=0.08)

    def test_3_7_the_partial_covariance_is_within_1_over_n(self, model):
        def exact(operator, t):
            return self.row(operator.partial_covariance(0, 1), t)

        errors = self.errors(model, exact, model.partial_covariance(0, 1, self.u, 3))
        assert slope(SIZES, errors) == pytest.approx(-1, abs=0.08)

    def test_kolmogorovs_formula_gives_the_innovation_variance(self, model):
        noise = model.frozen(self.u).covariance(120).autoregression(119).noise
        assert_allclose(model.innovation_log_determinant(self.u), np.log(np.linalg.det(noise)))


def test_3_6_the_whole_past_projection_is_within_1_over_n():
    model = moving_average()
    limit = model.frozen(0.5).covariance(100).autoregression(99)
    found = [model.covariance(n).autoregression(n // 2) for n in SIZES]
    weights = [np.abs(one.coefficients[:20] - limit.coefficients[:20]).max() for one in found]
    assert slope(SIZES, weights) == pytest.approx(-1, abs=0.08)
    assert_allclose(found[0].noise, limit.noise, atol=1e-9)
