"""Pictures of a fit and of a backtest."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...core.estimate import Estimate
from ...core.plotting import BLUE, GREY, INK, PALETTE, RED, literal, new_figure, positions
from ...core.types import FloatArray, IntArray
from ...core.words import counted, percent
from ..data.table import Table
from ..estimation.forecaster import Forecaster
from .summary import steps_ahead

if TYPE_CHECKING:
    from ..backtest import Backtest
    from ..fit import CurveFit

_CURVES_SHOWN = 7
_MOST_PIXELS = 200  # along each side of the kernel
_EIGENFUNCTIONS = 3


def plot_forecast(fit: CurveFit, forecaster: Forecaster, table: Table, level: float) -> Figure:
    """The first whole curve ahead among the latest ones, and all of them end to end."""
    steps = steps_ahead(forecaster, table)
    table = table.extended(table.stop + steps)
    seen_too = table.stop + bool(table.seen.size)
    values = table.ignoring(forecaster.wild_until(table, seen_too)).trusted(0, len(table))
    figure, axes = new_figure(2, 1, size=(9, 6.8))
    close, running = axes[:, 0]
    recent = np.arange(max(table.stop - _CURVES_SHOWN, 0), table.stop)
    x, noun = _along_points(close, table), table.clock.noun
    close.plot(x, values[recent[:-1]].T, color=GREY, linewidth=0.7, alpha=0.6)
    close.plot(x, values[recent[-1]], color=INK, linewidth=1.2, label=f"the last {noun}")
    close.set_title(f"The last {counted(len(recent), noun)}", loc="left")
    rows = np.arange(recent[0], table.stop + steps)
    along = _end_to_end(running, table, rows)
    running.plot(
        _joined(along, table),
        _joined(values[rows], table),
        color=INK,
        linewidth=1.2,
        zorder=3,
    )
    if steps:
        bands = [fit.forecast(steps, level=level, simultaneous=whole) for whole in (False, True)]
        step = int(bool(table.seen.size) and steps > 1)
        _draw_bands(close, x, bands[0][step], bands[1][step])
        name = literal(bands[0].axes["curve"][step])
        close.set_title(
            f"Forecast for {name}, beside the last {counted(len(recent), noun)}", loc="left"
        )
        for ahead in range(steps):
            _draw_bands(running, along[len(recent) + ahead], bands[0][ahead], bands[1][ahead])
    close.legend(frameon=False, ncols=4, loc="upper center", bbox_to_anchor=(0.5, -0.1))
    for ax in (close, running):
        ax.set_ylabel(literal(table.name))
    return figure


def plot_operator(
    forecaster: Forecaster, table: Table, eigenfunctions: FloatArray, eigenvalues: FloatArray
) -> Figure:
    """The kernel at the first lag as a map, and the curves' main shapes."""
    figure, axes = new_figure(1, 2, size=(10, 4))
    image, shapes = axes[0]
    grid, lag = table.grid, forecaster.design.lags[0]
    shown = np.argsort(grid.positions)[:: -(-len(grid) // _MOST_PIXELS)]
    pulses = (shown[:, None] == np.arange(len(grid))).astype(float)
    unit = forecaster.scaling.unit
    kernel = (forecaster.respond(lag, pulses / unit) * unit)[:, shown].T / grid.weights[shown]
    # A point's effect on itself, and the last point's, would otherwise use up all the colours.
    limit = np.quantile(np.abs(kernel), 0.95) or np.abs(kernel).max() or 1.0
    mesh = image.imshow(
        kernel, origin="lower", cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto"
    )
    figure.colorbar(mesh, ax=image, extend="both")
    ticks = np.arange(0, len(shown), -(-len(shown) // 6))
    for axis in (image.xaxis, image.yaxis):
        axis.set_ticks(ticks, [literal(name) for name in grid.labels[shown[ticks]]])
    image.set(xlabel=f"point of the curve {lag} back", ylabel="point forecast")
    image.set_title("Kernel of ρ", loc="left")
    x = _along_points(shapes, table, most=6)
    for function, value in zip(eigenfunctions[:_EIGENFUNCTIONS], eigenvalues, strict=False):
        shapes.plot(x, function, label=f"{value / (eigenvalues.sum() or 1):.0%} of the variance")
    shapes.axhline(0, color=GREY, linewidth=0.6)
    shapes.set_title("Main shapes of variation", loc="left")
    if len(eigenvalues):
        shapes.legend(frameon=False)
    return figure


def plot_backtest(test: Backtest, table: Table, level: float) -> Figure:
    """The latest forecasts over what happened; below, the error and coverage at each point."""
    figure, axes = new_figure(2, 2, size=(10, 6.8))
    layout = axes[0, 0].get_gridspec()
    for ax in axes[0]:
        ax.remove()
    running, (errors, held) = figure.add_subplot(layout[0, :]), axes[1]
    running.spines[["top", "right"]].set_visible(False)
    band, count = test.band(level=level), min(len(test.actual), 2 * _CURVES_SHOWN)
    rows, values = np.arange(table.stop - count, table.stop), table.trusted(0, table.stop)
    along = _end_to_end(running, table, rows)
    for index, x in enumerate(along):
        _draw_bands(running, x, band[len(test.actual) - count + index], None)
    running.plot(_joined(along, table), _joined(values[rows], table), color=INK, linewidth=1)
    running.set_title(
        f"The last {count} forecasts with their {percent(level)} bands, and what happened (black)",
        loc="left",
    )
    running.set_ylabel(literal(table.name))
    scores = test.by_point(level=level).set_index("point").reindex(table.grid.labels)
    x = _along_points(errors, table, most=6)
    errors.plot(x, scores["rmse"], color=BLUE, linewidth=2, label="forecast")
    for name, colour in zip(test.baselines, PALETTE[1:], strict=False):
        errors.plot(x, scores[name], color=colour, linewidth=1, label=name)
    errors.set_ylim(bottom=0)
    errors.set_title("RMSE", loc="left")
    errors.legend(frameon=False, fontsize="small")
    held.plot(_along_points(held, table, most=6), scores["coverage"], color=BLUE, linewidth=2)
    held.axhline(level, color=RED, linewidth=1, linestyle="--")
    held.set_ylim(min(level - 0.15, scores["coverage"].min() - 0.02), 1.005)
    held.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    held.locator_params(axis="y", steps=[1, 2, 5, 10])
    held.set_title("Share inside the band", loc="left")
    return figure


def _draw_bands(ax: Axes, x: FloatArray, band: Estimate, whole: Estimate | None) -> None:
    if whole is not None:
        text = f"{percent(whole.level)} for the whole curve"
        ax.fill_between(
            x, whole.lower, whole.upper, color=BLUE, alpha=0.12, linewidth=0, label=text
        )
    text = f"{percent(band.level)} at each point"
    ax.fill_between(x, band.lower, band.upper, color=BLUE, alpha=0.25, linewidth=0, label=text)
    ax.plot(x, band.value, color=BLUE, linewidth=1.8, label="forecast")


def _along_points(ax: Axes, table: Table, most: int = 12) -> FloatArray:
    """Each point's place on the x axis, whose ticks are set to the points' labels."""
    grid = table.grid
    if grid.labels.dtype.kind in "iuf" and np.array_equal(grid.labels, grid.positions):
        return np.asarray(positions(ax, grid.labels))
    shown = slice(None, None, -(-len(grid) // most))
    ax.set_xticks(grid.positions[shown], [literal(name) for name in grid.labels[shown]])
    return grid.positions


def _end_to_end(ax: Axes, table: Table, rows: IntArray) -> FloatArray:
    """The place of each point of `rows` when they are laid side by side."""
    places = table.grid.positions - table.grid.positions.min()
    places = places / places.max() * (1 - 1 / max(len(places), 8))
    shown = rows[:: -(-len(rows) // 8)]
    ax.set_xticks(shown, [literal(name) for name in table.names(shown)])
    return np.asarray(rows[:, None] + places)


def _joined(curves: FloatArray, table: Table) -> FloatArray:
    """Curves as one line, which is broken between them unless they are cut from one series."""
    gap = np.full((len(curves), int(not table.clock.cuts)), np.nan)
    return np.hstack([curves, gap]).ravel()
