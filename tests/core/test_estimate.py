import json

import numpy as np
import pandas as pd
import pytest

from resolvent import DataError
from resolvent.core.plain import as_plain
from resolvent.core.summary import Summary
from resolvent.regression.bands import normal_interval

DAYS = pd.date_range("2020-01-01", periods=3, tz="Asia/Tokyo")
NAMES = ["<b>", r"$\x$"]


@pytest.fixture
def estimate():
    axes = {"time": DAYS, "source": NAMES}
    return normal_interval(np.arange(6.0).reshape(3, 2), 1, level=0.9, axes=axes)


def test_labels_follow_the_values(estimate):
    assert estimate.to_frame().loc[(DAYS[2], "<b>"), "value"] == 4
    assert estimate.to_xarray().value.sel(source="<b>").values.tolist() == [0, 2, 4]
    assert list(estimate[1:, 0].axes["time"]) == list(DAYS[1:])
    assert isinstance(estimate[2, 0].lower, float)


def test_names_stay_text(estimate):
    estimate.plot().canvas.draw()
    summary = Summary("<i>", ["<i>"], {"<i>": pd.DataFrame({"<i>": ["<i>"]})}, ["<i>"])
    assert summary._repr_html_().count("&lt;i&gt;") == 6
    assert "&lt;b&gt;" in estimate._repr_html_()


def test_too_many_curves_are_not_drawn():
    with pytest.raises(DataError, match="too many for one picture"):
        normal_interval(np.zeros((100, 100)), 1, level=0.9).plot()


def test_plain_data_are_strict_json(estimate):
    plain = as_plain({"a": estimate, 1: pd.DataFrame({"x": [np.nan], "t": [pd.NaT]})})
    again = json.loads(json.dumps(plain, allow_nan=False))
    assert again["1"] == [{"x": None, "t": None}]
    assert again["a"]["axes"]["time"][0] == "2020-01-01T00:00:00+09:00"
