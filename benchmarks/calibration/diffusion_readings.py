"""The default fit of 2,000 interval means, or of values under coloured noise."""

import numpy as np

import resolvent as rv
from benchmarks.calibration._measures import by_size, covers
from truths.diffusion.readings import LAWS, read

TRUTHS = 300


def draw(rng):
    name, step = str(rng.choice(list(LAWS))), np.exp(rng.uniform(np.log(0.1), 0))
    how = {"averaged": True, "error": rng.choice([0, 0.1])}
    kind = "means with error" if how["error"] else "means"
    if rng.random() < 0.3:  # colour lengthens a double well's time, so its truth has no formula
        name, how, kind = "OU", {"memory": rng.uniform(0.1, 0.3)}, "colour"
        step = rng.uniform(0.1, 0.3)
    dt = step if name == "OU" else step / 2
    return (name, dt, how), {"kind": kind, "law": name, "step": by_size(step, [0.4], "a step")}


def measure(truth, rng):
    name, dt, how = truth
    fit, (*_, sigma, time) = rv.fit_diffusion(read(name, 2000, dt, rng, **how), dt), LAWS[name]
    found, slowest = fit.sigma(np.linspace(-1, 1, 9)), fit.timescales()[0]
    return {
        "covers: sigma": covers(found, sigma),
        "covers: slowest time": covers(slowest, time),
        "ratio: sigma": found.value.mean() / sigma,
        "ratio: slowest time": slowest.value / time,
        "log width: sigma": np.log(found.upper / found.lower).mean(),
    }
