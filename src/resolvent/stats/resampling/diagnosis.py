"""Whether the rows' dependence matters to a statistic, and by how much.

It is read from the statistic's influences, not from the data: returns are uncorrelated, and so
their mean needs no correction, but their squares are not, and so their variance does.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...core.options import check_choice
from ...core.types import FloatArray, IntArray
from ..dependence import Inflation, memory_pvalue, variance_inflation
from ..scaling import polynomial_part, spread, standardised
from .samples import Order, Samples, Tables

# How often independent rows may be taken for dependent. A false alarm costs a little width and a
# miss costs coverage, so intervals are wary; a method that is exact for independent rows gives
# that up only on strong evidence.
WARY, STRICT, ALWAYS, NEVER = 0.08, 0.02, np.inf, 0.0

_LEAST_SWITCHES = 8  # groups that take turns less often than this are two separate series
_SORTED_DEGREE = 3
_PLAIN = 0.005  # adds few false alarms to those of the influences


@dataclass(frozen=True, kw_only=True, eq=False)
class Diagnosis:
    """For each of a statistic's k entries:

    Attributes:
        factor: Its variance over that for independent rows; 1 if no dependence was found.
        dof: The degrees of freedom with which that factor is known.
        pvalue: Of the hypothesis that the rows are independent.
        short_memory: That of the hypothesis that their memory is short.
        span: The rows over which its influences' slowest part stays alike.
        is_sorted: Whether rows with no times were in sorted order, and so not taken for a series.
    """

    factor: FloatArray
    dof: FloatArray
    pvalue: FloatArray
    short_memory: FloatArray
    span: FloatArray
    is_sorted: bool

    @property
    def dependent(self) -> bool:
        """Whether any entry's variance is corrected."""
        return bool(np.isfinite(self.dof).any())


def diagnose(samples: Samples, influences: Tables, false_alarm: float) -> Diagnosis:
    """Combine the samples' inflations as Welch does, each weighted by its share of the variance."""
    series = list(in_time_order(samples, influences))
    found = [[_inflation(entry, order, keys) for entry in values] for values, order, keys in series]
    factors, dofs, pvalues, short, spans = (
        np.array([[getattr(one, part) for one in entries] for entries in found])
        for part in ("factor", "dof", "pvalue", "short_memory", "span")
    )
    shares = variance_shares([values for values, _, _ in series])
    pvalues = np.minimum(pvalues * np.maximum(np.count_nonzero(shares, axis=0), 1), 1)
    applies = pvalues.min(axis=0) < false_alarm
    if false_alarm and not applies.all() and _is_plainly_a_series(samples):
        applies = shares.any(axis=0)
    inflated = shares * factors
    factor = np.where(applies, inflated.sum(axis=0), 1)
    noise = np.sum((inflated / factor) ** 2 / dofs, axis=0)
    return Diagnosis(
        factor=factor,
        dof=degrees_of_freedom(np.where(applies, noise, 0)),
        pvalue=pvalues.min(axis=0),
        short_memory=np.minimum(short.min(axis=0) * len(short), 1),
        span=np.where(applies, np.sum(shares * spans, axis=0), 1),
        is_sorted=all(keys is not None and len(keys) == 0 for _, _, keys in series),
    )


def false_alarm_rate(dependence: str, usual: float) -> float:
    """For a method that has no schemes but "none" and "rescaled"."""
    rates = {"auto": usual, "none": NEVER, "rescaled": ALWAYS}
    return rates[check_choice(dependence, "dependence", rates)]


def or_stand_ins(influences: Tables, tables: Tables) -> Tables:
    """`influences` or, if they are all zero, the most persistent column of each table."""
    if any(one.any() for one in influences):
        return influences
    columns = [
        max(standardised(table), key=lambda column: variance_inflation(column).memory)
        for table in tables
    ]
    return [np.tile(column / len(column), (len(influences[0]), 1)) for column in columns]


def in_time_order(
    samples: Samples, influences: Tables
) -> Iterator[tuple[FloatArray, Order, FloatArray | None]]:
    """Each series of influences, its order, and the columns by which it was merely sorted.

    Those columns are None if there are none, and empty if sorting explains the whole order.
    """
    keys = [_sort_keys(*pair) for pair in zip(samples.tables, samples.orders, strict=True)]
    if samples.woven is not None and any(one is None for one in keys):
        order, first = samples.woven
        if np.count_nonzero(np.diff(first)) >= _LEAST_SWITCHES or order.subjects is not None:
            values = np.empty((len(influences[0]), len(first)))
            values[:, first], values[:, ~first] = influences
            yield values, order, None
            return
    yield from zip(influences, samples.orders, keys, strict=True)


