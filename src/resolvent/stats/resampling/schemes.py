"""Ways to resample one table."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.types import FloatArray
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
