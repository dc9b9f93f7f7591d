"""The same fit for each of many series."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..core.errors import DataError
from ..core.progress import progress
from ..core.types import FilePath
from .folder import Folder, Recipe, Scratch, Stored, open_folder
from .job import Job, Origin, Outcome
from .parts import cut_into_parts
from .result import Batch
from .runners import DIED, Task, connected, run_tasks
from .saved import Contents, scan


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
            changed, and replaces their files. Another analysis's fits are left as they are.
        **options: The same for every series, so give times and runs as names of columns.

    >>> import resolvent as rv
    >>> rates = rv.datasets.us_macro().melt(ignore_index=False)
    >>> list(fit_many(rv.fit_diffusion, rates, by="variable"))
    ['inflation', 'interest', 'unemployment']
    """
    with fitted(function, frame, options, by=by, client=client, folder=folder) as fits:
        return fits


@contextmanager
def fitted(
    function: Callable[..., Any],
    table: Any,
    options: dict[str, Any],
    *,
    by: Hashable,
    client: Any,
    folder: FilePath | None,
    scope: Any = None,
    origin: Origin | None = None,
) -> Iterator[Batch]:
    """`fit_many`'s result, whose files no other run replaces until the block ends.

    Args:
        scope: Whatever else chose the rows, and so tells this analysis from another.
        origin: What to save beside a series' fit.
    """
    # A misspelt option is one error, not a failure of every series.
    inspect.signature(function).bind(None, **options)
    if isinstance(options.get("rng"), np.random.Generator):
        # A generator's state would depend on which series a worker happened to fit first.
        options = options | {"rng": int(options["rng"].integers(2**63))}
    if options.get("like") is not None:  # learnt once, and small enough to go to every worker
        from ..curves import prior_of

        options = options | {"like": prior_of(options["like"])}
    recipe, store, scratch = None, None, Scratch()
    with ExitStack() as locks:
        if folder is not None:
            recipe = Recipe.of(function, options, (str(by).casefold(), scope))
            store = locks.enter_context(open_folder(folder, recipe.analysis))
        with connected(client) as cluster, TemporaryDirectory(prefix="resolvent-") as spill:
            cut = cut_into_parts(table, by, cluster, Path(spill))
            if not cut.parts:
                raise DataError(
                    "The data are empty. Give a table with a row for each series and time."
                )
            # A fit holds its series, so fits of data that are not in memory are not kept there.
            pickles = not cut.in_memory
            job = Job(
                function=function,
                options=options,
                by=cut.by,
                recipe=recipe,
                origin=origin,
                pickles=pickles,
                lock=store.lock if store else None,
            )
            tasks = [
                Task(one.keys, (one.source, store.saved(one.keys) if store else ()))
                for one in cut.parts
            ]
            done = run_tasks(
                job.run,
                tasks,
                cluster,
                lost=lambda task: [Outcome(key=key, failure=DIED) for key in task.keys],
            )
            total = sum(len(part.keys) for part in cut.parts)
            outcomes = progress(chain.from_iterable(done), "series", total=total)
            fits, failures = _gathered(outcomes, store, scratch)
        name = getattr(function, "__name__", "function")
        yield Batch(
            fits,
            failures,
            by=cut.by,
            function=name,
            options=options,
            scratch=scratch,
            client=client,
            folder=store.path if store else None,
        )


def open_batch(path: FilePath) -> Batch:
    """The fits in a batch's folder, which must be of one analysis."""
    return batch_of(scan(path), None)


def batch_of(found: Contents, client: Any) -> Batch:
    """The batch of what a folder holds, whose work runs on `client`."""
    return Batch(
        found.fits,
        found.failures,
        by=found.by,
        function=f"fit_{found.kind}",
        options={},
        scratch=Scratch(),
        client=client,
        folder=found.folder,
        waiting=found.waiting,
    )


def _gathered(
    outcomes: Iterable[Outcome], store: Folder | None, scratch: Scratch
) -> tuple[dict[Hashable, Any], dict[Hashable, str]]:
    fits: dict[Hashable, Any] = {}
    failures: dict[Hashable, str] = {}
    for one in outcomes:
        if one.failure is not None:
            failures[one.key] = one.failure
        elif store and one.file:
            if one.content:
                store.write(one.file, one.content)
            fits[one.key] = Stored(store.path / one.file)
        else:
            fits[one.key] = scratch.keep(len(fits), one.content) if one.content else one.fit
        if store and one.mark:
            store.remove_outdated(one.key, one.mark, one.file)
    return fits, failures
