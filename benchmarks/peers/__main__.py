"""Each main job beside its peers, in one run: time and error, and their ratios to ours."""

from benchmarks.harness import (
    command_line,
    duration,
    hardware,
    modules,
    parsed,
    publish,
    table,
    titled,
)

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


def lines(name, module):
    yield from titled(name, table(HEADER, cells(module.compare())))
    yield hardware()


if __name__ == "__main__":
    options = parsed(command_line(__doc__))
    for name, module in modules("benchmarks.peers", options.only).items():
        publish(lines(name, module), f"peers-{name}", write=options.write)
