"""Everything that predicts a curve, as the columns of one regression."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ...core.types import BoolArray, FloatArray, IntArray
from ..data.table import Table
from .components import Components
from .terms import Covariate, Term, calendar_columns

LAST_POINT = Term("last point", 1)
PAST_KINDS = ("lag", LAST_POINT.kind)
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
        return sum((a * curves for a, curves in zip(shared, self.pointwise, strict=True)), 0.0)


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
        return replace(
            self, terms=tuple(t for t, keep in zip(self.terms, kept, strict=True) if keep)
        )

    def inputs(self, table: Table, rows: IntArray, lagged: Sequence[FloatArray]) -> Inputs:
        """The inputs that predict `rows`, given the curves at each of the lags before them."""
        pointwise = list(lagged) if self.own_point else []
        owners = [Term("lag", lag) for lag in self.lags[: len(pointwise)]]
        if self.denoise:
            from ...stats.thresholding import wavelet_shrink

            lagged = [wavelet_shrink(curves) if len(curves) else curves for curves in lagged]
        found = self.lag_columns(lagged)
        earlier = (2, 3, *[self.cycle] * (self.cycle > 3))
        for covariate in self.covariates:
            columns, curves = covariate.evaluate(table, rows, earlier)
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
        columns = {Term("lag", lag): curves @ self.loadings(lag) for lag, curves in pairs}
        return columns | {LAST_POINT: lagged[0][:, self.last_point, None]}

    def has_covariates(self, table: Table, rows: IntArray) -> IntArray:
        """Those of `rows` whose covariates are all known."""
        for covariate in self.covariates:
            rows = rows[covariate.is_known(table, rows)]
        return rows

    @cached_property
    def _loadings(self) -> FloatArray:
        return np.asarray(self.basis.loadings / np.sqrt(self.basis.variances.sum()))


def lagged_curves(curves: FloatArray, rows: IntArray, lags: Sequence[int]) -> list[FloatArray]:
    """The curves at each lag before `rows`, which rise; views, where the rows have no break."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
        return [curves[rows[0] - lag : rows[-1] + 1 - lag] for lag in lags]
    return [curves[rows - lag] for lag in lags]
