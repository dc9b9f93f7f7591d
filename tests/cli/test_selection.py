"""Which rows and columns a command works on."""

import numpy as np
import pandas as pd
import pytest

from tests.cli.test_commands import SERIES

NETWORK = "network data.csv --method constant --lags 1"


def mean(shell, options, frame):
    shell.text(f"interval data.csv --resamples 200 --out mean.csv {options}", frame)
    return pd.read_csv("mean.csv")["value"].item()


@pytest.mark.parametrize(
    ("index", "span", "rows"),
    [
        (SERIES.index, "--from 2020-02 --to 2020-04", slice(19, 109)),
        (SERIES.index, "--to 2020-03-01", slice(49)),
        (pd.date_range("2020", periods=300, freq="h", tz="CET"), "--to 2020-01-03", slice(72)),
        (pd.date_range("2020", periods=300, freq="h"), "--to 2020-01-03T09:00", slice(58)),
        (pd.period_range("1950-01", periods=300, freq="M"), "--from 1960Q2", slice(123, None)),
        (pd.period_range("1700", periods=300, freq="Y"), "--to 1799", slice(100)),
        (pd.RangeIndex(0, 3000, 10), "--from 2000 --to 1000", slice(100, 201)),
        (None, "--from 11 --to 60", slice(10, 60)),
    ],
)
def test_a_span_includes_both_its_ends(shell, index, span, rows):
    frame = SERIES[["a"]].reset_index(drop=True)
    frame = frame if index is None else frame.set_axis(index.rename("time"))
    assert mean(shell, span, frame) == pytest.approx(frame["a"].iloc[rows].mean())


@pytest.mark.parametrize(
    ("name", "function"),
    [("log", np.log), ("negative-log", lambda x: -np.log(x)), ("sqrt", np.sqrt)],
)
def test_transforms(shell, name, function):
    found = mean(shell, f"--transform {name}", SERIES[["a"]])
    assert found == pytest.approx(function(SERIES["a"]).mean())
    assert "is -" in shell.refusal(f"interval data.csv --transform {name}", -SERIES)


def test_a_difference_follows_time_and_spans_no_gap_or_run(shell):
    frame = SERIES[["a"]].assign(run=np.arange(300) // 100).drop(SERIES.index[50])
    changes = frame.groupby("run")["a"].diff().drop(SERIES.index[51])
    shuffled = frame.sample(frac=1, random_state=0)
    found = mean(shell, "--transform difference --segments run", shuffled)
    assert found == pytest.approx(changes.mean())


def test_words_counters_and_empty_columns_are_not_series(shell):
    clean = shell.json(NETWORK, SERIES)["results"]
    extras = {"remark": "ok", "prompt": np.arange(300) % 10, "time_norm": np.linspace(0, 1, 300)}
    answer = shell.json(NETWORK, SERIES.assign(**extras, spare=np.nan))
    assert answer["results"] == clean
    assert "remark, prompt, time_norm and spare" in answer["input"]["notes"][0]


def test_a_bad_cell_matters_only_in_a_column_that_is_used(shell):
    frame = SERIES.astype(object)
    frame.iloc[7, 2] = "oops"
    assert "Row 9 of column 'c'" in shell.refusal(NETWORK, frame)
    assert shell.json(f"{NETWORK} --column a --column b")["input"]["columns"] == ["a", "b"]


def test_a_long_table_gives_what_the_wide_one_gives(shell):
    long = SERIES.melt(var_name="market", ignore_index=False)
    assert shell.json(NETWORK, long)["results"] == shell.json(NETWORK, SERIES)["results"]
    assert "--by market" in shell.refusal("diffusion data.csv", long)

    yields = SERIES[:80].set_axis([3, 12, 60], axis="columns")
    long = yields.melt(var_name="maturity", ignore_index=False).sort_index(kind="stable")
    wide = shell.json("curves data.csv", yields)["results"]
    assert shell.json("curves data.csv", long)["results"] == wide


def test_two_groups_seen_at_the_same_times_are_pairs(shell):
    long = SERIES[["a", "b"]].melt(var_name="site", ignore_index=False)
    found = mean(shell, "--groups site --statistic difference", long)
    assert found == pytest.approx((SERIES["a"] - SERIES["b"]).mean())


def test_columns_called_trial_are_trials_where_time_repeats(shell):
    frame = SERIES.assign(Trial=np.arange(300) // 100).set_axis(
        pd.Index(np.arange(300) % 100, name="sample")
    )
    answer = shell.json(NETWORK, frame)
    assert answer["input"]["trials"] == "Trial"
    assert answer["results"] == shell.json(f"{NETWORK} --trials trial")["results"]


def test_transforms_apply_in_turn(shell):
    found = mean(shell, "--transform log --transform difference", SERIES[["a"]])
    assert found == pytest.approx(np.log(SERIES["a"]).diff().mean())
    counts = SERIES[["a"]].round() - SERIES["a"].round().min()
    assert mean(shell, "--transform log1p", counts) == pytest.approx(np.log(1 + counts["a"]).mean())


@pytest.mark.parametrize("command", ["diffusion --family ou", "curves --period 5", "interval"])
def test_each_column_gets_the_fit_that_it_would_get_alone(shell, command):
    fits = shell.json(f"{command} data.csv --by column --overview key.csv", SERIES)["results"]
    assert pd.read_csv("key.csv")["column"].unique().tolist() == list(SERIES)
    alone = SERIES[["b"]].rename(columns={"b": "value"})
    assert fits["fits"]["b"] == shell.json(f"{command} data.csv", alone)["results"]


def test_a_download_of_prices_is_linked_by_the_field_that_is_named(shell):
    clean = shell.json(NETWORK, SERIES)["results"]["granger"]
    fields = pd.concat({"Close": SERIES, "Open": SERIES**2}, axis=1, names=["Price", "Ticker"])
    wide = shell.json(f"{NETWORK} --column close", fields)
    assert wide["input"]["columns"] == [f"Close / {name}" for name in SERIES]
    assert [row["pvalue"] for row in wide["results"]["granger"]] == [row["pvalue"] for row in clean]
    long = fields.stack(future_stack=True).reset_index("Ticker")
    assert "--column with one of Close and Open" in shell.refusal(NETWORK, long)
    assert shell.json(f"{NETWORK} --column Close")["results"]["granger"] == clean


def test_the_page_says_which_columns_were_left_out(shell, tmp_path):
    shell.text("interval data.csv --report page.html", SERIES[["a"]].assign(remark="ok"))
    assert "Left out, as not series: remark." in (tmp_path / "page.html").read_text("utf-8")


def test_seasons_can_be_taken_out_except_for_curves(shell):
    months = pd.period_range("1990-01", periods=300, freq="M", name="month")
    frame = pd.DataFrame({"a": SERIES["a"].to_numpy() + 9 * (months.month > 6)}, months)
    expected = (frame["a"] - frame.groupby(months.month)["a"].transform("mean")).std()
    found = mean(shell, "--transform deseason --statistic std", frame)
    assert found == pytest.approx(expected, rel=0.002)
    assert "own seasons" in shell.refusal("curves data.csv --transform deseason")
