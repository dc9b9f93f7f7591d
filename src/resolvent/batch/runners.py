"""Where the parts run: on this machine's cores through joblib, or on a Dask cluster."""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from ..core.errors import DataError
from ..core.optional import require

Answer = TypeVar("Answer")

_WORTH_STARTING_WORKERS = 2.0  # seconds of work left; a new process spends about one on imports
_PARTS_IN_FLIGHT = 3  # for each thread of the cluster: enough that none waits
_CONNECT_SECONDS = 10
_TRIES_ALONE = 2
DIED = "Every worker that took this part died, most likely for lack of memory."


@dataclass(frozen=True, eq=False)
class Task:
    """Some series, and the arguments of their call, which on a cluster may be futures."""

    keys: Sequence[Hashable]
    arguments: tuple[Any, ...]


def run_tasks(
    call: Callable[..., Answer],
    tasks: Sequence[Task],
    cluster: Any,
    *,
    lost: Callable[[Task], Answer],
) -> Iterator[Answer]:
    """The answers in any order, from the `cluster` or else this machine's cores."""
    if cluster:
        return _on_cluster(call, tasks, cluster, lost)
    work = [(partial(call, *one.arguments), len(one.keys)) for one in tasks]
    return on_cores(work, lost=lambda number: lost(tasks[number]))


def on_cores(
    work: Sequence[tuple[Callable[[], Answer], int]], *, lost: Callable[[int], Answer]
) -> Iterator[Answer]:
    """The answers of (call, series in it) pairs, in any order.

    It starts in this process, and moves to all cores once the work left is seen to repay that.
    `lost` answers for a call, given by its place, that kills every worker that takes it.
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
            yield from _in_workers({i: work[i][0] for i in range(done, len(work))}, lost)
            return


def _in_workers(
    waiting: dict[int, Callable[[], Answer]], lost: Callable[[int], Answer]
) -> Iterator[Answer]:
    """A death ends joblib's whole pool, so the calls that it held are then tried one by one."""
    import joblib
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    def attempt(numbers: list[int]) -> Iterator[Answer]:
        parallel = joblib.Parallel(-1, return_as="generator_unordered", max_nbytes=None)
        calls = [joblib.delayed(_numbered)(number, waiting[number]) for number in numbers]
        with suppress(TerminatedWorkerError):
            for number, answer in parallel(calls) if calls else ():
                del waiting[number]
                yield answer

    while waiting:
        yield from attempt(list(waiting))
        for suspect in list(islice(waiting, joblib.effective_n_jobs(-1))):
            for _ in range(_TRIES_ALONE):
                yield from attempt([suspect] if suspect in waiting else [])
            if waiting.pop(suspect, None):
                yield lost(suspect)


def _numbered(number: int, call: Callable[[], Answer]) -> tuple[int, Answer]:
    return number, call()


def local_cluster(workers: int | None = None) -> Any:
    """Worker processes that listen on loopback only, with no dashboard and no fixed port."""
    return require("distributed", extra="dask").LocalCluster(
        host="127.0.0.1",
        n_workers=workers,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


def _on_cluster(
    call: Callable[..., Answer], tasks: Sequence[Task], cluster: Any, lost: Callable[[Task], Answer]
) -> Iterator[Answer]:
    """Dask reruns what a lost worker held."""
    distributed = require("distributed", extra="dask")
    waiting, running, sent = iter(tasks), distributed.as_completed(loop=cluster.loop), {}

    def send(count: int) -> None:
        for task in islice(waiting, count):
            future = cluster.submit(call, *task.arguments, pure=False)
            sent[future.key] = task
            running.add(future)

    send(_PARTS_IN_FLIGHT * max(sum(cluster.nthreads().values()), 2))
    for future in running:
        send(1)
        task = sent.pop(future.key)
        try:
            yield future.result()
        except distributed.KilledWorker:
            yield lost(task)
        future.release()


def connected(client: Any) -> AbstractContextManager[Any]:
    """`client` itself, unless it is a scheduler's address."""
    if not isinstance(client, str):
        return nullcontext(client)
    try:
        connection: AbstractContextManager[Any] = require("distributed", extra="dask").Client(
            client, timeout=_CONNECT_SECONDS
        )
    except (OSError, ValueError) as error:
        raise DataError(
            f"No Dask scheduler answers at {client}. Start one with `dask scheduler`, and give "
            "the address that it prints."
        ) from error
    return connection
