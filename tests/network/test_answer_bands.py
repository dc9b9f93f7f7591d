"""Coverage, in few records; the long studies are in the benchmarks."""

import numpy as np
import pandas as pd
import pytest

import resolvent as rv
from resolvent.network.answers.uncertainty import ShareBand
from truths.network.laws import answers_and_truths, chain, covered, heavy_tailed


@pytest.mark.parametrize("dimension", [1, 2, 8])
@pytest.mark.parametrize("distance", [0, 1, 3, 10])
def test_a_sum_of_squares_is_covered_at_and_away_from_zero(dimension, distance):
    rng, spread = np.random.default_rng(0), 0.02
    truth = distance * spread * np.eye(dimension)[0]
    estimates = truth + spread * rng.normal(size=(2000, dimension))
    steps = spread * rng.normal(size=(100, 1, dimension))
    outcomes = np.concatenate([[estimates, estimates], estimates + steps, estimates - steps])
    band = ShareBand(level=0.95, simultaneous=False, dof=None)
    band.add((outcomes**2).sum(axis=-1))
    assert 0.925 <= covered(band.estimate("share", {"record": range(2000)}), truth @ truth) <= 0.99


def test_every_answers_band_holds_under_heavy_tailed_and_changing_noise():
    model, n, rng, shares = chain(), 800, np.random.default_rng(1), []
    for _ in range(16):
        fit = rv.fit_network(heavy_tailed(model, n, rng))
        pairs = answers_and_truths(fit, model, np.array([160, 400, 640]), n)
        shares.append({name: covered(*parts) for name, parts in pairs.items()})
    coverage = pd.DataFrame(shares).mean()
    assert coverage.min() > 0.87, coverage
    assert coverage["partial coherence at zero"] > 0.92
    assert 0.93 < coverage.mean() < 0.99


def test_forecast_bands_hold_pointwise_and_for_all_steps():
    model, rng, pointwise, joint = chain(), np.random.default_rng(2), [], []
    for _ in range(60):
        data = heavy_tailed(model, 300, rng)
        fit = rv.fit_network(data[:-4], lags=2)
        band = fit.forecast(4, simultaneous=True)
        pointwise.append(covered(fit.forecast(4), data[-4:]))
        joint.append(covered(band, data[-4:]))
    assert 0.92 < np.mean(pointwise) < 0.99
    assert 0.9 < np.mean(joint) < 0.995
