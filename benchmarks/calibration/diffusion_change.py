"""The early warning, the recovery rate and the tipping point, on random folds and rivals."""

import resolvent as rv
from benchmarks.calibration._measures import by_size, covers
from truths.diffusion.changing import draw_scenario

TRUTHS = 600


def draw(rng):
    one = draw_scenario(rng)
    return one, {
        "kind": one.kind,
        "rows": by_size(one.rows, [600, 1800], "rows"),
        "times": "uneven" if one.uneven else "even",
        "reading": "means" if one.averaged else "points",
    }


def measure(truth, rng):
    times, values = truth.simulate(rng)
    fit = rv.fit_diffusion(values, times=times)
    rate, alarm = fit.recovery_rate(), fit.early_warning().pvalue <= 0.05
    found = {"covers: recovery rate": covers(rate, truth.rate(rate.axes["time"]))}
    if truth.kind != "fold":
        return found | {"size: early warning": alarm}
    return found | {
        "power: early warning": alarm,
        "covers: tipping point": covers(fit.tipping_point(), truth.tipping),
    }
