"""A picture of any estimate."""

from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .errors import DataError
from .estimate import Estimate
from .plotting import PALETTE, draw_band, literal, new_figure, positions

_MOST_CURVES = 64


def plot_estimate(estimate: Estimate, ax: Axes | None) -> Figure:
    """One curve along the longest axis for each entry of the others; a single value is a bar."""
    along = int(np.argmax(estimate.shape)) if estimate.shape else 0
    others = {name: labels for i, (name, labels) in enumerate(estimate.axes.items()) if i != along}
    entries = list(np.ndindex(*map(len, others.values())))
    if len(entries) > _MOST_CURVES:
        raise DataError(
            f"This estimate holds {len(entries):,} curves, too many for one picture. "
            "Pick some by position first, as in estimate[:, 0, 1, 0].plot()."
        )
    if ax is None:
        ax = new_figure()[1][0, 0]
    ax.set_ylabel(literal(estimate.name))
    if max(estimate.shape, default=1) == 1:
        ax.vlines(0, estimate.lower, estimate.upper)
        ax.plot(0, np.ravel(estimate.value), "o")
        ax.set_xticks([])
        return cast(Figure, ax.figure)
    name = list(estimate.axes)[along]
    x = positions(ax, estimate.axes[name])
    for count, entry in enumerate(entries):
        pairs = zip(others.items(), entry, strict=True)
        label = ", ".join(f"{axis} {literal(labels[i])}" for (axis, labels), i in pairs)
        curve = estimate[(*entry[:along], slice(None), *entry[along:])]
        draw_band(ax, x, curve, colour=PALETTE[count % len(PALETTE)], label=label)
    ax.set_xlabel(literal(name))
    if 1 < len(entries) <= len(PALETTE):
        ax.legend(frameon=False)
    return cast(Figure, ax.figure)
