import numpy as np
import pytest
from scipy import stats as laws

from resolvent import DataError
from resolvent.stats import lindeberg_ratio, lyapounov_ratio, normal_error, normal_sample_size


def test_berry_esseen_is_nearly_attained_by_a_coin():
    heads = np.arange(101)
    error = np.abs(laws.binom.cdf(heads, 100, 0.5) - laws.norm.cdf(heads, 50, 5)).max()
    assert error < normal_error(1, 100) < 1.2 * error
    n = normal_sample_size(2, 0.01)
    assert normal_error(2, n) <= 0.01 < normal_error(2, n - 1)


def test_ratios_of_coin_tosses_and_of_one_dominant_term():
    tosses = np.array([[0.0], [2.0]]) * np.ones(400)
    assert lyapounov_ratio(1e150 * tosses) == pytest.approx(1 / 20)
    assert lindeberg_ratio(tosses) == 0
    tosses[:, 0] *= np.sqrt(399)
    assert lindeberg_ratio(tosses) == pytest.approx(0.5)


def test_bad_input():
    with pytest.raises(DataError, match="skewness"):
        normal_error(0.3, 10)
    with pytest.raises(DataError, match="rows that differ"):
        lindeberg_ratio(np.ones((5, 5)))
