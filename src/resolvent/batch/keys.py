"""The keys of series: which rows have each, their order, and their text."""

import re
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import DataError
from ..core.types import IntArray
from ..core.words import label

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def coded(column: "pd.Series[Any]") -> tuple[IntArray, list[Hashable]]:
    """The distinct keys, as Python's own types, and each row's place among them."""
    try:
        codes, keys = column.factorize()
    except (TypeError, NotImplementedError) as error:
        raise DataError(
            f"{column.name!r} holds lists or the like. Name a column of keys."
        ) from error
    if (codes < 0).any():
        raise unnamed_rows(column.name)
    if keys.dtype != object:
        return codes, keys.tolist()
    return codes, [key.item() if isinstance(key, np.number | np.bool_) else key for key in keys]


def rows_of_keys(column: "pd.Series[Any]") -> dict[Hashable, IntArray]:
    """The positions of each key's rows."""
    codes, keys = coded(column)
    ends = np.bincount(codes).cumsum()
    return dict(zip(keys, np.split(codes.argsort(kind="stable"), ends)[:-1], strict=True))


def unnamed_rows(by: Hashable) -> DataError:
    return DataError(f"Some rows have no value in {by!r}. Fill it in, or drop those rows.")


def spells_integer(key: Hashable) -> bool:
    """True of the text 7, and not of 07 or 7.0."""
    return isinstance(key, str) and bool(_PLAIN_INTEGER.fullmatch(key))


def in_order(keys: Collection[Any]) -> list[Hashable]:
    """Sorted, with 2 before 10 if all are whole numbers written as text."""
    try:
        return sorted(keys, key=int if all(map(spells_integer, keys)) else None)
    except TypeError:
        return sorted(keys, key=lambda key: (type(key).__name__, str(key)))


def texts_of(keys: Collection[Hashable]) -> dict[Hashable, str]:
    """A text for each key that is never rounded, and is no other key's."""
    texts = {
        key: repr(key).removesuffix(".0") if isinstance(key, float) else label(key) for key in keys
    }
    return texts if len(set(texts.values())) == len(texts) else {key: repr(key) for key in keys}
