"""Adjusted p-values for many tests at once."""

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import DataError
from ..core.options import check_choice, check_level
from ..core.types import FloatArray
from .arguments import numbers

METHODS = ("bh", "bonferroni", "holm", "by", "storey")


def adjust_pvalues(p: ArrayLike, *, method: str = "bh", cutoff: float = 0.5) -> FloatArray:
    """Adjust p-values so that rejecting those at or below a level controls an error rate.

    With the m p-values in rising order, the i-th is multiplied by

    - ``"bonferroni"``: m, and ``"holm"``: m - i + 1. Both bound the chance of any false
      rejection, under any dependence; Holm's rejects at least as much.
    - ``"bh"``: m / i. Bounds the false discovery rate of independent or positively dependent tests.
    - ``"by"``: (1 + 1/2 + ... + 1/m) m / i. Bounds it under any dependence.
    - ``"storey"``: m0 / i, where m0 = (1 + #{p > cutoff}) / (1 - cutoff) estimates the number of
      true nulls, and no p-value above `cutoff` is rejected (Storey, Taylor and Siegmund, 2004).
      Bounds it for independent tests only.

    The products are then made monotone and capped at 1. The result has the shape of `p`.
    A NaN is a test that was not made: it stays NaN and does not count towards m.

    >>> adjust_pvalues([0.01, 0.04, 0.03], method="holm")
    array([0.03, 0.06, 0.06])
    """
    method = check_choice(method, "method", METHODS)
    check_level(cutoff, "cutoff")
    pvalues = numbers(p, "p")
    if ((pvalues < 0) | (pvalues > 1)).any():
        raise DataError("A p-value lies outside [0, 1]. Pass p-values, not statistics or logs.")
    order = np.argsort(pvalues, axis=None)[: np.count_nonzero(~np.isnan(pvalues))]
    adjusted = np.full(pvalues.size, np.nan)
    adjusted[order] = np.minimum(_adjust_sorted(pvalues.ravel()[order], method, cutoff), 1)
    return adjusted.reshape(pvalues.shape)


def _adjust_sorted(rising: FloatArray, method: str, cutoff: float) -> FloatArray:
    tests = len(rising)
    rank = np.arange(1.0, tests + 1)
    match method:
        case "bonferroni":
            return tests * rising
        case "holm":
            return np.maximum.accumulate((tests - rank + 1) * rising)
        case "bh":
            scaled = tests * rising / rank
        case "by":
            scaled = np.sum(1 / rank) * tests * rising / rank
        case _:
            nulls = (1 + np.count_nonzero(rising > cutoff)) / (1 - cutoff)
            scaled = np.where(rising > cutoff, 1.0, nulls * rising / rank)
    return np.minimum.accumulate(scaled[::-1])[::-1]
