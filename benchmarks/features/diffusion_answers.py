"""Timings of a known diffusion's operators and of a fitted one's answers."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.linalg import expm

import resolvent as rv
from benchmarks.harness import Feature, Process

DT = 0.3
ROWS = (1000, 10_000, 100_000)
POINTS = (10, 1000, 10_000)


def new_model():
    """Built afresh for each timing, because a model keeps the tables that it has made."""
    return rv.Diffusion(lambda x: 2 * np.tanh(2 * x) - 1.6 * x, 0.8, (-6, 6))


@cache
def path(n):
    return new_model().simulate(n, DT, rng=0)


@cache
def fitted(n):
    return rv.fit_diffusion(path(n), DT)


def bump(x):
    return np.exp(-4 * x**2)


def exponential(_):
    return partial(expm, np.random.default_rng(0).normal(size=(100, 100)))


def fitting(n):
    return partial(rv.fit_diffusion, path(n), DT)


def in_new_process(code):
    return Process(("-c", code))


def normals(n):
    return partial(np.random.default_rng(0).standard_normal, n)


def of_model(name, sizes, call, floor=("one 100 x 100 matrix exponential", exponential)):
    def prepare(size):
        x = path(size + 1)
        return lambda: call(new_model(), x[:-1], x[1:])

    return Feature(f"Diffusion.{name}", sizes, prepare, *floor)


def of_fit(name, call):
    def prepare(n):
        fit = fitted(n)
        return lambda: call(replace(fit))  # a copy, without the answers that a fit keeps

    return Feature(f"DiffusionFit.{name}", ROWS, prepare, "the fit itself", fitting)


FEATURES = [
    of_model(
        "simulate",
        (5000, 500_000, 5_000_000),
        lambda model, x, _: model.simulate(len(x), DT, rng=0),
        ("as many normal draws", normals),
    ),
    Feature(
        "Diffusion.simulate, in a new process",
        (5000, 1_000_000),
        lambda n: in_new_process(
            f"import resolvent as rv; rv.Diffusion(lambda x: -x, 1, (-6, 6)).simulate({n}, 0.3)"
        ),
        "importing scipy.linalg",
        lambda _: in_new_process("import scipy.linalg"),
    ),
    of_model("stationary_density", POINTS, lambda model, x, _: model.stationary_density(x)),
    of_model("transition_density", POINTS, lambda model, x, y: model.transition_density(x, y, DT)),
    of_model(
        "transition_density, short step",
        POINTS,
        lambda model, x, _: model.transition_density(x, x + 0.01, 1e-4),
    ),
    of_model("loglik", ROWS, lambda model, x, _: model.loglik(x, DT)),
    of_model("score", POINTS, lambda model, x, y: model.score(bump, x, y, DT)),
    of_model(
        "density_derivative", (1000,), lambda model, x, y: model.density_derivative(bump, x, y, DT)
    ),
    of_model("eigenvalues", (1,), lambda model, *_: model.eigenvalues(5)),
    of_model("expectation", POINTS, lambda model, x, _: model.expectation(bump, x, DT)),
    of_model("eigenfunctions", POINTS, lambda model, x, _: model.eigenfunctions(5, x)),
    of_model("passage_time", POINTS, lambda model, x, _: model.passage_time(x, 0)),
    of_model("inverse_generator", POINTS, lambda model, x, _: model.inverse_generator(bump, x)),
    of_model(
        "heat_solution",
        (1000,),
        lambda model, x, _: model.heat_solution(bump, x, 1, source=lambda t, at: t * at),
    ),
    of_model("lan_norm", (1,), lambda model, *_: model.lan_norm(bump, DT)),
    of_model("information_operator", (1,), lambda model, *_: model.information_operator(DT)),
    of_model("efficiency_bound", (1,), lambda model, *_: model.efficiency_bound(bump, DT)),
    of_model("plan_experiment", (1,), lambda model, *_: model.plan_experiment(5000)),
    of_fit("drift, simultaneous", lambda fit: fit.drift(simultaneous=True)),
    of_fit("to_frame", lambda fit: fit.to_frame()),
    of_fit("passage_time", lambda fit: fit.passage_time(-1, 1)),
    of_fit("timescales", lambda fit: fit.timescales(3)),
    of_fit("functional", lambda fit: fit.functional(bump)),
    of_fit("forecast", lambda fit: fit.forecast(10)),
    of_fit("equilibria", lambda fit: fit.equilibria()),
    of_fit("states", lambda fit: fit.states()),
    of_fit("verdict", lambda fit: fit.verdict()),
    of_fit("checks", lambda fit: fit.checks()),
    of_fit("summary", lambda fit: fit.summary()),
    of_fit("results", lambda fit: fit.results()),
    Feature(
        "fit_diffusion, spectral",
        ROWS,
        lambda n: partial(rv.fit_diffusion, path(n), DT, method="spectral"),
        "the default fit",
        fitting,
    ),
]
