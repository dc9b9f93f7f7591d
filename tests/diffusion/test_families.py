"""Families against exact maximum likelihood and published fits; the tests and the table."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import resolvent as rv
from resolvent.diffusion import Family, compare_families, score_test
from truths.diffusion.records import cir_path, covered, errors_away, ou_path, well_drift, well_paths


def values(fit):
    return np.array([estimate.value for estimate in fit.params.values()])


def errors(fit):
    return np.array([estimate.se for estimate in fit.params.values()])


OWN_OU = Family(lambda x, kappa, mu: kappa * (mu - x))
OWN_CIR = Family(OWN_OU.drift, lambda x, sigma: sigma * np.sqrt(x))


@pytest.mark.parametrize("family", ["ou", OWN_OU])
@pytest.mark.parametrize("dt", [0.004, 0.1, 1.5])
def test_ou_is_the_autoregressions_maximum(family, dt):
    path = 50 + 3 * ou_path(3000, dt)
    line = stats.linregress(path[:-1], path[1:])
    residuals, kappa = path[1:] - line.intercept - line.slope * path[:-1], -np.log(line.slope) / dt
    sigma = np.sqrt(residuals.var() * 2 * kappa / (1 - line.slope**2))
    fit = rv.fit_diffusion(path, dt, family=family)
    exact = [kappa, line.intercept / (1 - line.slope), sigma]
    assert np.abs((values(fit) - exact) / errors(fit)).max() < 0.1
    assert fit.params["kappa"].se == pytest.approx(line.stderr / line.slope / dt, rel=0.03)
    loglik = stats.norm.logpdf(residuals, scale=residuals.std()).sum()
    assert fit.aic == pytest.approx(6 - 2 * loglik, abs=0.5)


@pytest.mark.parametrize(
    ("family", "dt", "sigma"),
    [("cir", 0.004, 0.5), ("cir", 0.5, 0.5), ("cir", 0.2, 1.7), (OWN_CIR, 0.5, 0.5)],
)
def test_cir_is_the_noncentral_chi_squares_maximum(family, dt, sigma):
    path = cir_path(1000, dt, 1, 1, sigma)

    def misfit(logs):
        kappa, mu, sigma = np.exp(logs)
        scale = sigma**2 * -np.expm1(-kappa * dt) / (4 * kappa)
        centre = path[:-1] * np.exp(-kappa * dt) / scale
        return -stats.ncx2.logpdf(path[1:], 4 * kappa * mu / sigma**2, centre, scale=scale).sum()

    exact = np.exp(optimize.minimize(misfit, np.log([1, 1, sigma])).x)
    fit = rv.fit_diffusion(path, dt, family=family)
    assert np.abs((values(fit) - exact) / errors(fit)).max() < 0.1
    assert fit.sigma(1.0).value == pytest.approx(fit.params["sigma"].value, rel=1e-5)


def test_gbm_is_the_log_returns_maximum():
    returns = np.random.default_rng(0).normal(0.002, 0.03, 3000)
    fit = rv.fit_diffusion(np.exp(np.cumsum(np.append(0, returns))), family="gbm")
    assert values(fit) == pytest.approx(
        [returns.mean() + returns.var() / 2, returns.std()], rel=1e-3
    )


def test_cubic_recovers_a_shifted_double_well():
    fit = rv.fit_diffusion(well_paths(5000, 0.5, 20)[0] + 2, 0.5, family="cubic")
    truth = {"a0": 6, "a1": -11, "a2": 6, "a3": -1, "sigma": 0.7}
    assert max(errors_away(fit.params[name], value) for name, value in truth.items()) < 3


def test_intervals_hold():
    fits = [rv.fit_diffusion(ou_path(500, 0.5, seed), 0.5, family="ou") for seed in range(100)]
    truth = {"kappa": 1, "mu": 0, "sigma": 1}
    assert 0.91 < np.mean([covered(fit.params[n], truth[n]) for fit in fits for n in truth]) < 0.985


def test_own_family_needs_no_start_in_any_units():
    path = 1e4 * cir_path(2000, 0.3, 1, 2, 0.6)
    ckls = Family(OWN_OU.drift, lambda x, sigma, gamma: sigma * x**gamma)
    own, named = (rv.fit_diffusion(path, 30, family=family) for family in (ckls, "ckls"))
    assert np.abs((values(own) - values(named)) / errors(named)).max() < 0.1
    assert errors_away(named.params["gamma"], 0.5) < 3


def test_a_known_sigma_is_not_a_parameter():
    fit = rv.fit_diffusion(ou_path(2000, 0.5), 0.5, family="ou", sigma=1)
    assert list(fit.params) == ["kappa", "mu"]
    assert errors_away(fit.params["kappa"], 1) < 3


def test_a_family_sees_through_measurement_error():
    path = ou_path(4000, 0.1) + 0.2 * np.random.default_rng(1).normal(size=4000)
    fit = rv.fit_diffusion(path, 0.1, family="ou")
    assert np.abs((values(fit) - [1, 0, 1]) / errors(fit)).max() < 3.5
    assert errors_away(fit.measurement_noise(), 0.2) < 3.5


def test_a_familys_posterior_is_near_its_gaussian():
    path = ou_path(2000, 0.5)
    plain = rv.fit_diffusion(path, 0.5, family="ou")
    bayes = rv.fit_diffusion(path, 0.5, family="ou", method="bayes", rng=0)
    assert np.abs((values(bayes) - values(plain)) / errors(plain)).max() < 0.3
    assert errors(bayes) == pytest.approx(errors(plain), rel=0.15)


def test_ckls_matches_pymle_on_the_ten_year_rate(shared):
    """Kirkby, Nguyen, Nguyen and Nguyen's example in pymle: sigma 0.559, gamma 0.338."""
    rate = pd.read_csv(shared("data/treasury_10y.csv"))["Rate"]
    assert values(rv.fit_diffusion(rate, 1 / 252, family="ckls"))[2:] == pytest.approx(
        [0.559, 0.338], abs=0.002
    )


