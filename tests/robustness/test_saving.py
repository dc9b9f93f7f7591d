"""Saving and loading is the identity, and what is not a saved fit is refused."""

import json

import numpy as np
import pandas as pd
import pytest

import resolvent as rv
from resolvent.core.plain import as_plain
from tests.robustness.jobs import JOBS

INDEXES = {
    "rows": lambda count: pd.RangeIndex(count),
    "quarters": lambda count: pd.period_range("1900Q1", periods=count, freq="Q"),
    "zoned days": lambda count: pd.date_range("2020", periods=count, tz="Europe/Paris"),
}


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_a_loaded_fit_gives_the_same_answers(job, index, tmp_path):
    frame = job.frame(job.data()).set_axis(INDEXES[index](job.shape[0]))
    frame.iloc[30, 0] = np.nan
    fit = job.fit(frame)
    fit.save(tmp_path / "fit")
    loaded = rv.load(tmp_path / "fit")
    assert type(loaded) is type(fit)
    assert as_plain(loaded.results()) == as_plain(fit.results())
    assert loaded.summary() == fit.summary()
    pd.testing.assert_frame_equal(loaded.to_frame(), fit.to_frame())
    np.testing.assert_array_equal(job.level(loaded), job.level(fit))


def test_loaded_curves_go_on_with_update(tmp_path):
    job = JOBS["curves"]
    frame = job.frame(job.data()).set_axis(pd.date_range("2020", periods=job.shape[0]))
    fit = job.fit(frame[:-5])
    fit.save(tmp_path / "fit")
    loaded = rv.load(tmp_path / "fit")
    np.testing.assert_array_equal(*(job.level(one.update(frame[-5:])) for one in (loaded, fit)))


@pytest.fixture
def saved(tmp_path):
    JOBS["curves"].fitted().save(path := tmp_path / "fit.npz")
    return path


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_cut_file(saved, share):
    content = saved.read_bytes()
    saved.write_bytes(content[: int(share * len(content))])
    with pytest.raises(rv.DataError, match="not a whole saved fit"):
        rv.load(saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "Upgrade"),
        ({"kind": "os:system"}, "cannot open"),
        ({"kind": "network"}, "lacks part"),
        ({"state": {}}, "lacks part"),
        ({"format": "other"}, "another kind of file"),
    ],
)
def test_a_newer_or_foreign_file(saved, change, message):
    with np.load(saved) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].tobytes()) | change
    np.savez(saved, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(rv.DataError, match=message):
        rv.load(saved)


def test_loading_runs_no_pickle(saved, tmp_path):
    class Trace:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    with np.load(saved) as archive:
        arrays = dict(archive)
    np.savez(saved, **arrays | {"array_0": np.array([Trace()])})
    with pytest.raises(rv.DataError):
        rv.load(saved)
    assert not (tmp_path / "ran").exists()
