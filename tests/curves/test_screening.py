"""Impossible values are taken as missing, and real extremes are not."""

import numpy as np
import pandas as pd
import pytest

import resolvent as rv
from truths.curves.records import load, truth

FAULTS = {
    "a spike": (np.s_[7:8], 99999.0),
    "a first point": (np.s_[:1], -9999.0),
    "a dropout": (np.s_[11:12], 0.0),
    "a long dropout": (np.s_[4:20], 0.0),
    "a stuck day": (np.s_[:], 0.0),
    "an overflow": (np.s_[3:5], 1e300),
}


def ends(estimate):
    return np.array([estimate.value, estimate.lower, estimate.upper])


def meter(count=100, seed=0, **noise):
    return 60 + 5 * np.sin(np.arange(24) / 4) + truth("local").simulate(count, seed, **noise)[0]


@pytest.mark.parametrize("row", [3, 50, 95])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_wild_value_counts_as_missing(fault, row):
    (points, value), wild, holed = FAULTS[fault], meter(), meter()
    wild[row, points], holed[row, points] = value, np.nan
    fit = rv.fit_curves(wild)
    slack = 0.3 if fault == "a stuck day" else 0  # a day that is absent also moves the checkpoint
    expected = ends(rv.fit_curves(holed).forecast(2))
    np.testing.assert_allclose(ends(fit.forecast(2)), expected, atol=slack)
    np.testing.assert_array_equal(fit.ignored()[["curve", "point"]], np.argwhere(np.isnan(holed)))
    assert f"{value:g} at point {points.start or 0} of curve {row}" in fit.summary().findings[-1]


def test_a_code_for_no_reading_is_wild_however_often_it_comes():
    coded = np.random.default_rng(0).random((100, 24)) < 0.05
    coded[40:52], coded[[0, -1]] = True, False
    ignored = rv.fit_curves(np.where(coded, -9999, meter())).ignored()
    np.testing.assert_array_equal(ignored[["curve", "point"]], np.argwhere(coded))
    assert rv.fit_curves(np.round(meter() + 939)).ignored().empty


def test_a_wild_value_in_an_unfinished_curve_is_not_seen():
    curves = meter()
    curves[-1, 9], curves[-1, 10:] = 99999, np.nan
    fit = rv.fit_curves(curves)
    expected = rv.fit_curves(curves[:-1]).forecast(2, seen=curves[-1, :9])
    np.testing.assert_allclose(ends(fit.forecast(2)), ends(expected))
    assert fit.ignored()["value"].tolist() == [99999]


def test_updates_backtests_and_saved_fits_ignore_the_same_values(tmp_path):
    curves = meter()
    curves[[30, 62, 80, 91], [2, 23, 5, 0]], curves[85] = [99999, 0, 0, 99999], 0
    test, fit = rv.backtest_curves(curves, last=45), rv.fit_curves(curves[:60])
    for stop in range(61, 100):
        fit = fit.update(curves[stop - 1])
        if stop in (62, 63, 64, 81, 86, 87, 92):
            fresh = ends(rv.fit_curves(curves[:stop]).forecast()[0])
            np.testing.assert_allclose(ends(fit.forecast()[0]), fresh)
            np.testing.assert_allclose(ends(test.forecasts[stop - 55]), fresh)
    assert test.rmse == pytest.approx(rv.backtest_curves(meter(), last=45).rmse, rel=0.1)
    fit.save(tmp_path / "fit.npz")
    pd.testing.assert_frame_equal(rv.load(tmp_path / "fit.npz").ignored(), test.ignored())


def test_a_corrected_value_is_no_longer_ignored():
    times, wild = np.arange(100), meter()
    wild[95, 4] = 99999
    fit = rv.fit_curves(wild, times=times).update(meter()[95:97], times=times[95:97])
    assert fit.ignored().empty
    np.testing.assert_allclose(ends(fit.forecast()), ends(rv.fit_curves(meter()).forecast()))


def test_heavy_tails_showers_and_weekly_closures_are_real():
    rng = np.random.default_rng(0)
    assert sum(len(rv.fit_curves(meter(200, seed, tails=3)).ignored()) for seed in range(15)) == 0
    showers = (rng.random((200, 24)) < 0.02) * rng.exponential(size=(200, 24))
    shop = meter() * (np.arange(100)[:, None] % 7 != 6)
    assert rv.fit_curves(showers).ignored().empty
    assert rv.fit_curves(shop).ignored().empty


def test_a_rare_closure_that_a_covariate_marks_is_learnt():
    closed = np.isin(np.arange(100), [20, 45, 70]) * 1.0
    fit = rv.fit_curves(meter() * (1 - closed[:, None]), exog=closed)
    assert fit.ignored().empty
    assert np.abs(fit.forecast(exog=[1.0]).value).max() < 5


def test_a_lasting_change_is_believed():
    curves = meter(108)
    curves[92:, 12:] += 100
    assert rv.fit_curves(curves).ignored()["curve"].max() <= 95


