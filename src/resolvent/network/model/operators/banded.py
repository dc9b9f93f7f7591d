"""Two ways to hold a positive definite block matrix, each the other's inverse.

`Bands` holds the blocks near the diagonal. `Recursion` holds a time-varying autoregression, whose
covariance is full and whose inverse covariance is banded. Both take memory linear in the rows.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cho_solve_banded, cholesky_banded

from ....core.errors import DataError
from ....core.types import FloatArray
from ..local import diagonal, side_by_side, whitened_polynomial
from .propagation import near_covariances

# 1 GiB of numbers: past it, a full or widely banded matrix is refused before it is allocated.
MOST_ENTRIES = 2**27
# A correlation below this changes no digit of a sum that includes the variance.
NEGLIGIBLE = 1e-17


@dataclass(frozen=True, eq=False)
class Bands:
    """A symmetric block matrix A with ``bands[r, s] = A[s + r, s]``, zero past the last row."""

    bands: FloatArray  # (bandwidth + 1, row, p, p)

    @classmethod
    def of(cls, blocks: FloatArray) -> "Bands":
        """The bands of blocks (row, row, p, p), as far as the last that is not all zero."""
        n, _, p, _ = blocks.shape
        later, earlier = np.nonzero(blocks.any(axis=(2, 3)))
        bands = np.zeros((np.max(later - earlier) + 1, n, p, p))
        for lag, band in enumerate(bands):
            band[: n - lag] = np.moveaxis(np.diagonal(blocks, -lag), -1, 0)
        return cls(bands)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and series."""
        return self.bands.shape[1], self.bands.shape[2]

    @property
    def bandwidth(self) -> int:
        """The largest lag with a block that is not zero."""
        return len(self.bands) - 1

    @property
    def is_wide(self) -> bool:
        """Whether the bands fill so much that dense algebra is the cheaper."""
        return 2 * self.bandwidth >= self.shape[0] - 1

    def diagonals(self, columns: slice) -> Iterator[FloatArray]:
        """``A[s + r, s]`` for the columns s, for each lag r that may be non-zero."""
        return iter(self.bands[:, columns])

    def bottom_row(self, lags: int) -> FloatArray:
        """The last row's blocks, from `lags` before the diagonal up to it, side by side."""
        n, p = self.shape
        blocks = np.zeros((lags + 1, p, p))
        held = np.arange(min(lags, self.bandwidth) + 1)
        blocks[lags - held] = self.bands[held, n - 1 - held]
        return side_by_side(blocks)

    def head(self, rows: int) -> "Bands":
        """The matrix of the first rows."""
        bands = self.bands[:rows, :rows].copy()
        for lag, band in enumerate(bands):
            band[rows - lag :] = 0
        return Bands(bands)

    def select(self, series: Sequence[int]) -> "Bands":
        """The matrix of some of the series."""
        return Bands(self.bands[:, :, series][:, :, :, series])

    def scalar_bands(self) -> FloatArray:
        """The lower bands of the matrix of numbers, as LAPACK stores them."""
        n, p = self.shape
        stacked = self.bands.transpose(0, 2, 1, 3).reshape(-1, n, p)
        scalar = np.zeros_like(stacked)
        for series in range(p):
            scalar[: len(stacked) - series, :, series] = stacked[series:, :, series]
        return scalar.reshape(-1, n * p)

    def inverse(self) -> "Bands | Recursion":
        """The inverse; raises `LinAlgError` unless the matrix is positive definite."""
        n, p = self.shape
        if self.is_wide:
            full = cho_solve(cho_factor(window(self, 0, n)), np.eye(n * p))
            return Bands.of(as_blocks(full, p))
        if self.bandwidth == 0:
            return Bands(np.asarray(np.linalg.inv(self.bands), dtype=float))
        terms = self._whitened_polynomials()
        root = np.linalg.inv(terms[:, 0])
        return Recursion(-root[:, None] @ terms[:, 1:], root @ root.mT)

    def _whitened_polynomials(self) -> FloatArray:
        """``W[t, t - j]`` as (t, j, p, p), where ``A = W' W`` and W is lower triangular.

        That is the Cholesky factor of A with rows and columns taken in reverse order.
        """
        n, p = self.shape
        reverse = np.zeros_like(self.bands)
        for lag, band in enumerate(self.bands):
            reverse[lag, : n - lag] = band[: n - lag][::-1, ::-1, ::-1].mT
        scalar = cholesky_banded(Bands(reverse).scalar_bands(), lower=True).reshape(-1, n, p)
        stacked = np.zeros_like(scalar)
        for series in range(p):
            stacked[series:, :, series] = scalar[: len(scalar) - series, :, series]
        terms = stacked.reshape(-1, p, n, p).transpose(2, 0, 3, 1)
        return np.asarray(terms[::-1, :, ::-1, ::-1])


