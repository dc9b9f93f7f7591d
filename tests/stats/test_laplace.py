import numpy as np
import pytest
from scipy import stats as laws
from scipy.special import gammaln

from resolvent import DataError
from resolvent.stats import laplace_approximation


@pytest.mark.parametrize("unit", [1, 1e-9, 1e12])
def test_is_exact_for_a_gaussian(unit):
    covariance = np.array([[4, 1.9], [1.9, 1]])
    law = laws.multivariate_normal([30, -5], covariance)
    fit = laplace_approximation(lambda t: law.logpdf(t / unit), [0, 0])
    assert fit.log_integral == pytest.approx(2 * np.log(unit), abs=1e-6)
    np.testing.assert_allclose(fit.covariance / unit**2, covariance, rtol=1e-6)
    np.testing.assert_allclose(fit.posterior.upper / unit, [33.92, -3.04], atol=1e-3)


@pytest.mark.parametrize("start", [1e-6, 1, 1e6])
def test_stirlings_error_is_one_twelfth_of_one_over_n(start):
    fit = laplace_approximation(lambda t: 50 * np.log(t) - t, start)
    assert gammaln(51) - fit.log_integral == pytest.approx(1 / 600, rel=1e-3)
    assert fit.posterior.value == pytest.approx(50)


def test_climbs_from_where_the_function_is_convex():
    assert laplace_approximation(lambda t: -np.log1p((t - 3) ** 2), 40).posterior.value == (
        pytest.approx(3)
    )


def test_intervals_cover():
    totals = np.random.default_rng(0).gamma(50, 1 / 2, size=300)
    fits = [laplace_approximation(lambda r, s=s: 50 * np.log(r) - r * s, 1) for s in totals]
    assert 0.92 < np.mean([fit.posterior.lower < 2 < fit.posterior.upper for fit in fits]) < 0.99


@pytest.mark.parametrize(
    ("function", "start"),
    [
        (lambda t: t, 1.0),
        (lambda t: t**2, 0.0),
        (lambda t: -np.exp(-t), 0.0),
        (lambda t: -((t + 1) ** 2) if t > 0 else -np.inf, 1.0),
        (lambda t: -((t[0] + t[1]) ** 2), [1.0, 2.0]),
        (np.log, -1.0),
        (lambda t: t, [1.0, 2.0]),
    ],
)
def test_functions_without_an_inner_peak_are_refused(function, start):
    with pytest.raises(DataError):
        laplace_approximation(function, start)
