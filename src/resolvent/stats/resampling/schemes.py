"""Ways to resample one table."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.types import FloatArray
from ..scaling import polynomial_part
from .blocks import block_indices, join_blocks
from .shifts import resampled_sums, resampled_tables


@dataclass(frozen=True, kw_only=True, eq=False)
class Scheme(ABC):
    """A law of resamples.

    Attributes:
        kept: The share of a mean's variance that the resamples are expected to reproduce.
        dof: The degrees of freedom with which they estimate it.
    """

    kept: float = 1.0
    dof: float = np.inf

    @abstractmethod
    def resamples(
        self, table: FloatArray, sizes: Sequence[int], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        """A batch (columns, size, rows) for each of `sizes`."""

    @abstractmethod
    def describe(self) -> str:
        """What is resampled, in a few words."""


class RowScheme(Scheme):
    """A scheme that copies whole rows, so that it can add up features without building them."""

    @abstractmethod
    def sums(self, features: FloatArray, count: int, rng: np.random.Generator) -> FloatArray:
        """(features, count): each feature's sum over each resample."""


class Independent(RowScheme):
    """Efron's bootstrap: rows drawn with replacement."""

    def resamples(
        self, table: FloatArray, sizes: Sequence[int], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        return resampled_tables(table, sum(sizes), sizes, rng)

    def sums(self, features: FloatArray, count: int, rng: np.random.Generator) -> FloatArray:
        return resampled_sums(features, features.shape[1], count, rng)

    def describe(self) -> str:
        return "single rows"


@dataclass(frozen=True, kw_only=True, eq=False)
class Blocks(RowScheme):
    """Politis and Romano's circular block bootstrap."""

    length: int

    def resamples(
        self, table: FloatArray, sizes: Sequence[int], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        for size in sizes:
            yield table.take(block_indices(table.shape[1], self.length, size, rng), axis=1)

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
class LocalBlocks(Scheme):
    """A smooth trend is kept, and each block of the rest is replaced by one at most `reach` away.

    After Paparoditis and Politis's local block bootstrap, for series whose law drifts.
    """

    length: int
    reach: int

    def resamples(
        self, table: FloatArray, sizes: Sequence[int], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        rows, trend = table.shape[1], slow_trend(table)
        rest, last_start = table - trend, rows - self.length
        places = np.arange(0, rows, self.length)
        for size in sizes:
            moves = rng.integers(-self.reach, self.reach + 1, size=(size, len(places)))
            # Reflection at both ends keeps every row about equally likely.
            starts = np.abs(last_start - np.abs(last_start - np.abs(places + moves)))
            yield trend[:, None] + rest.take(join_blocks(starts, self.length, rows), axis=1)

    def describe(self) -> str:
        return f"blocks of {self.length:,} rows about a smooth trend, moved by up to {self.reach:,}"


def slow_trend(table: FloatArray) -> FloatArray:
    """Each column's polynomial in time, of degree ``n**(1/5)``."""
    rows, origin = table.shape[1], table[:, :1]
    return origin + polynomial_part(table - origin, np.arange(rows, dtype=float), round(rows**0.2))
