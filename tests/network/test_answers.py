"""The values of a fit's answers, against other libraries and closed forms."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.tsa.api import VAR

import resolvent as rv
from resolvent.core.estimate import PARTS
from truths.network.laws import chain, directed_coherence, responses, variance_table

AT, FREQUENCIES = [100, 450], [0.0, 0.1, 0.37]
QUESTIONS = {
    "coefficients": lambda fit, **band: fit.coefficients(AT, **band),
    "noise": lambda fit, **band: fit.noise(AT, **band),
    "autocovariance": lambda fit, **band: fit.autocovariance(AT, 2, **band),
    "inverse": lambda fit, **band: fit.inverse_autocovariance(AT, 3, **band),
    "partial covariance": lambda fit, **band: fit.partial_covariance(0, 2, AT, 2, **band),
    "power": lambda fit, **band: fit.power(AT, FREQUENCIES, **band),
    "coherence": lambda fit, **band: fit.coherence(AT, FREQUENCIES, **band),
    "partial coherence": lambda fit, **band: fit.partial_coherence(AT, FREQUENCIES, **band),
    "phase": lambda fit, **band: fit.partial_phase(AT, FREQUENCIES, **band),
    "directed": lambda fit, **band: fit.partial_directed_coherence(AT, FREQUENCIES, **band),
    "response": lambda fit, **band: fit.impulse_response(60, AT, **band),
    "table": lambda fit, **band: fit.connectedness(at=AT, **band).table,
    "total": lambda fit, **band: fit.connectedness(at=AT, **band).total,
    "forecast": lambda fit, **band: fit.forecast(4, **band),
}


@pytest.fixture(scope="module")
def data():
    return chain().simulate(600, rng=0) * [1, 10, 0.1] + [0, 50, -3]


@pytest.fixture(scope="module")
def fit(data):
    return rv.fit_network(data, lags=2)


@pytest.fixture(scope="module")
def explosive():
    return rv.fit_network(
        rv.TVVAR(lambda u: np.diag([0.6 + 0.55 * u, 0.5, 0.2]), np.eye(3)).simulate(460, rng=1),
        lags=1,
    )


def test_each_answer_is_that_of_the_fitted_model(fit):
    model, u = fit.model, fit.path.times[AT]
    lags = [-2, 0, 1, 4]
    for found, expected in [
        (fit.coefficients(AT), model.coefficients(u)),
        (fit.noise(AT), model.noise(u)),
        (fit.spectrum(AT, FREQUENCIES), model.spectrum(u, FREQUENCIES)),
        (fit.coherence(AT, FREQUENCIES), model.coherence(u, FREQUENCIES)),
        (fit.partial_coherence(AT, FREQUENCIES), model.partial_coherence(u, FREQUENCIES)),
        (fit.autocovariance(AT, lags), model.autocovariance(u, lags)),
        (fit.inverse_autocovariance(AT, lags), model.inverse_autocovariance(u, lags)),
        (fit.partial_covariance(2, 1, AT, lags), model.partial_covariance(2, 1, u, lags)),
        (fit.partial_covariance(1, None, AT, lags), model.partial_covariance(1, None, u, lags)),
        (fit.impulse_response(5, AT), [responses(model, time, 5) for time in u]),
        (fit.connectedness(7, AT).table, [variance_table(model, time, 7) for time in u]),
        (
            fit.partial_directed_coherence(AT, FREQUENCIES),
            [directed_coherence(model, time, FREQUENCIES) for time in u],
        ),
    ]:
        assert_allclose(found.value, expected, rtol=1e-7, atol=1e-9, err_msg=found.name)


def test_a_constant_fit_answers_as_statsmodels_does(data):
    fit, peer = rv.fit_network(data, lags=2, method="constant"), VAR(data).fit(2)
    irf = peer.irf(6)
    unit = fit.impulse_response(6, 300, shock="unit")
    assert_allclose(unit.value[0], irf.irfs, atol=1e-8)
    assert_allclose(unit.se[0, 1:4], irf.stderr()[1:4], rtol=0.35)
    assert_allclose(
        fit.impulse_response(6, 300, shock="cholesky").value[0], irf.orth_irfs, atol=1e-8
    )
    assert_allclose(fit.autocovariance(300, 3).value[0], peer.acf(3), atol=1e-7)
    forecast = fit.forecast(5)
    assert_allclose(forecast.value, peer.forecast(data[-2:], 5))
    assert_allclose(forecast.se**2, np.einsum("hii->hi", peer.mse(5)), rtol=0.06)


def test_a_cholesky_order_is_that_of_reordered_columns(data):
    order = [2, 0, 1]
    fit = rv.fit_network(data, lags=2, method="constant")
    found = fit.impulse_response(3, 300, shock="cholesky", order=order).value[0]
    expected = VAR(data[:, order]).fit(2).irf(3).orth_irfs
    assert_allclose(found[:, order][:, :, order], expected, atol=1e-8)


def test_the_diebold_yilmaz_table_is_reproduced(shared):
    reference = json.loads(shared("reference/network.json").read_text())["dy2012"]
    frame = pd.read_csv(shared("data/dy2012.csv"), index_col=0, parse_dates=True)
    found = rv.fit_network(frame, lags=4, method="constant").connectedness(10, "2005-06-01")
    assert found.total.value[0] == pytest.approx(12.59, abs=0.005)
    for part, key in [
        ("table", "table"),
        ("to_others", "to"),
        ("from_others", "from"),
        ("net", "net"),
    ]:
        assert_allclose(getattr(found, part).value[0], reference[key], atol=1e-7)
    assert found.to_frame().loc["to others", "from others"] == pytest.approx(reference["total"])


def test_a_delay_shows_as_a_falling_phase_in_hertz():
    rows = np.random.default_rng(2).normal(size=(3000, 2))
    rows[2:, 1] += rows[:-2, 0]
    phase = rv.fit_network(rows, rate=100).partial_phase(1500, [5, 10])[0, :, 1, 0]
    assert_allclose(phase.value, -2 * np.pi * np.array([5, 10]) * 0.02, atol=0.15)
    assert np.all(phase.upper - phase.lower < 0.6)


def test_the_spectrum_in_hertz_integrates_to_the_variance(data):
    fit = rv.fit_network(data, lags=2, rate=250)
    power = fit.power(300, np.linspace(-125, 125, 65))
    total = np.trapezoid(power.value[0], power.axes["frequency"], axis=0)
    assert_allclose(total, fit.autocovariance(300, 0).value[0, 0].diagonal())


@pytest.mark.parametrize("name", QUESTIONS)
def test_bands_hold_the_value_and_widen_with_the_level_and_when_simultaneous(fit, name):
    narrow, usual = QUESTIONS[name](fit, level=0.8), QUESTIONS[name](fit)
    joint = QUESTIONS[name](fit, simultaneous=True)
    assert joint.simultaneous
    assert np.all((narrow.lower <= narrow.value) & (narrow.value <= narrow.upper))
    for inner, outer in [(narrow, usual), (usual, joint)]:
        assert np.all((outer.lower <= inner.lower + 1e-9) & (inner.upper <= outer.upper + 1e-9))
        assert np.sum(outer.upper - outer.lower) > np.sum(inner.upper - inner.lower)
    assert_array_equal(usual.lower, QUESTIONS[name](fit).lower)


@pytest.mark.parametrize("name", QUESTIONS)
def test_an_explosive_fit_has_finite_answers(explosive, name):
    assert explosive.model.largest_root(explosive.path.times[AT]).max() > 1
    found = QUESTIONS[name](explosive)
    assert all(np.isfinite(getattr(found, part)).all() for part in PARTS)


def test_an_explosive_fit_has_a_covariance_and_shares(explosive):
    assert np.linalg.eigvalsh(explosive.autocovariance(450, 0).value).min() > 0
    table = explosive.connectedness(2000, 450).table
    assert_allclose(table.value.sum(axis=-1), 100)
    assert np.all((table.lower >= 0) & (table.upper <= 100))
    assert np.isfinite(explosive.resample(3, rng=0)).all()


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_answers_follow_the_units(data, fit, unit):
    scaled = rv.fit_network(data * unit, lags=2)
    powers = {"partial coherence": 0, "table": 0, "response": 1, "forecast": 1, "power": 2}
    for name, power in (powers | {"inverse": -2, "noise": 2}).items():
        found, expected = QUESTIONS[name](scaled), QUESTIONS[name](fit)
        for part in PARTS:
            ours, theirs = getattr(found, part) / unit**power, getattr(expected, part)
            assert_allclose(ours, theirs, rtol=1e-4, atol=1e-8, err_msg=f"{name} {part}")


def test_in_real_time_a_later_row_changes_no_earlier_answer(data):
    changed = data.copy()
    changed[500:] *= 3
    first, second = (rv.fit_network(rows, lags=2, realtime=True) for rows in (data, changed))
    for name in ("partial coherence", "total", "response", "power"):
        for part in PARTS:
            found = [getattr(QUESTIONS[name](fit), part) for fit in (first, second)]
            assert_allclose(*found, rtol=1e-6, atol=1e-10)


def test_a_forecast_steps_over_missing_last_rows(data):
    gappy = np.vstack([data, np.full((2, 3), np.nan)])
    whole, late = (rv.fit_network(rows, lags=2, method="constant") for rows in (data, gappy))
    assert_allclose(late.forecast(3).value, whole.forecast(5).value[2:])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.spectrum(AT, [10]), "rate="),
        (lambda fit: fit.partial_covariance("x", 1), "No series is called 'x'"),
        (lambda fit: fit.impulse_response(3, shock="big"), "one of"),
        (lambda fit: fit.impulse_response(3, shock="cholesky", order=[0, 0, 1]), "every series"),
        (lambda fit: fit.connectedness(0), "horizon"),
        (lambda fit: fit.forecast(10**9), "limit"),
        (lambda fit: fit.autocovariance(AT, 10**12), "limit"),
        (lambda fit: fit.autocovariance(AT, [10**12]), "limit"),
        (lambda fit: fit.spectrum(None, np.linspace(0, 0.5, 10**5)), "limit"),
        (lambda fit: fit.noise(level=95), "between 0 and 1"),
    ],
)
def test_bad_questions_are_refused(fit, call, message):
    with pytest.raises(rv.DataError, match=message):
        call(fit)
