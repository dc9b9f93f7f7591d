"""`resolvent curves`"""

from dataclasses import replace
from functools import partial
from typing import Any

import click

from .options import (
    Output,
    Source,
    count_or_text,
    option,
    output_options,
    seed_option,
    source_options,
)


@click.command()
@option("--period", type=count_or_text, metavar="LENGTH", help="1D, 1W, 1Y or a number of rows.")
@click.option("--exog", metavar="NAME", multiple=True, help="A covariate's column; repeatable.")
@option("--backtest", type=int, metavar="N", help="Forecast each of the last N curves instead.")
@option("--issued", metavar="HH:MM", help="With --backtest: the hour of issue, on the day before.")
@option("--update", metavar="SAVED_FIT", help="Add FILE's rows to this fit, keeping its settings.")
@option("--method", metavar="NAME", help="auto, cutoff, tikhonov, wavelet or kernel.")
@option("--lags", type=count_or_text, metavar="N", help="How many past curves to use.")
@option("--components", type=count_or_text, metavar="N", help="How many components to keep.")
@option("--bounds", type=(float, float), metavar="LOW HIGH", help="Limits, such as 0 inf.")
@source_options
@output_options
@seed_option
def curves(
    source: Source,
    output: Output,
    seed: int,
    exog: tuple[str, ...],
    backtest: int | None,
    update: str | None,
    **options: Any,
) -> int:
    """What will the next curve be, within what band?

    FILE has a curve in each row, or is one long series that is cut into days, weeks or years.
    Rows at its end that have covariates and no value are the ones to forecast.
    """
    if options["issued"] and backtest is None:
        raise click.UsageError("--issued needs --backtest.")
    if backtest is not None and output.save and not source.by:
        raise click.UsageError("A backtest cannot be saved. Use --out or --json for its figures.")
    settings = [backtest, source.by, *options.values()]
    if update and any(setting is not None for setting in settings):
        raise click.UsageError("--update keeps the saved fit's settings, and takes no others.")

    from ..curves import backtest_curves, fit_curves
    from .run import run
    from .shapes import curve_table

    shape = partial(curve_table, exog=exog, long=options["period"] is not None)
    if update:
        return _update(update, source, output, exog)
    if backtest is not None:
        return run(backtest_curves, shape, source, output, last=backtest, **options)
    return run(fit_curves, shape, source, output, **options)


def _update(path: str, source: Source, output: Output, exog: tuple[str, ...]) -> int:
    from ..core.errors import DataError
    from ..curves import CurveFit
    from ..io.loading import load_with_origin
    from .output import refuse_to_replace
    from .run import run
    from .shapes import like_before

    # Saving over the fit that is being updated is the daily routine; nothing else may replace it.
    refuse_to_replace(path, output.out, output.overview, output.report)
    fit, origin = load_with_origin(path)
    if not isinstance(fit, CurveFit):
        raise DataError(f"{path} holds a {fit.kind} fit. Give one saved by resolvent curves.")
    transform = origin.get("transform", source.transform)
    if source.transform not in (None, transform):
        raise DataError(f"{path} was not made with --transform {source.transform}. Leave it out.")
    shape = partial(
        like_before, columns=origin.get("columns", ()), exog=exog or origin.get("exog", ())
    )
    return run(fit.update, shape, replace(source, transform=transform), output)
