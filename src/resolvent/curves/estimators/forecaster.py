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
from ..data.grid import interpolate
from ..data.prior import Prior, size_of
from ..data.settings import LEAST_CURVES, LEAST_PAIRS, Settings
from ..data.table import Table
from .committee import WALK, WEIGHED, Committee
from .covariates import Covariate
from .design import LAST_POINT, Design
from .kernel import MOST_ANALOGUES, Analogues
from .ridge import Ridge, leave_one_out
from .scales import Scale, choose_scale, named_scale
from .scaling import Scaling
from .screening import Screen
from .spread import Spread, pool_size
from .support import Pull, Support
from .terms import find_cycle, phase
from .tuning import Tuned, tune, untuned

LONGEST_LEAD = 30  # missing curves in a row that are forecast; later ones repeat the last cycle
_GROWTH = 1.25  # from one checkpoint to the next, so settings rest on four fifths of the curves
_CHECKPOINTS = np.array([math.ceil(LEAST_CURVES * _GROWTH**k) for k in range(80)])
_PILOT_CURVES, _PILOT_POINTS = 365, 24
_PRIOR_ERRORS = 2  # a prior's errors say as much of a new series' as this many of its own


@stored("forecaster")
@dataclass(frozen=True, kw_only=True, eq=False)
class Forecaster:
    """What has been learnt from a table's first `len(curves)` rows, in standard units.

    Attributes:
        initial: The learner as it was at the checkpoint.
        wild: The (row, point) pairs whose values were taken as missing.
        curves: With missing points rebuilt, and each missing curve replaced by its forecast.
        rows: Those that were learnt from.
        fitted: The learner's forecast of each, from a fit without that row.
        errors: Those of the final forecasts, over ``sqrt(1 + leverage)``.
        committee: What makes the final forecasts; None if the learner's are final.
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
    fitted: FloatArray
    leverages: FloatArray
    errors: FloatArray
    committee: Committee | None

    @property
    def design(self) -> Design:
        """The terms in use."""
        return self.tuned.design

    @property
    def is_young(self) -> bool:
        """Whether there are too few curves to learn from, so that all is borrowed."""
        return self.committee is not None and not self.committee.odds[0]

    @property
    def walk_share(self) -> float:
        """The weight of the random walk at the checkpoint."""
        if self.committee is None:
            return 0.0
        return float(self.committee.weights(np.array([len(self.tuned.rows)]))[0, WALK])

    def require_own_fit(self, wanted: str) -> None:
        """Refuse what cannot be borrowed."""
        if self.is_young:
            raise DataError(
                f"{wanted} needs {LEAST_CURVES} of the series' own curves; so far, all is "
                "borrowed. Ask again once there are more."
            )

    def shocks(self, learnt: int, count: int) -> FloatArray:
        """Those of the last `count` of the first `learnt` rows, on the scale of the pool."""
        last = slice(learnt - count, learnt)
        means = self.curves[self.rows[last]] - self.errors[last] * np.sqrt(
            1 + self.leverages[last, None]
        )
        return self.spread.shocks(self.errors[:learnt], means, self.leverages[last])

    def latest(self) -> Self:
        """Without what only a backtest needs."""
        learner, committee = self.learner, self.committee
        return replace(
            self,
            learner=replace(learner, updates=None) if isinstance(learner, Ridge) else learner,
            committee=committee
            and replace(committee, stage=committee.stage.latest(self.rows.max(initial=0) + 1)),
        )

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
        later = replace(
            self,
            learner=learner,
            wild=table.ignored,
            curves=curves,
            rows=np.concatenate([self.rows, rows]),
            fitted=np.concatenate([self.fitted, curves[rows] - errors]),
            leverages=np.concatenate([self.leverages, leverages]),
        )
        return later._finished(table, start)

    def _finished(self, table: Table, start: int) -> Self:
        """With the missing curves, the committee and the errors of the rows from `start` on."""
        self._fill_missing(table, start)
        done, committee = int(self.rows.searchsorted(start)), self.committee
        forecasts = self.fitted[done:]
        if committee is not None:
            committee, forecasts = committee.advance(
                table, self.curves, self.rows, self.fitted, start
            )
        errors = self.curves[self.rows[done:]] - forecasts
        errors /= np.sqrt(1 + self.leverages[done:])[:, None]
        return replace(self, committee=committee, errors=np.vstack([self.errors[:done], errors]))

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
        kept, committee = self.rows < count, self.committee
        if committee is not None:
            stage = replace(committee.stage, solved=(), coefficients=(), sums=None)
            committee = replace(committee, stage=stage)
        rewound = replace(
            self,
            **{name: getattr(self, name)[kept] for name in ("rows", "fitted", "leverages")},
            learner=self.initial,
            wild=self.wild[self.wild[:, 0] < count],
            curves=self.curves[:count],
            committee=committee,
        )
        return rewound.advance(new, new.stop)

    def predict(
        self,
        table: Table,
        rows: IntArray,
        lagged: Sequence[FloatArray],
        known: IntArray | None,
        step: int = 0,
    ) -> tuple[FloatArray, FloatArray]:
        """The learner's means and leverages of `rows`, each from the rows before its `known`."""
        inputs = self.design.inputs(table, rows, lagged, step)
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
    if counts[0] < settings.least_curves:
        raise DataError(
            f"There {'is' if counts[0] == 1 else 'are'} {counted(counts[0], 'whole curve')} "
            f"to learn from, and bands need at least {settings.least_curves}. Give a longer record"
            f"{', or fits of similar series as like' * (settings.like is None)}."
        )
    if settings.method == "cutoff":
        return stops
    passed = _CHECKPOINTS[_CHECKPOINTS.searchsorted(counts, side="right") - 1]
    chosen = np.where(counts < LEAST_CURVES, stops, rows[np.minimum(passed, counts) - 1] + 1)
    for count in set(chosen.tolist()):
        if not _can_tune(table, settings, count):
            chosen = np.where(chosen == count, stops, chosen)
    return np.asarray(chosen)


