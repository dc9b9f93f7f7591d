"""Whatever holds a long table, each series reaches the function as in a direct call."""

import datetime
import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

import resolvent as rv
from resolvent.batch import runners

KEYS = [
    ["1.1", "1.10", "007", "07", "1E3", "1000", "NA", "yes", "a/b=c", "é 1%41", "A", "a"],
    ["007", "07", "7", "01001"],
    [-1, 0, 7, 2**53, 2**53 + 1],
    [0.5, 1.1, 12345678901.0, 12345678902.0],
    [False, True],
    [datetime.date(2024, 1, 1), datetime.date(2024, 1, 2), datetime.date(1999, 12, 31)],
]
ZONES = [None, "UTC", "Europe/Paris", "Asia/Kolkata"]
TYPES = ["int16", "int64", "float32", "float64"]


@pytest.fixture(autouse=True)
def _in_this_process(monkeypatch):
    monkeypatch.setattr(runners, "_WORTH_STARTING_WORKERS", np.inf)


def same(series):
    return series


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_series(rng, time, zone, kind):
    count = int(rng.integers(3, 30))
    frame = pd.DataFrame({"x": (100 * rng.normal(size=count)).astype(kind)})
    step = int(pick(rng, [1, 20]))
    dates = pd.date_range("2024-10-26", periods=count, freq=f"{step}h", tz=zone, name="time")
    match time:
        case "years":
            return frame.set_axis(pd.RangeIndex(1900, 1900 + step * count, step, name="year"))
        case "dates":
            return frame.set_axis(dates)
        case "months":
            return frame.set_axis(pd.period_range("2020-01", periods=count, freq="M", name="time"))
        case "column":
            return frame.assign(time=dates)
    return frame


def interleaved(rng, series):
    long = pd.concat([one.assign(id=key) for key, one in series.items()])
    owners = np.repeat(np.arange(len(series)), [len(one) for one in series.values()])
    long = long.iloc[rng.permutation(owners).argsort(kind="stable").argsort()]
    return long if long.index.name else long.reset_index(drop=True)


def write_each_series(rng, series, path):
    """Each series in files of its own, a few rows to a group."""
    for number, (key, one) in enumerate(series.items()):
        for half, rows in enumerate([one[:2], one[2:]] if rng.random() < 0.5 else [one]):
            rows.assign(id=key).to_parquet(path / f"{number}-{half}.parquet", row_group_size=4)
    (path / "readme.txt").write_text("Made by hand.")
    (path / "_SUCCESS").touch()


def polars(long):
    return pl.from_pandas(long)


def dask_frame(long):
    parts = [long.iloc[rows] for rows in np.array_split(np.arange(len(long)), 12)]
    return dd.from_map(same, parts, meta=long[:0])


