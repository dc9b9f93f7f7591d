"""Blocks of consecutive rows, the unit in which a series can be resampled."""

import numpy as np

from ...core.types import IntArray
from ..dependence import Inflation


def memory(inflation: Inflation) -> float:
    """The coefficient of a first-order autoregression that is as persistent as the series."""
    return max(abs(inflation.lag_one), (inflation.factor - 1) / (inflation.factor + 1))


def block_length(inflation: Inflation, rows: int) -> int:
    """The length that estimates a mean's variance best, by Politis and White's rule.

    That is ``(1.5 n g**2)**(1/3)``, with ``g = 2r / (1 - r**2)`` for the series' `memory` r.
    It is at most a quarter of the rows.
    """
    reach = 2 * memory(inflation) / (1 - memory(inflation) ** 2)
    return int(np.clip(np.ceil((1.5 * rows * reach**2) ** (1 / 3)), 1, max(rows // 4, 1)))


def block_indices(rows: int, length: int, count: int, rng: np.random.Generator) -> IntArray:
    """`(count, rows)` positions: blocks from random starts, which wrap round the series' end."""
    starts = rng.integers(rows, size=(count, -(-rows // length)))
    return join_blocks(starts, length, rows)


def join_blocks(starts: IntArray, length: int, rows: int) -> IntArray:
    """The first `rows` positions of the blocks that begin at each row of `starts`."""
    positions = (starts[..., None] + np.arange(length)).reshape(len(starts), -1)[:, :rows]
    return np.where(positions < rows, positions, positions - rows)
