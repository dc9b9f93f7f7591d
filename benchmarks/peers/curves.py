"""One-curve-ahead backtests beside scikit-fda's components with statsmodels' VAR, and boosting."""

import time
import warnings

import numpy as np
import pandas as pd

import resolvent as rv
from benchmarks.harness import DATA, Row, best_time
from truths.curves.records import KINDS, truth

PEER_COMPONENTS = 6


def table(name):
    return pd.read_csv(DATA / name, index_col=0).to_numpy()


def victoria():
    frame = pd.read_csv(DATA / "victoria_load.csv")
    times = pd.to_datetime(frame.pop("timestamp"), utc=True).dt.tz_convert("Australia/Melbourne")
    return frame.set_index(times)


def by_day(series):
    wall = series.index.tz_localize(None)
    days = series.groupby([wall.date, wall.time]).mean().unstack()
    return days.interpolate(axis=1).to_numpy()


def real_sets():
    """A name, the curves, how many to forecast, and the most lags that the peer may choose."""
    yield "√PM10 in Graz", np.sqrt(table("pm10_graz.csv")), 72, 7
    yield "Victoria's load", by_day(victoria()["demand"]), 365, 8
    yield "England's load", table("england_load.csv").reshape(-1, 48) * 1.0, 28, 7
    yield "Niño 3", table("nino3.csv"), 30, 2
    yield "US yields", table("fed_yields.csv"), 100, 3


def components_and_var(curves, most_lags):
    from skfda import FDataGrid
    from skfda.preprocessing.dim_reduction import FPCA
    from statsmodels.tsa.api import VAR

    analysis = FPCA(n_components=min(PEER_COMPONENTS, curves.shape[1] // 2))
    scores = analysis.fit_transform(FDataGrid(curves, np.linspace(0, 1, curves.shape[1])))
    most_lags = min(most_lags, (len(curves) - scores.shape[1] - 1) // (scores.shape[1] + 1))
    var = VAR(scores).fit(most_lags, ic="aic")
    if not var.k_ar:
        var = VAR(scores).fit(1)
    return analysis.inverse_transform(var.forecast(scores[-var.k_ar :], 1)).data_matrix.ravel()


def beside_peer(name, curves, last, most_lags):
    job = f"Backtest of {name}, {last} forecasts"
    test = rv.backtest_curves(curves, last=last)
    seconds = best_time(lambda: rv.backtest_curves(curves, last=last))
    yield Row(job, "resolvent", seconds, test.rmse, f"95% band covers {test.coverage:.3f}")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        components_and_var(curves[:-last], most_lags)
        start = time.perf_counter()
        forecasts = [components_and_var(curves[:-back], most_lags) for back in range(last, 0, -1)]
        seconds = time.perf_counter() - start
    error = np.sqrt(np.mean((curves[-last:] - forecasts) ** 2))
    yield Row(job, "scikit-fda and statsmodels' VAR", seconds, error, "no band")
    yield Row(job, "the last curve", None, test.baselines["last curve"])


def boosted(frame, last, every):
    """Gradient boosting on the same information, refitted once in `every` days."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    demand, heat, holiday = (by_day(frame[name]) for name in ("demand", "temperature", "holiday"))
    day, slot = np.indices(demand.shape)
    daily = [heat.max(1), heat.mean(1), np.roll(heat.mean(1), 1), np.roll(demand[:, -1], 1)]
    pointwise = [slot, day % 7, day % 365, heat, holiday, np.roll(holiday, 1, 0)]
    pointwise += [np.roll(demand, lag, 0) for lag in (1, 7)] + [np.roll(heat, 1, 0)]
    inputs = np.stack(pointwise + [one[day] for one in daily], axis=-1)
    forecasts = []
    for origin in range(len(demand) - last, len(demand), every):
        past, coming = (x.reshape(-1, inputs.shape[-1]) for x in np.split(inputs[7:], [origin - 7]))
        model = HistGradientBoostingRegressor(max_iter=300, random_state=0)
        model.fit(past, demand[7:origin].ravel())
        forecasts.append(model.predict(coming[: every * demand.shape[1]]))
    return np.sqrt(np.mean((demand[-last:].ravel() - np.concatenate(forecasts)) ** 2))


def with_weather():
    job, frame = "Backtest of Victoria's load, given temperature and holidays", victoria()

    def run():
        return rv.backtest_curves(frame, last=365, exog=["temperature", "holiday"])

    test = run()
    band, hottest = test.forecasts, by_day(frame["temperature"])[-365:].max(axis=1)
    inside = (band.lower <= test.actual) & (test.actual <= band.upper)
    seasons = pd.Series(inside.mean(axis=1)).groupby(band.axes["curve"].month % 12 // 3).mean()
    points, days, peaks = test.scores()["coverage"]
    note = (
        f"95% bands cover {points:.3f} of points ({seasons.min():.3f} in the worst season, "
        f"{inside[hottest >= 32].mean():.3f} on days of 32 °C), {days:.3f} of days, "
        f"{peaks:.3f} of peaks"
    )
    yield Row(job, "resolvent", best_time(run), test.rmse, note)
    start = time.perf_counter()
    error = boosted(frame, 365, every=28)
    yield Row(job, "gradient boosting", time.perf_counter() - start, error, "refitted monthly")


def afternoons():
    job, demand = "Victoria's afternoons, with no covariates", victoria()["demand"]
    yield Row(
        job,
        "resolvent at noon",
        None,
        rv.backtest_curves(demand, last=365, steps=0, issued="12:00").rmse,
    )
    errors = rv.backtest_curves(demand, last=365).by_point()["rmse"][24:]
    yield Row(job, "resolvent at midnight", None, np.sqrt(np.mean(errors**2)))


def simulated(kind, seeds=20, later=40):
    job, ours, best = f"FAR(1), {kind}, from 300 curves", [], []
    for seed in range(seeds):
        curves, means = truth(kind, points=48).simulate(300 + later, seed)
        ours.append(rv.backtest_curves(curves, last=later).rmse ** 2)
        best.append(np.mean((curves - means)[-later:] ** 2))
    yield Row(job, "resolvent", None, np.sqrt(np.mean(ours)))
    yield Row(job, "the true operator", None, np.sqrt(np.mean(best)))


def compare():
    for kind in KINDS:
        yield from simulated(kind)
    yield from beside_peer("a simulated FAR(1)", truth(points=48).simulate(400, 0)[0], 100, 3)
    if DATA.is_dir():
        for one in real_sets():
            yield from beside_peer(*one)
        yield from with_weather()
        yield from afternoons()
