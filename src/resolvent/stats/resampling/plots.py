"""Pictures of a bootstrap's result."""

from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...core.estimate import Estimate
from ...core.plotting import BLUE, INK, SKY, literal, new_figure
from ...core.words import interval, listed, percent
from .result import BootstrapEstimate

_BINS = 60
_MOST_BARS = 40


def plot_bootstrap(estimate: BootstrapEstimate, ax: Axes | None) -> Figure:
    """A histogram of the replicates for one number, and a bar for each entry of several."""
    entries = np.size(estimate.value)
    if entries > _MOST_BARS and len(estimate.shape) == 1:
        return Estimate.plot(estimate, ax)
    if ax is None:
        ax = new_figure(size=(6.7, max(3.7, 0.25 * min(entries, _MOST_BARS))))[1][0, 0]
    (_draw_bars if estimate.shape else _draw_histogram)(ax, estimate)
    subject = estimate.account.subject
    ax.set_xlabel(literal(f"{estimate.name} of {subject}" if subject else estimate.name))
    return cast(Figure, ax.figure)


def _draw_histogram(ax: Axes, estimate: BootstrapEstimate) -> None:
    low, high = np.quantile(estimate.replicates, [0.0005, 0.9995])
    edges = np.unique(np.linspace(low, high, _BINS + 1))
    if len(edges) > 1:
        ax.stairs(
            *np.histogram(estimate.replicates, edges), fill=True, color=SKY, label="resamples"
        )
    label = f"{percent(estimate.level)} interval"
    ax.axvspan(estimate.lower, estimate.upper, color=BLUE, alpha=0.15, linewidth=0, label=label)
    ax.axvline(estimate.value, color=INK, label="estimate")
    ax.set_title(interval(estimate.value, estimate.lower, estimate.upper), loc="left")
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)
    ax.legend(frameon=False)


def _draw_bars(ax: Axes, estimate: BootstrapEstimate) -> None:
    frame = estimate.to_frame().head(_MOST_BARS)
    places = np.arange(len(frame))
    names = frame[list(estimate.axes)].itertuples(index=False)
    ax.hlines(places, frame["lower"], frame["upper"], color=BLUE, linewidth=2)
    ax.plot(frame["value"], places, "o", color=INK)
    ax.set_yticks(places, [literal(listed(name)) for name in names])
    ax.set_ylim(len(frame) - 0.5, -0.5)
    ax.set_title(f"{percent(estimate.level)} intervals", loc="left")
