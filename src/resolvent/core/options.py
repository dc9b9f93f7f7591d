"""Checks of the options that many functions take."""

from collections.abc import Collection
from numbers import Integral, Real

from .errors import DataError


def check_level(level: float, name: str = "level") -> float:
    """A probability strictly between 0 and 1."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise DataError(f"{name} must lie between 0 and 1 (0.95 means 95%), not {level!r}.")
    return float(level)


def check_count(count: object, name: str, *, least: int = 1) -> int:
    """A whole number of at least `least`."""
    if isinstance(count, bool) or not isinstance(count, Integral) or int(count) < least:
        raise DataError(f"{name} must be a whole number of at least {least}, not {count!r}.")
    return int(count)


def check_positive(number: object, name: str) -> float:
    """A finite number above zero."""
    if not (isinstance(number, Real) and 0 < float(number) < float("inf")):
        raise DataError(f"{name} must be a finite number above zero, not {number!r}.")
    return float(number)


def check_choice(choice: object, name: str, choices: Collection[str]) -> str:
    """One of a few names, in any letter case."""
    if not (isinstance(choice, str) and choice.lower() in choices):
        raise DataError(f"{name} must be one of {', '.join(map(repr, choices))}, not {choice!r}.")
    return choice.lower()
