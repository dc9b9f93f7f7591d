"""Ages run backward in every command."""

import numpy as np
import pandas as pd
import pytest

from tests.core.test_time import LINKED


def aged(frame, name, step=20):
    return frame.set_axis(pd.Index(step * np.arange(len(frame))[::-1], name=name)).sort_index()


def sources(shell, option):
    return [edge["source"] for edge in shell.json(f"network data.csv {option}")["results"]["edges"]]


@pytest.mark.parametrize("name", ["age_BP", "gas_ageBP", "Age (ka)", "age", "cal yr BP"])
def test_links_point_from_the_older_to_the_younger(shell, name):
    assert "rise into the past" in shell.text("network data.csv", aged(LINKED, name))
    assert sources(shell, "") == ["cause"]


def test_an_age_that_may_be_a_life_is_asked_about(shell):
    assert "--backward" in shell.refusal("network data.csv", aged(LINKED, "age", 0.25))
    for option, source in ("--backward", "cause"), ("--forward", "effect"):
        assert sources(shell, option) == [source]


def test_changes_are_from_the_older_to_the_younger(shell):
    rising = LINKED[["cause"]].add(1).cumsum()
    shell.text("interval data.csv --transform difference --out m.csv", aged(rising, "age_BP"))
    assert pd.read_csv("m.csv")["value"].item() == pytest.approx(rising.diff().mean().item())


def test_the_next_curve_is_the_younger(shell):
    curves = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 6)).cumsum(axis=0))
    shell.text("curves data.csv --out back.csv", aged(curves, "age_BP"))
    shell.text("curves data.csv --out on.csv", curves.rename_axis("t"))
    np.testing.assert_allclose(pd.read_csv("back.csv")["value"], pd.read_csv("on.csv")["value"])


def test_an_update_keeps_the_direction_and_the_points(shell):
    values = np.random.default_rng(0).normal(size=(60, 5))
    curves = aged(pd.DataFrame(values, columns=["oak", "elm", "ash", "yew", "fir"]), "age", 1)
    shell.text("curves data.csv --backward --save fit", curves[1:])
    assert "Read 60 curves" in shell.text("curves data.csv --update fit", curves[:1])
