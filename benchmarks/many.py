"""Many series: the gain from two cores, and the memory of the process that coordinates them.

Run with `python -m benchmarks.many [SERIES]`.
"""

import argparse
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
from distributed import Client

import resolvent as rv
from benchmarks.harness import duration, hardware, publish, table, titled
from resolvent.batch.runners import local_cluster

ROWS = 2000
SERIES_IN_A_FILE = 100
WELL = rv.Diffusion(lambda x: x - x**3, sigma=0.7, domain=(-3, 3))


def write_data(folder, series, rows):
    folder.mkdir()
    for first in range(0, series, SERIES_IN_A_FILE):
        keys = np.repeat(first + np.arange(SERIES_IN_A_FILE), rows)
        values = WELL.simulate(len(keys), 0.5, rng=first)
        pd.DataFrame({"key": keys, "x": values}).to_parquet(folder / f"{first}.parquet")
    return folder


def timed(function, table, **options):
    start = time.perf_counter()
    fits = rv.fit_many(function, table, by="key", **options)
    if fits.failures:
        print(f"{len(fits.failures)} series failed: {next(iter(fits.failures.values()))}")
    return time.perf_counter() - start


def speeds(path, series, client):
    frame = pd.read_parquet(path)
    rv.fit_diffusion(frame.x[:ROWS])
    start = time.perf_counter()
    for _, one in frame.groupby("key"):
        rv.fit_diffusion(one.x)
    loop = time.perf_counter() - start
    runs = {
        "a plain loop, one core": lambda: loop,
        "fit_many, local, with its workers' start": lambda: timed(rv.fit_diffusion, frame),
        "fit_many, two Dask workers": lambda: timed(rv.fit_diffusion, frame, client=client),
        "the same from Parquet, each fit saved": lambda: timed(
            rv.fit_diffusion, path, client=client, folder=path.parent / "fits"
        ),
        "that run again, with nothing to refit": lambda: timed(
            rv.fit_diffusion, path, client=client, folder=path.parent / "fits"
        ),
        "Dask from Parquet, a function that does nothing": lambda: timed(len, path, client=client),
    }
    for name, run in runs.items():
        seconds = run()
        yield name, duration(seconds), duration(seconds / series), f"{loop / seconds:.2f}"


def memories(folder, client):
    for rows in (2_000, 20_000, 200_000):
        series = 2 * SERIES_IN_A_FILE
        path = write_data(folder / f"rows-{rows}", series, rows)
        tracemalloc.start()
        timed(rv.fit_diffusion, path, client=client)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        arrow = pyarrow.default_memory_pool().max_memory()
        yield (
            f"{series} × {rows:,}",
            *(f"{size / 1e6:,.0f}" for size in (16 * series * rows, peak + arrow)),
        )


def lines(series):
    yield from (hardware(), "")
    with (
        tempfile.TemporaryDirectory() as folder,
        local_cluster(2) as cluster,
        Client(cluster) as client,
    ):
        # Memory comes first, since Arrow's peak cannot be reset.
        header = ["Series × rows", "Raw data, MB", "Coordinator's peak, MB"]
        yield from titled("Memory", table(header, memories(Path(folder), client)))
        path = write_data(Path(folder) / "data", series, ROWS)
        header = ["Run", "Time", "For a series", "Speed-up"]
        title = f"{series:,} diffusions of {ROWS:,} rows"
        yield from titled(title, table(header, speeds(path, series, client)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=2000)
    parser.add_argument("--write", action="store_true", help="replace the tables in results/")
    options = parser.parse_args()
    publish(lines(options.series), "many", write=options.write)
