"""A label is the text in the file."""

import numpy as np
import pandas as pd
import pytest

import resolvent as rv

KEYS = ["1.1", "1.10", "007", "07", "1E3", "1000", "01001", "NA", "yes"]
WRITERS = {"csv": "to_csv", "xlsx": "to_excel", "parquet": "to_parquet"}


def long_table(keys, kind):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": np.repeat(keys, 40), "t": np.tile(np.arange(40), len(keys))})
    frame["x"] = rng.normal(size=len(frame)).round(4) + np.repeat(np.arange(len(keys)), 40)
    getattr(frame, WRITERS[kind])(f"data.{kind}", index=False)
    return frame


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("keys", [KEYS, KEYS[:6]])
def test_keys_and_runs_stay_apart(shell, kind, keys):
    frame = long_table(keys, kind)
    fits = shell.json(f"interval data.{kind} --by id --resamples 200")["results"]["fits"]
    assert sorted(fits) == sorted(keys)
    for role in ("subjects", "trials", "segments"):
        read = shell.json(f"interval data.{kind} --{role} id --resamples 200")["input"]
        assert f"in {len(keys)} runs" in read["summary"]
    assert rv.read(f"data.{kind}", labels="id")["id"].tolist() == frame["id"].tolist()


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize(
    "keys", [KEYS, KEYS[:2], KEYS[2:4], ["1", "2", "3", "NA"], ["01001", "20"]]
)
def test_a_key_that_is_not_named_stays_text_where_a_number_would_differ(shell, kind, keys):
    frame = long_table(keys, kind)
    assert rv.read(f"data.{kind}")["id"].tolist() == frame["id"].tolist()
