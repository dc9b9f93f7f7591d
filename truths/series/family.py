"""Stationary series drawn at random, each of mean 0 and variance 1."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.signal import fftconvolve

from . import laws

SHOCKS = {"normal": laws.normal, "t": laws.student, "skew": laws.gamma}
KINDS = ("independent", "ARMA", "GARCH", "regimes", "long memory")


@dataclass(frozen=True)
class Drawn:
    kind: str
    shocks: str
    rows: int
    simulate: Callable  # of a generator and a number of rows


def draw(rng):
    kind, shocks = rng.choice(KINDS), rng.choice(list(SHOCKS))
    rows, noise = int(np.exp(rng.uniform(np.log(50), np.log(2000)))), SHOCKS[shocks]
    match kind:
        case "ARMA":
            ends = [1, rng.uniform(-0.3, 0.6)], [1, -rng.uniform(-0.3, 0.9)]
            simulate = partial(laws.filtered, *ends, noise)
        case "GARCH":
            simulate = partial(garch, rng.uniform(0.03, 0.12), rng.uniform(0.85, 0.97), noise)
        case "regimes":
            simulate = partial(regimes, rng.uniform(3, 30), rng.uniform(0.1, 0.6), noise)
        case "long memory":
            simulate = partial(fractional, rng.uniform(0.1, 0.4), noise)
        case _:
            simulate = noise
    return Drawn(kind, shocks, rows, simulate)


def garch(reaction, persistence, noise, rng, rows):
    variance, returns = 1.0, []
    for shock in noise(rng, rows + laws.BURN_IN).tolist():
        returns.append(variance**0.5 * shock)
        variance = 1 - persistence + (persistence + reaction * (shock**2 - 1)) * variance
    return np.array(returns[laws.BURN_IN :])


def regimes(stay, share, noise, rng, rows):
    return share**0.5 * laws.switch(rng, rows, stay) + (1 - share) ** 0.5 * noise(rng, rows)


def fractional(d, noise, rng, rows):
    """ARFIMA(0, d, 0). Shocks beyond the weights add one level, with the variance that is left."""
    from scipy.special import gamma

    lags = np.arange(1, 20 * rows)
    weights = np.cumprod(np.append(1, (lags - 1 + d) / lags))
    weights *= gamma(1 - d) / np.sqrt(gamma(1 - 2 * d))
    recent = fftconvolve(noise(rng, 21 * rows - 1), weights, mode="valid")
    return recent + np.sqrt(1 - weights @ weights) * rng.normal()
