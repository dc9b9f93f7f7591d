"""`resolvent curves`"""

from collections.abc import Callable
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from ..curves import CurveFit


@click.command()
@option("--period", type=count_or_text, metavar="LENGTH", help="1D, 1W, 1Y or a number of rows.")
@click.option("--exog", metavar="NAME", multiple=True, help="A covariate's column; repeatable.")
@option("--stamps", metavar="SIDE", help="start or end: which side of its interval a time marks.")
@option("--steps", type=int, metavar="N", help="How many curves ahead to forecast.")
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
    steps: int | None,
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
    if backtest is not None and output.save:
        raise click.UsageError("A backtest cannot be saved. Use --out or --json for its figures.")
    if steps is not None and output.save and source.by:
        raise click.UsageError("Saved fits do not keep --steps. With --by, leave one of them out.")
    if update and (source.by or source.scheduler):
        raise click.UsageError(
            "--update takes one saved fit, so it cannot go with --by. Fit the whole record again."
        )
    given = [name for name, one in (options | {"backtest": backtest}).items() if one is not None]
    if update and given:
        raise click.UsageError(f"--update keeps the saved fit's settings. Leave out --{given[0]}.")

    if update:
        from .update import update as add_rows

        return add_rows(update, source, output, exog, steps)

    from ..curves import backtest_curves, fit_curves
    from .run import run
    from .shapes import curve_table

    shape = partial(curve_table, exog=exog, long=options["period"] is not None)
    if backtest is not None:
        return run(backtest_curves, shape, source, output, last=backtest, steps=steps, **options)
    return run(_ahead(fit_curves, steps), shape, source, output, **options)


def _ahead(function: Callable[..., "CurveFit"], steps: int | None) -> Callable[..., "CurveFit"]:
    if steps is None:
        return function
    return wraps(function)(lambda *data, **options: function(*data, **options).ahead(steps))
