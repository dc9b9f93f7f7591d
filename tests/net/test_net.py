"""No answer moves unless it is meant to."""

import json

import numpy as np
import pytest

from tests.net.cases import CASES, FOLDER, pins


@pytest.mark.parametrize(("part", "name"), [(part, name) for part in CASES for name in CASES[part]])
def test_an_answer_is_where_it_was_pinned(part, name):
    pinned = json.loads((FOLDER / f"{part}.json").read_text())[name]
    for now, then in zip(pins(CASES[part][name]), map(np.array, pinned), strict=True):
        # Another BLAS rounds otherwise, and a search then stops a little elsewhere.
        slack = 0.02 * (then[2] - then[1]) + 1e-5 * np.abs(then).max()
        assert np.all(np.abs(now - then) <= slack), (now, then)
