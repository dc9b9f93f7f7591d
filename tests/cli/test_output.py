"""What a command writes, and what it leaves alone."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import resolvent as rv
from tests.cli.test_commands import SERIES

INTERVAL = "interval data.csv --column a --resamples 200"


@pytest.mark.parametrize("option", ["--out", "--report", "--save"])
def test_an_output_never_replaces_the_input(shell, option):
    SERIES.to_csv("data.csv")
    before = Path("data.csv").read_bytes()
    os.symlink("data.csv", "soft.csv")
    os.link("data.csv", "hard.csv")
    for name in ("data.csv", "./data.csv", "soft.csv", "hard.csv"):
        assert "replace the input" in shell.refusal(f"{INTERVAL} {option} {name}")
    assert Path("data.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out absent/table.csv", "folder does not exist"),
        ("--report .", "it is a folder"),
        ("--out same --save same", "same path"),
    ],
)
def test_a_bad_output_is_refused_before_the_file_is_read(shell, options, message):
    assert message in shell.refusal(f"diffusion absent.csv {options}")


@pytest.mark.parametrize(
    ("fault", "status"), [(OSError(28, "Disk full"), 2), (KeyboardInterrupt, 130)]
)
def test_a_failure_while_writing_leaves_the_older_file(shell, monkeypatch, fault, status):
    def fail(descriptor):
        raise fault

    Path("table.csv").write_text("older")
    monkeypatch.setattr(os, "fsync", fail)
    assert shell.run(f"{INTERVAL} --out table.csv", SERIES)[:2] == (status, "")
    assert Path("table.csv").read_text() == "older"
    assert sorted(os.listdir()) == ["data.csv", "table.csv"]


def test_names_stay_text_in_tables_pages_and_plots(shell):
    names = ["=SUM(A1)", "<script>x</script>", r"$\nope_$"]
    line = "network data.csv --method constant --out table.csv --report page.html"
    shell.text(line, SERIES.set_axis(names, axis="columns"))
    cells = set(pd.read_csv("table.csv").select_dtypes(exclude="number").to_numpy().ravel())
    assert "'=SUM(A1)" in cells
    assert "=SUM(A1)" not in cells
    page = Path("page.html").read_text(encoding="utf-8")
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert f"resolvent {line}" in page


@pytest.mark.parametrize("file", ["data.csv", "parts"])
def test_by_fits_each_series_and_tells_of_failures(shell, file):
    long = SERIES.assign(c=-1.0).melt(var_name="id", ignore_index=False)
    long.reset_index().to_parquet("parts", partition_cols=["id"])
    line = f"interval {file} --by id --transform log --resamples 200 --out all.csv --save fits"
    status, out, _ = shell.run(line, long)
    assert status == 1
    assert "c failed" in out
    alone = rv.stats.bootstrap(SERIES["b"].apply("log"), "mean", n_resamples=200, rng=0)
    assert pd.read_csv("all.csv", index_col="id").loc["b", "upper"] == pytest.approx(alone.upper)

    written = {path: path.stat().st_mtime_ns for path in Path("fits").iterdir()}
    assert shell.run(line)[1] == out
    assert {path: path.stat().st_mtime_ns for path in Path("fits").iterdir()} == written
    assert len(written) == 2


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ("--out table.csv", "table.csv"),
        ("--report page.html", "page.html"),
        ("--save my.fit", "my.fit"),
        ("--by column --save fits", "fits/a-"),
    ],
)
def test_a_failed_write_names_the_file(shell, monkeypatch, options, name):
    def fail(descriptor):
        raise OSError(28, "Disk full")

    monkeypatch.setattr(os, "fsync", fail)
    message = shell.refusal(f"{INTERVAL} {options}", SERIES)
    assert name in message.replace(os.sep, "/")
    assert "Disk full" in message


@pytest.mark.parametrize("file", ["data.csv", "data.xlsx", "data.parquet", "parts"])
def test_keys_keep_their_text_in_every_output(shell, file):
    keys = ["-1", "007", "01001", "07", "1.1", "1.10", "1000", "1E3", "NA", "yes"]
    values = np.random.default_rng(0).normal(size=(len(keys), 30)).round(3)
    long = pd.DataFrame({"id": np.repeat(keys, 30), "x": values.ravel()})
    long.to_csv("data.csv", index=False)
    long.to_excel("data.xlsx", index=False)
    long.to_parquet("data.parquet")
    long.to_parquet("parts", partition_cols=["id"])
    line = f"interval {file} --by id --resamples 99 --save fits"

    assert list(json.loads(shell.text(f"{line} --json"))["results"]["fits"]) == keys
    assert {key.replace(".", "_") for key in keys} == {
        name.rpartition("-")[0] for name in os.listdir("fits")
    }
    page = " --report page.html" * (file == "parts")
    printed = shell.text(f"{line} --out table.csv{page}")
    assert all(f"\n  {key} " in printed for key in keys)
    table = pd.read_csv("table.csv", dtype={"id": str}, keep_default_na=False)
    assert table["id"].tolist() == keys
    np.testing.assert_allclose(table["value"], values.mean(axis=1))
    if page:
        assert all(f">{key}<" in Path("page.html").read_text(encoding="utf-8") for key in keys)


def test_two_commands_share_a_folder(shell):
    shell.text("diffusion data.csv --by column --column a --family ou --save fits", SERIES)
    shell.text(f"{INTERVAL} --by column --save fits")
    shell.text(f"{INTERVAL} --by column --save fits --transform sqrt")
    kinds = sorted(rv.load(file).kind for file in Path("fits").iterdir())
    assert kinds == ["diffusion", "interval", "interval"]
    line = "curves data.csv --by column --backtest 3 --save fits"
    assert "cannot be saved" in shell.refusal(line)


def test_a_folder_of_parts_is_forecast_as_far_as_a_file_is(shell):
    years = rv.datasets.sea_temperatures().assign(id=7)
    years.to_parquet("parts", partition_cols=["id"])
    answers = [
        shell.json(f"curves {file} --by id --steps 3", years) for file in ("parts", "data.csv")
    ]
    assert answers[0]["results"] == answers[1]["results"]
    assert len(answers[0]["results"]["fits"]["7"]["forecast"]["value"]) == 3
