"""Score tests of the directed links.

Each test uses a fixed basis, never the smoothing that the fit chose, and the variance of its score
is taken from the residuals of the model without the link. That is what keeps the level when the
noise changes, has heavy tails, or leaves few rows for each parameter.
"""

import numpy as np
from scipy.special import chdtrc

from ...core.types import FloatArray, IntArray
from ..estimators.basis import FEW_TERMS, combine, expand, rank_times, time_basis
from ..estimators.design import as_links
from ..estimators.directions import directions, inverse_factor, level_directions, solve_gram
from ..estimators.expansion import Expansion
from ..estimators.kernel import epanechnikov, window
from ..model.local import companion
from .pvalues import GRID, LEAST_SANDWICH, PairTests, across_subjects, from_terms, simes, strongest

_WINDOW_ROWS_A_REGRESSOR = 6
# The normal limit holds while the memories of all the roots add up to this share of a term's rows.
_MOST_MEMORY = 0.015
# The memory of the running means in the test of a link's mean, as a share of the rows. At twice
# this, random walks with correlated shocks are called linked 9% of the time.
_RUNNING_SHARE = 0.025


class ScoreTest:
    """Tests of regressors against one set of `residuals` (row, target) and their `inflation`."""

    def __init__(self, residuals: FloatArray, inflation: FloatArray) -> None:
        self._residuals, self._inflation = np.ascontiguousarray(residuals.T), inflation
        self._squares = self._residuals**2
        self._variances = self._squares.mean(axis=1)

    def pvalues(self, columns: FloatArray, effect: FloatArray, targets: IntArray) -> FloatArray:
        """(target,): that `columns` (row, ...), free of the other regressors, have no effect.

        The `effect` (row, target) that the fit ascribed to them, in some `targets`, is put back
        into the residuals r. The statistic is ``s' (sum x x' r**2)^-1 s`` with ``s = sum x r``,
        against chi-squared.
        """
        columns = columns.reshape(len(columns), -1)
        basis = (inverse_factor(columns.T @ columns) @ columns.T).T
        size, variances = basis.shape[1], self._variances.copy()
        restricted = effect.T @ basis @ basis.T + self._residuals[targets]
        scores, meat = np.empty((len(variances), size)), np.empty((len(variances), size, size))
        if len(targets) < len(variances):
            scores[:], meat[:] = self._residuals @ basis, _meat(self._squares, basis)
        scores[targets] = restricted @ basis
        squares = np.square(restricted, out=restricted)
        meat[targets], variances[targets] = _meat(squares, basis), squares.mean(axis=1)
        scores /= self._inflation[:, None]
        solved = np.linalg.solve(meat + 1e-12 * np.eye(size), scores[..., None])[..., 0]
        sandwich, classical = (scores * solved).sum(axis=1), (scores**2).sum(axis=1) / variances
        return np.asarray(chdtrc(size, np.minimum(sandwich, classical / LEAST_SANDWICH)))


def _meat(squares: FloatArray, basis: FloatArray) -> FloatArray:
    """``sum x x' r**2`` for each row of `squares`."""
    size = basis.shape[1]
    if size < len(squares):
        return np.asarray((squares @ expand(basis, basis)).reshape(-1, size, size))
    return np.reshape([(basis.T * row) @ basis for row in squares], (-1, size, size))


def _controls(fit: Expansion, rows_a_term: float, memory: float = 1) -> FloatArray:
    """The regressors, and each series' running mean if they are persistent over that many rows.

    Near a unit root, scores are neither centred nor normal. Given their running means, the tested
    lags add only shocks that are recent beside the record, and their scores are both. A mean of
    one row is the extra lag of Toda and Yamamoto (1995), which loses far more power.
    """
    design = fit.design
    decay = np.minimum(
        np.abs(np.linalg.eigvals(companion(as_links(fit.terms[0], design.layout)))) ** 2, 1 - 1e-9
    )
    persistent = np.sum(decay**2 / (1 - decay)) > _MOST_MEMORY * rows_a_term
    if persistent and len(design) >= 4 * (design.width + design.series):
        return np.hstack([design.regressors, design.running_means(memory)])
    return design.regressors


