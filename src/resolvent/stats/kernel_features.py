"""A kernel's space of functions, as a few explicit features."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core.types import FloatArray

MOST_FEATURES = 300
MOST_CANDIDATES = 3000  # the rows among which centres are sought
EXACT = 1e-8  # features that miss less than this share of the kernel need no more
ROUGH = 0.05  # those that miss more leave holes between their centres


def _gaussian(squared_distance: FloatArray) -> FloatArray:
    return np.asarray(np.exp(-squared_distance / 2))


def _matern(squared_distance: FloatArray) -> FloatArray:
    r = np.sqrt(5 * squared_distance)
    return np.asarray((1 + r + r * r / 3) * np.exp(-r))


Kernel = Callable[[FloatArray], FloatArray]
KERNELS: dict[str, Kernel] = {"gaussian": _gaussian, "matern": _matern}


@dataclass(frozen=True, kw_only=True, eq=False)
class KernelFeatures:
    """Features f whose product ``f(x) @ f(y)`` is the kernel, exactly so at the centres."""

    kernel: Kernel
    length_scale: float
    centres: FloatArray  # (features, columns)
    mixing: FloatArray  # the inverse Cholesky factor of the centres' kernel matrix, transposed

    def __call__(self, x: FloatArray) -> FloatArray:
        """A column of ones, for the intercept, and then the features of each row."""
        distances = _squared_distances(x, self.centres) / self.length_scale**2
        return np.column_stack([np.ones(len(x)), self.kernel(distances) @ self.mixing])


def kernel_features(
    x: FloatArray, kernel: Kernel, length_scale: float, wanted: float
) -> KernelFeatures:
    """Choose centres among the rows of `x` by pivoted Cholesky: each is the worst represented.

    There are `wanted` of them, unless fewer are exact or more are needed to leave no holes.
    """
    by_distance = np.argsort(-np.sum(x**2, axis=1), kind="stable")
    candidates = x[by_distance[:: -(-len(x) // MOST_CANDIDATES)]]
    factor = np.empty((min(MOST_FEATURES, len(candidates)), len(candidates)))
    missing = np.ones(len(candidates))
    pivots: list[int] = []
    while len(pivots) < len(factor) and missing.max() > (EXACT if len(pivots) < wanted else ROUGH):
        pivot, rank = int(missing.argmax()), len(pivots)
        distances = _squared_distances(candidates, candidates[[pivot]])[:, 0] / length_scale**2
        column = kernel(distances) - factor[:rank, pivot] @ factor[:rank]
        factor[rank] = column / np.sqrt(missing[pivot])
        missing -= factor[rank] ** 2
        pivots.append(pivot)
    return KernelFeatures(
        kernel=kernel,
        length_scale=length_scale,
        centres=candidates[pivots],
        mixing=np.linalg.inv(np.triu(factor[: len(pivots), pivots])),
    )


def _squared_distances(x: FloatArray, y: FloatArray) -> FloatArray:
    total = np.zeros((len(x), len(y)))
    for left, right in zip(x.T, y.T, strict=True):
        total += np.subtract.outer(left, right) ** 2
    return total
