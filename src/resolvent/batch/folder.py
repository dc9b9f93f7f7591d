"""A folder of saved fits, from which a stopped run resumes.

A fit's file is `KEY-DIGEST.FINGERPRINT.npz`. The fingerprint covers the series, the function, its
options and resolvent's version, so a file's presence is all the record that is needed.
"""

import hashlib
import re
import shutil
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.errors import DataError
from ..core.output import check_writable, whole_file
from ..core.types import FilePath

_OUR_FILE = re.compile(r"([\w-]*-[0-9a-f]{12})\.[0-9a-f]{16}\.npz")


class Folder:
    """The user's folder or, with no path, a temporary one that lasts as long as this object."""

    def __init__(self, path: FilePath | None) -> None:
        if path is None:
            path = tempfile.mkdtemp(prefix="resolvent-")
            weakref.finalize(self, shutil.rmtree, path, ignore_errors=True)
        self.path = Path(path).expanduser().resolve()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise DataError(
                f"Cannot use {path} as a folder: {error.strerror}. Choose another."
            ) from error
        check_writable(self.path / "fit.npz")
        self._earlier: dict[str, set[str]] = defaultdict(set)
        for file in self.path.iterdir():
            if ours := _OUR_FILE.fullmatch(file.name):
                self._earlier[ours[1]].add(file.name)

    def saved(self, keys: Iterable[Hashable] | None) -> set[str]:
        """The files that earlier runs left for `keys`, or for any key."""
        stems = self._earlier if keys is None else map(_stem, keys)
        return {name for stem in stems for name in self._earlier.get(stem, ())}

    def write(self, name: str, content: bytes) -> None:
        """Save a fit, and then remove the outdated fit of the same series."""
        with whole_file(self.path / name) as stream:
            stream.write(content)
        for outdated in self._earlier.get(name.partition(".")[0], set()) - {name}:
            (self.path / outdated).unlink(missing_ok=True)


def recipe_digest(function: Callable[..., Any], options: Mapping[str, Any]) -> str:
    """A digest of everything but the data that a fit depends on."""
    import cloudpickle
    import joblib

    def digest(item: Any) -> str:
        is_code = callable(item) or hasattr(item, "__dict__")
        return str(joblib.hash(cloudpickle.dumps(item) if is_code else item))

    named = {name: digest(option) for name, option in options.items()}
    return str(joblib.hash((version("resolvent"), digest(function), named)))


def file_name(key: Hashable, series: pd.DataFrame, recipe: str) -> str:
    """The name under which the fit of this series by this recipe is saved."""
    layout = (recipe, list(series.columns), series.index.names, series.index.dtype, *series.dtypes)
    rows = pd.util.hash_pandas_object(series).to_numpy().tobytes()
    fingerprint = hashlib.sha256(" ".join(map(str, layout)).encode() + rows).hexdigest()
    return f"{_stem(key)}.{fingerprint[:16]}.npz"


def _stem(key: Hashable) -> str:
    # The digest keeps apart keys that differ only in case, or in what a file name cannot hold.
    readable = re.sub(r"[^A-Za-z0-9_-]+", "_", str(key))[:40]
    exact = repr(key) if isinstance(key, str) else str(key)
    return f"{readable}-{hashlib.sha256(exact.encode()).hexdigest()[:12]}"
