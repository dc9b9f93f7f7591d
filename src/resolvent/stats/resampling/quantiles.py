"""Quantiles, whose resampled values are drawn directly as order statistics."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.types import FloatArray, IntArray
from .samples import Tables
from .schemes import Independent, Scheme
from .shifts import resampled_sums
from .statistic import Statistic, Streams

_SPARSITY_REACH = 1.96  # the density is read over the quantile's own 95% interval


class Quantiles(Statistic):
    """A weighted sum of each column's quantiles, which interpolate as NumPy's do."""

    is_smooth = False

    def __init__(self, probabilities: Sequence[float], weights: Sequence[float] = (1.0,)) -> None:
        self.probabilities, self.weights = np.array(probabilities), np.array(weights)

    def evaluate(self, batches: Tables) -> FloatArray:
        return self._weighted(_quantiles(np.sort(batches[0]), self.probabilities))

    def influence(self, tables: Tables) -> list[FloatArray]:
        """``(p - [x < q]) / (n density(q))``, with ties counted half."""
        (table,) = tables
        rows, ordered, centre = table.shape[-1], np.sort(table), self.probabilities
        reach = _SPARSITY_REACH * np.sqrt(centre * (1 - centre) / rows)
        low, high = np.maximum(centre - reach, 0), np.minimum(centre + reach, 1)
        sparsity = (_quantiles(ordered, high) - _quantiles(ordered, low)) / (high - low)
        # Among ties the density is infinite, but the signs must still show the dependence.
        sparsity = np.where(sparsity > 0, sparsity, np.ptp(table, axis=-1, keepdims=True) / rows)
        signs = np.sign(table[..., None] - _quantiles(ordered, centre)[..., None, :])
        total = self._weighted(signs * sparsity[..., None, :]) / (2 * rows)
        return [total - total.mean(axis=-1, keepdims=True)]

    def resampled(
        self, tables: Tables, schemes: Sequence[Scheme], count: int, streams: Streams
    ) -> FloatArray:
        if isinstance(schemes[0], Independent):
            return self.rescaled(tables, np.ones(len(tables[0])), count, streams)
        return super().resampled(tables, schemes, count, streams)

    def rescaled(
        self, tables: Tables, factor: FloatArray, count: int, streams: Streams
    ) -> FloatArray:
        """Stretched on the scale of ranks, so that ties and the data's range are respected."""
        (table,), (rng,) = tables, streams
        columns = zip(np.sort(table), factor, strict=True)
        replicates = np.array([self._draw(one, inflated, count, rng) for one, inflated in columns])
        if len(table) == 1:
            return replicates
        # Each column has its exact law; resampled influences tell how the columns move together.
        linear = resampled_sums(self.influence(tables)[0], table.shape[1], count, rng)
        np.put_along_axis(replicates, np.argsort(linear), np.sort(replicates), axis=1)
        return replicates

    def limits(self, tables: Tables) -> tuple[Any, Any]:
        return (0.0 if self.weights.sum() == 0 else -np.inf), np.inf

    def of_splits(
        self, pooled: FloatArray, rows: int, count: int, rng: np.random.Generator
    ) -> FloatArray:
        """(2, count): the statistic of a random `rows` of the `pooled` values, and of the others.

        Give each value a uniform key. An order statistic's rank in the pool is its rank in its own
        part, plus the number of the other part's keys that are below its key.
        """
        ordered, sizes = np.sort(pooled), (rows, len(pooled) - rows)
        ranks = [self._ranks(size) for size in sizes]
        keys = [_uniform_order_statistics(ranks[i], sizes[i], 1, count, rng) for i in (0, 1)]
        values = []
        for own, other in ((0, 1), (1, 0)):
            below = _count_below(keys[own], keys[other], ranks[other], sizes[other], rng)
            values.append(self._interpolated(ordered[ranks[own][:, None] + below], sizes[own]))
        return np.array(values)

    def _draw(
        self, ordered: FloatArray, factor: float, count: int, rng: np.random.Generator
    ) -> FloatArray:
        """The j-th smallest of a resample is ``ordered[floor(n U)]``, U the j-th of n uniforms."""
        rows = len(ordered)
        uniforms = _uniform_order_statistics(self._ranks(rows), rows, factor, count, rng)
        return self._interpolated(ordered[np.minimum(rows * uniforms, rows - 1).astype(int)], rows)

    def _ranks(self, rows: int) -> IntArray:
        """Those of the order statistics that the quantiles need, from 0."""
        return np.union1d(*_neighbours(rows, self.probabilities)[:2])

    def _interpolated(self, order_statistics: FloatArray, rows: int) -> FloatArray:
        """The statistic, from the order statistics at `_ranks` down the first axis."""
        *neighbours, share = _neighbours(rows, self.probabilities)
        low, high = (order_statistics[self._ranks(rows).searchsorted(one)].T for one in neighbours)
        return self._weighted(low + share * (high - low))

    def _weighted(self, quantiles: FloatArray) -> FloatArray:
        return np.asarray(np.einsum("...q,q", quantiles, self.weights))


def _uniform_order_statistics(
    ranks: IntArray, rows: int, factor: float, count: int, rng: np.random.Generator
) -> FloatArray:
    """(ranks, count). The spacings of uniforms are gamma variables over their sum.

    With the shapes divided by `factor`, they vary as those of ``rows / factor`` uniforms do.
    """
    shapes = np.diff([-1, *ranks, rows]) / factor
    sums = np.cumsum([rng.standard_gamma(shape, count) for shape in shapes], axis=0)
    return np.asarray(sums[:-1] / sums[-1])


def _count_below(
    points: FloatArray, known: FloatArray, ranks: IntArray, rows: int, rng: np.random.Generator
) -> IntArray:
    """How many of `rows` uniforms lie below each of the rising `points`.

    Their order statistics at `ranks` are `known`, and between those they are uniform.
    """
    cases = np.arange(points.shape[1])
    knots = np.vstack([np.zeros(len(cases)), known, np.ones(len(cases))])
    knot_ranks, last_point = np.array([-1, *ranks, rows]), knots[0]
    counts = [np.zeros_like(cases)]
    for point in points:
        gap = np.sum(known < point, axis=0)
        start, end = np.maximum(knots[gap, cases], last_point), knots[gap + 1, cases]
        passed = np.maximum(knot_ranks[gap] + 1, counts[-1])
        counts.append(
            passed + rng.binomial(knot_ranks[gap + 1] - passed, (point - start) / (end - start))
        )
        last_point = point
    return np.array(counts[1:])


def _neighbours(rows: int, probabilities: FloatArray) -> tuple[Any, Any, FloatArray]:
    """The ranks on either side of each quantile, and how far between them it lies."""
    position = (rows - 1) * probabilities
    below = np.floor(position).astype(np.intp)
    return below, np.ceil(position).astype(np.intp), position - below


def _quantiles(ordered: FloatArray, probabilities: FloatArray) -> FloatArray:
    """Of sorted rows, on a last axis. NumPy sorts faster than it selects several ranks."""
    below, above, share = _neighbours(ordered.shape[-1], probabilities)
    return np.asarray(ordered[..., below] + share * (ordered[..., above] - ordered[..., below]))