@dataclass(frozen=True, eq=False)
class Recursion:
    """The covariance of ``X[t] = sum_j Phi[t, j] X[t-j] + e[t]``, with nothing before row 0."""

    coefficients: FloatArray  # (row, lag, target, source), zero where the lag reaches before row 0
    noise: FloatArray  # (row, p, p)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and series."""
        return self.noise.shape[0], self.noise.shape[1]

    @property
    def bandwidth(self) -> int:
        """The largest lag with a block that may be non-zero."""
        return self.shape[0] - 1

    @cached_property
    def _near(self) -> FloatArray:
        """``Cov(X[t], X[t-j])`` as (t, j, p, p), for j up to the order."""
        return near_covariances(self.coefficients, self.noise)

    def diagonals(self, columns: slice) -> Iterator[FloatArray]:
        """``Cov(X[s + r], X[s])`` for the columns s, for each lag r that may be non-zero."""
        n, order, p, _ = self.coefficients.shape
        start, stop, _ = columns.indices(n)
        recent: deque[FloatArray] = deque(maxlen=order)
        for lag in range(n - start):
            rows = slice(start + lag, min(stop + lag, n))
            inside = rows.stop - rows.start
            band = np.zeros((stop - start, p, p))
            if lag <= order:
                band[:inside] = self._near[rows, lag]
            else:
                for back, earlier in enumerate(recent):
                    band[:inside] += self.coefficients[rows, back] @ earlier[:inside]
            recent.appendleft(band)
            yield band

    def bottom_row(self, lags: int) -> FloatArray:
        """The last row's blocks, from `lags` before the diagonal up to it, side by side."""
        n, p = self.shape
        factor = cholesky_banded(self.inverse().scalar_bands(), lower=True)
        columns = cho_solve_banded((factor, True), np.eye(n * p, p, k=p - n * p))
        return np.asarray(columns[-(lags + 1) * p :].T)

    def head(self, rows: int) -> "Recursion":
        """The covariance of the first rows."""
        return Recursion(self.coefficients[:rows], self.noise[:rows])

    def select(self, series: Sequence[int]) -> Bands:
        """The covariance of some of the series, as far as it differs from zero in any digit."""
        kept = []
        for band in significant_diagonals(self, NEGLIGIBLE):
            kept.append(band[:, series][:, :, series])
            refuse_if_large(len(kept) * kept[0].size)
        return Bands(np.stack(kept))

    def inverse(self) -> Bands:
        """``W' W``, where W turns the series into shocks of unit covariance."""
        terms = whitened_polynomial(self.coefficients, self.noise)
        n, width, p, _ = terms.shape
        bands = np.zeros((min(width, n), n, p, p))
        for far in range(len(bands)):
            for near in range(far + 1):
                bands[far - near, : n - far] += terms[far:, near].mT @ terms[far:, far]
        return Bands(bands)


Storage = Bands | Recursion


def refuse_if_large(entries: int) -> None:
    """Stop before a matrix of more than `MOST_ENTRIES` numbers is made."""
    if entries > MOST_ENTRIES:
        raise DataError(
            f"This needs a matrix of {entries:,} numbers, and the limit is {MOST_ENTRIES:,}. "
            "Use fewer rows or lags, or ask for single blocks."
        )


def as_blocks(matrix: FloatArray, p: int) -> FloatArray:
    """A matrix of numbers as blocks (row, row, p, p)."""
    n = len(matrix) // p
    return matrix.reshape(n, p, n, p).swapaxes(1, 2)


def window(storage: Storage, start: int, stop: int) -> FloatArray:
    """The full matrix of the rows from `start` up to `stop`, with each row's series together."""
    size, p = stop - start, storage.shape[1]
    refuse_if_large((size * p) ** 2)
    matrix = np.zeros((size, p, size, p))
    for lag, band in enumerate(islice(storage.diagonals(slice(start, stop)), size)):
        columns = np.arange(size - lag)
        matrix[columns, :, columns + lag] = band[: size - lag].mT
        matrix[columns + lag, :, columns] = band[: size - lag]
    return matrix.reshape(size * p, size * p)


def significant_diagonals(storage: Storage, tolerance: float) -> Iterator[FloatArray]:
    """The diagonals, until all that remain are below `tolerance` as correlations.

    A recursion has died out once as many diagonals in a row as it has lags are that small.
    """
    diagonals = storage.diagonals(slice(None))
    if isinstance(storage, Bands):
        yield from diagonals
        return
    yield (variances := next(diagonals))
    deviations = np.sqrt(diagonal(variances).min(axis=0))
    floor = tolerance * np.outer(deviations, deviations)
    last_significant = 0
    for lag, band in zip(count(1), diagonals):
        if np.any(np.abs(band) > floor):
            last_significant = lag
        elif lag - last_significant >= storage.coefficients.shape[1]:
            return
        yield band
