import numpy as np
import pytest
import scipy.stats

from resolvent import DataError
from resolvent.stats import ecdf_band, ks_test
from truths.series.records import autoregression, band_covers

X, Y = np.random.default_rng(0).normal(size=(2, 200))


def test_independent_rows_get_the_dkw_band():
    band, theirs = ecdf_band(X, level=0.9), scipy.stats.ecdf(X).cdf
    assert band.axes["x"] == pytest.approx(theirs.quantiles)
    assert band.value == pytest.approx(theirs.probabilities)
    assert band.upper == pytest.approx(np.minimum(band.value + np.sqrt(np.log(20) / 400), 1))
    assert ecdf_band(np.sort(X), level=0.9).upper == pytest.approx(band.upper)


def test_rows_repeated_four_times_get_the_band_of_the_distinct_ones():
    x = np.random.default_rng(1).normal(size=10_000)
    repeated, plain = ecdf_band(np.repeat(x, 4)), ecdf_band(x, dependence="none")
    assert repeated.upper[0] == pytest.approx(plain.upper[0], rel=0.15)


def test_subjects_are_the_sample():
    rng, subjects = np.random.default_rng(2), np.repeat(np.arange(20), 15)
    samples = (0.8 * rng.normal(size=20)[subjects] + 0.6 * rng.normal(size=300) for _ in range(80))
    bands = [ecdf_band(x, subjects=subjects) for x in samples]
    assert np.mean([band_covers(band, scipy.stats.norm.cdf) for band in bands]) > 0.87


def test_independent_rows_get_scipys_test():
    assert ks_test(X, scipy.stats.norm).pvalue == scipy.stats.kstest(X, "norm").pvalue
    assert ks_test(X, Y).pvalue == scipy.stats.ks_2samp(X, Y).pvalue


def test_a_wrong_law_is_rejected_for_a_series():
    x = autoregression(np.random.default_rng(3), 1000, 0.7)
    for other in (scipy.stats.norm(0.6), Y + 0.8):
        found = ks_test(x, other)
        assert found.pvalue < 0.01
        assert found.method.endswith("for series")


def test_bad_input_is_refused():
    with pytest.raises(DataError, match="density"):
        ks_test(X, scipy.stats.norm.pdf)
    with pytest.raises(DataError, match="one series"):
        ecdf_band(np.column_stack([X, Y]))
