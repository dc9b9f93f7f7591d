"""Timings of the toolbox, resampling aside."""

from functools import partial

import numpy as np
import opendp.prelude as dp
import pywt
from scipy import stats as laws
from scipy.optimize import linprog, minimize
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso
from sklearn.model_selection import GridSearchCV
from statsmodels.stats.diagnostic import acorr_ljungbox

from benchmarks.harness import Feature
from resolvent import stats

SETTINGS = {"alpha": np.logspace(-3, 0, 4), "gamma": np.logspace(-1, 2, 4)}
LONG = (100, 10_000, 100_000)
SHORT = (100, 1000, 10_000)
NULL, ALTERNATIVE = laws.norm(0), laws.norm(0.5)


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def uniform(n):
    return np.random.default_rng(1).uniform(size=n)


def sparse_regression(n):
    table = normal(n, 21)
    return table[:, 1:], table[:, :4].sum(axis=1)


def noisy_curve(n):
    return uniform(n)[:, None], np.sin(6 * uniform(n)) + 0.3 * normal(n)


def finite_problem(states):
    grid = np.linspace(0, 1, states)
    return laws.binom.pmf(np.arange(11), 10, grid[:, None]), np.subtract.outer(grid, grid) ** 2


def whole_programme(problem):
    """The minimax rule by one linear programme over every action."""
    chances, costs = problem
    (states, outcomes), actions = chances.shape, costs.shape[1]
    risks = np.c_[(chances[:, :, None] * costs[:, None]).reshape(states, -1), -np.ones(states)]
    totals = np.c_[np.eye(outcomes).repeat(actions, axis=1), np.zeros(outcomes)]
    return linprog(np.eye(risks.shape[1])[-1], risks, np.zeros(states), totals, np.ones(outcomes))


def opendp_noise(make, metric, x):
    dp.enable_features("contrib")
    return make(dp.vector_domain(dp.atom_domain(T=float, nan=False)), metric(T=float), 1.0)(list(x))


def log_density(x, theta):
    return -np.log(theta[1]) - ((x - theta[0]) / theta[1]) ** 2 / 2


def draw(theta, rng):
    return rng.normal(theta, size=10)


def means_of_draws(count):
    rng = np.random.default_rng(0)
    return [np.mean(draw(0, rng)) for _ in range(count)]


def feature(name, sizes, make, call, floor_name, floor):
    """`call` and `floor` are each given the input that `make` builds for a size."""

    def prepare(function):
        return lambda size: partial(function, make(size))

    return Feature(name, sizes, prepare(call), floor_name, prepare(floor))


def on_values(name, call, floor_name, floor, sizes=LONG):
    return feature(name, sizes, normal, call, floor_name, floor)


ONE_DENSITY = "one log density", lambda x: log_density(x, [0, 1])
ONE_SORT = "one sort", np.sort
NUMPY_NOISE = "NumPy's unhardened noise", lambda x: np.random.default_rng(0).laplace(x)

