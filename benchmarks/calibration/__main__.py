"""Coverage, width, level and power on truths drawn at random, on a new seed at each run."""

import argparse
import importlib
import secrets
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks.calibration._measures import figure, verdict
from benchmarks.harness import ROOT, modules, table, titled
from resolvent import DataError

QUICK_SHARE = 0.15
MARKS = {"": "{}", "too wide": "{} ↑", "fails": "**{}** ✗"}


def run_trial(family, seed, number):
    module = importlib.import_module(f"benchmarks.calibration.{family}")
    rng = np.random.default_rng([seed, zlib.crc32(family.encode()), number])
    truth, classes = module.draw(rng)
    try:
        with threadpool_limits(1):
            found = module.measure(truth, rng) | {"share: refused": 0}
    except DataError:
        found = {"share: refused": 1}
    return {f"by {name}": label for name, label in classes.items()} | {
        name: float(value) for name, value in found.items()
    }


def simulate(family, module, options):
    """A row for each truth. One that is refused covers nothing."""
    count = options.truths or round(module.TRUTHS * (QUICK_SHARE if options.quick else 1))
    jobs = (delayed(run_trial)(family, options.seed, number) for number in range(count))
    trials = pd.DataFrame(Parallel(options.jobs)(jobs))
    answered = trials[trials["share: refused"] == 0].filter(like="covers:")
    trials.loc[trials["share: refused"] == 1, answered.columns[answered.notna().all()]] = 0
    return trials


def report(trials):
    """The figures of the whole family, each with its worst classes; then those of every class."""
    classes = {
        f"{label}": rows
        for column in trials.filter(like="by ")
        for label, rows in trials.groupby(column)
    }
    whole, each = [], []
    for measure in (name for name in trials if not name.startswith("by ")):
        value, error = figure(measure, trials[measure].dropna())
        cells, failed = [], []
        for label, rows in classes.items():
            if len(outcomes := rows[measure].dropna()) < 2:
                cells.append("")
                continue
            part, spread = figure(measure, outcomes)
            cells.append(
                MARKS[found := verdict(measure, part, spread, whole=False)].format(f"{part:.3f}")
            )
            failed += [f"{label} {part:.2f}"] * bool(found)
        shown = MARKS[verdict(measure, value, error, whole=True)].format(f"{value:.3f}")
        whole.append([measure, shown, f"{error:.3f}", "; ".join(failed)])
        each.append([measure, *cells])
    summary = table(
        ["Measure", "All", "±", "Classes that fail"], sorted(whole, key=lambda row: not row[3])
    )
    return list(summary), list(table(["Measure", *classes], each))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", help="one family")
    parser.add_argument("--quick", action="store_true", help="fewer truths, in five minutes")
    parser.add_argument("--truths", type=int, help="in place of each family's own number")
    parser.add_argument(
        "--seed", type=int, default=secrets.randbelow(10**9), help="to repeat a run"
    )
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--classes", action="store_true", help="print every class too")
    parser.add_argument("--keep", type=Path, help="a folder for each truth's outcomes, as CSV")
    parser.add_argument("--write", action="store_true", help="replace benchmarks/results/")
    options = parser.parse_args()
    for family, module in modules("benchmarks.calibration", options.only).items():
        trials = simulate(family, module, options)
        summary, by_class = report(trials)
        heading = [f"{len(trials):,} truths, seed {options.seed}.", ""]
        shown = [*heading, *summary, *["", *by_class] * options.classes]
        print(*titled(family, shown), sep="\n", flush=True)
        if options.keep:
            options.keep.mkdir(parents=True, exist_ok=True)
            trials.to_csv(options.keep / f"{family}.csv", index=False)
        if options.write:
            page = "\n".join(titled(family, [*heading, *summary, "", *by_class]))
            (ROOT / "benchmarks" / "results" / f"calibration-{family}.md").write_text(page, "utf-8")


if __name__ == "__main__":
    main()
