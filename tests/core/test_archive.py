import datetime

import numpy as np
import pandas as pd
import pytest

from resolvent import DataError
from resolvent.core import archive
from resolvent.core.archive import read_archive, write_archive
from resolvent.core.output import whole_file

HOURS = pd.date_range("2021-10-30", periods=60, freq="h", name="when")


def save(path, state):
    with path.open("wb") as stream:
        write_archive(stream, "kind", state)


def round_trip(item, folder):
    save(folder / "fit", {"item": item})
    return read_archive(folder / "fit")[1]["item"]


@pytest.mark.parametrize(
    "index",
    [
        HOURS,
        HOURS.tz_localize("UTC").tz_convert("Europe/London"),
        HOURS.tz_localize(datetime.timezone(datetime.timedelta(hours=-5.5))),
        HOURS - HOURS[0],
        pd.period_range("1953Q1", periods=4, freq="Q", name="quarter"),
        pd.period_range("1953", periods=4, freq="Y"),
        pd.period_range("1953-01", periods=4, freq="M"),
        pd.RangeIndex(2, 9, 3),
        pd.Index(["a", "$", "é"], name=0),
        pd.Index([1, "b"]),
        pd.Index(HOURS.time[:3]),
        pd.MultiIndex.from_product([["a"], [1, 2]]),
    ],
)
def test_labels_come_back(index, tmp_path):
    again = round_trip(index, tmp_path)
    assert (list(again), again.name, again.dtype) == (list(index), index.name, index.dtype)


def test_nested_data_come_back(tmp_path):
    item = {"a": [1, None, np.inf, True], "b": {0: "x", "$": HOURS[3]}}
    assert round_trip(item, tmp_path) == item
    frame = pd.DataFrame({"x": [1.5, np.nan], "y": ["a", "b"], 2: [True, False]}, index=[4, 2])
    pd.testing.assert_frame_equal(round_trip(frame, tmp_path), frame)


def test_cut_foreign_and_newer_files_are_named(tmp_path, monkeypatch):
    path = tmp_path / "fit.npz"
    np.savez(path, header=np.array([print], dtype=object))
    with pytest.raises(DataError, match="another kind of file"):
        read_archive(path)
    with monkeypatch.context() as patch:
        patch.setattr(archive, "VERSION", archive.VERSION + 1)
        save(path, {})
    with pytest.raises(DataError, match="Upgrade"):
        read_archive(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(DataError, match="cut short"):
        read_archive(path)


def test_a_failed_write_leaves_the_older_file(tmp_path):
    def fail_midway(path):
        with whole_file(path) as stream:
            stream.write(b"new")
            raise KeyboardInterrupt

    (path := tmp_path / "page").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        fail_midway(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
