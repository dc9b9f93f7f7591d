"""Choose a fit's terms and penalties from its first curves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.errors import DataError
from ...core.types import BoolArray, FloatArray, IntArray
from ...core.words import counted, listed
from ..data.grid import Grid
from ..data.table import Table, as_slice
from ..settings import LEAST_PAIRS, Settings
from .components import Components, principal_components
from .cutoff import choose_components, moment_solution
from .design import LAST_POINT, PAST_KINDS, Design, Inputs, lagged_curves
from .ridge import Moments, Solution, choose_penalties, neutral_penalty, row_squares
from .scaling import Scaling
from .terms import INTERCEPT, SEASON, TREND, Covariate, Term, calendar_terms, find_cycle

_ROUNDS, _ROUNDS_AFTER_PRUNING = 4, 2  # more barely change a forecast
_LEAST_RANK, _MOST_RANK, _CURVES_PER_COMPONENT = 12, 96, 6
_CURVES_PER_LAG = 12  # a lag beyond the first is tried with this many curves for each step back
_KEPT_PAIRS = 0.6  # and only if gaps leave it this share of the pairs that the first lag has
_LAG_EVIDENCE = 2.0  # a lag costs curves and is read as a finding, so it must earn its place
_BLOCK_VALUES = 400_000  # of curves, whose inputs are built at once
_SAMPLE = 128  # residual curves from which the number of independent points is judged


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


def tune(
    table: Table, curves: FloatArray, scaling: Scaling, settings: Settings, *, sparse: bool
) -> Tuned:
    """The fit to `curves`, which are the table's first, in standard units.

    `sparse` curves, such as rainfall, vary mainly in a few, and are worth only that many.
    """
    design = _widest_design(table, curves, scaling, settings)
    rows = design.has_covariates(table, table.follows(design.lags, 0, len(curves)))
    _refuse_few_pairs(rows, design, settings)
    sample = design.inputs(
        table, rows[-_SAMPLE:], lagged_curves(curves, rows[-_SAMPLE:], design.lags)
    )
    groups = np.repeat(np.arange(len(design.terms)), [one.shape[1] for one in sample.groups])
    whole = [(rows, sample)] if len(rows) <= _SAMPLE else blocks(design, table, curves, rows)
    moments = Moments.of(
        (inputs.columns, np.array([curves[as_slice(some)], *inputs.pointwise]))
        for some, inputs in whole
    )
    if sparse and settings.method != "cutoff":
        squares = row_squares(curves[rows])
        worth = max(squares.sum() ** 2 / (squares @ squares or 1), 2)
        moments = replace(moments, count=worth, least=squares.sum())
    unpenalised = ("intercept", "lag") if settings.method == "cutoff" else ("intercept",)
    free = np.array([term.kind in unpenalised for term in design.terms])
    solution = choose_penalties(moments, groups, free, _ROUNDS * (not free.all()), None)
    choices = int(np.count_nonzero(~free)) + len(solution.shared)
    if free.all():
        solution = moment_solution(design, moments, solution)
    else:
        fitted = sample.columns @ solution.coefficients + sample.offset(solution.shared)
        independent = _independent_points(curves[rows[-_SAMPLE:]] - fitted)
        kept, targets = _worth_keeping(design, solution, groups, independent, settings)
        columns, design = kept[groups], design.keeping(kept)
        moments, groups = moments.subset(columns, targets), (np.cumsum(kept) - 1)[groups[columns]]
        start = solution.penalty[columns]
        solution = choose_penalties(moments, groups, free[kept], _ROUNDS_AFTER_PRUNING, start)
    neutral = neutral_penalty(moments, groups)[groups]
    return Tuned(
        design=design, solution=solution, groups=groups, neutral=neutral, rows=rows, choices=choices
    )


def blocks(
    design: Design, table: Table, curves: FloatArray, rows: IntArray
) -> Iterator[tuple[IntArray, Inputs]]:
    """The inputs of `rows`, a few at a time so that memory stays small."""
    size = max(_BLOCK_VALUES // curves.shape[1], 64)
    for start in range(0, len(rows), size):
        some = rows[start : start + size]
        yield some, design.inputs(table, some, lagged_curves(curves, some, design.lags))


def sobolev_metric(grid: Grid, order: int) -> Any:
    """The map whose images' dot product is the Sobolev one, for curves in standard units."""
    return grid.derivatives(order).multiply(grid.weights**-0.5).tocsr() if order else None


def _widest_design(
    table: Table, curves: FloatArray, scaling: Scaling, settings: Settings
) -> Design:
    """Every term that the settings allow and the curves could support."""
    count, flexible = len(curves), settings.method == "auto" and settings.components is None
    cycle = find_cycle(table, curves) if settings.calendar else 0
    lags = settings.lags or (
        _lags_to_try(table, count, cycle) if settings.method == "auto" else (1,)
    )
    present = as_slice(np.flatnonzero(table.present[:count]))
    covariates = tuple(Covariate.of(name, one[present]) for name, one in table.covariates.items())
    basis = _basis(table, curves, lags, settings)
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
    table: Table, curves: FloatArray, lags: tuple[int, ...], settings: Settings
) -> Components:
    present = curves[as_slice(np.flatnonzero(table.present[: len(curves)]))]
    metric = sobolev_metric(table.grid, settings.sobolev)
    most = min(max(len(present) // _CURVES_PER_COMPONENT, _LEAST_RANK), _MOST_RANK)
    most = _MOST_RANK if settings.method in ("tikhonov", "wavelet", "kernel") else most
    basis = principal_components(present, settings.components or most, metric)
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


def _independent_points(residuals: FloatArray) -> float:
    """``(tr Σ)² / tr Σ²``: how many independent points a residual curve is worth."""
    gram = (
        residuals @ residuals.T if len(residuals) < residuals.shape[1] else residuals.T @ residuals
    )
    return float(np.trace(gram) ** 2 / np.vdot(gram, gram)) if gram.any() else 1.0


def _worth_keeping(
    design: Design, solution: Solution, groups: IntArray, independent: float, settings: Settings
) -> tuple[BoolArray, BoolArray]:
    """Which terms to keep, and which of the targets: the curve, then its pointwise predictors."""
    kept = np.ones(len(design.terms), dtype=bool)
    targets = np.ones(1 + len(solution.shared), dtype=bool)
    own = {Term("lag", lag): index for index, lag in enumerate(design.lags) if design.own_point}
    for family, needed in _optional_families(design, settings):
        members = np.array([term in family for term in design.terms])
        if members.any():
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
