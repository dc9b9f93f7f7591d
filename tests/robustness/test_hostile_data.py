"""Degenerate data give a finite answer or a DataError, through the library and the command."""

import json

import numpy as np
import pandas as pd
import pytest

import resolvent as rv
from resolvent.cli.main import main
from tests.robustness.jobs import JOBS


def with_cell(frame, value):
    frame = frame.astype(type(value) if isinstance(value, float) else object)
    frame.iloc[17, 0] = value
    return frame


def noise(frame):
    return np.random.default_rng(5).normal(size=frame.shape)


def days(count):
    return pd.date_range("2020-01-13", periods=count, name="date")


ALWAYS_REFUSED = {
    "empty": lambda frame: frame[:0],
    "one row": lambda frame: frame[:1],
    "all missing": lambda frame: frame * np.nan,
    "infinite": lambda frame: with_cell(frame, np.inf),
    "a word": lambda frame: with_cell(frame, "high"),
    "text": lambda frame: frame.map(lambda _: "high"),
    "repeated times": lambda frame: frame.set_axis(days(len(frame) // 2).repeat(2)),
    "the year 9999": lambda frame: frame.set_axis(
        pd.Index([*days(len(frame) - 1).strftime("%F"), "9999-12-31"], name="date")
    ),
    "a week in 9999": lambda frame: frame.set_axis(
        pd.Index(
            [*days(len(frame) - 7).strftime("%F"), *days(7).strftime("9999-%m-%d")], name="date"
        )
    ),
}
ALWAYS_ANSWERED = {
    "white noise": lambda frame: 0 * frame + noise(frame),
    "huge": lambda frame: frame * 1e150,
    "tiny": lambda frame: frame * 1e-150,
}
EITHER = {
    "constant": lambda frame: 0 * frame + 3.0,
    "wider than long": lambda frame: frame[:12].T.add_prefix("c"),
    "a pure trend": lambda frame: 0 * frame + np.indices(frame.shape).sum(axis=0),
    "a random walk": lambda frame: 0 * frame + noise(frame).cumsum(axis=0),
    "two values": lambda frame: np.sign(frame),
    "just long enough": lambda frame: frame[:52],
    "rounding error alone": lambda frame: 1 + 2e-16 * frame.round(),
    "one spike": lambda frame: with_cell(0 * frame, 1.0),
    "one wild value": lambda frame: with_cell(frame, 1e12),
}
CASES = ALWAYS_REFUSED | ALWAYS_ANSWERED | EITHER


def assert_finite(item):
    if isinstance(item, rv.Estimate):
        assert np.isfinite(item.value).all()
        assert not np.isnan([item.lower, item.upper]).any()
    elif isinstance(item, dict):
        for part in item.values():
            assert_finite(part)
    elif isinstance(item, float):
        assert not np.isnan(item)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_library(job, case):
    try:
        fit = job.fit(CASES[case](job.frame(job.data())))
        results = fit.results()
    except rv.DataError:
        assert case not in ALWAYS_ANSWERED
    else:
        assert case not in ALWAYS_REFUSED
        assert_finite(results)
        assert "nan" not in fit.summary().split()


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_command(job, case, tmp_path, capsys):
    frame = CASES[case](job.frame(job.data()))
    frame.to_csv(tmp_path / "data.csv", index=frame.index.name is not None)
    status = main([job.command, str(tmp_path / "data.csv"), "--json"])
    out, error = capsys.readouterr()
    if status == 0:
        assert case not in ALWAYS_REFUSED
        assert json.loads(out, parse_constant=pytest.fail)["results"]
    else:
        assert case not in ALWAYS_ANSWERED
        assert (status, out, error.count("\n")) == (2, "", 1)
