"""What resampling needs from a statistic, with a general way to get each from its values alone."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ...core.progress import progress
from ...core.trial import trial_values
from ...core.types import FloatArray
from ..scaling import spread
from .samples import Tables
from .schemes import Independent, Scheme
from .shifts import chunk_sizes

Streams = Sequence[np.random.Generator]  # one for each table


class Statistic(ABC):
    """A function of the tables with k entries. They run down the first axis of every result."""

    is_smooth = True  # the jackknife and BCa need that
    follows_order = False  # whether shuffling the rows changes it

    @abstractmethod
    def evaluate(self, batches: Tables) -> FloatArray:
        """(k, resamples), from a batch (columns, resamples, rows) of each table."""

    @trial_values()
    def value(self, tables: Tables) -> FloatArray:
        """(k,): the statistic of the data themselves."""
        return self.evaluate([table[:, None] for table in tables])[:, 0]

    def left_out(self, tables: Tables) -> list[FloatArray]:
        """For each table, (k, rows): the statistic's change as each row is left out in turn."""
        return [
            self.changes(tables, index, _without_each_row(table))
            for index, table in enumerate(tables)
        ]

    def influence(self, tables: Tables) -> list[FloatArray]:
        """For each table, (k, rows): what each row adds to the statistic's error."""
        return [centred_fall(changes) for changes in self.left_out(tables)]

    def rough_influence(self, tables: Tables) -> list[FloatArray]:
        """`influence`; nearly proportional to it if that is slow, and zero if it has no meaning."""
        return self.influence(tables)

    def jumps(self, tables: Tables, left_out: Tables) -> bool:
        """Whether `left_out`, or the influences from it, show a quantile taken for smooth."""
        return False

    def standard_error(self, batches: Tables) -> FloatArray:
        """(k, resamples), for independent rows."""
        return jackknife_error(self.influence(batches))

    def own_error(self, tables: Tables) -> FloatArray:
        """(k,): the `standard_error` of the data themselves."""
        return self.standard_error([table[:, None] for table in tables])[:, 0]

    @trial_values()
    def resampled(
        self, tables: Tables, schemes: Sequence[Scheme], count: int, streams: Streams
    ) -> FloatArray:
        """(k, count): the statistic of each resample."""
        sizes = list(chunk_sizes(count, sum(table.size for table in tables)))
        sources = [
            scheme.resamples(table, sizes, rng)
            for scheme, table, rng in zip(schemes, tables, streams, strict=True)
        ]
        batches = progress(zip(*sources, strict=True), "Resampling", total=len(sizes))
        return np.concatenate([self.evaluate(batch) for batch in batches], axis=1)

    def rescaled(
        self, tables: Tables, factor: FloatArray, count: int, streams: Streams
    ) -> FloatArray:
        """Replicates for independent rows, spread out to `factor` (k,) times their variance."""
        replicates = self.resampled(tables, [Independent()] * len(tables), count, streams)
        if (factor == 1).all():
            return replicates
        return self.stretch(replicates, self.value(tables)[:, None], np.sqrt(factor)[:, None])

    def stretch(self, replicates: FloatArray, value: FloatArray, by: FloatArray) -> FloatArray:
        """`replicates` moved `by` times as far from `value`."""
        return value + by * (replicates - value)

    def limits(self, tables: Tables) -> tuple[Any, Any]:
        """The least and the greatest value that the truth can have."""
        return -np.inf, np.inf

    def with_errors(self) -> "Statistic":
        """The statistic of 2k entries that holds this one and then its standard error."""
        return _WithErrors(self)

    @trial_values()
    def changes(self, tables: Tables, index: int, batches: Iterable[FloatArray]) -> FloatArray:
        """The statistic's change as each resample in `batches` takes the place of one table."""
        values = []
        for batch in batches:
            arguments = [
                batch if other == index else np.repeat(table[:, None], batch.shape[1], axis=1)
                for other, table in enumerate(tables)
            ]
            values.append(self.evaluate(arguments))
        return np.concatenate(values, axis=1) - self.value(tables)[:, None]


class _WithErrors(Statistic):
    def __init__(self, inner: Statistic) -> None:
        self.inner = inner

    def evaluate(self, batches: Tables) -> FloatArray:
        errors = self.inner.standard_error(batches)
        return np.concatenate([self.inner.evaluate(batches), errors])


def jackknife_error(influences: Tables) -> FloatArray:
    """The root of ``(n - 1) / n * sum(u**2)``, summed over the tables' influences u."""
    parts = [spread(one) * np.sqrt(one.shape[-1] - 1) for one in influences]
    return np.asarray(np.hypot.reduce(parts))


def centred_fall(changes: FloatArray) -> FloatArray:
    """The mean of the leave-one-out changes less each of them; zero where one is undefined."""
    defined = np.isfinite(changes)
    first = np.take_along_axis(changes, defined.argmax(axis=-1, keepdims=True), axis=-1)
    fall = np.where(defined, first - changes, 0)  # exactly zero if they are all alike
    mean = fall.sum(axis=-1, keepdims=True) / np.maximum(defined.sum(axis=-1, keepdims=True), 1)
    return np.where(defined, fall - mean, 0)


def new_streams(rng: np.random.Generator, count: int) -> Streams:
    """Generators that do not depend on the order in which they are used."""
    return [np.random.default_rng(seed) for seed in rng.integers(2**63, size=count)]


def _without_each_row(table: FloatArray) -> Iterator[FloatArray]:
    rows, done = table.shape[1], 0
    for size in chunk_sizes(rows, table.size):
        before = np.arange(rows - 1) < np.arange(done, done + size)[:, None]
        yield np.where(before, table[:, None, :-1], table[:, None, 1:])
        done += size
