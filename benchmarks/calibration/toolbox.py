"""Coverage and size of the toolbox's intervals and tests, resampling aside."""

from functools import partial

import numpy as np
from scipy import stats as laws
from scipy.signal import lfilter

from benchmarks.harness import Study
from resolvent import stats

BURN_IN = 100


def covers(estimate, truth):
    return float(np.mean((estimate.lower <= truth) & (truth <= estimate.upper)))


def autoregression(rng, shape, coefficient, average=0.0):
    shocks = rng.normal(size=(shape[0] + BURN_IN, *shape[1:]))
    return lfilter([1, average], [1, -coefficient], shocks, axis=0)[BURN_IN:]


def garch(rng, shape):
    values, variance = rng.normal(size=shape), 1.0
    for t in range(shape[0]):
        values[t] *= np.sqrt(variance)
        variance = 0.05 + 0.15 * values[t] ** 2 + 0.8 * variance
    return values


def tripling(rng, shape):
    values = rng.normal(size=shape)
    values[4 * shape[0] // 5 :] *= 3
    return values


def mixed_memories(rng, shape):
    rows, columns = shape
    series = [autoregression(rng, (rows,), memory) for memory in np.linspace(0, 0.9, columns)]
    return np.column_stack(series) @ rng.normal(size=(columns, columns))


WHITE_NOISES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "t(3)": lambda rng, shape: rng.standard_t(3, size=shape),
    "GARCH": garch,
    "noise triples": tripling,
}
COLOURED_NOISES = {
    "AR(0.5)": partial(autoregression, coefficient=0.5),
    "AR(0.85)": partial(autoregression, coefficient=0.85),
    "ARMA(0.8, -0.5)": partial(autoregression, coefficient=0.8, average=-0.5),
}


def rejections(test, noises, shape, rng):
    return {name: test(noise(rng, shape)).pvalue <= 0.05 for name, noise in noises.items()}


def false_discoveries(tests, rng):
    pvalues = rng.uniform(size=tests)
    methods = ("bonferroni", "holm", "bh", "by", "storey")
    return {name: stats.adjust_pvalues(pvalues, method=name).min() <= 0.05 for name in methods}


def shrunk_means(count, rng):
    uneven = np.geomspace(0.3, 3, count)
    cases = {
        "close means": (0.5 * rng.normal(size=count), 1.0),
        "spread means": (3 * rng.normal(size=count), 1.0),
        "t(3) means": (rng.standard_t(3, size=count), 1.0),
        "unequal errors": (rng.normal(size=count), uneven),
    }
    return {
        name: covers(stats.james_stein(truth + se * rng.normal(size=count), se), truth)
        for name, (truth, se) in cases.items()
    }


def after_the_lasso(rows, noise, memory, rng):
    """One selected variable's interval, with sigma estimated. Its target depends on the choice."""
    while True:
        x = autoregression(rng, (rows, 8), memory) + 0.5 * rng.normal(size=(rows, 1))
        signal = x[:, :2] @ [3, -2] / np.sqrt(rows)
        table = stats.lasso_inference(x, signal + noise(rng, (rows,)), 1.5 / np.sqrt(rows))
        if len(table):
            chosen = np.column_stack([np.ones(rows), x[:, table.variable]])
            return {"interval": covers(table, np.linalg.lstsq(chosen, signal)[0][1:])}


CURVES = {
    "sine": lambda x: np.sin(2 * np.pi * x),
    "bump": lambda x: x + 2 * np.exp(-60 * (x - 0.5) ** 2),
    "line": lambda x: x / 2,
    "kink": lambda x: 4 * np.abs(x - 0.5),
}


def kernel_bands(curve, rows, noise, rng):
    x, grid = np.sort(rng.uniform(size=rows)), np.linspace(0.02, 0.98, 41)
    fit = stats.kernel_ridge(x, CURVES[curve](x) + 0.3 * noise(rng, (rows,)))
    truth = CURVES[curve](grid)
    return {
        "pointwise": covers(fit.predict(grid), truth),
        "simultaneous": covers(fit.predict(grid, simultaneous=True), truth) == 1,
    }