def _can_tune(table: Table, settings: Settings, count: int) -> bool:
    """False if the rows before a checkpoint are too broken, or alike, to stand for the rest."""
    rows = table.follows(settings.lags or (1,), 0, count)
    for name in table.future_covariates:
        rows = rows[~np.isnan(table.covariates[name][rows, 0])]
    if len(rows) < LEAST_PAIRS:
        return False
    recent = table.values[rows[-LEAST_PAIRS:]]
    return bool(np.count_nonzero(np.fmax.reduce(recent) > np.fmin.reduce(recent)))


def start_at(table: Table, settings: Settings, count: int) -> Forecaster:
    """The forecaster that is tuned on, and has learnt from, the first `count` rows."""
    screen, wild = Screen.of(table, count)
    table = table.ignoring(wild)
    values = table.trusted(0, count)[table.present_before(count)]
    support, young = Support.of(values), len(values) < LEAST_CURVES
    covariates = tuple(Covariate.of(name, table, count) for name in table.predictors if not young)
    scale = _scale(table, count, support, covariates, settings)
    scaling = Scaling.of(values, table.grid, scale)
    curves = _standard_curves(table, scaling, 0, count)
    if young and settings.like:
        tuned, (inputs, targets) = untuned(table, curves, settings.like.persistence)
    else:
        tuned, (inputs, targets) = tune(
            table, curves, scaling, covariates, settings, sparse=support.is_sparse
        )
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
    if settings.is_default and not young:
        # A row that is left out still has later ones to lean on, which no other member has.
        first = max(len(rows) - WEIGHED, len(rows) // 4)
        early = Ridge.of(inputs[:first], targets[:first], tuned.solution.penalty)
        _, errors[first:], leverages[first:] = early.absorb(
            inputs[first:], targets[first:], rows[first:]
        )
    committee = None
    if settings.is_default:
        committee = Committee.of(
            table, curves, errors, scaling, tuned, settings, sparse=support.is_sparse
        )
    forecaster = Forecaster(
        settings=settings,
        screen=screen,
        wild=wild,
        scaling=scaling,
        tuned=tuned,
        initial=learner,
        learner=learner,
        spread=Spread.fixed(errors),
        support=support,
        pulls=(),
        curves=curves,
        rows=rows,
        fitted=curves[rows] - errors,
        leverages=leverages,
        errors=errors,
        committee=committee,
    )._finished(table, 0)
    if young and settings.like:
        return replace(forecaster, spread=_borrowed_spread(forecaster, settings.like, values))
    return _with_spread(forecaster, table)


def _scale(
    table: Table, count: int, support: Support, covariates: Sequence[Covariate], settings: Settings
) -> Scale:
    """The one that was asked for or, for the default model, the one that suits the first rows."""
    values = table.trusted(0, count)
    lowest, highest = (np.array(end.reduce(values, axis=None)) for end in (np.fmin, np.fmax))
    # A ceiling that the data pile up at may be lifted, and a scale that ends there would be lost.
    floors = replace(support, atoms=tuple(atom for atom in support.atoms if atom.side < 0))
    low, high = floors.ends(lowest, highest, settings.bounds).tolist()
    if settings.scale != "auto":
        return named_scale(settings.scale, values, (low, high))
    rows = table.follows((1,), 0, count)[-_PILOT_CURVES:]
    if not settings.is_default or len(rows) < LEAST_CURVES - 1 or support.is_sparse:
        return Scale()
    points = np.argsort(table.grid.positions)[:: -1 - (values.shape[1] - 1) // _PILOT_POINTS][::-1]
    (used,) = table.present[rows[0] - 1 : count].nonzero()
    curves = interpolate(values[rows[0] - 1 + used])[0][:, points]
    places = (rows[0] - 1 + used).searchsorted(rows)
    cycle = max(find_cycle(table, curves) if table.clock.days_apart else 0, 1)
    known = [phase(table, rows, cycle)[:, None] == np.arange(cycle)]
    known += [_quarters(one.shapes(table, rows)[0]) for one in covariates]

    def pilot(z: FloatArray) -> tuple[FloatArray, FloatArray]:
        before, week = z[places - 1], z[(places - max(cycle, 2)).clip(0)]
        week = np.where(places[:, None] < max(cycle, 2), before, week)
        return np.hstack([*known, _quarters(before), before[:, -1:], _quarters(week)]), z[places]

    return choose_scale(curves, (low, high), pilot)


def _quarters(curves: FloatArray) -> FloatArray:
    parts = np.array_split(curves, min(4, curves.shape[1]), axis=1)
    return np.column_stack([part.mean(axis=1) for part in parts])


def _with_spread(forecaster: Forecaster, table: Table) -> Forecaster:
    """The forecaster at a checkpoint, with the law of its errors."""
    scaling, support, last = forecaster.scaling, forecaster.support, -pool_size(len(table.grid))
    rows, errors = forecaster.rows[last:], forecaster.errors[last:]
    leverages = forecaster.leverages[last:]
    means = forecaster.curves[rows] - errors * np.sqrt(1 + leverages)[:, None]
    if np.count_nonzero(missing := np.isnan(table.trusted(0, len(forecaster.curves))[rows])):
        # A rebuilt point is smoother than a real one, and its error would understate the truth.
        errors = errors + scaling.factors.doubt(missing) * fixed_normals(*errors.shape)
    choices = forecaster.tuned.choices
    spread = Spread.of(
        errors, means, leverages, scaling.spread, choices, patchy=bool(support.atoms)
    )
    places, heights = table.present.cumsum()[rows] - 1, scaling.restore(means)
    pulls = tuple(Pull.of(atom, places, heights, spread.pool) for atom in support.atoms)
    return replace(forecaster, spread=spread, pulls=pulls)


def _borrowed_spread(forecaster: Forecaster, prior: Prior, values: FloatArray) -> Spread:
    """The prior's errors, at a size between their own and that of the series' few."""
    scaling, own = forecaster.scaling, forecaster.errors
    errors = scaling.standardise(scaling.restore(0 * scaling.unit) + size_of(values) * prior.errors)
    relative = np.square(own).mean(axis=1) / (np.square(errors).mean() or 1)
    return Spread.fixed(
        errors * np.sqrt((_PRIOR_ERRORS + relative.sum()) / (_PRIOR_ERRORS - 1 + len(own)))
    )


def _standard_curves(table: Table, scaling: Scaling, start: int, stop: int) -> FloatArray:
    """Rows with missing curves at zero and missing points rebuilt."""
    curves = scaling.standardise(table.trusted(start, stop))
    curves[~table.present[start:stop]] = 0
    return scaling.factors.fill(curves) if np.count_nonzero(np.isnan(curves)) else curves
