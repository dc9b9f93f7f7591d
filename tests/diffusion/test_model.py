"""A known diffusion's densities, spectrum and operators, against closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import resolvent as rv

OU = rv.Diffusion(lambda x: -x, sigma=2**0.5, domain=(-14, 14))
FREE = rv.Diffusion(0, sigma=2**0.5, domain=(0, 1))
WELL = rv.Diffusion(lambda x: x - x**3, sigma=0.7, domain=(-4, 4))


def ou_step(x, dt):
    return stats.norm(x * np.exp(-dt), np.sqrt(-np.expm1(-2 * dt)))


def cir(shape):
    """dX = (1 - X) dt + s sqrt(X) dW, whose stationary law is a gamma of this shape."""
    return rv.Diffusion(lambda x: 1 - x, lambda x: np.sqrt(2 * x / shape), (0, 80 / shape))


def cir_step(shape, x, dt, mean=1):
    scale = -np.expm1(-dt) / (2 * shape)
    return stats.ncx2(2 * shape * mean, x * np.exp(-dt) / scale, scale=scale)


@pytest.mark.parametrize("dt", [1e-7, 1e-3, 0.3, 1e200])
def test_ou_density_from_any_start(dt):
    x = np.array([-10, -3, 0, 0.4, 9])[:, None]
    step = ou_step(x, dt)
    y = step.ppf(np.linspace(1e-4, 1 - 1e-4, 15))
    assert_allclose(OU.transition_density(x, y, dt), step.pdf(y), rtol=1e-6)


@pytest.mark.parametrize("dt", [1e-4, 0.02, 2])
def test_reflected_brownian_density_is_a_sum_of_images(dt):
    x, y = np.linspace(0, 1, 21)[:, None], np.linspace(0, 1, 101)
    images = [side * x + 2 * turn for side in (1, -1) for turn in range(-8, 9)]
    exact = sum(stats.norm.pdf(y, image, np.sqrt(2 * dt)) for image in images)
    assert_allclose(FREE.transition_density(x, y, dt), exact, atol=1e-6)


@pytest.mark.parametrize("shape", [0.1, 0.7, 1.2, 8])  # below 1, the process reaches 0
def test_cir_densities_and_spectrum(shape):
    model, x, y = cir(shape), np.array([[0.2], [1.0]]), np.geomspace(1e-3, 4, 40)
    for dt in (0.01, 0.5):
        exact = cir_step(shape, x, dt).pdf(y)
        assert_allclose(model.transition_density(x, y, dt), exact, atol=1e-7)
    assert_allclose(model.stationary_density(y), stats.gamma(shape, scale=1 / shape).pdf(y), 1e-8)
    assert_allclose(model.eigenvalues(5), -np.arange(5), atol=1e-8)
    assert_allclose(model.eigenfunctions(2, y)[1], (y - 1) * shape**0.5, atol=1e-4)


def test_score_and_expectation_of_a_cir_that_reaches_zero():
    x, y, fading = 0.1, np.geomspace(1e-6, 2, 9), np.exp(-0.5)
    more, less = (cir_step(0.3, x, 0.5, mean).logpdf(y) for mean in (1 + 1e-5, 1 - 1e-5))
    assert_allclose(cir(0.3).score(lambda x: 1, x, y, 0.5), (more - less) / 2e-5, atol=1e-6)
    assert cir(0.3).expectation(lambda y: y, x, 0.5) == pytest.approx(1 - 0.9 * fading, rel=1e-7)


def test_wright_fisher_reaches_both_walls():
    model = rv.Diffusion(lambda x: 0.2 - 0.7 * x, lambda x: np.sqrt(2 * x * (1 - x)), (0, 1))
    k, y = np.arange(4), np.array([1e-6, 0.1, 0.5, 1 - 1e-6])
    assert_allclose(model.eigenvalues(4), -k * (k - 0.3), atol=1e-8)
    assert_allclose(model.transition_density(0.3, y, 40), stats.beta(0.2, 0.5).pdf(y), rtol=1e-7)
    assert_allclose(model.stationary_density(y), stats.beta(0.2, 0.5).pdf(y), rtol=1e-6)


def test_short_steps_of_a_geometric_brownian_motion_are_lognormal():
    model = rv.Diffusion(lambda x: 0.3 * x, lambda x: 0.5 * x, (0.01, 100))
    path = model.simulate(2000, 1e-5, start=1, rng=0)
    step = stats.lognorm(0.5 * 1e-5**0.5, scale=path[:-1] * np.exp(0.175e-5))
    assert_allclose(model.transition_density(path[:-1], path[1:], 1e-5), step.pdf(path[1:]), 1e-7)
    assert stats.kstest(step.cdf(path[1:]), "uniform").pvalue > 0.001


def test_spectra_of_ou_and_brownian_motion():
    k, x = np.arange(6)[:, None], np.array([-11, -2, 0.3, 5, 12])
    assert_allclose(OU.eigenvalues(30), -np.arange(30), atol=1e-6)
    hermite = special.eval_hermitenorm(k, x) / np.sqrt(special.factorial(k))
    assert_allclose(OU.eigenfunctions(6, x), hermite, rtol=1e-4)
    x = np.linspace(0, 1, 9)
    assert_allclose(FREE.eigenvalues(6), -((np.pi * k.ravel()) ** 2), atol=1e-7)
    cosines = np.where(k, np.sqrt(2), 1) * np.cos(np.pi * k * (1 - x))
    assert_allclose(FREE.eigenfunctions(6, x), cosines, atol=1e-6)


def test_steps_from_the_steepest_slopes_have_unit_mass():
    assert_allclose(WELL.expectation(lambda x: 1 + 0 * x, [-4, -3, 0, 4], 0.03), 1, atol=1e-8)
    y = np.linspace(-4, 4, 2001)
    assert_allclose(np.trapezoid(WELL.transition_density([[-4], [3]], y, 0.03), y), 1, atol=1e-6)


def test_expectation_of_smooth_and_broken_functions():
    x = np.array([-1.0, 2.0])
    assert_allclose(OU.expectation(np.square, x, 0.4), ou_step(x, 0.4).moment(2), rtol=1e-8)
    assert_allclose(OU.expectation(lambda y: y > 0.3, x, 0.4), ou_step(x, 0.4).sf(0.3), atol=2e-3)


def test_loglik_has_its_first_term_and_bridges_gaps():
    exact = stats.norm.logpdf(0.5) + ou_step(0.5, 0.2).logpdf(1) + ou_step(1, 0.6).logpdf(-1)
    assert OU.loglik([0.5, 1, np.nan, np.nan, -1], 0.2) == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize(("end", "dt"), [(2.0, 0.01), (11.0, 5.0)])
def test_loglik_of_an_outlier_is_finite_and_close(end, dt):
    exact = stats.norm.logpdf(0) + ou_step(0, dt).logpdf(end)
    assert OU.loglik([0, end], dt) == pytest.approx(exact, rel=1e-3)


def test_passage_times():
    assert_allclose(FREE.passage_time([0, 0.5, 0.8, 1], 0.8), [0.32, 0.195, 0, 0.02], atol=1e-6)
    exact = integrate.quad(lambda y: stats.norm.cdf(y) / stats.norm.pdf(y), -1, 3)[0]
    assert OU.passage_time(-1, 3) == pytest.approx(exact, rel=1e-4)
    assert OU.passage_time(1, -3) == pytest.approx(exact, rel=1e-4)


def test_inverse_generator_centres_its_argument():
    x = np.array([-9, -1, 0, 2.5])
    assert_allclose(OU.inverse_generator(np.square, x), (1 - x**2) / 2, rtol=1e-3, atol=1e-4)


def test_heat_equation_with_a_source():
    x, t = np.array([-2, 0.5]), 0.7
    # u = sin(t) x + exp(-2t) (x² - 1)
    found = OU.heat_solution(
        lambda y: y**2 - 1, x, t, source=lambda s, y: (np.cos(s) + np.sin(s)) * y
    )
    assert_allclose(found, np.sin(t) * x + np.exp(-2 * t) * (x**2 - 1), atol=1e-6)


def test_heat_equation_with_a_source_that_is_switched_on():
    found = OU.heat_solution(0, 2.0, 30, source=lambda s, y: (s > 29.3) * y)
    assert found == pytest.approx(2 * -np.expm1(-0.7), rel=1e-6)


@pytest.mark.parametrize("dt", [1e-6, 0.004, 0.5, 100])
def test_simulated_ou_steps_are_exact(dt):
    path = OU.simulate(10_000, dt, rng=1)
    assert stats.kstest(ou_step(path[:-1], dt).cdf(path[1:]), "uniform").pvalue > 0.001


@pytest.mark.parametrize("shape", [0.3, 8])
def test_simulated_cir_steps_are_exact(shape):
    path = cir(shape).simulate(10_000, 0.5, rng=2)
    assert stats.kstest(cir_step(shape, path[:-1], 0.5).cdf(path[1:]), "uniform").pvalue > 0.001


def test_simulation_reflects_without_piling_up_at_the_walls():
    pushed = rv.Diffusion(-3, sigma=2**0.5, domain=(0, 1))
    path = pushed.simulate(300_000, 0.004, rng=3)
    assert stats.kstest(path[::100], stats.truncexpon(3, scale=1 / 3).cdf).pvalue > 0.001
    assert_allclose(pushed.simulate(1000, 0.004, rng=3), path[:1000])  # compiled or not


def test_simulation_starts_where_it_is_told():
    path = OU.simulate(200, 0.01, start=13, rng=0)
    assert path[0] == 13
    assert path[100] == pytest.approx(13 / np.e, abs=3)


@settings(max_examples=5, deadline=None, derandomize=True)
@given(power=st.integers(-150, 150), origin=st.floats(-100, 100), speed=st.floats(1e-6, 1e6))
def test_units_do_not_matter(power, origin, speed):
    unit = 10.0**power
    model = rv.Diffusion(
        lambda x: -speed * (x - origin * unit),
        sigma=unit * np.sqrt(2 * speed),
        domain=((origin - 9) * unit, (origin + 9) * unit),
    )
    density = model.transition_density((origin + 1) * unit, origin * unit, 0.3 / speed)
    assert density * unit == pytest.approx(ou_step(1, 0.3).pdf(0), rel=1e-6)
    assert model.eigenvalues(2)[1] == pytest.approx(-speed, rel=1e-6)
    assert model.passage_time(origin * unit, (origin + 1) * unit) * speed == pytest.approx(
        OU.passage_time(0, 1), rel=1e-4
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rv.Diffusion(0, 1, (1, 0)), "the lower first"),
        (lambda: rv.Diffusion(0, 1, (0, np.inf)), "two finite numbers"),
        (lambda: rv.Diffusion(0, lambda x: x, (-1, 1)), "above zero"),
        (lambda: rv.Diffusion(0, lambda x: 1 + (x > 0.3), (-1, 1)), "must be continuous"),
        (lambda: rv.Diffusion(np.log, 1, (-1, 1)), "not finite"),
        (lambda: rv.Diffusion(lambda x: 1 if x > 0 else -1, 1, (-1, 1)), "np.vectorize"),
        (lambda: FREE.transition_density(0.5, 2, 1), "outside the range"),
        (lambda: FREE.stationary_density("low"), "must hold numbers"),
        (lambda: FREE.simulate(10, 0), "dt must be"),
        (lambda: FREE.simulate(10**12, 1), "limit"),
        (lambda: FREE.passage_time(0, [0.5, 1]), "one number"),
        (lambda: FREE.loglik([np.nan], 1), "at least one value"),
        (lambda: FREE.eigenvalues(10**6), "limit"),
        (lambda: FREE.information([], 1), "is empty"),
        (lambda: cir(0.7).lan_norm(np.cos, 1), "reaches a wall"),
        (lambda: FREE.heat_solution(0, 0, 1, source=lambda t, x: np.sin(1e9 * t)), "too often"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(rv.DataError, match=message):
        call()
