"""Known diffusions, and the ways in which a record of one is spoilt."""

from functools import cache

import numpy as np

import resolvent as rv

TRUTHS = {
    "double well": (lambda x: x - x**3, 0.7, (-3.5, 3.5)),
    "linear": (lambda x: -x, 1.0, (-6, 6)),
    "wells, varying noise": (
        lambda x: x - x**3,
        lambda x: 0.7 + 0.2 * np.sin(1.5 * x),
        (-3.5, 3.5),
    ),
    "sharp turn": (lambda x: -1.5 * np.tanh(3 * x), 1.0, (-9, 9)),
    "heavy tails": (lambda x: -2.5 * x / (1 + x**2), 0.9, (-20, 20)),
    "ripples": (
        lambda x: 0.9 * np.sin(2.5 * x) - 0.5 * x,
        lambda x: 0.8 + 0.15 * np.tanh(x),
        (-7, 7),
    ),
    "tilted wells": (
        lambda x: 0.1 + 2 * np.tanh(2 * x) - 1.6 * x,
        lambda x: 0.85 + 0.15 * np.sin(x),
        (-7, 7),
    ),
    "square root": (lambda x: 0.8 * (2 - x), lambda x: 0.6 * np.sqrt(x), (0, 14)),
    "logistic": (lambda x: x * (1 - x / 3), lambda x: 0.4 * x, (0.05, 14)),
    "tenfold noise": (lambda x: -0.6 * x, lambda x: 0.1 + 0.9 / (1 + np.exp(-4 * x)), (-2, 7)),
    "proportion": (lambda x: 1.2 * (0.4 - x), lambda x: 0.6 * np.sqrt(x * (1 - x)), (0, 1)),
    "walls": (lambda x: 0.3 * np.sin(2 * np.pi * x), 0.3, (0, 1)),
}


@cache
def model(name):
    return rv.Diffusion(*TRUTHS[name])


@cache
def central_states(name):
    """Even steps over the middle 96% of the stationary law; for the double well, [-1.3, 1.3]."""
    if name == "double well":
        return np.linspace(-1.3, 1.3, 41)
    x = np.linspace(*model(name).domain, 4001)[1:-1]
    mass = np.cumsum(model(name).stationary_density(x))
    return np.linspace(*np.interp([0.02, 0.98], mass / mass[-1], x), 41)


def clean(truth, n, dt, rng):
    return truth.simulate(n, dt, rng=rng), {"dt": dt}


def missing(truth, n, dt, rng):
    return np.where(rng.random(n) < 0.3, np.nan, truth.simulate(n, dt, rng=rng)), {"dt": dt}


def random_times(truth, n, dt, rng):
    rows = np.cumsum(rng.geometric(1 / 8, n))
    return truth.simulate(rows[-1] + 1, dt / 8, rng=rng)[rows], {"times": rows * dt / 8}


def noisy(truth, n, dt, rng):
    path = truth.simulate(n, dt, rng=rng)
    return path + path.std() / 5 * rng.normal(size=n), {"dt": dt}


def jumping(truth, n, dt, rng):
    """One step in 500 ends with a jump."""
    pieces, start = [], None
    while sum(map(len, pieces)) < n:
        pieces.append(truth.simulate(rng.geometric(1 / 500) + 1, dt, start=start, rng=rng))
        start = np.clip(pieces[-1][-1] + 1.5 * rng.normal(), *np.multiply(truth.domain, 0.9))
    return np.concatenate(pieces)[:n], {"dt": dt}


def rounded(truth, n, dt, rng):
    """One step in eight is exactly zero."""
    path = truth.simulate(n, dt, rng=rng)
    tick = np.diff(path).std() * np.sqrt(2 * np.pi) / 8
    return np.round(path / tick) * tick, {"dt": dt}
