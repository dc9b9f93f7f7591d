"""Pictures of a fitted diffusion."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtr, ndtri

from ...core.plotting import BLUE, GREY, INK, PALETTE, draw_band, literal, new_figure, positions
from ...core.types import FloatArray
from ...core.words import percent
from .checks import Residuals
from .stays import last_state
from .verdicts import located_zeros, unsettled

if TYPE_CHECKING:
    from ..fit import DiffusionFit

_MOST_POINTS = 6000  # of the record; more would not show, and would swell a page
_LAGS = 20


def plot_fit(fit: DiffusionFit, level: float) -> Figure:
    """The record across the top; below it the drift, σ and the stationary density."""
    figure, axes = new_figure(2, 3, size=(11, 6.2), height_ratios=(2, 3))
    for ax in axes[0, 1:]:
        ax.remove()
    axes[0, 0].set_subplotspec(axes[0, 0].get_gridspec()[0, :])
    _draw_record(axes[0, 0], fit)
    unit, (pull, noise, density) = literal(fit.series.unit), axes[1]
    drift, sigma = fit.drift(level=level), fit.sigma(level=level)
    x = drift.axes["x"]
    draw_band(pull, x, drift)
    _draw_zeros(pull, fit, x[[0, -1]])
    pull.set_title(f"Drift, with its {percent(level)} band", loc="left")
    pull.set(xlabel=_subject(fit), ylabel=f"drift, per {unit}")
    draw_band(noise, x, sigma)
    noise.set_title("Noise", loc="left")
    top = 1.1 * min(sigma.upper.max(), 2 * sigma.value.max())
    noise.set(xlabel=_subject(fit), ylabel=f"σ, per √({unit})", ylim=(0, top))
    _draw_density(density, fit, x, level)
    return figure


def _draw_density(ax: Axes, fit: DiffusionFit, x: FloatArray, level: float) -> None:
    counts, edges = np.histogram(fit.series.values, 40, (x[0], x[-1]))
    heights = counts / len(fit.series.values) / np.diff(edges)
    ax.stairs(heights, edges, fill=True, color=GREY, alpha=0.35, label="the data")
    ax.set(xlabel=_subject(fit), ylabel="density")
    if unsettled(fit):
        ax.set_title("Values so far; no long-run law yet", loc="left")
        return
    density = fit.stationary_density(x, level=level)
    draw_band(ax, x, density, label="the fit")
    peak = max(heights.max(), density.value.max())
    ax.set_ylim(0, 1.15 * np.clip(density.upper.max(), peak, 2 * peak))
    ax.set_title("Long-run density", loc="left")
    ax.legend(frameon=False, loc="upper right", ncols=2)


def _subject(fit: DiffusionFit) -> str:
    return literal(fit.series.name) if isinstance(fit.series.name, str) else "x"


def _draw_record(ax: Axes, fit: DiffusionFit) -> None:
    series, centres = fit.series, fit.states()["centre"].to_numpy()
    rows = slice(None, None, len(series.values) // _MOST_POINTS + 1)
    time, values = positions(ax, series.labels[rows]), series.values[rows]
    breaks = np.flatnonzero(np.diff(np.cumsum(np.isinf(series.intervals))[rows])) + 1
    line = np.insert(time, breaks, time[breaks]), np.insert(values, breaks, np.nan)
    ax.plot(*line, color=GREY if len(centres) > 1 else BLUE, linewidth=0.5)
    if len(centres) > 1:
        states = last_state(series, fit.law, centres)[rows]
        for state, centre in enumerate(centres):
            colour = PALETTE[state % len(PALETTE)]
            ax.plot(time[states == state], values[states == state], ".", color=colour, markersize=2)
            ax.axhline(centre, color=colour, linewidth=0.8, linestyle="--")
    if series.backward:
        ax.invert_xaxis()
    count = f"{len(centres)} metastable states" if len(centres) > 1 else "no second state"
    ax.set_title(f"The record: {count}", loc="left")
    name = "" if series.labels.name is None else literal(series.labels.name)
    ax.set(xlabel=name, ylabel=_subject(fit))
    ax.margins(x=0.01)


def _draw_zeros(ax: Axes, fit: DiffusionFit, shown: FloatArray) -> None:
    ax.axhline(0, color=INK, linewidth=0.6)
    zeros = located_zeros(fit, 0.95)
    zeros = zeros[zeros["position"].between(*shown)]
    for stable, name, fill in ((True, "stable", INK), (False, "unstable", "white")):
        if len(at := zeros["position"][zeros["stable"] == stable]):
            ax.plot(at, 0 * at, "o", color=INK, markerfacecolor=fill, label=f"{name} zero")
    if len(zeros):
        ax.legend(frameon=False)


def plot_residuals(residuals: Residuals) -> Figure:
    """The residuals' quantiles against the normal's, and their autocorrelation."""
    figure, axes = new_figure(1, 2)
    (quantiles, memory), scores = axes[0], residuals.scores
    seen = scores[np.isfinite(scores)]
    expected = np.linspace(1, -1, 61) * ndtri(max(1 / len(seen), 1e-3))
    quantiles.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    quantiles.plot(expected, np.quantile(seen, ndtr(expected)), ".")
    quantiles.set(xlabel="expected residual", ylabel="observed residual")

    lags = np.arange(1, min(_LAGS, len(seen) // 4) + 1)
    for name, values in (("direction", scores), ("size", np.abs(scores))):
        centred = np.nan_to_num(values - np.nanmean(values))
        correlations = [centred[lag:] @ centred[:-lag] / (centred @ centred) for lag in lags]
        memory.plot(lags, correlations, ".-", linewidth=0.8, label=name)
    memory.axhspan(*np.array([-2, 2]) / np.sqrt(len(seen)), color=GREY, alpha=0.25, linewidth=0)
    memory.set(xlabel="steps apart", ylabel="correlation of residuals", xticks=lags[::3])
    memory.legend(frameon=False)
    return figure