def test_ckls_is_near_the_euler_fit_of_the_short_rate(shared):
    """Sim.DiffProc's fitsde example: drift 2.076 - 0.263 x, noise 0.130 x^1.451."""
    rate = pd.read_csv(shared("data/us_short_rate.csv"), index_col=0)["r1"]["1964-07":"1989-04"]
    kappa, mu, sigma, gamma = values(rv.fit_diffusion(rate.to_numpy(), 1 / 12, family="ckls"))
    gaps = np.array([kappa * mu, kappa, sigma, gamma]) - [2.076, 0.263, 0.130, 1.451]
    assert np.abs(gaps / [0.99, 0.20, 0.025, 0.10]).max() < 1


def test_the_table_prefers_the_true_family():
    table = compare_families(cir_path(3000, 0.3, 1, 2, 0.8), 0.3).set_index("model")
    assert table.index[0] == "cir"
    assert set(table.index) == {"free", "ou", "cir", "ckls", "gbm", "cubic"}
    assert 0 < table.loglik["ckls"] - table.loglik["cir"] < 4
    assert abs(table.loglik["free"] - table.loglik["cir"]) < 10


def test_score_tests_hold_their_size():
    paths = [ou_path(400, 0.5, seed) for seed in range(50)]
    of_drift = [score_test(path, 0.5, drift=np.negative).pvalue for path in paths]
    of_family = [score_test(path, 0.5, family="ou").pvalue for path in paths]
    for pvalues in (of_drift, of_family):
        assert np.mean(np.less(pvalues, 0.05)) <= 0.12
        assert stats.kstest(pvalues, "uniform").pvalue > 0.01


def test_score_tests_find_a_wrong_drift_and_a_wrong_noise():
    well = well_paths(5000, 0.5, 20)[0]
    assert score_test(well, 0.5, drift=well_drift, sigma=0.7).pvalue > 0.001
    assert score_test(well, 0.5, drift=lambda x: 1.3 * x - x**3).pvalue < 1e-6
    assert score_test(cir_path(1000, 0.3, 1, 2, 0.8), 0.3, family="ou").pvalue < 1e-6


def test_a_score_test_across_subjects_allows_for_their_differences():
    rng, subjects = np.random.default_rng(0), np.repeat(range(8), 300)
    pvalues = {"subjects": [], "trials": []}
    for _ in range(10):
        centres = rng.normal(0, 0.4, 8)
        paths = np.concatenate([centre + ou_path(300, 0.3, rng) for centre in centres])
        pooled = -np.log(1 - 0.5 * -np.expm1(-0.3) / (0.5 + 0.4**2)) / 0.3  # from the lag-one slope
        for role, found in pvalues.items():
            test = score_test(paths, 0.3, drift=lambda x, k=pooled: -k * x, **{role: subjects})
            found.append(test.pvalue)
    assert np.mean(np.less(pvalues["subjects"], 0.05)) <= 0.2
    assert np.mean(np.less(pvalues["trials"], 0.05)) >= 0.4
    assert score_test(paths, 0.3, drift=lambda x: -3 * x, subjects=subjects).pvalue < 0.02


def test_heavy_tails_widen_sigmas_interval_by_their_kurtosis():
    returns = 0.02 * np.random.default_rng(0).laplace(size=600)
    sigma = rv.fit_diffusion(np.exp(np.cumsum(returns)), family="gbm").params["sigma"]
    expected = np.sqrt((stats.kurtosis(returns[1:]) + 2) / (4 * 599))
    assert sigma.se / sigma.value == pytest.approx(expected, rel=0.03)


PATH = ou_path(300, 0.3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rv.fit_diffusion(PATH, family="cir"), "needs positive values"),
        (lambda: rv.fit_diffusion(PATH, family="heston"), "family must be one of"),
        (
            lambda: rv.fit_diffusion(
                np.diff(ou_path(900, 50)), measurement_error=False, family="ou"
            ),
            "independent",
        ),
        (lambda: rv.fit_diffusion(PATH, family=Family(lambda x, a, b: (a + b) * x)), "apart"),
        (lambda: rv.fit_diffusion(PATH, family=(OWN_OU.drift, OWN_CIR.sigma)), "No parameters"),
        (lambda: Family(lambda x: x, lambda x: 1), "no parameters"),
        (lambda: Family(lambda x, *theta: x), "name each parameter"),
        (lambda: Family(OWN_OU.drift, 1.0), "must be functions"),
        (lambda: Family(OWN_OU.drift, start={"rate": 1}), "start names"),
        (lambda: score_test(PATH), "either"),
        (lambda: compare_families(PATH, families=[OWN_OU, OWN_OU]), "Two models"),
    ],
)
def test_refusals_name_their_cause(call, message):
    with pytest.raises(rv.DataError, match=message):
        call()


def test_the_sampler_goes_on_until_a_skew_posterior_is_explored(shared):
    rate = rv.read(shared("data/us_short_rate.csv"))
    assert rv.fit_diffusion(rate, 1 / 12, method="bayes", rng=0).law.effective_draws >= 100
