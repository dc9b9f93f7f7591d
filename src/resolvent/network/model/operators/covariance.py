"""The covariance of a nonstationary series as one operator, and what its inverse tells."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_factor, cho_solve

from ....core.errors import DataError
from ....core.options import check_count
from ....core.types import FloatArray
from ..parameters import as_index, is_symmetric
from .banded import Bands, Recursion, Storage, as_blocks, window
from .decay import Decay, decay
from .eigenvalues import eigenvalue_bounds
from .graph import block_graph

if TYPE_CHECKING:
    import pandas as pd

# The search stops here: a hundred times the rounding of a Cholesky factor of usual condition.
EIGENVALUE_TOLERANCE = 1e-11


@dataclass(frozen=True, kw_only=True, eq=False)
class Projection:
    """The best linear prediction of one row from the rows before it."""

    coefficients: FloatArray  # (lag, target, source)
    noise: FloatArray


def project_last(covariance: FloatArray, p: int) -> Projection:
    """The last row's regression on the others, from their joint covariance."""
    size = len(covariance)
    return _from_bottom_row(cho_solve(cho_factor(covariance), np.eye(size, p, k=p - size)).T)


def _from_bottom_row(row: FloatArray) -> Projection:
    """``Sigma = D[t, t]^-1`` and ``Phi_j = -Sigma D[t, t-j]``, from an inverse's last rows."""
    p = len(row)
    blocks = row.reshape(p, -1, p).swapaxes(0, 1)[::-1]
    noise = np.asarray(np.linalg.inv(blocks[0]), dtype=float)
    return Projection(coefficients=-noise @ blocks[1:], noise=noise)


