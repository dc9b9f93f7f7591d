"""Bühlmann's sieve bootstrap: an autoregression driven by its own resampled residuals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from ...core.limits import check_limit
from ...core.types import FloatArray, IntArray
from ..scaling import spread, standardised
from .schemes import Scheme

MOST_COLUMNS = 20

_ROWS_A_COEFFICIENT = 8
_RIDGE = 1e-9  # lets constant and collinear columns through


@dataclass(frozen=True, kw_only=True, eq=False)
class Sieve(Scheme):
    """An autoregression of the standardised columns."""

    coefficients: FloatArray  # (lag, target, source)
    residuals: FloatArray  # (columns, rows)

    def resamples(
        self, table: FloatArray, sizes: Sequence[int], rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        """The filter runs round a circle, so each series is stationary with no burn-in."""
        columns, rows = table.shape
        length = next_fast_len(rows, real=True)
        polynomial = np.concatenate([np.eye(columns)[None], -self.coefficients])
        transfer = np.linalg.inv(rfft(polynomial, length, axis=0))
        by_source = np.ascontiguousarray(transfer.T * spread(table)[:, None])[:, :, None]
        centre = table.mean(axis=1)[:, None, None]
        for size in sizes:
            picks = rng.integers(self.residuals.shape[1], size=(size, length))
            shocks = rfft(self.residuals.take(picks, axis=1))
            spectra = reduce(np.add, map(np.multiply, by_source, shocks))
            yield centre + irfft(spectra, length)[..., :rows]

    def describe(self) -> str:
        return f"the residuals of an autoregression of order {len(self.coefficients)}"


def fit_vector_autoregression(
    table: FloatArray, runs: IntArray | None
) -> tuple[FloatArray, FloatArray]:
    """Yule and Walker's coefficients, always stable, at the order that AIC picks; and residuals."""
    columns, rows = table.shape
    check_limit(columns, MOST_COLUMNS, "columns in a sieve", 'Use dependence="block".')
    z = standardised(table)
    runs = np.zeros(rows, dtype=np.intp) if runs is None else runs
    usual_run = rows // len(np.unique(runs))
    most = min(int(5 * np.log10(rows)), rows // (_ROWS_A_COEFFICIENT * columns), usual_run // 2)
    covariances = [
        np.einsum("tn,sn->ts", z[:, lag:] * (runs[lag:] == runs[: rows - lag]), z[:, : rows - lag])
        / rows
        for lag in range(most + 1)
    ]
    covariances[0] += _RIDGE * np.eye(columns)
    fits = [_yule_walker(covariances[: order + 1]) for order in range(most + 1)]
    coefficients, _ = min(fits, key=lambda fit: rows * fit[1] + 2 * fit[0].size)
    order = len(coefficients)
    residuals = z[:, order:].copy()
    for lag, matrix in enumerate(coefficients, 1):
        residuals -= np.einsum("ts,sn->tn", matrix, z[:, order - lag : rows - lag])
    residuals = residuals[:, runs[order:] == runs[: rows - order]]
    return coefficients, residuals - residuals.mean(axis=1, keepdims=True)


def _yule_walker(covariances: list[FloatArray]) -> tuple[FloatArray, float]:
    """The coefficients, and the log determinant of the noise's covariance."""
    order, columns = len(covariances) - 1, len(covariances[0])
    lags = range(order + 1)
    joint = np.block(
        [[covariances[j - i] if j >= i else covariances[i - j].T for j in lags] for i in lags]
    )
    past, cross = joint[columns:, columns:], joint[columns:, :columns]
    stacked = np.linalg.solve(past, cross)
    noise = covariances[0] - cross.T @ stacked
    coefficients = stacked.reshape(order, columns, columns).transpose(0, 2, 1)
    return coefficients, float(np.linalg.slogdet(noise)[1])
