"""From the normalised series and the user's options to fitted curves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.errors import DataError
from ...core.progress import progress
from ...core.words import counted
from .curves import Curves
from .design import Design, Normalised
from .expansion import Expansion, fit_constant
from .group import Group
from .kernel import ROWS_A_PARAMETER, LocalRegression, fit_kernel
from .lasso import fit_lasso
from .sieve import fit_sieve

METHODS = ("sieve", "kernel", "lasso", "constant")
LEAST_ROWS, LEAST_TIMES = 30, 8
LEAST_SUBJECTS = 3
# With fewer rows for each regressor, or more entries in all the equations' information matrices,
# the default turns from the sieve to the lasso.
_SIEVE_ROWS_A_REGRESSOR, _SIEVE_ENTRIES = 4, 1.5e7


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to fit. `degree` and `bandwidth` belong to the kernel."""

    method: str = "sieve"
    degree: int = 1
    bandwidth: float | None = None

    def least_rows(self, normalised: Normalised, lags: int) -> int:
        """The fewest usable rows for which this method's bands mean anything."""
        width, series = normalised.layout(lags).width, normalised.series
        needed = {
            "constant": width + series + 10,
            "kernel": 2 * ROWS_A_PARAMETER * (1 + self.degree) * width,
        }
        return max(LEAST_ROWS, needed.get(self.method, 5 * (1 + lags)))


def method_for(designs: Sequence[Design], method: str) -> str:
    """The method that is used when `method` is asked for."""
    rows, width, p = min(map(len, designs)), designs[0].width, designs[0].series
    crowded = rows < _SIEVE_ROWS_A_REGRESSOR * width or p * width**2 > _SIEVE_ENTRIES
    return "lasso" if method == "sieve" and crowded else method


def shortfall(normalised: Normalised, lags: int, options: Options) -> str | None:
    """Why the record is too short for that many lags, if it is."""
    subjects, least = normalised.by_subject(), options.least_rows(normalised, lags)
    whose = "The shortest subject has" if len(subjects) > 1 else "The data have"
    times = [one.times[one.history >= lags] for one in subjects]
    if (rows := min(map(len, times))) < least:
        return (
            f"{whose} {counted(rows, 'usable row')}, and the {options.method} fit of "
            f"{normalised.series:,} series at {counted(lags, 'lag')} needs {least:,}. A usable "
            "row is complete, and so are the rows before it in its run. Give more rows or fewer "
            "lags, or leave out series that have many gaps."
        )
    # The first rows nearly always settle it, and sorting them all is slow.
    doubtful = [one for one in times if len(set(one[:LEAST_TIMES].tolist())) < LEAST_TIMES]
    if doubtful and (distinct := min(len(np.unique(one)) for one in doubtful)) < LEAST_TIMES:
        return (
            f"{whose} {counted(distinct, 'usable time')} within a trial, and a curve over time "
            f"needs {LEAST_TIMES}. Name such short runs with segments=, so that time runs on."
        )
    return None


def make_designs(normalised: Normalised, lags: int, options: Options) -> list[Design]:
    """One design for each subject, or one in all."""
    subjects = normalised.by_subject()
    if 1 < len(subjects) < LEAST_SUBJECTS:
        raise DataError(
            f"Two subjects are too few to be a sample; it takes {LEAST_SUBJECTS}. Fit each alone, "
            "or pool them with trials=."
        )
    if reason := shortfall(normalised, lags, options):
        raise DataError(reason)
    return [one.design(lags) for one in subjects]


def fit_designs(normalised: Normalised, designs: Sequence[Design], options: Options) -> Curves:
    """Fit by `options.method`, or by the lasso where that is the sieve and cannot be afforded."""
    method, averaged = method_for(designs, options.method), len(designs) > 1

    def fit(design: Design) -> Curves:
        if method == "kernel":
            return fit_kernel(design, options.degree, options.bandwidth)
        if method == "sieve":
            return fit_sieve(design, averaged=averaged)
        return replace(
            (fit_lasso if method == "lasso" else fit_constant)(design), averaged=averaged
        )

    if not averaged:
        return fit(designs[0])
    members = [fit(design) for design in progress(designs, "Fitting subjects")]
    return _group(normalised, members, shrunk=method in ("sieve", "lasso"))


def _group(normalised: Normalised, members: list[Curves], *, shrunk: bool) -> Group:
    return Group(members, [len(one.values) for one in normalised.by_subject()], shrunk)


def restore_curves(state: dict[str, Any], normalised: Normalised, lags: int) -> Curves:
    """The curves whose `state()` this is."""
    if state["form"] == "subjects":
        pairs = zip(state["members"], normalised.by_subject(), strict=True)
        return _group(
            normalised, [restore_curves(*pair, lags) for pair in pairs], shrunk=state["shrunk"]
        )
    kind = LocalRegression if state["form"] == "kernel" else Expansion
    return kind.from_state(state, normalised.design(lags))
