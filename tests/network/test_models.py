import numpy as np
import pytest
from numpy.testing import assert_allclose

import resolvent as rv
from resolvent.network import TVARCH, TVVMA, StochasticRecurrence, physical_dependence
from resolvent.network.model import recursion
from truths.network.laws import chain, moving_average


def test_a_var_follows_its_recursion_across_chunks(monkeypatch):
    monkeypatch.setattr(recursion, "CHUNK_ENTRIES", 200)
    model = rv.TVVAR(chain().coefficients, chain().noise, lambda u: [u, 0, -u])
    shocks = np.random.default_rng(0).normal(size=(2, 50, 3))
    rows = np.zeros((2, 52, 3))
    for t in range(50):
        phi, root = model.coefficients(t / 50), np.linalg.cholesky(model.noise(t / 50))
        expected = model.intercept(t / 50) + rows[:, t + 1] @ phi[0].T + rows[:, t] @ phi[1].T
        rows[:, t + 2] = expected + shocks[:, t] @ root.T
    assert_allclose(model.drive(shocks), rows[:, 2:], atol=1e-12)


@pytest.mark.parametrize("model", [chain(), moving_average()], ids=repr)
def test_simulations_have_the_exact_covariance_from_the_first_row(model):
    rng = np.random.default_rng(1)
    paths = np.array([model.simulate(4, rng=rng).ravel() for _ in range(1200)])
    white = np.linalg.solve(np.linalg.cholesky(model.covariance(4).to_dense()), paths.T)
    assert_allclose(np.cov(white), np.eye(12), atol=0.14)


def test_the_spectrum_of_an_autoregression_has_its_closed_form():
    frequencies = np.linspace(0, 0.5, 7)
    expected = 2 / (1 + 0.36 - 1.2 * np.cos(2 * np.pi * frequencies))
    assert_allclose(rv.TVVAR(0.6, 2).spectrum(0.5, frequencies)[:, 0, 0], expected)


def test_the_spectrum_is_the_transform_of_the_autocovariance():
    lags, frequencies = np.arange(-80, 81), np.array([0.0, 0.13, 0.4])
    waves = np.exp(-2j * np.pi * np.outer(frequencies, lags))
    expected = np.einsum("fr,urij->ufij", waves, chain().autocovariance([0.1, 0.7], lags))
    assert_allclose(chain().spectrum([0.1, 0.7], frequencies), expected, atol=1e-10)


def test_series_linked_only_through_a_third_have_coherence_but_no_partial_coherence():
    assert chain().coherence(0.2, [0.1])[0, 0, 2] > 0.03
    assert chain().partial_coherence(0.2, [0.1])[0, 0, 2] < 1e-25
    pair = rv.TVVAR([[0.5, 0.1], [0.4, 0.2]], np.eye(2))
    assert_allclose(pair.partial_coherence(0, [0.1, 0.3]), pair.coherence(0, [0.1, 0.3]))


def test_a_random_walk_starts_from_zero():
    assert_allclose(rv.TVVAR(1, 1).covariance(5).to_dense().diagonal(), [1, 2, 3, 4, 5])


def test_arch_follows_its_recursion():
    shocks = np.random.default_rng(2).normal(size=(40, 1))
    rows = [0.0, 0.0]
    for t, (shock,) in enumerate(shocks):
        rows.append(shock * np.sqrt(1 + t / 40 + 0.3 * rows[-1] ** 2 + 0.1 * rows[-2] ** 2))
    assert_allclose(TVARCH(lambda u: 1 + u, [0.3, 0.1]).drive(shocks)[:, 0], rows[2:])


def test_the_squares_of_arch_have_engles_moments():
    model = TVARCH(2, [0.2])
    fourth = 3 * 2.5**2 * (1 - 0.04) / (1 - 0.12)
    expected = (fourth - 2.5**2) * 0.2 ** np.arange(3)
    assert_allclose(model.squares().autocovariance(0.5, 2).ravel(), expected)
    assert np.var(model.simulate(200_000, rng=3) ** 2) == pytest.approx(expected[0], rel=0.06)


def test_a_recurrence_with_a_fixed_matrix_is_a_var():
    def matrix(u, _=None):
        return [[0.5, u / 3], [0, 0.2]]

    shocks = np.random.default_rng(4).normal(size=(3, 30, 2))
    found = StochasticRecurrence(matrix, lambda u, e: e, shocks=2).drive(shocks)
    assert_allclose(found, rv.TVVAR(matrix, np.eye(2)).drive(shocks))


def test_a_random_coefficient_raises_the_variance():
    model = StochasticRecurrence(lambda u, e: 0.4 + 0.4 * e[0], lambda u, e: e[1], shocks=2)
    assert model.simulate(20_000, rng=5).var() == pytest.approx(1 / (1 - 0.32), rel=0.05)


def test_physical_dependence_of_a_linear_model_is_its_squared_response():
    model = moving_average().frozen(0.2)
    truth = np.append(2 * np.linalg.norm(model.coefficients(0), 2, axis=(1, 2)) ** 2, 0)
    found = [physical_dependence(model, 3, n=8, rng=seed) for seed in range(60)]
    covered = [(one.lower <= truth) & (truth <= one.upper) for one in found]
    assert 0.9 <= np.mean(np.array(covered)[:, :3]) <= 0.99
    assert found[0].value[3] == 0


def test_physical_dependence_takes_any_causal_function():
    found = physical_dependence(lambda e: e * np.vstack([[0], e[:-1]]), 2, n=9, paths=3000, rng=6)
    assert_allclose(found.value, [2, 2, 0], atol=0.35)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rv.TVVAR(np.zeros((1, 2, 3)), np.eye(2)), "shapes"),
        (lambda: rv.TVVAR(np.nan, 1), "finite"),
        (lambda: rv.TVVAR(0.5, -1), "positive definite"),
        (lambda: rv.TVVAR(0.5, lambda u: 0.5 - u).simulate(10), "positive definite"),
        (lambda: rv.TVVAR(3, 1).simulate(2000), "explosive"),
        (lambda: rv.TVVAR(1, 1).autocovariance(0, 1), "not stable"),
        (lambda: rv.TVVAR(1, 1).spectrum(0, [0]), "unit root"),
        (lambda: chain().spectrum(2, [0.1]), "from 0 to 1"),
        (lambda: chain().spectrum(0, [np.nan]), "frequencies"),
        (lambda: chain().autocovariance(0, [0.5]), "lags"),
        (lambda: chain().drive(np.zeros((5, 2))), "shape"),
        (lambda: chain().drive(np.full((5, 3), np.inf)), "finite"),
        (lambda: chain().covariance(10**9), "limit"),
        (lambda: TVVMA(np.zeros((2, 2, 3))), "shape"),
        (lambda: TVVMA([[[1]], [[-1]]]).inverse_autocovariance(0, 1), "singular"),
        (lambda: TVARCH(1, [-0.1]), "negative"),
        (lambda: TVARCH(1, [1.0]).variance(0), "infinite"),
        (lambda: TVARCH(1, [0.7]).squares(), "no variance"),
        (
            lambda: StochasticRecurrence(lambda u, e: 1, lambda u, e: e, shocks=2).simulate(3),
            "shapes",
        ),
    ],
)
def test_bad_models_and_questions_are_refused(call, message):
    with pytest.raises(rv.DataError, match=message):
        call()
