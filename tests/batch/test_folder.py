"""What a folder of fits keeps, refits and removes."""

import numpy as np
import pandas as pd
import pytest

import resolvent as rv
from resolvent.batch import runners

TABLE = pd.DataFrame({"id": ["a", "b"] * 60, "x": np.random.default_rng(0).normal(size=120)})


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(table=TABLE, function=rv.stats.bootstrap, by="id", **options):
        options = {"statistic": "mean", "n_resamples": 99, "rng": 0} | options
        return rv.fit_many(function, table, by=by, folder=tmp_path, **options)

    monkeypatch.setattr(runners, "_WORTH_STARTING_WORKERS", np.inf)
    return run


def files(folder):
    return {file: file.stat().st_mtime_ns for file in folder.iterdir()}


@pytest.mark.parametrize(
    "other",
    [
        {"function": lambda rows, **options: rv.stats.bootstrap(-rows, **options)},
        {"statistic": "median"},
        {"table": TABLE.rename(columns={"x": "y"})},
        {"table": TABLE.rename(columns={"id": "shop"})[::-1], "by": "shop"},
    ],
)
def test_another_analysis_leaves_the_fits_alone(run, other, tmp_path):
    first, before = run(), files(tmp_path)
    run(**other)
    assert len(files(tmp_path)) == 4
    assert first["a"].value == pytest.approx(TABLE["x"][::2].mean())
    run()
    assert before.items() < files(tmp_path).items()


def test_a_run_in_progress_shares_its_folder_only_with_other_analyses(run, tmp_path, monkeypatch):
    def meanwhile(*arguments, **options):
        monkeypatch.setattr("resolvent.batch.many.run_tasks", runners.run_tasks)
        assert len(run(statistic="median")) == 2
        with pytest.raises(rv.DataError, match="Another run"):
            run(TABLE[2:])
        return runners.run_tasks(*arguments, **options)

    monkeypatch.setattr("resolvent.batch.many.run_tasks", meanwhile)
    assert len(run()) == 2
    assert len(files(tmp_path)) == 4


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-40],
        lambda content: content[:400] + bytes(200) + content[600:],
    ],
)
def test_a_damaged_file_is_refitted(run, damage, tmp_path):
    whole, (damaged, sound) = run().to_frame(), sorted(tmp_path.iterdir())
    written = files(tmp_path)[sound]
    damaged.write_bytes(damage(damaged.read_bytes()))
    with pytest.raises(rv.DataError):
        rv.load(damaged)
    pd.testing.assert_frame_equal(run().to_frame(), whole)
    assert files(tmp_path)[sound] == written


def test_the_fit_of_a_series_that_now_fails_is_removed(run, tmp_path):
    run()
    assert list(run(TABLE.assign(x=TABLE["x"].mask(TABLE["id"] == "a"))).failures) == ["a"]
    assert [file.name[0] for file in tmp_path.iterdir()] == ["b"]


def test_a_file_that_names_no_analysis_is_used_and_never_removed(run, tmp_path):
    """The first release saved such files."""
    run()
    for file in tmp_path.iterdir():
        rv.load(file).save(file)
    before = files(tmp_path)
    run()
    assert files(tmp_path) == before
    run(TABLE[2:])
    assert before.items() < files(tmp_path).items()
