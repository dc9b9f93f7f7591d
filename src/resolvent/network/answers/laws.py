"""The fitted VAR at some times, together with its draws."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ...core.errors import DataError
from ...core.limits import check_limit
from ...core.options import check_level
from ...core.progress import progress
from ...core.types import BoolArray, FloatArray
from ...core.words import listed
from ...regression.bands import pointwise_multiplier
from ..estimators.path import Local, Path
from ..estimators.times import Times
from ..model import local
from .uncertainty import Band

SomeBand = TypeVar("SomeBand", bound=Band)

# Pairs of draws. The first measures a band's width to 7%; work grows with the cube of the series,
# so many series get the second, and Student's quantile pays for the difference.
MANY_PAIRS, FEW_PAIRS = 100, 24
MANY_SERIES = 16
BATCH_ENTRIES = 2**19  # enough to hide the cost of each call, and few enough to stay in the cache
MOST_ENTRIES = 30_000_000  # in one answer, which takes about 2 GB to make


@dataclass(frozen=True, eq=False)
class Law:
    """Arrays (outcome, time, ...): the estimate, the band's centre, plus and minus each draw.

    Each series is in units of its own standard deviation, so that no product overflows.
    """

    intercept: FloatArray
    coefficients: FloatArray
    noise: FloatArray
    effects: FloatArray
    ceiling: float

    def damped(self, *, every_draw: bool = False) -> "Law":
        """The law with no root above the ceiling; draws share the centre's damping by default."""
        measured = self.coefficients if every_draw else self.coefficients[:2]
        factor = local.damping(measured, self.ceiling)
        if (factor == 1).all():
            return self
        factor = factor[np.minimum(np.arange(len(self.noise)), len(factor) - 1)]
        return replace(self, coefficients=local.damped(self.coefficients, factor))


def root_ceiling(path: Path) -> float:
    """A root above this is a memory longer than the record, which no data can show."""
    return 1 - 1 / max(float(np.ptp(path.record.time.ticks)), len(path.times) ** 0.5)


def position(path: Path, name: object) -> int:
    """Where the series called `name` stands."""
    names = path.record.names
    if name not in names:
        raise DataError(f"No series is called {name!r}. Choose from {listed(map(repr, names))}.")
    return names.index(name)


def whole_rows(values: FloatArray) -> BoolArray:
    """Which rows have no missing value."""
    return np.asarray(~np.isnan(values).any(axis=tuple(range(1, values.ndim))))


def standardised(parameters: Local, scale: FloatArray) -> Local:
    """The parameters of the series divided by `scale`."""
    return Local(
        intercept=parameters.intercept / scale,
        coefficients=parameters.coefficients * (scale / scale[:, None]),
        noise=parameters.noise / scale / scale[:, None],
        effects=parameters.effects / scale[:, None],
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Question:
    """The times at which an answer is wanted, and the kind of band."""

    path: Path
    times: Times
    level: float
    simultaneous: bool

    def __post_init__(self) -> None:
        check_level(self.level)

    @cached_property
    def names(self) -> "pd.Index[Any]":
        """The series' names."""
        return pd.Index(self.path.record.names, tupleize_cols=False)

    @property
    def multiplier(self) -> float:
        """The quantile of a pointwise interval."""
        return pointwise_multiplier(self.level, self.path.dof)

    def axes(self, **others: Any) -> dict[str, Any]:
        """Time and then the `others`, unless the answer would be too large."""
        axes = {"time": self.times.labels, **others}
        entries = math.prod(len(labels) for labels in axes.values())
        check_limit(entries, MOST_ENTRIES, "entries", "Ask for fewer times, frequencies or lags.")
        return axes

    def band(self, kind: type[SomeBand], **options: Any) -> SomeBand:
        """An empty band of the level asked for."""
        return kind(level=self.level, simultaneous=self.simultaneous, dof=self.path.dof, **options)

    def laws(self, matrices: int = 1) -> Iterator[Law]:
        """The laws, at as many times at once as suit an answer with that many `matrices` for each.

        The draws are the same at every call, and coherent across times.
        """
        path, p = self.path, len(self.path.scale)
        pairs = FEW_PAIRS if p > MANY_SERIES and not self.simultaneous else MANY_PAIRS
        draw, ceiling = path.sampler(pairs, 0), root_ceiling(path)
        entries = 2 * pairs * (path.lags + matrices) * p**2
        for u in progress(self.batches(entries), "Times"):
            value, centre, steps = (
                standardised(parameters, path.scale)
                for parameters in (path.local(u), path.local(u, centre=True), draw(u))
            )
            yield Law(
                _paired(value.intercept, centre.intercept, steps.intercept),
                _paired(value.coefficients, centre.coefficients, steps.coefficients),
                _paired_covariances(value.noise, centre.noise, steps.noise),
                _paired(value.effects, centre.effects, steps.effects),
                ceiling,
            )

    def batches(self, entries: int) -> list[FloatArray]:
        """The times in groups, for work with `entries` at each. In real time they go singly."""
        size = 1 if self.path.realtime else max(BATCH_ENTRIES // entries, 1)
        return np.split(self.times.u, range(size, len(self.times.u), size))


def along_curve(outcomes: Any) -> Any:
    """(outcome, time, point, ...) as (outcome, time and point, ...)."""
    return outcomes.reshape(len(outcomes), -1, *outcomes.shape[3:])


def _paired(value: FloatArray, centre: FloatArray, steps: FloatArray) -> FloatArray:
    return np.concatenate([[value, centre], centre + steps, centre - steps])


def _paired_covariances(value: FloatArray, centre: FloatArray, steps: FloatArray) -> FloatArray:
    """Completing the square keeps each draw positive definite; what that adds is divided out."""
    relative = np.linalg.inv(centre) @ steps / 2
    outcomes = _paired(value, centre, steps)
    outcomes[2:] += np.tile(steps @ relative / 2, (2, 1, 1, 1))
    added = np.einsum("dtij,dtji->t", relative, relative) / steps[:, 0, 0].size
    outcomes[2:] /= 1 + added[:, None, None]
    return outcomes
