"""Checks on the arrays that the toolbox's functions take."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core.errors import DataError
from ..core.types import FloatArray


def numbers(values: ArrayLike, name: str) -> FloatArray:
    """`values` as an array of floats, in which NaN may stand for a missing one."""
    try:
        given = np.asarray(values)
        if given.dtype.kind in "cmM":
            raise TypeError("these are complex numbers, dates or durations")
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(float), np.nan)
        elif given.dtype == object:
            values = np.where(pd.isna(given), np.nan, given)
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must hold real numbers only: {error}.") from None
    if np.isinf(array).any():
        raise DataError(f"{name} has an infinite value. Remove or replace it.")
    return array


def finite(values: ArrayLike, name: str) -> FloatArray:
    """`values` as a non-empty array of floats with none missing."""
    array = numbers(values, name)
    if array.size == 0:
        raise DataError(f"{name} is empty. Give at least one value.")
    if np.isnan(array).any():
        raise DataError(f"{name} has a missing value. Remove or replace it.")
    return array


def one_column(values: ArrayLike, name: str) -> FloatArray:
    """`finite` values in one dimension, from a list or from a table with a single column."""
    array = finite(values, name)
    if array.shape[1:] not in ((), (1,)):
        raise DataError(f"{name} must be one column of values, not of shape {array.shape}.")
    return array.ravel()


def check_same_order(first: object, second: object, names: str) -> None:
    """Refuse pandas objects whose rows would be paired one way by position and another by label."""
    if isinstance(first, pd.Series | pd.DataFrame) and isinstance(second, pd.Series | pd.DataFrame):
        left, right = first.index, second.index
        if len(left) == len(right) and not left.equals(right) and set(left) == set(right):
            raise DataError(
                f"{names} have the same row labels in different orders. Give both one order, "
                "with sort_index() or reindex()."
            )


def rising_pair(pair: ArrayLike, name: str) -> tuple[float, float]:
    """Two finite numbers, the lower first."""
    ends = finite(pair, name)
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise DataError(f"{name} must be two numbers, the lower first, not {pair!r}.")
    return float(ends[0]), float(ends[1])
