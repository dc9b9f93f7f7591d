"""The look of every picture. Import this module where a picture is made: Matplotlib is slow."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from .estimate import Estimate
from .words import label as label_text

# Okabe and Ito's colours, which the colour-blind can tell apart.
BLUE, RED, SKY = "#0072B2", "#D55E00", "#56B4E9"
PALETTE = (BLUE, RED, "#009E73", "#E69F00", "#CC79A7", SKY)
GREY, INK = "#8A8A8A", "#222222"

_offscreen = ContextVar("offscreen", default=False)


@contextmanager
def offscreen() -> Iterator[None]:
    """Inside this block figures are for a page: pyplot never sees them, and no window opens."""
    token = _offscreen.set(True)
    try:
        yield
    finally:
        _offscreen.reset(token)


def new_figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] | None = None, **grid: Any
) -> tuple[Figure, Any]:
    """A figure and a (rows, columns) array of styled axes; `grid` goes to `Figure.subplots`."""
    size = size or (min(3.5 + 3.2 * columns, 11), 0.8 + 2.9 * rows)
    if _offscreen.get():
        figure = Figure(figsize=size, layout="constrained")
    else:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=size, layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **grid)
    for ax in axes.flat:
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_prop_cycle(color=PALETTE)
    return figure, axes


def literal(name: object) -> str:
    """A user's name as Matplotlib must be given it: `$` is not maths, and `_x` is not hidden."""
    text = label_text(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def positions(ax: Axes, labels: Any) -> Any:
    """Where `labels` go on the x axis of `ax`, whose ticks are set to suit them."""
    index = pd.Index(labels)
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if isinstance(index, pd.DatetimeIndex):
        locator = AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        return index.tz_localize(None).to_numpy()
    if index.dtype.kind in "iuf":
        return index.to_numpy()
    shown = np.arange(0, len(index), -(-len(index) // 12))
    ax.set_xticks(shown, [literal(name) for name in index[shown]])
    return np.arange(len(index))


def draw_band(
    ax: Axes, x: Any, estimate: Estimate, *, colour: str = BLUE, label: str | None = None
) -> None:
    """A line with its shaded band."""
    ax.fill_between(x, estimate.lower, estimate.upper, color=colour, alpha=0.22, linewidth=0)
    ax.plot(x, estimate.value, color=colour, linewidth=1.8, label=label)
