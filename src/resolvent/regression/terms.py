"""A model as named terms, each a block of the parameters with its own prior."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..core.types import FloatArray, IntArray
from .quadratic import Quadratic


@dataclass(frozen=True, eq=False)
class Term:
    """A block of `width` parameters.

    Attributes:
        columns: (rows, width). None where the caller forms the sums in its own way.
        penalty: (width,): the prior precisions, up to one factor that the data choose. None is a
            flat prior, as is an entry of 0.
    """

    name: Hashable
    width: int
    columns: FloatArray | None = None
    penalty: FloatArray | None = None

    @classmethod
    def of(cls, name: Hashable, columns: FloatArray, penalty: FloatArray | None = None) -> Self:
        """The term with these columns."""
        return cls(name, columns.shape[1], columns, penalty)


class Design:
    """Terms side by side. ``design[name]`` is where a term's parameters are.

    >>> design = Design([Term("level", 1), Term("season", 4, penalty=np.ones(4))])
    >>> design["season"], design.penalties.tolist()
    (slice(1, 5, None), [[0.0, 1.0, 1.0, 1.0, 1.0]])
    """

    def __init__(self, terms: Iterable[Term]) -> None:
        self.terms, self.width, self._blocks = tuple(terms), 0, dict[Hashable, slice]()
        for term in self.terms:
            self._blocks[term.name] = slice(self.width, self.width + term.width)
            self.width += term.width

    def __getitem__(self, name: Hashable) -> slice:
        return self._blocks[name]

    def positions(self, name: Hashable) -> IntArray:
        """The numbers of a term's parameters."""
        return np.arange(self.width)[self[name]]

    @cached_property
    def columns(self) -> FloatArray:
        """The design matrix, (rows, width)."""
        return np.hstack([np.asarray(term.columns) for term in self.terms])

    @cached_property
    def penalties(self) -> FloatArray:
        """(penalised term, width): each one's penalty, among all the parameters."""
        penalised = [term for term in self.terms if term.penalty is not None]
        penalties = np.zeros((len(penalised), self.width))
        for row, term in zip(penalties, penalised, strict=True):
            row[self[term.name]] = term.penalty
        return penalties

    def least_squares(self, response: FloatArray, variance: FloatArray | float) -> Quadratic:
        """The log-likelihood of ``response = columns @ θ + noise``, whose `variance` is known."""
        weighted = self.columns.T / variance
        return Quadratic(weighted @ self.columns, weighted @ response)
