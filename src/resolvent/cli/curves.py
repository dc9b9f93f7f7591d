"""`resolvent curves`"""

import os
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


def _listed(kind: type) -> Callable[[str], Any]:
    """For an option that takes numbers parted by commas."""

    def read(text: str) -> list[Any]:
        return [kind(part) for part in text.replace(",", " ").split()] or [kind(text)]

    return read


@click.command()
@option("--period", type=count_or_text, metavar="LENGTH", help="1D, 1W, 1Y or a number of rows.")
@click.option("--exog", metavar="NAME", multiple=True, help="A covariate's column; repeatable.")
@click.option(
    "--past-exog", metavar="NAME", multiple=True, help="One known only up to now; repeatable."
)
@option("--holidays", metavar="REGION", help="Such as DE or AU-SA; or dates, parted by commas.")
@option("--scale", metavar="NAME", help="auto, linear, sqrt, log or asinh.")
@option("--like", metavar="SAVED", help="A saved fit, or a folder of them, to borrow from.")
@option("--quantiles", type=_listed(float), metavar="P,P", help="Such as 0.1,0.5,0.9.")
@option("--stamps", metavar="SIDE", help="start or end: which side of its interval a time marks.")
@option(
    "--steps",
    type=_listed(int),
    metavar="N",
    help="Curves ahead; a backtest takes several, as 1,7.",
)
@option("--backtest", type=int, metavar="N", help="Forecast each of the last N curves instead.")
@option("--issued", metavar="HH:MM", help="With --backtest: the hour of issue, on the day before.")
@option("--update", metavar="SAVED_FIT", help="Add FILE's rows to this fit, or to this folder.")
@option(
    "--regions", metavar="NAME", help="With --by: a column of regions, each of which is summed."
)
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
    past_exog: tuple[str, ...],
    quantiles: list[float] | None,
    steps: list[int] | None,
    backtest: int | None,
    update: str | None,
    regions: str | None,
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
    if steps and len(steps) > 1 and backtest is None:
        raise click.UsageError("Only a backtest takes several --steps. Give the furthest.")
    is_fleet = bool(update and (source.by or os.path.isdir(update)))
    if (steps or quantiles) and output.save and source.by and not update:
        raise click.UsageError(
            "Saved fits do not keep --steps or --quantiles. With --by, give those with --update."
        )
    if not (source.by or is_fleet) and (regions or source.scheduler):
        name = "regions" if regions else "scheduler"
        raise click.UsageError(f"--{name} needs --by, the column that names the series.")
    kept = options | {"backtest": backtest} | ({"like": None} if is_fleet else {})
    given = [name for name, one in kept.items() if one is not None]
    if update and given:
        raise click.UsageError(f"--update keeps the saved fit's settings. Leave out --{given[0]}.")

    ahead: dict[str, Any] = {
        "steps": steps[0] if steps and len(steps) == 1 else steps,
        "quantiles": quantiles,
    }
    if update and is_fleet:
        from .morning import morning

        like = _calendar_and_prior(None, options["like"])["like"]
        return morning(update, source, output, regions=regions, like=like, **ahead)
    if update:
        from .update import update as add_rows

        return add_rows(update, source, output, exog + past_exog, **ahead)

    from ..curves import backtest_curves, fit_curves
    from .run import run
    from .shapes import curve_table

    options |= _calendar_and_prior(options["holidays"], options["like"])
    shape = partial(curve_table, exog=exog, past=past_exog, long=options["period"] is not None)
    if backtest is not None:
        return run(
            backtest_curves, shape, source, output, regions, last=backtest, **ahead, **options
        )
    return run(_ahead(fit_curves, ahead), shape, source, output, regions, **options)


def _calendar_and_prior(holidays: str | None, like: str | None) -> dict[str, Any]:
    """Checked once, so that a mistake is not a failure of every series."""
    from ..curves import prior_of
    from ..curves.data.calendar import check_holidays
    from ..io.loading import load

    dates = holidays.split(",") if holidays and "," in holidays else holidays
    return {"holidays": check_holidays(dates), "like": like and prior_of(load(like))}


def _ahead(function: Callable[..., "CurveFit"], ahead: dict[str, Any]) -> Callable[..., "CurveFit"]:
    if all(one is None for one in ahead.values()):
        return function
    return wraps(function)(lambda *data, **options: function(*data, **options).ahead(**ahead))
