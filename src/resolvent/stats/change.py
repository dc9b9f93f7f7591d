"""A test, by cumulative sums, that the mean of a sequence has not changed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtrc

from ..core.hypothesis import HypothesisTest
from .whitening import whitened

CELLS = 64  # the variance's course through time enters the null law on this many stretches


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ChangeTest(HypothesisTest):
    """A test of a constant mean, with the likeliest place of a change."""

    row: int  # the first row after the change


def change_test(data: ArrayLike) -> ChangeTest:
    """Test that the mean of `data`, (rows,) or (rows, columns), is the same throughout.

    Given a fit's scores, this tests that its parameters did not change (Nyblom, 1989).
    The statistic is ``sum over t of |S[t]|**2 / n**2``, where S is the cumulative sum of the
    whitened rows. Autocorrelation is filtered out first, and the null law, a weighted sum of
    chi-squares, follows the variance through time. Rows with a NaN are left out.

    >>> noise = np.random.default_rng(0).normal(size=200)
    >>> test = change_test(noise + 2 * (np.arange(200) >= 120))
    >>> test.pvalue < 0.001, test.row
    (True, 120)
    """
    white, rows = whitened(data)
    statistic, pvalue, split = 0.0, 1.0, 0
    if white.size:
        split = _best_split(white)
        innovations, _ = whitened(_filtered(white, split))
        statistic = float(np.sum(np.cumsum(innovations, axis=0) ** 2)) / len(innovations) ** 2
        pvalue = _pvalue(statistic, innovations)
    return ChangeTest(
        statistic=statistic,
        pvalue=pvalue,
        null="the mean is constant",
        method="cumulative-sum test",
        row=int(rows[split]),
    )


def _best_split(white: NDArray[np.float64]) -> int:
    """The length of the first of the two stretches whose means explain most."""
    before = np.arange(1.0, len(white))
    explained = np.sum(np.cumsum(white[:-1], axis=0) ** 2, axis=1) / (before * before[::-1])
    return int(explained.argmax()) + 1


def _filtered(white: NDArray[np.float64], split: int) -> NDArray[np.float64]:
    """Each column less its lag-one autoregression.

    The coefficient is found about the means on either side of `split`, because a change
    would otherwise pass for persistence and hide itself.
    """
    n = len(white)
    rest = np.concatenate([part - part.mean(axis=0) for part in np.split(white, [split])])
    power = np.maximum(np.sum(rest**2, axis=0), 1e-12 * n)
    raw = np.sum(rest[1:] * rest[:-1], axis=0) / power
    coefficient = np.minimum(raw + (3 + 6 * raw) / n, 1 - 1 / n)
    filtered: NDArray[np.float64] = white[1:] - coefficient * white[:-1]
    return filtered


def _pvalue(statistic: float, white: NDArray[np.float64]) -> float:
    """The tail of the statistic's null law, from the chi-square with its first three cumulants."""
    n, columns = white.shape
    starts = np.linspace(0, n, min(CELLS, n), endpoint=False).astype(np.intp)
    share = np.add.reduceat(np.sum(white**2, axis=1), starts) / (n * columns)
    time = (starts + np.append(starts[1:], n)) / (2 * n)
    kernel = 1 / 3 + np.add.outer(time**2, time**2) / 2 - np.maximum.outer(time, time)
    weights = np.linalg.eigvalsh(kernel * np.sqrt(np.outer(share, share)))
    first, second, third = (columns * np.sum(weights**power) for power in (1, 2, 3))
    freedom = second**3 / third**2
    return float(chdtrc(freedom, max(freedom + (statistic - first) * second / third, 0)))
