"""How many lags the series need: of their own past, and of each other's."""

import numpy as np
from scipy.fft import next_fast_len, rfft

from ...core.types import FloatArray, IntArray
from ..model.local import diagonal
from .basis import FEW_TERMS, expand, make_bins, time_basis, usual_terms
from .design import DRIVERS, MOST_ENTRIES, Design, Normalised, Order
from .people import People
from .shrinkage import group_evidence, slab_odds
from .smoother import common_weights, floored

MOST_LAGS = 12
_ROWS_A_REGRESSOR, _AMPLE_ROWS = 4, 25
_MOST_COLUMNS, _MOST_ENTRIES = 800, 2e7  # of the lags of all series, and of all the Gram matrices
_MOST_CYCLE_LAGS, _LEAST_CYCLES, _FALSE_CYCLE_RATE = 26, 3, 0.002
# Centring and differences between subjects look like slight memory, which a large sample would
# find. So a lag must show in this many subjects, and must not cost a diary many of its rows.
JUDGED_SUBJECTS, _ROWS_KEPT_OF_SUBJECTS = 10, 0.85
_CLEAR = 2.0  # standard errors
_USUAL_WORK = 3e8
_LOG_ODDS = 1.0  # against each further lag
_MOVING_LAGS = 3  # at which a link is also looked for that has a mean of zero


def choose_lags(normalised: Normalised, most: int, *, own: bool) -> Order:
    """The orders with the most posterior probability.

    A lag's evidence is the Bayes factor that some of its coefficients are not zero, in the fit that
    ends there. Own lags are chosen first. So one series' long memory adds one regressor to its
    equation for each lag, and not one for every series. Without `own`, the two orders are one.
    """
    p = normalised.series
    least = normalised.usable(1) * (_ROWS_KEPT_OF_SUBJECTS if normalised.subjects[-1] else 0.5)

    def affordable(width: int, lags: int) -> bool:
        rows, columns = normalised.usable(lags), normalised.layout(lags).width
        cheap = columns <= _MOST_COLUMNS and rows * columns <= MOST_ENTRIES
        room = _ROWS_A_REGRESSOR * (width + columns - lags * p)
        return cheap and max(room, least) <= rows and p * width**2 <= _MOST_ENTRIES

    reach = max((lag for lag in range(2, most + 1) if affordable(p + lag - 1, lag)), default=1)
    if reach == 1:
        return Order(1, 1)
    search = _Search(normalised.design(reach))
    lags = 1 + _best(search.own_evidence())
    depths = [lag for lag in range(2, reach + 1) if affordable(lag * p + max(lags - lag, 0), lag)]
    # The search costs the cube of its columns, so it takes many only if its last lag is needed.
    quick = max((lag for lag in depths if p * (lag * p) ** 3 <= _USUAL_WORK), default=2)
    depth = 1 + _best(search.link_evidence(lags, quick)) if depths and p > 1 else 1
    if quick == depth < max(depths, default=1):
        depth = 1 + _best(search.link_evidence(lags, max(depths)))
    if depth > 1:
        lags = depth + _best(search.own_evidence(depth)) if depth < reach else depth
    # Where most series have a second lag, so may their links: the two can cancel, and show little.
    if (
        lags > depth == 1
        and search.common_second_lag
        and 2 * p * _AMPLE_ROWS <= normalised.usable(2)
    ):
        depth = 2
    if own:
        cycle = (
            _half_cycle(normalised, Order(lags, depth))
            if most == MOST_LAGS and not normalised.subjects[-1]
            else 0
        )
        longer = (lag for lag in range(lags, cycle + 1) if affordable(depth * (p - 1) + lag, lag))
        return Order(max(longer, default=lags), depth)
    return Order(*[min(lags, max(depths, default=1))] * 2)


