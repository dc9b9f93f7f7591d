"""Fit a series of curves."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import DataError
from ..core.limits import check_limit
from ..core.options import check_choice
from ..core.threads import one_blas_thread
from .data.cutting import Period
from .data.reading import read_curves
from .data.settings import Settings, check_settings
from .data.table import Table
from .fit import CurveFit

MOST_COVARIATES = 30


@one_blas_thread()
def fit_curves(
    data: Any,
    period: Period = None,
    *,
    exog: Any = None,
    lags: Any = "auto",
    components: int | str = "auto",
    sobolev: int = 0,
    bounds: tuple[float | None, float | None] | None = None,
    method: str = "auto",
    calendar: bool | str = "auto",
    grid: ArrayLike | None = None,
    stamps: str = "auto",
    times: Any = None,
    segments: Any = None,
    trials: Any = None,
    subjects: Any = None,
) -> CurveFit:
    """Learn how each curve follows from those before it: ``X[n+1] - m = ρ(X[n] - m) + ε``.

    By default this is a ridge regression whose penalties, lags, weekday effects, yearly season
    and trend are chosen by marginal likelihood. It needs 15 curves, and assumes that the way in
    which one curve leads to the next stays the same; the size of the errors may change.

    Args:
        data: A table with a curve in each row, or one long series. Missing points are rebuilt.
            An unfinished last curve counts as `seen` in forecasts.
        period: What cuts a long series into curves: a count of rows, or "1D", "1W", "1Y" and the
            like on the local clock. With timestamps it may be left out.
        exog: Covariates: a frame with the same rows as `data`, or names of its columns. Beside a
            table, a dict may also hold (rows, points) arrays. Rows at the end that have covariates
            and no value are the ones to forecast.
        lags: The order, or a list such as ``[1, 7]``.
        components: How many principal components of a past curve may enter.
        sobolev: Measure curves by their first this many derivatives too.
        bounds: The least and greatest possible values; None for no bound.
        method: "cutoff" is ``ρ = Δ Γ⁺`` on `components` components (Mas, 2005); "tikhonov" has
            one ridge penalty a lag; "wavelet" first denoises the past curves; "kernel" averages
            what followed similar curves. These have one lag unless `lags` says otherwise.
        calendar: Whether to try weekday, season and trend terms; "auto" does, but for "cutoff".
        grid: The position of each point, if the columns' names do not give it.
        stamps: "end" if each time ends its interval, so that midnight belongs to the day before;
            "start" if not. "auto" takes "end" if the rows are whole curves only when read so.
        times: A label for each row, or a column's name, if the index is not the time.
        segments: Likewise; no lag crosses a change in them, nor in `trials` or `subjects`.

    >>> import resolvent as rv
    >>> fit = rv.fit_curves(rv.datasets.sea_temperatures())
    >>> fit.forecast().shape, fit.operator.shape[1:]
    ((1, 12), (12, 12))
    """
    table, settings = prepare(
        data,
        period,
        exog=exog,
        lags=lags,
        components=components,
        sobolev=sobolev,
        bounds=bounds,
        method=method,
        calendar=calendar,
        grid=grid,
        stamps=stamps,
        times=times,
        segments=segments,
        trials=trials,
        subjects=subjects,
    )
    return CurveFit.of(table, settings)


def prepare(
    data: Any,
    period: Period,
    *,
    exog: Any,
    grid: ArrayLike | None = None,
    stamps: str = "auto",
    **options: Any,
) -> tuple[Table, Settings]:
    """The table and the settings of a fit, with all that can be refused before fitting refused."""
    time = {name: options.pop(name, None) for name in ("times", "segments", "trials", "subjects")}
    settings = check_settings(**options)
    stamps = check_choice(stamps, "stamps", ("auto", "start", "end"))
    table = read_curves(data, period, exog=exog, grid=grid, stamps=stamps, **time)
    check_limit(len(table.covariates), MOST_COVARIATES, "covariates", "Keep the main ones.")
    low, high = np.fmin.reduce(table.values), np.fmax.reduce(table.values)
    if np.isnan(low).all():
        raise DataError("The data have only missing values. Give curves with numbers in them.")
    if np.isnan(low).any():
        point = table.grid.labels.tolist()[np.isnan(low).argmax()]
        raise DataError(f"No curve has a value at the point {point!r}. Leave that point out.")
    if low.min() == high.max():
        raise DataError(
            f"The data are constant at {low[0]:g}, so they have no dynamics to learn. Use values "
            "that vary."
        )
    if len(table.grid) <= max(settings.sobolev, 1):
        raise DataError(
            f"Curves of {len(table.grid)} points are too short for this fit. Give a longer period, "
            "or a lower sobolev."
        )
    settings.require_within_bounds(table.values)
    return table, settings
