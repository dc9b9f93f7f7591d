"""The likelihoods against closed forms, and their derivatives against finite differences."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.interpolate import BSpline

from resolvent.diffusion.observation.closed_forms import square_root
from resolvent.diffusion.observation.forms import LinearForm
from resolvent.diffusion.observation.hidden import HiddenLikelihood
from resolvent.diffusion.observation.kalman import KalmanLikelihood
from resolvent.diffusion.observation.markov import MarkovLikelihood
from resolvent.diffusion.observation.observations import Observations
from resolvent.diffusion.transition.resolution import Plan
from resolvent.diffusion.transition.splines import SplineBasis
from resolvent.diffusion.transition.steps import Steps, binned
from resolvent.diffusion.transition.transition import densities
from truths.diffusion.records import cir_path, ou_at, ou_path

# At zero this is dX = -X dt + dW.
FORM = LinearForm(
    drift_terms=lambda x: np.stack([x, np.cos(x)]),
    sigma_terms=lambda x: np.array([[1 + 0 * x, np.sin(x)], [0 * x, np.cos(x)]]),
    known_drift=np.negative,
)


def steps_of(values, intervals):
    return Steps.between(values, np.append(np.inf, intervals * np.ones(len(values) - 1)))


def evaluate(what, drift, sigma, domain, steps, walls=(False, False)):
    found = np.empty(len(steps))
    for rows, part in densities(drift, sigma, steps, Plan.of(drift, sigma, domain, walls, steps)):
        found[rows] = part.logs if what == "logs" else part.ranks()
    return found


@pytest.mark.parametrize("dt", [1e-4, 0.01, 0.1, 0.3, 2.0, "uneven"])
def test_density_and_ranks_are_those_of_ornstein_uhlenbeck(dt):
    t = np.random.default_rng(0).exponential(0.4, 999) if dt == "uneven" else np.full(999, dt)
    steps = steps_of(ou_at(np.append(0, np.cumsum(t))), t)
    law = stats.norm(steps.start * np.exp(-t), np.sqrt(-np.expm1(-2 * t) / 2))
    logs, ranks = (
        evaluate(w, np.negative, np.ones_like, (-4, 4), steps) for w in ("logs", "ranks")
    )
    assert np.abs(logs - law.logpdf(steps.end)).mean() < 2e-3
    assert ranks == pytest.approx(law.cdf(steps.end), abs=3e-3)


@pytest.mark.parametrize("dt", [0.004, 0.5])
def test_density_is_that_of_the_square_root_process(dt):
    steps = steps_of(cir_path(1000, dt, 1, 2, 0.7), dt)
    scale = 0.7**2 * -np.expm1(-dt) / 4
    exact = stats.ncx2.logpdf(steps.end, 8 / 0.49, steps.start * np.exp(-dt) / scale, scale=scale)
    logs = evaluate("logs", lambda x: 2 - x, lambda x: 0.7 * np.sqrt(x), (0.05, 9), steps)
    assert logs == pytest.approx(exact, abs=5e-3)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.floats(0.01, 3), st.floats(0.1, 2.5))
def test_the_square_root_closed_form_is_scipys(dt, sigma):
    steps = steps_of(cir_path(50, dt, 1, 2, sigma), dt)
    scale = sigma**2 * -np.expm1(-dt) / 4
    law = stats.ncx2(8 / sigma**2, steps.start * np.exp(-dt) / scale, scale=scale)
    assert square_root(steps, 2, -1, sigma) == pytest.approx(law.logpdf(steps.end), abs=2e-5)


def test_short_steps_reflect_as_brownian_motion_with_drift_does():
    x, y = (part.ravel() for part in np.meshgrid(*[np.linspace(0.002, 0.04, 6)] * 2))
    t, drift = 4e-4, -8.0
    direct, mirrored = stats.norm(x + drift * t, t**0.5), stats.norm(-x - drift * t, t**0.5)
    exact = direct.pdf(y) + np.exp(2 * drift * y) * (mirrored.pdf(y) - 2 * drift * mirrored.sf(y))
    steps = Steps(x, y, t + 0 * x, 1 + 0 * x)
    logs = evaluate("logs", lambda x: drift + 0 * x, np.ones_like, (0, 1), steps, (True, True))
    assert logs == pytest.approx(np.log(exact), abs=3e-3)


def assert_score_is_gradient(likelihood, theta):
    nudges = 1e-5 * np.eye(len(theta))
    slopes = [(likelihood(theta + h).loglik - likelihood(theta - h).loglik) / 2e-5 for h in nudges]
    assert likelihood(theta).score() == pytest.approx(slopes, rel=1e-3, abs=0.02)


@pytest.mark.parametrize("walls", [False, True])
@pytest.mark.parametrize("shape", [0.002, 0.5, "uneven"])
def test_score_is_the_gradient(shape, walls):
    t = np.random.default_rng(0).exponential(0.3, 599) if shape == "uneven" else np.full(599, shape)
    values = ou_at(np.append(0, np.cumsum(t)))
    steps, margin = steps_of(values, t), 1e-3 if walls else 1
    domain = values.min() - margin, values.max() + margin
    plan = Plan.of(np.negative, np.ones_like, domain, (walls, walls), steps)
    likelihood = MarkovLikelihood(FORM, steps, plan, np.sqrt(t), jumps=False)
    assert_score_is_gradient(likelihood, np.array([0.1, 0.2, 0.05, 0.1]))


@pytest.mark.parametrize("dt", [0.05, 0.7])
def test_information_is_the_autoregressions(dt):
    steps = steps_of(ou_path(20_000, dt), dt)
    plan = Plan.of(np.negative, np.ones_like, (-4, 4), (False, False), steps)
    likelihood = MarkovLikelihood(FORM, steps, plan, np.ones(len(steps)), jumps=False)
    information = likelihood(np.zeros(4)).information()[np.ix_([0, 2], [0, 2])]
    memory_variance = -np.expm1(-2 * dt) / 2 / np.sum(steps.start**2)
    expected = memory_variance / (dt * np.exp(-dt)) ** 2
    assert np.linalg.inv(information)[0, 0] == pytest.approx(expected, rel=0.06)


def textbook_kalman_logs(values, intervals, error):
    mean, variance, logs = values[0], error**2, []
    for value, memory in zip(values[1:], np.exp(-intervals[1:]), strict=True):
        mean, variance = memory * mean, memory**2 * variance + (1 - memory**2) / 2
        total = variance + error**2
        logs.append(-((value - mean) ** 2 / total + np.log(2 * np.pi * total)) / 2)
        mean, variance = mean + variance / total * (value - mean), variance * error**2 / total
    return np.array(logs)


@pytest.mark.parametrize("kind", [HiddenLikelihood, KalmanLikelihood])
@pytest.mark.parametrize("uneven", [False, True])
def test_filters_match_the_textbook_kalman_filter(kind, uneven):
    rng, error, dt = np.random.default_rng(1), 0.25, 0.2
    ticks = rng.uniform(0.3, 2, 500) if uneven else np.ones(500)
    values = ou_at(dt * np.cumsum(ticks)) + error * rng.normal(size=500)
    ticks[0] = np.inf
    form = LinearForm(
        drift_terms=FORM.drift_terms,
        sigma_terms=FORM.sigma_terms,
        known_drift=lambda x: -dt * x,
        known_sigma=lambda x: dt**0.5 + 0 * x,
    )
    steps = Steps.between(values, ticks)
    plan = Plan.of(form.known_drift, form.known_sigma, (-3.3, 3.3), (False, False), steps)
    observed = Observations(
        values=values,
        intervals=ticks,
        jumped=ticks < 0,
        jump_share=1e-9,
        error=error,
        estimated=True,
    )
    likelihood = kind(form, observed, plan, error)
    exact = textbook_kalman_logs(values, dt * ticks, error)
    assert np.abs(likelihood(np.zeros(5)).logs[1:] - exact).mean() < 2e-3
    assert_score_is_gradient(likelihood, np.array([0.02, 0.03, 0.05, 0.1, -0.1]))


def test_counting_in_cells_keeps_every_step_and_the_moments():
    steps = steps_of(ou_path(200_000, 0.3), 0.3)
    cells = binned(steps, lambda x: 0.87 + 0 * x)
    assert cells.weight.sum() == len(steps) > 10 * len(cells)
    for moment in (lambda s: (s.end - s.start) ** 2, lambda s: s.start * (s.end - s.start)):
        counted = np.average(moment(cells), weights=cells.weight)
        assert counted == pytest.approx(moment(steps).mean(), rel=2e-3)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.floats(0.01, 10), min_size=1, max_size=8))
def test_splines_are_scipys_and_go_on_straight(gaps):
    basis = SplineBasis(np.cumsum([0, *gaps]))
    coefficients, x = np.cos(np.arange(basis.size) ** 2), np.linspace(0, basis.knots[-1], 23)
    theirs = BSpline(basis.padded, coefficients, 3)
    both = basis.design_and_slope(x) @ coefficients
    assert both == pytest.approx(np.array([theirs(x), theirs(x, 1)]), abs=1e-9)
    assert basis.evaluate(coefficients, -2.0) == pytest.approx(theirs(0) - 2 * theirs(0, 1))
