"""Series with known laws, for the tests and the timings of resampling."""

from functools import cache

import numpy as np
from scipy.signal import lfilter

BURN_IN = 300


def autoregression(rng, rows, coefficient, shocks="normal"):
    """AR(1) with mean 0 and variance 1."""
    size = rows + BURN_IN
    noise = {
        "normal": lambda: rng.normal(size=size),
        "skew": lambda: rng.exponential(size=size) - 1,
        "heavy": lambda: rng.standard_t(3, size=size) / np.sqrt(3),
    }[shocks]()
    return lfilter([np.sqrt(1 - coefficient**2)], [1, -coefficient], noise)[BURN_IN:]


@cache
def median_of(coefficient, shocks):
    """Of `autoregression`; for skew shocks, to about 0.002 by simulation."""
    if shocks != "skew":
        return 0.0
    return np.median(autoregression(np.random.default_rng(0), 4_000_000, coefficient, shocks))


def correlated(rng, rows, coefficient, shocks="normal", correlation=0.5):
    """Two such series."""
    x, other = (autoregression(rng, rows, coefficient, shocks) for _ in range(2))
    return x, correlation * x + np.sqrt(1 - correlation**2) * other


def garch(rng, rows, reaction=0.1, persistence=0.8):
    """GARCH(1, 1) returns with mean 0 and variance 1."""
    variance, returns = 1.0, []
    for shock in rng.normal(size=rows + BURN_IN).tolist():
        returns.append(variance**0.5 * shock)
        variance = 1 - reaction - persistence + reaction * returns[-1] ** 2 + persistence * variance
    return np.array(returns[BURN_IN:])


def covers(estimate, truth):
    return np.mean((estimate.lower <= truth) & (truth <= estimate.upper))


def band_covers(band, cdf):
    """Whether a band of steps holds a continuous distribution function everywhere."""
    truth = cdf(band.axes["x"])
    radius = band.upper[0] - band.value[0]
    return bool(np.all(band.lower <= truth) and np.all(truth <= np.append(radius, band.upper[:-1])))
