from itertools import pairwise

import numpy as np
import pytest

from resolvent.core.plotting import Panel, arrange, name_ticks, offscreen

CLOCK = [f"{minute // 60:02}:{minute % 60:02}" for minute in range(0, 1440, 30)]


@pytest.mark.parametrize("width", [3.8, 4.5, 11])
@pytest.mark.parametrize(
    ("places", "names"),
    [
        (np.arange(48), CLOCK),
        (np.arange(9), [f"2024-01-{day:02}" for day in range(1, 10)]),
        ([3, 6, 12, 60, 84, 120], ["3M", "6M", "1Y", "5Y", "7Y", "10Y"]),
    ],
)
def test_named_ticks_never_overlap(places, names, width):
    def draw(ax):
        ax.plot(places, places)
        name_ticks(ax.xaxis, places, names)

    with offscreen():
        figure = arrange([Panel("", draw)])
    figure.set_figwidth(width)
    figure.draw_without_rendering()
    labels = figure.axes[0].get_xticklabels()
    boxes = [label.get_window_extent() for label in labels]
    assert len(boxes) > 1
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))
    named = dict(zip(places, names, strict=True))
    assert all(label.get_text() == named[label.get_position()[0]] for label in labels)
