"""Many resamples from few random numbers, and their sums by the fast Fourier transform.

Shuffle the rows and put them on a circle. Turning a random resample by one place gives another,
with exactly the same law and nearly uncorrelated with the first. The sums over all the turns are
one cross-correlation, so a resample costs a few operations instead of one for each row.

With s turns of n rows, the simulation variance of a standard error grows by ``1.5 s / n``, and
that of a 95% interval's end by ``0.4 s / n``.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from ...core.types import FloatArray, IntArray

CACHE_VALUES = 2**16  # arrays of this many floats stay in the processor's cache

_ROWS_A_TURN = 4  # an interval's simulation error is then 5% above that of separate draws


def turn_count(rows: int, count: int) -> int:
    """How many of `count` resamples are turns of each random draw."""
    return min(max(rows // _ROWS_A_TURN, 1), count)


def chunk_sizes(count: int, values_each: int) -> Iterator[int]:
    """`count` cut into pieces that fit the cache."""
    step = max(CACHE_VALUES // values_each, 1)
    return (min(step, count - start) for start in range(0, count, step))


def draw_counts(rows: int, count: int) -> Iterator[int]:
    """The random draws that `count` resamples need, in pieces that fit the cache."""
    return chunk_sizes(-(-count // turn_count(rows, count)), 2 * rows)  # with their spectra


def has_few_subsets(rows: int, size: int, most: int) -> bool:
    """Whether at most `most` subsets have that size. Long tables' exact counts are slow to find."""
    smaller = min(size, rows - size)
    return smaller <= math.log2(most) and math.comb(rows, smaller) <= most


def random_orders(rows: int, count: int, rng: np.random.Generator) -> IntArray:
    """The shuffles of the rows whose turns make `count` shuffles."""
    positions = np.tile(np.arange(rows), (sum(draw_counts(rows, count)), 1))
    return rng.permuted(positions, axis=1, out=positions)


def turned_sums(
    features: FloatArray, shuffle: IntArray, positions: Iterable[IntArray], count: int
) -> FloatArray:
    """The sum of ``features[:, shuffle[(p + turn) % rows]]``, for each p and then each turn.

    `positions` comes in pieces of shape (draws, size); the result is (features, count).
    """
    rows = features.shape[1]
    turns = turn_count(rows, count)
    size, circle = next_fast_len(rows, real=True), shuffle
    if size > rows:  # the transform is not as long as the circle, so it cannot close it
        size = next_fast_len(rows + turns - 1, real=True)
        circle = np.concatenate([shuffle, shuffle[: turns - 1]])
    spectra = [rfft(one.take(circle), size) for one in features]
    pieces = []
    for piece in positions:
        mirrored = rfft(_tally(piece, size))
        np.conjugate(mirrored, out=mirrored)
        pieces.append([irfft(mirrored * one, size)[:, :turns].flatten() for one in spectra])
    return np.concatenate(pieces, axis=1)[:, :count]


def turned_tables(
    table: FloatArray, positions: IntArray, count: int, sizes: Iterable[int]
) -> Iterator[FloatArray]:
    """``table[:, (p + turn) % rows]`` for each p in `positions` and then each turn.

    They come in batches of the given `sizes`, with shape (columns, size, len(p)).
    """
    turns = turn_count(table.shape[1], count)
    circle = np.concatenate([table, table[:, : turns - 1]], axis=1)
    done = 0
    for size in sizes:
        draw, turn = np.divmod(np.arange(done, done + size), turns)
        chosen = positions[draw]
        chosen += turn[:, None]
        yield circle.take(chosen, axis=1)
        done += size


def resampled_sums(
    features: FloatArray, size: int, count: int, rng: np.random.Generator
) -> FloatArray:
    """(features, count) sums of `size` rows drawn with replacement."""
    rows = features.shape[1]
    return turned_sums(features, rng.permutation(rows), _draws(rows, size, count, rng), count)


def resampled_tables(
    table: FloatArray, count: int, sizes: Iterable[int], rng: np.random.Generator
) -> Iterator[FloatArray]:
    """The very resamples that `resampled_sums` adds up, in batches."""
    rows = table.shape[1]
    shuffled = table.take(rng.permutation(rows), axis=1)
    return turned_tables(shuffled, np.concatenate([*_draws(rows, rows, count, rng)]), count, sizes)


def _draws(rows: int, size: int, count: int, rng: np.random.Generator) -> Iterator[IntArray]:
    return (rng.integers(rows, size=(draws, size)) for draws in draw_counts(rows, count))


def _tally(positions: IntArray, rows: int) -> FloatArray:
    """How often each row appears in each draw."""
    offsets = rows * np.arange(len(positions))[:, None]
    counts = np.bincount((positions + offsets).ravel(), minlength=rows * len(positions))
    return counts.reshape(-1, rows).astype(float)
