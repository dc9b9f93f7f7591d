"""Fitting and testing a network, beside the Gram matrix of its lagged rows or the fit itself."""

from dataclasses import replace
from functools import cache

import numpy as np

import resolvent as rv
from benchmarks.harness import Feature
from truths.network.records import SIX_SERIES, episode, sparse

ROWS = (500, 5_000, 50_000)
SEARCH = "the Gram matrix of the lags searched"


@cache
def by_rows(rows):
    return SIX_SERIES.simulate(rows, rows)


@cache
def by_series(series):
    return sparse(series).simulate(2000, series)


@cache
def with_crisis(rows):
    return replace(SIX_SERIES, size=episode(1, 3, 0.6, 0.7)).simulate(rows, rows)


def search(data):
    """The least that choosing the lags takes: up to 12 of them, and to about 320 columns."""

    def floor(size):
        x = data(size)
        lags = int(np.clip(320 // x.shape[1], 1, 12))

        def gram():
            lagged = np.hstack([x[lags - lag : len(x) - lag] for lag in range(lags + 1)])
            return lagged.T @ lagged

        return gram

    return floor


def fits(data, count=1):
    def floor(size):
        x = data(size)
        return lambda: [rv.fit_network(x) for _ in range(count)]

    return floor


def fitting(name, data=by_rows, sizes=ROWS, runs=lambda rows: {}, **options):
    def prepare(size):
        x, given = data(size), runs(size) | options
        at = np.linspace(len(x) // 4, len(x) - 1, 20).astype(int)
        return lambda: rv.fit_network(x, **given).coefficients(at)

    if options.get("realtime"):
        return Feature(
            f"fit_network, {name}", sizes, prepare, "20 fits of all rows", fits(data, 20)
        )
    return Feature(f"fit_network, {name}", sizes, prepare, SEARCH, search(data))


def asking(name, question, data=by_rows, sizes=ROWS):
    """Tests are cached in a fit, so each call is on a new one, made from the same estimates."""

    def prepare(size):
        state = rv.fit_network(data(size)).to_state()
        return lambda: question(rv.network.NetworkFit.from_state(state))

    return Feature(f"network {name}", sizes, prepare, "the fit", fits(data))


def tenths(role):
    return lambda rows: {role: np.arange(rows) // (rows // 10)}


FEATURES = [
    fitting("rows"),
    fitting("series", by_series, (2, 20, 200)),
    fitting("with a crisis", with_crisis),
    fitting("kernel", method="kernel"),
    fitting("lasso", method="lasso"),
    fitting("lasso, series", by_series, (2, 20, 200), method="lasso"),
    fitting("constant", method="constant"),
    fitting("realtime at 20 times", sizes=(200, 2_000, 20_000), realtime=True),
    fitting("10 trials", runs=tenths("trials")),
    fitting("10 subjects", runs=tenths("subjects")),
    asking("granger", lambda fit: fit.granger()),
    asking("granger at a time", lambda fit: fit.granger(at=[250])),
    asking("mean coefficients", lambda fit: fit.mean_coefficients()),
    asking("stationarity", lambda fit: fit.stationarity()),
    asking("edges, series", lambda fit: fit.edges(), by_series, (2, 20, 200)),
    asking("conditional edges", lambda fit: fit.edges(directed=False)),
    asking(
        "conditional edges, series", lambda fit: fit.edges(directed=False), by_series, (2, 20, 200)
    ),
    asking("changes", lambda fit: fit.changes()),
    asking("changes, series", lambda fit: fit.changes(), by_series, (2, 20, 200)),
]
