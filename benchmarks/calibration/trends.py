"""The default forecast, on random curves that trend or are skew."""

import numpy as np

import resolvent as rv
from benchmarks.calibration._measures import by_size, covers
from truths.curves import trends

TRUTHS = 1500
AHEAD = 10


def draw(rng):
    kind, _, count = truth = trends.draw(rng)
    return truth, {"kind": kind, "curves": by_size(count, [60, 180], "curves")}


def measure(truth, rng):
    kind, law, count = truth
    curves = trends.simulate(kind, law, count + AHEAD, rng)
    fit, coming = rv.fit_curves(curves[:count]), curves[count:]
    forecast, unit = fit.forecast(AHEAD), np.diff(curves, axis=0).std()
    widths = np.mean(forecast.upper - forecast.lower, axis=1) / unit
    errors = np.mean(np.abs(forecast.value - coming), axis=1) / unit
    return {
        "covers: next curve": covers(forecast[0], coming[0]),
        "covers: tenth curve": covers(forecast[AHEAD - 1], coming[-1]),
        "covers: peak": covers(fit.peak(), coming[0].max()),
        "ratio: next width to a step's spread": widths[0],
        "ratio: tenth width to a step's spread": widths[-1],
        "ratio: tenth error to a step's spread": errors[-1],
    }
