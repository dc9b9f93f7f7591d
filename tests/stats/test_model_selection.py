import numpy as np
import pytest
from statsmodels.regression.linear_model import OLS

from resolvent import DataError
from resolvent.stats import compare_models


def test_criteria_agree_with_statsmodels():
    x = np.linspace(-1, 1, 80)
    y = x**2 + np.random.default_rng(0).normal(scale=0.2, size=80)
    fits = {k: OLS(y, np.vander(x, k)).fit() for k in range(1, 6)}
    table = compare_models({k: (fit.llf, k) for k, fit in fits.items()}, n=80)
    assert table.model[0] == 3
    np.testing.assert_allclose(table.aic, [fits[k].aic for k in table.model])
    np.testing.assert_allclose(table.bic, [fits[k].bic for k in table.model])


def test_probabilities_survive_huge_likelihoods():
    table = compare_models({"a": (-1e9, 1), "b": (-1e9 + np.log(3), 1)}, n=10)
    np.testing.assert_allclose(table.probability, [0.75, 0.25], rtol=1e-6)


@pytest.mark.parametrize("models", [{}, {"a": (np.nan, 1)}, {"a": -3.0}, {"a": (-3.0, -1)}])
def test_bad_models(models):
    with pytest.raises(DataError):
        compare_models(models, n=10)
