"""Files that version 0.1.0 saved. They are never made again: every later version must open them."""

import json
from pathlib import Path

import numpy as np
import pytest

import resolvent as rv
from tests.robustness.jobs import JOBS

FOLDER = Path(__file__).with_name("format-1")
ANSWERS = json.loads((FOLDER / "answers.json").read_text())  # each fit's values, as it was saved


@pytest.mark.parametrize("kind", JOBS)
def test_an_earlier_file_opens_whole(kind):
    fit = rv.load(FOLDER / f"{kind}.npz")
    value, lower, upper = JOBS[kind].level(fit)
    np.testing.assert_allclose(np.ravel(value), ANSWERS[kind], rtol=1e-3, atol=1e-3)
    assert np.all((lower < value) & (value < upper))
    assert fit.summary().findings
    assert fit.results()
    assert len(fit.to_frame())
