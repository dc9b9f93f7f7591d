"""The default forecast, on random series of curves."""

import numpy as np

import resolvent as rv
from benchmarks.calibration._measures import by_size, covers
from truths.curves import family

TRUTHS = 2000
AHEAD = 4


def draw(rng):
    law, count = family.draw_law(rng), family.draw_count(rng)
    classes = {
        "curves": by_size(count, [60, 180], "curves"),
        "lags": f"{len(law.operators)} lag" + "s" * (len(law.operators) > 1),
        "season": "a week" if np.ptp(law.means, axis=0).any() else "no week",
        "noise": f"{law.noise} noise",
    }
    return (law, count), classes


def measure(truth, rng):
    """The oracle knows each curve's mean, and the quantiles of the errors over the record."""
    law, count = truth
    curves, means = law.simulate(count + AHEAD, rng)
    fit, coming, errors = rv.fit_curves(curves[:count]), curves[count:], curves - means
    forecast = fit.forecast(AHEAD)
    first, oracle = forecast[0], np.ptp(np.quantile(errors, [0.025, 0.975], axis=0), axis=0)
    return {
        "covers: next curve": covers(first, coming[0]),
        "covers: fourth curve": covers(forecast[AHEAD - 1], coming[-1]),
        "covers: whole curve": covers(fit.forecast(simultaneous=True), coming[:1]) == 1,
        "covers: peak": covers(fit.peak(), coming[0].max()),
        "covers: total": covers(fit.total(), coming[0].sum()),
        "covers: expected curve": covers(fit.expected(), means[count]),
        "ratio: width to the oracle's": np.mean(first.upper - first.lower) / oracle.mean(),
        "ratio: squared error to the oracle's": 1
        + np.mean((first.value - means[count]) ** 2) / np.mean(errors**2),
    }
