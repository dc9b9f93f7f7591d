"""Pictures of many series, side by side."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from ..core.estimate import Estimate
from ..core.fit import Result
from ..core.plotting import Panel, draw_bars, literal, set_title
from ..core.words import percent
from .result import SHOWN

_MOST_BARS = 40


def batch_panels(first: Callable[[int], dict[str, Any]], by: str, level: float) -> list[Panel]:
    """One bar for each series if their results are single numbers, and else one panel each."""
    fits = {key: fit for key, fit in first(SHOWN).items() if isinstance(fit, Result)}
    if fits and all(isinstance(fit, Estimate) and not fit.shape for fit in fits.values()):
        fits = first(_MOST_BARS)
        caption = f"The estimate for each {by}, with its {percent(level)} interval."
        draw = partial(_draw_intervals, fits, level)
        return [Panel(caption, draw, wide=True, height=1.2 + 0.25 * len(fits))]
    leading = {key: fit.panels(level=level)[0] for key, fit in fits.items()}
    return [
        Panel(
            f"{key}. {panel.caption}",
            partial(_draw_named, key, panel),
            height=min(panel.height, 4.0),
        )
        for key, panel in leading.items()
    ]


def _draw_intervals(fits: dict[str, Result], level: float, ax: Axes) -> None:
    intervals = pd.concat([fit.to_frame(level=level) for fit in fits.values()])
    draw_bars(ax, fits, intervals)
    ax.set_xlabel(literal(intervals["statistic"].iloc[0]))


def _draw_named(key: str, panel: Panel, ax: Axes) -> None:
    panel.draw(ax)
    set_title(ax, f"{literal(key)}: {ax.get_title(loc='left')}")
