"""The look of every picture. Import this module where a picture is made: Matplotlib is slow."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, Locator
from numpy.typing import ArrayLike

from .errors import DataError
from .estimate import Estimate
from .words import label as label_text

# Okabe and Ito's colours, which the colour-blind can tell apart.
BLUE, RED, SKY = "#0072B2", "#D55E00", "#56B4E9"
PALETTE = (BLUE, RED, "#009E73", "#E69F00", "#CC79A7", SKY)
GREY, INK = "#8A8A8A", "#222222"

# Widths in inches. A narrow panel's letters can still be read when it fills a phone's screen.
NARROW, WIDE, _WIDEST = 4.5, 9.0, 11.5
_MOST_COLUMNS = 3
_LETTER_INCHES, _LONGEST_TICK = 0.09, 16

_offscreen = ContextVar("offscreen", default=False)


@contextmanager
def offscreen() -> Iterator[None]:
    """Inside this block figures are for a page: pyplot never sees them, and no window opens."""
    token = _offscreen.set(True)
    try:
        yield
    finally:
        _offscreen.reset(token)


@dataclass(frozen=True, eq=False)
class Panel:
    """One picture on one pair of axes, which can stand alone or beside others.

    Attributes:
        caption: How to read it, for a page.
        draw: Draws it on the axes given.
        wide: Whether it takes a whole row.
        height: In inches.
        detail: Whether it is only for the page, and left out of `plot()`.
    """

    caption: str
    draw: Callable[[Axes], None]
    _: KW_ONLY
    wide: bool = False
    height: float = 3.3
    detail: bool = False


def arrange(panels: Sequence[Panel]) -> Figure:
    """One figure: a row for each wide panel, and below them the others side by side."""
    if not panels:
        raise DataError("There is nothing to draw: no series has a fit. See its failures.")
    narrow = [panel for panel in panels if not panel.wide]
    columns = 2 if len(narrow) == 4 else min(max(len(narrow), 1), _MOST_COLUMNS)
    rows = [[panel] for panel in panels if panel.wide]
    width = max(WIDE * bool(rows), min(NARROW * columns, _WIDEST))
    rows += [narrow[start : start + columns] for start in range(0, len(narrow), columns)]
    heights = [max(panel.height for panel in row) for row in rows]
    figure = _new_figure(width, sum(heights))
    grid = figure.add_gridspec(len(rows), columns, height_ratios=heights)
    for row, row_panels in enumerate(rows):
        for column, panel in enumerate(row_panels):
            panel.draw(
                _styled(figure.add_subplot(grid[row, slice(None) if panel.wide else column]))
            )
    return figure


def draw_alone(panel: Panel, ax: Axes | None) -> Figure:
    """`panel` on the user's own axes, or else in a new figure."""
    if ax is None:
        return arrange([panel])
    panel.draw(ax)
    return cast(Figure, ax.figure)


def _new_figure(*size: float) -> Figure:
    options: dict[str, Any] = {"figsize": size, "layout": "constrained"}
    if _offscreen.get():
        return Figure(**options)
    from matplotlib import pyplot

    return pyplot.figure(**options)


def _styled(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_prop_cycle(color=PALETTE)
    return ax


def set_title(ax: Axes, text: str) -> None:
    """A title that wraps where the picture is narrow."""
    ax.set_title(text, loc="left", fontsize=11, wrap=True)


def legend_below(ax: Axes) -> None:
    """A key under the axes, where it hides no data; a label given twice shows once."""
    keys = {label: handle for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    ax.legend(
        keys.values(),
        keys,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=3.4 if ax.get_xlabel() else 2.0,
        ncols=2,
        fontsize=9,
        frameon=False,
    )


def name_ticks(axis: Axis, places: ArrayLike, names: Iterable[object]) -> None:
    """Ticks with `names` at `places`: as many as fit, at whatever size the picture is drawn."""
    texts = dict(zip(np.asarray(places, dtype=float), names, strict=True))
    axis.set_major_formatter(FuncFormatter(lambda x, _: literal(_short(texts.get(x, "")))))
    axis.set_major_locator(_RoomyTicks(texts))


def _short(name: object) -> str:
    text = label_text(name)
    return text if len(text) <= _LONGEST_TICK else text[: _LONGEST_TICK - 1] + "…"


class _RoomyTicks(Locator):
    def __init__(self, names: Mapping[float, object]) -> None:
        self._places = np.sort(list(names))
        some = list(names.values())[:: len(names) // 20 + 1]
        self._letters = max(len(_short(name)) for name in some)

    def __call__(self) -> Sequence[float]:
        axis = cast(Axis, self.axis)
        along_x, box = axis is axis.axes.xaxis, axis.axes.bbox
        inches = (box.width if along_x else box.height) / axis.axes.figure.dpi
        need = _LETTER_INCHES * (self._letters + 2 if along_x else 3)
        apart = abs(np.diff(axis.get_view_interval())[0]) * need / inches
        steps = np.arange(1, len(self._places) + 1)
        roomy = (s for s in steps if np.diff(self._places[::s]).min(initial=np.inf) >= apart)
        least = next(roomy)
        # A step that divides the count gives round labels, such as 06:00 rather than 04:30.
        step = next((s for s in steps[least - 1 : 2 * least] if len(steps) % s == 0), least)
        return list(self._places[::step])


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
        locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        return index.tz_localize(None).to_numpy()
    if index.dtype.kind in "iuf":
        return index.to_numpy()
    name_ticks(ax.xaxis, np.arange(len(index)), index)
    return np.arange(len(index))


def draw_band(
    ax: Axes, x: Any, estimate: Estimate, *, colour: str = BLUE, label: str | None = None
) -> None:
    """A line with its shaded band."""
    ax.fill_between(x, estimate.lower, estimate.upper, color=colour, alpha=0.22, linewidth=0)
    ax.plot(x, estimate.value, color=colour, linewidth=1.8, label=label)


def draw_bars(ax: Axes, names: Iterable[object], intervals: pd.DataFrame) -> None:
    """A named bar for each row of `value`, `lower` and `upper`, from the top down."""
    places = np.arange(len(intervals))
    ax.hlines(places, intervals["lower"], intervals["upper"], color=BLUE, linewidth=2)
    ax.plot(intervals["value"], places, "o", color=INK)
    ax.set_yticks(places, [literal(name) for name in names])
    ax.set_ylim(len(places) - 0.5, -0.5)
