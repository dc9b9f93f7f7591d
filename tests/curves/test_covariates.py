"""Holidays, categories, and covariates that are known only up to now."""

import json

import holidays
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import resolvent as rv
from resolvent.cli.commands import resolvent as main
from truths.curves.records import load, truth


def hourly(curves, start="2022-01-03"):
    return pd.Series(
        np.ravel(curves), pd.date_range(start, periods=np.size(curves), freq="h"), name="y"
    )


def with_weather(days):
    rng = np.random.default_rng(0)
    sky = rng.choice(["clear", "rain", "snow"], (days, 4)).repeat(6, axis=1)
    effect = -6.0 * (sky == "rain") + 4 * (sky == "snow")
    return hourly(effect + truth("local").simulate(days, rng)[0]).to_frame().assign(sky=sky.ravel())


def with_a_leader(days):
    rng = np.random.default_rng(0)
    leader = truth("local").simulate(days + 1, rng)[0]
    follower = 2 * leader[:-1] + 0.3 * rng.normal(size=(days, 24))
    return hourly(follower).to_frame().assign(leader=leader[1:].ravel())


def test_a_region_is_its_dates_and_a_holiday_is_forecast_as_one(tmp_path):
    series, dates = (
        load(508, 0)["demand"],
        list(holidays.country_holidays("DE", years=range(2020, 2024))),
    )
    series -= (
        25 * series.index.normalize().isin(pd.DatetimeIndex(dates)) * (series.index.day_of_week < 5)
    )
    past, ascension = series[:-24], series[-24:]
    assert str(ascension.index[0].date()) == "2022-05-26"
    rv.fit_curves(past, holidays="de").save(tmp_path / "fit.npz")
    forecast = rv.load(tmp_path / "fit.npz").forecast().value
    np.testing.assert_allclose(forecast, rv.fit_curves(past, holidays=dates).forecast().value)
    assert np.mean(rv.fit_curves(past).forecast().value - forecast) == pytest.approx(25, abs=7)


@pytest.mark.parametrize(
    ("given", "message"),
    [("AU-VIK", "nearest are AU-VIC"), ("Germany", "nearest are DE"), (["soon"], "list of dates")],
)
def test_an_unknown_region_lists_near_ones(given, message):
    with pytest.raises(rv.DataError, match=message):
        rv.fit_curves(load(20, 0)["demand"], holidays=given)


def test_holidays_need_dates():
    with pytest.raises(rv.DataError, match="dated curves"):
        rv.fit_curves(truth().simulate(20, 0)[0], holidays="DE")


def test_victoria_needs_no_column_of_holidays(shared):
    frame = pd.read_csv(shared("data/victoria_load.csv"), index_col=0)
    own = rv.backtest_curves(frame, last=365, exog=["temperature", "holiday"])
    flags = frame.pop("holiday").to_numpy()[-365 * 48 + 24 :: 48] > 0
    test = rv.backtest_curves(frame, last=365, exog="temperature", holidays="AU-VIC")
    assert test.rmse <= own.rmse
    band = test.forecasts
    assert ((band.lower <= test.actual) & (test.actual <= band.upper))[flags].mean() >= 0.85


def test_words_are_a_category_in_any_letter_case():
    frame = with_weather(120)
    assert rv.backtest_curves(frame, last=30, exog="sky").rmse < 1.25  # the noise is 1
    fit = rv.fit_curves(frame[:-48], exog="sky").update(
        frame[-48:-24].assign(sky=frame["sky"].str.upper())
    )
    forecast = fit.forecast(exog=frame[["sky"]][-24:].astype("category")).value
    np.testing.assert_allclose(
        forecast, rv.backtest_curves(frame, last=1, exog="sky").forecasts.value
    )
    rain, snow = (fit.forecast(exog={"sky": word}).value for word in ("rain", "snow"))
    assert np.mean(snow - rain) == pytest.approx(10, abs=1)
    assert "'hail'" in fit.update(frame[-24:].assign(y=np.nan, sky="hail")).summary().cautions[0]
    with pytest.raises(rv.DataError, match="held words"):
        fit.forecast(exog={"sky": 1.0})


def test_a_stray_word_among_numbers_is_still_refused():
    frame = load(20, 0).astype({"temperature": object})
    frame.iloc[5, 1] = "warm"
    with pytest.raises(rv.DataError, match="holds 'warm'"):
        rv.fit_curves(frame, exog=["temperature", "holiday"])


def test_a_past_covariate_helps_and_is_never_read_ahead():
    frame = with_a_leader(300)
    tests = rv.backtest_curves(frame, last=150, steps=[1, 3], past_exog="leader")
    assert tests[1].rmse < 0.4
    assert tests.overview()["coverage"].between(0.92, 0.985).all()
    fresh = rv.fit_curves(frame[: -24 * 10], past_exog="leader").update(frame[-24 * 10 : -24 * 3])
    np.testing.assert_allclose(fresh.forecast(3).upper[-1], tests[3].forecasts.upper[-1])


def test_the_command_takes_them_all_and_updates(tmp_path):
    frame = with_weather(61).assign(leader=with_a_leader(61)["leader"]).rename_axis("time")
    frame.iloc[-24:, [0, 2]] = np.nan
    old, new, saved, out = (str(tmp_path / name) for name in ("a.csv", "b.csv", "f.npz", "o.csv"))
    frame[:-48].to_csv(old)
    frame[-48:].to_csv(new)
    options = "--exog sky --past-exog leader --holidays DE --scale asinh --save"
    for line in (
        f"{old} {options} {saved}",
        f"{new} --update {saved} --quantiles .1,.9 --out {out}",
    ):
        assert not CliRunner().invoke(main, ["curves", *line.split()]).exit_code
    fit = rv.fit_curves(frame, exog="sky", past_exog="leader", holidays="DE", scale="asinh")
    np.testing.assert_allclose(
        pd.read_csv(out)[["q0.1", "q0.9"]].T, fit.quantiles([0.1, 0.9])[:, 0]
    )
    line = f"curves {old} --column y --backtest 5 --steps 1,2 --quantiles 0.5 --json"
    results = json.loads(CliRunner().invoke(main, line.split()).stdout)["results"]
    assert list(results["horizons"]) == ["1", "2"]
