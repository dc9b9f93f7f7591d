"""What an update accepts, and what it says that it changed."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import resolvent as rv
from truths.curves.records import load

TIMES = pd.date_range("2024-01-01", periods=30 * 6, freq="4h", name="time")
ROWS = pd.DataFrame(
    np.random.default_rng(0).normal(size=(len(TIMES), 2)), TIMES, ["demand", "heat"]
)


@pytest.fixture(scope="module")
def fit():
    return rv.fit_curves(ROWS[:-6], exog="heat")


@pytest.mark.parametrize(
    "form",
    [
        lambda rows: rows,
        lambda rows: rows.iloc[:, 0],
        lambda rows: rows.reset_index(),
        lambda rows: pl.from_pandas(rows.reset_index()),
        lambda rows: pl.from_pandas(rows.reset_index()).to_arrow(),
    ],
)
def test_another_series_is_refused(fit, form):
    with pytest.raises(rv.DataError, match=r"of 'demand'.*'price'"):
        fit.update(form(ROWS.rename(columns={"demand": "price"})))


@pytest.mark.parametrize("name", ["DEMAND", None])
def test_the_same_name_in_another_case_or_none_is_taken(fit, name):
    updated = fit.update(ROWS["demand"].rename(name)[-6:], exog=ROWS[["heat"]][-6:])
    whole = rv.fit_curves(ROWS, exog="heat")
    np.testing.assert_allclose(updated.operator, whole.operator, atol=1e-9)


def test_revised_lists_the_values_that_changed_and_no_others(fit):
    assert fit.revised().empty
    rows = ROWS[-18:].copy()
    assert fit.update(rows).revised().empty
    rows.iloc[1, 0], rows.iloc[2, 0], rows.iloc[6, 1], rows.iloc[-1, 0] = 0.5, np.nan, 0.25, 0.0
    assert fit.update(rows).revised().to_numpy().tolist() == [
        ["demand", pd.Timestamp("2024-01-28"), "04:00", ROWS["demand"].iloc[-17], 0.5],
        ["heat", pd.Timestamp("2024-01-29"), "00:00", ROWS["heat"].iloc[-12], 0.25],
    ]


def test_a_late_old_row_may_come_with_today_but_a_mistyped_year_may_not():
    series = load(60, 0)["demand"]
    fit, rows = rv.fit_curves(series[:-24].drop(series.index[100])), series.iloc[np.r_[100, -24:0]]
    np.testing.assert_allclose(
        fit.update(rows).forecast().upper, rv.fit_curves(series).forecast().upper
    )
    with pytest.raises(rv.DataError, match="2031-01-01 lies far"):
        fit.update(rows.rename({rows.index[0]: pd.Timestamp("2031-01-01")}))


def test_the_two_rows_of_the_autumn_hour_may_come_apart(tmp_path):
    series = load(40, 0, zone="Europe/Berlin", start="2021-09-23")["demand"]
    second = int(series.index.tz_localize(None).duplicated().argmax())
    rv.fit_curves(series[:second]).save(tmp_path / "fit.npz")
    updated = rv.load(tmp_path / "fit.npz").update(series[second:].tz_convert("UTC"))
    np.testing.assert_allclose(updated.mean, rv.fit_curves(series).mean, rtol=1e-12)
    series.iloc[second - 1] += 3
    revised = updated.update(series[second - 1 : second])
    np.testing.assert_allclose(revised.mean, rv.fit_curves(series).mean, rtol=1e-12)


def test_working_days_cut_by_a_count_are_dated():
    days = pd.bdate_range("2020-01-06", periods=230)
    series = pd.Series(np.random.default_rng(0).normal(size=230), days)
    fit = rv.fit_curves(series[:200], 10)
    assert fit.forecast(2).axes["curve"].tolist() == days[[200, 210]].tolist()
    assert (
        fit.update(series[200:215]).forecast(2).axes["curve"].tolist() == days[[210, 220]].tolist()
    )