def model_based(rows, rng):
    waits = rng.exponential(1 / 2, size=rows)
    fit = stats.laplace_approximation(lambda rate: rows * np.log(rate) - rate * waits.sum(), 1.0)
    risk = stats.simulate_risk(
        np.mean, lambda mu, rng: rng.normal(mu, size=4), 0.0, n_draws=10 * rows, rng=rng
    )
    return {"Laplace posterior": covers(fit.posterior, 2), "simulated risk": covers(risk, 1 / 4)}


def private_intervals(people, rng):
    privacy, values = stats.privacy, rng.beta(2, 6, size=people)
    responses = privacy.randomised_response(rng.uniform(size=people) < 0.3, 1.0)
    mean = partial(privacy.private_mean, values, 1.0, bounds=(0, 1))
    return {
        "randomised response": covers(privacy.response_share(responses, 1.0), 0.3),
        "Laplace release": covers(privacy.laplace_release(people, 1.0, sensitivity=1), people),
        "Gaussian release": covers(privacy.gaussian_release(0, 1.0, 1e-5, sensitivity=1), 0),
        "mean, Laplace": covers(mean(), 0.25),
        "mean, Gaussian": covers(mean(delta=1e-5), 0.25),
    }


def private_test(people, rng):
    null, alternative = laws.norm(0, 1), laws.norm(0.5, 1)
    test = partial(stats.privacy.likelihood_ratio_test, null=null, alternative=alternative)
    return {
        "size": test(rng.normal(size=people), epsilon=1.0).pvalue <= 0.05,
        "power": test(rng.normal(0.5, size=people), epsilon=1.0).pvalue <= 0.05,
    }


NORMAL, SLOW = WHITE_NOISES["normal"], COLOURED_NOISES["AR(0.85)"]
ALL_NOISES = WHITE_NOISES | COLOURED_NOISES
TABLE_NOISES = ALL_NOISES | {"slow and fast series mixed": mixed_memories}

STUDIES = [
    *(
        Study(f"{name}, {n} rows of {p}", partial(rejections, test, noises, (n, p)), "size", 400)
        for name, test, noises, shapes in [
            ("White noise", stats.white_noise_test, WHITE_NOISES, [(40, 1), (60, 6), (500, 6)]),
            ("Constant mean", stats.change_test, WHITE_NOISES, [(40, 1)]),
            ("Constant mean", stats.change_test, ALL_NOISES, [(100, 1)]),
            ("Constant mean", stats.change_test, TABLE_NOISES, [(60, 6), (500, 6)]),
        ]
        for n, p in shapes
    ),
    *(
        Study(f"Adjusted p-values, {m} true nulls", partial(false_discoveries, m), "size", 2000)
        for m in (5, 500)
    ),
    *(Study(f"James-Stein, {k} means", partial(shrunk_means, k), repeats=150) for k in (6, 100)),
    *(
        Study(f"Lasso, {rows} rows, {name}", partial(after_the_lasso, rows, noise, memory))
        for rows, name, noise, memory in [
            (30, "normal noise", NORMAL, 0),
            (400, "t(3) noise", WHITE_NOISES["t(3)"], 0),
            (400, "AR(0.85) noise and predictors", SLOW, 0.85),
        ]
    ),
    *(
        Study(
            f"Kernel ridge, {curve}, {rows} rows, {noise}",
            partial(kernel_bands, curve, rows, ALL_NOISES[noise]),
            repeats=150,
        )
        for curve, rows, noise in [
            ("sine", 40, "normal"),
            ("line", 200, "normal"),
            ("kink", 300, "normal"),
            ("kink", 3000, "normal"),
            ("bump", 400, "t(3)"),
            ("sine", 400, "noise triples"),
            ("sine", 1000, "AR(0.85)"),
            ("sine", 1000, "ARMA(0.8, -0.5)"),
        ]
    ),
    *(Study(f"A known model, {n} rows", partial(model_based, n), repeats=300) for n in (20, 200)),
    *(Study(f"Privacy, {n} people", partial(private_intervals, n)) for n in (100, 3000)),
    Study("Private test, 50 people", partial(private_test, 50), "size", 200, {"power": "power"}),
]