WRITERS = {
    "pandas": lambda long, _: long,
    "pandas, keyed": lambda long, _: long.set_index("id", append=long.index.name is not None),
    "pandas, categories": lambda long, _: long.astype({"id": "category"}),
    "pandas file": lambda long, path: long.to_parquet(path / "all", row_group_size=7),
    "pandas partitions": lambda long, path: long.to_parquet(
        path, partition_cols=["id"], use_threads=False
    ),
    "polars": lambda long, _: polars(long),
    "polars file": lambda long, path: polars(long).write_parquet(path / "all.parquet"),
    "polars partitions": lambda long, path: polars(long).write_parquet(path, partition_by="id"),
    "arrow": lambda long, _: polars(long).to_arrow(),
    "arrow partitions": lambda long, path: pq.write_to_dataset(
        polars(long).to_arrow(), path, ["id"], use_threads=False
    ),
    "dask": lambda long, _: dask_frame(long),
    "dask parts": lambda long, path: dask_frame(long).to_parquet(path, write_metadata_file=True),
    "dask partitions": lambda long, path: dask_frame(long).to_parquet(path, partition_on=["id"]),
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("writer", [*WRITERS, "own files"])
def test_a_batch_equals_a_loop_of_direct_calls(writer, seed, tmp_path):
    rng = np.random.default_rng([seed, *writer.encode()])
    # Dask's frames turn dates into text, and it writes a / in a key as one more folder.
    keys = pick(rng, KEYS[1:-1] if writer.startswith("dask") else KEYS)
    has_index = not writer.startswith(("polars", "arrow"))
    time = pick(rng, ["none", "column", *["years", "dates", "months"] * has_index])
    form = pick(rng, ZONES), pick(rng, TYPES)
    if writer == "own files":
        series = {key: random_series(rng, time, pick(rng, ZONES), pick(rng, TYPES)) for key in keys}
        table = write_each_series(rng, series, tmp_path)
    else:
        series = {key: random_series(rng, time, *form) for key in keys}
        table = WRITERS[writer](interleaved(rng, series), tmp_path)

    fits = rv.fit_many(same, tmp_path if table is None else table, by="id")
    if writer in ("arrow partitions", "dask partitions"):  # these record no type for a key
        spell = str if writer.startswith("dask") else lambda k: pa.scalar(k).cast("utf8").as_py()
        series = {spell(key): one for key, one in series.items()}
    assert {(type(key), key) for key in fits} == {(type(key), key) for key in series}
    for key, direct in series.items():
        assert_frame_equal(fits[key], direct, check_freq=False, check_exact=True)


def test_each_file_keeps_its_own_years(tmp_path):
    values = rv.datasets.us_macro()["interest"].to_numpy()
    direct = {}
    for step in (1, 20):
        years = pd.RangeIndex(0, step * len(values), step, name="year")
        frame = pd.DataFrame({"x": values}, years)
        frame.assign(id=step).to_parquet(tmp_path / f"{step}.parquet")
        direct[step] = rv.fit_diffusion(frame, family="ou")
    fits = rv.fit_many(rv.fit_diffusion, tmp_path, by="id", family="ou")
    for step, fit in direct.items():
        assert_frame_equal(fits[step].overview(), fit.overview())


def test_a_series_in_files_that_differ_loses_no_digit_and_no_moment(tmp_path):
    times = pd.date_range("2024-01-01", periods=8, freq="h", tz="Europe/Paris", name="time")
    whole = pd.DataFrame({"x": [1, 2, 0.5, 0.25, 0.1, 1 / 3, np.nan, np.nan], "id": "7"}, times)
    files = [
        whole[:2].astype({"x": "int8"}),
        whole[2:4].astype({"x": "float32", "id": int}).tz_convert("UTC"),
        whole[4:6].tz_convert("Asia/Tokyo").reset_index()[["id", "x", "time"]],
        whole[6:].assign(x=None).rename(columns={"id": "ID"}),
        whole[:0].drop(columns="id"),
    ]
    for number, file in enumerate(files):
        file.to_parquet(tmp_path / f"{number}.parquet")
    fits = rv.fit_many(same, tmp_path, by="id")
    assert list(fits) == ["7"]
    assert_frame_equal(fits["7"], whole[["x"]], check_freq=False, check_exact=True)


@pytest.mark.parametrize("name", ["part.{}.parquet", "{:08x}.parquet", "day={}/0.parquet"])
def test_parts_are_read_in_their_order(name, tmp_path):
    for number in range(20):
        (file := tmp_path / name.format(number)).parent.mkdir(exist_ok=True)
        pd.DataFrame({"id": ["a"], "x": [number]}).to_parquet(file)
    assert rv.fit_many(same, tmp_path, by="id")["a"]["x"].tolist() == list(range(20))


def test_a_damaged_part_is_named_and_not_skipped(tmp_path):
    for name in ("whole", "cut"):
        pd.DataFrame({"id": ["a"], "x": [1]}).to_parquet(tmp_path / name)
    (tmp_path / "cut").write_bytes((tmp_path / "cut").read_bytes()[:-9])
    with pytest.raises(rv.DataError, match="cut as Parquet"):
        rv.fit_many(same, tmp_path, by="id")


def test_a_fit_of_a_file_keeps_what_a_saved_one_does_not(tmp_path):
    years = rv.datasets.sea_temperatures()
    years.assign(id="a").to_parquet(tmp_path / "all")
    fits = rv.fit_many(lambda rows: rv.fit_curves(rows).ahead(3), tmp_path / "all", by="id")
    assert fits["a"].steps == 3


def test_keys_that_look_alike_stay_apart_in_every_answer():
    for keys in ([12345678901.0, 12345678902.0], [1, "1"], [(1, "a"), (1, "b")]):
        frame = pd.DataFrame({"id": pd.Series(keys, dtype=object).repeat([1, 2]), "x": 0})
        fits = rv.fit_many(len, frame, by="id")
        assert fits.to_frame().to_numpy().tolist() == [[keys[0], 1], [keys[1], 2]]
        assert sorted(fits.results()["fits"].values()) == [1, 2]
        (table,) = fits.summary().tables.values()
        assert len({row[0] for row in table}) == 3


def test_a_dask_frame_runs_in_a_script_with_no_guard(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import dask.dataframe as dd, resolvent as rv\n"
        "rates = dd.from_pandas(rv.datasets.us_macro().melt(), npartitions=3)\n"
        "print(dict(rv.fit_many(len, rates, by='variable')))\n"
    )
    run = subprocess.run([sys.executable, script], capture_output=True, text=True)
    count = len(rv.datasets.us_macro())
    counts = dict.fromkeys(["inflation", "interest", "unemployment"], count)
    assert (run.stdout, run.stderr) == (f"{counts}\n", "")
