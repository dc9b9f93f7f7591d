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
from ..estimation.expansion import Expansion
from ..local import diagonal, lag_polynomial
from .pvalues import PairTests, across_subjects, batch_terms, from_terms, strongest, student


def pseudo_values(fit: Expansion) -> FloatArray:
    """(bin, lag 0..L, p, p): the blocks ``-D_r[a, b] / sqrt(D_0[a, a] D_0[b, b])``."""
    design, bins = fit.design, fit.design.bins
    p, lags, noise = design.series, design.lags, fit.residuals * fit.inflation
    polynomials = lag_polynomial(as_links(fit.bin_values))
    covariances = fit.noise_path.at(bins.times).value
    # What each row's residual adds to the estimate of the coefficients, scaled as one row's share.
    reach = fit.level_directions[:, 1:] * len(design)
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


def conditional_tests(members: list[Expansion]) -> PairTests:
    """The sample is the bins of one fit, or the subjects where there are several."""
    fits = [batch_terms(one.design.bins, one.design.times, pseudo_values(one)) for one in members]
    terms = min(len(fit[0]) for fit in fits)
    estimates = np.array([fit[0][:terms] for fit in fits])
    pvalues = student(*fits[0]) if len(fits) == 1 else across_subjects(estimates)
    absent, constant = from_terms(_both_ways(pvalues))
    # The varying terms count toward a link's size only where they are more than noise.
    mean = _both_ways(estimates.mean(axis=0))
    mean[1:] *= constant < 0.01
    weight, lag = strongest(combine(time_basis((np.arange(24) + 0.5) / 24, terms), mean))
    return PairTests(absent=absent, constant=constant, weight=weight, lag=lag - members[0].lags)
