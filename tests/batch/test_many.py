import os

import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client
from numpy.testing import assert_array_equal

import resolvent as rv
from resolvent.batch import runners
from resolvent.core.plotting import offscreen

KEYS = ["a", "A", "b/..", "flat"]
OPTIONS = {"statistic": "mean", "n_resamples": 199, "rng": 1}


def mean_interval(series, **options):
    if series["x"].nunique() == 1:
        raise rv.DataError("It is constant.")
    return rv.stats.bootstrap(series, **options)


@pytest.fixture(scope="module")
def frame():
    """Interleaved series with no time column, so that the order of the rows matters."""
    values = np.random.default_rng(0).normal(size=(60, len(KEYS))).cumsum(axis=0)
    values[:, -1] = 1
    return pd.DataFrame({"key": KEYS * 60, "x": values.ravel()})


@pytest.fixture(scope="module")
def client():
    with runners.local_cluster(2) as cluster, Client(cluster) as client:
        yield client


def assert_same_as_direct_calls(fits, frame):
    assert list(fits) == sorted(KEYS[:-1])
    assert fits.failures == {"flat": "It is constant."}
    for key, fit in fits.items():
        direct = mean_interval(frame.loc[frame.key == key, ["x"]], **OPTIONS)
        assert_array_equal(fit.replicates, direct.replicates)


@pytest.mark.parametrize("form", ["pandas", "indexed", "polars", "file", "hive"])
def test_every_form_of_table_gives_the_direct_results(frame, form, tmp_path):
    frame.to_parquet(tmp_path / "file", row_group_size=50)
    frame.to_parquet(tmp_path / "hive", partition_cols=["key"])
    tables = {"pandas": frame, "indexed": frame.set_index("key"), "polars": pl.from_pandas(frame)}
    fits = rv.fit_many(mean_interval, tables.get(form, tmp_path / form), by="key", **OPTIONS)
    assert_same_as_direct_calls(fits, frame)


def test_other_processes_give_the_direct_results(frame, monkeypatch):
    monkeypatch.setattr(runners, "_WORTH_STARTING_WORKERS", 0)
    assert_same_as_direct_calls(rv.fit_many(mean_interval, frame, by="key", **OPTIONS), frame)
    processes = rv.fit_many(lambda series: os.getpid(), frame, by="key")
    assert len(set(processes.values())) > 1 or os.cpu_count() == 1


@pytest.mark.xdist_group("cluster")
@pytest.mark.parametrize("form", ["pandas", "parquet", "dask"])
def test_a_cluster_gives_the_direct_results(frame, form, client, tmp_path):
    frame.to_parquet(tmp_path / "parquet")
    tables = {"pandas": frame, "dask": dd.from_pandas(frame, npartitions=3)}
    table = tables.get(form, tmp_path / form)
    fits = rv.fit_many(mean_interval, table, by="key", client=client, **OPTIONS)
    assert_same_as_direct_calls(fits, frame)


@pytest.mark.xdist_group("cluster")
def test_a_worker_that_dies_loses_nothing(frame, client, tmp_path):
    def die_once(series, **options):
        if series["x"].nunique() == 1 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return mean_interval(series, **options)

    fits = rv.fit_many(die_once, frame, by="key", client=client.scheduler.address, **OPTIONS)
    assert (tmp_path / "died").exists()
    assert_same_as_direct_calls(fits, frame)


calls = []


def counted_interval(series, **options):
    calls.append(len(series))
    if len(calls) == 3:
        raise KeyboardInterrupt
    return rv.stats.bootstrap(series, **options)


def test_a_second_run_fits_only_what_is_missing_or_changed(frame, tmp_path, monkeypatch):
    def fits_made(table, **options):
        before = len(calls)
        fits = rv.fit_many(counted_interval, table, by="key", folder=tmp_path, **OPTIONS | options)
        assert len(fits) == len(KEYS) == len(list(tmp_path.glob("*.*.npz")))
        return len(calls) - before

    monkeypatch.setattr(runners, "_WORTH_STARTING_WORKERS", np.inf)
    (tmp_path / "mine.npz").touch()
    with pytest.raises(KeyboardInterrupt):
        fits_made(frame)
    assert fits_made(frame) == 2
    assert fits_made(frame) == 0
    assert fits_made(frame.assign(x=frame.x.mask(frame.index == 0, 9.0))) == 1
    assert fits_made(frame, rng=2) == 4
    assert (tmp_path / "mine.npz").exists()


def test_a_batch_has_a_table_a_summary_and_a_page(frame, tmp_path):
    fits = rv.fit_many(mean_interval, frame, by="key", **OPTIONS)
    assert fits.to_frame().set_index("key").loc["A", "value"] == fits["A"].value
    assert "3 of 4 series" in fits.summary()
    fits.report(tmp_path / "page.html")
    assert "flat failed: It is constant." in (tmp_path / "page.html").read_text(encoding="utf-8")
    with pytest.raises(KeyError, match="constant"):
        fits["flat"]


def test_mistakes_in_the_call_are_not_failures_of_series(frame, tmp_path):
    with pytest.raises(TypeError, match="colour"):
        rv.fit_many(rv.stats.bootstrap, frame, by="key", colour=1)
    with pytest.raises(rv.DataError, match="no column 'meter'"):
        rv.fit_many(len, frame, by="meter")
    with pytest.raises(rv.DataError, match="no value in 'key'"):
        rv.fit_many(len, frame.assign(key=frame.key.shift()), by="key")
    with pytest.raises(rv.DataError, match="as Parquet"):
        rv.fit_many(len, tmp_path / "absent", by="key")


def test_tables_made_in_other_processes_keep_their_order(frame, tmp_path, monkeypatch):
    fits = rv.fit_many(
        mean_interval,
        pd.concat([frame, frame.assign(key=frame.key + "2")]),
        by="key",
        folder=tmp_path,
        **OPTIONS,
    )
    here = fits.to_frame()
    monkeypatch.setattr(runners, "_WORTH_STARTING_WORKERS", 0)
    pd.testing.assert_frame_equal(fits.to_frame(), here)
    assert here["value"].tolist() == [fit.value for fit in fits.values()]


def test_a_series_whose_check_fails_is_named_and_each_is_drawn():
    noise = np.random.default_rng(1).normal(size=300)
    table = pd.DataFrame({"steady": noise, "rising": noise + np.linspace(0, 9, 300)}).melt()
    fits = rv.fit_many(rv.stats.bootstrap, table, by="variable", **OPTIONS)
    cautions = fits.overview().set_index("variable")["cautions"]
    assert (cautions["steady"], "no trend" in cautions["rising"]) == ("", True)
    assert "rising: Failed checks" in fits.summary()
    with offscreen():
        (ax,) = fits.plot().axes
    assert_array_equal(ax.lines[0].get_xdata(), [fit.value for fit in fits.values()])


@pytest.mark.skipif(joblib.cpu_count() == 1, reason="one core runs no workers")
def test_a_local_worker_that_dies_costs_only_its_part(tmp_path, monkeypatch):
    def fragile(series):
        (number,) = series["x"]
        if number == 3 or (number == 5 and not (tmp_path / "died").exists()):
            (tmp_path / ("died" if number == 5 else "always")).touch()
            os._exit(1)
        return number

    monkeypatch.setattr(runners, "_WORTH_STARTING_WORKERS", 0)
    fits = rv.fit_many(fragile, pd.DataFrame({"key": range(8), "x": range(8)}), by="key")
    assert dict(fits) == {key: key for key in range(8) if key != 3}
    assert "died" in fits.failures[3]
    assert (tmp_path / "died").exists()
