"""Labels, words, checks, pictures and files."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import resolvent as rv
from resolvent.core.plain import as_plain
from resolvent.core.plotting import offscreen
from truths.network.laws import chain

NAMES = ["rain", "$river$", "<lake>"]
DAYS = pd.bdate_range("2020-01-01", periods=900, tz="Europe/Paris")


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(chain().simulate(900, rng=0), DAYS, NAMES)


@pytest.fixture(scope="module")
def fit(frame):
    return rv.fit_network(frame, rate=5)


def failed(data, **options):
    checks = rv.fit_network(data, **options).checks()
    return set(checks["check"][~checks["passed"]])


def test_times_are_labels_and_a_closed_day_means_the_row_before(fit):
    found = fit.coefficients(["2020-06-05", "2020-06-07", "2020-06-08"])
    assert list(found.axes["time"].day) == [5, 5, 8]
    assert found.axes["time"].tz == DAYS.tz
    assert list(found.axes["source"]) == NAMES
    assert_array_equal(fit.noise(DAYS[7].tz_convert("UTC")).value, fit.noise(DAYS[7:8]).value)
    assert fit.coefficients().axes["time"][[0, -1]].equals(DAYS[[0, -1]])


@pytest.mark.parametrize(
    ("index", "at", "row"),
    [
        (pd.period_range("1800Q1", periods=900, freq="Q"), "1801Q2", 5),
        (pd.Index(np.arange(900) * 0.1, name="seconds"), 0.3, 3),
        (pd.timedelta_range(0, periods=900, freq="s"), "7s", 7),
        (pd.RangeIndex(1000, 1900), 1004, 4),
    ],
)
def test_every_kind_of_label_finds_its_row(frame, index, at, row):
    fit = rv.fit_network(frame.set_axis(index), lags=1, method="constant")
    assert fit.coefficients(at).axes["time"][0] == index[row]


@pytest.mark.parametrize("at", ["2019-12-31", "2030-01-01", 5, "soon", [], pd.NaT])
def test_a_time_outside_the_rows_is_refused(fit, at):
    with pytest.raises(rv.DataError, match="run from 2020-01-01"):
        fit.coefficients(at)


def test_rescaled_time_is_not_taken_for_a_row_number(frame):
    with pytest.raises(rv.DataError, match="run from 0 to 899"):
        rv.fit_network(frame.to_numpy(), lags=1).coefficients(0.5)


def test_the_summary_shows_both_graphs_and_owns_to_hindsight(fit, frame):
    text = " ".join(fit.summary().split())
    assert "strongest varying link is rain -> $river$" in text
    assert all(part in text for part in ("Directed links", "Conditional links", "uses hindsight"))
    assert "&lt;lake&gt;" in fit._repr_html_()
    assert "uses no later row" in repr(rv.fit_network(frame[:200], lags=1, realtime=True))


def test_results_and_the_table_hold_the_coefficients(fit):
    results = json.loads(json.dumps(as_plain(fit.results()), allow_nan=False))
    link = next(one for one in results["links"] if one["source"] == "rain")
    table = fit.to_frame().query("source == 'rain' and target == '$river$' and lag == 1")
    expected = fit.coefficients().value[:, 0, 1, 0]
    assert_array_equal(link["coefficient"]["value"], expected)
    assert_array_equal(table["value"], expected)


def test_networkx_gets_both_graphs(fit):
    directed, conditional = fit.to_networkx(fdr=0.001), fit.to_networkx(fdr=0.001, directed=False)
    assert list(directed.edges) == [("rain", "$river$"), ("$river$", "<lake>")]
    assert directed.edges["rain", "$river$"]["kind"] == "varying"
    assert not conditional.is_directed()
    assert not conditional.has_edge("rain", "<lake>")


def test_a_saved_or_pickled_fit_gives_the_same_answers(fit, tmp_path):
    fit.save(tmp_path / "fit.npz")
    for again in (rv.load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit))):
        assert again.summary() == fit.summary()
        assert_array_equal(*(one.power("2021-03-01", [2]).upper for one in (again, fit)))
        assert_array_equal(again.forecast(2).lower, fit.forecast(2).lower)


def test_the_checks_pass_a_true_model_and_name_each_fault(frame):
    rng = np.random.default_rng(1)
    noise = rng.normal(size=(900, 3))
    assert failed(frame) == set()
    assert failed(frame, lags=1) == {"enough lags", "white residuals"}
    assert "no trend or unit root" in failed(noise + np.linspace(0, 3, 900)[:, None])
    assert "no trend or unit root" in failed(noise.cumsum(axis=0))
    assert "local stability" in failed(
        rv.TVVAR(np.diag([1.03, 0.5]), np.eye(2)).simulate(300, rng=rng)
    )


def test_the_overview_draws_each_link_and_its_course(fit):
    with offscreen():
        figure = fit.plot()
    axes = {ax.get_title("left"): ax for ax in figure.axes}
    assert len(axes["Who drives whom (source → target)"].patches) == len(fit.edges())
    course = axes[r"rain → \$river\$"].lines[0].get_ydata()
    assert_array_equal(course, fit.coefficients().value[:, 0, 1, 0])


def test_the_report_holds_every_picture(fit, tmp_path):
    fit.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count("<img") == len(fit.figures()) > 4
    assert "<lake>" not in page


@pytest.mark.parametrize("series", [1, 3, 30])
def test_white_noise_is_summarised_and_drawn(series):
    fit = rv.fit_network(np.random.default_rng(2).normal(size=(120, series)))
    assert ("none found" if series > 1 else "the one before it") in fit.summary()
    with offscreen():
        assert fit.plot().axes
        assert fit.plot_graph().axes[0].get_title("left") == "No link found"
        assert fit.plot_map(0, frequencies=[0.1, 0.2]).axes[0].get_title("left") == "Power of 0"
