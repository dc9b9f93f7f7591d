"""Where the parts run: on this machine's cores through joblib, or on a Dask cluster."""

import time
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from ..core.errors import DataError
from ..core.optional import require
from .job import Job, Outcome

Answer = TypeVar("Answer")

_WORTH_STARTING_WORKERS = 2.0  # seconds of work left; a new process spends about one on imports
_PARTS_IN_FLIGHT = 3  # for each thread of the cluster: enough that none waits
_CONNECT_SECONDS = 10


@dataclass(frozen=True, eq=False)
class Task:
    """One part, with the series in it, if known, and their files from earlier runs."""

    source: Any
    keys: list[Hashable] | None
    saved: Collection[str]


def run_locally(job: Job, tasks: list[Task]) -> Iterator[list[Outcome]]:
    """On this machine's cores."""
    return on_cores(
        [(partial(job.run, one.source, one.saved), len(one.keys or ())) for one in tasks]
    )


def on_cores(work: Sequence[tuple[Callable[[], Answer], int]]) -> Iterator[Answer]:
    """The answers of (call, series in it) pairs, in any order.

    It starts in this process, and moves to all cores once the work left is seen to repay that.
    """
    series_left = sum(series for _, series in work)
    for done, (call, series) in enumerate(work, start=1):
        start = time.perf_counter()
        answer = call()
        seconds = time.perf_counter() - start
        yield answer
        series_left -= series
        # The first call's time is mostly imports, unless it is long.
        trusted = done > 1 or seconds > _WORTH_STARTING_WORKERS
        repays = seconds / series * series_left > _WORTH_STARTING_WORKERS
        if trusted and repays and len(work) - done > 1:
            import joblib

            parallel = joblib.Parallel(-1, return_as="generator_unordered", max_nbytes=None)
            yield from parallel(joblib.delayed(call)() for call, _ in work[done:])
            return


def local_cluster(workers: int | None = None) -> Any:
    """Worker processes that listen on loopback only, with no dashboard and no fixed port."""
    return require("distributed", extra="dask").LocalCluster(
        host="127.0.0.1",
        n_workers=workers,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


def run_dask_frame_locally(job: Job, tasks: list[Task]) -> Iterator[list[Outcome]]:
    """A Dask frame's shuffle needs Dask, so it gets a cluster on this machine for the run."""
    distributed = require("distributed", extra="dask")
    with local_cluster() as cluster, distributed.Client(cluster) as client:
        yield from run_on_cluster(job, tasks, client)


def run_on_cluster(job: Job, tasks: list[Task], client: Any) -> Iterator[list[Outcome]]:
    """`client` is a Dask client or a scheduler's address. Dask reruns what a lost worker held."""
    distributed = require("distributed", extra="dask")
    with _connect(client) if isinstance(client, str) else nullcontext(client) as cluster:
        waiting, window = iter(tasks), _PARTS_IN_FLIGHT * max(sum(cluster.nthreads().values()), 2)
        if tasks and tasks[0].keys is None:
            sources = cluster.compute([task.source for task in tasks])
            waiting = iter([Task(one, None, tasks[0].saved) for one in sources])
            del sources
        running, sent = distributed.as_completed(loop=cluster.loop), {}

        def send(count: int) -> None:
            for task in islice(waiting, count):
                future = cluster.submit(job.run, task.source, task.saved, pure=False)
                sent[future.key] = task.keys
                running.add(future)

        send(window)
        for future in running:
            send(1)
            keys = sent.pop(future.key)
            try:
                yield future.result()
            except distributed.KilledWorker:
                if keys is None:
                    raise
                reason = "Every worker that took this part died, most likely for lack of memory."
                yield [Outcome(key=key, failure=reason) for key in keys]
            future.release()


def _connect(address: str) -> Any:
    try:
        return require("distributed", extra="dask").Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise DataError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            "the address that it prints."
        ) from error
