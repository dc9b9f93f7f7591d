"""Time and peak memory of every public feature, at three sizes, beside its floor."""

import tracemalloc

from benchmarks.harness import (
    Process,
    best_time,
    command_line,
    duration,
    hardware,
    modules,
    parsed,
    publish,
    table,
    titled,
)
from resolvent.core.threads import one_blas_thread

HEADER = ["Feature", "Sizes", "Time", "Peak MB", "Floor", "Time ÷ floor"]
BUDGET = 0.1


def peak_megabytes(call):
    if isinstance(call, Process):
        return call.peak_bytes() / 1e6
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def least_time(floor):
    """On one BLAS thread or, if it is long enough to gain, on all: small work is slower on all."""
    with one_blas_thread():
        seconds = best_time(floor, budget=BUDGET / 4)
    if seconds < BUDGET / 2 or isinstance(floor, Process):
        return seconds
    return min(seconds, best_time(floor, budget=0))


def cells(feature):
    times, peaks, ratios = [], [], []
    for size in feature.sizes:
        call = feature.prepare(size)
        seconds = best_time(call, budget=BUDGET)
        times.append(duration(seconds))
        peaks.append(f"{peak_megabytes(call):,.1f}")
        ratios.append(f"{seconds / least_time(feature.floor(size)):,.1f}")
    sizes = [f"{size:,}" for size in feature.sizes]
    return (
        feature.name,
        *map(" · ".join, (sizes, times, peaks)),
        feature.floor_name,
        " · ".join(ratios),
    )


def lines(name, module, word):
    rows = (cells(feature) for feature in module.FEATURES if word in feature.name)
    yield from titled(name, table(HEADER, rows))
    yield hardware()


if __name__ == "__main__":
    options = parsed(command_line(__doc__))
    for name, module in modules("benchmarks.features", options.only).items():
        publish(lines(name, module, options.word), f"features-{name}", write=options.write)
