import numpy as np
import pytest
import pywt

from resolvent import DataError
from resolvent.stats import soft_threshold, sure, sure_threshold, wavelet_shrink

TIME = np.linspace(0, 1, 1001)
SIGNAL = np.sin(8 * TIME) + 2 * (TIME > 0.4)
NOISY = SIGNAL + np.random.default_rng(0).normal(scale=0.3, size=(3, 1001))


def test_soft_threshold_agrees_with_pywavelets():
    np.testing.assert_allclose(soft_threshold(NOISY, 0.5), pywt.threshold(NOISY, 0.5), atol=1e-14)
    with pytest.raises(DataError, match="negative"):
        soft_threshold(NOISY, -1)


def test_sure_threshold_minimises_steins_estimate():
    y = np.random.default_rng(1).normal(np.repeat([0, 8], [150, 50]), 2)

    def risk(t):
        return sure(lambda v: soft_threshold(v, t), y, 2, divergence=np.sum(np.abs(y) > t))

    assert risk(sure_threshold(y, 2)) <= min(map(risk, np.linspace(0, 6, 300)))


def test_pure_noise_gets_the_universal_threshold():
    noise = np.random.default_rng(2).normal(size=500)
    assert sure_threshold(noise) == pytest.approx(np.sqrt(2 * np.log(500)))


@pytest.mark.parametrize("threshold", ["sure", "universal"])
def test_noise_is_removed_from_each_row_alone_in_any_units(threshold):
    smooth = wavelet_shrink(NOISY, threshold=threshold)
    assert np.std(smooth - SIGNAL) < 0.13
    for unit in (1e-150, 1e150):
        alone = wavelet_shrink(unit * (NOISY[1] + 7), threshold=threshold)
        np.testing.assert_allclose(alone / unit - 7, smooth[1], atol=1e-8)


@pytest.mark.parametrize("values", [np.zeros(64), np.ones(64), np.arange(5.0), np.ones(1)])
def test_noiseless_and_short_rows_are_kept(values):
    np.testing.assert_allclose(wavelet_shrink(values), values, atol=1e-10)


def test_unknown_wavelet():
    with pytest.raises(DataError, match="wavelet"):
        wavelet_shrink(NOISY, wavelet="morlet")
