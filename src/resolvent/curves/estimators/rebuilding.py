"""Curves on one grid, from noisy points that may differ from curve to curve."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...core.errors import DataError
from ...core.limits import MAX_POINTS, MAX_VALUES, check_limit
from ...core.options import check_choice
from ...core.types import FloatArray
from ...regression.quadratic import Quadratic
from ...regression.smoothing import PenalisedFit, choose_smoothing, difference_basis
from ...stats.arguments import finite, numbers
from ...stats.thresholding import wavelet_shrink
from ..data.grid import grid_of

_LEAST_POINTS = 4  # a curve with fewer is missing
_MOST_SPLINES, _MOST_DEFAULT_POINTS = 40, 200
_NOISE_ROUNDS = 4
_SAMPLE = 48  # curves from which the noise is found
_BATCH = 12  # curves smoothed together; a batch takes as many steps as its slowest curve
_LEAST_NOISE = 1e-10  # as a share of the values' variance

Sample = tuple[FloatArray, FloatArray]  # rising positions, and the values there


def rebuild_curves(
    values: Any, positions: Any = None, *, grid: ArrayLike | None = None, method: str = "spline"
) -> pd.DataFrame:
    """Smooth each curve from its own points, and give a table that `fit_curves` takes.

    Args:
        values: A table with a curve in each row, or a list of curves of any lengths. A curve with
            fewer than four values becomes a missing one.
        positions: Of the points: one array for all the curves, or one for each. By default, a
            frame's column names, or else evenly spaced.
        grid: Where the curves are wanted; by default, the positions if they are shared.
        method: "spline" fits cubic P-splines, each smoothed by marginal likelihood, with one noise
            level for all. "wavelet" keeps sharp features, and needs dense points and PyWavelets.

    >>> values, positions = [[0, 1, 2, 4], [2, 3, 5, 6]], [[0, 1, 2, 4], [0, 1, 3, 4]]
    >>> rebuild_curves(values, positions, grid=[1, 3]).round(3)
       1.0  3.0
    0  1.0  3.0
    1  3.0  5.0
    """
    method = check_choice(method, "method", ("spline", "wavelet"))
    samples = _samples(values, positions)
    usable = [index for index, (places, _) in enumerate(samples) if len(places) >= _LEAST_POINTS]
    if not usable:
        raise DataError(f"No curve has {_LEAST_POINTS} values. Give more points on each.")
    wanted = _default_grid(samples) if grid is None else finite(grid, "grid").ravel()
    check_limit(len(wanted), MAX_POINTS, "points in a curve", "Use a coarser grid.")
    check_limit(len(wanted) * len(samples), MAX_VALUES, "values", "Use a coarser grid.")
    curves = np.full((len(samples), len(wanted)), np.nan)
    chosen = [samples[index] for index in usable]
    if method == "spline":
        curves[usable] = _by_splines(chosen, wanted)
    else:
        curves[usable] = [np.interp(wanted, places, wavelet_shrink(y)) for places, y in chosen]
    index = values.index if isinstance(values, pd.DataFrame) else None
    return pd.DataFrame(curves, index=index, columns=wanted)


def _samples(values: Any, positions: Any) -> list[Sample]:
    if isinstance(values, pd.DataFrame):
        positions = grid_of(list(values.columns)).positions if positions is None else positions
        values = values.to_numpy()
    curves = [np.atleast_1d(numbers(curve, "values")) for curve in values]
    if positions is None:
        positions = [np.linspace(0, 1, len(curve)) for curve in curves]
    elif len(positions) and np.ndim(next(iter(positions))) == 0:
        positions = [positions] * len(curves)
    places = [numbers(one, "positions") for one in positions]
    if [one.shape for one in places] != [(curve.size,) for curve in curves]:
        raise DataError("positions and values differ in shape. Give a position for each value.")
    samples: list[Sample] = []
    for x, y in zip(places, curves, strict=True):
        known = ~(np.isnan(x) | np.isnan(y))
        samples.append(_rising(x[known], y[known]))
    return samples


def _rising(places: FloatArray, values: FloatArray) -> Sample:
    if (places[1:] > places[:-1]).all():
        return places, values
    distinct, which = np.unique(places, return_inverse=True)
    return distinct, np.bincount(which, values) / np.bincount(which)


def _default_grid(samples: list[Sample]) -> FloatArray:
    every = np.unique(np.concatenate([places for places, _ in samples]))
    longest = max(len(places) for places, _ in samples)
    if len(every) <= 2 * longest:
        return every
    return np.linspace(every[0], every[-1], min(longest, _MOST_DEFAULT_POINTS))


def _by_splines(samples: list[Sample], wanted: FloatArray) -> FloatArray:
    from scipy.interpolate import BSpline

    places, values = (np.concatenate(part) for part in zip(*samples, strict=True))
    low, span = min(places.min(), wanted.min()), np.ptp(np.concatenate([places, wanted]))
    centre, unit = values.mean(), np.ptp(values) or 1.0
    size = min(max(len(x) for x, _ in samples) + 2, _MOST_SPLINES)
    splines = BSpline(np.arange(-3, size + 1) / (size - 3), difference_basis(size, 2), 3)
    standard = [((x - low) / span, (y - centre) / unit) for x, y in samples]
    noise, usual = _noise_and_smoothing(standard[:: len(samples) // _SAMPLE + 1], splines)
    coefficients = []
    for start in range(0, len(samples), _BATCH):
        grams, rights, _ = _moments(standard[start : start + _BATCH], splines)
        coefficients.append(_smooth(grams, rights, noise, usual).coefficients)
    return np.asarray(centre + unit * np.vstack(coefficients) @ splines((wanted - low) / span).T)


def _noise_and_smoothing(samples: list[Sample], splines: Any) -> tuple[float, FloatArray]:
    """The noise's variance, and a typical curve's smoothing parameter."""
    grams, rights, squares = _moments(samples, splines)
    noise = max(np.mean([np.mean(np.diff(y, 2) ** 2) / 6 for _, y in samples]), _LEAST_NOISE)
    count, smoothing = sum(len(x) for x, _ in samples), None
    for _ in range(_NOISE_ROUNDS):
        fit = _smooth(grams, rights, noise, smoothing)
        found, smoothing = fit.coefficients, fit.smoothing
        left = squares + np.vdot(found, (grams @ found[..., None])[..., 0] - 2 * rights)
        noise = max(left / max(count - fit.freedom.sum(), 1), _LEAST_NOISE)
    return noise, np.median(fit.smoothing, axis=0)


def _moments(samples: list[Sample], splines: Any) -> tuple[FloatArray, FloatArray, float]:
    """Each curve's X'X and X'y, and the sum of all their y'y."""
    places, values = (np.concatenate(part) for part in zip(*samples, strict=True))
    distinct, which = np.unique(places, return_inverse=True)
    designs = np.split(
        splines(distinct)[which], np.cumsum([len(x) for x, _ in samples[:-1]], dtype=int)
    )
    rights = [y.dot(design) for design, (_, y) in zip(designs, samples, strict=True)]
    return np.array([one.T.dot(one) for one in designs]), np.array(rights), float(values @ values)


def _smooth(
    grams: FloatArray, rights: FloatArray, noise: float, start: FloatArray | None
) -> PenalisedFit:
    """Second differences are penalised, and so straight lines are not."""
    penalties = (np.arange(rights.shape[1]) >= 2)[None].astype(float)
    return choose_smoothing(
        Quadratic(grams / noise, rights / noise), penalties, start=start, tolerance=0.1
    )
