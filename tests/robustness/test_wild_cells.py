"""One wild cell changes nothing, and real extremes stay."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import resolvent as rv
from resolvent.core.flags import missing_codes, screened
from resolvent.core.record import as_record

FITS = {
    "diffusion": (1, rv.fit_diffusion, lambda fit: fit.drift([9.0, 10.0, 11.0])),
    "curves": (12, rv.fit_curves, lambda fit: fit.forecast()),
    "network": (2, rv.fit_network, lambda fit: fit.coefficients()),
}
WILD = [9999, -999, -99.99, 65535, -32768, 9.96921e36, float(np.float32(-999.9)), 1734.5, -1e200]


def record(columns, seed=0, rows=400):
    shocks = np.random.default_rng(seed).normal(size=(rows, columns))
    return 10 + lfilter([0.6], [1, -0.8], shocks, axis=0)


def ends(estimate):
    return np.array([estimate.value, estimate.lower, estimate.upper])


@pytest.mark.parametrize("job", FITS)
@given(seed=st.integers(0, 99), row=st.integers(1, 398), value=st.sampled_from(WILD))
def test_a_fit_answers_as_if_the_cell_were_missing(job, seed, row, value):
    columns, fit, answer = FITS[job]
    wild, holed = record(columns, seed), record(columns, seed)
    wild[row, row % columns], holed[row, row % columns] = value, np.nan
    found = fit(wild)
    np.testing.assert_allclose(ends(answer(found)), ends(answer(fit(holed))))
    assert found.ignored()["value"].tolist() == [value]


@pytest.mark.parametrize("job", FITS)
def test_the_summary_names_the_cell_also_after_saving(job, tmp_path):
    columns, fit, _ = FITS[job]
    frame = pd.DataFrame(record(columns), pd.date_range("2020-01-01", periods=400))
    frame.iloc[31, 0] = 9999
    fit(frame).save(tmp_path / "fit")
    (sentence,) = [one for one in rv.load(tmp_path / "fit").summary().findings if "9999" in one]
    assert "2020-02-01" in sentence


def garch(rng, size):
    variance, returns = 1.0, []
    for shock in rng.normal(size=size).tolist():
        returns.append(variance**0.5 * shock)
        variance = 0.01 + 0.12 * returns[-1] ** 2 + 0.87 * variance
    return np.array(returns)


HEAVY = {
    "t(3)": lambda rng, size: rng.standard_t(3, size),
    "lognormal": lambda rng, size: rng.lognormal(0, rng.uniform(0.5, 2), size),
    "GARCH": garch,
}


@pytest.mark.parametrize("law", HEAVY)
def test_heavy_tails_lose_nothing(law):
    rng = np.random.default_rng(0)
    sizes = np.geomspace(100, 20_000, 300).astype(int)
    assert np.mean([len(screened(as_record(HEAVY[law](rng, n)))[1]) > 0 for n in sizes]) <= 0.01
    tables = (HEAVY[law](rng, 24 * n).reshape(n, 24) for n in range(40, 340, 2))
    assert np.mean([len(rv.fit_curves(one).ignored()) > 0 for one in tables]) <= 0.014


def test_a_crash_a_spike_and_a_ceiling_stay():
    rng = np.random.default_rng(0)
    crash, spike = rng.normal(size=(2, 5000))
    crash[99], spike[99] = -25, 150
    ceiling = np.minimum(rng.lognormal(6, 0.5, 5000), 999)
    prices = rng.choice([799.0, 849, 899, 999], 5000)
    sunshine = np.maximum(np.sin(np.arange(5000) / 4) - 0.3, 1e-5 * rng.random(5000))
    assert not screened(as_record(np.column_stack([crash, spike, ceiling, prices, sunshine])))[1]


@pytest.mark.parametrize("name", ["germany_price", "beijing_pm25", "vix", "dy2009", "oil_market"])
def test_real_records_lose_nothing(shared, name):
    assert not screened(as_record(pd.read_csv(shared(f"data/{name}.csv"), index_col=0)))[1]


def test_codes_are_found_however_many_they_are_and_beside_a_wild_value():
    values = record(1)[:, 0]
    values[:250], values[250], values[251] = -999, 99.9, 123456.7
    np.testing.assert_array_equal(missing_codes(values), np.arange(400) <= 250)


def test_a_code_is_no_breach_of_the_bounds():
    curves = record(12)
    curves[50, 3] = -999
    assert rv.fit_curves(curves, bounds=(0, None)).ignored()["value"].tolist() == [-999]


def test_the_bootstrap_leaves_out_a_code_and_keeps_any_other_value():
    coded, wild, holed = (record(1) for _ in range(3))
    coded[7], wild[7], holed[7] = -9999, 5432.1, np.nan
    expected = rv.stats.bootstrap(holed, rng=0)
    found = rv.stats.bootstrap(coded, rng=0)
    np.testing.assert_array_equal(ends(found), ends(expected))
    assert "-9999 in column 0 at row 7" in found.summary().cautions[0]
    kept = rv.stats.bootstrap(wild, rng=0)
    assert kept.value == pytest.approx(wild.mean())
    (caution,) = kept.summary().cautions
    assert "5432.1" in caution
    assert f"Without it, the mean is {expected.value:.2f}" in caution


def test_an_estimate_with_a_value_has_ends():
    with pytest.raises(rv.ConvergenceError, match="could not be computed"):
        rv.Estimate(value=[1.0, 2.0], lower=[0.0, np.nan], upper=3.0, se=1.0, level=0.95)
    rv.Estimate(value=np.nan, lower=np.nan, upper=np.nan, se=np.nan, level=0.95)
