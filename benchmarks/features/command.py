"""Reading files, and whole commands in a fresh process."""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import resolvent as rv
from benchmarks.harness import Feature, Process

FOLDER = tempfile.TemporaryDirectory(prefix="resolvent-")
ROWS = (1_000, 100_000, 1_000_000)
GERMAN = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"}


@cache
def table(rows, columns=1, german=False):
    """A half-hourly file of autoregressive series."""
    noise = np.random.default_rng(rows).normal(size=(rows, columns))
    times = pd.date_range("1970-01-13", periods=rows, freq="30min", name="time")
    frame = pd.DataFrame(lfilter([1], [1, -0.8], noise, axis=0).round(5), times).add_prefix("x")
    path = Path(FOLDER.name, f"{rows}-{columns}-{german}.csv")
    frame.to_csv(path, **(GERMAN if german else {}))
    return path


def python(*arguments):
    return Process(arguments)


def command(name, *options, columns=1, sizes=(2_400, 24_000, 240_000)):
    return Feature(
        " ".join(["resolvent", name, *options]).replace(f"{FOLDER.name}/", ""),
        sizes,
        lambda rows: python("-m", "resolvent", name, table(rows, columns), *options),
        "importing pandas and scipy.linalg",
        lambda rows: python("-c", "import pandas, scipy.linalg"),
    )


def reading(name, german):
    options = GERMAN if german else {}
    return Feature(
        name,
        ROWS,
        lambda rows: partial(rv.read, table(rows, german=german)),
        "pandas.read_csv, told the format",
        lambda rows: partial(
            pd.read_csv, table(rows, german=german), index_col=0, parse_dates=True, **options
        ),
    )


def first_call(name, code):
    return Feature(
        f"first call: {name}",
        (1,),
        lambda _: python("-c", f"import resolvent as rv; {code}"),
        "importing pandas and scipy.linalg",
        lambda _: python("-c", "import pandas, scipy.linalg"),
    )


@cache
def saved(rows):
    path = Path(FOLDER.name, f"{rows}.npz")
    rv.fit_curves(rv.read(table(rows))).save(path)
    return path


FEATURES = [
    reading("read", german=False),
    reading("read, decimal commas and day first", german=True),
    Feature(
        "load",
        (2_400, 24_000, 240_000),
        lambda rows: partial(rv.load, saved(rows)),
        "numpy.load",
        lambda rows: lambda: dict(np.load(saved(rows))),
    ),
    Feature(
        "import resolvent",
        (1,),
        lambda _: python("-c", "import resolvent"),
        "starting Python",
        lambda _: python("-c", "pass"),
    ),
    first_call("Diffusion.simulate", "rv.Diffusion(lambda x: -x, 1, (-5, 5)).simulate(5000, 0.5)"),
    first_call("fit_network, lasso", "rv.fit_network(rv.datasets.us_macro(), method='lasso')"),
    Feature(
        "resolvent --help",
        (1,),
        lambda _: python("-m", "resolvent", "--help"),
        "importing Click",
        lambda _: python("-c", "import click"),
    ),
    command("diffusion"),
    command("curves"),
    command("curves", "--backtest", "10"),
    command("network", columns=4),
    command("interval"),
    command("diffusion", "--json", sizes=(2_400,)),
    command("network", "--json", columns=4, sizes=(2_400,)),
    command("curves", "--by", "column", columns=20, sizes=(2_400, 24_000)),
    command("diffusion", "--report", f"{FOLDER.name}/page.html", sizes=(2_400,)),
]
