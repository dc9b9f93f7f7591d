"""Schemes that resample blocks of consecutive rows. None spans a gap or the end of a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.limits import MAX_ROWS, check_limit
from ...core.types import BoolArray, FloatArray, IntArray
from ..scaling import polynomial_part
from .schemes import RowScheme, Scheme
from .shifts import resampled_sums


@dataclass(frozen=True, kw_only=True, eq=False)
class Blocks(RowScheme):
    """Politis and Romano's circular block bootstrap, for an unbroken series."""

    length: int

    def resamples(
        self, table: FloatArray, sizes: Sequence[int], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        rows = table.shape[1]
        circle = np.concatenate([table, table[:, : self.length]], axis=1)
        for size in sizes:
            starts = rng.integers(rows, size=(size, -(-rows // self.length)))
            yield _joined(circle, starts, self.length)[..., :rows]

    def sums(self, features: FloatArray, count: int, rng: np.random.Generator) -> FloatArray:
        """A block's sum is a difference of running sums, and the blocks are independent."""
        rows = features.shape[1]
        whole, left_over = divmod(rows, self.length)
        circle = np.concatenate([features[:, -1:], features, features[:, : self.length]], axis=1)
        running = np.cumsum(circle, axis=1)
        block_sums = running[:, self.length : rows + self.length] - running[:, :rows]
        last = rng.integers(rows, size=count)
        last_sums = running[:, last + left_over] - running[:, last]
        return np.asarray(resampled_sums(block_sums, whole, count, rng) + last_sums)

    def describe(self) -> str:
        return f"blocks of {self.length:,} rows"


@dataclass(frozen=True, kw_only=True, eq=False)
class CutBlocks(RowScheme):
    """A window slides on and off each unbroken stretch, and a block is the part that it covers.

    Every row is then in `length` blocks, however short its stretch.
    """

    length: int
    stretches: IntArray  # 0, 1, ... for each row

    def resamples(
        self, table: FloatArray, sizes: Sequence[int], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        rows, (starts, lengths) = table.shape[1], self._blocks()
        for size in sizes:
            picks = np.zeros(0, dtype=np.intp)
            while (lacking := size * rows - lengths[picks].sum()) > 0:
                more = rng.integers(len(starts), size=int(lacking / lengths.mean()) + 1)
                picks = np.append(picks, more)
            taken = lengths[picks]
            shifts = np.repeat(starts[picks] - (np.cumsum(taken) - taken), taken)[: size * rows]
            yield table.take((shifts + np.arange(size * rows)).reshape(size, rows), axis=1)

    def sums(self, features: FloatArray, count: int, rng: np.random.Generator) -> FloatArray:
        """Of as many blocks as hold the table's rows on average, scaled to exactly that many."""
        rows, (starts, lengths) = features.shape[1], self._blocks()
        running = np.cumsum(np.pad(features, ((0, 0), (1, 0))), axis=1)
        block_sums = np.vstack([running[:, starts + lengths] - running[:, starts], lengths])
        totals = resampled_sums(block_sums, round(len(starts) / self.length), count, rng)
        return np.asarray(totals[:-1] * (rows / totals[-1]))

    def describe(self) -> str:
        return f"blocks of up to {self.length:,} rows, cut at gaps and at the ends of runs"

    def _blocks(self) -> tuple[IntArray, IntArray]:
        """The first row and the length of each."""
        sizes = np.bincount(self.stretches)
        counts = sizes + self.length - 1
        check_limit(int(counts.sum()), MAX_ROWS, "possible blocks", "Use a shorter block_length.")
        stretch = np.repeat(np.arange(len(sizes)), counts)
        reached = np.arange(1, len(stretch) + 1) - (np.cumsum(counts) - counts)[stretch]
        first, last = np.maximum(reached - self.length, 0), np.minimum(reached, sizes[stretch])
        return (np.cumsum(sizes) - sizes)[stretch] + first, last - first


@dataclass(frozen=True, kw_only=True, eq=False)
class LocalBlocks(Scheme):
    """A smooth trend is kept, and each block of the rest is replaced by one at most `reach` away.

    After Paparoditis and Politis's local block bootstrap, for series whose law drifts. A block
    that meets the end of its stretch goes on from another row as near.
    """

    length: int
    reach: int
    stretches: IntArray | None

    def resamples(
        self, table: FloatArray, sizes: Sequence[int], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        rows, trend = table.shape[1], slow_trend(table)
        rest, places = table - trend, np.arange(0, rows, self.length)
        for size in sizes:
            starts = self._near(np.tile(places, (size, 1)), rows - self.length, rng)
            if self.stretches is None:
                moved = _joined(rest, starts, self.length)
            else:
                is_last = np.diff(self.stretches, append=-1) != 0
                moved = rest.take(self._walk(starts, places, is_last, rng), axis=1)
            yield trend[:, None] + moved[..., :rows]

    def describe(self) -> str:
        return f"blocks of {self.length:,} rows about a smooth trend, moved by up to {self.reach:,}"

    def _near(self, places: IntArray, last: int, rng: np.random.Generator) -> IntArray:
        """Reflection at both ends keeps every row about equally likely."""
        moves = rng.integers(-self.reach, self.reach + 1, size=places.shape)
        return np.asarray(np.abs(last - np.abs(last - np.abs(places + moves))))

    def _walk(
        self, starts: IntArray, places: IntArray, is_last: BoolArray, rng: np.random.Generator
    ) -> IntArray:
        steps = [starts]
        for step in range(1, self.length):
            following, stopped = steps[-1] + 1, np.nonzero(is_last[steps[-1]])
            following[stopped] = self._near(places[stopped[1]] + step, len(is_last) - 1, rng)
            steps.append(following)
        return np.stack(steps, axis=-1).reshape(len(starts), -1)


def trend_degree(rows: int) -> int:
    """That of the polynomial in time which the local scheme keeps."""
    return round(float(rows**0.2))


def slow_trend(table: FloatArray) -> FloatArray:
    """Each column's polynomial in time."""
    rows, origin = table.shape[1], table[:, :1]
    time = np.arange(rows, dtype=float)
    return origin + polynomial_part(table - origin, time, trend_degree(rows))


def _joined(table: FloatArray, starts: IntArray, length: int) -> FloatArray:
    """(columns, resamples, rows): the blocks that begin at each row of `starts`, end to end."""
    windows = np.lib.stride_tricks.sliding_window_view(table, length, axis=1)
    return np.array([column[starts].reshape(len(starts), -1) for column in windows])
