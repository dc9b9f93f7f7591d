"""Known diffusions, and the ways in which a record of one is spoilt."""

from functools import cache

import numpy as np

import resolvent as rv

TRUTHS = {
    "gene switch": (
        lambda x: 0.5 + 2 * x**4 / (5 + x**4) - x / 1.2,
        lambda x: 0.3 * np.sqrt(1 + x),
        (-0.9, 8),
    ),
    "Gompertz": (lambda x: -0.9 * x * np.log(x), lambda x: 0.4 * x, (0.05, 9)),
    "pendulum": (lambda x: -np.sin(x) - 0.3 * x, lambda x: 1.1 + 0.2 * np.cos(x + 1), (-10, 10)),
    "stiff spring": (lambda x: 0.2 - 0.4 * x - 0.5 * x**3, 0.9, (-4, 4)),
    "fat tails": (
        lambda x: -1.2 * np.arctan(1.5 * x),
        lambda x: 0.8 * (1 + x**2) ** 0.25,
        (-25, 25),
    ),
    "box": (lambda x: 0.3 - 0.5 * x**2, lambda x: 0.9 + 0.15 * x, (-1, 2)),
    "near zero": (lambda x: 0.9 * (1 - x**0.8), lambda x: x**0.6, (0.001, 40)),
}


@cache
def model(name):
    return rv.Diffusion(*TRUTHS[name])


@cache
def central_states(name):
    """Even steps over the middle 96% of the stationary law."""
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


def noisy(truth, n, dt, rng, share=1 / 5):
    """Measurement error, of this share of the states' spread."""
    path = truth.simulate(n, dt, rng=rng)
    return path + share * path.std() * rng.normal(size=n), {"dt": dt}


def spiky(truth, n, dt, rng):
    """One value in 200 is wrong, by any amount up to a few spreads."""
    path = truth.simulate(n, dt, rng=rng)
    return path + (rng.random(n) < 1 / 200) * 1.5 * path.std() * rng.normal(size=n), {"dt": dt}


def censored(truth, n, dt, rng):
    """The lowest fifth of the values are under a detection limit."""
    path = truth.simulate(n, dt, rng=rng)
    return np.maximum(path, np.quantile(path, 0.2)), {"dt": dt}


def driven(truth, shocks, dt):
    """Euler's scheme, for shocks that are not Gaussian and a step that is short."""
    x = np.linspace(*truth.domain, 20_001)
    pulls, sizes = (truth.drift(x) * dt).tolist(), (truth.sigma(x) * dt**0.5).tolist()
    path, lower, width = [float(x[truth.stationary_density(x).argmax()])], x[0], x[1] - x[0]
    for shock in shocks.tolist():
        at = round((path[-1] - lower) / width)
        path.append(path[-1] + pulls[at] + sizes[at] * shock)
    return np.array(path[1:]), {"dt": dt}


def student_shocks(truth, n, dt, rng):
    """Student's t with 8 degrees of freedom, at unit variance."""
    return driven(truth, rng.standard_t(8, n) * (6 / 8) ** 0.5, dt)


def bursts(truth, n, dt, rng):
    """The noise's variance is half or one and a half times σ², for 40 steps at a time."""
    variances = np.repeat(rng.choice([0.5, 1.5], n // 40), 40)
    return driven(truth, np.sqrt(variances) * rng.normal(size=len(variances)), dt)


def jumping(truth, n, dt, rng):
    """One step in 500 ends with a jump."""
    pieces, start = [], None
    while sum(map(len, pieces)) < n:
        pieces.append(truth.simulate(rng.geometric(1 / 500) + 1, dt, start=start, rng=rng))
        start = np.clip(pieces[-1][-1] + 1.5 * rng.normal(), *np.multiply(truth.domain, 0.9))
    return np.concatenate(pieces)[:n], {"dt": dt}


def rounded(truth, n, dt, rng, still=1 / 8):
    """About this share of the steps are exactly zero."""
    path = truth.simulate(n, dt, rng=rng)
    tick = np.diff(path).std() * np.sqrt(2 * np.pi) * still
    return np.round(path / tick) * tick, {"dt": dt}


def coarsely_rounded(truth, n, dt, rng):
    return rounded(truth, n, dt, rng, still=1 / 2)
