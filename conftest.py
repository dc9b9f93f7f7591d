"""Settings for the tests and the docstring examples alike."""

import os
import sys

import pytest
from hypothesis import settings

os.environ["MPLBACKEND"] = "agg"
# Test workers already fill the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
