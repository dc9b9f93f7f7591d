"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .errors import DataError
from .types import FilePath


def check_writable(path: FilePath) -> Path:
    """Refuse a path that cannot be written; give the file that it leads to."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if target.exists() and not target.is_file():
        problem = "it is a folder or a device. Name a file"
    elif not target.parent.is_dir():
        problem = "its folder does not exist. Make the folder, or choose another"
    elif not os.access(target.parent, os.W_OK) or (
        target.exists() and not os.access(target, os.W_OK)
    ):
        problem = "permission is denied. Choose another place"
    else:
        return target
    raise DataError(f"Cannot write {os.fspath(path)}: {problem}.")


@contextmanager
def whole_file(path: FilePath) -> Iterator[BinaryIO]:
    """A stream whose bytes replace `path` only if the block ends without an error."""
    target = check_writable(path)
    draft = target.with_name(f".{os.urandom(8).hex()}.part")
    with naming_failure(os.fspath(path)):
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def naming_failure(name: str) -> Iterator[None]:
    """The system's error for a full disk names no file, or only the draft."""
    try:
        yield
    except OSError as error:
        problem = f"Cannot write {name}: {error.strerror or error}. Make room, or write elsewhere."
        raise (OSError(error.errno, problem) if error.errno else OSError(problem)) from error
