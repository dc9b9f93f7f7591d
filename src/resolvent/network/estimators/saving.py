"""The data's part of a saved fit. Its keys are a file format: none may change its meaning."""

from collections.abc import Mapping
from typing import Any

from ...core.record import Record
from ...core.timeline import Timeline

TIME_KEYS = ("labels", "ticks", "step", "unit", "timed", "runs", "trials", "subjects", "order")


def record_state(record: Record) -> dict[str, Any]:
    """The values, names and times."""
    time = {key: getattr(record.time, key) for key in TIME_KEYS}
    return {"values": record.values, "names": list(record.names), **time}


def record_from_state(state: Mapping[str, Any]) -> Record:
    """The record that gave `state`."""
    names = tuple(tuple(name) if isinstance(name, list) else name for name in state["names"])
    time = Timeline(**{key: state[key] for key in TIME_KEYS})
    return Record(values=state["values"], names=names, time=time)
