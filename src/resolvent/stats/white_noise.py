"""A portmanteau test of white noise that allows the variance to change."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtrc

from ..core.errors import DataError
from ..core.hypothesis import HypothesisTest
from .whitening import whitened

USUAL_LAGS = 10


def white_noise_test(
    data: ArrayLike, *, lags: int | None = None, segments: ArrayLike | None = None, fitted: int = 0
) -> HypothesisTest:
    """Test that no series in `data`, (rows,) or (rows, series), is correlated with any one's past.

    The series are whitened. For each lag k and pair (a, b), the products ``a[t] b[t-k]`` give
    ``(sum of products)**2 / (sum of squared products)``, and these ratios add up to a
    chi-square. Unlike Ljung and Box's, it stays one when volatility clusters or drifts.

    No product spans a change in `segments`, a label for each row, or uses a row with a NaN.
    For the residuals of an autoregression, `fitted` is its number of lag coefficients
    (``order * series**2``), which is taken off the degrees of freedom. `lags` is by default
    10 more than that order, but at most a fifth of the rows.

    >>> walk = np.random.default_rng(0).normal(size=200).cumsum()
    >>> white_noise_test(walk).pvalue < 0.001, white_noise_test(np.diff(walk)).pvalue < 0.05
    (True, False)
    """
    white, rows = whitened(data)
    order = -(-fitted // max(white.shape[1], 1) ** 2)
    if lags is None:
        lags = max(min(order + USUAL_LAGS, len(rows) // 5), order + 1)
    if not order < lags < len(rows):
        raise DataError(f"lags must be between {order + 1} and {len(rows) - 1}, not {lags}.")
    run = _run_numbers(segments, len(np.asarray(data)))
    series = np.zeros((len(run), white.shape[1]))
    series[rows] = white
    ratios = np.concatenate([_squared_ratios(series, run, lag) for lag in range(1, lags + 1)])
    statistic, freedom = float(ratios.sum()), len(ratios) - fitted
    return HypothesisTest(
        statistic=statistic,
        pvalue=float(chdtrc(freedom, statistic)) if freedom > 0 else 1.0,
        null=f"there is no autocorrelation up to lag {lags}",
        method="robust portmanteau test",
    )


def _run_numbers(segments: ArrayLike | None, rows: int) -> NDArray[np.intp]:
    if segments is None:
        return np.zeros(rows, dtype=np.intp)
    labels = np.asarray(segments)
    if labels.shape != (rows,):
        raise DataError(f"segments has {labels.size} labels for {rows} rows. Give one for each.")
    return np.concatenate([[0], np.cumsum(labels[1:] != labels[:-1])])


def _squared_ratios(
    series: NDArray[np.float64], run: NDArray[np.intp], lag: int
) -> NDArray[np.float64]:
    """The squared t-ratio of each pair of series that has a product at this lag."""
    present = series[lag:] * (run[lag:] == run[:-lag])[:, None]
    past = series[:-lag]
    total, variance = present.T @ past, (present**2).T @ past**2
    ratios: NDArray[np.float64] = total[variance > 0] ** 2 / variance[variance > 0]
    return ratios
