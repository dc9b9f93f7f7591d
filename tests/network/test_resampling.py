import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import resolvent as rv
from resolvent.network import TVARCH, fit_arch
from resolvent.network.model import recursion
from truths.network.laws import chain, covered


def test_resamples_follow_the_moving_link_and_the_growing_noise():
    fit = rv.fit_network(chain().simulate(1000, rng=0) + 100, lags=2)
    records, operator = fit.resample(1500, rng=1), fit.model.covariance(1000)
    for row in (200, 700):
        found = np.cov(records[:, row], records[:, row - 1], rowvar=False)
        assert_allclose(found[:3, :3], operator.block(row, row), rtol=0.12, atol=0.25)
        assert_allclose(found[:3, 3:], operator.block(row, row - 1), rtol=0.12, atol=0.25)
    assert_allclose(records.mean(axis=(0, 1)), 100, atol=0.3)


def test_resamples_keep_gaps_the_starts_of_runs_and_the_order_of_rows(monkeypatch):
    data = chain().simulate(400, rng=2)
    data[50, 1] = np.nan
    times = np.arange(400)[::-1]
    fit = rv.fit_network(data, lags=1, times=times, segments=times // 200)
    records = fit.resample(2, rng=3)
    assert_array_equal(np.isnan(records[0]), np.isnan(data))
    kept = np.isclose(records[0], data, equal_nan=True).all(axis=1)
    assert np.flatnonzero(kept).tolist() == [49, 50, 199, 399]
    monkeypatch.setattr(recursion, "CHUNK_ENTRIES", 1000)
    assert_allclose(fit.resample(2, rng=3), records)


def test_the_bootstrap_covers_a_mean_of_dependent_rows():
    model, rng = rv.TVVAR(lambda u: 0.3 + 0.3 * u, lambda u: 1 + 2 * u), np.random.default_rng(4)
    found = [
        rv.fit_network(model.simulate(400, rng=rng), lags=1).bootstrap(
            np.mean, n_resamples=100, rng=rng
        )
        for _ in range(60)
    ]
    assert 0.87 <= np.mean([covered(one, 0) for one in found]) <= 0.99
    exact = np.sqrt(model.covariance(400).to_dense().mean())
    assert np.mean([one.se for one in found]) == pytest.approx(exact, rel=0.1)


def test_the_bootstrap_refuses_subjects_and_statistics_that_are_not_finite():
    data = chain().simulate(900, rng=5)
    with pytest.raises(rv.DataError, match="resample subjects"):
        rv.fit_network(data, lags=1, subjects=np.arange(900) // 150).resample(1)
    with pytest.raises(rv.DataError, match="finite"):
        rv.fit_network(data, lags=1).bootstrap(lambda rows: np.nan, n_resamples=20)


def test_arch_is_recovered_from_its_squares():
    truth, u = TVARCH(lambda u: 1 + 2 * u, [0.2]), np.array([0.2, 0.5, 0.8])
    model = TVARCH.from_squares(fit_arch(truth.simulate(20_000, rng=6)).model)
    assert_allclose(model.coefficients(u), 0.2, atol=0.06)
    assert_allclose(model.variance(u), truth.variance(u), rtol=0.1)
    with pytest.raises(rv.DataError, match="one series"):
        TVARCH.from_squares(chain())
