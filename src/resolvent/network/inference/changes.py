"""When a link, or a same-time correlation, changed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...core.types import FloatArray, IntArray
from ..estimation.basis import Bins, make_bins
from ..estimation.directions import level_directions
from ..estimation.expansion import Expansion
from .scan import Findings, Scan, Sums

_MOST_BINS, _ROWS_A_BIN = 200, 5


class _Member:
    """One fit's rows, in the bins that all subjects share."""

    def __init__(self, fit: Expansion, edges: FloatArray) -> None:
        self.fit = fit
        self._directions = level_directions(fit.design.regressors, fit.weights, fit.drift(1))
        self._bounds = np.append(np.searchsorted(fit.design.times, edges), len(fit.design))
        self.white = fit.shocks / fit.design.bins.spread(np.sqrt(fit.variances))

    def _sums(
        self, level: FloatArray, usual: FloatArray, scores: FloatArray, information: FloatArray
    ) -> Sums:
        """A subject may have no rows in some bins."""
        filled = np.diff(self._bounds) > 0

        def binned(values: FloatArray) -> FloatArray:
            sums = np.zeros((len(filled), values.shape[1]))
            sums[filled] = np.add.reduceat(values, self._bounds[:-1][filled])
            return sums

        return Sums(
            level=level,
            usual=usual,
            s=binned(scores),
            i=binned(information),
            ss=binned(scores**2),
            si=binned(scores * information),
            ii=binned(information**2),
        )

    def link(self, regressor: int) -> Sums:
        """The slope of every target on one regressor, given the other regressors' fitted curves."""
        fit, design = self.fit, self.fit.design
        # The part of the regressor that the others lack, and its weighted copy.
        free = self._directions[:, [regressor]] / fit.weights[:, None]
        free /= fit.weights @ free**2
        weighted = free * fit.weights[:, None]
        # Its own fitted change goes back into the residuals.
        level = fit.terms[0, regressor]
        change = fit.bin_values[:, regressor] - level
        moving, restricted = np.flatnonzero(change.any(axis=0)), fit.residuals.copy("F")
        restricted[:, moving] += design.regressors[:, [regressor]] * design.bins.spread(
            change[:, moving]
        )
        usual = fit.weights @ restricted**2 / len(design)
        return self._sums(level, usual, weighted * restricted, weighted * free)

    def correlation(self, series: int) -> Sums:
        """``2 sum(a b) / sum(a**2 + b**2)`` for shocks a of one series and b of a later one."""
        one, later = self.white[:, [series]], self.white[:, series + 1 :]
        products, information = one * later, (one**2 + later**2) / 2
        overall = products.sum(axis=0) / information.sum(axis=0)
        return self._sums(
            overall, (1 - overall**2) ** 2, products - overall * information, information
        )


def find_changes(fits: list[Expansion]) -> pd.DataFrame:
    """The likeliest change in each link and each correlation, with times in [0, 1].

    A link has one row, for the lag that changed most surely; its p-value allows for that choice.
    """
    times = np.sort(np.concatenate([fit.design.times for fit in fits]))
    count = min(_MOST_BINS, len(times) // len(fits) // _ROWS_A_BIN)
    bins = make_bins((times - times[0]) / np.ptp(times), count)
    members = [_Member(fit, times[bins.starts]) for fit in fits]
    scan = Scan(bins.counts / len(fits), len(fits))
    parts = [labels | _describe(found, bins, times) for labels, found in _scans(scan, members)]
    columns = zip(*(np.broadcast_arrays(*part.values()) for part in parts), strict=True)
    frame = pd.DataFrame(dict(zip(parts[0], map(np.concatenate, columns), strict=True)))
    frame = frame.sort_values("pvalue", kind="stable")
    frame = frame.drop_duplicates(["source", "target", "kind"])
    tries = np.where(frame["kind"] == "link", fits[0].lags, 1)
    return frame.assign(pvalue=np.minimum(frame["pvalue"] * tries, 1))


def _scans(scan: Scan, members: list[_Member]) -> Iterator[tuple[dict[str, Any], Findings]]:
    design = members[0].fit.design
    everyone = np.arange(design.series)
    for regressor in range(1, design.width):
        lag, source = divmod(regressor - 1, design.series)
        labels = {"source": source, "target": everyone, "kind": "link", "lag": lag + 1}
        yield labels, scan.run([member.link(regressor) for member in members])
    for source in range(design.series - 1):
        later = everyone[source + 1 :]
        labels = {"source": source, "target": later, "kind": "correlation", "lag": 0}
        yield labels, scan.run([member.correlation(source) for member in members])


def _describe(found: Findings, bins: Bins, times: FloatArray) -> dict[str, Any]:
    def first_row(index: IntArray) -> IntArray:
        return np.append(bins.starts, len(times))[index]

    shift = found.start == 0
    return {
        "shape": np.where(shift, "shift", "episode"),
        "time": times[first_row(np.where(shift, found.stop, found.start))],
        "end": times[first_row(np.where(shift, len(bins), found.stop)) - 1],
        "before": np.where(shift, found.inside, found.outside),
        "after": np.where(shift, found.outside, found.inside),
        "pvalue": found.pvalue,
    }
