"""Released noise takes no seed, so each limit here is five standard errors or more away."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats as laws
from scipy.integrate import quad

from resolvent import DataError
from resolvent.stats import privacy
from resolvent.stats.privacy import releases
from resolvent.stats.privacy.noise import noise_mechanism


@pytest.fixture
def seeded_noise(monkeypatch):
    """Replace OpenDP's noise with NumPy's, and list the queries and scales that it is given."""
    rng, calls = np.random.default_rng(0), []

    def adding(draw):
        def add(values, scale, sensitivity):
            calls.append((values, scale))
            return draw(values, scale)

        return add

    monkeypatch.setattr(releases, "add_laplace", adding(rng.laplace))
    monkeypatch.setattr(releases, "add_gaussian", adding(rng.normal))
    return calls


def test_gaussian_scale_matches_the_exact_roots(shared):
    for case in json.loads(shared("reference/stats.json").read_text())["analytic_gaussian"][
        "cases"
    ]:
        scale = privacy.gaussian_scale(case["epsilon"], case["delta"], sensitivity=2)
        assert 1 <= scale / 2 / case["own_mpmath"] < 1 + 1e-10


def test_the_textbook_scale_is_not_private_at_epsilon_ten():
    assert privacy.gaussian_scale(10, 1e-5) == pytest.approx(0.49989, abs=5e-6)
    assert privacy.gaussian_delta(10, 0.484) > 2e-5


def test_delta_is_the_mass_that_the_guarantee_leaves_out():
    def excess(x):
        return max(laws.norm.pdf(x, 1, 0.8) - np.e * laws.norm.pdf(x, 0, 0.8), 0)

    assert privacy.gaussian_delta(1, 0.8) == pytest.approx(quad(excess, 0, 10)[0], rel=1e-6)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.floats(-3, 4), st.floats(-100, -0.1))
def test_the_scale_is_private_and_barely_so(log_epsilon, log_delta):
    epsilon, delta = 10**log_epsilon, 10**log_delta
    scale = privacy.gaussian_scale(epsilon, delta)
    assert privacy.gaussian_delta(epsilon, scale) <= delta
    assert privacy.gaussian_delta(epsilon, scale * (1 - 1e-6)) > delta


def test_released_noise_has_the_calibrated_law():
    truth = np.full(2000, 5.0)
    gaussian = laws.norm(5, privacy.gaussian_scale(1, 1e-5, sensitivity=2))
    for release, law in [
        (privacy.laplace_release(truth, 0.5, sensitivity=2), laws.laplace(5, 4)),
        (privacy.gaussian_release(truth, 1, 1e-5, sensitivity=2), gaussian),
    ]:
        assert laws.kstest(release.value, law.cdf).pvalue > 1e-7
        np.testing.assert_allclose(release.upper - release.value, law.ppf(0.975) - 5)


@pytest.mark.parametrize("delta", [None, 1e-5])
def test_private_mean_covers(seeded_noise, delta):
    samples = np.random.default_rng(1).beta(2, 6, size=(1000, 1000))
    means = [privacy.private_mean(10 * x, 1, bounds=(0, 10), delta=delta) for x in samples]
    assert 0.92 < np.mean([mean.lower < 2.5 < mean.upper for mean in means]) < 0.99


@pytest.mark.parametrize("rest", [0.0, 0.5, 1.0])
def test_one_wild_row_moves_each_query_by_no_more_than_the_noise_allows(seeded_noise, rest):
    for wild in (-1e300, 1e300):
        data = np.append(np.full(50, rest), wild)
        privacy.private_mean(data, 0.5, bounds=(0, 1))
        privacy.likelihood_ratio_test(data / 1e200, laws.norm(0), laws.norm(1), 0.5)
    for (first, scale), (second, same) in zip(seeded_noise[:2], seeded_noise[2:], strict=True):
        assert scale == same
        assert np.abs(first - second).sum() / scale <= 0.5


@pytest.mark.parametrize("answer", [False, True])
def test_each_answer_is_reversed_at_the_private_rate(answer):
    responses = privacy.randomised_response(np.full(20_001, answer), 1)
    assert np.mean(responses != answer) == pytest.approx(1 / (1 + np.e), abs=0.017)


def test_share_covers_and_has_the_right_variance():
    yes = (0.3 * np.e + 0.7) / (1 + np.e)
    samples = np.random.default_rng(2).uniform(size=(500, 400)) < yes
    shares = [privacy.response_share(responses, 1) for responses in samples]
    assert 0.92 < np.mean([share.lower < 0.3 < share.upper for share in shares]) < 0.98
    assert 400 * np.mean([share.se**2 for share in shares]) == pytest.approx(1.1307, rel=0.01)


@pytest.mark.parametrize(
    ("null", "alternative"),
    [(laws.norm(0), laws.norm(0.5)), (laws.bernoulli(0.3), laws.bernoulli(0.5))],
)
def test_private_test_has_uniform_pvalues_and_power(seeded_noise, null, alternative):
    def pvalue(data):
        return privacy.likelihood_ratio_test(data, null, alternative, 1).pvalue

    pvalues = [pvalue(data) for data in null.rvs((40, 100), random_state=3)]
    assert laws.kstest(pvalues, "uniform").pvalue > 0.01
    assert pvalue(alternative.rvs(300, random_state=4)) < 0.001


@pytest.mark.parametrize(
    ("chance", "n", "epsilon"),
    [(5e-6, 10**6, 1), (1e-9, 1000, 1), (0.3, 1, 2), (0.3, 3, 50), (0.4, 10**6, 1e-3)],
)
def test_private_pvalue_of_a_count_is_that_of_a_binomial_plus_noise(
    seeded_noise, chance, n, epsilon
):
    null, alternative = laws.bernoulli(chance), laws.bernoulli(2 * chance)
    lower, upper = np.clip(np.log([(1 - 2 * chance) / (1 - chance), 2]), -epsilon, epsilon)
    counts = np.arange(laws.binom.ppf(1e-12, n, chance), laws.binom.isf(1e-12, n, chance) + 1)
    for count in laws.binom.ppf([0.1, 0.5, 0.999], n, chance):
        test = privacy.likelihood_ratio_test(np.arange(n) < count, null, alternative, epsilon)
        noisy = (test.statistic - n * lower) / (upper - lower)
        exact = laws.binom.pmf(counts, n, chance) @ laws.laplace.sf(noisy, counts, 1 / epsilon)
        assert test.pvalue == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize(
    ("null", "alternative", "n", "epsilon"),
    [
        (laws.uniform(0, 1), laws.uniform(0.3, 1), 2, 5),
        (laws.poisson(1e-4), laws.poisson(3e-4), 20_000, 1),
        (laws.cauchy(), laws.norm(), 50, 0.01),
    ],
)
def test_private_pvalues_are_uniform_at_the_extremes(seeded_noise, null, alternative, n, epsilon):
    samples = null.rvs((60, n), random_state=5)
    tests = [privacy.likelihood_ratio_test(one, null, alternative, epsilon) for one in samples]
    assert laws.kstest([test.pvalue for test in tests], "uniform").pvalue > 0.01


def test_private_statistic_with_no_noise_is_the_log_likelihood_ratio(seeded_noise):
    data = np.random.default_rng(6).normal(size=500)
    test = privacy.likelihood_ratio_test(data, laws.norm(0), laws.norm(0.5), 1e6, clamp=(-9, 9))
    assert test.statistic == pytest.approx(np.sum(data / 2 - 1 / 8), abs=0.1)
    assert test.pvalue == pytest.approx(laws.norm.sf(data.sum() / 500**0.5), abs=0.005)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: privacy.gaussian_scale(0, 1e-5), "epsilon"),
        (lambda: privacy.gaussian_scale(1, 0), "delta"),
        (lambda: privacy.private_mean([1, 2], 1, bounds=(3, 0)), "lower first"),
        (lambda: privacy.private_mean(np.eye(2), 1, bounds=(0, 1)), "one column"),
        (lambda: privacy.randomised_response([0, 2], 1), "True or False"),
        (lambda: privacy.likelihood_ratio_test([1], laws.norm(), laws.norm(), 1), "the same"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(DataError, match=message):
        call()


@pytest.mark.parametrize("sensitivity", [1e-200, 1.0, 3e150])
def test_by_opendps_own_account_the_coarser_grid_costs_no_privacy(sensitivity):
    laplace = noise_mechanism(1000, 2 * sensitivity, sensitivity, gaussian=False)
    gaussian = noise_mechanism(1000, 2 * sensitivity, sensitivity, gaussian=True)
    assert 0.499999 < laplace.map(sensitivity) <= 0.5
    assert 0.124999 < gaussian.map(sensitivity) <= 0.125  # rho = sensitivity**2 / (2 scale**2)
