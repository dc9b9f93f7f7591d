"""The network fit beside rolling windows and a cross-validated lasso."""

import contextlib
import io
import time

import numpy as np

import resolvent as rv
from benchmarks.harness import Row, best_time
from truths.network.records import OPEN_CASE, dense, sparse

WINDOW = 200


def ours(x, at, **options):
    band = rv.fit_network(x, **options).coefficients(at)
    return band.value, band.lower, band.upper


def windows(x, at, width=WINDOW):
    """The centred window of each row; near the ends, the first or the last whole one."""
    starts = np.clip(at - width // 2, 0, len(x) - width)
    starts, which = np.unique(starts, return_inverse=True)
    return [x[start : start + width] for start in starts], which


def rolling_statsmodels(x, at, lags, width=WINDOW, bands=True):
    from statsmodels.tsa.api import VAR

    stretches, which = windows(x, at, width)
    fits = [VAR(stretch).fit(lags) for stretch in stretches]
    value = np.array([fit.coefs for fit in fits])[which]
    if not bands:
        return value, None, None
    p = x.shape[1]
    arm = 1.96 * np.array([fit.stderr[1:].reshape(lags, p, p).mT for fit in fits])[which]
    return value, value - arm, value + arm


def rolling_mne(x, at, lags):
    from mne_connectivity import vector_auto_regression

    stretches, which = windows(x, at)
    epochs = np.array(stretches).mT
    with contextlib.redirect_stderr(io.StringIO()):  # its progress bar
        fit = vector_auto_regression(epochs, lags=lags, model="dynamic", verbose="error")
    return np.moveaxis(fit.get_data(), -1, 1)[which], None, None


def errors(truth, n, at, method, seeds, link):
    """The RMSE of all coefficients and of one link, and the coverage of that link's band."""
    results = []
    for seed in range(seeds):
        value, lower, upper = method(truth.simulate(n, seed), at)
        true = truth.coefficients(at / n, value.shape[1])
        missing = [(0, 0), (0, true.shape[1] - value.shape[1]), (0, 0), (0, 0)]
        squares, where = (np.pad(value, missing) - true) ** 2, (slice(None), *link)
        covers = np.nan
        if lower is not None:
            covers = np.mean((lower[where] <= true[where]) & (true[where] <= upper[where]))
        results.append([np.sqrt(squares.mean()), np.sqrt(squares[where].mean()), covers])
    return np.mean(results, axis=0)


def open_case():
    """Times are for an estimate at every row; errors are averaged over 20 seeds."""
    n, x = 1000, OPEN_CASE.simulate(1000, 0)
    methods = {
        "resolvent": ours,
        "resolvent, told the lags": lambda x, at: ours(x, at, lags=2),
        "statsmodels, rolling VAR": lambda x, at: rolling_statsmodels(x, at, 2),
        "mne-connectivity, rolling VAR": lambda x, at: rolling_mne(x, at, 2),
    }
    for name, method in methods.items():
        seconds = best_time(lambda method=method: method(x, np.arange(n)))
        overall, moving, covers = errors(OPEN_CASE, n, np.arange(5, n, 10), method, 20, (0, 1, 0))
        band = "no band" if np.isnan(covers) else f"band covers {covers:.2f}"
        note = f"moving link: RMSE {moving:.3f}, {band}"
        yield Row("Network, 5 series, 1,000 rows", name, seconds, overall, note)


def dense_truth():
    at = np.arange(5, 1000, 10)
    methods = {"resolvent": {}, "unshrunk, told it is constant": {"method": "constant", "lags": 1}}
    for name, options in methods.items():
        each = [
            errors(
                dense(5, seed), 1000, at, lambda x, at, o=options: ours(x, at, **o), 5, (0, 1, 0)
            )
            for seed in range(8)
        ]
        yield Row("Network in which every link is present", name, error=np.mean(each, axis=0)[0])


def once(job, name, truth, n, at, method, note=""):
    x, start = truth.simulate(n, 0), time.perf_counter()
    value = method(x, at)[0]
    seconds = time.perf_counter() - start
    error = np.sqrt(np.mean((value - truth.coefficients(at / n, value.shape[1])) ** 2))
    return Row(job, name, seconds, error, note)


def fifty_series():
    case = ("Network, 50 series, 5,000 rows", sparse(50), 5000, np.arange(0, 5000, 10))
    yield once(case[0], "resolvent", *case[1:], ours)
    yield once(
        case[0],
        "statsmodels, rolling VAR at every tenth row",
        *case[1:],
        lambda x, at: rolling_statsmodels(x, at, 1, width=500, bands=False),
        "no band",
    )


def two_hundred_series(sampled=10):
    from sklearn.linear_model import LassoCV

    job, truth, n = "Network, 200 sparse series, 2,000 rows", sparse(200), 2000
    at = np.linspace(50, 1950, 20).astype(int)
    yield once(job, "resolvent", truth, n, at, ours)
    yield once(job, "resolvent, lasso", truth, n, at, lambda x, at: ours(x, at, method="lasso"))

    stretches, which = windows(truth.simulate(n, 0), at, 500)
    true, start, squares = truth.coefficients(at / n)[:, 0], time.perf_counter(), []
    for target in range(1, sampled + 1):
        stretch = stretches[which[2 * target - 1]]
        fitted = LassoCV().fit(stretch[:-1], stretch[1:, target]).coef_
        squares.append((fitted - true[2 * target - 1, target]) ** 2)
    seconds = (time.perf_counter() - start) * 200 * len(at) / sampled
    note = f"no band; from {sampled} of the 4,000 fits"
    yield Row(job, "scikit-learn, LassoCV at 20 times", seconds, np.sqrt(np.mean(squares)), note)


def compare():
    yield from open_case()
    yield from dense_truth()
    yield from fifty_series()
    yield from two_hundred_series()
