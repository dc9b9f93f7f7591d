"""From a study's repeats to judged rates, and from those to tables."""

import math
from dataclasses import dataclass
from itertools import groupby

from benchmarks.harness import table

HOLDS = {"coverage": (0.92, 0.99), "size": (0.0, 0.08)}
REFUSED = "refused"
MOST_COLUMNS = 7
MARKS = {"holds": "{}", "too wide": "{} ↑", "fails": "**{}** ✗", "": "*{}*"}


@dataclass(frozen=True)
class Rate:
    value: float
    error: float
    verdict: str  # a key of MARKS

    def __str__(self):
        rough = self.verdict and self.error >= 0.015
        return MARKS[self.verdict].format(
            f"{self.value:.3f}" + (f" ± {self.error:.2f}" if rough else "")
        )


def judge(outcomes, kind):
    """The mean of `outcomes`, and whether it is within two standard errors of holding."""
    value, error = outcomes.mean(), outcomes.sem()
    if kind not in HOLDS:
        return Rate(value, error, "")
    low, high = HOLDS[kind]
    limit = min(max(value, low), high)
    # No miss in a few repeats has a sample variance of zero, and proves little.
    binary = outcomes.isin([0, 1]).all()
    slack = math.sqrt(limit * (1 - limit) / len(outcomes)) if binary else error
    if abs(value - limit) <= 2 * slack:
        return Rate(value, error, "holds")
    return Rate(value, error, "too wide" if kind == "coverage" and value > high else "fails")


def rates(study, outcomes):
    kinds = study.kinds or {}
    return {
        name: judge(
            column.dropna(),
            "" if name == REFUSED or name.startswith("peer:") else kinds.get(name, study.kind),
        )
        for name, column in outcomes.items()
        if name != REFUSED or column.any()
    }


def tables(studies):
    """One table for each run of studies that begin with the same interval or test."""
    runs = groupby(studies.items(), key=lambda study: next(iter(study[1])))
    for number, (_, run) in enumerate(runs):
        if number:
            yield ""
        yield from one_table(dict(run))


def one_table(studies):
    names = list(dict.fromkeys(name for found in studies.values() for name in found))
    if len(names) <= max(MOST_COLUMNS, len(studies)):
        rows = [[truth, *(found.get(n, "") for n in names)] for truth, found in studies.items()]
        return table(["Truth", *names], rows)
    rows = [[name, *(found.get(name, "") for found in studies.values())] for name in names]
    return table(["", *studies], rows)


def tally(verdicts):
    return (
        f"Of the judged rates, {verdicts['holds']:,} hold, {verdicts['too wide']} are too wide "
        f"and {verdicts['fails']} cover too little or reject too often."
    )