@pytest.mark.parametrize("days", [3, 5, 30])
def test_a_series_that_has_stopped_is_forecast_to_stay_so(days):
    curves = meter(700)
    curves[-days:] = 0
    fit = rv.fit_curves(curves)
    assert f"has been 0 for {days} curves, since curve {700 - days}" in fit.summary().cautions[0]
    for answer in (fit.forecast(), fit.peak(), fit.total(), fit.expected()):
        assert answer.value.any() == (days < 4)
        assert np.all(answer.upper > 50) == (days < 20)
    resumed = fit.scenarios(2000, rng=0).any(axis=2).mean()
    assert resumed == pytest.approx(1 if days < 4 else 1 / (days + 1), abs=0.03)
    assert fit.forecast(seen=[60.0, 61.0]).value.min() > 50


def dated(curves):
    return pd.Series(curves.ravel(), pd.date_range("2024-01-01", periods=curves.size, freq="h"))


def test_a_site_that_now_shuts_at_weekends_is_forecast_to_do_so():
    curves, days = meter(215), np.arange(215)
    curves[(days > 185) & (days % 7 >= 5)] = 0
    fit = rv.fit_curves(dated(curves)).ahead(9)  # on a Friday night, after four such weekends
    closed = np.isin(np.arange(9), [0, 1, 7, 8])
    np.testing.assert_array_equal(fit.peak(9).value == 0, closed)
    assert fit.peak(9).upper.min() > 50
    shut = ~fit.scenarios(2000, 9, rng=0).any(axis=2)
    np.testing.assert_allclose(
        shut.mean(axis=0), [0.8, 0.8, 0, 0, 0, 0, 0, 2 / 3, 2 / 3], atol=0.04
    )
    assert "as in the last 4 days on its weekday" in fit.summary().cautions[0]
    assert fit.forecast(2, seen=[60.0]).value.any(axis=1).tolist() == [True, False]


def test_a_site_that_reopens_after_three_weeks_is_forecast_to_stay_open():
    curves = meter(215)
    curves[192:213] = 0
    fit = rv.fit_curves(dated(curves))
    assert fit.forecast(7).value.min() > 40
    assert not fit.summary().cautions


def test_days_of_a_code_for_no_reading_are_not_forecast_to_go_on():
    curves = meter(110)
    curves[-5:] = -9999
    fit = rv.fit_curves(curves)
    assert fit.forecast().lower.min() > 40
    assert "Since curve 105" in fit.summary().cautions[0]


def test_a_lone_reading_is_not_a_stuck_curve():
    curves = meter()
    curves[-1, :-1] = np.nan
    assert not rv.fit_curves(curves).summary().cautions


@pytest.mark.parametrize(("days", "words"), [(2, "Since curve 108"), (14, "may be too narrow")])
def test_a_change_of_unit_draws_a_caution(days, words):
    curves = meter(110)
    curves[-days:] *= 1000
    assert words in rv.fit_curves(curves).summary().cautions[0]


@pytest.mark.parametrize("points", [9, 24])
def test_a_last_reading_that_falls_short_is_set_aside(points):
    rng = np.random.default_rng(0)
    curves = 60 + truth().simulate(100, rng)[0]
    curves[:, 4:] += rng.uniform(-5, 5, (100, 1))  # a sound jump, over a third of the one to come
    curves[-1, points:] = np.nan
    short = curves.copy()
    short[-1, points - 1] -= 8
    fit = rv.fit_curves(short)
    assert "The last value" in fit.summary().cautions[0]
    np.testing.assert_allclose(fit.forecast().value, rv.fit_curves(curves).forecast().value, atol=2)


def test_a_covariate_in_another_unit_draws_a_caution():
    frame = load(60, 0)
    frame.iloc[-24:, 0] = np.nan
    assert not rv.fit_curves(frame, exog=["temperature", "holiday"]).summary().cautions
    frame.iloc[-24:, 1] = 32 + 1.8 * frame.iloc[-24:, 1]
    (caution,) = rv.fit_curves(frame, exog=["temperature", "holiday"]).summary().cautions
    assert "temperature" in caution


def test_fast_growth_and_exact_curves_are_real():
    growth = 1.25 ** np.arange(110)
    assert rv.fit_curves(meter(110) * growth[:, None], exog=growth).ignored().empty
    assert rv.fit_curves(0.37 * np.arange(110)[:, None] + meter(1)).ignored().empty


def test_a_wild_covariate_counts_as_missing():
    frame = load(100, 0)
    wild, holed = frame[:-24].copy(), frame[:-24].copy()
    wild.iloc[1000, 1], holed.iloc[1000, 1] = -9999, np.nan
    fit, twin = (rv.fit_curves(one, exog=["temperature", "holiday"]) for one in (wild, holed))
    np.testing.assert_allclose(*(ends(one.forecast(exog=frame[-24:])) for one in (fit, twin)))
    assert fit.ignored()["series"].tolist() == ["temperature"]
    with pytest.raises(rv.DataError, match="'temperature' is 9999 in a curve to be forecast"):
        fit.forecast(exog=frame[-24:].assign(temperature=9999))


@pytest.mark.parametrize("name", ["pm10_graz", "victoria_load", "nino3", "fed_yields"])
def test_heat_waves_and_pollution_spikes_are_real(shared, name):
    frame = pd.read_csv(shared(f"data/{name}.csv"), index_col=0)
    data = frame.get("demand", frame)
    for share in (0.3, 0.5, 0.7, 1):
        assert rv.fit_curves(data[: int(share * len(data))]).ignored().empty
