"""Drivers, connectedness and diaries from the command."""

import numpy as np
import pandas as pd
import pytest

import resolvent as rv
from tests.network.test_drivers import driven
from tests.network.test_subjects import SAMPLE


def test_drivers_the_horizon_and_the_connectedness_table(shell):
    frame = driven(300, 0).rename_axis("date")
    line = "network data.csv --exog RAIN --horizon 4 --connectedness spread.csv"
    found = shell.json(line, frame)["results"]
    expected = rv.fit_network(frame, exog="rain").connectedness(4)
    assert (found["series"], found["horizon"]) == (["a", "b"], 4)
    assert found["mean_connectedness"] == pytest.approx(expected.average.total.value)
    table = pd.read_csv("spread.csv").set_index("measure")
    np.testing.assert_allclose(table.loc["total", "upper"], expected.total.upper)
    assert "no column" in shell.refusal("network data.csv --exog snow").lower()


@pytest.mark.parametrize(
    "options", ["", "--subjects person", "--subjects person --segments day --time prompt"]
)
def test_a_diary_as_it_is_exported(shell, options):
    diary = SAMPLE.simulate(np.random.default_rng(0))[0].assign(age=lambda d: 20 + d["person"] % 7)
    diary["group"] = diary["group"].map({0: "control", 1: "patient"})
    expected = rv.fit_network(diary, subjects="person", groups="group")
    line = f"network data.csv {options} --groups group --subject-links people.csv"
    found = shell.json(line, diary.set_index("person"))["results"]
    assert found["series"] == ["item0", "item1", "item2"]
    assert found["group_test"]["pvalue"] == pytest.approx(expected.group_test().pvalue, rel=0.1)
    table = pd.read_csv("people.csv").sort_values("subject", kind="stable")
    np.testing.assert_allclose(table["value"], expected.subject_links()["value"], atol=1e-6)
