"""The toolbox takes any container, and refuses bad input with a DataError."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from resolvent import DataError, stats

MEANS = [1.0, 2.0, 3.0, 4.0, 5.0]
LABELLED = pd.Series(MEANS, index=list("abcde"))


def pandas_table(values):
    return pd.DataFrame({"x": values}, dtype="Float64")


def polars_table(values):
    return pl.DataFrame({"x": values})


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series, pandas_table, polars_table])
def test_the_container_does_not_matter(container):
    adjusted = stats.adjust_pvalues(container([0.01, None, 0.2]))
    np.testing.assert_allclose(adjusted.ravel(), [0.02, np.nan, 0.2])
    shrunk = stats.james_stein(container(MEANS), container([1.0] * 5))
    np.testing.assert_allclose(shrunk.value, [1.4, 2.2, 3, 3.8, 4.6])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stats.james_stein(LABELLED, LABELLED[::-1]), "different orders"),
        (lambda: stats.lasso_inference(LABELLED, LABELLED[::-1], 0.1), "different orders"),
        (lambda: stats.lasso_inference(MEANS, MEANS, 100, sigma=-1), "sigma"),
        (lambda: stats.james_stein(np.ones((5, 2)), 1), "one column"),
        (lambda: stats.privacy.gaussian_scale(1e-300, 1e-300), "epsilon must lie"),
        (lambda: stats.privacy.gaussian_scale(1e300, 1e-5), "epsilon must lie"),
        (lambda: stats.privacy.likelihood_ratio_test(MEANS, 1, 2, 1.0), "SciPy distributions"),
        (lambda: stats.bounds.hoeffding("a", 1), "real numbers"),
        (lambda: stats.bounds.markov(1, "a"), "power"),
        (lambda: stats.normal_error(None, 3), "third_moment"),
        (lambda: stats.compare_models([(1, 2)], 4), "dictionary"),
        (lambda: stats.soft_threshold(MEANS, [1, 2]), "shape"),
        (lambda: stats.sure_threshold(np.ones((3, 4)), [1, 2]), "shape"),
        (lambda: stats.fisher_information(lambda x, t: -x, 1.0, interval=3), "interval"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(DataError, match=message):
        call()
