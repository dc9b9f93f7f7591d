"""What a result says about itself, as text or as HTML."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .words import label, number, printable, pvalue

if TYPE_CHECKING:
    import pandas as pd

_WIDTH = 100
_MOST_ROWS = 24


class Summary(str):
    """A result in plain words. It is a string, and shows as HTML in a notebook.

    Attributes:
        findings: Sentences that answer the user's question, the main one first.
        cautions: Reasons in these data to doubt the main finding. They follow it, also in a batch.
        tables: A caption for each small frame; the index is not shown.
        checks: The rows of a fit's `checks()`. Text shows those that failed, and a page all.
        notes: What was read, what was assumed, and what to be wary of.
    """

    heading: str
    findings: tuple[str, ...]
    cautions: tuple[str, ...]
    tables: dict[str, list[list[str]]]
    checks: list[dict[Any, Any]]
    notes: tuple[str, ...]

    def __new__(
        cls,
        heading: str,
        findings: Iterable[str] = (),
        tables: Mapping[str, pd.DataFrame] | None = None,
        notes: Iterable[str] = (),
        *,
        checks: pd.DataFrame | None = None,
        cautions: Iterable[str] = (),
    ) -> Self:
        findings, notes, cautions = tuple(findings), tuple(notes), tuple(cautions)
        cells = {name: as_cells(frame) for name, frame in (tables or {}).items() if len(frame)}
        blocks = [
            heading,
            _wrapped([*findings[:1], *(f"Caution: {c}" for c in cautions), *findings[1:]]),
        ]
        blocks += [f"{caption}\n{_aligned(rows)}" for caption, rows in cells.items()]
        checked = [] if checks is None else checks.to_dict("records")
        blocks += [_failures(checked), _wrapped(notes)]
        self = super().__new__(cls, "\n\n".join(filter(None, blocks)))
        self.checks, self.cautions = checked, cautions
        self.heading, self.findings, self.tables, self.notes = heading, findings, cells, notes
        return self

    @property
    def verdict(self) -> str:
        """How the checks went, in one sentence."""
        return _verdict(self.checks)

    def __str__(self) -> str:
        return printable(super().__str__())

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from .page import render

        return render("summary.html", summary=self)


def as_cells(frame: pd.DataFrame) -> list[list[str]]:
    """The header and the first rows of `frame`, as text."""
    rows = [[str(name) for name in frame.columns]]
    rows += [[_cell(value) for value in row] for row in frame[:_MOST_ROWS].itertuples(index=False)]
    if len(frame) > _MOST_ROWS:
        rows.append([f"and {len(frame) - _MOST_ROWS:,} more", *[""] * (frame.shape[1] - 1)])
    return rows


def _cell(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "" if np.isnan(value) else number(value)
    return "" if value is None else label(value)


def _verdict(checks: list[dict[Any, Any]]) -> str:
    failed = sum(not check["passed"] for check in checks)
    outcome = f"{failed or len(checks)} of {len(checks)} {'failed' if failed else 'passed'}"
    return f"Checks of the assumptions: {outcome}." if checks else ""


def _failures(checks: list[dict[Any, Any]]) -> str:
    failed = [
        f'"{check["check"]}" fails ({pvalue(check["pvalue"])}). {check["meaning"]}'
        for check in checks
        if not check["passed"]
    ]
    indented = (
        textwrap.fill(one, _WIDTH, initial_indent="- ", subsequent_indent="  ") for one in failed
    )
    return "\n".join([_verdict(checks), *indented])


def _wrapped(sentences: Iterable[str]) -> str:
    return "\n".join(textwrap.fill(one, _WIDTH, break_on_hyphens=False) for one in sentences)


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)) for row in rows)
    return "\n".join(f"  {line}".rstrip() for line in lines)
