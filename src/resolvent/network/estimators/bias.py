"""The bias of least squares in an autoregression.

It is of order 1/n, but grows with persistence, with the number of series and with each term of
time that is fitted. It does not shrink when subjects are averaged.
"""

import numpy as np

from ...core.types import FloatArray
from ..model.local import companion, responses

_MOST_RESPONSES = 10**6  # entries of the impulse responses that are summed
_SMALLEST_POWER = 0.02


def score_bias(coefficients: FloatArray, noise: FloatArray, stretch: float) -> FloatArray:
    """B (lagged regressor, target), such that the bias is ``-(Z'Z)^-1 B`` for each term of time.

    With companion matrix A, ``B = sum_h (1 + [h odd] + tr A^(h+1)) A^h[:, :p] Sigma`` (Pope 1990,
    Journal of Time Series Analysis 11, 249-258). The sum is tapered over the `stretch` of rows
    that one term spans, which keeps it finite at a unit root.
    """
    lags, p, _ = coefficients.shape
    roots = np.linalg.eigvals(companion(coefficients))
    largest = np.abs(roots).max()
    stable, taper = 1 / max(largest, 1), np.exp(-1 / stretch)
    rate = max(largest * stable * taper, _SMALLEST_POWER)
    horizon = lags + int(min(np.log(_SMALLEST_POWER) / np.log(rate), _MOST_RESPONSES / p**2, 2000))
    steps = np.arange(horizon + 1)
    traces = ((roots * stable) ** (steps[:, None] + 1)).sum(axis=1).real
    weights = (1 + steps % 2 + traces) * (stable * taper) ** steps
    paths = responses(coefficients, noise, horizon).reshape(horizon + 1, -1)
    by_lag = [weights[lag:] @ paths[: horizon + 1 - lag] for lag in range(lags)]
    return np.reshape(by_lag, (lags * p, p))
