"""Frozen dataclasses as the plain data of an archive, and back.

A file names a registered kind of record, never a class or a module, so loading runs no code of its
choosing. That name and the record's fields are the saved format: change one only with a migration.
"""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

KIND = "$kind"
_CLASSES: dict[str, type] = {}
_NAMES: dict[type, str] = {}


def stored(name: str) -> Callable[[Class], Class]:
    """Let a dataclass or a named tuple be saved, as a record of this `name`."""

    def register(cls: Class) -> Class:
        _CLASSES[name], _NAMES[cls] = cls, name
        return cls

    return register


def to_plain(item: Any) -> Any:
    """`item`, with each stored record and each tuple within it as a dict that names its kind."""
    if (name := _NAMES.get(type(item))) is not None:
        parts = getattr(item, "_fields", None) or [one.name for one in fields(item) if one.init]
        return {KIND: name} | {part: to_plain(getattr(item, part)) for part in parts}
    if isinstance(item, tuple):
        return {KIND: "tuple", "items": list(map(to_plain, item))}
    if isinstance(item, list):
        return list(map(to_plain, item))
    if isinstance(item, Mapping):
        return {key: to_plain(value) for key, value in item.items()}
    return item


def from_plain(item: Any) -> Any:
    """The reverse of `to_plain`."""
    if isinstance(item, list):
        return list(map(from_plain, item))
    if not isinstance(item, Mapping):
        return item
    parts = {key: from_plain(value) for key, value in item.items() if key != KIND}
    if KIND not in item:
        return parts
    return tuple(parts["items"]) if item[KIND] == "tuple" else _CLASSES[item[KIND]](**parts)
