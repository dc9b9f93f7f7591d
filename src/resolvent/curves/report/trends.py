"""Curves such as mortality or yields, whose points are followed through time."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...core.estimate import Estimate
from ...core.types import IntArray
from ...core.words import interval, label, number
from ..data.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS_FOLLOWED, _MOST_ROWS = 5, 10
_WANDERING = 0.85  # the correlation of a curve with the one before
_PARTS_OF_A_DAY = (24, 48, 96, 144, 288)


def follows_points(table: Table) -> bool:
    """Whether a peak and a total mean nothing: the points are not times, and each curve wanders."""
    daily = table.clock.days_apart in (0, 1) and len(table.grid) in _PARTS_OF_A_DAY
    if table.clock.cuts or table.grid.is_time or daily:
        return False
    trusted = table.trusted(0, table.stop)
    values = pd.DataFrame(trusted / np.nanmax(np.abs(trusted)))
    return bool(values.diff().pow(2).mean().sum() < 2 * (1 - _WANDERING) * values.var().sum())


def followed(table: Table) -> IntArray:
    """A few points, from one end of the curve to the other."""
    ranks = np.linspace(0, len(table.grid) - 1, _POINTS_FOLLOWED).round().astype(int)
    return np.asarray(np.argsort(table.grid.positions)[np.unique(ranks)])


def findings(table: Table, forecast: Estimate) -> list[str]:
    """Where the curve will be at the last step, beside where it is."""
    now = pd.DataFrame(table.trusted(0, table.stop)).ffill().to_numpy()[-1]
    last, then = forecast[-1], label(forecast.axes["curve"][-1])
    change = float((last.value - now) @ table.grid.weights)
    return [
        f"From {label(table.names([table.stop - 1])[0])} to {then}, the curve is expected to "
        f"{'fall' if change < 0 else 'rise'} by {number(abs(change))} on average.",
        *(
            f"At {label(table.grid.labels[point])}: from {number(now[point])} to "
            f"{interval(last.value[point], last.lower[point], last.upper[point])}."
            for point in followed(table)
        ),
    ]


def through_time(table: Table, forecast: Estimate) -> pd.DataFrame:
    """A column for each followed point, and a row for some of the curves ahead."""
    steps = np.arange(forecast.shape[0])[:: -1 - (forecast.shape[0] - 1) // _MOST_ROWS][::-1]
    columns = {
        f"at {label(table.grid.labels[point])}": list(
            map(
                interval, *(getattr(forecast, x)[steps, point] for x in ("value", "lower", "upper"))
            )
        )
        for point in followed(table)
    }
    return pd.DataFrame({"curve": forecast.axes["curve"][steps], **columns})


def draw_through_time(table: Table, band: Estimate, first: int, ax: Axes) -> None:
    """The record of each followed point, and its `band` from the row `first` on."""
    from ...core.plotting import PALETTE, legend_below, literal, name_ticks, set_title

    values, rows = table.trusted(0, table.stop), first + np.arange(band.shape[0])
    for point, colour in zip(followed(table), PALETTE, strict=False):
        ax.plot(
            values[:, point], color=colour, label=literal(f"at {label(table.grid.labels[point])}")
        )
        ends = band.lower[:, point], band.upper[:, point]
        if len(rows) > 1:
            ax.fill_between(rows, *ends, color=colour, alpha=0.2, linewidth=0)
        else:
            ax.vlines(rows, *ends, color=colour, alpha=0.4, linewidth=4)
        ax.plot(
            rows, band.value[:, point], color=colour, linestyle="--", marker="." * (len(rows) < 3)
        )
    every = np.arange(max(rows[-1] + 1, table.stop))
    name_ticks(ax.xaxis, every, table.names(every))
    ax.set_ylabel(literal(table.name))
    set_title(ax, "Some points through time")
    legend_below(ax)