FEATURES = [
    feature(
        "adjust_pvalues", LONG, uniform, stats.adjust_pvalues, "SciPy", laws.false_discovery_control
    ),
    on_values(
        "white_noise_test", stats.white_noise_test, "statsmodels", partial(acorr_ljungbox, lags=10)
    ),
    on_values("change_test", stats.change_test, "one cumulative sum", np.cumsum),
    on_values(
        "wavelet_shrink",
        stats.wavelet_shrink,
        "the two transforms",
        lambda x: pywt.waverec(pywt.wavedec(x, "sym4"), "sym4"),
    ),
    feature(
        "remove_cycle",
        (120, 12_000, 120_000),
        lambda n: normal(n) + np.sin(np.arange(n) * np.pi / 6),
        partial(stats.remove_cycle, period=12),
        "each month's mean taken off",
        lambda x: x.reshape(-1, 12) - x.reshape(-1, 12).mean(axis=0),
    ),
    on_values("sure_threshold", stats.sure_threshold, *ONE_SORT),
    on_values(
        "soft_threshold",
        lambda x: stats.soft_threshold(x, 1),
        "PyWavelets",
        lambda x: pywt.threshold(x, 1),
    ),
    on_values(
        "james_stein",
        partial(stats.james_stein, se=0.5),
        "the formula, with no interval",
        lambda x: x - 0.25 / x.var() * (x - x.mean()),
    ),
    on_values(
        "sure",
        lambda x: stats.sure(np.tanh, x, 1),
        "400 estimates",
        lambda x: [np.tanh(x)[0] for _ in range(400)],
        SHORT,
    ),
    on_values("score", partial(stats.score, log_density, [0, 1]), *ONE_DENSITY),
    on_values(
        "fisher_information",
        lambda x: stats.fisher_information(log_density, [0, 1], sample=x),
        *ONE_DENSITY,
    ),
    on_values(
        "laplace_approximation",
        lambda x: stats.laplace_approximation(lambda t: log_density(x, t).sum(), [1, 2]),
        "SciPy's search for the peak",
        lambda x: minimize(lambda t: -log_density(x, np.abs(t)).sum(), [1, 2]),
    ),
    on_values(
        "edgeworth_cdf", lambda x: stats.edgeworth_cdf(x, 30, 2, 6), "the normal's", NULL.cdf
    ),
    feature(
        "cornish_fisher",
        LONG,
        uniform,
        lambda p: stats.cornish_fisher(p, 30, 2, 6),
        "the normal's",
        NULL.ppf,
    ),
    on_values(
        "lindeberg_ratio, lyapounov_ratio",
        lambda x: [
            one(x.reshape(-1, 10)) for one in (stats.lindeberg_ratio, stats.lyapounov_ratio)
        ],
        "one variance",
        np.var,
    ),
    feature(
        "bounds: sample_size",
        LONG,
        lambda n: n**-0.5,
        stats.bounds.vc(3).sample_size,
        "one probability",
        stats.bounds.vc(3).probability,
    ),
    feature(
        "compare_models",
        SHORT,
        lambda n: {k: (-k, 2) for k in range(n)},
        partial(stats.compare_models, n=100),
        "one array of them",
        lambda models: np.array(list(models.values())),
    ),
    feature(
        "simulate_risk",
        SHORT,
        int,
        lambda n: stats.simulate_risk(np.mean, draw, 0, n_draws=n),
        "the draws and the rule",
        means_of_draws,
    ),
    feature(
        "minimax_rule",
        (5, 20, 200),
        finite_problem,
        lambda problem: stats.minimax_rule(*problem),
        "SciPy's linear programme",
        whole_programme,
    ),
    feature(
        "bayes_rule",
        (5, 20, 200),
        finite_problem,
        lambda problem: stats.bayes_rule(*problem, np.full(len(problem[0]), 1 / len(problem[0]))),
        "one product of the tables",
        lambda problem: problem[0].T @ problem[1],
    ),
    feature(
        "cramer_rao",
        (2, 20, 200),
        lambda size: np.eye(size) + 1,
        partial(stats.cramer_rao, n=100),
        "one inverse",
        np.linalg.inv,
    ),
    feature(
        "lasso_inference",
        LONG,
        sparse_regression,
        lambda data: stats.lasso_inference(*data, 0.1),
        "scikit-learn's lasso alone",
        lambda data: Lasso(0.1).fit(*data),
    ),
    feature(
        "kernel_ridge",
        (50, 300, 1500),
        noisy_curve,
        lambda data: stats.kernel_ridge(*data).predict(data[0]),
        "scikit-learn's search of 16 settings, with no band",
        lambda data: GridSearchCV(KernelRidge(kernel="rbf"), SETTINGS).fit(*data).predict(data[0]),
    ),
    on_values(
        "laplace_release",
        lambda x: stats.privacy.laplace_release(x, 1, sensitivity=1),
        "OpenDP's default",
        partial(opendp_noise, dp.m.make_laplace, dp.l1_distance),
        (1, 100, 1000),
    ),
    on_values(
        "gaussian_release",
        lambda x: stats.privacy.gaussian_release(x, 1, 1e-5, sensitivity=1),
        "OpenDP's default",
        partial(opendp_noise, dp.m.make_gaussian, dp.l2_distance),
        (1, 100, 1000),
    ),
    on_values(
        "private_mean",
        lambda x: stats.privacy.private_mean(x, 1, bounds=(-3, 3)),
        "one variance",
        np.var,
    ),
    on_values(
        "randomised_response, response_share",
        lambda x: stats.privacy.response_share(stats.privacy.randomised_response(x > 0, 1), 1),
        *NUMPY_NOISE,
        SHORT,
    ),
    on_values(
        "private likelihood_ratio_test",
        lambda x: stats.privacy.likelihood_ratio_test(x, NULL, ALTERNATIVE, 1),
        "the plain ratio",
        lambda x: np.sum(ALTERNATIVE.logpdf(x) - NULL.logpdf(x)),
    ),
]
