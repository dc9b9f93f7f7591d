"""A test, by cumulative sums, that the mean of a sequence has not changed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc

from ..core.hypothesis import HypothesisTest
from ..core.record import as_record
from ..core.types import FloatArray, IntArray
from .autoregression import EXACT_FIT, fit_autoregression
from .scaling import polynomial_part
from .slow_filter import slow_innovations
from .whitening import complete_rows, whitened

CELLS = 64  # the variance's course through time enters the null law on this many stretches
# The gain in deviance, over log n, from a step and a slope that persistence alone seldom gives.
CLEAR_CHANGE = 5.0
PERSISTENCE_LEVEL = 0.1  # generous: to miss persistence costs size, to imagine it only power
AMPLE_ROWS = 8  # independent ones for each column: with more, whitening hides no persistence


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ChangeTest(HypothesisTest):
    """A test of a constant mean, with the likeliest place of a change."""

    row: int  # the position in the data of the first row after the change


def change_test(data: Any, *, trend: bool = False) -> ChangeTest:
    """Test that the mean of `data`, (rows,) or (rows, columns), is the same throughout.

    Given a fit's scores, this tests that its parameters did not change (Nyblom, 1989).
    The statistic is ``sum over t of |S[t]|**2 / n**2``, where S is the cumulative sum of the
    whitened rows. Autocorrelation is filtered out first, and the null law, a weighted sum of
    chi-squares, follows the variance through time. Rows with a NaN are left out.

    With `trend`, the null is that the mean follows one straight line, which is taken off first.
    Use it too for the residuals of a fit that had such a line.

    >>> noise = np.random.default_rng(0).normal(size=200)
    >>> test = change_test(noise + 5 * (np.arange(200) >= 120))
    >>> test.pvalue < 0.001, test.row
    (True, 120)
    """
    record = as_record(data)
    rows = complete_rows(record.values)
    white = whitened(record.values[rows])
    if trend and white.size:
        white = whitened(_off_line(white, rows))
    statistic, pvalue, split = 0.0, 1.0, 0
    if white.size:
        split = _best_split(white)
        parts = _by_persistence(white) if _mixes_memories(white, split) else white
        filtered = np.column_stack([_filtered(part, split, fitted=1 + trend) for part in parts.T])
        innovations = whitened(_off_line(filtered, rows) if trend else filtered)
        statistic = float(np.sum(np.cumsum(innovations, axis=0) ** 2)) / len(innovations) ** 2
        pvalue = _pvalue(statistic, innovations, rows if trend else None)
    return ChangeTest(
        statistic=statistic,
        pvalue=pvalue,
        null="the mean follows a straight line" if trend else "the mean is constant",
        method="Cumulative-sum test",
        row=int(record.time.order[rows[split]]),
    )


def _off_line(table: FloatArray, places: IntArray) -> FloatArray:
    """Each column less its least-squares line; zeros for a column that is that line."""
    rest = table.T - polynomial_part(table.T, places.astype(float), 1)
    return np.asarray(rest.T * (np.mean(rest**2, axis=1) > EXACT_FIT))


def _best_split(white: FloatArray) -> int:
    """The length of the first of the two stretches whose means explain most."""
    before = np.arange(1.0, len(white))
    explained = np.sum(np.cumsum(white[:-1], axis=0) ** 2, axis=1) / (before * before[::-1])
    return int(explained.argmax()) + 1


def _mixes_memories(white: FloatArray, split: int) -> bool:
    """Whether the autocorrelation, beyond that of a step at `split`, differs by direction.

    In a short table it does so by chance whenever there is any.
    """
    rest = whitened(np.vstack([part - part.mean(axis=0) for part in np.split(white, [split])]))
    n, columns = rest.shape
    if not columns:
        return False
    lagged = (rest[1:].T @ rest[:-1] + 2 * np.eye(columns)) / n  # each mean takes 1 / n off
    memories = np.linalg.eigvalsh(lagged + lagged.T) / 2
    ample = n * (1 - memories[-1]) > AMPLE_ROWS * columns * (1 + memories[-1])
    common = max(memories.mean(), 0) if ample else 0
    statistic = n * np.sum((memories - common) ** 2) / (1 - common**2)
    return bool(chdtrc(columns * (columns + 1) / 2, statistic) < PERSISTENCE_LEVEL)


def _by_persistence(white: FloatArray) -> FloatArray:
    """Rotate to the factors of greatest and least autocorrelation (Switzer and Green, 1984).

    Whitening mixes slow and fast series, and a short autoregression misses the slow part of a mix.
    """
    steps = np.diff(white, axis=0)
    return np.asarray(white @ np.linalg.eigh(steps.T @ steps)[1])


def _filtered(series: FloatArray, split: int, *, fitted: int) -> FloatArray:
    """The innovations of the series' autoregression, or of a slow one under noise.

    A large change would pass for persistence and hide itself. So where a step and a slope
    describe the series far better, the autoregression is fitted to what they leave.
    """
    n = len(series)
    time = np.arange(n)
    shapes = np.column_stack([np.ones(n), time >= split, time / n])
    rest = series - shapes @ np.linalg.solve(shapes.T @ shapes, shapes.T @ series)
    steady, changed = fit_autoregression(series, fitted=fitted), fit_autoregression(rest, fitted=3)
    clear = steady.criterion - changed.criterion > CLEAR_CHANGE * np.log(n)
    return slow_innovations(series, *((rest, changed) if clear else (series, steady)))


def _pvalue(statistic: float, white: FloatArray, line: IntArray | None = None) -> float:
    """The tail of the statistic's null law, from the chi-square with its first three cumulants.

    `line` has the row numbers on which a straight line was fitted, if one was.
    """
    n, columns = white.shape
    starts = np.linspace(0, n, min(CELLS, n), endpoint=False).astype(np.intp)
    share = np.add.reduceat(np.sum(white**2, axis=1), starts) / (n * columns)
    time = (starts + np.append(starts[1:], n)) / (2 * n)
    kernel = 1 / 3 + np.add.outer(time**2, time**2) / 2 - np.maximum.outer(time, time)
    if line is not None:
        places = line[(n * time).astype(np.intp)]
        kernel = _off_line(_off_line(kernel, places).T, places)
    weights = np.linalg.eigvalsh(kernel * np.sqrt(np.outer(share, share)))
    first, second, third = (columns * np.sum(weights**power) for power in (1, 2, 3))
    freedom = second**3 / third**2
    return float(chdtrc(freedom, max(freedom + (statistic - first) * second / third, 0)))
