"""The same fit for each of many series."""

import inspect
from collections.abc import Callable, Hashable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from ..core.errors import DataError
from ..core.progress import progress
from ..core.types import FilePath
from .folder import Folder, recipe_digest
from .job import Job, Outcome
from .parts import Parts, cut_into_parts
from .result import Batch
from .runners import Task, run_dask_frame_locally, run_locally, run_on_cluster


def fit_many(
    function: Callable[..., Any],
    frame: Any,
    *,
    by: Hashable,
    client: Any = None,
    folder: FilePath | None = None,
    **options: Any,
) -> Batch:
    """Call `function(series, **options)` for each series in a long table.

    A series that fails is listed in the result's `failures` and stops no other. Each result is the
    one that a direct call gives, wherever it ran.

    Args:
        function: `fit_diffusion`, `fit_curves`, `fit_network`, `stats.bootstrap`, or your own.
        frame: A table, a Dask frame, or the path of a Parquet file or folder, of which each worker
            reads only its own series.
        by: The column that names the series. It is not passed on.
        client: A `dask.distributed.Client` or a scheduler's address. Left out, the work runs on
            this machine's cores.
        folder: Where each fit is saved as it ends. A second run refits only the series whose data
            or options changed, and replaces their files.
        **options: The same for every series, so give times and runs as names of columns.

    >>> import resolvent as rv
    >>> rates = rv.datasets.us_macro().melt(ignore_index=False)
    >>> list(fit_many(rv.fit_diffusion, rates, by="variable"))
    ['inflation', 'interest', 'unemployment']
    """
    _check_call(function, options)
    if isinstance(options.get("rng"), np.random.Generator):
        # A generator's state would depend on which series a worker happened to fit first.
        options["rng"] = int(options["rng"].integers(2**63))
    store = None if folder is None else Folder(folder)
    parts = cut_into_parts(frame, by)
    if store is None and not parts.in_memory:
        # A fit holds its series, so fits of data that are not in memory are not kept there either.
        store = Folder(None)
    recipe = None if store is None else recipe_digest(function, options)
    job = Job(function=function, options=options, by=parts.by, recipe=recipe)

    fits: dict[Hashable, Any] = {}
    failures: dict[Hashable, str] = {}
    total = None if parts.keys is None else sum(map(len, parts.keys))
    for outcome in progress(_outcomes(job, parts, store, client), "series", total=total):
        if outcome.failure is not None:
            failures[outcome.key] = outcome.failure
        elif store is None or outcome.file is None:
            fits[outcome.key] = outcome.fit
        else:
            if outcome.content is not None:
                store.write(outcome.file, outcome.content)
            fits[outcome.key] = store.path / outcome.file
    if not (fits or failures):
        raise DataError("The data are empty. Give a table with a row for each series and time.")
    name = getattr(function, "__name__", "function")
    return Batch(
        _by_key(fits), _by_key(failures), by=parts.by, function=name, options=options, folder=store
    )


def _check_call(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """A misspelt option is one error, not a failure of every series."""
    inspect.signature(function).bind(None, **options)


def _outcomes(job: Job, parts: Parts, store: Folder | None, client: Any) -> Iterator[Outcome]:
    keys: list[Any] = parts.keys or [None] * len(parts.sources)
    tasks = [
        Task(source, names, set() if store is None else store.saved(names))
        for source, names in zip(parts.sources, keys, strict=True)
    ]
    if client is not None:
        return chain.from_iterable(run_on_cluster(job, tasks, client))
    run = run_dask_frame_locally if parts.keys is None else run_locally
    return chain.from_iterable(run(job, tasks))


def _by_key(items: dict[Any, Any]) -> dict[Any, Any]:
    return {key: items[key] for key in sorted(items, key=lambda key: (isinstance(key, str), key))}
