"""The usual estimate of the drift, kept to show what the exact likelihood gains over it."""

import numpy as np

from ...core.types import FloatArray


def kramers_moyal_drift(
    values: FloatArray, dt: float, x: FloatArray, *, bandwidth: float
) -> FloatArray:
    """The mean of ``(X[i+1] - X[i]) / dt`` near each x, with Gaussian weights.

    Its bias grows with `dt`, and no amount of data removes it.
    """
    weights = np.exp(-0.5 * ((values[:-1] - x[:, None]) / bandwidth) ** 2)
    return np.asarray(weights @ np.diff(values) / weights.sum(axis=1) / dt)
