"""Coverage of the bands on everything that follows from a fitted network."""

from functools import partial

import numpy as np

import resolvent as rv
from benchmarks.harness import Study
from tests.network.laws import answers_and_truths, chain, covered, dense_ring, heavy_tailed

TIMES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


def answers(model, n, rng, *, heavy=False, simultaneous=False, **options):
    data = heavy_tailed(model, n, rng) if heavy else model.simulate(n, rng=rng)
    fit = rv.fit_network(data, **options)
    pairs = answers_and_truths(fit, model, (n * TIMES).astype(int), n, simultaneous=simultaneous)
    return {name: covered(*parts) for name, parts in pairs.items()}


def across_subjects(count, n, rng):
    """Subjects whose one link differs; the truth is the model with their mean link."""

    def law(link):
        return rv.TVVAR(
            lambda u: [[0.5, 0, 0], [link * (0.5 + u), 0.4, 0], [0, 0.3, 0.3]], np.eye(3)
        )

    epochs = np.array([law(link).simulate(n, rng=rng).T for link in rng.normal(0.3, 0.1, count)])
    fit = rv.fit_network(epochs, subjects=np.arange(count))
    pairs = answers_and_truths(fit, law(0.3), (n * TIMES).astype(int), n)
    return {name: covered(*parts) for name, parts in pairs.items()}


def forecasts(model, n, rng, *, heavy=False):
    data = heavy_tailed(model, n, rng) if heavy else model.simulate(n, rng=rng)
    fit = rv.fit_network(data[:-5])
    joint = fit.forecast(5, simultaneous=True)
    return {
        "forecast": covered(fit.forecast(5), data[-5:]),
        "forecast, simultaneous": np.mean(
            [covered(joint[:, i], data[-5:, i]) == 1 for i in range(3)]
        ),
    }


def halves(rows):
    """The change in the first series' mean, and the second's mean product with the first's past."""
    early, late = np.array_split(rows[:, 0], 2)
    return late.mean() - early.mean(), np.mean(rows[1:, 1] * rows[:-1, 0])


def bootstrap(model, n, rng):
    operator = model.covariance(n)
    truth = 0, np.mean([operator.block(t, t - 1)[1, 0] for t in range(1, n)])
    fit = rv.fit_network(model.simulate(n, rng=rng))
    found = fit.bootstrap(halves, n_resamples=199, rng=rng)
    return {
        "bootstrap, change in the mean": covered(found[0], truth[0]),
        "bootstrap, lagged product": covered(found[1], truth[1]),
    }


def checks(model, n, rng, *, heavy=False):
    """Whether each check would reject a true model at 5%."""
    data = heavy_tailed(model, n, rng) if heavy else model.simulate(n, rng=rng)
    table = rv.fit_network(data).checks()
    return dict(zip(table["check"], table["pvalue"] < 0.05, strict=True))


def arch(n, rng):
    model = rv.network.TVARCH(lambda u: 1 + u, lambda u: [0.1 + 0.15 * u])
    rows = (n * np.linspace(0.1, 0.9, 9)).astype(int)
    found = rv.network.fit_arch(model.simulate(n, rng=rng)).coefficients(rows)
    return {"ARCH coefficient": covered(found[:, :, 0, 0], model.coefficients(rows / n))}


def study(name, trial, *arguments, repeats=40, kind="coverage", **options):
    """Each repeat averages over many points, so fewer are needed than for one interval."""
    return Study(f"network {name}", partial(trial, *arguments, **options), kind, repeats)


STUDIES = [
    study("answers: chain, 300 rows", answers, chain(), 300),
    study("answers: chain, 2,000 rows", answers, chain(), 2000),
    study("answers: chain, 1,000 rows, t(5) noise", answers, chain(), 1000, heavy=True),
    study("answers: chain, 1,000 rows, simultaneous", answers, chain(), 1000, simultaneous=True),
    study("answers: chain, 1,000 rows, kernel", answers, chain(), 1000, method="kernel"),
    study("answers: persistent ring of 6, 1,000 rows", answers, dense_ring(6), 1000, repeats=40),
    study("answers: constant VAR, 500 rows", answers, chain().frozen(0.2), 500, method="constant"),
    study("forecasts: chain, 300 rows", forecasts, chain(), 300, repeats=300),
    study(
        "forecasts: chain, 1,000 rows, t(5) noise",
        forecasts,
        chain(),
        1000,
        heavy=True,
        repeats=300,
    ),
    study("bootstrap: chain, 500 rows", bootstrap, chain(), 500, repeats=300),
    study("ARCH: 3,000 rows", arch, 3000, repeats=200),
    study("checks: chain, 300 rows", checks, chain(), 300, repeats=300, kind="size"),
    study(
        "checks: ring of 6, 1,000 rows, t(5) noise",
        checks,
        dense_ring(6),
        1000,
        heavy=True,
        repeats=200,
        kind="size",
    ),
    study("answers: ring of 20, 2,000 rows", answers, dense_ring(20), 2000, repeats=20),
    study(
        "answers: ring of 8, 600 rows, lasso",
        answers,
        dense_ring(8),
        600,
        method="lasso",
        repeats=30,
    ),
    study("answers: 10 subjects, 300 rows each", across_subjects, 10, 300, repeats=25),
]