def _half_cycle(normalised: Normalised, order: Order) -> int:
    """The lags that span half of a cycle that those so far leave in the residuals, if there is one.

    Each lag of a slow cycle adds little alone. Fisher's test of the periodogram sees them together.
    """
    design = normalised.design(*order)
    residuals = design.own_residuals
    size: int = next_fast_len(2 * len(normalised.values))
    placed = np.nan_to_num(
        design.in_record(residuals / (residuals.std(axis=0) + 1e-300), len(normalised.values))
    )
    shortest = max(size // (2 * _MOST_CYCLE_LAGS), 2 * _LEAST_CYCLES)
    power = np.abs(rfft(placed, size, axis=0)[shortest:]) ** 2 / len(design)
    if not power.size or power.max() < np.log(power.size / _FALSE_CYCLE_RATE):
        return 0
    return round(size / (shortest + int(power.max(axis=1).argmax())) / 2)


def _best(evidence: FloatArray) -> int:
    return int(np.cumsum(np.append(0, evidence - _LOG_ODDS)).argmax())


class _Search:
    """Ignored variation looks like longer memory, so levels and first own lags may drift."""

    def __init__(self, design: Design) -> None:
        self._p, self._lags, rows = design.series, design.lags, len(design)
        self.common_second_lag = False  # `own_evidence` finds out
        self._share = min(JUDGED_SUBJECTS / (design.subjects.max() + 1), 1)
        self._memory, both = design.memory, np.vstack([design.past.T, design.targets.T]).T
        if design.subjects.any():
            both = both - People(design.subjects).row_means(both)
        root = np.sqrt(_weights(design, both[:, : self._p], both[:, -self._p :]))[:, None]
        self._time = time_basis(design.places, max(usual_terms(rows) // 2, FEW_TERMS))
        level = np.hstack([self._time, design.regressors[:, design.layout[DRIVERS]]]) * root
        bends = expand(both[:, : self._p], self._time[:, 1:FEW_TERMS])
        self._columns = np.vstack([both.T, bends.T, level.T]).T
        self._columns[:, : -level.shape[1]] *= root
        self._gram = self._columns.T @ self._columns
        self._gram.flat[:: len(self._gram) + 1] += 1e-10 * (self._gram.diagonal() + rows)
        series = np.arange(self._p)[:, None]
        self._targets = self._lags * self._p + series
        first = both.shape[1] + bends.shape[1]
        self._base = np.hstack(
            [
                np.tile(np.arange(first, len(self._gram)), (self._p, 1)),
                both.shape[1] + series + self._p * np.arange(FEW_TERMS - 1),
            ]
        )
        self._own = series + self._p * np.arange(self._lags)
        self._others = np.nonzero(~np.eye(self._p, dtype=bool))[1].reshape(self._p, -1)

    def _links(self, depth: int) -> IntArray:
        return np.hstack([self._others + lag * self._p for lag in range(depth)])

    def own_evidence(self, depth: int = 1) -> FloatArray:
        """For each own lag past `depth`, given the others' lags up to it."""
        given = np.hstack([self._base, self._own[:, :depth], self._links(depth)])
        return self._evidence(given, self._own[:, depth:, None], depth)

    def link_evidence(self, lags: int, depth: int) -> FloatArray:
        """For each lag of the links from the second to `depth`, given `lags` own lags."""
        links = self._links(depth).reshape(self._p, depth, -1)
        given = np.hstack([self._base, self._own[:, :lags], links[:, 0]])
        return self._evidence(given, links[:, 1:], 1)

    def _evidence(self, given: IntArray, tested: IntArray, before: int) -> FloatArray:
        """`tested` is (target, lag, member). One Cholesky factor gives the fit of every order."""
        (p, lags, size), rows, first = tested.shape, len(self._columns), given.shape[1]
        columns = np.hstack([given, tested.reshape(p, -1), self._targets])
        factor = np.linalg.cholesky(self._gram[columns[:, :, None], columns[:, None]])
        places = first + np.arange(lags * size).reshape(lags, size)
        whiteners = np.linalg.inv(factor[:, places[:, :, None], places[:, None]])
        effects = factor[:, -1, places]
        left = np.cumsum(factor[:, -1, ::-1] ** 2, axis=1)[:, ::-1][:, places[:, -1] + 1]
        variances = left / np.maximum(rows - places[:, -1] - 1, 1)
        squares = (effects[..., None, :] @ whiteners)[..., 0, :] ** 2
        squares /= diagonal(whiteners.mT @ whiteners) * variances[..., None]

        weights = np.zeros((len(self._gram), p))
        weights[columns, np.arange(p)[:, None]] = np.linalg.solve(
            factor.mT, np.eye(columns.shape[1])[-1][None, :, None]
        )[..., 0]
        residuals = (weights.T @ self._columns.T).T  # each of unit length
        past, targets = self._columns[:, : self._lags * p], np.arange(p)[:, None, None]
        meat = (past**2).T @ residuals**2
        squares /= np.maximum(meat * rows / self._gram.diagonal()[: len(meat), None], 1)[
            tested, targets
        ]
        squares *= self._share
        if (
            before == 1
            and tested.shape[2] == 1
            and np.array_equal(tested[:, 0, 0], self._own[:, 1])
        ):
            self.common_second_lag = bool(np.mean(squares[:, 0] > _CLEAR**2) > 0.5)
        odds = slab_odds(squares.swapaxes(0, 1).reshape(lags, -1))
        if (near := _MOVING_LAGS - before) > 0:
            # Each lag is freed of the one before it, whose movement would otherwise show here too.
            early = past[:, : _MOVING_LAGS * p].copy(order="F")
            early[:, p:] -= past[:, : early.shape[1] - p] * np.resize(
                self._memory, early.shape[1] - p
            )
            bends = sum(
                (early.T @ (residuals * term[:, None])) ** 2 for term in self._time.T[1:FEW_TERMS]
            )
            ratios = (bends / ((early**2).T @ residuals**2 + 1e-300))[tested[:, :near], targets]
            ratios = ratios.swapaxes(0, 1).reshape(ratios.shape[1], -1)
            odds[:near] += (slab_odds(ratios * self._share, FEW_TERMS - 1) - odds[:near]) / 4
        return group_evidence(odds)


def _weights(design: Design, last: FloatArray, targets: FloatArray) -> FloatArray:
    """The first own lag's residuals, in a few long bins, show how the noise changes."""
    bins = make_bins(design.places, min(len(design) // 30, 12) or 1)
    rough = targets - last * np.vecdot(last.T, targets.T) / (np.vecdot(last.T, last.T) + 1e-300)
    return bins.spread(common_weights(floored(bins.sums(rough**2) / bins.counts[:, None])))
