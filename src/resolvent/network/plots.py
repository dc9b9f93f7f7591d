"""Pictures of a fitted network."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from numpy.typing import ArrayLike

from ..core.estimate import Estimate
from ..core.plotting import BLUE, GREY, INK, RED, draw_band, literal, new_figure, positions
from ..core.words import percent
from .answers.laws import position
from .summary import MOST_CONNECTED_SERIES, course, ranked

if TYPE_CHECKING:
    from .fit import NetworkFit

COLOURS = {"constant": BLUE, "varying": RED}
# Past these, arrows on a circle cannot be followed and a matrix reads better.
MOST_NODES, MOST_ARROWS = 20, 60
MOST_NAMED_TICKS = 70
LINKS_SHOWN = 6


def plot_overview(fit: NetworkFit, level: float) -> Figure:
    """The directed graph, and the course of its leading links."""
    edges = ranked(fit.edges())
    shown = edges.sort_values("kind", ascending=False, kind="stable")[:LINKS_SHOWN]
    caption = "Coefficients over time"
    coefficients = fit.coefficients(level=level)
    if shown.empty:
        shown, caption = _candidates(fit, coefficients), "The nearest to being links"
    if shown.empty:
        return plot_graph(fit, 0.05, directed=True)
    rows = min(len(shown), 3)
    columns = -(-len(shown) // rows)
    ratios = [1.7 if columns == 2 else 1.1] + [1] * columns
    figure, axes = new_figure(rows, 1 + columns, size=(11.5, 5.6), width_ratios=ratios)
    grid = axes[0, 0].get_gridspec()
    for ax in [*axes[:, 0], *axes[:, 1:].T.flat[len(shown) :]]:
        ax.remove()
    _draw_graph(figure.add_subplot(grid[:, 0]), fit, edges, directed=True)
    for ax, edge in zip(axes[:, 1:].T.flat, shown.itertuples(), strict=False):
        _draw_course(ax, course(fit, coefficients, edge), COLOURS.get(str(edge.kind), GREY))
        ax.axhline(0, color=GREY, linewidth=0.8)
        title = f"source {literal(edge.source)} → target {literal(edge.target)}"
        ax.set_title(title, fontsize=9, wrap=True)
        ax.set_ylabel(f"lag {edge.lag}", fontsize=9)
        ax.tick_params(labelsize=8)
    figure.supxlabel(f"{caption}, with {percent(level)} bands", x=0.72, fontsize=9)
    return figure


def _candidates(fit: NetworkFit, coefficients: Estimate) -> pd.DataFrame:
    """The pairs with the smallest p-values, each at the lag whose band lies furthest from zero."""
    pairs = fit.granger().nsmallest(LINKS_SHOWN // 2, "pvalue")
    distance = (np.abs(coefficients.lower + coefficients.upper) / coefficients.se).mean(axis=0)
    targets, sources = (
        [fit.names.index(name) for name in pairs[end]] for end in ("target", "source")
    )
    return pairs.assign(kind="none", lag=1 + distance[:, targets, sources].argmax(axis=0))


def _draw_course(ax: Axes, curve: Estimate, colour: str = BLUE) -> None:
    draw_band(ax, positions(ax, curve.axes["time"]), curve, colour=colour)


def plot_graph(fit: NetworkFit, fdr: float, directed: bool) -> Figure:
    """One graph alone."""
    edges = fit.edges(fdr=fdr, directed=directed)
    side = 6.0 if len(fit.names) <= MOST_NODES else 9.0
    figure, axes = new_figure(size=(side + 0.5, side))
    _draw_graph(axes[0, 0], fit, edges, directed)
    return figure


def _draw_graph(ax: Axes, fit: NetworkFit, edges: pd.DataFrame, directed: bool) -> None:
    place = {name: position for position, name in enumerate(fit.names)}
    placed = edges.assign(
        **{end: [place[name] for name in edges[end]] for end in ("source", "target")}
    )
    placed["size"] = edges["weight"].abs() / edges["weight"].abs().max()
    names = [literal(name) for name in fit.names]
    if len(names) <= MOST_NODES and len(edges) <= MOST_ARROWS:
        _draw_circle(ax, names, placed, directed)
    else:
        _draw_matrix(ax, names, placed, directed)
    title = "Who drives whom (source → target)" if directed else "Linked, given all the others"
    ax.set_title(title + (": no link found" if edges.empty else ""), fontsize=11, pad=22)
    keys = [
        Line2D([], [], color=colour, linewidth=3, label=kind) for kind, colour in COLOURS.items()
    ]
    ax.legend(handles=keys, loc="lower center", bbox_to_anchor=(0.5, 0.98), ncols=2, frameon=False)


def _draw_circle(ax: Axes, names: list[str], edges: pd.DataFrame, directed: bool) -> None:
    angles = np.pi / 2 - 2 * np.pi * np.arange(len(names)) / len(names)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    for edge in edges.to_dict("records"):
        arrow = FancyArrowPatch(
            tuple(points[edge["source"]]),
            tuple(points[edge["target"]]),
            arrowstyle="-|>" if directed else "-",
            connectionstyle=f"arc3,rad={0.12 if directed else 0}",
            mutation_scale=14,
            shrinkA=8,
            shrinkB=8,
            linewidth=0.6 + 2.6 * edge["size"],
            color=COLOURS[edge["kind"]],
            alpha=0.85,
        )
        ax.add_patch(arrow)
    ax.scatter(points[:, 0], points[:, 1], s=70, color=INK, zorder=3)
    for name, (x, y) in zip(names, points, strict=True):
        side = "center" if abs(x) < 0.1 else "left" if x > 0 else "right"
        ax.text(1.1 * x, 1.13 * y, name, ha=side, va="center", fontsize=9)
    ax.set(xlim=(-1.35, 1.35), ylim=(-1.3, 1.3), aspect="equal")
    ax.set_axis_off()


def _draw_matrix(ax: Axes, names: list[str], edges: pd.DataFrame, directed: bool) -> None:
    p = len(names)
    areas = (260 / p) ** 2 * (0.3 + 0.7 * edges["size"])
    colours = [COLOURS[kind] for kind in edges["kind"]]
    for x, y in [("source", "target")] + ([] if directed else [("target", "source")]):
        ax.scatter(edges[x], edges[y], s=areas, c=colours, marker="s", linewidths=0)
    ticks = range(0, p, -(-p // MOST_NAMED_TICKS))
    size = min(8, 300 / len(ticks))
    ax.set_xticks(ticks, [names[tick] for tick in ticks], rotation=90, fontsize=size)
    ax.set_yticks(ticks, [names[tick] for tick in ticks], fontsize=size)
    ax.set(xlim=(-1, p), ylim=(p, -1), aspect="equal", xlabel="source", ylabel="target")


def plot_map(
    fit: NetworkFit, a: Hashable, b: Hashable | None, frequencies: ArrayLike | None, level: float
) -> Figure:
    """Power on a log scale; or partial coherence, dotted where its interval is above zero."""
    style: dict[str, Any]
    if b is None:
        surface = fit.power(None, frequencies, level=level)[:, :, position(fit.path, a)]
        title, style = f"Power of {literal(a)}", {"norm": LogNorm()}
    else:
        surface = fit.partial_coherence(None, frequencies, series=[a, b], level=level)[:, :, 0, 1]
        title = f"{literal(a)} and {literal(b)}, given the others"
        title, style = f"{title} (dots: {percent(level)} interval above zero)", {"vmin": 0}
    figure, axes = new_figure(size=(8, 4.2))
    ax = axes[0, 0]
    x, y = positions(ax, surface.axes["time"]), surface.axes["frequency"]
    mesh = ax.pcolormesh(x, y, surface.value.T, shading="nearest", **style)
    if b is not None:
        when, where = np.nonzero(surface.lower > 0)
        ax.scatter(x[when], y[where], s=5, color="white", edgecolors=INK, linewidths=0.3)
    figure.colorbar(mesh, ax=ax, label=surface.name)
    ax.set(xlabel="time", ylabel="hertz" if fit.rate else "cycles a step")
    ax.set_title(title, fontsize=11)
    return figure


def report_figures(fit: NetworkFit, level: float) -> dict[str, Figure]:
    """Both graphs; with few series, also connectedness and the strongest pair's map."""
    figures = {
        "Directed links: one series' past helps to predict another.": plot_overview(fit, level),
        "Conditional links, same-time ones included.": plot_graph(fit, 0.05, directed=False),
    }
    if not 1 < len(fit.names) <= MOST_CONNECTED_SERIES:
        return figures
    total = fit.connectedness(level=level).total
    figure, axes = new_figure(size=(8, 3.2))
    _draw_course(axes[0, 0], total)
    axes[0, 0].set(xlabel="time", ylabel=total.name)
    figures["The share of ten-step forecast errors that comes from other series."] = figure
    for edge in ranked(fit.edges(directed=False))[:1].itertuples():
        caption = "The strongest conditional link, by time and frequency."
        figures[caption] = plot_map(fit, edge.source, edge.target, None, level)
    return figures
