"""Checks on the plain numbers and arrays that the toolbox's functions take."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.errors import DataError


def numbers(values: ArrayLike, name: str) -> NDArray[np.float64]:
    """`values` as a non-empty array of floats, in which NaN may stand for a missing one."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must hold numbers only: {error}.") from None
    if array.size == 0:
        raise DataError(f"{name} is empty. Give at least one value.")
    if np.isinf(array).any():
        raise DataError(f"{name} has an infinite value. Remove or replace it.")
    return array


def finite(values: ArrayLike, name: str) -> NDArray[np.float64]:
    """`values` as a non-empty array of floats with none missing."""
    array = numbers(values, name)
    if np.isnan(array).any():
        raise DataError(f"{name} has a missing value. Remove or replace it.")
    return array


def positive(value: float, name: str) -> float:
    """`value`, which must be finite and above zero."""
    if not 0 < value < np.inf:
        raise DataError(f"{name} must be a positive, finite number, not {value}.")
    return float(value)


def fraction(value: float, name: str) -> float:
    """`value`, which must lie strictly between 0 and 1."""
    if not 0 < value < 1:
        raise DataError(f"{name} must lie strictly between 0 and 1, not {value}.")
    return float(value)


def one_of(value: str, choices: tuple[str, ...], name: str) -> None:
    """Refuse a `value` that is not among `choices`."""
    if value not in choices:
        raise DataError(f"Unknown {name} {value!r}. Choose from {', '.join(map(repr, choices))}.")
