"""Each main job beside its peers, in one run: time and error, and their ratios to ours."""

import sys

from benchmarks.harness import duration, hardware, modules, print_table

HEADER = ["Job", "Method", "Time", "Time ÷ ours", "Error", "Error ÷ ours", "Note"]


def ratio(theirs, ours):
    return f"{theirs / ours:,.{1 if theirs > 3 * ours else 2}f}" if theirs and ours else ""


def cells(rows):
    first = {}
    for row in rows:
        ours = first.setdefault(row.job, row)
        error = "" if row.error is None else f"{row.error:.4g}"
        if row is ours:
            yield row.job, row.method, duration(row.seconds), "", error, "", row.note
        else:
            slower, worse = ratio(row.seconds, ours.seconds), ratio(row.error, ours.error)
            yield "", row.method, duration(row.seconds), slower, error, worse, row.note


if __name__ == "__main__":
    print(hardware())
    for name, module in modules("benchmarks.peers", *sys.argv[1:]).items():
        print_table(name.capitalize(), HEADER, cells(module.compare()))