def variance_shares(influences: Tables) -> FloatArray:
    """(tables, k): each table's part in each entry's variance, for independent rows."""
    if len(influences) == 1:
        return np.asarray(np.any(influences, axis=-1), dtype=float)
    sizes = np.array([spread(one) * np.sqrt(one.shape[1]) for one in influences])
    total = np.hypot.reduce(sizes)
    return np.asarray((sizes / np.where(total > 0, total, 1)) ** 2)


def sample_dof(influences: Tables, *, of_quantile: bool = False) -> FloatArray:
    """(k,): Satterthwaite's degrees of freedom for the variance, which heavy tails lower.

    A quantile's variance rests on the few rows nearest to it, which act as ``8 sqrt(n p (1 - p))``
    degrees of freedom. The kurtosis of its influences is ``1 / (p (1 - p)) - 3``.
    """
    noise = []
    for one in influences:
        rows, squares = one.shape[1], standardised(one) ** 2
        kurtosis = np.einsum("kn,kn->k", squares, squares) / rows
        nearby = np.sqrt((kurtosis + 3) / rows) / 8 if of_quantile else 0
        noise.append(np.maximum((kurtosis - 1) / 2, 1) / (rows - 1) + nearby)
    return degrees_of_freedom(np.sum(variance_shares(influences) ** 2 * noise, axis=0))


def degrees_of_freedom(noise: FloatArray) -> FloatArray:
    """``1 / noise``, which is infinite for a variance that is known."""
    return np.asarray(np.divide(1, noise, out=np.full(np.shape(noise), np.inf), where=noise > 0))


def subject_totals(values: FloatArray, subjects: IntArray) -> FloatArray:
    """The sum of the values of each subject that has any."""
    return np.asarray(np.bincount(subjects, values)[np.bincount(subjects) > 0], dtype=float)


def _is_plainly_a_series(samples: Samples) -> bool:
    """Whether every column has a memory. Their products' is fainter, and a test can miss it."""
    return all(
        memory_pvalue(column, order.runs) < _PLAIN and _sort_keys(table, order) is None
        for table, order in zip(samples.tables, samples.orders, strict=True)
        for column in table
    )


def _inflation(values: FloatArray, order: Order, keys: FloatArray | None) -> Inflation:
    if order.subjects is not None:
        return _between_subjects(standardised(values), order.subjects)
    if keys is not None:
        if len(keys) == 0 or _is_monotone(values[None])[0]:
            return Inflation()
        # Sorting by one column leaves a smooth pattern in the influences; only the rest is memory.
        scaled = standardised(values)[None]
        rest = scaled - polynomial_part(scaled, keys[0], _SORTED_DEGREE)
        if spread(rest)[0] < np.sqrt(np.finfo(float).eps):
            return Inflation()
        if variance_inflation(rest[0], order.runs).pvalue > STRICT:
            return Inflation()
    found = variance_inflation(values, order.runs)
    if found.pvalue < STRICT:
        return found
    # A few huge influences, as a variance has, drown the others' autocorrelation: winsorise them.
    robust = memory_pvalue(np.clip(standardised(values), -1, 1), order.runs)
    return replace(found, pvalue=max(min(found.pvalue, robust), STRICT))


def _between_subjects(values: FloatArray, subjects: IntArray) -> Inflation:
    """The subjects are the sample: the variance is that of their totals."""
    totals = subject_totals(values, subjects)
    if len(totals) < 2 or not values.any():
        return Inflation()
    factor = float(max(len(totals) * totals.var(ddof=1), 1) / len(values))
    return Inflation(factor=factor, dof=len(totals) - 1, pvalue=0.0, span=factor)


def _sort_keys(table: FloatArray, order: Order) -> FloatArray | None:
    if order.timed or order.subjects is not None:
        return None
    monotone, varies = _is_monotone(table), np.ptp(table, axis=1) > 0
    if monotone.all():
        return table[:0]
    return table[monotone & varies] if (monotone & varies).any() else None


def _is_monotone(table: FloatArray) -> FloatArray:
    earlier, later = table[:, :-1], table[:, 1:]
    return np.asarray((later >= earlier).all(axis=1) | (later <= earlier).all(axis=1))
