"""Crises, jumps and late series: what a smooth fit alone gets wrong."""

import numpy as np
import pandas as pd
import pytest

import resolvent as rv
from truths.network.laws import variance_table
from truths.network.records import Truth, covers, episode, own, step, unlinked, wave

# A link that is there for 120 of 2,000 rows, while the shocks double and become correlated.
CRISIS = Truth(
    3,
    own(0.3, 0.2, 0.4) | {(1, 1, 0): episode(0, 0.8, 0.6, 0.66)},
    size=episode(1, 2, 0.6, 0.66),
    correlation=episode(0.1, 0.7, 0.6, 0.66),
)
INSIDE, OUTSIDE = np.array([1225, 1260, 1295]), np.array([300, 1100, 1420, 1900])


@pytest.fixture(scope="module")
def crises():
    return [rv.fit_network(CRISIS.simulate(2000, seed)) for seed in range(12)]


@pytest.mark.parametrize("at", [INSIDE, OUTSIDE], ids=["inside", "outside"])
def test_a_crisis_is_in_the_path_and_its_bands(crises, at):
    true, noise = CRISIS.coefficients(at / 2000)[:, 0, 1, 0], CRISIS.noise(at / 2000)
    links = [fit.coefficients(at)[:, 0, 1, 0] for fit in crises]
    assert np.median([np.abs(link.value - true) for link in links]) < 0.1
    assert np.mean([covers(link, true) for link in links]) > 0.85
    assert np.mean([covers(fit.noise(at), noise) for fit in crises]) > 0.88


def test_a_crisis_is_dated_listed_and_headlined(crises):
    for fit in crises:
        (dates,) = fit.episodes().nlargest(1, "time")[["time", "end"]].to_numpy()
        assert dates == pytest.approx([1200, 1319], abs=40)
    varying = [
        fit.edges().query("source == 0 and target == 1 and kind == 'varying'") for fit in crises
    ]
    assert sum(map(len, varying)) >= 9
    assert crises[0].summary().findings[0].startswith("The largest change")


def test_the_rise_in_connectedness_has_an_interval(crises):
    def total(u):
        law = rv.TVVAR(CRISIS.coefficients(np.array([u]))[0], CRISIS.noise(np.array([u]))[0])
        return 100 - variance_table(law, 0).trace() / 3

    rises = [fit.connectedness(at=1260, since=300).total[0] for fit in crises]
    assert sum(rise.lower < total(0.63) - total(0.15) < rise.upper for rise in rises) >= 10
    assert min(rise.lower for rise in rises) > 0


def test_episodes_are_saved(crises, tmp_path):
    crises[0].save(tmp_path / "fit.npz")
    loaded = rv.load(tmp_path / "fit.npz")
    pd.testing.assert_frame_equal(loaded.episodes(), crises[0].episodes())
    np.testing.assert_allclose(loaded.noise(INSIDE).upper, crises[0].noise(INSIDE).upper)


@pytest.mark.parametrize(
    "truth", [unlinked(3, shocks="t4"), Truth(3, own(0.4, 0.3) | {(1, 1, 0): wave(0.45)})]
)
def test_steady_or_smooth_series_seldom_get_an_episode(truth):
    assert sum(len(rv.fit_network(truth.simulate(1000, s)).episodes()) for s in range(20)) <= 3


def test_lulls_between_rare_events_are_not_episodes():
    counts = np.random.default_rng(0).poisson(0.2, (15, 2500, 3))
    assert sum(len(rv.fit_network(x, lags=1).episodes()) for x in counts) <= 1


def test_the_size_and_the_date_of_a_shift_are_covered():
    truth = Truth(2, own(0.4, 0.3) | {(1, 1, 0): step(-0.2, 0.3, at=0.4)})
    tables = [rv.fit_network(truth.simulate(600, seed), lags=1).changes() for seed in range(25)]
    found = pd.concat(tables).query("source == 0 and target == 1 and kind == 'link'")
    assert len(found.query("lower < 0.5 < upper")) >= 22
    assert len(found.query("time_lower <= 240 <= time_upper")) >= 22
    assert (found["time_upper"] - found["time_lower"]).median() < 110


def test_a_small_jump_is_covered_along_its_curve():
    truth, at = Truth(2, own(0.4, 0.3) | {(1, 1, 0): step(0, 0.3)}), np.arange(8, 500, 16)
    bands = [rv.fit_network(truth.simulate(500, s), lags=1).coefficients(at) for s in range(40)]
    assert np.mean([covers(band, truth.coefficients(at / 500))[:, 0, 1, 0] for band in bands]) > 0.9


def test_there_is_no_estimate_where_a_series_has_no_values():
    frame = pd.DataFrame(unlinked(2).simulate(600, 0), columns=["early", "late"])
    frame.loc[:399, "late"] = np.nan
    fit = rv.fit_network(frame, lags=1)
    assert fit.rows_fitted == 199
    assert fit.connectedness().total.axes["time"][[0, -1]].tolist() == [400, 599]
    assert fit.noise(slice(450, None)).axes["time"][[0, -1]].tolist() == [450, 599]
    assert "400 to 599, for want of values of late" in fit.summary().cautions[0]
    with pytest.raises(rv.DataError, match="no estimate at 100"):
        fit.coefficients(100)


def test_rows_lost_to_holidays_are_counted():
    x = unlinked(2).simulate(600, 0)
    x[10::20, 0] = np.nan
    fit = rv.fit_network(x, lags=4)
    assert fit.overview()["rows_fitted"].item() == 600 - 4 - 30 * 5
    assert "Only 446 of 600 rows" in fit.summary().cautions[0]


def test_episodes_leave_slowly_rising_correlations_in_the_fit(shared):
    markets = rv.read(shared("data/dy2012.csv"))
    fit = rv.fit_network(markets)
    noise = fit.noise(["2000-10-16", "2008-10-15"]).value
    early, late = noise[:, 0, 2] / np.sqrt(noise[:, 0, 0] * noise[:, 2, 2])
    assert len(fit.episodes())
    assert late - early > 0.09  # half the shift of 0.18 that the separate scan of changes() finds
