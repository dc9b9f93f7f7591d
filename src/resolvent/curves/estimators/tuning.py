"""Choose a fit's terms and penalties from its first curves."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ...core.errors import DataError
from ...core.state import stored
from ...core.types import BoolArray, FloatArray, IntArray
from ...core.words import counted, listed
from ..data.grid import Grid
from ..data.settings import LEAST_PAIRS, Settings
from ..data.table import Table
from .components import Components, coordinates, principal_components
from .covariates import Covariate
from .cutoff import choose_components, moment_solution
from .design import LAST_POINT, PAST_KINDS, Block, Design, block_size, blocks
from .ridge import Moments, Solution, choose_penalties, neutral_penalty, row_squares
from .scaling import Scaling
from .terms import INTERCEPT, SEASON, TREND, Term, calendar_terms, find_cycle

_ROUNDS, _ROUNDS_AFTER_PRUNING = 4, 2  # more barely change a forecast
_LEAST_RANK, _MOST_RANK, _CURVES_PER_COMPONENT = 12, 96, 6
_CURVES_PER_LAG = 12  # a lag beyond the first is tried with this many curves for each step back
_KEPT_PAIRS = 0.6  # and only if gaps leave it this share of the pairs that the first lag has
_LAG_EVIDENCE = 2.0  # a lag costs curves and is read as a finding, so it must earn its place
_WIDE, _LEAST_WIDTH = 1.25, 200  # points for each curve, and more, at which narrowing pays
_SAMPLE = 128  # residual curves from which the number of independent points is judged

Regression = tuple[FloatArray, FloatArray]  # the design matrix, and the curves that it predicts


@stored("tuned ridge")
@dataclass(frozen=True, kw_only=True, eq=False)
class Tuned:
    """A design with its solution on `rows`."""

    design: Design
    solution: Solution
    groups: IntArray  # each column's term
    neutral: FloatArray  # each column's penalty before tuning
    rows: IntArray
    choices: int  # how many numbers were tuned

    def columns_at(self, *lags: int) -> BoolArray:
        """Which columns are made of the curves at these lags."""
        terms = self.design.terms
        return np.array([term.kind in PAST_KINDS and term.which in lags for term in terms])[
            self.groups
        ]

    def main_covariates(self, most: int) -> tuple[Covariate, ...]:
        """Those that have varied, or the `most` of them on which most freedom is spent."""
        design, freedom = self.design, np.bincount(self.groups, self.solution.freedom)
        varied = [one for one in design.covariates if one.unit or one.levels.size]
        spent = [freedom[[term in one.terms for term in design.terms]].sum() for one in varied]
        return tuple(varied[index] for index in sorted(np.argsort(spent)[-most:]))

    def regression(self, table: Table, curves: FloatArray, rows: IntArray) -> Regression:
        """The design matrix of `rows`, and their curves less what acts point by point."""
        parts = blocks(self.design, table, curves, rows)
        return _regression(parts, (len(rows), curves.shape[1]), self.solution)


def tune(
    table: Table,
    curves: FloatArray,
    scaling: Scaling,
    covariates: tuple[Covariate, ...],
    settings: Settings,
    *,
    sparse: bool,
) -> tuple[Tuned, Regression]:
    """The fit to `curves`, which are the table's first in standard units, and its regression.

    `sparse` curves, such as rainfall, vary mainly in a few, and are worth only that many.
    """
    is_wide = curves.shape[1] > _WIDE * len(curves) + _LEAST_WIDTH
    usable = settings.method != "cutoff" and not settings.sobolev
    products = curves @ curves.T if is_wide and usable else None
    design = _widest_design(table, curves, products, scaling, covariates, settings)
    rows = design.has_covariates(table, table.follows(design.lags, 0, len(curves)))
    _refuse_few_pairs(rows, design, settings)
    # The penalties depend on whole curves only through their inner products.
    by_point = any(covariate.by_point for covariate in design.covariates)
    narrow = None if products is None or by_point else coordinates(products)
    blocks_of = partial(blocks, design, table, curves, narrow=narrow)
    at_once = len(rows) <= block_size(curves)
    (latest,) = blocks_of(rows if at_once else rows[-_SAMPLE:])
    moments = Moments.of(
        (inputs.columns, np.array([outcomes, *inputs.pointwise]))
        for outcomes, inputs in ([latest] if at_once else blocks_of(rows))
    )
    if sparse and settings.method != "cutoff":
        squares = row_squares(curves[rows])
        worth = max(squares.sum() ** 2 / (squares @ squares or 1), 2)
        moments = replace(moments, count=worth, least=squares.sum())
    tuned, latest = _solve_and_prune(design, moments, rows, latest, settings)
    if narrow is not None:
        return _at_every_point(tuned, tuned.regression(table, curves, rows))
    if at_once:
        return tuned, _regression([latest], latest[0].shape, tuned.solution)
    return tuned, tuned.regression(table, curves, rows)


def untuned(table: Table, curves: FloatArray, persistence: float) -> tuple[Tuned, Regression]:
    """For too few curves to learn from: each point carries on with this `persistence`."""
    points, flat = curves.shape[1], np.zeros((curves.shape[1], 1))
    design = Design(
        terms=(INTERCEPT, Term("lag", 1)),
        count=len(curves),
        cycle=0,
        covariates=(),
        basis=Components(variances=np.ones(1), functions=flat, loadings=flat),
        later_rank=1,
        last_point=points - 1,
        own_point=True,
        reach=np.ones(points),
        denoise=False,
    )
    solution = Solution(
        penalty=np.ones(2),
        root=np.zeros((2, 2)),
        coefficients=np.zeros((2, points)),
        shared=np.array([persistence]),
        shared_root=np.zeros((1, 1)),
        noise=1.0,
    )
    rows = table.follows((1,), 0, len(curves))
    tuned = Tuned(
        design=design,
        solution=solution,
        groups=np.arange(2),
        neutral=np.ones(2),
        rows=rows,
        choices=0,
    )
    return tuned, tuned.regression(table, curves, rows)


def _at_every_point(tuned: Tuned, regression: Regression) -> tuple[Tuned, Regression]:
    """The fit that was tuned in narrow coordinates, with coefficients for the curves themselves."""
    (inputs, targets), root = regression, tuned.solution.root
    coefficients = root @ ((inputs @ root).T @ targets)
    return replace(tuned, solution=replace(tuned.solution, coefficients=coefficients)), regression


def _solve_and_prune(
    design: Design, moments: Moments, rows: IntArray, latest: Block, settings: Settings
) -> tuple[Tuned, Block]:
    """The fit with the terms that earn their place, and the `latest` rows' inputs for those."""
    outcomes, inputs = latest
    groups = np.arange(len(design.terms)).repeat([one.shape[1] for one in inputs.groups])
    unpenalised = ("intercept", "lag") if settings.method == "cutoff" else ("intercept",)
    free = np.array([term.kind in unpenalised for term in design.terms])
    penalised = len(free) - int(np.count_nonzero(free))
    solution = choose_penalties(moments, groups, free, _ROUNDS if penalised else 0, None)
    choices = penalised + len(solution.shared)
    if penalised:
        independent = _independent_points(latest, solution)
        kept, targets = _worth_keeping(design, solution, groups, independent, settings)
        design, inputs = design.keeping(kept), inputs.keeping(kept, targets[1:])
        columns = kept[groups]
        moments, groups = moments.subset(columns, targets), (kept.cumsum() - 1)[groups[columns]]
        start = solution.penalty[columns]
        solution = choose_penalties(moments, groups, free[kept], _ROUNDS_AFTER_PRUNING, start)
    else:
        solution = moment_solution(design, moments, solution)
    neutral = neutral_penalty(moments, groups)[groups]
    tuned = Tuned(
        design=design, solution=solution, groups=groups, neutral=neutral, rows=rows, choices=choices
    )
    return tuned, (outcomes, inputs)


