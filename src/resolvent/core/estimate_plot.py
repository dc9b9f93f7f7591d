"""A picture of any estimate."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from .errors import DataError
from .estimate import Estimate
from .plotting import PALETTE, Panel, draw_band, literal, positions

_MOST_CURVES = 64


def estimate_panel(estimate: Estimate) -> Panel:
    """One curve along the longest axis for each entry of the others; a single value is a bar."""
    longest = max(estimate.shape, default=1)
    if (curves := np.size(estimate.value) // longest) > _MOST_CURVES:
        raise DataError(
            f"This estimate holds {curves:,} curves, too many for one picture. "
            "Pick some by position first, as in estimate[:, 0, 1, 0].plot()."
        )
    draw = partial(_draw_bar if longest == 1 else _draw_curves, estimate)
    return Panel(estimate.name, draw, wide=longest > 1, height=3.7)


def _draw_bar(estimate: Estimate, ax: Axes) -> None:
    ax.vlines(0, estimate.lower, estimate.upper)
    ax.plot(0, np.ravel(estimate.value), "o")
    ax.set(xticks=[], ylabel=literal(estimate.name))


def _draw_curves(estimate: Estimate, ax: Axes) -> None:
    along = int(np.argmax(estimate.shape))
    others = dict(estimate.axes)
    name = list(others)[along]
    x = positions(ax, others.pop(name))
    entries = list(np.ndindex(*map(len, others.values())))
    for count, entry in enumerate(entries):
        pairs = zip(others.items(), entry, strict=True)
        label = ", ".join(f"{axis} {literal(labels[i])}" for (axis, labels), i in pairs)
        curve = estimate[(*entry[:along], slice(None), *entry[along:])]
        draw_band(ax, x, curve, colour=PALETTE[count % len(PALETTE)], label=label)
    ax.set(xlabel=literal(name), ylabel=literal(estimate.name))
    if 1 < len(entries) <= len(PALETTE):
        ax.legend(frameon=False)
