"""The sums of products through which a kernel regression sees its data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.linalg import hankel

from ...core.types import FloatArray
from .features import KernelFeatures

BLOCK_ROWS = 1024  # small enough for a block's features to stay in the processor's cache
NODES = 600  # of the grid that stands for one long predictor: two for each possible feature


@dataclass(frozen=True, kw_only=True, eq=False)
class Products:
    """Sums of products of the rows ``[1, features, response]``."""

    rows: int
    lagged: FloatArray  # (lags + 1, k, k): of each row with itself, the next and so on
    ends: FloatArray  # (2, lags, k): the first rows, and the last ones backward

    def filtered(self, polynomial: FloatArray) -> FloatArray:
        """The products weighted by the exact inverse covariance of such an autoregression."""
        order = len(polynomial) - 1
        weights = np.correlate(polynomial, polynomial, "full")[order:]
        weights[0] /= 2
        half = np.tensordot(weights, self.lagged[: order + 1], 1)
        # The weights let the filter run past both ends of the data.
        overrun = np.vstack(list(hankel(polynomial[1:]) @ self.ends[:, :order]))
        return np.asarray(half + half.T - overrun.T @ overrun)


def blocks(table: FloatArray, features: KernelFeatures, lags: int) -> Iterator[FloatArray]:
    """The rows ``[1, features, response]``; each block repeats `lags` rows of the one before."""
    for start in range(0, len(table) - lags, BLOCK_ROWS):
        yield _rows(table[start : start + BLOCK_ROWS + lags], features)


def exact_products(table: FloatArray, features: KernelFeatures, lags: int) -> Products:
    """The products for `table`, whose last column is the response."""
    first, last = _rows(table[:lags], features), _rows(table[::-1][:lags], features)
    lagged = np.array([first[lag:].T @ first[: lags - lag] for lag in range(lags + 1)])
    for block in blocks(table, features, lags):
        for lag in range(lags + 1):
            lagged[lag] += block[lags:].T @ block[lags - lag : len(block) - lag]
    return Products(rows=len(table), lagged=lagged, ends=np.array([first, last]))


def quick_products(table: FloatArray) -> Callable[[KernelFeatures, int], Products]:
    """`exact_products`, for trying many sets of features.

    Those of one long predictor are interpolated from a grid, so that its rows are read only once.
    """
    if table.shape[1] > 2 or len(table) <= 2 * NODES:
        return partial(exact_products, table)
    from scipy.sparse import csr_array

    x, response = table.T
    shares = np.linspace(0, 1, NODES // 2)
    nodes = np.union1d(np.quantile(x, shares), x.min() + np.ptp(x) * shares[1:-1])
    left = np.searchsorted(nodes[1:-1], x)
    beyond = (x - nodes[left]) / np.diff(nodes)[left]
    entries = np.column_stack([1 - beyond, beyond, response]).ravel()
    columns = np.column_stack([left, left + 1, np.full(len(x), len(nodes))]).ravel()
    rows = csr_array((entries, columns, 3 * np.arange(len(x) + 1)))

    @cache
    def on_grid(lag: int) -> FloatArray:
        return np.asarray((rows[lag:].T @ rows[: len(x) - lag]).toarray())

    def products(features: KernelFeatures, lags: int) -> Products:
        basis = np.pad(features(nodes[:, None]), (0, 1))
        basis[-1, -1] = 1  # passes the response through
        inward = np.arange(lags)
        return Products(
            rows=len(x),
            lagged=np.array([basis.T @ on_grid(lag) @ basis for lag in range(lags + 1)]),
            ends=np.array([rows[inward] @ basis, rows[-1 - inward] @ basis]),
        )

    return products


def _rows(table: FloatArray, features: KernelFeatures) -> FloatArray:
    return np.column_stack([features(table[:, :-1]), table[:, -1]])
