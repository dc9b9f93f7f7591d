"""Series on a common scale."""

import numpy as np

from ...core.types import FloatArray


def standardise(values: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The columns at mean 0 and variance 1, with their means and standard deviations."""
    columns = values.T.copy()
    # Dividing by the largest size first keeps the squares finite in any units.
    size = np.fmax.reduce(np.abs(columns), axis=1, keepdims=True)
    columns /= size
    average = np.nanmean if np.isnan(columns).any() else np.mean
    mean = average(columns, axis=1, keepdims=True)
    columns -= mean
    spread = np.sqrt(average(columns**2, axis=1, keepdims=True))
    return (columns / spread).T, (mean * size)[:, 0], (spread * size)[:, 0]
