"""Coverage and size of the toolbox's intervals and tests, resampling aside."""

from functools import partial

import numpy as np
import scipy.stats
from statsmodels.api import OLS
from statsmodels.stats.diagnostic import acorr_ljungbox, breaks_cusumolsresid

from benchmarks.harness import Study
from resolvent import stats
from truths.series import laws
from truths.series.laws import covers

LEVEL = 0.05


def fading(rng, rows):
    return laws.gamma(rng, rows) * np.geomspace(2, 0.5, rows)


NAMES = laws.NAMES | {fading: "Fading skew noise"}


def table(law, rows, rng):
    """Four mixtures of three such series and one of white noise."""
    series = [*(law(rng, rows) for _ in range(3)), laws.normal(rng, rows)]
    return np.column_stack(series) @ rng.normal(size=(4, 4))


def white_noise(law, rows, rng):
    x = law(rng, rows)
    return {
        "white_noise_test": stats.white_noise_test(x).pvalue <= LEVEL,
        "peer: Ljung-Box": acorr_ljungbox(x, [10])["lb_pvalue"].iloc[0] <= LEVEL,
        "four series": stats.white_noise_test(table(law, rows, rng)).pvalue <= LEVEL,
        "power, MA(1) of 0.3": stats.white_noise_test(x[1:] + 0.3 * x[:-1]).pvalue <= LEVEL,
    }


def constant_mean(law, rows, rng):
    x = law(rng, rows)
    return {
        "change_test": stats.change_test(x).pvalue <= LEVEL,
        "peer: OLS-CUSUM": breaks_cusumolsresid(x - x.mean())[1] <= LEVEL,
        "four series": stats.change_test(table(law, rows, rng)).pvalue <= LEVEL,
        "about a line": stats.change_test(x + np.linspace(0, 3, rows), trend=True).pvalue <= LEVEL,
        "power, step of 1": stats.change_test(x + (np.arange(rows) > 0.4 * rows)).pvalue <= LEVEL,
    }


def false_discoveries(tests, rng):
    """The false discovery proportion, where a fifth of the effects are real."""
    real = np.arange(tests) < tests // 5
    pvalues = scipy.stats.norm.sf(rng.normal(3 * real))
    found = {
        name: stats.adjust_pvalues(pvalues, method=name) <= LEVEL
        for name in ("bh", "by", "storey", "bonferroni", "holm")
    }
    return {
        name: one[~real].any()
        if name in ("bonferroni", "holm")
        else one[~real].sum() / max(one.sum(), 1)
        for name, one in found.items()
    }


def shrunk_means(count, rng):
    cases = {
        "James-Stein, skew means": (laws.gamma(rng, count), 1.0),
        "two clusters": (rng.choice([-2.0, 2.0], count), 1.0),
        "Laplace means": (2 * laws.laplace(rng, count), 1.0),
        "unequal errors": (laws.uniform(rng, count), 4 / np.sqrt(rng.integers(3, 80, count))),
    }
    return {
        name: covers(stats.james_stein(means + se * rng.normal(size=count), se), means)
        for name, (means, se) in cases.items()
    }


def after_the_lasso(law, rows, rng):
    """With sigma estimated. The intervals' targets depend on which variables are chosen."""
    while True:
        x = np.column_stack([law(rng, rows) for _ in range(12)])
        x[:, 1:] += 0.6 * x[:, :-1]
        signal = x[:, [2, 7, 8]] @ [2, -1.5, 1] / np.sqrt(rows)
        y = signal + law(rng, rows)
        if len(found := stats.lasso_inference(x, y, 2 / np.sqrt(rows))):
            chosen = np.column_stack([np.ones(rows), x[:, found.variable]])
            target = np.linalg.lstsq(chosen, signal)[0][1:]
            low, high = OLS(y, chosen).fit().conf_int()[1:].T
            naive = np.mean((low <= target) & (target <= high))
            return {"lasso_inference": covers(found, target), "peer: least squares": naive}


CURVES = {
    "Saturation": lambda x: 3 * x / (0.2 + x),
    "Damped wave": lambda x: 2 * np.exp(-2 * x) * np.cos(11 * x),
    "Hinge": lambda x: 5 * np.maximum(x - 0.63, 0),
    "Step": lambda x: x**2 - 1.2 * (x > 0.37),
}


def kernel_bands(curve, law, rows, rng):
    x, grid = np.sort(rng.beta(1.2, 1.2, size=rows)), np.linspace(0.03, 0.97, 40)
    fit = stats.kernel_ridge(x, curve(x) + 0.35 * law(rng, rows))
    return {
        "kernel_ridge": covers(fit.predict(grid), curve(grid)),
        "simultaneous": covers(fit.predict(grid, simultaneous=True), curve(grid)) == 1,
    }


