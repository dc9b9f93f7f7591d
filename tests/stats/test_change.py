import numpy as np
import pytest
from scipy.signal import lfilter

from resolvent.stats import change_test
from resolvent.stats.autoregression import fit_autoregression
from resolvent.stats.change import _pvalue


@pytest.mark.parametrize(("critical", "tail"), [(0.347, 0.10), (0.461, 0.05), (0.743, 0.01)])
def test_null_law_is_cramer_von_mises(critical, tail):
    """The critical values are those of Anderson and Darling (1952)."""
    assert _pvalue(critical, np.ones((640, 1))) == pytest.approx(tail, rel=0.08)


@pytest.mark.parametrize(("memory", "growth"), [(0, 1), (0, 3), (0.8, 1)])
def test_size(memory, growth):
    shocks = np.random.default_rng(0).normal(size=(300, 300, 2))
    shocks[:, 240:] *= growth
    series = lfilter([1], [1, -memory], shocks, axis=1)
    assert 0.01 < np.mean([change_test(x).pvalue < 0.05 for x in series]) < 0.08


@pytest.mark.parametrize("memories", [[0.85] * 6, [0.95] * 6, [0, 0.3, 0.5, 0.7, 0.85, 0.9]])
def test_size_on_short_persistent_tables(memories):
    rng = np.random.default_rng(3)
    series = np.stack([lfilter([1], [1, -m], rng.normal(size=(100, 160))) for m in memories], -1)
    tables = series[:, 100:] @ rng.normal(size=(100, 6, 6))
    assert np.mean([change_test(table).pvalue < 0.05 for table in tables]) < 0.08


def test_power_on_short_tables():
    tables = np.random.default_rng(4).normal(size=(60, 60, 6))
    tables[:, 30:] += 0.6
    assert np.mean([change_test(table).pvalue < 0.05 for table in tables]) > 0.6


@pytest.mark.parametrize("shift", [1.5, 10, 1e6])
def test_a_larger_change_does_not_hide_itself(shift):
    x = np.random.default_rng(1).normal(size=200) + shift * (np.arange(200) >= 70)
    x[:10] = np.nan
    test = change_test(x)
    assert test.pvalue < 0.01
    assert abs(test.row - 70) <= 5


def test_series_without_noise():
    assert change_test(np.full(40, 0.1)).pvalue == 1
    assert change_test(np.arange(40.0)).pvalue < 0.01
    assert change_test(np.arange(40) >= 15).pvalue < 0.01
    assert change_test(np.arange(40) % 2).pvalue > 0.05


def test_the_filter_is_the_series_autoregression():
    noise = lfilter([1], [1, -0.9, 0.4], np.random.default_rng(2).normal(size=20_000))
    fit = fit_autoregression(noise, fitted=0)
    np.testing.assert_allclose(fit.polynomial[:3], [1, -0.9, 0.4], atol=0.03)
    assert fit.innovation_share == pytest.approx(1 / noise.var(), rel=0.03)


def test_a_slow_memory_under_noise_is_not_taken_for_a_change():
    rng = np.random.default_rng(9)
    slow = lfilter([0.25], [1, -0.97], rng.normal(size=(80, 1700, 2)), axis=1)[:, 200:]
    tables = slow + 3 * rng.normal(size=slow.shape)
    assert np.mean([change_test(table).pvalue < 0.05 for table in tables]) < 0.15


def test_the_law_about_a_line_is_that_of_kpss():
    # Kwiatkowski, Phillips, Schmidt and Shin's 5% point, as statsmodels' kpss tabulates it.
    assert _pvalue(0.146, np.ones((640, 1)), np.arange(640)) == pytest.approx(0.05, abs=0.006)


def test_a_line_is_no_change_when_it_is_allowed_and_a_bend_is():
    time = np.linspace(-1, 1, 200)
    noise = lfilter([1], [1, -0.4], np.random.default_rng(10).normal(size=(150, 200)))
    rate = np.mean([change_test(5 * time + row, trend=True).pvalue < 0.05 for row in noise])
    assert 0.01 < rate < 0.1
    assert change_test(4 * np.abs(time) + noise[0], trend=True).pvalue < 0.01
    assert change_test(time, trend=True).pvalue == 1
