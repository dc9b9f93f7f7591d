"""A regression of each point of a curve on values at that point, which forgets old curves.

Stretches of the curve have their own coefficients. Each stretch borrows from its neighbours, and
is shrunk toward one fit for all, which is shrunk toward the prior. Columns are (points, columns,
rows), and targets (points, rows).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from ...core.state import stored
from ...core.types import FloatArray, IntArray

_STRETCHES, _MOST_POINTS = 24, 4  # of a long curve; and the points of each that are learnt from
_NEIGHBOUR = 0.4  # the weight of the next stretch's rows
# A coefficient's prior precision, over the squared size of an error: that of the one fit for all,
# and that of a stretch's departure from it.
_SHARED_PRECISION, _OWN_PRECISION = 12.0, 80.0


@cache
def stretches(points: int) -> IntArray:
    """The stretch of each point."""
    return np.arange(points) * (points if points < 2 * _STRETCHES else _STRETCHES) // points


@cache
def _sampled(points: int) -> IntArray | slice:
    """As many points from each stretch."""
    count = stretches(points)[-1] + 1
    each = min(points // count, _MOST_POINTS)
    if each * count == points:
        return slice(None)
    starts = stretches(points).searchsorted(np.arange(count))
    return np.asarray((starts[:, None] + np.arange(each) * (points // count) // each).ravel())


def stacked(columns: Sequence[FloatArray], shape: tuple[int, ...]) -> FloatArray:
    """Columns that each broadcast to `shape`, (rows, points), in the regression's layout."""
    table = np.empty((len(columns), *shape[::-1]))
    for place, column in zip(table, columns, strict=True):
        place[:] = column.T
    return table.swapaxes(0, 1)


def predicted(columns: FloatArray, coefficients: FloatArray) -> FloatArray:
    """As (rows, points), from each stretch's `coefficients`."""
    return np.asarray((coefficients[stretches(len(columns)), None] @ columns)[:, 0].T)


@stored("pointwise sums")
@dataclass(frozen=True, kw_only=True, eq=False)
class Sums:
    """Each stretch's weighted ``X'X``, with ``X'y`` as one more column."""

    products: FloatArray

    @classmethod
    def empty(cls, points: int, width: int) -> Self:
        """Of no rows."""
        return cls(products=np.zeros((stretches(points)[-1] + 1, width, width + 1)))

    def plus(self, columns: FloatArray, targets: FloatArray, weights: FloatArray) -> Self:
        """With these rows too. `weights` are those of each target."""
        some = _sampled(len(columns))
        both = np.concatenate([columns[some], targets[some, None]], axis=1)
        products = (both[:, :-1] * weights[some, None]) @ both.mT
        if len(products) > len(self.products):
            products = products.reshape(len(self.products), -1, *products.shape[1:]).mean(axis=1)
        return type(self)(products=self.products + products)

    def faded(self, factor: float) -> Self:
        """With every weight so far times `factor`."""
        return type(self)(products=factor * self.products)

    def solve(self, size: float) -> FloatArray:
        """The coefficients, (stretches, columns), for errors whose mean absolute value is `size`.

        ``g = (mean A + λ)⁻¹ mean b``, and then ``β = g + (A + μ)⁻¹ (b - A g)`` for each stretch.
        """
        count, width = self.products.shape[:2]
        ridge, mean = size**2 * np.eye(width), self.products.mean(axis=0)
        shared = np.linalg.solve(mean[:, :-1] + _SHARED_PRECISION * ridge, mean[:, -1])
        near = _NEIGHBOUR ** np.abs(np.arange(count)[:, None] - np.arange(count))
        local = (near @ self.products.reshape(count, -1)).reshape(self.products.shape)
        grams, left = local[..., :-1], local @ np.append(-shared, 1)
        own = np.linalg.solve(grams + _OWN_PRECISION * ridge, left[..., None])
        return np.asarray(shared + own[..., 0])
