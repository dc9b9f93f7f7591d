"""Tests of the conditional graph: the blocks of the inverse covariance.

Two series are independent given all the others when their entry is zero in every block
``D_r = sum_j A_j' Sigma^-1 A_(j+r)``, where A is the lag polynomial. Each bin of rows gives a
pseudo-value of D: that of the fit, plus one Newton step on the bin's own rows. The steps are
martingale differences, so the bins are uncorrelated, and can be treated as a sample.
"""

from dataclasses import replace

import numpy as np

from ...core.types import FloatArray
from ..estimators.basis import combine, time_basis
from ..estimators.design import LAGS, as_links
from ..estimators.directions import level_directions
from ..estimators.expansion import Expansion
from ..estimators.movements import moved
from ..estimators.scores import LEAST_SANDWICH
from ..model.local import (
    diagonal,
    inverse_autocovariance,
    lag_polynomial,
    side_by_side,
    two_sided_fourier,
)
from ..model.recursion import chunks
from .pvalues import GRID, PairTests, batch_terms, from_terms, strongest
from .same_time import steadied, white_shocks

# The varying terms count toward a link's size only below this p-value: otherwise they are noise.
_SURELY_VARYING = 0.01
_COPIES = 8  # of a bin's largest matrix, held at once


def pseudo_values(fit: Expansion, covariances: FloatArray) -> FloatArray:
    """(bin, lag 0..L, p, p): the blocks ``-D_r[a, b] / sqrt(D_0[a, a] D_0[b, b])``."""
    design, bins = fit.design, fit.design.bins
    p, lags, noise = design.series, design.lags, fit.shocks
    tables = moved(fit.constants.value, fit.movements, bins.times)
    polynomials = lag_polynomial(as_links(tables, design.layout))
    # What each row's residual adds to the estimate of the coefficients, scaled as one row's share.
    reach = np.zeros(design.regressors.shape)
    reach[:, design.shared] = level_directions(design.regressors[:, design.shared], fit.weights)
    spare = np.sqrt(np.maximum(1 - fit.freedom / len(design), 0)).mean()
    reach = reach[:, design.layout[LAGS]] * (len(design) * spare)
    values = np.empty((len(bins), lags + 1, p, p))
    for some in chunks(len(bins), _COPIES * ((lags + 1) * p) ** 2):
        polynomial = side_by_side(polynomials[some])  # (bin, p, (L + 1) p)
        weighted = np.linalg.solve(covariances[some], polynomial)
        fitted = polynomial.mT @ weighted
        half = np.empty_like(fitted)
        for rows, weights, product in zip(bins.slices[some], weighted, half, strict=True):
            shocks = noise[rows] @ weights
            partners = shocks / 2
            partners[:, p:] += reach[rows]
            np.matmul(partners.T, shocks, out=product)
        half /= bins.counts[some, None, None]
        blocks, step = _block_sums(fitted, p), _block_sums(fitted - half - half.mT, p)
        size = diagonal(blocks[:, :1])[..., None]
        growth = diagonal(step[:, :1])[..., None] / size
        stepped = blocks * (1 - (growth + growth.mT) / 2) + step
        values[some] = -stepped / np.sqrt(size * size.mT)
    return values


def _block_sums(matrices: FloatArray, p: int) -> FloatArray:
    """The sums of the (p, p) blocks along each diagonal, from the main one upward."""
    count = matrices.shape[-1] // p
    blocks = matrices.reshape(-1, count, p, count, p)
    return np.stack([np.trace(blocks, lag, axis1=1, axis2=3) for lag in range(count)], axis=1)


def _components(fit: Expansion) -> FloatArray:
    """Pseudo-values of the blocks at lags -L..L, then of the partial coherency at L frequencies.

    A link at one lag shows best in the blocks. One between smooth signals shows only at low
    frequencies, since the blocks are then ruled by the high ones, where the spectrum is least.
    """
    sizes = np.sqrt(fit.variances)
    covariances = steadied(white_shocks(fit)) * sizes[:, None] * sizes[:, :, None]
    values, lags = pseudo_values(fit, covariances), fit.lags
    frequencies = (np.arange(lags) + 0.5) / (2 * lags)
    blocks = inverse_autocovariance(
        as_links(fit.constants.value, fit.design.layout), covariances.mean(axis=0)
    )
    sizes = np.sqrt(diagonal(two_sided_fourier(blocks, frequencies)) / diagonal(blocks[0]))
    coherency = two_sided_fourier(values, frequencies) / (sizes[:, :, None] * sizes[:, None, :])
    return np.concatenate([values[:, :0:-1].mT, values, coherency.real, coherency.imag], axis=1)


def _rarity(fit: Expansion) -> FloatArray:
    """(p, p): what widens the errors of series whose large shocks are rare and have never met.

    The variance of their product lies in such meetings, and the bins cannot show it without one.
    """
    squares = fit.shocks**2 / fit.design.bins.spread(fit.variances)
    squares /= squares.mean(axis=0)
    rows, lags = len(squares), range(min(fit.lags, 2) + 1)
    met = np.min([squares[lag:].T @ squares[: rows - lag] for lag in lags], axis=0)
    return np.asarray(np.sqrt(np.maximum(LEAST_SANDWICH * rows / np.minimum(met, met.T), 1)))


def conditional_tests(fit: Expansion) -> PairTests:
    """The sample is the bins of rows."""
    design, lags = fit.design, fit.lags
    found = batch_terms(design.bins, design.times, _components(fit))
    # The rows were whitened with their own covariance, which hides some of their spread.
    hidden = np.sqrt(max(1 - design.series / len(design) / 2, 0.5))
    pvalues = replace(found, se=found.se * _rarity(fit) / hidden).pvalues()
    absent, constant = from_terms(pvalues[: 1 if fit.evidence is None else None])
    terms = found.estimates
    terms[1:] *= constant < _SURELY_VARYING
    curves = combine(time_basis(GRID, len(terms)), terms)
    blocks, real, imaginary = np.split(curves, [2 * lags + 1, 3 * lags + 1], axis=1)
    weight, lag = strongest(blocks)
    # Smooth signals spread a link thinly over many lags, and only their coherency shows its size.
    coherency = np.sqrt(np.mean(real**2 + imaginary**2, axis=(0, 1)))
    spread = coherency > 2 * np.abs(weight)
    weight = np.where(spread, np.copysign(coherency, real.mean(axis=(0, 1))), weight)
    return PairTests(absent=absent, constant=constant, weight=weight, lag=lag - lags)
