"""When a link, or a same-time correlation, changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...core.types import FloatArray, IntArray
from ..estimators.basis import make_bins
from ..estimators.design import LAGS
from ..estimators.directions import level_directions
from ..estimators.expansion import Expansion
from ..model.recursion import chunks
from .scan import Scan, Sums
from .sizing import size_up

_MOST_BINS, _ROWS_A_BIN = 200, 5


@dataclass(frozen=True, eq=False)
class _Member:
    """One fit's rows, in the bins that all subjects share."""

    fit: Expansion
    edges: FloatArray

    @cached_property
    def _grid(self) -> IntArray:
        """(bin, place in it): row numbers, and -1 past a bin's last row. A bin may be empty."""
        times = self.fit.design.times
        bounds = np.append(np.searchsorted(times, self.edges), len(times))
        rows = bounds[:-1, None] + np.arange(np.diff(bounds).max())
        return np.where(rows < bounds[1:, None], rows, -1)

    def _stacked(self, columns: FloatArray) -> FloatArray:
        """(bin, place in it, column), with zeros where there is no row."""
        stack = columns[self._grid]
        stack[self._grid < 0] = 0
        return stack

    @cached_property
    def _free(self) -> FloatArray:
        """(row, lagged regressor): the part of each that the other series lack.

        Its own series' other lags are left in: in a persistent series they hold most of it.
        """
        fit, p = self.fit, self.fit.design.series
        found = level_directions(fit.design.regressors, fit.weights, fit.drift(1))[
            :, fit.design.layout[LAGS]
        ]
        by_source = found.T.reshape(-1, p, len(found)).swapaxes(0, 1) / fit.weights
        gram = (by_source * fit.weights) @ by_source.mT
        free = np.linalg.pinv(gram, hermitian=True) @ by_source
        return free.swapaxes(0, 1).reshape(-1, len(found)).T

    @cached_property
    def _residuals(self) -> FloatArray:
        return self._stacked(self.fit.residuals)

    @cached_property
    def _white(self) -> FloatArray:
        fit = self.fit
        return self._stacked(fit.shocks / fit.design.bins.spread(np.sqrt(fit.variances)))

    def links(self, some: slice) -> Sums:
        """The slope of every target on some lagged regressors, given the others' fitted curves."""
        fit, design, free = self.fit, self.fit.design, self._free[:, some]
        weighted = self._stacked(free * fit.weights[:, None]).mT
        information = weighted * self._stacked(free).mT
        powers = weighted, weighted**2, weighted * information

        def sums(which: slice, residuals: FloatArray) -> FloatArray:
            partners = residuals, residuals**2, residuals
            return np.array(
                [one[:, which] @ two for one, two in zip(powers, partners, strict=True)]
            )

        lagged = design.layout.positions(LAGS)[some]
        found, level = sums(slice(None), self._residuals), fit.terms[0, lagged]
        # A coefficient's own fitted change goes back into the residuals.
        change = fit.bin_values[:, lagged] - level
        for one in np.flatnonzero(fit.terms[1:, lagged].any(axis=(0, 2))):
            effect = design.regressors[:, lagged[[one]]] * design.bins.spread(change[:, one])
            which = slice(one, one + 1)
            found[:, :, which] = sums(which, self._residuals + self._stacked(effect))
        return Sums.of(
            level=level,
            usual=fit.weights @ fit.residuals**2 / len(design),
            s=found[0],
            ss=found[1],
            si=found[2],
            i=information.sum(axis=-1, keepdims=True),
            ii=(information**2).sum(axis=-1, keepdims=True),
        )

    def correlations(self, some: slice) -> Sums:
        """``2 sum(a b) / sum(a**2 + b**2)`` for shocks a of some series and b of every series."""
        b, a = self._white, self._white[..., some].mT
        aa, bb = a**2, b**2
        both = aa @ bb
        products, mixed = a @ b, ((aa * a) @ b + a @ (bb * b)) / 2
        i = (aa.sum(axis=2)[..., None] + bb.sum(axis=1)[:, None]) / 2
        ii = ((aa**2).sum(axis=2)[..., None] + (bb**2).sum(axis=1)[:, None]) / 4 + both / 2
        level = products.sum(axis=0) / i.sum(axis=0)
        return Sums.of(
            level=level,
            usual=(1 - level**2) ** 2,
            s=products - level * i,
            ss=both - 2 * level * mixed + level**2 * ii,
            si=mixed - level * ii,
            i=i,
            ii=ii,
        )


