import numpy as np
import pytest
from scipy import stats as laws

from resolvent import DataError
from resolvent.stats import cornish_fisher, edgeworth_cdf

X = np.linspace(-3, 3, 61)
LEVELS = np.array([0.025, 0.1, 0.5, 0.9, 0.975])


@pytest.mark.parametrize(("kurtosis", "order"), [(None, 1), (6, 1.5)])
def test_errors_fall_at_the_promised_rate_for_exponential_values(kurtosis, order):
    def errors(n):
        exact = laws.gamma(n, loc=-np.sqrt(n), scale=1 / np.sqrt(n))
        cdf = edgeworth_cdf(X, n, 2, kurtosis) - exact.cdf(X)
        quantiles = cornish_fisher(LEVELS, n, 2, kurtosis) - exact.ppf(LEVELS)
        return np.log10([np.abs(cdf).max(), np.abs(quantiles).max()])

    np.testing.assert_allclose(errors(1000) - errors(10_000), order, atol=0.05)


def test_studentised_normal_values_follow_students_t():
    options = {"n": 200, "skewness": 0, "kurtosis": 0, "studentised": True}
    np.testing.assert_allclose(edgeworth_cdf(X, **options), laws.t.cdf(X, 199), atol=3e-5)
    np.testing.assert_allclose(
        cornish_fisher(LEVELS, **options), laws.t.ppf(LEVELS, 199), atol=3e-4
    )


def test_studentised_skew_values_match_simulation():
    draws = np.random.default_rng(0).exponential(size=(100_000, 50))
    t = np.sqrt(50) * (draws.mean(axis=1) - 1) / draws.std(axis=1, ddof=1)
    simulated = np.searchsorted(np.sort(t), X) / len(t)
    first, second = (
        np.abs(edgeworth_cdf(X, 50, 2, kurtosis, studentised=True) - simulated).max()
        for kurtosis in (None, 6)
    )
    assert second < 0.007 < first


def test_probabilities_stay_in_range():
    assert edgeworth_cdf([-1e300, -3, 1e300], 10, 2).tolist() == [0, 0, 1]
    with pytest.raises(DataError, match="strictly"):
        cornish_fisher(1.0, 10, 2)
