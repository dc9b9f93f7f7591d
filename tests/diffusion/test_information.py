"""The score operator, the LAN expansion, the efficiency bound and the planner."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import resolvent as rv

OU = rv.Diffusion(lambda x: -x, sigma=2**0.5, domain=(-10, 10))
FREE = rv.Diffusion(0, sigma=2**0.5, domain=(0, 1))


def hump(x):
    return 4 * x * (1 - x)


def arch(x):
    return np.sin(np.pi * x)


def wave(shift=0.0, sigma=2**0.5):
    return rv.Diffusion(lambda x: 6 * np.sin(2 * np.pi * x) + shift * hump(x), sigma, (0, 1))


def normal_density(x):
    return stats.norm.pdf(x)


@pytest.mark.parametrize(
    ("dt", "squared"), [(0.02, 0.00498428), (0.1, 0.0231965), (0.3, 0.0456838)]
)
def test_lan_norms_of_the_cosine_series(dt, squared):
    assert FREE.lan_norm(arch, dt) ** 2 == pytest.approx(squared, rel=1e-5)


def test_lan_norm_with_a_drift():
    assert wave().lan_norm(hump, 0.05) ** 2 == pytest.approx(0.0160963, rel=1e-5)


@pytest.mark.parametrize("dt", [1e-8, 0.002, 0.5, 20])
def test_information_about_the_mean_of_ou(dt):
    exact = np.tanh(dt / 2)  # (1 - r)² / (1 - r²), with r = exp(-dt)
    assert OU.lan_norm(lambda x: 1, dt) ** 2 == pytest.approx(exact, rel=1e-4)
    assert OU.lan_inner(lambda x: 1, lambda x: x, dt) == pytest.approx(0, abs=1e-6 * exact)


@pytest.mark.parametrize("dt", [1e-4, 0.05])
def test_score_is_the_derivative_of_the_log_density(dt):
    def sigma(x):
        return 1 + x

    x = np.linspace(0, 1, 5)[:, None]
    y = np.clip(x + np.sqrt(dt) * np.array([-2, 0, 1]), 0, 1)
    less, more = (np.log(wave(eta, sigma).transition_density(x, y, dt)) for eta in (-0.01, 0.01))
    assert_allclose(wave(0, sigma).score(hump, x, y, dt), (more - less) / 0.02, atol=1e-5)


def test_score_where_sigma_vanishes_faster_than_a_root():
    def model(mean):
        return rv.Diffusion(lambda x: mean - x, lambda x: x**0.7, (0, 15))

    less, more = (np.log(model(mean).transition_density(1, 1.7, 0.5)) for mean in (0.99, 1.01))
    assert model(1).score(lambda x: 1, 1, 1.7, 0.5) == pytest.approx((more - less) / 0.02, 1e-2)


def test_information_of_a_logistic_process_is_that_of_its_logarithm():
    plain = rv.Diffusion(lambda x: x * (1 - x), lambda x: 0.9 * x, (0, 30))
    logs = rv.Diffusion(lambda y: 0.595 - np.exp(y), 0.9, (-30, np.log(30)))
    assert plain.lan_norm(lambda x: x, 0.5) == pytest.approx(logs.lan_norm(lambda y: 1, 0.5), 1e-3)


def test_score_of_an_outlier_is_finite_and_close():
    assert OU.score(lambda x: 1, 0, 3, 0.01) == pytest.approx(1.5, rel=0.01)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_derivatives_of_the_density_are_hermite_functions(order):
    dt, y = 0.4, np.linspace(-2, 2, 7)
    spread = np.sqrt(-np.expm1(-2 * dt))
    z = (y - 0.5 * np.exp(-dt)) / spread
    hermite = np.polynomial.HermiteE.basis(order)(z)
    exact = (-np.expm1(-dt) / spread) ** order * hermite * stats.norm.pdf(z) / spread
    assert_allclose(OU.density_derivative(lambda x: 1, 0.5, y, dt, order=order), exact, atol=1e-7)


def test_the_remainder_of_the_lan_expansion_shrinks():
    model, dt, remainders = wave(), 0.05, {}
    squared = model.lan_norm(lambda x: 8 * hump(x), dt) ** 2
    for n in (50, 3200):
        nearby, errors = wave(8 / np.sqrt(n)), []
        for seed in range(8):
            path = model.simulate(n + 1, dt, rng=seed)
            linear = 8 * model.score(hump, path[:-1], path[1:], dt).sum() / np.sqrt(n)
            errors.append(nearby.loglik(path, dt) - model.loglik(path, dt) - linear + squared / 2)
        remainders[n] = np.sqrt(np.mean(np.square(errors)))
    assert remainders[3200] < remainders[50] / 4  # the theory says an eighth
    assert remainders[3200] < 0.05 * squared


def test_summed_scores_are_normal_with_the_lan_variance():
    model, dt = wave(), 0.05
    path = model.simulate(60_001, dt, rng=0)
    sums = model.score(hump, path[:-1], path[1:], dt).reshape(-1, 25).sum(axis=1) / 5
    assert sums.var() == pytest.approx(model.lan_norm(hump, dt) ** 2, rel=0.1)
    assert stats.kstest(sums / model.lan_norm(hump, dt), "norm").pvalue > 0.001


def test_information_operator_represents_the_inner_product():
    model, x = wave(), np.linspace(0, 1, 2001)
    operator = model.information_operator(0.05)
    inner = np.trapezoid(arch(x) * operator.apply(hump, x), x)
    assert inner == pytest.approx(model.lan_inner(arch, hump, 0.05), rel=1e-4)
    functions = operator.eigenfunctions(3, x)
    assert_allclose(np.trapezoid(functions[:, None] * functions, x), np.eye(3), atol=1e-4)
    first = model.lan_norm(lambda at: operator.eigenfunctions(1, at)[0], 0.05) ** 2
    assert first == pytest.approx(operator.eigenvalues[0], rel=1e-6)


def test_bound_is_met_by_the_sample_mean_of_ou():
    # A change h of the drift moves the mean by ∫ h m, and an autoregression's mean is efficient.
    bound = OU.efficiency_bound(normal_density, 0.5)
    assert bound.converged
    assert bound.variance == pytest.approx(1 / np.tanh(0.25), rel=1e-5)
    assert_allclose(bound.direction([-2, 0, 1]), bound.variance, rtol=1e-4)


def test_bound_at_short_steps_is_that_of_a_continuous_record():
    psi = [arch, lambda x: np.sin(2 * np.pi * x)]
    for sigma_known in (True, False):
        bound = FREE.efficiency_bound(psi, 1e-7, sigma_known=sigma_known)
        assert_allclose(bound.variance * 1e-7, np.eye(2), atol=5e-3)


def test_an_unknown_sigma_raises_the_bound_and_a_rough_functional_has_none():
    model = wave()
    known = model.efficiency_bound(lambda x: arch(x) ** 4, 0.05)
    unknown = model.efficiency_bound(lambda x: arch(x) ** 4, 0.05, sigma_known=False)
    assert known.converged
    assert unknown.converged
    assert unknown.variance > 1.2 * known.variance
    assert not model.efficiency_bound(lambda x: x < 0.4, 0.05).converged


def test_the_fit_and_the_posterior_attain_the_bound():
    def psi(x):
        return arch(x) ** 2

    model, n, dt = wave(), 20_000, 0.05
    path, known = model.simulate(n, dt, rng=0), {"sigma": 2**0.5, "domain": (0, 1)}
    best = np.sqrt(model.efficiency_bound(psi, dt).variance / n)
    efficient = rv.fit_diffusion(path, dt, **known).functional(psi)
    posterior = rv.fit_diffusion(path, dt, method="bayes", rng=0, **known).functional(psi)
    assert efficient.se**2 == pytest.approx(best**2, rel=0.15)
    gaussian = efficient.value + 1.96 * best * np.array([-1, 1])
    assert_allclose([posterior.lower, posterior.upper], gaussian, atol=0.35 * best)


def test_plan_scales_with_the_speed_and_the_samples():
    fast = rv.Diffusion(lambda x: -100 * x, sigma=200**0.5, domain=(-10, 10))
    slow, quick = OU.plan_experiment(1000), fast.plan_experiment(4000)
    assert quick.dt == pytest.approx(slow.dt / 100, rel=1e-3)
    assert quick.error == pytest.approx(50 * slow.error, rel=1e-3)
    table = slow.to_frame()
    assert min(table["error"].iloc[[0, -1]]) > 2 * slow.error
    assert "1,000 samples" in repr(slow)


def test_plan_for_the_mean_wants_independent_samples():
    plan = OU.plan_experiment(400, normal_density, sigma_known=True)
    assert_allclose(plan.errors, np.sqrt(1 / np.tanh(plan.steps / 2) / 400), rtol=1e-3)
    assert plan.dt == plan.steps.max()
