"""A record as a regression of each row on the rows before it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dtbtrs

from ...core.limits import MAX_VALUES, check_limit
from ...core.record import Record
from ...core.types import BoolArray, FloatArray, IntArray
from ...regression import terms
from .basis import Bins, cut_bins, make_bins, time_basis, usual_terms
from .drivers import Drivers
from .episodes import Episodes
from .scales import standardise
from .smoother import Smoother

# Time is held fixed within a bin. With this many bins to a basis term, that blurs nothing.
_BINS_A_TERM = 2.5
_LEAST_ROWS_A_BIN = 4
# In the lagged rows. A fit and its bands hold about eight times as many values.
MOST_ENTRIES = MAX_VALUES // 8
INTERCEPT, LAGS, DRIVERS = "intercept", "lags", "drivers"


@dataclass(frozen=True, kw_only=True, eq=False)
class Design:
    """The rows that have all their lags, in time order, with trials interleaved.

    `layout` says where each term's regressors are. The lagged series stand lag by lag.
    """

    rows: IntArray  # (n,) positions in the record
    times: FloatArray  # (n,) the record's rescaled time
    layout: terms.Design
    regressors: FloatArray  # (n, width)
    targets: FloatArray  # (n, p)
    episodes: Episodes = field(default_factory=Episodes)
    emphasis: FloatArray | None = None  # (n, 1): what evens out the noise, where the past sets it

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def series(self) -> int:
        return int(self.targets.shape[1])

    @property
    def width(self) -> int:
        return int(self.regressors.shape[1])

    @property
    def lags(self) -> int:
        return len(self.layout.positions(LAGS)) // self.series

    @property
    def past(self) -> FloatArray:
        """(n, lags * p): the lagged series."""
        return self.regressors[:, self.layout[LAGS]]

    def place(self, u: FloatArray) -> FloatArray:
        """The record's times on the scale where these rows span [0, 1]; beyond them, the ends."""
        first, last = self.times[0], self.times[-1]
        return np.asarray(((u - first) / (last - first)).clip(0, 1))

    @cached_property
    def places(self) -> FloatArray:
        return self.place(self.times)

    @cached_property
    def distinct_times(self) -> int:
        return 1 + int(np.count_nonzero(np.diff(self.times)))

    @cached_property
    def bins(self) -> Bins:
        count = min(int(_BINS_A_TERM * usual_terms(len(self))), len(self) // _LEAST_ROWS_A_BIN)
        bins = make_bins(self.places, count)
        return cut_bins(bins, self.places, self.episodes.cuts) if self.episodes else bins

    def basis(self, places: FloatArray, terms: int) -> FloatArray:
        """(place, term): the constant, then a term for each episode, then the smooth terms."""
        if not self.episodes:
            return time_basis(places, terms)
        smooth = time_basis(places, max(terms - len(self.episodes), 1))
        return np.hstack([smooth[:, :1], self.episodes.basis(places), smooth[:, 1:]])[:, :terms]

    @cached_property
    def smoother(self) -> Smoother:
        return Smoother(self.bins, self.episodes)

    def evened(self) -> "Design":
        """With each row multiplied by its emphasis."""
        if (emphasis := self.emphasis) is None:
            return self
        return replace(self, regressors=self.regressors * emphasis, targets=self.targets * emphasis)

    def in_record(self, values: FloatArray, rows: int) -> FloatArray:
        """A value for each of these rows, put among the record's `rows` rows; NaN elsewhere."""
        placed = np.full((rows, values.shape[1]), np.nan)
        placed[self.rows] = values
        return placed

    def running_means(self, memory: float) -> FloatArray:
        """(n, p): exponential means of the rows before the last lag, over about `memory` rows."""
        order = np.argsort(self.rows)
        earlier = self.past[np.append(order[0], order[:-1]), -self.series :]
        earlier[1:] /= memory
        band = np.array([np.ones(len(self)), np.full(len(self), 1 / memory - 1)])
        return np.asarray(dtbtrs(band, earlier, uplo="L")[0][np.argsort(order)])

    def lags_of(self, source: int) -> IntArray:
        """The regressors that are lags of one series."""
        return self.layout.positions(LAGS)[source :: self.series]

    def unlinked(self) -> BoolArray:
        """(regressor, target): whether the regressor is anything but another series' past."""
        own = np.ones((self.width, self.series), dtype=bool)
        own[self.layout[LAGS]] = np.tile(np.eye(self.series, dtype=bool), (self.lags, 1))
        return own


@dataclass(frozen=True, kw_only=True, eq=False)
class Normalised:
    """A record's series at mean 0 and variance 1, with how far back each row may look."""

    values: FloatArray  # (rows, p)
    mean: FloatArray
    scale: FloatArray
    times: FloatArray  # (rows,) in [0, 1]
    history: IntArray  # (rows,) complete rows directly before it; -1 if it is not complete itself
    subjects: IntArray
    drivers: Drivers
    squares: bool = False  # whether the values are those of an ARCH series, squared

    @classmethod
    def of(
        cls, record: Record, covariates: Record | None = None, *, squares: bool = False
    ) -> "Normalised":
        values, mean, scale = standardise(record.values)
        drivers = Drivers.of(covariates, len(values))
        complete = ~np.isnan(values.sum(axis=1) + drivers.values.sum(axis=1))
        follows = np.concatenate([[False], record.time.adjacent & complete[:-1]])
        position = np.arange(len(values))
        history = position - np.maximum.accumulate(np.where(follows, 0, position))
        ticks = record.time.ticks
        return cls(
            values=values,
            mean=mean,
            scale=scale,
            times=ticks / (ticks.max() or 1),
            history=np.where(complete, history, -1),
            subjects=record.time.subjects,
            drivers=drivers,
            squares=squares,
        )

    @property
    def series(self) -> int:
        return int(self.values.shape[1])

    def covariance_in_units(self, covariance: FloatArray) -> FloatArray:
        return covariance * np.outer(self.scale, self.scale)

    def by_subject(self) -> list["Normalised"]:
        """Each subject's rows, on the common scales of value and time."""
        if not self.subjects[-1]:
            return [self]
        ends = np.searchsorted(self.subjects, np.arange(self.subjects[-1] + 2))
        return [
            Normalised(
                values=self.values[rows],
                mean=self.mean,
                scale=self.scale,
                times=self.times[rows],
                history=self.history[rows],
                subjects=np.zeros_like(self.subjects[rows]),
                drivers=self.drivers[rows],
            )
            for rows in map(slice, ends[:-1], ends[1:])
        ]

    def usable(self, lags: int) -> int:
        """How many rows have that many lags."""
        return int(np.count_nonzero(self.history >= lags))

    def layout(self, lags: int) -> terms.Design:
        return regressors_of(lags, self.series, int(self.drivers.used(lags).sum()))

    def design(self, lags: int) -> Design:
        rows, layout = np.flatnonzero(self.history >= lags), self.layout(lags)
        remedy = "Use fewer lags, series or rows."
        check_limit(len(rows) * layout.width, MOST_ENTRIES, "lagged values", remedy)
        rows = rows[np.argsort(self.times[rows], kind="stable")]
        # Columns are contiguous: nearly all later work is down them.
        series, columns = self.values.T, np.empty((layout.width, len(rows)))
        columns[layout[INTERCEPT]], columns[layout[DRIVERS]] = 1, self.drivers.columns(rows, lags).T
        for lag, block in enumerate(np.split(columns[layout[LAGS]], lags), 1):
            series.take(rows - lag, axis=1, out=block, mode="clip")
        targets = series.take(rows, axis=1).T
        design = Design(
            rows=rows, times=self.times[rows], layout=layout, regressors=columns.T, targets=targets
        )
        return replace(design, emphasis=self._emphasis(design)) if self.squares else design

    def _emphasis(self, design: Design) -> FloatArray:
        """One over a rough conditional variance, to which the noise of a square is proportional.

        Unweighted, the fit would be ruled by its few largest rows, and need an eighth moment.
        """
        past = np.maximum(design.past + self.mean / self.scale, 0)
        level = design.smoother.variances(past[:, :1] ** 0.25) ** 2
        return np.asarray(1 / (design.bins.spread(level) + past.mean(axis=1, keepdims=True) / 3))


def regressors_of(lags: int, series: int, drivers: int = 0) -> terms.Design:
    """The terms of every equation. `drivers` counts their columns, at all their lags."""
    widths = {INTERCEPT: 1, LAGS: lags * series, DRIVERS: drivers}
    return terms.Design(terms.Term(*pair) for pair in widths.items())


def as_links(table: NDArray[Any], layout: terms.Design) -> NDArray[Any]:
    """The lags' part of (..., regressor, target), as (..., lag, target, source)."""
    *batch, _, p = table.shape
    return table[..., layout[LAGS], :].reshape(*batch, -1, p, p).mT
