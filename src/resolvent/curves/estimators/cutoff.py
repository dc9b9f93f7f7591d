"""The spectral cut-off estimate of Bosq (2000) and Mas (2005): ρ = Δ Γ⁺ on k components."""

from dataclasses import replace

import numpy as np

from ...core.types import FloatArray, IntArray
from .components import Components
from .design import Design
from .ridge import Moments, Solution


def moment_solution(design: Design, moments: Moments, least_squares: Solution) -> Solution:
    """``ρ = Δ sum over l <= k of π_l / λ_l``, around the mean of all the curves.

    Γ averages over all the curves and Δ over the pairs, so this differs a little from the
    `least_squares` on the scores, which stands for higher orders.
    """
    if design.lags != (1,):
        return least_squares
    variances = design.basis.variances / design.basis.variances.sum()
    coefficients = np.zeros_like(least_squares.coefficients)
    coefficients[1:] = moments.cross[0].T[1:] / (moments.count * variances[:, None])
    return replace(least_squares, coefficients=coefficients)


def choose_components(
    curves: FloatArray, basis: Components, rows: IntArray, lags: tuple[int, ...]
) -> int:
    """The k with the least generalised cross-validation error; one QR factor gives all of them."""
    most = min(len(basis), len(rows) // (3 * len(lags)))
    if most < 2:
        return 1
    scores = curves @ basis.loadings[:, :most]
    inputs = np.stack([scores[rows - lag] for lag in lags], axis=-1).reshape(len(rows), -1)
    targets = curves[rows]
    explained = np.square(np.linalg.qr(inputs)[0].T @ targets).reshape(most, -1).sum(axis=1)
    left = (np.vdot(targets, targets) - np.cumsum(explained)).clip(0)
    freedom = len(rows) - 1 - len(lags) * np.arange(1, most + 1)
    return int(np.argmin(left / freedom**2)) + 1
