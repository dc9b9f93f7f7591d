"""What the benchmark files share. Run them as modules from the top of the checkout.

- `benchmarks/peers/NAME.py` has `compare()`, which yields a `Row` for resolvent and for each peer
  on each job. Run one with `python -m benchmarks.peers NAME`.
- `benchmarks/features/NAME.py` has `FEATURES`, a list of `Feature`.
  Run one with `python -m benchmarks.features NAME [WORD]`.
- `benchmarks/calibration/NAME.py` has `draw(rng)` and `measure(truth, rng)`, for a random family.
  Run one with `python -m benchmarks.calibration NAME`; `--help` has its options.
- `benchmarks/cases/NAME.py` has `STUDIES`, a list of `Study`.
  Run one with `python -m benchmarks.cases NAME [WORD]`; `--help` has its options.

WORD keeps the entries whose name holds it. The simulators are in `truths/`.
With `--write`, a run replaces its tables in `benchmarks/results/`.
"""

import argparse
import importlib
import os
import pkgutil
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("RESOLVENT_DATA", ROOT.parent / "shared" / "data"))


@dataclass(frozen=True)
class Row:
    """One method on one job. The first row of a job is resolvent's; the ratios are to it."""

    job: str
    method: str
    seconds: float | None = None
    error: float | None = None
    note: str = ""  # such as a band's coverage


@dataclass(frozen=True)
class Feature:
    """One public feature, at a small size, a usual one and ten times that.

    `prepare(size)` makes the input and returns the call to time. `floor(size)` does the same for
    the least work that the job could take, or for the best peer, and `floor_name` says what it is.
    """

    name: str
    sizes: tuple[int, ...]
    prepare: Callable[[int], Callable[[], object]]
    floor_name: str
    floor: Callable[[int], Callable[[], object]]


@dataclass(frozen=True)
class Process:
    """A call that is a whole Python process, started with these arguments."""

    arguments: tuple

    def __call__(self, *launcher):
        line = [*launcher, sys.executable, *map(str, self.arguments)]
        return subprocess.run(line, check=True, capture_output=True).stdout

    def peak_bytes(self):
        """From a small launcher, since a child's peak starts at its parent's size."""
        launcher = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); "
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        peak = int(self(sys.executable, "-c", launcher).splitlines()[-1])
        return peak if sys.platform == "darwin" else 1024 * peak


@dataclass(frozen=True)
class Study:
    """One simulated truth, and how often our intervals cover it or our tests reject it.

    `trial(rng)` simulates one data set, and returns for each named interval the share of its points
    that cover the truth (for a simultaneous band, whether all do), or for each test whether it
    rejected at 5%. `kind` says how the mean is judged: "coverage" holds from 0.92 to 0.99,
    "size" up to 0.08; "power" is only reported. So is any name that starts with "peer:".
    `kinds` gives the names that are of another kind than `kind`. Neighbouring studies whose first
    name is the same share a table.
    """

    name: str
    trial: Callable[[np.random.Generator], Mapping[str, float]]
    kind: Literal["coverage", "size", "power"] = "coverage"
    repeats: int = 500  # a standard error of one point at 95%
    kinds: Mapping[str, str] | None = None


def best_time(call, *, budget=1.0):
    """The shortest wall time of `call`, repeated for `budget` seconds after one warm-up call."""
    times = []
    while len(times) < 2 or (sum(times[1:]) < budget and len(times) < 200):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def modules(package, only=None):
    """The benchmark files of `package`, by name."""
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    names = [one.name for one in found if not one.name.startswith("_") and only in (None, one.name)]
    return {name: importlib.import_module(f"{package}.{name}") for name in names}


def duration(seconds):
    if seconds is None:
        return ""
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def table(header, rows: Iterable):
    """The lines of a Markdown table, each row as soon as it is known."""
    yield f"| {' | '.join(header)} |"
    yield f"|{'---|' * len(header)}"
    for row in rows:
        yield f"| {' | '.join(str(cell).replace('|', '/') for cell in row)} |"


def titled(name, lines):
    yield from (f"### {name.replace('_', ' ').capitalize()}", "")
    yield from lines
    yield ""


def publish(lines, name, *, write):
    """Print `lines` and, with `write`, make them the file of that `name` in `results/`."""
    shown = []
    for line in lines:
        print(line, flush=True)
        shown.append(line)
    if write:
        text = "\n".join(shown).strip() + "\n"
        (ROOT / "benchmarks" / "results" / f"{name}.md").write_text(text, "utf-8")


def command_line(description):
    """The arguments that the runners share."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("only", nargs="?", help="one benchmark file")
    parser.add_argument("word", nargs="?", default="", help="the entries whose name holds this")
    parser.add_argument("--write", action="store_true", help="replace the tables in results/")
    return parser


def parsed(parser):
    options = parser.parse_args()
    if options.write and options.word:
        parser.error("--write replaces a file's whole table, so it takes no WORD.")
    return options


def hardware():
    return (
        f"Measured on {os.cpu_count()} cores, {platform.machine()} {platform.system()}, "
        f"Python {platform.python_version()}, NumPy {np.__version__}."
    )