def _regression(parts: Iterable[Block], shape: tuple[int, ...], solution: Solution) -> Regression:
    inputs, targets = np.empty((shape[0], len(solution.root))), np.empty(shape)
    done = 0
    for outcomes, some in parts:
        rows = slice(done, done := done + len(outcomes))
        np.concatenate(some.groups, axis=1, out=inputs[rows])
        np.subtract(outcomes, some.offset(solution.shared), out=targets[rows])
    return inputs, targets


def sobolev_metric(grid: Grid, order: int) -> Any:
    """The map whose images' dot product is the Sobolev one, for curves in standard units."""
    return grid.derivatives(order).multiply(grid.weights**-0.5).tocsr() if order else None


def _widest_design(
    table: Table,
    curves: FloatArray,
    products: FloatArray | None,
    scaling: Scaling,
    covariates: tuple[Covariate, ...],
    settings: Settings,
) -> Design:
    """Every term that the settings allow and the curves could support."""
    count, flexible = len(curves), settings.method == "auto" and settings.components is None
    cycle = find_cycle(table, curves) if settings.calendar else 0
    lags = settings.lags or (
        _lags_to_try(table, count, cycle) if settings.method == "auto" else (1,)
    )
    basis = _basis(table, curves, products, lags, settings)
    terms = [INTERCEPT, *(calendar_terms(table, cycle, count) if settings.calendar else [])]
    terms += [term for covariate in covariates for term in covariate.terms]
    terms += [LAST_POINT] * (flexible and lags[0] == 1) + [Term("lag", lag) for lag in lags]
    weights = table.grid.weights
    return Design(
        terms=tuple(terms),
        count=count,
        cycle=cycle,
        covariates=covariates,
        basis=basis,
        later_rank=max(_LEAST_RANK // 2, len(basis) // 3) if flexible else len(basis),
        last_point=int(table.grid.positions.argmax()),
        own_point=flexible,
        reach=np.sqrt(len(weights) * weights) * (scaling.spread > 0),
        denoise=settings.method == "wavelet",
    )


def _lags_to_try(table: Table, count: int, cycle: int) -> tuple[int, ...]:
    wanted = [lag for lag in (2, 3) if count >= lag * _CURVES_PER_LAG]
    wanted += [cycle, cycle + 1] if 3 < cycle <= count / 5 else []
    if table.present[1:count].all() and not table.runs[count - 1]:
        return (1, *wanted)
    lags: tuple[int, ...] = (1,)
    enough = max(_KEPT_PAIRS * len(table.follows(lags, 0, count)), 2 * LEAST_PAIRS)
    for lag in sorted(wanted, key=lambda lag: lag != cycle):
        longer = tuple(sorted((*lags, lag)))
        lags = longer if len(table.follows(longer, 0, count)) >= enough else lags
    return lags


def _basis(
    table: Table,
    curves: FloatArray,
    products: FloatArray | None,
    lags: tuple[int, ...],
    settings: Settings,
) -> Components:
    rows = table.present_before(len(curves))
    present, products = curves[rows], None if products is None else products[rows][:, rows]
    metric = sobolev_metric(table.grid, settings.sobolev)
    most = min(max(len(present) // _CURVES_PER_COMPONENT, _LEAST_RANK), _MOST_RANK)
    most = _MOST_RANK if settings.method in ("tikhonov", "wavelet", "kernel") else most
    basis = principal_components(present, settings.components or most, metric, products)
    if not len(basis):  # the curves are all the same, but each lag still needs a column
        flat = np.zeros((curves.shape[1], 1))
        return Components(variances=np.ones(1), functions=flat, loadings=flat)
    if settings.method != "cutoff":
        return basis
    if settings.components is None:
        rank = choose_components(curves, basis, table.follows(lags, 0, len(curves)), lags)
        parts = {name: one[..., :rank] for name, one in vars(basis).items()}
        return replace(basis, **parts)
    if len(basis) < settings.components:
        raise DataError(
            f"components={settings.components} is more than the {len(basis)} directions in which "
            "these curves vary. Use fewer components."
        )
    return basis


def _refuse_few_pairs(rows: IntArray, design: Design, settings: Settings) -> None:
    unpenalised = len(design.lags) * len(design.basis) if settings.method == "cutoff" else 0
    least = max(LEAST_PAIRS, unpenalised + LEAST_PAIRS // 2)
    if len(rows) < least:
        raise DataError(
            f"Only {counted(len(rows), 'curve')} can be compared with the curves at lag "
            f"{listed(design.lags)} before them{' and have covariates' * bool(design.covariates)}, "
            f"and this fit needs {least}. Give more curves in a row, or use fewer lags"
            f"{' or components' * bool(unpenalised)}."
        )


def _independent_points(block: Block, solution: Solution) -> float:
    """``(tr Σ)² / tr Σ²``: how many independent points one of the latest residuals is worth."""
    outcomes, inputs = block
    if len(outcomes) > _SAMPLE:
        outcomes, inputs = outcomes[-_SAMPLE:], inputs.latest(_SAMPLE)
    rest = outcomes - inputs.columns.dot(solution.coefficients) - inputs.offset(solution.shared)
    gram = rest.dot(rest.T) if len(rest) < rest.shape[1] else rest.T.dot(rest)
    size = np.vdot(gram, gram)
    return float(gram.trace() ** 2 / size) if size else 1.0


def _worth_keeping(
    design: Design, solution: Solution, groups: IntArray, independent: float, settings: Settings
) -> tuple[BoolArray, BoolArray]:
    """Which terms to keep, and which of the targets: the curve, then its pointwise predictors."""
    kept = np.ones(len(design.terms), dtype=bool)
    targets = np.ones(1 + len(solution.shared), dtype=bool)
    own = {Term("lag", lag): index for index, lag in enumerate(design.lags) if design.own_point}
    for family, needed in _optional_families(design, settings):
        if any(found := [term in family for term in design.terms]):
            members = np.array(found)
            shared = [own[term] for term in family if term in own]
            evidence = independent / 2 * solution.evidence(members[groups], shared)
            kept[members] = targets[1:][shared] = evidence > needed
    return kept, targets


def _optional_families(design: Design, settings: Settings) -> list[tuple[list[Term], float]]:
    """Terms that stay or go together, with the log marginal likelihood that they must add.

    The lags of a cycle and one more carry last week's change, so neither is judged alone. Weekday
    effects could stand in for them, and so are never dropped, only shrunk.
    """
    families = [([TREND], 0.0), ([SEASON], 0.0)]
    families += [([Term("bends", covariate.name)], 0.0) for covariate in design.covariates]
    if settings.lags is None:
        lags = [(2,), (3,), (design.cycle, design.cycle + 1) if design.cycle > 3 else ()]
        families += [([Term("lag", lag) for lag in some], _LAG_EVIDENCE) for some in lags]
    return families
