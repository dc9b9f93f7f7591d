"""Stationary laws of mean 0 and variance 1, for the calibration of the toolbox."""

from functools import cache, partial

import numpy as np
from scipy.signal import lfilter

BURN_IN = 400
LONG_RUN = 3_000_000  # rows that stand for a law, where a truth has no closed form


def normal(rng, rows):
    return rng.normal(size=rows)


def gamma(rng, rows):
    return (rng.gamma(3, size=rows) - 3) / np.sqrt(3)


def laplace(rng, rows):
    return rng.laplace(size=rows) / np.sqrt(2)


def student(rng, rows):
    return rng.standard_t(5, size=rows) * np.sqrt(3 / 5)


def uniform(rng, rows):
    return np.sqrt(3) * rng.uniform(-1, 1, size=rows)


def filtered(numerator, denominator, shocks, rng, rows):
    gain = np.linalg.norm(lfilter(numerator, denominator, np.eye(1, BURN_IN)[0]))
    return lfilter(numerator, denominator, shocks(rng, rows + BURN_IN))[BURN_IN:] / gain


arma = partial(filtered, [1, 0.4], [1, -0.7], student)
cycle = partial(filtered, [1], [1, -1.3, 0.65], normal)
overlapping = partial(filtered, np.ones(8), [1], uniform)
smooth = partial(filtered, [1], [1, -1.45, 0.52], laplace)
weak = partial(filtered, [1, 0.25, 0.15], [1], gamma)


def lognormal(rng, rows):
    values = np.exp(filtered([1], [1, -0.5, -0.25], normal, rng, rows) / 2 - 1 / 8)
    return (values - 1) / np.sqrt(np.expm1(1 / 4))


def switch(rng, rows, stay):
    """A Markov chain on -1 and 1 that stays for `stay` rows on average."""
    return rng.choice([-1, 1]) * np.cumprod(np.where(rng.random(rows) < 1 / stay, -1, 1))


def regimes(rng, rows, stay=25):
    """A level that switches, under noise twice its size."""
    return (switch(rng, rows, stay) + 2 * normal(rng, rows)) / np.sqrt(5)


def leverage(rng, rows, shocks=normal):
    """Glosten, Jagannathan and Runkle's returns: a fall raises the variance more than a rise."""
    variance, returns = 1.0, []
    for shock in shocks(rng, rows + BURN_IN).tolist():
        returns.append(variance**0.5 * shock)
        variance = 0.03 + (0.1 if shock < 0 else 0.02) * returns[-1] ** 2 + 0.91 * variance
    return np.array(returns[BURN_IN:])


def two_speed_volatility(rng, rows):
    """The log variance is the sum of a quick and a slow autoregression."""
    log_variance = sum(filtered([1], [1, -r], normal, rng, rows) for r in (0.6, 0.97)) / 2
    return np.exp(log_variance / 2 - 1 / 8) * normal(rng, rows)


def calm_and_storm(rng, rows):
    return np.sqrt(1 + 0.7 * switch(rng, rows, 40)) * laplace(rng, rows)


def long_memory(rng, rows):
    """Fractional noise with d = 0.4, of no set variance."""
    lags = np.arange(1, 4 * rows)
    weights = np.cumprod(np.append(1, (lags - 0.6) / lags))
    return np.convolve(normal(rng, 5 * rows - 1), weights, mode="valid")


NAMES = {
    normal: "Independent normal",
    gamma: "Independent gamma",
    laplace: "Independent Laplace",
    student: "Independent t(5)",
    weak: "Weak skew MA(2)",
    arma: "ARMA, t(5) shocks",
    cycle: "Cycle",
    overlapping: "Overlapping sums",
    smooth: "Smooth AR(2)",
    lognormal: "Lognormal AR(2)",
    regimes: "Regimes under noise",
    leverage: "GJR-GARCH",
    two_speed_volatility: "Two-speed volatility",
    calm_and_storm: "Calm and storm",
}


@cache
def truth(law, statistic):
    """Of `statistic` under `law`, from one long run."""
    return statistic(law(np.random.default_rng(0), LONG_RUN))


def distribution_function(values):
    """That of a long run, thinned to a few thousand knots."""
    shares = np.linspace(0, 1, 4001)
    return partial(np.interp, xp=np.quantile(np.sort(values), shares), fp=shares)


def covers(estimate, value):
    return np.mean((estimate.lower <= value) & (value <= estimate.upper))
