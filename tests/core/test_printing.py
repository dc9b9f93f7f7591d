"""Everything that a user prints can be shown by a console that lacks Unicode."""

import ast
import io
import os
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import resolvent as rv

CAUSE, EFFECT = "降水 µm", "Växjö σ−1"
ENCODINGS = ["ascii", "cp1252", "cp437", "utf-8"]


def escaped(text, encoding):
    return text.encode(encoding, "backslashreplace").decode(encoding)


@pytest.fixture(scope="module")
def frame():
    values = np.random.default_rng(0).normal(size=(400, 2))
    values[1:, 1] += 0.8 * values[:-1, 0]
    times = pd.date_range("2020", periods=400, freq="6h", name="time")
    return pd.DataFrame(values, times, [CAUSE, EFFECT])


@pytest.fixture(scope="module")
def results(frame):
    network, curves = rv.fit_network(frame), rv.fit_curves(frame, "1D", exog=[CAUSE])
    with pytest.raises(rv.DataError) as refusal:
        rv.fit_diffusion(frame)
    return [
        network,
        network.summary(),
        network.forecast(2),
        network.connectedness(),
        curves,
        curves.model,
        rv.backtest_curves(frame[EFFECT], "1D", last=10),
        rv.fit_diffusion(frame[EFFECT], family="ou"),
        rv.stats.bootstrap(frame[EFFECT], np.mean, rng=0),
        rv.Estimate(value=1, lower=0, upper=2, se=1, level=0.95, name=EFFECT),
        rv.HypothesisTest(statistic=1, pvalue=0.5, null=f"{CAUSE} is zero", method="A test"),
        refusal.value,
    ]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_results_print_with_their_names_and_directions(results, encoding):
    console = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    with redirect_stdout(console):
        for result in results:
            print(result, f"{result}")
        page = results[0]._repr_html_()
    assert escaped(f"{CAUSE} -> {EFFECT}", encoding) in console.buffer.getvalue().decode(encoding)
    assert CAUSE in page


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_the_command_prints_the_direction(frame, encoding, tmp_path):
    frame.to_csv(tmp_path / "in.csv")
    command = [sys.executable, "-m", "resolvent", "network", tmp_path / "in.csv"]
    shown = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": encoding})
    assert escaped(f"{CAUSE} -> {EFFECT}", encoding) in shown.decode(encoding)


def test_the_librarys_own_sentences_are_ascii():
    """Pictures and pages may use any character, and the readers of files must know many."""
    root, found = Path(rv.__file__).parent, []
    for path in root.rglob("*.py"):
        if "plot" in path.stem or path.stem == "dates" or path.parent.name == "io":
            continue
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = (str(one.value) for one in set(nodes) - docstrings if isinstance(one, ast.Constant))
        found += [(path.name, text) for text in texts if " " in text and not text.isascii()]
    assert not found
