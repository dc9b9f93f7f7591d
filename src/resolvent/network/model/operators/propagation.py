"""The covariances of a moving autoregression near the diagonal, without a loop over every row."""

import math

import numpy as np

from ....core.types import FloatArray
from ..local import side_by_side

# Parting the rows triples the arithmetic, which pays only while the state is this small.
_LARGEST_PARTED_STATE = 16


def near_covariances(coefficients: FloatArray, noise: FloatArray) -> FloatArray:
    """``Cov(X[t], X[t-j])`` as (t, j, p, p), for j up to the order, with nothing before row 0.

    The state's covariance obeys ``P[t] = F[t] P[t-1] F[t]' + Q[t]``. The rows are cut into
    stretches that run side by side: first from zero, which with the product of each stretch's F
    gives the true start of the next, and then from those starts.
    """
    n, lags, p, _ = coefficients.shape
    size = lags * p
    count = math.isqrt(n) if size <= _LARGEST_PARTED_STATE else 1

    def parted(values: FloatArray) -> FloatArray:
        """(row of a stretch, stretch, ...)."""
        padded = np.pad(values, [(0, -n % count), (0, 0), (0, 0)])
        return padded.reshape(count, -1, *values.shape[1:]).swapaxes(0, 1)

    steps, noises = parted(side_by_side(coefficients)), parted(noise)
    starts = np.zeros((count, size, size))
    if count > 1:
        added, carried = np.zeros_like(starts), np.tile(np.eye(size), (count, 1, 1))
        for step, shock in zip(steps, noises, strict=True):
            _advance(added, step, shock)
            carried = np.concatenate([step @ carried, carried[:, :-p]], axis=1)
        for one in range(count - 1):
            starts[one + 1] = carried[one] @ starts[one] @ carried[one].T + added[one]
    rows = np.stack([_advance(starts, *both) for both in zip(steps, noises, strict=True)], axis=1)
    return rows.reshape(-1, p, lags + 1, p)[:n].swapaxes(1, 2)


def _advance(states: FloatArray, steps: FloatArray, noise: FloatArray) -> FloatArray:
    """Move `states` on in place, and give the new row's covariance with itself and the state."""
    p, cross = noise.shape[-1], steps @ states
    variance = cross @ steps.mT + noise
    row = np.concatenate([(variance + variance.mT) / 2, cross], axis=-1)
    states[:, p:, p:] = states[:, :-p, :-p]
    states[:, :p] = row[..., :-p]
    states[:, p:, :p] = row[..., p:-p].mT
    return row
