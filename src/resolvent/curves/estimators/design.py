"""Everything that predicts a curve, as the columns of one regression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from ...core.state import stored
from ...core.types import BoolArray, FloatArray, IntArray
from ..data.table import Table, as_slice
from .components import Components
from .covariates import Covariate
from .terms import Term, calendar_columns

LAST_POINT = Term("last point", 1)
PAST_KINDS = ("lag", LAST_POINT.kind)
_BLOCK_VALUES, _LEAST_BLOCK = 400_000, 200  # of curves, and in rows
_CALENDAR_KINDS = ("intercept", "cycle", "season", "trend")


@dataclass(frozen=True, kw_only=True, eq=False)
class Inputs:
    """A regression's columns for some rows, and the curves that act point by point."""

    groups: list[FloatArray]  # one for each term, (rows, its columns)
    pointwise: list[FloatArray]  # each (rows, points): lagged curves first, then covariates
    owners: list[Term]  # of each of those

    @cached_property
    def columns(self) -> FloatArray:
        """The design matrix."""
        return np.concatenate(self.groups, axis=1)

    def offset(self, shared: FloatArray) -> FloatArray | float:
        """The part of a prediction that acts point by point."""
        total: FloatArray | float = 0.0
        for weight, curves in zip(shared.tolist(), self.pointwise, strict=True):
            total += weight * curves
        return total

    def keeping(self, terms: BoolArray, pointwise: BoolArray) -> Self:
        """The inputs of fewer terms."""
        return type(self)(
            groups=list(compress(self.groups, terms)),
            pointwise=list(compress(self.pointwise, pointwise)),
            owners=list(compress(self.owners, pointwise)),
        )

    def latest(self, count: int) -> Self:
        """The inputs of the last `count` rows."""
        groups, pointwise = (
            [one[-count:] for one in part] for part in (self.groups, self.pointwise)
        )
        return type(self)(groups=groups, pointwise=pointwise, owners=self.owners)


Block = tuple[FloatArray, Inputs]  # some curves, and what predicts them


@stored("design of curves")
@dataclass(frozen=True, kw_only=True, eq=False)
class Design:
    """The terms of a fit. Curves are in standard units.

    Attributes:
        count: The number of curves on which the fit was tuned.
        cycle: The curves in a week, or the like; 0 if there is none.
        later_rank: How many components of a curve enter at lags beyond the first.
        own_point: Whether each point is also predicted by the same point of each lagged curve.
        reach: Each point's factor on a covariate's pointwise effect; 0 where no curve varies.
        denoise: Whether lagged curves are first shrunk in a wavelet basis.
    """

    terms: tuple[Term, ...]
    count: int
    cycle: int
    covariates: tuple[Covariate, ...]
    basis: Components
    later_rank: int
    last_point: int
    own_point: bool
    reach: FloatArray
    denoise: bool

    @cached_property
    def lags(self) -> tuple[int, ...]:
        """The lags in use, rising."""
        return tuple(int(str(term.which)) for term in self.terms if term.kind == "lag")

    def keeping(self, kept: BoolArray) -> Self:
        """The design with only some of its terms."""
        return replace(self, terms=tuple(compress(self.terms, kept)))

    def inputs(
        self, table: Table, rows: IntArray, lagged: Sequence[FloatArray], step: int = 0
    ) -> Inputs:
        """The inputs that predict `rows` from `step` rows before, given the curves at the lags."""
        pointwise = list(lagged) if self.own_point else []
        owners = [Term("lag", lag) for lag in self.lags[: len(pointwise)]]
        if self.denoise:
            from ...stats.thresholding import wavelet_shrink

            lagged = [wavelet_shrink(curves) if len(curves) else curves for curves in lagged]
        found = self.lag_columns(lagged)
        earlier = (2, 3, *[self.cycle] * (self.cycle > 3))
        for covariate in self.covariates:
            columns, curves = covariate.evaluate(table, rows, earlier, step)
            found |= columns
            pointwise += [self.reach * one for one in curves]
            owners += [Term("line", covariate.name)] * len(curves)
        groups = [
            calendar_columns(term, table, rows, self.cycle, self.count)
            if term.kind in _CALENDAR_KINDS
            else found[term]
            for term in self.terms
        ]
        return Inputs(groups=groups, pointwise=pointwise, owners=owners)

    def loadings(self, lag: int) -> FloatArray:
        """The (points, columns) matrix that gives a lagged curve's scores, each of size about 1."""
        return self._loadings if lag == self.lags[0] else self._loadings[:, : self.later_rank]

    def lag_columns(self, lagged: Sequence[FloatArray]) -> dict[Term, FloatArray]:
        """The columns of the terms that are made of past curves."""
        pairs = zip(self.lags, lagged, strict=True)
        columns = {Term("lag", lag): curves.dot(self.loadings(lag)) for lag, curves in pairs}
        return columns | {LAST_POINT: lagged[0][:, self.last_point, None]}

    def has_covariates(self, table: Table, rows: IntArray) -> IntArray:
        """Those of `rows` whose covariates are all known."""
        for covariate in self.covariates:
            rows = rows[covariate.is_known(table, rows)]
        return rows

    @cached_property
    def _loadings(self) -> FloatArray:
        return np.asarray(self.basis.loadings / np.sqrt(self.basis.variances.sum()))


def blocks(
    design: Design,
    table: Table,
    curves: FloatArray,
    rows: IntArray,
    narrow: FloatArray | None = None,
) -> Iterator[Block]:
    """The inputs of `rows`, a few at a time so that memory stays small.

    `narrow` holds the curves in other coordinates, which then stand for every whole curve.
    """
    size = block_size(curves)
    for start in range(0, len(rows), size):
        some = rows[start : start + size]
        earlier = [as_slice(some - lag) for lag in design.lags]
        inputs = design.inputs(table, some, [curves[one] for one in earlier])
        if narrow is not None and design.own_point:
            inputs = replace(inputs, pointwise=[narrow[one] for one in earlier])
        yield (curves if narrow is None else narrow)[as_slice(some)], inputs


def block_size(curves: FloatArray) -> int:
    """How many rows' inputs are built at once."""
    return int(max(_BLOCK_VALUES // curves.shape[1], _LEAST_BLOCK))
