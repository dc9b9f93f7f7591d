"""A kernel's space of functions, as a few explicit features."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpstrf, dtrtri

from ...core.types import FloatArray

MOST_FEATURES = 300
MOST_CANDIDATES = 2000  # the rows among which centres are sought
DIGITS = 9  # of a centre: so that the data's units do not decide between rows equally far
EXACT = 1e-8  # features that miss less than this share of the kernel need no more
FAR = 1e50  # in standard deviations: the kernel is zero there, and distances still have squares
WIDEST_HOLE = 0.4  # in length scales: this far from every centre, 5% of the kernel is missed


def _gaussian(squared_distance: FloatArray) -> FloatArray:
    return np.asarray(np.exp(-squared_distance / 2))


def _matern(squared_distance: FloatArray) -> FloatArray:
    r = np.sqrt(5 * squared_distance)
    return np.asarray((1 + r * (1 + r / 3)) * np.exp(-r))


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
        distances = _squared_distances(x.clip(-FAR, FAR), self.centres) / self.length_scale**2
        return np.column_stack([np.ones(len(x)), self.kernel(distances) @ self.mixing])

    def stretched(self, by: float) -> "KernelFeatures":
        """Those of a length scale `by` times as long."""
        return _features(self.kernel, by * self.length_scale, self.centres)


@dataclass(frozen=True, kw_only=True, eq=False)
class Centres:
    """Rows of the predictors, each the farthest from those before it, so any first few are even."""

    points: FloatArray  # (centres, columns)
    gaps: FloatArray  # each one's distance from those before it

    def features(self, kernel: Kernel, length_scale: float, wanted: float) -> KernelFeatures:
        """`wanted` features, unless fewer are exact or more are needed to leave no holes."""
        length_scale = min(max(length_scale, 1 / FAR), FAR)
        count = max(int(wanted), np.count_nonzero(self.gaps > WIDEST_HOLE * length_scale))
        return _features(kernel, length_scale, self.points[:count])


def spread_centres(x: FloatArray) -> Centres:
    """Centres among the rows of `x`, which is centred, from the outermost on."""
    x = x.round(DIGITS)
    by_distance = np.argsort(-np.sum(x**2, axis=1))
    # Evenly spaced ranks alone would skip the sparse rows of a long tail.
    ranks = np.r_[: min(MOST_FEATURES, len(x)), : len(x) : -(-len(x) // MOST_CANDIDATES)]
    candidates = x[by_distance[np.unique(ranks)]]
    nearest = np.full(len(candidates), np.inf)
    chosen, gaps = [], []
    for _ in range(MOST_FEATURES):
        farthest = nearest.argmax()
        if not nearest[farthest]:
            break
        chosen.append(farthest)
        gaps.append(nearest[farthest])
        nearest = np.minimum(nearest, _squared_distances(candidates[[farthest]], candidates)[0])
    return Centres(points=candidates[chosen], gaps=np.sqrt(gaps))


def _features(kernel: Kernel, length_scale: float, points: FloatArray) -> KernelFeatures:
    gram = kernel(_squared_distances(points, points) / length_scale**2)
    factor, pivots, rank, _ = dpstrf(gram, tol=EXACT)
    return KernelFeatures(
        kernel=kernel,
        length_scale=length_scale,
        centres=points[pivots[:rank] - 1],
        mixing=dtrtri(np.triu(factor[:rank, :rank]))[0],
    )


def _squared_distances(x: FloatArray, y: FloatArray) -> FloatArray:
    total = np.zeros((len(x), len(y)))
    for left, right in zip(x.T, y.T, strict=True):
        total += np.subtract.outer(left, right) ** 2
    return total
