"""From a record to an estimated path."""

from ...core.flags import Flags
from ...core.limits import MAX_LAGS, MAX_SERIES, check_limit
from ...core.record import Record
from ...core.words import counted, listed
from .columns import refuse_dependent, without_counters
from .design import Normalised
from .lags import choose_lags
from .methods import Options, fit_designs, make_designs, method_for
from .path import Path
from .realtime import MOST_AUTOMATIC_LAGS, Replay


def estimate_path(
    record: Record,
    flags: Flags,
    lags: int | None,
    options: Options,
    *,
    realtime: bool = False,
    squares: bool = False,
    covariates: Record | None = None,
) -> Path:
    """Check the series, choose the lags if they are not given, and fit."""
    check_limit(len(record.names), MAX_SERIES, "series", "Fit a subset, or averages of groups.")
    record.require_variation()
    record, counters = without_counters(record)
    normalised = Normalised.of(record, covariates, squares=squares)
    designs = make_designs(normalised, lags or 1, options)
    refuse_dependent(designs, record.names)
    order = lags or choose_lags(normalised, options, MOST_AUTOMATIC_LAGS if realtime else MAX_LAGS)
    if order != designs[0].lags:
        designs = make_designs(normalised, order, options)
        refuse_dependent(designs, record.names)

    method, notes = method_for(designs, options.method), []
    if counters:
        notes.append(
            f"Left out, as they only count or label rows, runs or time: {listed(counters)}."
        )
    if method != options.method:
        notes.append(
            f"The lasso was used: each equation has {counted(designs[0].width, 'coefficient')} "
            f"for {counted(min(map(len, designs)), 'usable row')}."
        )
    if realtime and not lags:
        notes.append(f"Each time chooses its own lags, up to {MOST_AUTOMATIC_LAGS}.")
    return Path(
        record=record,
        covariates=covariates,
        normalised=normalised,
        curves=fit_designs(normalised, designs, options),
        method=method,
        options=options,
        lags=lags or (MOST_AUTOMATIC_LAGS if realtime else order),
        replay=Replay(record, normalised, options, lags) if realtime else None,
        notes=tuple(notes),
        flags=flags,
    )