def model_based(rows, rng):
    x = rng.normal(size=rows)
    counts = rng.poisson(np.exp(1 + 0.4 * x))

    def loglik(theta):
        return counts @ (theta[0] + theta[1] * x) - np.exp(theta[0] + theta[1] * x).sum()

    risk = stats.simulate_risk(
        np.max,
        lambda top, rng: top * rng.random(3),
        1.0,
        loss="absolute",
        n_draws=2 * rows,
        rng=rng,
    )
    return {
        "laplace_approximation": covers(
            stats.laplace_approximation(loglik, [0, 0]).posterior, [1, 0.4]
        ),
        "simulate_risk": covers(risk, 1 / 4),
    }


def private_intervals(people, rng):
    privacy, values = stats.privacy, rng.triangular(10, 20, 60, size=people)
    responses = privacy.randomised_response(rng.uniform(size=people) < 0.62, 1.5)
    mean = partial(privacy.private_mean, values, 0.7, bounds=(10, 60))
    return {
        "response_share": covers(privacy.response_share(responses, 1.5), 0.62),
        "laplace_release": covers(privacy.laplace_release(people, 0.3, sensitivity=2), people),
        "gaussian_release": covers(privacy.gaussian_release(5, 2.0, 1e-7, sensitivity=3), 5),
        "private_mean": covers(mean(), 30),
        "with delta": covers(mean(delta=1e-6), 30),
    }


PRIVATE_TESTS = {  # the null, the alternative, the number of people and epsilon
    "waits": (scipy.stats.expon(), scipy.stats.expon(scale=1.5), 80, 0.7),
    "a rare outcome": (scipy.stats.bernoulli(5e-6), scipy.stats.bernoulli(1.5e-5), 10**6, 1),
    "rare counts": (scipy.stats.poisson(1e-4), scipy.stats.poisson(5e-4), 20_000, 1),
    "a slight shift": (scipy.stats.norm(), scipy.stats.norm(0.0025), 10**6, 1),
    "a large shift": (scipy.stats.norm(), scipy.stats.norm(2), 3, 3),
    "heavy tails": (scipy.stats.norm(), scipy.stats.t(3), 5000, 0.01),
}


def private_test(null, alternative, people, epsilon, rng):
    def rejects(law):
        data = law.rvs(people, random_state=rng)
        return stats.privacy.likelihood_ratio_test(data, null, alternative, epsilon).pvalue <= LEVEL

    return {"likelihood_ratio_test": rejects(null), "its power": rejects(alternative)}


def studies(title, trial, cases, **options):
    for law, rows in cases:
        yield Study(f"{title}: {NAMES[law]}, {rows:,} rows", partial(trial, law, rows), **options)


POWERS = dict.fromkeys(("power, MA(1) of 0.3", "power, step of 1"), "power")
STUDIES = [
    *studies(
        "White noise",
        white_noise,
        [(laws.laplace, 50), (fading, 200), (laws.leverage, 300), (laws.calm_and_storm, 1000)],
        kind="size",
        kinds=POWERS,
    ),
    *studies(
        "Constant mean",
        constant_mean,
        [
            *((laws.laplace, 50), (fading, 200), (laws.cycle, 120), (laws.overlapping, 250)),
            *((laws.arma, 300), (laws.smooth, 1000), (laws.regimes, 1000)),
        ],
        kind="size",
        kinds=POWERS,
    ),
    *(
        Study(f"False discoveries, {m} tests", partial(false_discoveries, m), "size")
        for m in (10, 300)
    ),
    *(Study(f"{k} means", partial(shrunk_means, k), repeats=300) for k in (8, 150)),
    *studies("Lasso", after_the_lasso, [(laws.gamma, 45), (laws.student, 300), (laws.arma, 500)]),
    *(
        study
        for curve, law, rows in [
            ("Saturation", laws.normal, 50),
            ("Damped wave", laws.student, 300),
            ("Damped wave", fading, 400),
            ("Hinge", laws.laplace, 500),
            ("Step", laws.normal, 300),
            ("Saturation", laws.arma, 600),
            ("Saturation", laws.regimes, 600),
        ]
        for study in studies(curve, partial(kernel_bands, CURVES[curve]), [(law, rows)])
    ),
    *(Study(f"A known model, {n} rows", partial(model_based, n)) for n in (25, 250)),
    *(Study(f"Privacy, {n:,} people", partial(private_intervals, n)) for n in (150, 2000)),
    *(
        Study(
            f"Private test of {name}, {case[2]:,} people, ε = {case[3]}",
            partial(private_test, *case),
            "size",
            kinds={"its power": "power"},
        )
        for name, case in PRIVATE_TESTS.items()
    ),
]
