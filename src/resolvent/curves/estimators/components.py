"""Principal components of curves, in the L² or a Sobolev inner product."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import eigh, lapack

from ...core.state import stored
from ...core.types import FloatArray

_ROUNDING = 1e-12  # an eigenvalue below this share of the largest is not there
_PARTIAL = 4  # finding only the leading eigenvectors pays if they are under one in this many


@stored("components")
@dataclass(frozen=True, kw_only=True, eq=False)
class Components:
    """Scores are ``curves @ loadings``, and ``scores @ functions.T`` projects the curves."""

    variances: FloatArray  # (k,), falling
    functions: FloatArray  # (points, k)
    loadings: FloatArray  # (points, k)

    def __len__(self) -> int:
        return len(self.variances)


def principal_components(
    curves: FloatArray, most: int, metric: Any = None, products: FloatArray | None = None
) -> Components:
    """The leading eigenelements of ``Γ = mean of x ⊗ x`` over centred `curves`.

    The inner product is ``(metric @ x) · (metric @ y)``, or the plain dot product. `products` are
    those of each two curves, if they are fewer than the points and these are already known.
    """
    mapped = curves if metric is None else np.asarray(metric @ curves.T).T
    count, width = mapped.shape
    if products is None:
        products = mapped.T @ mapped if width <= count else mapped @ mapped.T
    gram = products / count
    size = len(gram)
    if _PARTIAL * most < size:
        variances, vectors = eigh(gram, subset_by_index=(size - most, size - 1), check_finite=False)
    else:
        variances, vectors = np.linalg.eigh(gram)
    kept = (variances > _ROUNDING * variances[-1]).nonzero()[0][::-1][:most]
    variances, vectors = variances[kept], vectors[:, kept]
    if width > count:
        functions = curves.T @ vectors / np.sqrt(count * variances)
    elif metric is None:
        functions = vectors
    else:
        functions = curves.T @ (mapped @ vectors) / (count * variances)
    loadings = functions if metric is None else metric.T @ (metric @ functions)
    return Components(variances=variances, functions=functions, loadings=loadings)


def coordinates(products: FloatArray) -> FloatArray:
    """Rows with these inner `products`, in no more columns than there are rows."""
    upper, pivots, rank, _ = lapack.dpstrf(products)
    return np.asarray(np.triu(upper[: max(rank, 1)]).T[pivots.argsort()])
