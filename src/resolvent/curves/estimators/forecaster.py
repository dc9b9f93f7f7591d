"""A fit that learns curve by curve, and never from a later one.

Its settings are tuned on the curves up to the last of a fixed series of checkpoints, and later
curves are absorbed exactly. A fresh fit, an updated fit and a backtest's fit at the same curve are
therefore one and the same.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ...core.errors import DataError
from ...core.state import stored
from ...core.types import BoolArray, FloatArray, IntArray
from ...core.words import counted
from ...regression.bands import fixed_normals
from ..data.settings import LEAST_CURVES, LEAST_PAIRS, Settings
from ..data.table import Table
from .design import LAST_POINT, Design
from .kernel import MOST_ANALOGUES, Analogues
from .ridge import Ridge, leave_one_out
from .scaling import Scaling
from .screening import Screen
from .spread import Spread, pool_size
from .support import Pull, Support
from .tuning import Tuned, tune

LONGEST_LEAD = 30  # missing curves in a row that are forecast; later ones repeat the last cycle
_GROWTH = 1.25  # from one checkpoint to the next, so settings rest on four fifths of the curves
_CHECKPOINTS = np.array([math.ceil(LEAST_CURVES * _GROWTH**k) for k in range(80)])


@stored("forecaster")
@dataclass(frozen=True, kw_only=True, eq=False)
class Forecaster:
    """What has been learnt from a table's first `len(curves)` rows, in standard units.

    Attributes:
        initial: The learner as it was at the checkpoint.
        wild: The (row, point) pairs whose values were taken as missing.
        curves: With missing points rebuilt, and each missing curve replaced by its forecast.
        rows: Those that were learnt from.
        errors: Their errors, each from a fit without that row, over ``sqrt(1 + leverage)``.
    """

    settings: Settings
    screen: Screen
    scaling: Scaling
    tuned: Tuned
    initial: Ridge | Analogues
    learner: Ridge | Analogues
    spread: Spread
    support: Support
    pulls: tuple[Pull, ...]
    wild: IntArray
    curves: FloatArray
    rows: IntArray
    errors: FloatArray

    @property
    def design(self) -> Design:
        """The terms in use."""
        return self.tuned.design

    def advance(self, table: Table, stop: int) -> Self:
        """The forecaster that has also learnt from the rows up to `stop`."""
        start, design = len(self.curves), self.design
        if stop == start:
            return self
        table = table.ignoring(self.wild_until(table, stop))
        curves = np.concatenate([self.curves, _standard_curves(table, self.scaling, start, stop)])
        rows = design.has_covariates(table, table.follows(design.lags, start, stop))
        inputs, targets = self.tuned.regression(table, curves, rows)
        learner, errors, leverages = self.learner.absorb(inputs, targets, rows)
        errors /= np.sqrt(1 + leverages)[:, None]
        later = replace(
            self,
            learner=learner,
            wild=table.ignored,
            curves=curves,
            rows=np.concatenate([self.rows, rows]),
            errors=np.concatenate([self.errors, errors]),
        )
        later._fill_missing(table, start)
        return later

    def wild_until(self, table: Table, stop: int) -> IntArray:
        """`wild`, with the wild cells of the later rows up to `stop`."""
        rows = np.arange(len(self.curves), stop)
        return np.concatenate([self.wild, self.screen.wild(table, rows, table.values[rows])])

    def updated(self, old: Table, new: Table) -> "Forecaster":
        """The forecaster of `new`, from this one of `old` as far as the two tables agree."""
        count, agreed = self.design.count, new.agrees_until(old, len(self.curves))
        if agreed < count or checkpoints(new, self.settings, np.array([new.stop]))[0] != count:
            return train(new, self.settings, new.stop)
        if agreed == len(self.curves):
            return self.advance(new, new.stop)
        kept = self.rows < count
        curves, rows, errors = self.curves[:count], self.rows[kept], self.errors[kept]
        wild = self.wild[self.wild[:, 0] < count]
        rewound = replace(
            self, learner=self.initial, wild=wild, curves=curves, rows=rows, errors=errors
        )
        return rewound.advance(new, new.stop)

    def predict(
        self, table: Table, rows: IntArray, lagged: Sequence[FloatArray], known: IntArray | None
    ) -> tuple[FloatArray, FloatArray]:
        """The means and leverages of `rows`, each by the fit to the rows before its `known`."""
        inputs = self.design.inputs(table, rows, lagged)
        means, leverages = self.learner.predict(inputs.columns, known)
        return means + inputs.offset(self.tuned.solution.shared), leverages

    def past(self, table: Table, origins: IntArray, back: int) -> FloatArray:
        """The curves `back` rows before `origins`; the mean for one that is in an earlier run."""
        rows = np.maximum(origins - back, 0)
        within = (origins >= back) & (table.runs[rows] == table.runs[origins - 1])
        return np.asarray(self.curves[rows] * within[:, None])

    def respond(self, lag: int, changes: FloatArray, *, initially: bool = False) -> FloatArray:
        """How a forecast moves when the curve at `lag` moves by each of `changes`.

        `initially` asks for the checkpoint's operator, which holds no later curve.
        """
        loadings, columns, own = self._responses[lag]
        coefficients = (self.initial if initially else self.learner).coefficients[columns]
        return changes @ loadings @ coefficients + own * changes

    @cached_property
    def _responses(self) -> dict[int, tuple[FloatArray, BoolArray, float]]:
        """For each lag: what makes its columns, which they are, and its pointwise coefficient."""
        design, responses = self.design, {}
        for index, lag in enumerate(design.lags):
            loadings = design.loadings(lag)
            if lag == 1 and LAST_POINT in design.terms:
                loadings = np.column_stack(
                    [np.arange(len(loadings)) == design.last_point, loadings]
                )
            own = self.tuned.solution.shared[index] if design.own_point else 0.0
            responses[lag] = loadings, self.tuned.columns_at(lag), own
        return responses

    def _fill_missing(self, table: Table, start: int) -> None:
        """Forecast each missing curve in turn, so that later forecasts have all their lags."""
        if table.present[start : len(self.curves)].all():
            return
        first = max(start, int(table.present.argmax()))
        gaps = first + np.flatnonzero(~table.present[first : len(self.curves)])
        for missing, depth in zip(gaps, table.missing_before(gaps), strict=True):
            if depth >= LONGEST_LEAD:
                self.curves[missing] = self.curves[missing - max(self.design.cycle, 1)]
                continue
            row = np.array([missing])
            lagged = [self.past(table, row, lag) for lag in self.design.lags]
            known = np.maximum(row, self.design.count)
            self.curves[missing] = self.predict(table, row, lagged, known)[0]


def train(table: Table, settings: Settings, stop: int) -> Forecaster:
    """The forecaster of the rows up to `stop`."""
    count = int(checkpoints(table, settings, np.array([stop]))[0])
    return start_at(table, settings, count).advance(table, stop)


def checkpoints(table: Table, settings: Settings, stops: IntArray) -> IntArray:
    """For the fit to the rows up to each of the rising `stops`, how many it is tuned on."""
    table = table.ignoring()
    (rows,) = table.present.nonzero()
    counts = rows.searchsorted(stops)
    if counts[0] < LEAST_CURVES:
        raise DataError(
            f"There {'is' if counts[0] == 1 else 'are'} {counted(counts[0], 'whole curve')} "
            f"to learn from, and bands need at least {LEAST_CURVES}. Give a longer record."
        )
    if settings.method == "cutoff":
        return stops
    chosen = rows[_CHECKPOINTS[_CHECKPOINTS.searchsorted(counts, side="right") - 1] - 1] + 1
    for count in set(chosen.tolist()):
        if not _can_tune(table, settings, count):
            chosen = np.where(chosen == count, stops, chosen)
    return np.asarray(chosen)


def _can_tune(table: Table, settings: Settings, count: int) -> bool:
    """False if the rows before a checkpoint are too broken, or alike, to stand for the rest."""
    rows = table.follows(settings.lags or (1,), 0, count)
    for values in table.covariates.values():
        rows = rows[~np.isnan(values[rows, 0])]
    if len(rows) < LEAST_PAIRS:
        return False
    recent = table.values[rows[-LEAST_PAIRS:]]
    return bool(np.count_nonzero(np.fmax.reduce(recent) > np.fmin.reduce(recent)))


def start_at(table: Table, settings: Settings, count: int) -> Forecaster:
    """The forecaster that is tuned on, and has learnt from, the first `count` rows."""
    screen, wild = Screen.of(table, count)
    table = table.ignoring(wild)
    values = table.trusted(0, count)[table.present_before(count)]
    scaling, support = Scaling.of(values, table.grid), Support.of(values)
    curves = _standard_curves(table, scaling, 0, count)
    tuned, (inputs, targets) = tune(table, curves, scaling, settings, sparse=support.is_sparse)
    rows, root, coefficients = tuned.rows, tuned.solution.root, tuned.solution.coefficients
    learner: Ridge | Analogues = Ridge(root=root, coefficients=coefficients)
    if settings.method == "kernel":
        rows = rows[-MOST_ANALOGUES:]
        inputs, targets = inputs[-len(rows) :], targets[-len(rows) :]
        learner, errors, leverages = Analogues.tuned(
            inputs, targets, rows, tuned.columns_at(*tuned.design.lags), (root, coefficients)
        )
    else:
        errors, leverages = leave_one_out(inputs, targets, root, coefficients)
    last = slice(-pool_size(len(table.grid)), None)
    means = curves[rows[last]] - errors[last]
    errors /= np.sqrt(1 + leverages)[:, None]
    recent = errors[last]
    if np.count_nonzero(missing := np.isnan(table.trusted(0, count)[rows[last]])):
        # A rebuilt point is smoother than a real one, and its error would understate the truth.
        recent = recent + scaling.factors.doubt(missing) * fixed_normals(*recent.shape)
    spread = Spread.of(
        recent, means, leverages[last], scaling.spread, tuned.choices, patchy=bool(support.atoms)
    )
    pulls = (
        Pull.of(atom, table.present.cumsum()[rows[last]] - 1, scaling.restore(means), spread.pool)
        for atom in support.atoms
    )
    forecaster = Forecaster(
        settings=settings,
        screen=screen,
        wild=wild,
        scaling=scaling,
        tuned=tuned,
        initial=learner,
        learner=learner,
        spread=spread,
        support=support,
        pulls=tuple(pulls),
        curves=curves,
        rows=rows,
        errors=errors,
    )
    forecaster._fill_missing(table, 0)
    return forecaster


def _standard_curves(table: Table, scaling: Scaling, start: int, stop: int) -> FloatArray:
    """Rows with missing curves at zero and missing points rebuilt."""
    curves = scaling.standardise(table.trusted(start, stop))
    curves[~table.present[start:stop]] = 0
    return scaling.factors.fill(curves) if np.count_nonzero(np.isnan(curves)) else curves
