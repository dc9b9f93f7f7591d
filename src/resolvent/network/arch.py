"""Time-varying ARCH, fitted through its squares."""

from dataclasses import replace
from typing import Any

from ..core.flags import screened
from ..core.limits import MAX_LAGS, check_limit
from ..core.options import check_count
from ..core.record import as_record
from ..core.threads import one_blas_thread
from .estimators.estimate import estimate_path
from .estimators.methods import Options
from .fit import NetworkFit


@one_blas_thread()
def fit_arch(data: Any, *, lags: int = 1, times: Any = None, segments: Any = None) -> NetworkFit:
    """Fit ``Var(X[t] | past) = a_0(t/n) + sum_j a_j(t/n) X[t-j]^2`` to one series of mean zero.

    The result is the autoregression of the squares. Its `coefficients` are the a_j, its forecasts'
    values are future variances, and ``TVARCH.from_squares(fit.model)`` simulates it. Rows are
    weighted by a rough inverse of their squared variance, so the bands on the coefficients need
    only shocks with a fourth moment.

    >>> from resolvent.network import TVARCH
    >>> fit = fit_arch(TVARCH(lambda u: 1 + u, [0.2]).simulate(20_000, rng=0))
    >>> float(fit.coefficients(10_000).value.round(1).item())
    0.2
    """
    check_limit(check_count(lags, "lags"), MAX_LAGS, "lags", "Use fewer.")
    record, flags = screened(as_record(data, times=times, segments=segments))
    squares = replace(record, values=record.single()[:, None] ** 2)
    return NetworkFit(path=estimate_path(squares, flags, lags, Options(), squares=True))
