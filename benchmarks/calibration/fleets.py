"""The sum of a few sites' forecasts, on random fleets."""

import numpy as np

import resolvent as rv
from benchmarks.calibration._measures import by_size, covers
from truths.curves.fleets import fleet

TRUTHS = 1000
POINTS, AHEAD = 12, 3


def draw(rng):
    shared, days = rng.choice([0, 0.3, 0.9]), int(np.exp(rng.uniform(np.log(40), np.log(300))))
    is_ragged = rng.random() < 0.5
    classes = {
        "dependence": f"correlation {shared}",
        "days": by_size(days, [100], "days"),
        "rows": "a new and a late site" if is_ragged else "whole records",
    }
    return (int(rng.integers(3, 7)), days, shared, is_ragged), classes


def measure(truth, rng):
    sites, days, shared, is_ragged = truth
    rows = fleet(sites, days + AHEAD, rng, shared=shared, points=POINTS)
    coming = rows.groupby("time")["load"].sum().to_numpy().reshape(-1, POINTS)[days:]
    day = (rows["time"] - rows["time"].min()).dt.days
    absent = (rows["site"] == "s0") & (day < days - rng.integers(3, 30))
    absent |= (rows["site"] == "s1") & (day == days - 1)
    known = rows[(day < days) & ~(absent & is_ragged)]
    is_old = known["site"] != "s0"
    total = (
        rv.fit_many(rv.fit_curves, known[is_old], by="site")
        .update(known[~is_old | (known["time"] == known["time"].max())])
        .sum()
    )
    forecast = total.forecast(AHEAD)
    return {
        "covers: next curve": covers(forecast[0], coming[0]),
        "covers: third curve": covers(forecast[AHEAD - 1], coming[-1]),
        "covers: whole curve": covers(total.forecast(simultaneous=True), coming[:1]) == 1,
        "covers: peak": covers(total.peak(), coming[0].max()),
        "covers: total": covers(total.total(), coming[0].sum()),
        "ratio: squared error to the stated variance": np.mean(
            ((forecast.value - coming) / forecast.se)[0] ** 2
        ),
    }
