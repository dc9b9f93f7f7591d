import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import resolvent as rv
from truths.network.laws import chain, dense_covariance, moving_average, random_var, schur

N = 24


def as_blocks(matrix, p):
    return matrix.reshape(len(matrix) // p, p, -1, p).swapaxes(1, 2)


@pytest.fixture(scope="module", params=["var", "vma", "var blocks", "vma blocks", "var inverse"])
def operator(request):
    made = (chain() if "var" in request.param else moving_average()).covariance(N)
    if "blocks" in request.param:
        return rv.CovarianceOperator(made.blocks())
    return made.inverse() if "inverse" in request.param else made


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(1, 3), st.integers(1, 14))
def test_a_vars_covariance_and_inverse_are_those_of_dense_algebra(seed, p, lags, n):
    model = random_var(np.random.default_rng(seed), p, lags)
    operator, dense = model.covariance(n), dense_covariance(model, n)
    assert_allclose(operator.to_dense(), dense, atol=1e-9)
    assert_allclose(operator.inverse().to_dense(), np.linalg.inv(dense), atol=1e-9)
    assert operator.inverse().bandwidth == min(lags, n - 1)


def test_a_moving_averages_covariance_is_that_of_its_filter():
    model, p, q = moving_average(), 3, 2
    weights = np.zeros((N, p, N + q, p))
    for t in range(N):
        for lag, psi in enumerate(model.coefficients(t / N)):
            weights[t, :, t + q - lag] = psi
    flat = weights.reshape(N * p, -1)
    assert_allclose(model.covariance(N).to_dense(), flat @ flat.T, atol=1e-12)


def test_each_block_is_that_of_the_dense_matrix(operator):
    for one in (operator, operator.inverse()):
        singly = [[one.block(t, s) for s in range(N)] for t in range(N)]
        assert_allclose(singly, as_blocks(one.to_dense(), 3), atol=1e-12)


@pytest.mark.parametrize("until", [0, 1, 13, N - 1])
def test_the_one_sided_inverse_inverts_the_past(operator, until):
    size = 3 * (until + 1)
    expected = np.linalg.inv(operator.to_dense()[:size, :size])
    assert_allclose(operator.inverse(until=until).to_dense(), expected, atol=1e-9)


@pytest.mark.parametrize(("t", "lags"), [(9, 0), (9, 1), (15, 4), (3, 3), (17, None)])
def test_the_autoregression_solves_the_normal_equations(operator, t, lags):
    dense, order = operator.to_dense(), t if lags is None else lags
    now = 3 * t + np.arange(3)
    past = np.array([now - 3 * lag for lag in range(1, order + 1)], dtype=int).ravel()
    weights = np.linalg.solve(dense[np.ix_(past, past)], dense[np.ix_(past, now)]).T
    found = operator.autoregression(t, lags)
    assert_allclose(found.coefficients, weights.reshape(3, order, 3).swapaxes(0, 1), atol=1e-9)
    noise = dense[np.ix_(now, now)] - weights @ dense[np.ix_(past, now)]
    assert_allclose(found.noise, noise, atol=1e-9)


def test_a_vars_autoregression_gives_back_its_parameters():
    found = chain().covariance(N).autoregression(10, 2)
    assert_allclose(found.coefficients, chain().coefficients(10 / N), atol=1e-12)
    assert_allclose(found.noise, chain().noise(10 / N), atol=1e-12)


@pytest.mark.parametrize("series", [(0, 1), (2, 0), (1,)])
def test_the_partial_covariance_is_the_schur_complement(operator, series):
    kept = (3 * np.arange(N)[:, None] + series).ravel()
    expected = schur(operator.to_dense(), kept)
    assert_allclose(operator.partial_covariance(*series).to_dense(), expected, atol=1e-9)


def test_a_long_moving_averages_partial_covariance_stays_banded():
    operator = moving_average().covariance(200)
    partial = operator.partial_covariance(0, 2)
    assert operator.inverse().inverse() is operator
    kept = (3 * np.arange(200)[:, None] + (0, 2)).ravel()
    assert_allclose(partial.to_dense(), schur(operator.to_dense(), kept), atol=1e-9)


def test_the_eigenvalue_bounds_are_the_extreme_eigenvalues(operator):
    values = np.linalg.eigvalsh(operator.to_dense())
    assert_allclose(operator.eigenvalue_bounds(), values[[0, -1]], rtol=1e-9)


def test_the_decay_lists_the_largest_block_at_each_lag(operator):
    norms = np.linalg.norm(operator.blocks(), 2, axis=(2, 3))
    expected = [np.diagonal(norms, lag).max() for lag in range(11)]
    assert_allclose(operator.decay(10).norms, expected, atol=1e-12)


def test_an_autoregression_decays_at_its_coefficient():
    assert rv.TVVAR(0.7, 1).covariance(300).decay().rate == pytest.approx(0.7)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(1, 3))
def test_the_inverse_of_a_banded_operator_keeps_to_the_bound(seed, p, lags):
    decay = random_var(np.random.default_rng(seed), p, lags).covariance(40).decay()
    assert np.all(decay.norms <= decay.bound)


def test_the_banded_bound_has_the_true_rate_for_one_lag():
    decay = rv.TVVAR(0.6, 1).covariance(400).decay(20)
    assert_allclose(decay.bound[1:] / decay.norms[1:], 2 / (1 - 0.6**2), rtol=0.005)


def test_the_graph_tells_zero_from_toeplitz_from_varying():
    model = rv.TVVAR(lambda u: [[0.5, 0, 0], [0.4 * u, 0.4, 0], [0, 0.3, 0.3]], np.eye(3))
    for operator in (model.covariance(40), rv.CovarianceOperator(model.covariance(40).blocks())):
        kinds = operator.graph().set_index(["source", "target"])["kind"].to_dict()
        assert kinds == {
            **{(0, 0): "varying", (0, 1): "varying", (0, 2): "zero"},
            **{(1, 1): "constant", (1, 2): "constant", (2, 2): "constant"},
        }


def test_a_stationary_moving_average_has_no_varying_link():
    graph = moving_average().frozen(0.3).covariance(200).graph()
    assert set(graph["kind"]) == {"constant"}


def test_a_long_operator_is_never_made_dense():
    model, n = chain().frozen(0.2), 100_000
    operator = model.covariance(n)
    inverse = model.inverse_autocovariance(0, 3)
    assert_allclose([operator.inverse().block(500 + r, 500) for r in range(4)], inverse, atol=1e-9)
    with pytest.raises(rv.DataError, match="limit"):
        operator.to_dense()


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        (np.eye(3), "shape"),
        (np.full((2, 2, 1, 1), np.nan), "finite"),
        (np.ones((2, 2, 1, 1)), "positive definite"),
        (-np.eye(2).reshape(2, 2, 1, 1), "positive definite"),
        (np.array([[1, 0.5], [0, 1]]).reshape(2, 2, 1, 1), "transpose"),
    ],
)
def test_blocks_that_are_no_covariance_are_refused(blocks, message):
    with pytest.raises(rv.DataError, match=message):
        rv.CovarianceOperator(blocks)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda operator: operator.block(0, N), "from 0 to 23"),
        (lambda operator: operator.autoregression(2, 3), "too few"),
        (lambda operator: operator.partial_covariance(1, 1), "same series"),
        (lambda operator: operator.graph(margin=12), "margin"),
    ],
)
def test_questions_out_of_range_are_refused(call, message):
    with pytest.raises(rv.DataError, match=message):
        call(chain().covariance(N))
