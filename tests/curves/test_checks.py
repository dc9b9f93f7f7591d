"""The checks, what a fit says and shows, and its refusals."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import resolvent as rv
from resolvent.core.plain import as_plain
from truths.curves.records import load, truth

CURVES = truth(points=8).simulate(60, 0)[0]
LOAD = load(40, 0)


def failed(curves, **options):
    return set(rv.fit_curves(curves, **options).checks().query("not passed")["check"])


def test_the_checks_keep_their_size():
    fits = (rv.fit_curves(truth("local", 12).simulate(120, seed)[0]) for seed in range(100))
    assert np.mean([fit.checks()["pvalue"] < 0.05 for fit in fits], axis=0).max() <= 0.1


def test_each_check_finds_its_fault():
    law = truth("local", 12)
    curves = law.simulate(400, 0)[0]
    second_order = rv.FAR([0 * law.operator, law.operator], law.noise).simulate(400, rng=0)
    assert "white noise" in failed(second_order, lags=1)
    shifted = curves + 4 * (np.arange(400) >= 250)[:, None]
    assert "constant mean" in failed(shifted, method="cutoff", components=3)
    bending = curves + 6 * np.linspace(-0.5, 1, 400)[:, None] ** 2
    assert "constant mean" in failed(bending)
    reversed_ = rv.FAR(-law.operator, law.noise).simulate(200, rng=0)
    assert "constant operator" in failed(np.vstack([curves[:200], reversed_]))
    curves[100] += 5
    curves[390, 4] += 8
    assert "no outliers" in failed(curves)
    assert {100, 390} <= set(rv.fit_curves(curves).outliers()["curve"]) <= {100, 101, 390, 391}


def test_the_summary_gives_the_peak_and_the_total():
    fit = rv.fit_curves(LOAD["demand"])
    finding = fit.summary().findings[0]
    assert finding.startswith("2021-02-13: the peak will be")
    for estimate in (fit.peak(), fit.total()):
        assert repr(estimate[0]).split(": ")[1].split(", 95%")[0] in finding


def test_a_fit_that_lacks_future_covariates_says_so():
    fit = rv.fit_curves(LOAD, exog=["temperature", "holiday"])
    assert "future values of temperature and holiday" in fit.summary().findings[0]
    with pytest.raises(rv.DataError, match=r"'temperature' is not known .* 2021-02-13"):
        fit.forecast()
    with pytest.raises(rv.DataError, match="'temperature' is not known"):
        fit.forecast(exog=load(41, 0)[-24:-12])


@pytest.mark.parametrize(
    "make",
    [
        lambda: rv.fit_curves(LOAD["demand"][:-5].rename("$a_{<b>")),
        lambda: rv.backtest_curves(LOAD["demand"], last=10, steps=0, issued="12:00"),
    ],
)
def test_results_are_plain_and_pages_are_written(make, tmp_path):
    result = make()
    json.dumps(as_plain(result.results()), allow_nan=False)
    assert {"time", "value", "lower", "upper"} <= set(result.to_frame())
    result.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "data:image/png" in page
    assert "a_{<b>" not in page


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rv.fit_curves(CURVES[:14]), "14 whole curves"),
        (lambda: rv.fit_curves(CURVES[:1]), "1 whole curve"),
        (lambda: rv.fit_curves(np.ones((40, 5))), "constant at 1"),
        (lambda: rv.fit_curves(CURVES * np.nan), "only missing"),
        (lambda: rv.fit_curves(CURVES * [1, np.nan, *[1] * 6]), "point 1"),
        (
            lambda: rv.fit_curves(np.where(np.arange(60)[:, None] % 2, CURVES, np.nan)),
            "Only 0 curves",
        ),
        (lambda: rv.fit_curves(CURVES.ravel()), "Give period="),
        (lambda: rv.fit_curves(CURVES.ravel(), "1D"), "no dates"),
        (lambda: rv.fit_curves(CURVES.ravel(), 10**9), "more than the limit"),
        (lambda: rv.fit_curves(LOAD["demand"], "1M"), "period must be"),
        (lambda: rv.fit_curves(LOAD["demand"], "1h"), "does not hold several"),
        (lambda: rv.fit_curves(LOAD), "separate series"),
        (lambda: rv.fit_curves(CURVES, times=np.r_[0, 0.2, 2:60]), "evenly spaced"),
        (lambda: rv.fit_curves(CURVES, times=np.r_[0:30, 9000:9030]), "between 29 and 9000"),
        (lambda: rv.fit_curves(CURVES, method="spline"), "method must be"),
        (lambda: rv.fit_curves(CURVES, calendar="yes"), "calendar must be"),
        (lambda: rv.fit_curves(CURVES, lags=0), "lags must be"),
        (lambda: rv.fit_curves(CURVES, lags=55), "fewer lags"),
        (lambda: rv.fit_curves(CURVES, method="cutoff", components=9), "8 directions"),
        (lambda: rv.fit_curves(CURVES[:, :2], sobolev=2), "too short"),
        (lambda: rv.fit_curves(CURVES, grid=[1, 2]), "8 different positions"),
        (lambda: rv.fit_curves(CURVES, bounds=(1, 0)), "bounds must be"),
        (lambda: rv.fit_curves(CURVES, bounds=(0, None)), "outside bounds"),
        (lambda: rv.fit_curves(CURVES, exog=np.arange(5)), "same rows"),
        (lambda: rv.fit_curves(CURVES).forecast(0), "steps must be"),
        (lambda: rv.fit_curves(CURVES).forecast(exog=[1]), "no covariates"),
        (lambda: rv.fit_curves(CURVES).forecast(seen=CURVES[0]), "end of a curve"),
        (lambda: rv.fit_curves(CURVES).forecast(seen=CURVES), "one curve"),
        (lambda: rv.fit_curves(LOAD["demand"]).forecast(seen=LOAD["demand"][:3]), "times outside"),
        (lambda: rv.fit_curves(CURVES, exog=CURVES[:, 0]).forecast(exog=[1, 2, 3]), "3 values"),
        (
            lambda: rv.fit_curves(CURVES, exog={"a": CURVES[:, 0]}).forecast(exog={"b": 1}),
            "exog has b",
        ),
        (lambda: rv.fit_curves(CURVES, exog=CURVES[:, 0]).update(CURVES[:2]), "lack the covariate"),
        (
            lambda: rv.fit_curves(CURVES, exog=CURVES[:, 0]).update(
                CURVES[:2], exog={0: CURVES[:2]}
            ),
            "as before",
        ),
        (
            lambda: rv.fit_curves(pd.DataFrame(CURVES[:40], index=LOAD.index[::24]), exog=LOAD),
            "several rows",
        ),
        (lambda: rv.fit_curves(CURVES, lags=200), "200 lags"),
        (lambda: rv.fit_curves(CURVES).expected(method="limit"), "cut-off"),
        (lambda: rv.fit_curves(CURVES).update(CURVES[:2, :3]), "same columns"),
        (lambda: rv.fit_curves(LOAD["demand"]).update([1.0, 2.0], times=[1, 2]), "times are like"),
        (lambda: rv.backtest_curves(CURVES, last=50), "smaller last"),
        (lambda: rv.backtest_curves(LOAD["demand"], last=5, issued="25:00"), "within a curve"),
        (lambda: rv.FAR(np.ones((2, 3)), 1), "square"),
        (lambda: rv.FAR(np.eye(2), [[1, 2], [2, 1]]), "negative eigenvalue"),
        (lambda: rv.FAR(np.eye(2), 1, mean=[1, 2, 3]), "mean has shape"),
        (lambda: rv.FAR(np.eye(2), 1).simulate(5), "spectral radius"),
        (lambda: rv.curves.rebuild_curves([[1, 2]]), "No curve has 4"),
        (lambda: rv.curves.rebuild_curves([[1, 2]], [1, 2, 3]), "differ in shape"),
        (
            lambda: rv.fit_curves(
                LOAD["demand"], exog=pd.Series(1.0, index=pd.DatetimeIndex([None]))
            ),
            "no time",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(rv.DataError, match=message):
        call()


def test_the_command_forecasts_as_many_steps_as_asked(tmp_path):
    from click.testing import CliRunner

    from resolvent.cli.curves import curves

    data, out, saved = (str(tmp_path / name) for name in ("load.csv", "out.csv", "fit.npz"))
    load(30, 0)["demand"].to_csv(data)
    for more in (["--save", saved], ["--update", saved]):
        assert not CliRunner().invoke(curves, [data, "--steps", "3", "--out", out, *more]).exit_code
        assert len(pd.read_csv(out)) == 3 * 24
    refused = CliRunner().invoke(curves, [data, "--update", saved, "--lags", "2"])
    assert "Leave out --lags" in refused.output


def test_long_memory_is_named_and_a_short_one_is_not():
    rng = np.random.default_rng(3)
    noise = rng.normal(size=(2, 3000, 6))
    spectrum = np.fft.rfft(rng.normal(size=16384)) / np.arange(1, 8194) ** 0.4
    long, short = np.fft.irfft(spectrum)[:3000], lfilter([1], [1, -0.9], rng.normal(size=3000))
    assert "short memory" in failed(noise[0] + 2 * (long / long.std())[:, None])
    assert "short memory" not in failed(noise[1] + 2 * (short / short.std())[:, None])
