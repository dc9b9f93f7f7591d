"""One statistic taken of several tables, and the difference or ratio of two of its values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.trial import trial_values
from ...core.types import FloatArray
from .moments import Mean, Moments
from .samples import Tables
from .schemes import Scheme
from .statistic import Statistic, Streams, centred_fall


class Stacked(Statistic):
    """`part` of each table in turn, with one entry for each column."""

    def __init__(self, part: Statistic) -> None:
        self.part, self.is_smooth = part, part.is_smooth

    def evaluate(self, batches: Tables) -> FloatArray:
        return np.concatenate([self.part.evaluate([batch]) for batch in batches])

    @trial_values()
    def left_out(self, tables: Tables) -> list[FloatArray]:
        return _embedded([self.part.left_out([table])[0] for table in tables])

    def influence(self, tables: Tables) -> list[FloatArray]:
        return _embedded([self.part.influence([table])[0] for table in tables])

    @trial_values()
    def resampled(
        self, tables: Tables, schemes: Sequence[Scheme], count: int, streams: Streams
    ) -> FloatArray:
        each = zip(tables, schemes, streams, strict=True)
        return np.concatenate(
            [self.part.resampled([table], [scheme], count, [rng]) for table, scheme, rng in each]
        )

    def rescaled(
        self, tables: Tables, factor: FloatArray, count: int, streams: Streams
    ) -> FloatArray:
        each = zip(tables, factor[:, None], streams, strict=True)
        return np.concatenate(
            [self.part.rescaled([table], own, count, [rng]) for table, own, rng in each]
        )

    def limits(self, tables: Tables) -> tuple[Any, Any]:
        low, high = zip(*(self.part.limits([table]) for table in tables), strict=True)
        return np.hstack(low), np.hstack(high)


class Difference(Statistic):
    """`part` of the first column less that of the second, in one table or in two."""

    def __init__(self, part: Statistic) -> None:
        self.part, self.both, self.is_smooth = part, Stacked(part), part.is_smooth

    def join(self, pair: FloatArray) -> FloatArray:
        """The statistic, from the two values of `part`."""
        return pair[:1] - pair[1:]

    def evaluate(self, batches: Tables) -> FloatArray:
        return self.join(self.both.evaluate(batches))

    @trial_values()
    def left_out(self, tables: Tables) -> list[FloatArray]:
        return [self.join(pair) for pair in self.both.left_out(tables)]

    def influence(self, tables: Tables) -> list[FloatArray]:
        return [self.join(pair) for pair in self.both.influence(tables)]

    @trial_values()
    def resampled(
        self, tables: Tables, schemes: Sequence[Scheme], count: int, streams: Streams
    ) -> FloatArray:
        if len(tables) == 1 and not isinstance(self.part, Moments):
            # The short cut for quantiles gets their joint law only roughly.
            return super().resampled(tables, schemes, count, streams)
        return self.join(self.both.resampled(tables, schemes, count, streams))


class Ratio(Difference):
    """The mean of the first column over that of the second."""

    def __init__(self) -> None:
        super().__init__(Mean())

    def join(self, pair: FloatArray) -> FloatArray:
        return pair[:1] / pair[1:]

    @trial_values()
    def left_out(self, tables: Tables) -> list[FloatArray]:
        means = self._means(tables)
        return [self.join(means + own) - self.join(means) for own in self.both.left_out(tables)]

    def influence(self, tables: Tables) -> list[FloatArray]:
        return [centred_fall(changes) for changes in self.left_out(tables)]

    def standard_error(self, batches: Tables) -> FloatArray:
        """By the delta method, which is steadier than the jackknife for a small denominator."""
        means = self._means(batches)
        linear = [
            (own[:1] - self.join(means) * own[1:]) / means[1:]
            for own in self.both.influence(batches)
        ]
        return np.asarray(np.hypot.reduce(np.concatenate(linear, axis=-1), axis=-1))

    def _means(self, tables: Tables) -> FloatArray:
        return np.concatenate([table.mean(axis=-1, keepdims=True) for table in tables])


def _embedded(own: Sequence[FloatArray]) -> list[FloatArray]:
    """Each table's entries among those of the other tables, which its rows do not move."""
    ends = np.cumsum([len(one) for one in own])
    result = []
    for one, end in zip(own, ends, strict=True):
        full = np.zeros((ends[-1], *one.shape[1:]))
        full[end - len(one) : end] = one
        result.append(full)
    return result