class Changes:
    """The likeliest change in each link and each correlation."""

    def __init__(self, fits: list[Expansion]) -> None:
        times = np.sort(np.concatenate([fit.design.times for fit in fits]))
        count = min(_MOST_BINS, len(times) // len(fits) // _ROWS_A_BIN)
        bins = make_bins((times - times[0]) / np.ptp(times), count)
        self._firsts, self._lasts = times[bins.starts], times[bins.starts + bins.counts - 1]
        self._members = [_Member(fit, self._firsts) for fit in fits]
        self._scan = Scan(bins.counts / len(fits), len(fits))
        self._series, self._lags = fits[0].design.series, fits[0].lags

    def _samples(self, numbers: IntArray) -> Iterator[list[Sums]]:
        """The sums of rising quantities ``(lag * p + source) * p + target``, a few at a time.

        Those at lag 0 are the correlations.
        """
        p = self._series
        for sums, first, count in [
            (_Member.correlations, 0, p),
            (_Member.links, p, self._lags * p),
        ]:
            for some in chunks(count, len(self._firsts) * p * len(self._members)):
                inside = numbers - (first + some.start) * p
                inside = inside[(inside >= 0) & (inside < (some.stop - some.start) * p)]
                if len(inside):
                    yield [sums(member, some).take(inside) for member in self._members]

    def _run(self, numbers: IntArray) -> FloatArray:
        return np.concatenate([[], *(self._scan.run(one)[0] for one in self._samples(numbers))])

    @cached_property
    def _by_lag(self) -> FloatArray:
        """(lag, source, target): p-values."""
        p = self._series
        return self._run(p**2 + np.arange(self._lags * p**2)).reshape(-1, p, p)

    def link_pvalues(self) -> FloatArray:
        """(target, source): of the lag that changed most surely, allowing for that choice."""
        return np.asarray(np.minimum(self._by_lag.min(axis=0).T * self._lags, 1))

    @cached_property
    def tests(self) -> tuple[IntArray, FloatArray]:
        """A quantity for each correlation and each link, in rising order, and its p-value."""
        p = self._series
        pairs = np.flatnonzero(np.triu(np.ones((p, p)), 1))
        links = np.arange(p**2) + p**2 * (1 + self._by_lag.argmin(axis=0).ravel())
        order = links.argsort()
        pvalues = np.append(self._run(pairs), self.link_pvalues().T.ravel()[order])
        return np.append(pairs, links[order]), pvalues

    def describe(self, numbers: IntArray, level: float) -> dict[str, Any]:
        """The columns of `NetworkFit.changes`, with series as numbers and times in [0, 1]."""
        parts = [size_up(one, self._scan.run(one)[1], level) for one in self._samples(numbers)]
        edges = np.concatenate([np.empty((2, 3, 0), np.intp), *(part[0] for part in parts)], -1)
        sizes = np.concatenate([np.empty((4, 0)), *(part[1] for part in parts)], -1)
        lag, source, target = np.unravel_index(numbers, (self._lags + 1, *[self._series] * 2))
        starts, ends = self._firsts[edges[0]], self._lasts[edges[1] - 1]
        return {
            "source": source,
            "target": target,
            "kind": np.where(lag > 0, "link", "correlation"),
            "lag": lag,
            "shape": np.where(edges[1, 0] == len(self._firsts), "shift", "episode"),
            "time": starts[0],
            "end": ends[0],
            "before": sizes[0],
            "after": sizes[1],
            "change": sizes[1] - sizes[0],
            "lower": sizes[2],
            "upper": sizes[3],
            "time_lower": starts[1],
            "time_upper": starts[2],
            "end_lower": ends[1],
            "end_upper": ends[2],
        }
