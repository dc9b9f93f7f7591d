"""Tests of the conditional graph: the blocks of the inverse covariance.

Two series are independent given all the others when their entry is zero in every block
``D_r = sum_j A_j' Sigma^-1 A_(j+r)``, where A is the lag polynomial. Each bin of rows gives a
pseudo-value of D: that of the fit, plus one Newton step on the bin's own rows. The steps are
martingale differences, so the bins are uncorrelated, and can be treated as a sample.
"""

import numpy as np

from ...core.types import FloatArray
from ..estimation.basis import combine, time_basis
from ..estimation.design import as_links
from ..estimation.directions import level_directions
from ..estimation.expansion import Expansion
from ..local import diagonal, lag_polynomial
from .pvalues import (
    GRID,
    LEAST_SANDWICH,
    PairTests,
    across_subjects,
    batch_terms,
    from_terms,
    strongest,
    student,
)

# The varying terms count toward a link's size only below this p-value: otherwise they are noise.
_SURELY_VARYING = 0.01


def pseudo_values(fit: Expansion) -> FloatArray:
    """(bin, lag 0..L, p, p): the blocks ``-D_r[a, b] / sqrt(D_0[a, a] D_0[b, b])``."""
    design, bins = fit.design, fit.design.bins
    p, lags, noise = design.series, design.lags, fit.shocks
    polynomials = lag_polynomial(as_links(fit.bin_values))
    covariances = fit.noise_path.value(bins.times)
    # What each row's residual adds to the estimate of the coefficients, scaled as one row's share.
    reach = level_directions(design.regressors, fit.weights, fit.drift(1, 2))[:, 1:] * len(design)
    values = np.empty((len(bins), lags + 1, p, p))
    for index, rows in enumerate(bins.slices):
        polynomial = np.hstack(list(polynomials[index]))  # (p, (L + 1) p)
        weighted = np.linalg.solve(covariances[index], polynomial)
        shocks, fitted = noise[rows] @ weighted, polynomial.T @ weighted
        partners = shocks / 2
        partners[:, p:] += reach[rows] / fit.inflation.mean()
        half = partners.T @ shocks / len(shocks)
        blocks, step = _block_sums(fitted, p), _block_sums(fitted - half - half.T, p)
        size, growth = diagonal(blocks[0]), diagonal(step[0]) / diagonal(blocks[0])
        stepped = blocks * (1 - (growth[:, None] + growth) / 2) + step
        values[index] = -stepped / np.sqrt(size[:, None] * size)
    return values


def _block_sums(matrix: FloatArray, p: int) -> FloatArray:
    """The sums of the (p, p) blocks along each diagonal, from the main one upward."""
    blocks = matrix.reshape(len(matrix) // p, p, -1, p)
    return np.array([np.trace(blocks, lag, axis1=0, axis2=2) for lag in range(len(blocks))])


def _both_ways(values: FloatArray) -> FloatArray:
    """Lags 0..L on axis -3 as lags -L..L."""
    return np.concatenate([values[..., :0:-1, :, :].mT, values], axis=-3)


def _components(values: FloatArray) -> FloatArray:
    """The blocks at lags -L..L, then both parts of their Fourier series at L frequencies.

    A link at one lag shows best in the blocks. One between smooth signals shows only at low
    frequencies, since the blocks are then ruled by the high ones, where the spectrum is least.
    """
    blocks, lags = _both_ways(values), values.shape[1] - 1
    angles = np.outer(np.arange(lags) + 0.5, np.arange(-lags, lags + 1)) * (np.pi / lags)
    waves = np.vstack([np.cos(angles), np.sin(angles)])
    spectra = waves @ blocks.reshape(*blocks.shape[:2], -1)
    return np.concatenate([blocks, spectra.reshape(*spectra.shape[:2], *blocks.shape[2:])], axis=1)


def _rarity(fit: Expansion) -> FloatArray:
    """(p, p): what widens the errors of series whose large shocks are rare and have never met.

    The variance of their product lies in such meetings, and the bins cannot show it without one.
    """
    squares = fit.shocks**2 / fit.design.bins.spread(fit.variances)
    squares /= squares.mean(axis=0)
    rows = len(squares)
    met = np.min(
        [squares[lag:].T @ squares[: rows - lag] for lag in range(min(fit.lags, 2) + 1)], axis=0
    )
    return np.sqrt(np.maximum(LEAST_SANDWICH * rows / np.minimum(met, met.T), 1))


def conditional_tests(members: list[Expansion]) -> PairTests:
    """The sample is the bins of one fit, or the subjects where there are several."""
    fits = [
        batch_terms(one.design.bins, one.design.times, _components(pseudo_values(one)))
        for one in members
    ]
    terms, lags = min(len(fit[0]) for fit in fits), members[0].lags
    estimates = np.array([fit[0][:terms] for fit in fits])
    if len(fits) == 1:
        # The rows were whitened with their own covariance, which hides some of their spread.
        (_, se, dof), (rows, p) = fits[0], members[0].residuals.shape
        se *= _rarity(members[0]) / np.sqrt(max(1 - p / rows / 2, 0.5))
        pvalues = student(estimates[0], se, dof)
    else:
        pvalues = across_subjects(estimates)
    absent, constant = from_terms(pvalues)
    blocks = estimates.mean(axis=0)[:, : 2 * lags + 1]
    blocks[1:] *= constant < _SURELY_VARYING
    weight, lag = strongest(combine(time_basis(GRID, terms), blocks))
    return PairTests(absent=absent, constant=constant, weight=weight, lag=lag - lags)
