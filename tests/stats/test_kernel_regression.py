import numpy as np
import pandas as pd
import pytest
from scipy.linalg import toeplitz
from scipy.signal import lfilter
from sklearn.gaussian_process.kernels import RBF, Matern
from sklearn.kernel_ridge import KernelRidge

from resolvent import DataError
from resolvent.stats import kernel_ridge
from resolvent.stats.autoregression import match_autocorrelations
from resolvent.stats.kernel.features import KERNELS, spread_centres
from resolvent.stats.kernel.products import exact_products, quick_products

X = np.linspace(0, 1, 150)
TRUTH = np.sin(6 * X)
Y = TRUTH + np.random.default_rng(0).normal(scale=0.3, size=150)


def inside(band, truth):
    return (band.lower <= truth) & (truth <= band.upper)


@pytest.mark.parametrize(("name", "kernel"), [("gaussian", RBF(1)), ("matern", Matern(1, nu=2.5))])
def test_agrees_with_scikit_learn(name, kernel):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(60, 2))
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    y = np.sin(x[:, 0]) + rng.normal(size=60)
    gram = kernel(x) + 1e6  # a huge constant leaves the intercept unpenalised
    expected = KernelRidge(alpha=60 * 0.01, kernel="precomputed").fit(gram, y).predict(gram)
    fit = kernel_ridge(x, y, kernel=name, length_scale=1, penalty=0.01)
    np.testing.assert_allclose(fit.predict(x).value, expected, atol=1e-5)


@pytest.mark.parametrize("memory", [0, 0.7])
def test_bands_cover_and_the_noise_is_found(memory):
    noise = lfilter([0.2], [1, -memory], np.random.default_rng(2).normal(size=(30, 150)))
    fits = [kernel_ridge(X, TRUTH + row) for row in noise]
    for simultaneous, judge in [(False, np.mean), (True, np.all)]:
        bands = [fit.predict(X, simultaneous=simultaneous) for fit in fits]
        assert np.mean([judge(inside(b, TRUTH)) for b in bands]) > 0.88
    errors = np.array([band.value - TRUTH for band in bands])
    assert np.mean([band.se for band in bands]) < 1.6 * errors.std()
    assert np.mean([fit.autocorrelation for fit in fits]) == pytest.approx(memory, abs=0.07)
    assert np.mean([fit.noise for fit in fits]) == pytest.approx(noise.std(), rel=0.1)


def test_the_simultaneous_band_holds_at_a_kink():
    x, grid = np.linspace(0, 1, 400), np.linspace(0, 1, 41)
    rows = np.random.default_rng(5).normal(4 * np.abs(x - 0.5), 0.3, size=(50, 400))
    bands = [kernel_ridge(x, y).predict(grid, simultaneous=True) for y in rows]
    assert np.mean([inside(band, 4 * np.abs(grid - 0.5)).all() for band in bands]) >= 0.9


def test_the_band_narrows_where_the_noise_is_small():
    x = np.linspace(0, 1, 2000)
    y = np.random.default_rng(6).normal(np.sin(6 * x), np.where(x < 0.5, 0.1, 0.5))
    band = kernel_ridge(x, y).predict([0.2, 0.8], simultaneous=True)
    quiet, loud = band.upper - band.lower
    assert loud > 2.5 * quiet


def test_filtered_products_are_generalised_least_squares():
    """Against the inverse covariance of an AR(2), whose autocorrelations follow a recursion."""
    correlations = [1, 0.5 / 0.7]
    for _ in range(1298):
        correlations.append(0.5 * correlations[-1] + 0.3 * correlations[-2])
    noise = match_autocorrelations(np.array(correlations[1:5]), 1300)
    np.testing.assert_allclose(noise.polynomial, [1, -0.5, -0.3])
    table = np.random.default_rng(7).normal(size=(1300, 2))
    features = spread_centres(table[:, :1]).features(KERNELS["matern"], 2.0, 8)
    rows = np.column_stack([features(table[:, :1]), table[:, 1]])
    expected = noise.innovation_share * rows.T @ np.linalg.solve(toeplitz(correlations), rows)
    exact, quick = exact_products(table, features, 4), quick_products(table)(features, 4)
    np.testing.assert_allclose(exact.filtered(noise.polynomial), expected, atol=1e-7)
    np.testing.assert_allclose(quick.filtered(noise.polynomial), expected, rtol=1e-3, atol=1e-2)


def test_units_do_not_matter():
    band = kernel_ridge(X, Y).predict(X)
    moved = kernel_ridge(1e-150 * X, 1e150 * (Y + 3)).predict(1e-150 * X)
    np.testing.assert_allclose(moved.upper / 1e150 - 3, band.upper, atol=1e-6)


def test_the_band_widens_away_from_the_data():
    fit = kernel_ridge(X, Y)
    assert fit.predict(5.0).se[0] > 10 * fit.predict(0.5).se[0]
    assert np.isfinite(fit.predict(1e200).upper).all()


def test_a_noiseless_curve_is_reproduced():
    np.testing.assert_allclose(kernel_ridge(X, TRUTH).predict(X).value, TRUTH, atol=2e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kernel_ridge(X[:5], Y[:5]), "20 complete rows"),
        (lambda: kernel_ridge(X, np.full(150, 0.1)), "constant"),
        (lambda: kernel_ridge(X, Y).predict(np.ones((3, 2))), "2 columns"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(DataError, match=message):
        call()


def test_a_ripple_on_a_slope_is_not_taken_for_noise():
    rng = np.random.default_rng(3)
    x = rng.uniform(size=400)
    truth = 3 * x + np.sin(100 * x)
    assert np.std(kernel_ridge(x, rng.normal(truth, 0.3)).predict(x).value - truth) < 0.2


def test_predictors_are_matched_by_name():
    frame = pd.DataFrame({"a": X, "b": np.random.default_rng(4).normal(size=150)})
    fit = kernel_ridge(frame, Y, length_scale=1)
    np.testing.assert_array_equal(fit.predict(frame[["b", "a"]]).value, fit.predict(frame).value)


def test_the_pointwise_band_leans_toward_a_jump():
    rng = np.random.default_rng(8)
    x = rng.uniform(size=300)
    fits = [kernel_ridge(x, y) for y in rng.normal(x > 0.5, 0.2, size=(12, 300))]
    assert np.mean([inside(fit.predict(X), X > 0.5) for fit in fits]) > 0.935


def test_the_band_allows_for_slow_noise_that_the_curve_has_followed():
    rng, x = np.random.default_rng(9), np.linspace(0, 1, 600)
    slow = lfilter([0.07], [1, -0.95], rng.normal(size=(15, 800)))[:, 200:]
    fits = [kernel_ridge(x, y) for y in rng.normal(np.sin(6 * x) + slow, 0.3)]
    assert np.mean([inside(fit.predict(X), TRUTH) for fit in fits]) > 0.78
