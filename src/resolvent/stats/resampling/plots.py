"""Pictures of a bootstrap's result."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from ...core.estimate_plot import estimate_panel
from ...core.plotting import BLUE, INK, SKY, Panel, draw_bars, legend_below, literal, set_title
from ...core.words import interval, listed, percent
from .result import BootstrapEstimate

_BINS = 60
_MOST_BARS = 40


def bootstrap_panel(estimate: BootstrapEstimate) -> Panel:
    """A histogram of the replicates for one number, and a bar for each entry of several."""
    entries = np.size(estimate.value)
    if entries > _MOST_BARS and len(estimate.shape) == 1:
        return estimate_panel(estimate)
    if estimate.shape:
        height = max(3.3, 0.25 * min(entries, _MOST_BARS))
        caption = "Each estimate, with its interval."
        return Panel(caption, partial(_draw_entries, estimate), wide=True, height=height)
    return Panel("The statistic in each resample.", partial(_draw_histogram, estimate), wide=True)


def _subject(estimate: BootstrapEstimate) -> str:
    subject = estimate.account.subject
    return literal(f"{estimate.name} of {subject}" if subject else estimate.name)


def _draw_histogram(estimate: BootstrapEstimate, ax: Axes) -> None:
    low, high = np.quantile(estimate.replicates, [0.0005, 0.9995])
    edges = np.unique(np.linspace(low, high, _BINS + 1))
    if len(edges) > 1:
        ax.stairs(
            *np.histogram(estimate.replicates, edges), fill=True, color=SKY, label="resamples"
        )
    label = f"{percent(estimate.level)} interval"
    ax.axvspan(estimate.lower, estimate.upper, color=BLUE, alpha=0.15, linewidth=0, label=label)
    ax.axvline(estimate.value, color=INK, label="estimate")
    set_title(ax, interval(estimate.value, estimate.lower, estimate.upper))
    ax.set(xlabel=_subject(estimate), yticks=[])
    ax.spines["left"].set_visible(False)
    legend_below(ax)


def _draw_entries(estimate: BootstrapEstimate, ax: Axes) -> None:
    frame = estimate.to_frame().head(_MOST_BARS)
    draw_bars(ax, map(listed, frame[list(estimate.axes)].itertuples(index=False)), frame)
    ax.set_xlabel(_subject(estimate))
    set_title(ax, f"{percent(estimate.level)} intervals")
