"""The bands on everything that follows from a fitted network, and the checks of its model."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

import resolvent as rv
from benchmarks.cases.network import PERSON, fit_subjects, least_squares
from benchmarks.harness import Study
from truths.network.hard_cases import (
    CRISIS,
    JUMP,
    MACRO,
    SHORT,
    SMOOTH,
    STEADY,
    VOLATILE,
    skewed,
)
from truths.network.laws import answers_and_truths, covered

STEPS = 4


def coverage(fit, network, **band):
    rows = network.times(5)[0] + network.rows // 12  # so that one falls in the crisis
    pairs = answers_and_truths(fit, network.model, rows % network.rows, network.rows, **band)
    return {name: covered(*parts) for name, parts in pairs.items()}


def answers(network, rng, *, simultaneous=False, **options):
    fit = rv.fit_network(network.simulate(rng), **options)
    return coverage(fit, network, simultaneous=simultaneous)


def across_subjects(rng):
    """Each person has a scale of their own, so only answers that are free of units have a truth."""
    rates = coverage(fit_subjects(rng), PERSON)
    free = ("coherence", "phase", "connectedness")
    return {name: rate for name, rate in rates.items() if any(word in name for word in free)}


def forecasts(network, rng):
    x = network.simulate(rng)
    past, future = x[:-STEPS], x[-STEPS:]
    fit = rv.fit_network(past)
    slopes, _, noise = least_squares(centred := past - past.mean(axis=0), fit.lags)
    usual = past.mean(axis=0) + centred[: -fit.lags - 1 : -1].ravel() @ slopes
    return {
        "forecast": covered(fit.forecast(STEPS), future),
        "whole path": covered(fit.forecast(STEPS, simultaneous=True), future),
        "peer: constant VAR, one step": np.mean(np.abs(future[0] - usual) <= 1.96 * noise**0.5),
    }


def statistics(rows):
    """The last third's mean less the rest's, and series 1's product with series 0's past."""
    rest, late = np.split(rows[:, 2], [2 * len(rows) // 3])
    return late.mean() - rest.mean(), np.mean(rows[1:, 1] * rows[:-1, 0])


@cache
def true_product(network):
    operator = network.model.covariance(network.rows)
    return np.mean([operator.block(t, t - 1)[1, 0] for t in range(1, network.rows)])


def bootstrap(network, rng):
    found = rv.fit_network(network.simulate(rng)).bootstrap(statistics, n_resamples=199, rng=rng)
    return {
        "bootstrap: change in a mean": covered(found[0], 0),
        "bootstrap: lagged product": covered(found[1], true_product(network)),
    }


def dependence(rng):
    """The closed form is twice the squared spectral norm of each response."""
    links = np.array([[0.7, -0.3], [0.2, 0.4]])
    found = rv.network.physical_dependence(rv.TVVAR(links, np.eye(2)), 3, n=20, rng=rng)
    true = [2 * np.linalg.norm(np.linalg.matrix_power(links, lag), 2) ** 2 for lag in range(4)]
    return {"physical dependence": covered(found, np.array(true))}


def checks(simulate, rng):
    table = rv.fit_network(simulate(rng)).checks()
    return dict(zip(table["check"], table["pvalue"] < 0.05, strict=True))


def power(simulate, rng):
    table = rv.fit_network(simulate(rng)).checks()
    return {"any check fails": not table["passed"].all()} | dict(
        zip(table["check"], ~table["passed"], strict=True)
    )


def trend(rng):
    return STEADY.simulate(rng) + np.outer(np.linspace(0, 3, STEADY.rows), [1, 0, 0])


def hidden_cycle(rng):
    """A cycle of 17 rows that was not measured, in two of the series."""
    cycle = np.sin(2 * np.pi * (np.arange(STEADY.rows) / 17 + rng.uniform()))
    return STEADY.simulate(rng) + np.outer(cycle, [1, 1, 0])


def season(rng):
    """A pattern of 24 rows, as of the hours of a day."""
    return STEADY.simulate(rng) + np.resize(rng.standard_normal((24, 3)), (STEADY.rows, 3))


def long_memory(rng, rows=1000, past=2000):
    """Fractional noise with d = 0.4."""
    weights = np.cumprod(np.append(1, 1 - 0.6 / np.arange(1, past)))
    shocks = rng.standard_normal((2, rows + past - 1))
    return np.column_stack([np.convolve(one, weights, "valid") for one in shocks])


def explosive(rng):
    return replace(STEADY, rows=150, links=STEADY.links | {(1, 0, 0): 1.04}).simulate(rng)


def study(name, trial, *arguments, repeats=500, kind="coverage", **options):
    return Study(name, partial(trial, *arguments, **options), kind, repeats)


# A rate that is averaged over many points needs fewer repeats for an error of one point.
STUDIES = [
    *(study(one.name, answers, one, repeats=150) for one in (SMOOTH, SHORT, CRISIS, MACRO)),
    study("smooth, simultaneous", answers, SMOOTH, simultaneous=True, repeats=150),
    study("smooth, kernel", answers, SMOOTH, method="kernel", repeats=60),
    study("smooth, lasso", answers, SMOOTH, method="lasso", repeats=80),
    study("8 subjects", across_subjects, repeats=50),
    *(study(f"forecast: {one.name}", forecasts, one, repeats=300) for one in (SHORT, MACRO, JUMP)),
    study(f"bootstrap: {JUMP.name}", bootstrap, JUMP),
    study("bootstrap: skew, 150 rows", bootstrap, replace(STEADY, rows=150, shocks=skewed)),
    study("physical dependence of a VAR", dependence),
    *(
        study(f"checks: {one.name}", checks, one.simulate, kind="size")
        for one in (SHORT, SMOOTH, VOLATILE)
    ),
    *(
        study(
            f"wrong model: {one.__name__.replace('_', ' ')}", power, one, kind="power", repeats=200
        )
        for one in (trend, hidden_cycle, season, long_memory, explosive)
    ),
]
