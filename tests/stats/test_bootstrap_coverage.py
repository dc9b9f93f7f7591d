"""Quick checks of coverage. The benchmarks run the same trials for longer."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from benchmarks.calibration import resampling as studies

# Each trial is repeated so often that a true rate of 0.95 stays above its bound.
TRIALS = {
    "AR(1) 0.85": (partial(studies.defaults, 400, 0.85, "normal"), 100, 0.88),
    "GARCH": (partial(studies.volatility, 400, 0.1, 0.8), 100, 0.84),
    "two samples": (studies.two_samples, 50, 0.85),
    "schemes": (partial(studies.schemes, 0.6), 50, 0.85),
    "functions": (studies.functions, 30, 0.8),
    "unequal spreads": (studies.unequal_spreads, 80, 0.87),
    "functionals": (partial(studies.functionals, 200, 0.7), 60, 0.85),
    "transforms": (studies.transforms, 150, 0.89),
    "distribution": (partial(studies.distribution, 400, 0.85), 60, 0.85),
}


@pytest.mark.parametrize("name", TRIALS)
def test_intervals_cover_and_tests_keep_their_size(name):
    trial, repeats, bound = TRIALS[name]
    rng = np.random.default_rng(0)
    rates = pd.DataFrame([trial(rng) for _ in range(repeats)], dtype=float).mean()
    is_test = rates.index.isin(studies.TESTS) | (trial is studies.unequal_spreads)
    right = rates.where(~is_test, 1 - rates)
    assert right.min() >= bound, right


def test_independent_rows_pay_little_for_the_default():
    rng = np.random.default_rng(0)
    assert pd.DataFrame([studies.extra_width(rng) for _ in range(50)]).mean(axis=None) < 1.05
