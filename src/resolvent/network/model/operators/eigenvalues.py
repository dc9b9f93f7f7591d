"""The extreme eigenvalues of a banded operator, in time linear in its rows."""

import numpy as np
from scipy.linalg.lapack import dpbtrf

from ....core.types import FloatArray
from .banded import Bands, window

# A trial that fails stops early, often at a small part of the cost, so trials lean that way.
_LEAN = 0.3


def eigenvalue_bounds(matrix: Bands, tolerance: float) -> tuple[float, float]:
    """The least and greatest eigenvalue, each rounded outward by at most the share `tolerance`."""
    if matrix.is_wide:
        values = np.linalg.eigvalsh(window(matrix, 0, matrix.shape[0]))
        return float(values[0]), float(values[-1])
    scalar = np.asfortranarray(matrix.scalar_bands())
    # No eigenvalue exceeds the largest sum of a row, and this exceeds that.
    beyond = 2 * float(np.abs(scalar).max(axis=1).sum())
    return _least(scalar, 0, tolerance), -_least(-scalar, -beyond, tolerance)


def _least(bands: FloatArray, below: float, tolerance: float) -> float:
    """``A - x I`` has a Cholesky factor just when x is below every eigenvalue.

    So each trial x moves one end of a bracket.
    """
    above, shifted = float(bands[0].min()), np.empty_like(bands)
    while above - below > tolerance * abs(above) > 0:
        trial = above - _LEAN * (above - below)
        shifted[:] = bands
        shifted[0] -= trial
        failed = dpbtrf(shifted, lower=True, overwrite_ab=True)[1]
        below, above = (below, trial) if failed else (trial, above)
    return below
