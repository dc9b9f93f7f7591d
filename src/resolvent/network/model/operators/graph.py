"""The conditional graph of a known operator: which parts of its inverse are zero or Toeplitz."""

from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from ....core.errors import DataError
from ....core.options import check_count
from ..local import diagonal
from .banded import Storage, significant_diagonals

if TYPE_CHECKING:
    import pandas as pd


def block_graph(inverse: Storage, margin: int | None, tolerance: float) -> "pd.DataFrame":
    """Each pair's kind and weight, from the rows of `inverse` at least `margin` from its ends."""
    import pandas as pd

    n, p = inverse.shape
    precisions = diagonal(next(inverse.diagonals(slice(None))))
    typical = np.sqrt(precisions.mean(axis=0))
    floor = tolerance * np.outer(typical, typical)
    diagonals = enumerate(significant_diagonals(inverse, tolerance))
    reach = max((lag for lag, band in diagonals if np.any(np.abs(band) > floor)), default=0)
    margin = min(reach, n // 3) if margin is None else check_count(margin, "margin", least=0)
    kept = n - 2 * margin
    if kept < 2:
        raise DataError(f"A margin of {margin} leaves under two of the {n} rows. Use more rows.")

    scales = np.sqrt(precisions[margin : n - margin])
    weight, spread = np.zeros((2, p, p))
    bands = islice(inverse.diagonals(slice(margin, n - margin)), min(reach + 1, kept))
    for lag, band in enumerate(bands):
        inside = band[: kept - lag]
        size = np.abs(inside) / scales[lag:, :, None] / scales[: kept - lag, None, :]
        weight = np.maximum(weight, size.max(axis=0))
        spread = np.maximum(spread, np.ptp(inside, axis=0))
    weight, varies = np.maximum(weight, weight.T), np.maximum(spread, spread.T) > floor
    kind = np.select([weight <= tolerance, varies], ["zero", "varying"], "constant")
    pairs = np.triu_indices(p)
    return pd.DataFrame(
        {"source": pairs[0], "target": pairs[1], "kind": kind[pairs], "weight": weight[pairs]}
    )
