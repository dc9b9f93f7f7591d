"""A progress bar for long work, on a terminal or in a notebook and nowhere else."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")

QUIET_SECONDS = 2


def progress(items: Iterable[Item], what: str, *, total: int | None = None) -> Iterable[Item]:
    """Pass `items` through, showing a bar once they have taken two seconds."""
    in_notebook = "ipykernel" in sys.modules
    if not (in_notebook or (sys.stderr is not None and sys.stderr.isatty())):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=what, total=total, delay=QUIET_SECONDS, leave=False)
