"""A portmanteau test of white noise that allows the variance to change."""

import math
from typing import Any

import numpy as np
from scipy.special import chdtrc

from ..core.errors import DataError
from ..core.hypothesis import HypothesisTest
from ..core.options import check_count
from ..core.record import as_record
from ..core.types import FloatArray, IntArray
from .whitening import complete_rows, whitened

USUAL_LAGS = 10


def white_noise_test(
    data: Any, *, lags: int | None = None, segments: Any = None, fitted: int = 0
) -> HypothesisTest:
    """Test that no series in `data`, (rows,) or (rows, series), is correlated with any one's past.

    The series are whitened. For each lag k and pair (a, b), the products ``a[t] b[t-k]`` give
    ``(sum of products)**2 / (sum of squared products)``, and these ratios add up to a
    chi-square. Unlike Ljung and Box's, it stays one when volatility clusters or drifts.

    No product spans a gap in time or a change in `segments`, or uses a row with a NaN.
    For the residuals of an autoregression, `fitted` is its number of lag coefficients
    (``order * series**2``), which is taken off the degrees of freedom. `lags` is by default
    10 more than that order, but at most a fifth of the rows.

    >>> walk = np.random.default_rng(0).normal(size=200).cumsum()
    >>> white_noise_test(walk).pvalue < 0.001, white_noise_test(np.diff(walk)).pvalue < 0.05
    (True, False)
    """
    record = as_record(data, segments=segments)
    rows = complete_rows(record.values)
    white = whitened(record.values[rows])
    order = math.ceil(check_count(fitted, "fitted", least=0) / max(white.shape[1], 1) ** 2)
    if lags is None:
        lags = max(min(order + USUAL_LAGS, len(rows) // 5), order + 1)
    if not order < check_count(lags, "lags") < len(rows):
        raise DataError(f"lags must be between {order + 1} and {len(rows) - 1}, not {lags}.")
    run = np.concatenate([[0], np.cumsum(~record.time.adjacent)])
    series = np.zeros((len(run), white.shape[1]))
    series[rows] = white
    ratios = np.concatenate([_squared_ratios(series, run, lag) for lag in range(1, lags + 1)])
    statistic, freedom = float(ratios.sum()), len(ratios) - fitted
    if white.size and freedom <= 0:
        raise DataError("Too few rows follow each other within a run. Use longer runs.")
    return HypothesisTest(
        statistic=statistic,
        pvalue=float(chdtrc(freedom, statistic)) if freedom > 0 else 1.0,
        null=f"there is no autocorrelation up to lag {lags}",
        method="Robust portmanteau test",
    )


def _squared_ratios(series: FloatArray, run: IntArray, lag: int) -> FloatArray:
    """The squared t-ratio of each pair of series that has a product at this lag."""
    present = series[lag:] * (run[lag:] == run[:-lag])[:, None]
    past = series[:-lag]
    total, variance = present.T @ past, (present**2).T @ past**2
    ratios: FloatArray = total[variance > 0] ** 2 / variance[variance > 0]
    return ratios