def link_tests(fit: Expansion) -> PairTests:
    """A link is there if its first lag's mean, all its lags' means, or all its terms are not zero.

    Each of the three tests is the most powerful for some links, and Simes' rule joins them.
    """
    design, p = fit.design, fit.design.series
    root, basis = np.sqrt(fit.weights)[:, None], time_basis(rank_times(design.times), FEW_TERMS)
    controls = _controls(fit, len(design) / FEW_TERMS)
    varying = directions(controls, basis, fit.weights, drift=fit.drift(FEW_TERMS)) / root[..., None]
    # The means allow for a linear trend; other coefficients' variation is out of the residuals.
    controls = _controls(fit, len(design) / 2, 1 + _RUNNING_SHARE * len(design))
    means = level_directions(controls, fit.weights, fit.drift(1, 2)) / root
    residuals, absent, constant = fit.residuals * root, np.ones((p, p)), np.ones((p, p))
    test = ScoreTest(residuals, fit.inflation).pvalues
    for source in range(p):
        lags = design.lags_of(source)
        past, mean = design.regressors[:, lags] * root, means[:, lags]
        linked = np.flatnonzero(fit.terms[:, lags].any(axis=(0, 1)))
        moving = np.flatnonzero(fit.terms[1:, lags].any(axis=(0, 1)))
        values = fit.bin_values[:, lags]
        change = design.bins.apply(past, (values - fit.terms[0, lags])[..., moving])
        effect = (fit.terms[0][np.ix_(lags, linked)].T @ past.T).T
        effect[:, np.searchsorted(linked, moving)] += change
        parts = [test(mean, effect, linked), test(varying[:, :, lags], effect, linked)]
        if len(lags) > 1:
            # The first lag, freed of the other series but not of the source's later lags.
            parts.append(test(mean @ solve_gram(mean.T @ mean)[0], effect, linked))
        absent[:, source] = simes(np.array(parts))
        constant[:, source] = test(varying[:, 1:, lags], change, moving)
    # A link's size is not shrunk: its mean is that of least squares.
    values = combine(design.basis(GRID, len(fit.terms)), fit.terms)
    return _with_sizes(
        absent, constant, as_links(values + means[:, : design.width].T @ residuals, design.layout)
    )


def _with_sizes(absent: FloatArray, constant: FloatArray, links: FloatArray) -> PairTests:
    weight, lag = strongest(links)
    return PairTests(absent=absent, constant=constant, weight=weight, lag=lag + 1)


def group_link_tests(members: list[Expansion]) -> PairTests:
    """Student's t across subjects on each of the first few terms, joined by Simes' rule."""
    curves = np.array([member.centre(GRID) for member in members])
    projection, layout = np.linalg.pinv(time_basis(GRID, FEW_TERMS)), members[0].design.layout
    estimates = np.array([as_links(combine(projection, curve), layout) for curve in curves])
    return _with_sizes(
        *from_terms(across_subjects(estimates)), as_links(curves.mean(axis=0), layout)
    )


def local_bandwidth(rows: int) -> float:
    """The half-width of the window in which a link is tested at one time."""
    return float(0.15 * (1000 / rows) ** 0.2)


def local_pvalues(fit: Expansion, u: float, bandwidth: float) -> FloatArray:
    """(target, source): the test that a link is zero at time u, by a local linear fit."""
    design, pvalues = fit.design, np.ones((fit.design.series,) * 2)
    place = float(design.place(np.array([u]))[0])
    least = min(max(_WINDOW_ROWS_A_REGRESSOR * design.width, 60), len(design))
    rows, distances = window(design, place, bandwidth, least)
    regressors = _controls(fit, len(distances) / 2)[rows]
    weights = epanechnikov(distances) * fit.weights[rows]
    found = directions(regressors, np.vander(distances * 2, 2, True), weights)[:, 0]
    bin_of_row = np.repeat(np.arange(len(design.bins)), design.bins.counts)[rows]
    test, everyone = ScoreTest(fit.residuals[rows], fit.inflation), np.arange(design.series)
    for source in everyone.tolist():
        lags = design.lags_of(source)
        values = fit.bin_values[:, lags][bin_of_row]
        effect = np.einsum("tl,tli->ti", regressors[:, lags], values)
        pvalues[:, source] = test.pvalues(found[:, lags], effect, everyone)
    return pvalues


def group_local_pvalues(members: list[Expansion], u: float) -> FloatArray:
    estimates = np.array(
        [as_links(one.centre(np.array([u]))[0], one.design.layout) for one in members]
    )
    return simes(across_subjects(estimates))
