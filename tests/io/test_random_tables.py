"""A random table, written in a random way, reads back the same or is refused with its cause."""

import csv
import io
import re

import numpy as np
import pandas as pd

import resolvent as rv

ABOVE = [
    *("Monthly report", "Station 4711, Graz; 366 m", "Exported 2021-03-01 10:15", "2021", ""),
    *("Latitude{s}47.07", "Rows{s}120", "Start{s}2020-01-01", "47.07{s}15.44", "-" * 30),
    *("# a comment, with 3 numbers: 1, 2", "T = temperature (0.1 degrees; -1 for <0.05)"),
    *("1) Values from 1990 on are estimates", 'The "old" gauge, 5" wide', "Unit{s}mm{s}{s}"),
]
BELOW = [
    *("", "Source: the agency, 2021", "Total{s}1{s}2", "End of report{s}{s}962", "(c) 2024"),
    *("* provisional", "1) Since 1950", "2020 figures are provisional", "# 120 rows"),
    "\nAnnual\nYear{s}Mean\n1990{s}1\n1991{s}2",
]
TIMES = {
    "D": ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%Y%m%d", "%d-%b-%Y", "%B %d, %Y"],
    "h": ["%Y-%m-%dT%H:%M", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%Y%m%d%H", "%Y%m%d:%H%M"],
    "MS": ["%Y-%m", "%YM%m", "%b %Y", "%Y%m", "%m/%Y", "%Y-%m-%d"],
    "YS": ["%Y"],
}
PARTS = {"D": 3, "h": 4, "MS": 2, "YS": 1}
NAMES = ["Flow", "Level (m)", "T2", "x", "Débit", "NO", "Rain, total", "Sensor 1", "m"]
CAUSES = "--decimal|--day-first"


def random_file(rng):
    def pick(items):
        return items[rng.integers(len(items))]

    rows, width, step = pick([14, 30, 150]), rng.integers(1, 5), pick(list(TIMES))
    separator, digits = pick(",;\t| "), rng.integers(0, 5)
    times = pd.date_range(f"{rng.integers(1900, 1960)}-01-01", periods=rows, freq=step)
    times = times + pd.DateOffset(years=60)
    values = (rng.normal(size=(rows, width)) * 10.0 ** rng.integers(0, 5, width)).round(digits)
    values[np.isin(np.abs(values), [9, 9.9, 9.99, 9.999, 99, 99.9, 99.99, 999, 9999])] = 1
    values[rng.random(values.shape) < pick([0, 0.1])] = np.nan
    style, marks = pick(["", "", ","]), str.maketrans(".,", pick([".,", ".,", ",."]))
    gap, flag = pick(["NA", "-", "n/a", ".", "" if separator != " " else "NaN"]), pick(["", "*"])

    def spell(x):
        text = f"{x:{style}.{digits}f}".translate(marks) + flag * (rng.random() < 0.1)
        return gap if np.isnan(x) else text

    names = list(rng.choice(NAMES, width, replace=False))
    stamps = {pick(["Date", "Date", "timestamp"]): times.strftime(pick(TIMES[step]))}
    if rng.random() < 0.25:
        parts = ["year", "month", "day", "hour"][: PARTS[step]]
        stamps = {part: getattr(times, part).astype(str) for part in parts}
    body = [[*when, *map(spell, row)] for *when, row in zip(*stamps.values(), values, strict=True)]
    heading = [[*stamps, *names]] + [["-"] * len(stamps) + ["[kg]"] * width] * pick([0, 0, 1])
    writer = csv.writer(table := io.StringIO(), delimiter=separator, quoting=pick([0, 0, 1]))
    writer.writerows(heading + body[:: pick([1, 1, -1])])
    above, below = (
        "".join(f"{line}\n" for line in rng.choice(lines, pick([0, 1, 4]), replace=False))
        for lines in (ABOVE, BELOW)
    )
    text = above + table.getvalue() + below
    doubtful = (digits, style) in [(3, ""), (3, ","), (0, ",")] and np.nanmax(np.abs(values)) >= 1
    decimal = ".".translate(marks) if doubtful else None
    return text.replace("{s}", separator), pd.DataFrame(values, times, names), decimal


def check(read, seed):
    """Whether it was read. Only where 1,234 could be either is the decimal mark given."""
    text, truth, decimal = random_file(np.random.default_rng(seed))
    try:
        frame = read(text, decimal=decimal)
    except rv.DataError as error:
        if not re.search(CAUSES, str(error)):
            raise
        return False
    times = frame.index.to_timestamp() if isinstance(frame.index, pd.PeriodIndex) else frame.index
    assert list(frame) == list(truth)
    assert list(times) == list(truth.index)
    np.testing.assert_array_equal(frame.to_numpy(dtype=float), truth)
    return True


def test_random_tables(read):
    assert np.mean([check(read, seed) for seed in range(5000, 5200)]) > 0.95
