"""How many lags the series need."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from ...core.types import FloatArray
from ..model.local import diagonal
from .basis import FEW_TERMS, make_bins, time_basis, usual_terms
from .design import DRIVERS, LAGS, MOST_ENTRIES, Design, Normalised
from .directions import inverse_factor, solve_gram
from .methods import Options, shortfall
from .scales import standardise
from .smoother import common_weights, floored

_MOST_LAGS = 12
_ROWS_A_REGRESSOR = 4
# The search costs the square of its columns, so it takes many only if its last lag is needed.
_USUAL_COLUMNS, _MOST_COLUMNS = 320, 1000
# A far lag brings in all those before it. So lag l enters by chance through one of its links at
# most at the first rate over l**5, and through all of them together at the second over l**3.
_FALSE_LINK_RATE, _FALSE_LAG_RATE = 0.4, 0.1
# A residual variance this small is rounding.
_EXACT = 1e-12


def choose_lags(normalised: Normalised, options: Options, most: int) -> int:
    """The last lag that improves the BIC, or at which one link or all together are significant.

    The BIC alone charges for all p**2 links of a lag, and so misses a lag that has few. A first
    search holds the coefficients constant and looks far back. A second lets them vary, since
    variation that is ignored looks like longer memory, and can hide a link whose mean is zero.
    """
    most = min(most, _MOST_LAGS)
    while most > 1 and shortfall(normalised, most, options):
        most -= 1
    subjects = normalised.by_subject()
    if len(subjects) == 1:
        return _choose(normalised, most)
    lags = int(np.median([_choose(one, most) for one in subjects]))
    if lags == most:
        return lags
    # Together, subjects can show a lag that none shows alone; but so can their differences.
    pooled = np.vstack([standardise(one.values)[0] for one in subjects])
    return max(lags, _choose(replace(normalised, values=pooled), lags + 1))


def _choose(normalised: Normalised, most: int, budget: int = _USUAL_COLUMNS) -> int:
    reach = _affordable(normalised, 1, most, budget)
    if reach == 1:
        return 1
    design = normalised.design(reach)
    root, past = np.sqrt(_weights(design))[:, None], design.past
    drift = time_basis(design.places, max(usual_terms(len(design)) // 2, FEW_TERMS)) * root
    drift = np.hstack([drift, design.regressors[:, design.layout[DRIVERS]] * root])
    targets = design.targets * root
    lags = _last_needed(drift, past, targets, 1)
    if lags == reach < _affordable(normalised, 1, most, _MOST_COLUMNS):
        return _choose(normalised, most, _MOST_COLUMNS)
    reach = _affordable(normalised, FEW_TERMS, min(max(lags, 3), reach), budget)
    if reach < max(lags, 2):
        return lags
    return _last_needed(drift, past[:, : reach * normalised.series], targets, FEW_TERMS)


def _weights(design: Design) -> FloatArray:
    """The first lag's residuals, in a few long bins, are enough to show how the noise changes."""
    bins = make_bins(design.places, min(len(design) // 30, 12) or 1)
    first = np.delete(design.regressors, design.layout.positions(LAGS)[design.series :], axis=1)
    rough = design.targets - (solve_gram(first.T @ first, first.T @ design.targets).T @ first.T).T
    return bins.spread(common_weights(floored(bins.sums(rough**2) / bins.counts[:, None])))


def _affordable(normalised: Normalised, terms: int, most: int, budget: int) -> int:
    """The most lags that leave rows enough for each regressor, and lose few of them to gaps."""
    least = normalised.usable(1) / 2
    for lags in range(most, 1, -1):
        rows, columns = normalised.usable(lags), terms * normalised.layout(lags).width
        cheap = columns <= budget or terms * lags == 2
        if cheap and max(_ROWS_A_REGRESSOR * columns, least) <= rows <= MOST_ENTRIES / columns:
            return lags
    return 1


def _last_needed(drift: FloatArray, past: FloatArray, targets: FloatArray, terms: int) -> int:
    """`drift` holds the weighted terms of time and any drivers. Its first `terms` multiply `past`.

    One Cholesky factor of their Gram matrix gives the fit of every order.
    """
    (rows, p), size = targets.shape, targets.shape[1] * terms
    lags, first = np.arange(1, past.shape[1] // p + 1), drift.shape[1]
    both = np.empty((first + len(lags) * size + p, rows)).T
    columns = both[:, :-p]
    columns[:, :first], both[:, -p:] = drift, targets
    np.multiply(
        past[:, :, None], drift[:, None, :terms], out=columns[:, first:].reshape(rows, -1, terms)
    )
    gram = both.T @ both
    whitener = inverse_factor(gram[:-p, :-p])
    effects = whitener @ gram[:-p, -p:]
    residuals = targets - (effects.T @ whitener @ columns.T).T
    effects = effects[first:].reshape(len(lags), size, p)
    gains = effects.mT @ effects
    # The residual sums of squares and products without each lag and those after it, then with all.
    last = residuals.T @ residuals + _EXACT * rows * np.eye(p)
    left = np.concatenate([last[None], gains[::-1]]).cumsum(axis=0)[::-1]
    spare = rows - first - size * lags
    # Each lag pays the BIC's price for its constants, and the AIC's for its varying terms.
    price = p**2 * (np.log(rows) + 2 * (terms - 1)) + 6 * np.log(lags)
    volumes = np.linalg.slogdet(left)[1]
    ratios = spare * (volumes[:-1] - volumes[1:])

    constants, pulls = columns[:, first::terms], residuals**2
    squares = np.square(constants, out=constants)
    expected = gram.diagonal()[first:-p:terms, None] * (pulls.sum(axis=0) + _EXACT) / rows
    excess = squares.T @ pulls / expected
    variances = np.maximum(excess, 1).reshape(-1, p, p) * (diagonal(left[:-1]).T / spare).T[:, None]
    blocks = whitener[first:, first:].reshape(len(lags), size, -1, size)[lags - 1, :, lags - 1]
    estimates = (blocks.mT @ effects).reshape(len(lags), p, terms, p)
    loadings = blocks.mT.reshape(len(lags), p, terms, size)
    # Pillai's trace for all the constants of a lag, which a dense network needs.
    means, spread = estimates[:, :, 0], loadings[:, :, 0] @ loadings[:, :, 0].mT
    trace = (np.linalg.solve(spread, means) * np.linalg.solve(left[:-1], means.mT).mT).sum((1, 2))
    trace *= (spare + p) / np.maximum(excess.reshape(len(lags), -1).mean(axis=1), 1)
    one_link = _least_pvalues(estimates, loadings, variances) < _FALSE_LINK_RATE / lags**5.0
    all_links = chdtrc(p**2, trace) < _FALSE_LAG_RATE / lags**3.0
    return int(lags[(ratios > price) | one_link | all_links].max(initial=1))


def _least_pvalues(
    estimates: FloatArray, loadings: FloatArray, variances: FloatArray
) -> FloatArray:
    """Bonferroni's p-value for the links of each lag, in the fit that ends at that lag.

    A link is tested in its constant and as a whole, and the series' own lags together.
    `variances` (lag, source, target) are the noise's, enlarged where the sandwich says so.
    """
    (_, p, terms, _), covariance = estimates.shape, loadings @ loadings.mT
    constant = estimates[:, :, 0] ** 2 / covariance[:, :, :1, 0] / variances
    own = chdtrc(p, np.trace(constant, axis1=1, axis2=2))
    least = chdtrc(1, constant.max(axis=(1, 2)))
    if terms > 1:
        whole = (estimates * np.linalg.solve(covariance, estimates)).sum(axis=2) / variances
        least = 2 * np.minimum(least, chdtrc(terms, whole.max(axis=(1, 2))))
    return np.asarray(np.minimum(least * p**2, own))
