"""The diffusions on which the fit was developed, and is timed."""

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
