"""How often each interval covers a known truth, and each test rejects a true null."""

import argparse
import zlib

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.harness import modules, print_table
from resolvent import DataError

HEADER = ["Truth", "Interval or test", "Kind", "Rate", "Standard error", "Holds"]
HOLDS = {"coverage": (0.92, 0.99), "size": (0.0, 0.08)}
REFUSED = "refused"


def run_trial(study, seed, repeat):
    rng = np.random.default_rng([seed, zlib.crc32(study.name.encode()), repeat])
    try:
        return {**study.trial(rng), REFUSED: 0}
    except DataError:
        return {REFUSED: 1}


def cells(study, options):
    repeats = range(options.repeats or study.repeats)
    trials = Parallel(options.jobs)(delayed(run_trial)(study, options.seed, i) for i in repeats)
    outcomes, truth = pd.DataFrame(trials, dtype=float), study.name
    refused = outcomes.pop(REFUSED).mean()
    for name, column in outcomes.items():
        kind = (study.kinds or {}).get(name, study.kind)
        rate, error, verdict = column.mean(), column.sem(), ""
        if kind in HOLDS and not name.startswith("peer:"):
            low, high = HOLDS[kind]
            below, above = rate < low - 2 * error, rate > high + 2 * error
            wide = above and kind == "coverage"
            verdict = "too wide" if wide else "**no**" if below or above else "yes"
        yield truth, name, kind if kind in HOLDS else "", f"{rate:.3f}", f"{error:.3f}", verdict
        truth = ""
    if refused:
        yield truth, "data sets refused", "", f"{refused:.3f}", "", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?")
    parser.add_argument("word", nargs="?", default="")
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    for name, module in modules("benchmarks.calibration", options.only).items():
        studies = [study for study in module.STUDIES if options.word in study.name]
        rows = (row for study in studies for row in cells(study, options))
        print_table(name.replace("_", " ").capitalize(), HEADER, rows)


if __name__ == "__main__":
    main()
