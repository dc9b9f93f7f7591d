import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats as laws

from resolvent import DataError
from resolvent.stats import bounds

# Each with the constants of Exp(1) - 1, whose mean of n has a gamma law.
EXPONENTIAL = [
    bounds.chebyshev(1),
    bounds.sub_exponential(math.sqrt(2), 2),
    bounds.bernstein(1, 1),
    bounds.berry_esseen(1, 12 / math.e - 2),
]


@pytest.mark.parametrize("bound", [*EXPONENTIAL, bounds.markov(2 / math.e), bounds.markov(9, 4)])
def test_bounds_lie_above_the_exact_tail(bound):
    for n in (1, 10, 300):
        mean = laws.gamma(n, scale=1 / n)
        for radius in (0.05, 0.3, 1, 5):
            assert bound.probability(radius, n) >= mean.sf(1 + radius) + mean.cdf(1 - radius)


def test_radii_and_sizes_match_their_closed_forms():
    log = math.log(40)
    assert bounds.markov(3, 2).radius() == pytest.approx(math.sqrt(60))
    assert bounds.chebyshev(4).radius(80) == pytest.approx(1)
    assert bounds.sub_gaussian(1e-150).radius(50) / 1e-150 == pytest.approx(math.sqrt(log / 25))
    assert bounds.sub_exponential(1, 5).radius(10) == pytest.approx(log)
    drift = 3 * log / 20
    assert bounds.bernstein(2, 3).radius(20) == pytest.approx(drift + (drift**2 + log / 5) ** 0.5)
    assert bounds.dkw().sample_size(0.01) == math.ceil(log / 2e-4)
    assert bounds.vc(3).radius(5000) ** 2 == pytest.approx(
        8 / 5000 * math.log(80 * (math.e * 10_000 / 3) ** 3)
    )


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.sampled_from([*EXPONENTIAL, bounds.vc(5)]), st.floats(0.01, 0.5), st.floats(0.6, 0.999))
def test_the_sample_size_is_the_least_that_reaches_the_radius(bound, radius, level):
    n = bound.sample_size(radius, level=level)
    assert bound.probability(radius, n) <= 1 - level < bound.probability(radius, n - 1)
    assert bound.radius(n, level=level) <= radius * (1 + 1e-9)


def test_what_cannot_be_reached_is_refused():
    with pytest.raises(DataError, match="No sample size"):
        bounds.markov(1).sample_size(2)
    with pytest.raises(DataError, match="never reaches"):
        bounds.berry_esseen(1, 2).radius(10)
    with pytest.raises(DataError, match="power"):
        bounds.markov(1, 0.5)
    with pytest.raises(DataError, match="variance"):
        bounds.chebyshev(np.nan)
