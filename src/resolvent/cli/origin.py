"""What a command saves beside a fit, so that an update reads its file in the same way."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from ..core.errors import DataError
from ..core.state import to_plain
from .options import Source
from .selection import Selection

_READING = ("timezone", "dayfirst", "backward")
_SHOWN = ("columns", "exog", "transform")


def origin_of(read: Selection, shaped: Selection) -> dict[str, Any]:
    """The columns' parts, and the options that gave them their values."""
    source = shaped.source
    reading = {name: getattr(source, name) for name in _READING} | shaped.runs
    reading |= {"backward": True} if read.backward else {}
    return {
        "columns": shaped.values,
        "exog": shaped.extras,
        "past_exog": shaped.keywords.get("past_exog", []),
        "transform": source.transform,
        "spread": spread_columns(read, shaped),
        "reading": reading,
        "missing": source.missing,
    }


def with_rows(
    origin: Mapping[str, Any], rows: pd.DataFrame, options: Mapping[str, Any]
) -> dict[str, Any]:
    """With the rows before any transform, and the fit's options: enough to fit them again."""
    return {**origin, "rows": rows, "options": to_plain(options)}


def spread_columns(read: Selection, shaped: Selection) -> list[str]:
    """The columns of a long table that were spread into curves, whose names the fit loses."""
    spread = len(shaped.values) > 1 and not set(shaped.values) & set(read.values)
    return [name for name in read.values if name not in shaped.extras] if spread else []


def shown(origin: Mapping[str, Any]) -> dict[str, Any]:
    return {name: origin[name] for name in _SHOWN if name in origin}


def read_as_before(source: Source, origin: Mapping[str, Any], path: str) -> Source:
    """`source`, with the saved options wherever it has none of its own."""
    transform = origin.get("transform", source.transform)
    if source.transform not in (None, transform):
        raise DataError(f"{path} was not made with --transform {source.transform}. Leave it out.")
    saved = origin.get("reading", {})
    for role in source.runs.keys() - saved.keys():
        raise DataError(f"{path} keeps no {role} that new rows could join. Fit the whole record.")
    kept = {name: one for name, one in saved.items() if getattr(source, name) is None}
    missing = tuple(dict.fromkeys([*origin.get("missing", ()), *source.missing]))
    return replace(source, transform=transform, missing=missing, **kept)
