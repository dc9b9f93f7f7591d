"""How often each interval covers a known truth, and each test rejects a true null."""

import re
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks.cases._rates import REFUSED, rates, tables, tally
from benchmarks.harness import command_line, modules, parsed, publish, titled
from resolvent import DataError

SEED = 20_270_102  # for the published run alone: while changing a method, pass another


def run_trial(study, seed, repeat):
    rng = np.random.default_rng([seed, zlib.crc32(study.name.encode()), repeat])
    try:
        return {**study.trial(rng), REFUSED: 0}
    except DataError:
        return {REFUSED: 1}


def simulate(study, options):
    repeats = range(options.repeats or study.repeats)
    trials = Parallel(options.jobs)(delayed(run_trial)(study, options.seed, i) for i in repeats)
    return pd.DataFrame(trials, dtype=float)


def outcomes(file, study, options):
    """A row for each repeat and a column for each rate, from `--keep` if it is there."""
    if options.keep is None:
        return simulate(study, options)
    words = re.sub(r"[^\w.]+", "-", study.name)
    run = f"{zlib.crc32(study.name.encode()):x}-{options.seed}-{options.repeats or study.repeats}"
    path = options.keep / file / f"{words}-{run}.csv"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        simulate(study, options).to_csv(path, index=False)
    return pd.read_csv(path)


def lines(file, module, options):
    found = {
        study.name: rates(study, outcomes(file, study, options))
        for study in module.STUDIES
        if options.word in study.name
    }
    yield from titled(file, tables(found))
    yield tally(Counter(rate.verdict for study in found.values() for rate in study.values()))


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--repeats", type=int, help="in place of each study's own number")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--keep", type=Path, help="a folder that keeps finished studies, to resume")
    options = parsed(parser)
    with threadpool_limits(1):
        for file, module in modules("benchmarks.cases", options.only).items():
            publish(lines(file, module, options), f"cases-{file}", write=options.write)
