"""`resolvent curves --update` gives the fit of all the rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import resolvent as rv

TRANSFORMS = ["", "log", "log1p", "negative-log", "sqrt", "difference", "log difference"]
LAYOUTS = ["dated", "zoned", "covariate", "segments", "wide", "untimed", "untimed wide"]
DAYS, POINTS = 36, 6


def record(rng, layout="dated"):
    """The rows, and the options that fit them."""
    times = pd.date_range("2024-10-01", periods=DAYS * POINTS, freq="4h", name="time")
    if layout == "zoned":  # hours, of which one comes twice
        times = pd.date_range("2024-09-25", periods=DAYS * 24, freq="h", tz="Europe/Paris")
    values = 20 + np.sin(np.arange(len(times))) + rng.normal(size=len(times)).round(3)
    frame = pd.DataFrame({"demand": values.round(3)}, times.rename("time"))
    wide = pd.DataFrame(frame.to_numpy().reshape(-1, POINTS)).add_prefix("h")
    match layout:
        case "zoned":
            return frame, "--timezone Europe/Paris"
        case "covariate":
            ahead = frame["demand"].mask(times >= times[-POINTS])
            return frame.assign(demand=ahead, heat=rng.normal(size=len(times))), "--exog heat"
        case "segments":
            return frame.assign(run=np.where(times.month == 10, "01", "1")), "--segments run"
        case "wide":
            return wide.set_axis(times[::POINTS]), ""
        case "untimed":
            return frame.reset_index(drop=True), f"--period {POINTS}"
        case "untimed wide":
            return wide, ""
    return frame, ""


def forecast(shell, line, frame):
    results = shell.json(line, frame)["results"]
    return results["forecast"], results["curves"]


@pytest.mark.parametrize("seed", range(len(TRANSFORMS) * 2))
def test_updates_with_revisions_and_gaps_equal_one_fit(shell, seed):
    rng = np.random.default_rng(seed)
    layout = LAYOUTS[(seed + 3 * (seed // len(TRANSFORMS))) % len(LAYOUTS)]
    rows, options = record(rng, layout)
    options += "".join(f" --transform {one}" for one in TRANSFORMS[seed % len(TRANSFORMS)].split())
    count, timed = len(rows), not layout.startswith("untimed")
    first = int(0.75 * count)
    cuts = [first, *np.sort(rng.choice(np.arange(first + 1, count), 3, replace=False)), count]
    files = [np.arange(start, stop) for start, stop in zip([0, *cuts], cuts, strict=False)]
    wrong = lost = late = np.zeros(0, dtype=int)
    if timed:
        wrong, lost, late = rng.choice(np.arange(2, cuts[-2]), (3, 2), replace=False)
    early = rows.copy()
    early.iloc[wrong, 0] += 1
    *before, last = [np.setdiff1d(one, [*lost, *late]) for one in files]

    shell.text(f"curves data.csv --save fit {options}", early.iloc[before[0]])
    for one in filter(len, before[1:]):
        shell.text("curves data.csv --update fit --save fit", early.iloc[one])
    corrected = rows.iloc[np.sort([*last, *wrong, *late])]
    answer = shell.json("curves data.csv --update fit --save fit", corrected)
    whole = shell.json(f"curves data.csv {options}", rows.drop(rows.index[lost]))
    assert answer["results"] == whole["results"] == shell.json("show fit")["results"]
    assert answer["input"]["revised"] == rows.iloc[wrong, 0].count()


@pytest.fixture
def rows():
    return record(np.random.default_rng(0))[0]


@pytest.mark.parametrize("saver", ["command", "library", "batch", "columns"])
def test_only_the_same_series_is_taken_and_revisions_are_counted(shell, rows, saver):
    if saver == "library":
        rv.fit_curves(np.log(rows)).save("fit")
    else:
        by = {"command": "", "batch": "--by id", "columns": "--by column"}[saver]
        shell.text(f"curves data.csv --transform log --save fit {by}", rows.assign(id="a"))
    (fit,) = Path("fit").iterdir() if Path("fit").is_dir() else [Path("fit")]
    line = f"curves data.csv --update {fit} --save {fit}" + " --transform log" * (
        saver == "library"
    )
    before = fit.read_bytes()
    message = shell.refusal(line, rows.rename(columns={"demand": "price"}))
    assert "of 'demand', but the file has 'price'" in message
    assert fit.read_bytes() == before

    assert "revised 0 rows" in shell.text(line, rows[-9:].rename(columns=str.upper))
    rows.iloc[-8:-5] += 1
    assert "revised 3 rows" in shell.text(line, rows[-9:])
    np.testing.assert_allclose(rv.load(fit).operator, rv.fit_curves(np.log(rows)).operator)


def test_a_long_table_of_points_is_checked_by_its_values_name(shell, rows):
    long = rows.assign(hour=rows.index.hour).set_axis(rows.index.normalize())
    shell.text("curves data.csv --save fit", long[:-24])
    other = long.rename(columns={"demand": "price"})
    assert "'price'" in shell.refusal("curves data.csv --update fit", other)
    updated = forecast(shell, "curves data.csv --update fit", long[-24:])
    assert updated == forecast(shell, "curves data.csv", long)


def test_an_update_reads_its_file_with_the_saved_options(shell, rows):
    rows.iloc[[50, -3]] = 17
    shell.text("curves data.csv --missing 17 --save fit", rows[:-12])
    updated = forecast(shell, "curves data.csv --update fit", rows[-12:])
    assert updated == forecast(shell, "curves data.csv --missing 17", rows)


def test_a_fit_of_differences_from_a_batch_loses_no_value(shell, rows):
    shell.text("curves data.csv --by column --transform difference --save fits", rows[:-6])
    updated = forecast(shell, f"curves data.csv --update {next(Path('fits').iterdir())}", rows[-6:])
    assert updated == forecast(shell, "curves data.csv --transform difference", rows)


def test_a_fit_saved_without_its_rows_says_so_and_joins_later_updates(shell, rows):
    rv.fit_curves(rows[:-12].diff()).save("fit")
    line = "curves data.csv --update fit --save fit"
    assert "without its rows" in shell.text(f"{line} --transform difference", rows[-13:-6])
    shell.text(line, rows[-6:])
    whole = rv.fit_curves(rows.diff())
    np.testing.assert_allclose(rv.load("fit").forecast().upper, whole.forecast().upper)


@pytest.mark.parametrize("wild", [65535, -4321])
@pytest.mark.parametrize("transform", ["log", "difference"])
def test_a_wild_cell_is_left_out_before_a_transform(shell, rows, transform, wild):
    line = f"curves data.csv --transform {transform}"
    shell.text(f"{line} --save fit", rows[:-12])
    rows.iloc[-9] = np.nan
    without = forecast(shell, line, rows)
    rows.iloc[-9] = wild
    for command, file in [(line, rows), ("curves data.csv --update fit", rows[-12:])]:
        assert forecast(shell, command, file) == without
        assert str(wild) in shell.text(command)
    assert str(wild) in shell.text(f"{line} --by id", rows.assign(id="a"))
