"""The saved format: an `.npz` of plain arrays and one JSON header, with no pickle.

A state is made of dicts with text keys, lists, text, numbers, None, NumPy arrays, and pandas
indexes, timestamps and frames. Tuples come back as lists.
"""

import datetime
import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from .errors import DataError
from .limits import MAX_FILE_BYTES, check_limit
from .types import FilePath

FORMAT, VERSION = "resolvent", 2
_TAG = "$"
# Arrays of fewer bytes share one member, as opening each costs more than reading it.
_SMALL, _SHARED = 20_000, "array_0"

Arrays = dict[str, Any]


def write_archive(stream: BinaryIO, kind: str, state: Mapping[str, Any]) -> None:
    """Write `state`, which is that of a result of this `kind`."""
    arrays: Arrays = {_SHARED: bytearray()}
    header = {"format": FORMAT, "version": VERSION, "kind": kind, "state": _encode(state, arrays)}
    arrays["header"] = json.dumps(header, allow_nan=False).encode()
    arrays |= {name: np.frombuffer(arrays[name], dtype=np.uint8) for name in ("header", _SHARED)}
    np.savez(stream, **arrays)


def read_archive(
    path: FilePath, *, content: bytes | None = None, only: str | None = None
) -> tuple[str, dict[str, Any], int]:
    """The kind and the state that `write_archive` saved, and the version of its format.

    `content` stands for the file's. With `only`, no other entry of the state is read.
    """
    name = os.fspath(path)
    try:
        with (
            open(os.path.expanduser(name), "rb")
            if content is None
            else io.BytesIO(content) as stream,
            np.lib.npyio.NpzFile(stream) as saved,
        ):
            size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
            check_limit(size, MAX_FILE_BYTES, f"bytes in {name}", "It is not a saved fit.")
            header = json.loads(saved["header"].tobytes())
            if header["format"] != FORMAT:
                raise KeyError("format")
            if header["version"] > VERSION:
                raise DataError(
                    f"{name} was saved in format {header['version']}, and this resolvent reads "
                    f"formats up to {VERSION}. Upgrade resolvent to open it."
                )
            state = {key: one for key, one in header["state"].items() if only in (None, key)}
            members = _Members(saved)
            return header["kind"], _decode(state, members), header["version"]
    except DataError:
        raise
    except OSError as error:
        raise DataError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    except _DAMAGE as error:
        raise DataError(
            f"{name} is not a whole saved fit: it was cut short, or is another kind of file. "
            "Give a file written by fit.save or --save."
        ) from error


class _Members(dict[str, Any]):
    """An archive's arrays, each read once."""

    def __init__(self, saved: Mapping[str, Any]) -> None:
        self._saved = saved

    def __missing__(self, key: str) -> Any:
        return self.setdefault(key, self._saved[key])


_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    RuntimeError,
    TypeError,
    ValueError,
)


def _encode(item: Any, arrays: Arrays) -> Any:
    match item:
        case np.ndarray() if item.dtype.kind in "biufMm" and item.nbytes < _SMALL:
            start, order = len(arrays[_SHARED]), "F" if np.isfortran(item) else "C"
            arrays[_SHARED] += item.tobytes("A")
            return {
                _TAG: "small",
                "place": f"{start} {item.dtype.str} {order} {' '.join(map(str, item.shape))}",
            }
        case np.ndarray() if item.dtype != object:
            key = next(
                (name for name, one in arrays.items() if one is item), f"array_{len(arrays)}"
            )
            arrays[key] = item
            return {_TAG: "array", "key": key}
        case np.generic():
            return _encode(item.item(), arrays)
        case float() if not math.isfinite(item):
            return {_TAG: "float", "text": repr(item)}
        case None | int() | float() | str():
            return item
        case list() | tuple() | np.ndarray():
            return [_encode(value, arrays) for value in item]
        case Mapping() if all(isinstance(key, str) and key != _TAG for key in item):
            return {key: _encode(value, arrays) for key, value in item.items()}
    tag, parts = _take_apart(item)
    return {_TAG: tag, **_encode(parts, arrays)}


def _take_apart(item: Any) -> tuple[str, dict[str, Any]]:
    match item:
        case Mapping():
            return "mapping", {"pairs": list(item.items())}
        case pd.DataFrame():
            values = [pd.Index(column) for _, column in item.items()]
            return "frame", {"index": item.index, "columns": item.columns, "values": values}
        case pd.RangeIndex():
            return "range", {"ends": [item.start, item.stop, item.step], "name": item.name}
        case pd.PeriodIndex():
            ordinals = item.astype("int64").to_numpy()
            return "periods", {"ordinals": ordinals, "freq": item.freqstr, "name": item.name}
        case pd.DatetimeIndex() if item.tz is not None:
            return "zoned", {"utc": item.tz_convert(None), "zone": _zone_name(item.tz)}
        case pd.Index():
            return "index", {"values": item.to_numpy(), "name": item.name}
        case datetime.datetime() | datetime.timedelta() | pd.Period():
            return "label", {"index": pd.Index([item])}
        case datetime.date() | datetime.time():
            return type(item).__name__, {"text": item.isoformat()}
    raise DataError(f"A label of type {type(item).__name__} cannot be saved. Use text or numbers.")


def _zone_name(zone: datetime.tzinfo) -> str:
    """A name that pandas reads back: the zone's key, or its fixed offset."""
    if (offset := zone.utcoffset(None)) is not None:
        return datetime.timezone(offset).tzname(None)
    if file := getattr(zone, "_filename", None):
        return str(file).rpartition("zoneinfo/")[2]
    return str(zone)


def _decode(item: Any, saved: Mapping[str, Any]) -> Any:
    if isinstance(item, list):
        return [_decode(value, saved) for value in item]
    if not isinstance(item, dict):
        return item
    parts = {
        key: _decode(one, saved) if type(one) in (list, dict) else one for key, one in item.items()
    }
    match parts.get(_TAG):
        case None:
            return parts
        case "array":
            return saved[parts["key"]]
        case "small":
            start, kind, order, *sizes = parts["place"].split()
            shape = [int(size) for size in sizes]
            flat = np.frombuffer(saved[_SHARED], kind, math.prod(shape), int(start))
            return flat.copy().reshape(shape, order=order)
        case "float":
            return float(parts["text"])
        case "mapping":
            return {_hashable(key): value for key, value in parts["pairs"]}
        case "frame":
            frame = pd.DataFrame(dict(enumerate(parts["values"])), index=range(len(parts["index"])))
            return frame.set_axis(parts["index"]).set_axis(parts["columns"], axis=1)
        case "range":
            return pd.RangeIndex(*parts["ends"]).rename(_hashable(parts["name"]))
        case "periods":
            periods = pd.PeriodIndex.from_ordinals(parts["ordinals"], freq=parts["freq"])
            return periods.rename(parts["name"])
        case "zoned":
            return parts["utc"].tz_localize("UTC").tz_convert(parts["zone"])
        case "index":
            values = parts["values"]
            index = pd.Index(list(_hashable(values)) if isinstance(values, list) else values)
            return index if parts["name"] is None else index.rename(_hashable(parts["name"]))
        case "label":
            return parts["index"][0]
        case "date":
            return datetime.date.fromisoformat(parts["text"])
        case "time":
            return datetime.time.fromisoformat(parts["text"])
    raise KeyError(parts[_TAG])


def _hashable(item: Any) -> Any:
    return tuple(map(_hashable, item)) if isinstance(item, list) else item
