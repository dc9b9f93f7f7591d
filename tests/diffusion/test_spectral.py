"""The estimator of Gobet, Hoffmann and Reiss."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import resolvent as rv

MODEL = rv.Diffusion(lambda x: x - x**3, lambda x: 0.8 + 0.1 * x, (-3, 3))
X = np.linspace(-1.2, 1.2, 13)


def spectral(values, **options):
    return rv.fit_diffusion(values, 0.5, method="spectral", **options)


def test_it_is_consistent_at_a_long_step():
    fit = spectral(MODEL.simulate(60_000, 0.5, rng=0))
    assert_allclose(fit.drift(X).value, MODEL.drift(X), atol=0.08)
    assert_allclose(fit.sigma(X).value, MODEL.sigma(X), rtol=0.04)
    assert "bistable" in fit.summary()


def test_its_bands_cover():
    covered = []
    for seed in range(5):
        fit = spectral(MODEL.simulate(4000, 0.5, rng=seed))
        for band, truth in ((fit.drift(X), MODEL.drift(X)), (fit.sigma(X), MODEL.sigma(X))):
            covered.append((band.lower <= truth) & (truth <= band.upper))
    assert 0.87 <= np.mean(covered) < 1


def test_a_known_sigma_is_kept_and_the_seed_moves_only_the_bands():
    values = MODEL.simulate(3000, 0.5, rng=0)
    first, second = (spectral(values, sigma=MODEL.sigma, rng=seed) for seed in (1, 2))
    assert_allclose(first.sigma(X).upper, MODEL.sigma(X), rtol=1e-5)
    assert_array_equal(first.drift(X).value, second.drift(X).value)
    assert np.any(first.drift(X).upper != second.drift(X).upper)


def test_an_outlier_is_left_out():
    values = MODEL.simulate(3000, 0.5, rng=0)
    clean = spectral(values).drift(X).value
    values[500] = 300
    assert_allclose(spectral(values).drift(X).value, clean, atol=0.05)


def test_white_noise_is_refused():
    with pytest.raises(rv.DataError, match="no slow mode"):
        spectral(np.random.default_rng(0).normal(size=2000))


def test_uneven_times_are_refused():
    times = np.random.default_rng(0).exponential(size=2000).cumsum()
    with pytest.raises(rv.DataError, match="needs even steps"):
        spectral(MODEL.simulate(2000, 0.5, rng=0), times=times)