class CovarianceOperator:
    """A positive definite matrix of p-by-p blocks, ``blocks[t, s] = Cov(X[t], X[s])``.

    Rows and series count from 0. A banded operator and its inverse take time and memory linear
    in the rows. The results are those of Krampe and Subba Rao, *Inverse covariance operators of
    multivariate nonstationary time series*.

    >>> rows = np.arange(6)
    >>> operator = CovarianceOperator(0.5 ** abs(rows[:, None] - rows)[:, :, None, None])
    >>> operator.autoregression(5, 1).coefficients.round(3)
    array([[[0.5]]])
    """

    def __init__(self, blocks: ArrayLike | Storage) -> None:
        if isinstance(blocks, Storage):
            self._storage = blocks
        else:
            self._storage = Bands.of(_checked(blocks))

    def __repr__(self) -> str:
        n, p = self._storage.shape
        return f"CovarianceOperator({n} rows, {p} series, bandwidth {self.bandwidth})"

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """The shape of the blocks, (n, n, p, p)."""
        n, p = self._storage.shape
        return n, n, p, p

    @property
    def bandwidth(self) -> int:
        """The lag past which every block is zero; n - 1 for a full operator."""
        return self._storage.bandwidth

    def block(self, t: int, s: int) -> FloatArray:
        """The block of rows `t` and `s`: ``Cov(X[t], X[s])``."""
        n, p = self._storage.shape
        t, s = as_index(t, "t", n), as_index(s, "s", n)
        if t < s:
            return self.block(s, t).T
        diagonals = islice(self._storage.diagonals(slice(s, s + 1)), t - s, None)
        return np.array(next(diagonals, np.zeros((1, p, p)))[0])

    def blocks(self) -> FloatArray:
        """Every block, as an array (n, n, p, p)."""
        return as_blocks(self.to_dense(), self._storage.shape[1])

    def to_dense(self) -> FloatArray:
        """The matrix (n p, n p), in which series a of row t is at ``t * p + a``."""
        return window(self._storage, 0, self._storage.shape[0])

    def inverse(self, *, until: int | None = None) -> "CovarianceOperator":
        """The inverse operator, or with `until` the one-sided inverse of the rows 0..until.

        A block of the inverse is zero just when its two rows are uncorrelated given all the others.
        The bottom row of the one-sided inverse holds the autoregression on the whole past.
        """
        if until is None:
            return self._inverse
        rows = as_index(until, "until", self._storage.shape[0]) + 1
        return CovarianceOperator(self._storage.head(rows)).inverse()

    @cached_property
    def _inverse(self) -> "CovarianceOperator":
        try:
            inverse = CovarianceOperator(self._storage.inverse())
        except np.linalg.LinAlgError:
            raise _not_definite() from None
        inverse.__dict__["_inverse"] = self
        return inverse

    def partial_covariance(self, a: int, b: int | None = None) -> "CovarianceOperator":
        """The operator of series `a` and `b`, given every other series at every time.

        It is the inverse of their part of the inverse, with 2-by-2 blocks in the order a, b. With
        `a` alone the blocks are 1-by-1.
        """
        series = pair(a, b, self._storage.shape[1])
        return CovarianceOperator(self._inverse._storage.select(series)).inverse()

    def autoregression(self, t: int, lags: int | None = None) -> Projection:
        """The best linear prediction of row `t` from `lags` rows before it, or from all of them.

        With D the inverse of the rows ``t - lags`` to `t`, the noise is ``D[t, t]^-1`` and the
        coefficients are ``-D[t, t]^-1 D[t, t-j]``.
        """
        n, p = self._storage.shape
        t = as_index(t, "t", n)
        if lags is None:
            return self._on_whole_past(t, t)
        storage, lags = self._storage, _checked_lags(lags, t)
        if isinstance(storage, Recursion) and lags >= (order := storage.coefficients.shape[1]):
            coefficients = np.pad(storage.coefficients[t], [(0, lags - order), (0, 0), (0, 0)])
            return Projection(coefficients=coefficients, noise=storage.noise[t].copy())
        return project_last(window(storage, t - lags, t + 1), p)

    def _on_whole_past(self, t: int, lags: int) -> Projection:
        """The first `lags` coefficients of row t's regression on every row before it."""
        return _from_bottom_row(self.inverse(until=t)._storage.bottom_row(lags))

    def baxter_gap(self, t: int, lags: int) -> float:
        """How far the order-`lags` coefficients of row `t` are from those on the whole past.

        ``sum_j |Phi[t, lags, j] - Phi[t, j]|`` in the spectral norm. Where blocks decay like
        ``lag^-k``, it is at most of order ``(log(lags) / lags)^(k - 3/2)``.
        """
        finite = self.autoregression(t, lags).coefficients
        whole = self._on_whole_past(t, lags).coefficients
        return float(np.linalg.norm(finite - whole, 2, axis=(1, 2)).sum())

    def eigenvalue_bounds(self) -> tuple[float, float]:
        """The least and the greatest eigenvalue."""
        if isinstance(self._storage, Recursion):
            least, greatest = self._inverse.eigenvalue_bounds()
            return 1 / greatest, 1 / least
        return eigenvalue_bounds(self._storage, EIGENVALUE_TOLERANCE)

    def decay(self, lags: int | None = None) -> Decay:
        """How fast this operator's blocks shrink away from the diagonal, up to `lags` (or 200)."""
        return decay(self._storage, self._inverse._storage, lags)

    def graph(self, *, margin: int | None = None, tolerance: float = 1e-8) -> "pd.DataFrame":
        """The conditional graph: how each pair of series stands in the inverse.

        A frame with `source`, `target`, `kind` and `weight`. `kind` is ``"zero"`` (no link),
        ``"constant"`` (Toeplitz) or ``"varying"``; a series paired with itself tells whether it is
        stationary given the others. `weight` is the largest partial correlation at any time and
        lag. The inverse of a finite stretch differs near its ends, so `margin` rows are left out
        at each: by default as many as the inverse reaches, up to a third of all.
        """
        return block_graph(self._inverse._storage, margin, tolerance)


def pair(a: int, b: int | None, p: int) -> list[int]:
    """The positions of one series, or of two that differ."""
    series = [as_index(a, "a", p)] if b is None else [as_index(a, "a", p), as_index(b, "b", p)]
    if len(set(series)) < len(series):
        raise DataError("a and b are the same series. Name two, or leave b out.")
    return series


def _checked_lags(lags: int, t: int) -> int:
    if check_count(lags, "lags", least=0) > t:
        raise DataError(
            f"Row {t} has {t} rows before it, too few for {lags} lags. Take a later row."
        )
    return lags


def _checked(given: ArrayLike) -> FloatArray:
    blocks = np.asarray(given, dtype=float)
    shape = blocks.shape
    if len(shape) != 4 or shape[0] != shape[1] or shape[2] != shape[3] or not blocks.size:
        raise DataError(f"blocks must have the shape (n, n, p, p), not {shape}.")
    if not np.isfinite(blocks).all():
        raise DataError("blocks must be finite numbers.")
    matrix = blocks.swapaxes(1, 2).reshape(shape[0] * shape[2], -1)
    if not np.all(matrix.diagonal() > 0):
        raise _not_definite()
    if not is_symmetric(matrix):
        raise DataError("blocks[s, t] must be the transpose of blocks[t, s], as in a covariance.")
    try:
        cho_factor(matrix)
    except np.linalg.LinAlgError:
        raise _not_definite() from None
    return blocks


def _not_definite() -> DataError:
    return DataError(
        "The operator is not positive definite, so it has no inverse. "
        "Drop any series that is a weighted sum of others."
    )
