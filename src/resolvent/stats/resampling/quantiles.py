"""Quantiles, whose resampled values are drawn directly as order statistics."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.types import FloatArray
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

    def _draw(
        self, ordered: FloatArray, factor: float, count: int, rng: np.random.Generator
    ) -> FloatArray:
        """The j-th smallest of a resample is ``ordered[floor(n U)]``, U the j-th of n uniforms.

        The spacings of uniforms are gamma variables over their sum. With the shapes divided by
        `factor`, they are those of ``n / factor`` rows.
        """
        rows = len(ordered)
        below, above, share = _neighbours(rows, self.probabilities)
        ranks = np.union1d(below, above)
        shapes = np.diff([-1, *ranks, rows]) / factor
        sums = np.cumsum([rng.standard_gamma(shape, count) for shape in shapes], axis=0)
        drawn = ordered[np.minimum(rows * sums[:-1] / sums[-1], rows - 1).astype(np.intp)].T
        low, high = drawn[:, ranks.searchsorted(below)], drawn[:, ranks.searchsorted(above)]
        return self._weighted(low + share * (high - low))

    def _weighted(self, quantiles: FloatArray) -> FloatArray:
        return np.asarray(np.einsum("...q,q", quantiles, self.weights))


def _neighbours(rows: int, probabilities: FloatArray) -> tuple[Any, Any, FloatArray]:
    """The ranks on either side of each quantile, and how far between them it lies."""
    position = (rows - 1) * probabilities
    below = np.floor(position).astype(np.intp)
    return below, np.ceil(position).astype(np.intp), position - below


def _quantiles(ordered: FloatArray, probabilities: FloatArray) -> FloatArray:
    """Of sorted rows, on a last axis. NumPy sorts faster than it selects several ranks."""
    below, above, share = _neighbours(ordered.shape[-1], probabilities)
    return np.asarray(ordered[..., below] + share * (ordered[..., above] - ordered[..., below]))
