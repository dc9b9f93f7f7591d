"""Coverage of `fit_diffusion`'s bands and parameters, and the size of its tests."""

from functools import partial

import numpy as np

import resolvent as rv
from benchmarks.calibration import _diffusions as truths
from benchmarks.harness import Study


def covers(estimate, truth):
    return np.mean((estimate.lower <= truth) & (truth <= estimate.upper))


def bands(name, n, dt, record, rng, **options):
    truth, x = truths.model(name), truths.central_states(name)
    data, timing = record(truth, n, dt, rng)
    fit = rv.fit_diffusion(data, **timing, **options, rng=rng)
    seen = np.nanmin(data), np.nanmax(data)
    x = np.linspace(max(x[0], seen[0]), min(x[-1], seen[1]), 41)
    found = {
        "drift": covers(fit.drift(x), truth.drift(x)),
        "drift, simultaneous": covers(fit.drift(x, simultaneous=True), truth.drift(x)) == 1,
        "sigma": covers(fit.sigma(x), truth.sigma(x)),
    }
    if record is truths.noisy:
        found["measurement error"] = covers(fit.measurement_noise(), np.std(data) / np.sqrt(26))
    return found


def band_study(name, n, dt, record=truths.clean, *, repeats=60, **options):
    notes = [record.__name__.replace("_", " ")] * (record is not truths.clean)
    label = ", ".join([name, f"n = {n:,}", f"dt = {dt:g}", *notes, *options.values()])
    return Study(label, partial(bands, name, n, dt, record, **options), repeats=repeats)


FAMILIES = {
    "ou": ("linear", {"kappa": 1, "mu": 0, "sigma": 1}),
    "cir": ("square root", {"kappa": 0.8, "mu": 2, "sigma": 0.6}),
    "ckls": ("square root", {"kappa": 0.8, "mu": 2, "sigma": 0.6, "gamma": 0.5}),
    "cubic": ("double well", {"a0": 0, "a1": 1, "a2": 0, "a3": -1, "sigma": 0.7}),
}


def parameters(family, n, rng):
    name, truth = FAMILIES[family]
    fit = rv.fit_diffusion(truths.model(name).simulate(n, 0.5, rng=rng), 0.5, family=family)
    return {"parameters": np.mean([covers(fit.params[key], truth[key]) for key in truth])}


def growth(rng):
    path = np.exp(np.cumsum((0.1 - 0.3**2 / 2) / 252 + 0.3 / 252**0.5 * rng.normal(size=1000)))
    params = rv.fit_diffusion(path, 1 / 252, family="gbm").params
    return {"parameters": (covers(params["mu"], 0.1) + covers(params["sigma"], 0.3)) / 2}


def tests(name, family, n, dt, rng):
    truth = truths.model(name)
    path = truth.simulate(n, dt, rng=rng)
    return {
        "score test of the drift": rv.diffusion.score_test(path, dt, drift=truth.drift).pvalue
        < 0.05,
        "score test of the family": rv.diffusion.score_test(path, dt, family=family).pvalue < 0.05,
    }


def across_subjects(spread, rng):
    """Six subjects with one drift, whose σ differ; the pooled σ² is the mean of theirs."""
    truth, x = truths.model("linear"), np.linspace(-1, 1, 9)
    sizes = np.exp(rng.normal(-(spread**2), spread, 6))
    paths = np.concatenate([size * truth.simulate(500, 0.3, rng=rng) for size in sizes])
    fit = rv.fit_diffusion(paths, 0.3, subjects=np.repeat(range(6), 500))
    return {"drift": covers(fit.drift(x), -x), "sigma": covers(fit.sigma(x), 1)}


def power(rng):
    path = truths.model("heavy tails").simulate(500, 0.5, rng=rng)
    return {"score test of 'ou'": rv.diffusion.score_test(path, 0.5, family="ou").pvalue < 0.05}


SPOILT = truths.missing, truths.random_times, truths.noisy, truths.jumping, truths.rounded
STUDIES = [
    *(band_study(name, 5000, 0.5) for name in truths.TRUTHS),
    *(band_study("double well", 5000, dt) for dt in (0.0001, 0.005, 0.1, 1, 8)),
    *(band_study(name, n, 0.5) for name in ("double well", "square root") for n in (101, 500)),
    band_study("linear", 2000, 2),
    band_study("tilted wells", 5000, 0.1),
    band_study("sharp turn", 200_000, 0.5, repeats=30),
    *(band_study("double well", 10_000, 0.4, record, repeats=40) for record in SPOILT),
    band_study("double well", 5000, 0.005, truths.noisy, repeats=40),
    band_study("double well", 1000, 0.5, repeats=25, method="bayes"),
    *(
        Study(f"family {family!r}, n = {n:,}", partial(parameters, family, n), repeats=100)
        for family in FAMILIES
        for n in (100, 2000)
    ),
    Study("family 'gbm', n = 1,000", growth, repeats=200),
    *(
        Study(
            f"tests: {name}, n = {n:,}, dt = {dt}", partial(tests, name, family, n, dt), "size", 150
        )
        for name, family, n, dt in [
            ("double well", "cubic", 2000, 0.5),
            ("square root", "cir", 200, 0.5),
            ("linear", "ou", 2000, 0.02),
        ]
    ),
    *(
        Study(
            f"six subjects whose σ differ by {spread:.0%}",
            partial(across_subjects, spread),
            repeats=100,
        )
        for spread in (0, 0.15)
    ),
    Study("tests: heavy tails, n = 500", power, "power", 50),
]
