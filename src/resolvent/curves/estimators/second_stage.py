"""The pointwise regression that follows the ridge, run through the curves in order.

It is solved at a fixed series of rows, each time from the rows before, so all its errors are out
of sample. Curves here have their points in order of position, and one unit for all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from ...core.state import stored
from ...core.types import FloatArray, IntArray
from ..data.table import Table
from .covariates import Covariate
from .pointwise import Sums, predicted, stacked
from .profiles import PERSISTENCE, Filters, fading, past_columns
from .spread import moving_mean

_HALF_LIFE = 150  # curves; or a twentieth of them, if that is more
_OLDEST = 1000  # curves before a checkpoint that are learnt from
_HUBER = 1.5  # mean absolute errors, beyond which an error counts by its size and not its square
_RIDGE_CURVES = 200  # with this many, the prior leans equally on the ridge and on persistence
_SOLVED_EVERY, _RECENT = 10, 150  # curves; more seldom before the last `_RECENT` of a checkpoint
_MEMORY_RATE = 4  # of a covariate's effect along the curve, which falls by e in a quarter of it
_MINOR = 0.4  # the prior spread of a product's or an accumulation's coefficient, beside the others'
_LARGEST_FACTOR = 3  # standard deviations, in a product
_BLOCK_ROWS, _BLOCK_VALUES = 192, 20_000


@stored("second stage")
@dataclass(frozen=True, kw_only=True, eq=False)
class SecondStage:
    """``curve = prior forecast + columns @ coefficients``.

    Attributes:
        count: The curves at the checkpoint.
        order: The points, by position.
        heights: The mean curve, less its mean.
        size: The ridge's mean absolute error.
        solved: The rows at which it has been solved, with the `coefficients` of each.
        sums: Of the rows before the last of those.
    """

    count: int
    cycle: int
    covariates: tuple[Covariate, ...]
    order: IntArray
    heights: FloatArray
    size: float
    solved: tuple[int, ...] = ()
    coefficients: tuple[FloatArray, ...] = ()
    sums: Sums | None = None

    def advance(
        self, table: Table, curves: FloatArray, rows: IntArray, ridge: FloatArray, start: int
    ) -> tuple[Self, FloatArray]:
        """The stage that has learnt from all `rows`, and its forecasts of those from `start` on.

        `ridge` has the ridge's forecast of each of the `rows`.
        """
        schedule = self._schedule(int(rows[0]), len(curves))
        due = schedule[schedule.searchsorted(start, side="right").clip(1) - 1 :]
        if self.solved and self.solved[-1] == schedule[-1]:
            new = rows >= start
            return self, self.predict(table, curves, rows[new], (), ridge[new])
        resumes = self.sums is not None and self.solved[-1] == due[0]
        sums, at = (self.sums, int(due[0])) if resumes else (None, int(schedule[0]))
        solutions = dict(zip(self.solved, self.coefficients, strict=True))
        forecasts, half_life = ridge.copy(), max(_HALF_LIFE, self.count / 20)
        pending = due.tolist()[int(resumes) :]

        def solve_until(row: int, sums: Sums, at: int) -> tuple[Sums, int]:
            while pending and pending[0] <= row:
                sums, at = sums.faded(0.5 ** ((pending[0] - at) / half_life)), pending.pop(0)
                solutions[at] = sums.solve(self.size)
            return sums, at

        for block in blocks(int(rows.searchsorted(at)), len(rows), curves.shape[1]):
            some = rows[block]
            columns, prior = self._columns(table, curves, some, (), ridge[block])
            sums = sums or Sums.empty(*columns.shape[:2])
            targets, limit = (curves[some] - prior).T, _HUBER * self.size
            weights = limit / np.maximum(np.abs(curves[some] - ridge[block]).T, limit)
            cuts = np.unique([0, *some.searchsorted(due), len(some)]).tolist()
            for part in map(slice, cuts, cuts[1:]):
                sums, at = solve_until(some[part.start], sums, at)
                if some[part.start] >= due[0]:
                    made = prior[part] + predicted(columns[..., part], solutions[at])
                    forecasts[block][part] = made
                if pending:
                    recency = 2 ** ((some[part] - at) / half_life)
                    sums = sums.plus(
                        columns[..., part], targets[:, part], weights[:, part] * recency
                    )
        assert sums is not None
        sums = solve_until(len(curves), sums, at)[0]
        kept = [row for row in sorted(solutions) if row >= self.count]
        coefficients = tuple(solutions[row] for row in kept)
        stage = replace(self, solved=tuple(kept), coefficients=coefficients, sums=sums)
        return stage, forecasts[rows >= start]

    def latest(self, origin: int) -> Self:
        """With only what forecasts from the row `origin` on need."""
        kept = slice(max(int(np.searchsorted(self.solved, origin, side="right")) - 1, 0), None)
        return replace(self, solved=self.solved[kept], coefficients=self.coefficients[kept])

    def predict(
        self,
        table: Table,
        curves: FloatArray,
        rows: IntArray,
        ahead: Sequence[FloatArray],
        ridge: FloatArray,
    ) -> FloatArray:
        """Of `rows`, each from ``len(ahead)`` rows before, with the forecasts `ahead` between."""
        forecasts = np.empty(ridge.shape)
        for block in blocks(0, len(rows), curves.shape[1]):
            own = [one[block] for one in ahead]
            columns, forecasts[block] = self._columns(table, curves, rows[block], own, ridge[block])
            latest = (
                np.searchsorted(self.solved, rows[block] - len(ahead), side="right").clip(1) - 1
            )
            for index in set(latest.tolist()):
                part = slice(*latest.searchsorted([index, index + 1]))
                forecasts[block][part] += predicted(columns[..., part], self.coefficients[index])
        return forecasts

    def _schedule(self, first: int, stop: int) -> IntArray:
        """The rows at which it is solved, of which the checkpoint is one."""
        gap = int(np.clip((self.count - first) // 10, 1, max(_SOLVED_EVERY, self.count // 100)))
        rows, oldest = [self.count], max(first, self.count - _OLDEST)
        while rows[-1] > oldest:
            most = _SOLVED_EVERY * (1 if self.count - rows[-1] < _RECENT else 6)
            rows.append(max(rows[-1] - min((rows[-1] - first) // 4 + 1, most), oldest))
        return np.array([*rows[:0:-1], *range(self.count, stop + 1, gap)])

    def _columns(
        self,
        table: Table,
        curves: FloatArray,
        rows: IntArray,
        ahead: Sequence[FloatArray],
        ridge: FloatArray,
    ) -> tuple[FloatArray, FloatArray]:
        """The columns of `rows`, and their forecasts under the prior."""
        filters = Filters.of(table, rows, self.cycle, len(ahead))
        filtered = filters.apply(curves[filters.first : rows[-1]], ahead)
        profile, columns = filtered[0], past_columns(filtered)
        persistent = profile + sum(
            w * one for w, one in zip(PERSISTENCE[:3], columns, strict=False)
        )
        share = 1 - _RIDGE_CURVES / (self.count - table.present.argmax() + _RIDGE_CURVES)
        columns += [share * (ridge - persistent), profile, np.ones((1, 1))]
        spread = np.sqrt(1 + np.mean(self.heights**2))
        last = (ahead[-1] if ahead else curves[rows - 1])[:, -1:] + self.heights[-1]
        levels = [_factor(one / spread) for one in (last, profile + self.heights)]
        factors = []
        for covariate in self.covariates:
            own, factor = self._covariate_columns(covariate, table, filters, len(ahead), *levels)
            columns += own
            factors.append(factor)
        columns += [first * second / _MINOR for first, second in combinations(factors, 2)]
        return stacked(columns, ridge.shape), persistent + share * (ridge - persistent)

    def _covariate_columns(
        self,
        covariate: Covariate,
        table: Table,
        filters: Filters,
        step: int,
        last: FloatArray,
        usual: FloatArray,
    ) -> tuple[list[FloatArray], FloatArray]:
        """Its columns, given the `last` value and the `usual` curve; and its factor in products."""
        rows = filters.rows
        if covariate.is_past:  # its rows since the origin are not known
            now = covariate.shapes(table, rows, rows - step)
            filters = Filters.of(table, rows - step, self.cycle)
        history = covariate.shapes(table, np.arange(filters.first, filters.rows[-1] + 1))
        if not covariate.is_past:
            now = history[:, rows - filters.first]
        if covariate.by_point:
            now, history = now[..., self.order], history[..., self.order]
        profiles = np.moveaxis(filters.apply(history.swapaxes(0, 1), count=1)[0], 1, 0)
        line, before = now[0], filters.apply(history[0], count=2)[1]
        fade = fading(len(self.order), _MEMORY_RATE)
        columns = [*(now - profiles), profiles[0], before, _factor(line) * usual / _MINOR]
        if not covariate.by_point:
            return [*columns, _factor(line) * last / _MINOR], _factor(line)
        built_up = np.cumsum(now / fade, axis=-1) * fade * (1 - fade[0])
        columns += [before[:, -1:] * fade, moving_mean(line, len(fade) // 12) - line]
        columns += [_MINOR * (line.mean(axis=1, keepdims=True) - line)]
        columns += [*_MINOR * built_up, *_factor(built_up) * last / _MINOR]
        carried = history[0, (filters.rows - 1 - filters.first).clip(0), -1:] * fade
        return columns, _factor(built_up[0] + carried)


def _factor(values: FloatArray) -> FloatArray:
    return np.asarray(_MINOR * values.clip(-_LARGEST_FACTOR, _LARGEST_FACTOR))


def blocks(start: int, stop: int, points: int) -> list[slice]:
    """A range of rows, a few at a time so that memory stays small."""
    size = int(np.clip(_BLOCK_VALUES // points, 8, _BLOCK_ROWS))
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]
