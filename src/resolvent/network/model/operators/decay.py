"""How fast an operator's blocks shrink away from its diagonal."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from ....core.options import check_count
from ....core.types import FloatArray, IntArray
from .banded import Bands, Storage, significant_diagonals
from .eigenvalues import eigenvalue_bounds

USUAL_LAGS = 200
_STRIDE = 64
# Below this share of the diagonal, the blocks of a computed inverse are rounding error.
ROUNDING = 1e-12
# The bound stays a bound when the eigenvalues are rounded outward, so they need few digits.
BOUND_TOLERANCE = 1e-4


@dataclass(frozen=True, kw_only=True, eq=False)
class Decay:
    """The largest spectral norm of a block at each lag, with the laws that describe it.

    `rate` and `exponent` fit ``rate**lag`` and ``lag**-exponent`` to the norms past lag 0; they
    are 0 and infinity where fewer than two of these differ from zero. With eigenvalues in [a, b]
    and bandwidth M for the inverse, ``r = b / a`` and ``rho = (sqrt(r) - 1) / (sqrt(r) + 1)``,
    `bound` is ``(1 + sqrt(r))**2 / (2 b) * rho**ceil(lag / M)`` (Demko, Moss and Smith, 1984).
    It is sharp only where the inverse is banded.
    """

    lags: IntArray
    norms: FloatArray
    rate: float
    exponent: float
    bound: FloatArray


def decay(storage: Storage, inverse: Storage, last: int | None) -> Decay:
    """The decay of `storage` up to the lag `last`, or until its blocks vanish."""
    most = USUAL_LAGS if last is None else check_count(last, "lags")
    diagonals = significant_diagonals(storage, ROUNDING if last is None else 0)
    norms = np.array([_largest_norm(band) for band in islice(diagonals, most + 1)])
    if last is not None:
        norms = np.pad(norms, (0, min(last + 1, storage.shape[0]) - len(norms)))
    lags = np.arange(len(norms))
    fitted = lags[(lags > 0) & (norms > ROUNDING * norms[0])]
    rate, exponent = 0.0, np.inf
    if len(fitted) > 1:
        rate = np.exp(np.polyfit(fitted, np.log(norms[fitted]), 1)[0])
        exponent = -np.polyfit(np.log(fitted), np.log(norms[fitted]), 1)[0]
    bound = _banded_bound(storage, inverse, lags)
    return Decay(lags=lags, norms=norms, rate=float(rate), exponent=float(exponent), bound=bound)


def _largest_norm(blocks: FloatArray) -> float:
    """Few blocks need their singular values: most are too near a smaller one to be the largest."""
    scale = max(blocks.max(), -blocks.min())
    if scale == 0:
        return 0.0
    blocks = blocks / scale
    anchors = blocks[::_STRIDE]
    norms, gaps = _spectral_norms(anchors), blocks - anchors.repeat(_STRIDE, axis=0)[: len(blocks)]
    ceilings = norms.repeat(_STRIDE)[: len(blocks)] + np.sqrt(np.einsum("tij,tij->t", gaps, gaps))
    rivals = blocks[ceilings > norms.max() * (1 + ROUNDING)]
    return float(scale * _spectral_norms(rivals).max(initial=norms.max()))


def _spectral_norms(blocks: FloatArray) -> FloatArray:
    return np.asarray(np.sqrt(np.linalg.eigvalsh(blocks @ blocks.mT)[:, -1]))


def _banded_bound(storage: Storage, inverse: Storage, lags: IntArray) -> FloatArray:
    if isinstance(inverse, Bands):
        least, greatest = eigenvalue_bounds(inverse, BOUND_TOLERANCE)
    else:
        assert isinstance(storage, Bands)
        low, high = eigenvalue_bounds(storage, BOUND_TOLERANCE)
        least, greatest = 1 / high, 1 / low
    root = np.sqrt(greatest / least)
    steps = np.ceil(lags / max(inverse.bandwidth, 1))
    bound = (1 + root) ** 2 / (2 * greatest) * ((root - 1) / (root + 1)) ** steps
    return np.where(lags == 0, 1 / least, bound)
