"""What a batch's folder holds, from the headings of its files."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from ..core.errors import DataError
from ..core.types import FilePath
from ..io.loading import ANALYSIS, BY, KEY, read_heading
from .folder import WAITING, Stored, Waiting, by_stem, key_in_name, series_files
from .runners import DIED, Task, connected, run_tasks

Heading = tuple[Path, str, dict[str, Any]]  # a file, its kind, and the batch's part of its origin

_DAMAGED = "damaged"
_FILES_AT_ONCE = 128  # a heading takes far less time to read than a task does to send


@dataclass(frozen=True, kw_only=True, eq=False)
class Contents:
    """One analysis's series in a folder."""

    folder: Path
    kind: str
    by: Hashable
    fits: dict[Hashable, Stored] = field(default_factory=dict)
    waiting: dict[Hashable, Waiting] = field(default_factory=dict)
    failures: dict[Hashable, str] = field(default_factory=dict)


def scan(
    path: FilePath, *, client: Any = None, kind: str | None = None, keys: Iterable[Hashable] = ()
) -> Contents:
    """The folder's one analysis, or its one of this `kind`. `keys` name files that hold none."""
    folder = Path(path).expanduser().resolve()
    every = series_files(folder)
    parts = [
        every[first : first + _FILES_AT_ONCE] for first in range(0, len(every), _FILES_AT_ONCE)
    ]
    with connected(client) as cluster:
        done = run_tasks(
            _headings,
            [Task(files, (files,)) for files in parts],
            cluster,
            lost=lambda task: [(Path(str(file)), _DAMAGED, {"why": DIED}) for file in task.keys],
        )
        headings = sorted(chain.from_iterable(done), key=lambda heading: heading[0])
    analyses = defaultdict(list)
    for file, own, origin in headings:
        if own != _DAMAGED and file.suffix != WAITING and kind in (None, own):
            analyses[own, origin.get(ANALYSIS)].append((file, origin))
    if not analyses:
        raise DataError(
            f"{path} holds no saved fits{f' of {kind}' * bool(kind)}. Give a batch's folder."
        )
    if len(analyses) > 1:
        analyses = defaultdict(list, {name: one for name, one in analyses.items() if name[1]})
    files, stems = [*chain.from_iterable(analyses.values())], by_stem(keys)
    found = {file: origin.get(KEY, key_in_name(file, stems)) for file, origin in files}
    if len(analyses) != 1 or max(Counter(found.values()).values()) > 1:
        raise DataError(
            f"{path} holds fits of several analyses, made with different options or columns. Give "
            "each a folder of its own."
        )
    contents = Contents(
        folder=folder, kind=next(iter(analyses))[0], by=files[0][1].get(BY, "series")
    )
    contents.fits.update({key: Stored(file) for file, key in found.items()})
    fitted = by_stem(contents.fits)
    for file, own, origin in headings:
        if file.name.partition(".")[0] in fitted:
            continue
        key = origin.get(KEY, key_in_name(file, stems))
        if own == _DAMAGED:
            contents.failures[key] = origin["why"]
            contents.waiting[key] = Waiting(path=file)  # so that no new fit hides the loss
        elif file.suffix == WAITING:
            contents.waiting[key] = Waiting(path=file)
    return contents


def _headings(files: list[Path]) -> list[Heading]:
    headings = []
    for file in files:
        try:
            kind, origin = read_heading(file)
        except DataError as error:
            headings.append((file, _DAMAGED, {"why": str(error)}))
        else:
            headings.append(
                (file, kind, {x: origin[x] for x in (KEY, BY, ANALYSIS) if x in origin})
            )
    return headings
