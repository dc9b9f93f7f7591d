import numpy as np
import pandas as pd
import pytest

from resolvent import DataError
from resolvent.core.dates import parse_times

DAYS = pd.bdate_range("1998-11-02", periods=400)
HALF_HOURS = pd.date_range("2000-06-05", periods=200, freq="30min")
MONTHS = pd.period_range("1962-01", periods=600, freq="M")
QUARTERS = pd.period_range("1953Q1", periods=40, freq="Q")


def parse(labels, **options):
    return parse_times(pd.Index(labels), **options)


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y"),
        *("%m/%d/%y", "%y-%m-%d", "%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y"),
        *("%A, %d %B %Y", "%Y-%m-%d 00:00:00", "%Y年%m月%d日"),
    ],
)
def test_spellings_of_a_day(spelling):
    assert list(parse([day.strftime(spelling) for day in DAYS])) == list(DAYS)


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d %b %Y %H:%M:%S.%f",
        "%Y%m%dT%H%M%S",
        "%a %b %d %H:%M:%S CEST %Y",
        "%d.%m.%Y %H:%M - later",
    ],
)
def test_spellings_of_a_time(spelling):
    assert list(parse(HALF_HOURS.strftime(spelling))) == list(HALF_HOURS)


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m", "%YM%m", "%m/%Y", "%Y%m", "%b %Y", "%b-%y", "%B %Y", "%Y %b"),
        *("%Y-%m-01", "%Y-%m-%d", "01/%m/%Y", "%m/01/%Y", "%m/1/%y"),
    ],
)
def test_spellings_of_a_month(spelling):
    assert parse(MONTHS.strftime(spelling)).equals(MONTHS)


@pytest.mark.parametrize(
    "spelling", ["%YQ%q", "%Y-Q%q", "Q%q %Y", "%Y:Q%q", "%qQ%Y", "%Y-%m", "%Y-%m-%d"]
)
def test_spellings_of_a_quarter(spelling):
    assert parse(QUARTERS.strftime(spelling)).equals(QUARTERS)


def test_years_and_weeks():
    assert parse(["1950", "1951"]).equals(pd.period_range("1950", "1951", freq="Y"))
    assert list(parse(["2020-W01", "2020-W02"]).strftime("%F")) == ["2019-12-30", "2020-01-06"]


def test_the_reading_with_even_steps_wins():
    labels = [f"{month:02}/01/2020" for month in range(1, 13)]
    assert parse([*labels, "01/01/2021"]).equals(pd.period_range("2020-01", "2021-01", freq="M"))
    with pytest.raises(DataError, match="--day-first"):
        parse(labels)
    assert parse(labels, dayfirst=True)[-1] == pd.Timestamp("2020-01-12")
    assert parse(labels, dayfirst=False)[-1] == pd.Period("2020-12")


def test_a_stated_order_is_never_overruled():
    with pytest.raises(DataError, match="13/01/2020"):
        parse(["12/01/2020", "13/01/2020", "14/01/2020"], dayfirst=False)


@pytest.mark.parametrize("bad", ["Total", "1999-02-30", "today", "1999", "1999-01-05 25:00"])
def test_one_bad_label_is_named(bad):
    labels = list(DAYS.strftime("%Y-%m-%d"))
    labels[40] = bad
    with pytest.raises(DataError, match=f"'{bad}', in row 41"):
        parse(labels)


@pytest.mark.parametrize(
    "labels",
    [["a", "b"], ["Jan", "Feb"], ["08:58", "09:30"], ["1", "2"], ["2020.5", "2020.6"], [], [None]],
)
def test_other_text_is_not_time(labels):
    assert parse(labels) is None


def test_blank_labels_and_the_end_of_the_day():
    times = parse(["2020-01-13 23:00", None, "2020-01-13 24:00"])
    assert times[1] is pd.NaT
    assert times[2] == pd.Timestamp("2020-01-14")


@pytest.mark.parametrize("zone", ["Australia/Melbourne", "America/Santiago", "Asia/Kolkata", "UTC"])
def test_offsets_keep_the_instant_and_the_local_clock(zone):
    truth = pd.date_range("2012-01-01", periods=2000, freq="7h", tz=zone)
    times = parse([stamp.isoformat() for stamp in truth])
    assert np.all(times == truth)
    assert np.all(times.tz_localize(None) == truth.tz_localize(None))


def test_offsets_of_no_zone_keep_the_instant():
    times = parse(["2020-01-01T12:00+09:00", "2020-01-01T12:00-03:00"])
    assert list(times.strftime("%H:%M %Z")) == ["03:00 UTC", "15:00 UTC"]
    with pytest.raises(DataError, match="UTC offset"):
        parse(["2020-01-01T12:00+09:00", "2020-01-01T13:00"])
