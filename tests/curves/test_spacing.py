"""Rows that are not one step apart become points on a round grid."""

import numpy as np
import pandas as pd
import pytest

import resolvent as rv

RNG = np.random.default_rng(0)


def load(times):
    hours = np.asarray(times.hour + times.minute / 60)
    return pd.Series(100 - 20 * np.cos(np.pi * hours / 12) + RNG.normal(size=len(times)), times)


def assert_same_forecast(fit, series, **options):
    found, truth = fit.forecast(), rv.fit_curves(series, **options).forecast()
    pd.testing.assert_frame_equal(found.to_frame(), truth.to_frame(), check_dtype=False)


@pytest.mark.parametrize("day", ["2025-09-12", "2025-10-01"])
def test_hours_that_give_way_to_quarters(day):
    series = load(pd.date_range("2025-09-01", "2025-10-05 23:45", freq="15min"))
    series = series[(series.index >= day) | (series.index.minute == 0)]
    fit = rv.fit_curves(series)
    assert "hourly means" in " ".join(fit.summary().split())
    assert "2025-10-06" in fit.summary()
    assert_same_forecast(fit, series.resample("h").mean())


def test_quarters_in_an_update_and_at_the_end_of_their_intervals(tmp_path):
    series = load(pd.date_range("2025-09-01", "2025-10-05 23:45", freq="15min"))
    hourly = series.resample("h").mean()
    earlier = rv.fit_curves(hourly[:"2025-09-30"])
    earlier.update(series["2025-10-01":]).save(tmp_path / "fit")
    found = rv.load(tmp_path / "fit").forecast().value
    np.testing.assert_allclose(found, earlier.update(hourly["2025-10-01":]).forecast().value)

    parts = [hourly[:"2025-09-30"].shift(freq="h"), series["2025-10-01":].shift(freq="15min")]
    assert_same_forecast(rv.fit_curves(pd.concat(parts)), hourly.shift(freq="h"))


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
def test_stamps_a_few_seconds_early(zone):
    series = load(pd.date_range("2022-08-04 09:30", periods=972, freq="30min", tz=zone))
    early = series.set_axis(series.index - pd.to_timedelta(RNG.integers(2, 5, 972), "s"))
    assert_same_forecast(rv.fit_curves(early), series)


def test_readings_at_random_times():
    seconds = np.sort(RNG.uniform(0, 20 * 86400, 1500))
    series = load(pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s").round("ms"))
    series = series[series.index.minute < 59]  # a few seconds before the hour count as the hour
    assert_same_forecast(rv.fit_curves(series), series.resample("h").mean())


def test_readings_logged_on_each_change():
    minutes = pd.date_range("2024-01-01", periods=20 * 1440 + 1, freq="min")
    walk = RNG.normal(0, 0.02, len(minutes)).cumsum()
    state = pd.Series(np.round(walk + 3 * np.sin(np.arange(len(minutes)) / 229.2)), minutes)
    state.iloc[-1] += 1
    changes = state[state.diff() != 0]
    fit = rv.fit_curves(changes)
    step = f"{1440 // fit.forecast().value.shape[-1]}min"
    assert "stands until the next" in " ".join(fit.summary().split())
    assert_same_forecast(fit, state.resample(step).mean())


def test_blank_rows_between_the_readings():
    series = load(pd.date_range("2019-01-01", periods=960, freq="30min"))
    assert_same_forecast(rv.fit_curves(series.asfreq("15min")), series)


@pytest.mark.parametrize("step", ["h", "15min"])
@pytest.mark.parametrize("mark", [" DST", "*", ""])
def test_the_autumn_hour_of_times_that_end_their_intervals(tmp_path, step, mark):
    starts = pd.date_range("2020-10-10", "2020-11-04 23:59", freq=step, tz="America/Chicago")
    ends, values = starts.tz_localize(None) + starts.freq, load(starts).to_numpy()
    stamps = ends.strftime("%m/%d/%Y %H:%M") + np.where(ends.duplicated(), mark, "")
    pd.DataFrame({"Hour Ending": stamps, "load": values}).to_csv(tmp_path / "t", index=False)
    truth = rv.fit_curves(pd.Series(values, starts)).forecast().value
    np.testing.assert_allclose(rv.fit_curves(rv.read(tmp_path / "t")).forecast().value, truth)
