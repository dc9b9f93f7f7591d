"""What an update accepts, and what it says that it changed."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import resolvent as rv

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
