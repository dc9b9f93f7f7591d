"""A fleet's morning: an update and a forecast, files included, beside a fresh fit and MSTL.

Run with `python -m benchmarks.fleet [--sites N] [--dask]`.
"""

import argparse
import shutil
import tempfile
import time
import tracemalloc
from pathlib import Path

import pandas as pd

import resolvent as rv
from benchmarks.harness import duration, hardware, publish, table, titled
from resolvent.batch.runners import local_cluster
from resolvent.cli.main import main
from truths.curves.fleets import fleet

POINTS, SITES_IN_A_FILE, MSTL_SAMPLE = 48, 50, 3
MORNINGS = 14  # so that those which solve a regression again are counted


def write_fleet(folder, sites, days):
    """The record as a Parquet folder, and a file for each later morning."""
    (folder / "record").mkdir(parents=True)
    later = []
    for first in range(0, sites, SITES_IN_A_FILE):
        rows = fleet(min(SITES_IN_A_FILE, sites - first), days + MORNINGS, first, points=POINTS)
        rows["site"] = f"{first}-" + rows["site"]
        day = (rows["time"] - rows["time"].min()).dt.days - days
        rows[day < 0].to_parquet(folder / "record" / f"{first}.parquet", index=False)
        later.append(rows.assign(day=day)[day >= 0])
    for day, rows in pd.concat(later).groupby("day"):
        rows.drop(columns="day").to_parquet(folder / f"{day}.parquet", index=False)


def timed(line):
    start = time.perf_counter()
    assert not main([str(word) for word in line])
    return time.perf_counter() - start


def first_fit(folder):
    line = ["curves", folder / "record", "--by", "site", "--save", folder / "fits"]
    return timed([*line, "--out", folder / "first.parquet"])


def morning(folder, day, *more):
    line = ["curves", folder / f"{day}.parquet", "--by", "site", "--update", folder / "fits"]
    return timed([*line, "--out", folder / "tomorrow.parquet", *more])


def mstl(folder):
    """Seconds for a site, on one core."""
    from statsforecast.models import MSTL

    rows = pd.read_parquet(folder / "record" / "0.parquet").groupby("site")["load"]
    sample = [one.to_numpy() for _, one in rows][: MSTL_SAMPLE + 1]
    seconds = []
    for values in sample:
        start = time.perf_counter()
        MSTL([POINTS, 7 * POINTS]).forecast(values, POINTS, level=[95])
        seconds.append(time.perf_counter() - start)
    return min(seconds[1:])


def size(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


def speeds(folder, sites):
    fresh, before = first_fit(folder), size(folder / "fits")
    mornings = [morning(folder, day) for day in range(MORNINGS)]
    mean, added = sum(mornings) / MORNINGS, (size(folder / "fits") - before) / MORNINGS
    runs = {
        "Fit, save and forecast": fresh,
        "A morning, on average": mean,
        "The slowest morning": max(mornings),
    }
    try:
        runs["statsforecast's MSTL, on one core"] = sites * mstl(folder)
    except ModuleNotFoundError:
        print("statsforecast is not installed.")
    rows = [
        (name, duration(one), duration(one / sites), f"{one / mean:.1f}")
        for name, one in runs.items()
    ]
    yield from titled(
        f"{sites:,} sites, with a year of half-hours",
        table(["Run", "Time", "For a site", "In mornings"], rows),
    )
    before, added = before / sites / 1e3, added / sites / 1e3
    yield f"A site's file has {before:,.0f} kB, and a morning adds {added:.1f} kB."
    yield ""


def on_dask(folder):
    from distributed import Client

    first_fit(folder)
    for workers in (1, 2):
        shutil.copytree(folder / "fits", copy := folder / f"fits-{workers}")
        with local_cluster(workers) as cluster, Client(cluster):
            line = ["--by", "site", "--update", copy, "--scheduler", cluster.scheduler_address]
            seconds = [timed(["curves", folder / f"{day}.parquet", *line]) for day in range(3)]
        yield workers, duration(min(seconds[1:]))


def memories(folder):
    from distributed import Client

    with local_cluster(1) as cluster, Client(cluster):
        for days in (30, 100, 1000):  # the first is for the imports
            write_fleet(own := folder / f"days-{days}", 20, days)
            rv.fit_many(rv.fit_curves, own / "record", by="site", folder=own / "fits")
            tracemalloc.start()
            morning(own, 0, "--scheduler", cluster.scheduler_address)
            yield days, f"{tracemalloc.get_traced_memory()[1] / 1e6:.1f}"
            tracemalloc.stop()


def lines(sites, dask):
    yield from (hardware(), "")
    with tempfile.TemporaryDirectory() as name:
        write_fleet(folder := Path(name), sites, 365)
        if not dask:
            yield from speeds(folder, sites)
            return
        yield from titled(
            f"A morning of {sites:,} sites on Dask", table(["Workers", "Time"], on_dask(folder))
        )
        header = ["Days of history", "Coordinator's peak, MB"]
        yield from titled("Memory for 20 sites", table(header, list(memories(folder))[1:]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=2000)
    parser.add_argument("--dask", action="store_true", help="time workers, and not MSTL")
    parser.add_argument("--write", action="store_true", help="replace the tables in results/")
    options = parser.parse_args()
    publish(
        lines(options.sites, options.dask), "fleet" + "-dask" * options.dask, write=options.write
    )
