"""`fit_network`: from the user's data to a fitted network."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from ..core.covariates import with_covariates
from ..core.errors import DataError
from ..core.flags import screened
from ..core.limits import MAX_LAGS, check_limit
from ..core.options import check_choice, check_count, check_positive
from ..core.table import in_named_order
from ..core.threads import one_blas_thread
from .estimators.estimate import estimate_path
from .estimators.methods import METHODS, Options
from .fit import NetworkFit


@one_blas_thread()
def fit_network(
    data: Any,
    *,
    exog: Any = None,
    lags: int | Literal["auto"] = "auto",
    bandwidth: float | None = None,
    rate: float | None = None,
    realtime: bool = False,
    method: str = "sieve",
    degree: int = 1,
    backward: bool = False,
    times: Any = None,
    segments: Any = None,
    trials: Any = None,
    subjects: Any = None,
) -> NetworkFit:
    """Fit ``X[t] = c(t/n) + sum_j Phi_j(t/n) X[t-j] + e[t]``: who drives whom, and when.

    The intercept, the coefficients and the covariance of the noise may all change with time.
    The noise need not be Gaussian. No lag crosses a gap, a missing value or the end of a run.

    Args:
        data: A table with a series in each column and time down the rows, or an array of
            (trial, channel, time). Named columns that only count rows or days are left out.
        exog: Outside drivers, such as a stimulus or rain: names of columns, or a table with the
            same rows or times. They act on every series, now and at the lags.
        lags: How many earlier rows each row depends on.
        bandwidth: The half-width of the kernel's window, as a share of the whole span. Giving it
            selects ``method="kernel"``; left out, the kernel's is cross-validated.
        rate: Rows a second, which puts frequencies in hertz.
        realtime: Make each time's estimate from the rows up to that time alone.
        method: ``"sieve"`` gives each coefficient its own smoothness and shrinks negligible links;
            it turns to ``"lasso"`` when the series are many for the rows. ``"kernel"`` is local
            least squares, and ``"constant"`` the usual VAR.
        degree: 1 for a local linear kernel fit, 0 for a local constant one.
        backward: Whether time runs against the rows or the times, as ages before present do.
        times: A time for each row, or a column's name.
        segments: Likewise, labels of stretches that no lag crosses, while time runs on.
        trials: Labels of repeats of one experiment. Time restarts in each, and they are pooled.
        subjects: Labels of subjects. The fit is their mean, and they are the sample.

    >>> rng = np.random.default_rng(0)
    >>> x = rng.standard_normal((1000, 2))
    >>> x[1:, 1] += np.linspace(0, 0.8, 999) * x[:-1, 0]
    >>> fit_network(x).edges()[["source", "target", "kind"]]
       source  target     kind
    0       0       1  varying
    """
    options = _options(method, degree, bandwidth)
    order = None if isinstance(lags, str) and lags == "auto" else check_count(lags, "lags")
    check_limit(order or 0, MAX_LAGS, "lags", "Thin the series instead.")
    rate = None if rate is None else check_positive(rate, "rate")
    runs = {"times": times, "segments": segments, "trials": trials, "subjects": subjects}
    if getattr(data, "ndim", 2) == 3:
        data, runs = _stack_trials(data, runs)
    record, covariates = with_covariates(data, exog, "exog", backward=backward, **runs)
    record, flags = screened(record)
    if covariates is not None:
        covariates, more = screened(covariates)
        flags += more
    path = estimate_path(
        record, flags, order, options, realtime=bool(realtime), covariates=covariates
    )
    return NetworkFit(path=path, rate=rate)


def _options(method: str, degree: int, bandwidth: float | None) -> Options:
    method = check_choice(method, "method", METHODS)
    if check_count(degree, "degree", least=0) > 1:
        raise DataError(f"degree must be 0 (local constant) or 1 (local linear), not {degree}.")
    if bandwidth is None:
        return Options(method=method, degree=int(degree))
    if method not in ("sieve", "kernel"):
        raise DataError(
            f"method={method!r} has no bandwidth. Leave it out, or use method='kernel'."
        )
    if check_positive(bandwidth, "bandwidth") > 10:
        raise DataError(f"A bandwidth is a share of the whole span, such as 0.2, not {bandwidth}.")
    return Options(method="kernel", degree=int(degree), bandwidth=float(bandwidth))


def _stack_trials(epochs: Any, runs: dict[str, Any]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """(trial, channel, time) as a table. Times label its samples, and subjects its trials."""
    names, times = None, np.arange(epochs.shape[2])
    if hasattr(epochs, "dims"):
        epochs = in_named_order(epochs)
        names, times = (epochs[dimension].to_numpy() for dimension in epochs.dims[1:])
    count, channels, length = epochs.shape
    given = {"times": times, "trials": np.arange(count)}
    given |= {role: labels for role, labels in runs.items() if labels is not None}
    for role, labels in given.items():
        size, what = (length, "sample") if role in ("times", "segments") else (count, "trial")
        if np.shape(labels) != (size,):
            raise DataError(
                f"The array has {count:,} trials of {channels:,} channels and {length:,} samples, "
                f"so {role} needs one label for each {what}."
            )
        given[role] = np.tile(labels, count) if what == "sample" else np.repeat(labels, length)
    rows = np.asarray(epochs).transpose(0, 2, 1).reshape(count * length, channels)
    return pd.DataFrame(rows, columns=names, copy=False), given
