"""The worked examples, on the real data where these are at hand."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import resolvent as rv

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(shared, monkeypatch, tmp_path):
    def names_after(script, data):
        monkeypatch.setattr("sys.argv", [script, str(shared(f"data/{data}.csv"))])
        monkeypatch.chdir(tmp_path)
        return runpy.run_path(str(EXAMPLES / f"{script}.py"))

    yield names_after
    plt.close("all")


def test_spillovers_rose_in_the_crisis(run, capsys):
    fit = run("volatility_spillovers", "dy2012")["windowed"]
    total = fit.connectedness(10, ["2004-06-01", "2008-12-01"]).total
    assert "12.59" in capsys.readouterr().out
    assert total.lower[1] > total.value[0]


def test_neighbouring_channels_are_linked_and_distant_ones_hardly(run):
    fit = run("eeg_coherence", "eeg_erp")["fit"]
    linked = fit.partial_coherence(128, [20], series=["O1", "OZ", "FZ"])[0, 0, 0]
    assert linked.lower[1] > linked.upper[2]


def test_the_diary_lags_only_between_consecutive_prompts(run):
    fit = run("mood_diary", "symptom_data")["fit"]
    assert len(fit.residuals.dropna()) == fit.rows_fitted == 876


def test_the_conditional_graph_of_68_brain_regions_joins_the_hemispheres(shared):
    fit = rv.fit_network(pd.read_csv(shared("data/restingstate_fmri.csv")))
    strongest = fit.edges(directed=False).nlargest(10, "weight")
    assert (strongest["source"].str[3:] == strongest["target"].str[3:]).sum() >= 6
    assert "68 series" in fit.summary()
