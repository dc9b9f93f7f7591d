"""Coverage of the curves' bands, and size of their checks, on simulated truths."""

from functools import partial

import numpy as np

import resolvent as rv
from benchmarks.harness import Study
from tests.curves.truths import KINDS, load, truth

LATER = 5  # the longer horizon that is checked


def inside(band, actual):
    return (band.lower <= actual) & (actual <= band.upper)


def forecast_bands(fit, future, **given):
    half = future.shape[1] // 2
    points = inside(fit.forecast(LATER, **given), future)
    whole = inside(fit.forecast(LATER, simultaneous=True, **given), future).all(axis=1)
    rest = fit.forecast(LATER, seen=future[0, :half], **given)[0]
    return {
        "pointwise": points[0].mean(),
        "whole curve": whole[0],
        f"pointwise, {LATER} ahead": points[-1].mean(),
        f"whole curve, {LATER} ahead": whole[-1],
        "pointwise, half seen": inside(rest, future[0])[half:].mean(),
        "peak": inside(fit.peak(LATER, **given), future.max(axis=1))[0],
        "total": inside(fit.total(LATER, **given), future.sum(axis=1))[0],
    }


def mean_sets(fit, mean, **options):
    ball = fit.expected_ball(**options)
    return {
        "mean, pointwise": inside(fit.expected(**options), mean).mean(),
        "mean, whole curve": inside(fit.expected(simultaneous=True, **options), mean).all(),
        "mean, ball": np.sqrt(np.mean((ball.centre - mean) ** 2)) <= ball.radius,
    }


def autoregression(rng, *, kind, count, tails=None, growth=1.0, holes=0.0, method="auto"):
    scales = np.geomspace(1, growth, count + LATER)
    curves, means = truth(kind).simulate(count + LATER, rng, tails=tails, scales=scales)
    data = curves[:count].copy()
    data[1:-1][rng.random(data[1:-1].shape) < holes] = np.nan
    fit = rv.fit_curves(data, method=method)
    return forecast_bands(fit, curves[count:]) | mean_sets(fit, means[count])


def random_walk(rng):
    curves = np.cumsum(truth("local", norm=0).simulate(200 + LATER, rng)[0], axis=0)
    return forecast_bands(rv.fit_curves(curves[:200]), curves[200:])


def with_covariates(rng):
    frame = load(150 + LATER, rng)
    past, future = frame[: -24 * LATER], frame[-24 * LATER :]
    fit = rv.fit_curves(past, exog=["temperature", "holiday"])
    return forecast_bands(fit, future["demand"].to_numpy().reshape(LATER, 24), exog=future)


def limit_and_bootstrap(rng, *, components):
    """The target is ρ Π x: the part of the mean that the fitted components predict."""
    law = truth("low rank", points=12)
    curves, means = law.simulate(301, rng)
    fit = rv.fit_curves(curves[:-1], method="cutoff", components=components)
    projected = law.operator @ (fit.mean + fit.projector @ (curves[-2] - fit.mean))
    found = {}
    for method in ("limit", "bootstrap"):
        found |= {f"{method}: {k}": v for k, v in mean_sets(fit, projected, method=method).items()}
        found[f"{method}: the whole mean"] = inside(fit.expected(method=method), means[-1]).mean()
    return found | {"default: the whole mean": inside(fit.expected(), means[-1]).mean()}


def checks(rng, *, kind, count, tails=None):
    curves = truth(kind).simulate(count, rng, tails=tails)[0]
    table = rv.fit_curves(curves).checks()[: 3 if tails else 4]
    return dict(zip(table["check"], table["pvalue"] < 0.05, strict=True))


def equal_forecasts(rng):
    """On a driftless walk no forecast beats the last curve, so a significant gain is false."""
    curves = np.cumsum(truth("local", norm=0).simulate(200, rng)[0], axis=0)
    test = rv.backtest_curves(curves, last=80)
    row = test.comparison().iloc[0]
    return {"better than the last curve": row["pvalue"] < 0.05 and test.rmse < row["rmse"]}


def far(name, **options):
    return Study(f"FAR(1), {name}", partial(autoregression, **options), repeats=400)


UNPROMISED = {"limit: the whole mean": "power", "bootstrap: the whole mean": "power"}

STUDIES = [
    *[far(f"{kind}, 300 curves", kind=kind, count=300) for kind in KINDS],
    far("15 curves", kind="smooth", count=15),
    far("40 curves", kind="local", count=40),
    far("Student's t with 4 degrees of freedom", kind="low rank", count=300, tails=4),
    far("noise that triples", kind="smooth", count=300, growth=3.0),
    far("a fifth of the points missing", kind="local", count=150, holes=0.2),
    *[
        far(f"method {method}", kind="smooth", count=150, method=method)
        for method in ("cutoff", "tikhonov", "wavelet", "kernel")
    ],
    Study("a random walk of curves", random_walk, repeats=400),
    Study("load with temperature and holidays", with_covariates, repeats=300),
    *[
        Study(
            f"cut-off on {k} components",
            partial(limit_and_bootstrap, components=k),
            repeats=200,
            kinds=UNPROMISED,
        )
        for k in (3, 6)
    ],
    Study("checks, 40 curves", partial(checks, kind="smooth", count=40), kind="size"),
    Study("checks, 300 curves", partial(checks, kind="local", count=300), kind="size"),
    Study("checks, heavy tails", partial(checks, kind="low rank", count=300, tails=4), kind="size"),
    Study("test against a baseline", equal_forecasts, kind="size", repeats=300),
]
