"""Timings of `fit_diffusion` on each kind of record, and of the tests and tables built on it."""

from functools import partial

import numpy as np

import resolvent as rv
from benchmarks.harness import Feature
from truths.diffusion import open_cases as truths
from truths.diffusion import spoilt as records

ROWS = (500, 5000, 50_000)
LOGISTIC = rv.diffusion.Family(lambda x, r, k: r * x * (1 - x / k), lambda x, s: s * x)
MODES = 32  # the least that the fit uses


def histogram(n):
    values = np.random.default_rng(0).normal(size=n)
    return partial(np.histogram2d, values[:-1], values[1:], 100)


def densities(n, count):
    """The arithmetic of `count` exact likelihoods: an eigenbasis, and each step's density in it."""
    rng = np.random.default_rng(0)
    basis, root = rng.normal(size=(MODES, n + 1)), rng.normal(size=(MODES, MODES))

    def run():
        for _ in range(count):
            modes = np.linalg.eigh(root @ root.T)[1] @ basis
            np.log(np.einsum("kn,kn->n", modes[:, 1:], modes[:, :-1]) ** 2)

    return run


def feature(name, function, truth, dt, record=records.clean, sizes=ROWS, passes=10, **options):
    """`passes` counts the likelihoods and scores that the job needs; 0 if it counts in cells."""

    def prepare(n):
        data, timing = record(truths.model(truth), n, dt, np.random.default_rng(1))
        return partial(function, data, **timing, **options)

    if not passes:
        return Feature(name, sizes, prepare, "one histogram2d", histogram)
    return Feature(
        name, sizes, prepare, f"{passes:,} likelihoods", partial(densities, count=passes)
    )


def fit(name, *arguments, **options):
    return feature(f"fit_diffusion, {name}", rv.fit_diffusion, *arguments, **options)


def subjects(truth, n, dt, rng):
    return truth.simulate(n, dt, rng=rng), {"dt": dt, "subjects": np.arange(n) * 5 // n}


FEATURES = [
    fit("long steps", "tilted wells", 0.3),
    fit("short steps", "tilted wells", 0.002),
    fit("long records", "tilted wells", 0.3, sizes=(100_000, 1_000_000, 10_000_000), passes=0),
    fit("missing values", "tilted wells", 0.3, records.missing),
    fit("random times", "tilted wells", 0.3, records.random_times),
    fit("measurement error", "tilted wells", 0.3, records.noisy),
    fit("measurement error, short steps", "tilted wells", 0.002, records.noisy),
    fit("known sigma and walls", "walls", 0.2, sigma=0.3, domain=(0, 1)),
    fit("five subjects", "tilted wells", 0.3, subjects, passes=60),
    fit("bayes", "tilted wells", 0.3, sizes=(500, 5000), passes=1760, method="bayes", rng=0),
    *(fit(f"family {name}", "square root", 0.3, family=name) for name in ("ou", "cir", "ckls")),
    fit("own family", "logistic", 0.3, family=LOGISTIC),
    feature("score_test", rv.diffusion.score_test, "tilted wells", 0.3, passes=20, family="cubic"),
    feature("compare_families", rv.diffusion.compare_families, "square root", 0.3, passes=60),
]
