"""The local autoregressive-sieve bootstrap: new records from the fitted, moving VAR."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...core.bands import band_from_draws, covariance_factor
from ...core.errors import DataError
from ...core.estimate import Estimate
from ...core.limits import MAX_RESAMPLES, MAX_VALUES, check_limit
from ...core.options import check_count, check_level
from ...core.progress import progress
from ...core.types import FloatArray, Seed
from .. import local, recursion
from ..path import Path
from .laws import damping, root_ceiling, standardised

GRID = np.linspace(0, 1, 101)  # roots and the noise move smoothly, so these times are enough
BATCH_VALUES = 2**22
FEWEST_RESAMPLES = 20
RANK_TOLERANCE = 1e-6  # the root of a covariance's rounding error, with room to spare


def resample(path: Path, count: int, rng: Seed) -> FloatArray:
    """`count` records (count, rows, p), with their rows in the order of the user's data."""
    size = check_count(count, "count") * path.record.values.size
    check_limit(size, MAX_VALUES, "resampled values", "Ask for fewer, or use bootstrap.")
    return np.concatenate(list(_batches(path, count, rng)))


def bootstrap(
    path: Path,
    statistic: Callable[[FloatArray], ArrayLike],
    count: int,
    *,
    level: float,
    simultaneous: bool,
    rng: Seed,
) -> Estimate:
    """The statistic of the data, with the spread that it has over the resampled records."""
    check_level(level)
    check_count(count, "n_resamples", least=FEWEST_RESAMPLES)
    check_limit(count, MAX_RESAMPLES, "resamples", "Ask for fewer.")
    value = np.asarray(statistic(path.record.values[np.argsort(path.record.time.order)]), float)
    records = (record for batch in _batches(path, count, rng) for record in batch)
    draws = np.array([statistic(one) for one in progress(records, "Resamples", total=count)], float)
    if not (np.isfinite(draws).all() and np.isfinite(value).all()):
        raise DataError("The statistic is not always finite. Missing values reach it as NaN.")
    # The fitted law is smoother than the truth, so its own value of the statistic is no guide.
    draws += value - draws.mean(axis=0)
    every_axis = tuple(range(1, draws.ndim))
    band = band_from_draws(value, draws, level=level, simultaneous=simultaneous, axis=every_axis)
    return replace(band, name=getattr(statistic, "__name__", "statistic"))


def unit_shocks(path: Path) -> FloatArray:
    """The residuals, each divided by its time's noise, with mean 0 and unit covariance."""
    fitted = ~np.isnan(path.residuals).any(axis=1)
    shocks, times = path.residuals[fitted] / path.scale, path.times[fitted]
    noise = replace(path, replay=None).noise(GRID).value / path.scale / path.scale[:, None]
    cells = np.round(times * (len(GRID) - 1))
    for cell, whitener in enumerate(np.linalg.inv(np.linalg.cholesky(noise))):
        shocks[cells == cell] @= whitener.T
    shocks -= shocks.mean(axis=0)
    # With fewer rows than series the residuals span too little for every direction to be scaled.
    root = covariance_factor(shocks.T @ shocks / len(shocks))
    return np.asarray(shocks @ np.linalg.pinv(root, rtol=RANK_TOLERANCE).T)


def _batches(path: Path, count: int, rng: Seed) -> Iterator[FloatArray]:
    """Rows that the fit did not predict, such as each run's first, stay as they were seen."""
    if path.dof is not None:
        raise DataError("With subjects, they are the sample: resample subjects, not rows.")
    rows, shocks = _Rows(replace(path, replay=None)), unit_shocks(path)
    generator, (n, p) = np.random.default_rng(rng), path.record.values.shape
    missing, users_order = np.isnan(path.record.values), np.argsort(path.record.time.order)
    batch = max(1, BATCH_VALUES // (n * p))
    for done in range(0, count, batch):
        picks = generator.integers(len(shocks), size=(min(batch, count - done), n))
        records = rows.run(shocks[picks]) * path.scale + path.mean
        records[:, missing] = np.nan
        yield records[:, users_order]


class _Rows:
    """The fitted recursion at each row, for the series in standard units."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fitted = ~np.isnan(path.residuals).any(axis=1)
        self.u = path.times
        self.seen = np.nan_to_num((path.record.values - path.mean) / path.scale)
        n, p = self.seen.shape
        self.chunks = recursion.chunks(n, (path.lags + 1) * p * p)
        on_grid = standardised(path.local(GRID), path.scale).coefficients
        self.factor = np.interp(self.u, GRID, damping(on_grid, root_ceiling(path))) * self.fitted

    def _law(self, rows: slice) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Damping takes from the coefficients what it gives to the intercept, at the rows seen."""
        law = standardised(self.path.local(self.u[rows]), self.path.scale)
        origin = self.path.mean / self.path.scale
        coefficients = local.damped(law.coefficients, self.factor[rows])
        intercept = law.intercept - origin + law.coefficients.sum(axis=1) @ origin
        earlier = np.arange(rows.start, rows.stop)[:, None] - np.arange(1, self.path.lags + 1)
        intercept += np.einsum("tlij,tlj->ti", law.coefficients - coefficients, self.seen[earlier])
        return intercept, coefficients, law.noise

    def run(self, shocks: FloatArray) -> FloatArray:
        """Records from unit `shocks` (record, row, p)."""
        count, _, p = shocks.shape
        lags = self.path.lags
        records = np.concatenate([np.zeros((count, lags, p)), shocks], axis=1)
        for rows in self.chunks:
            intercept, coefficients, noise = self._law(rows)
            coloured = np.linalg.cholesky(noise) @ shocks[:, rows].transpose(1, 2, 0)
            inputs = coloured.transpose(2, 0, 1) + intercept
            stretch = records[:, rows.start : rows.stop + lags]
            stretch[:, lags:] = np.where(self.fitted[rows, None], inputs, self.seen[rows])
            stretch[:] = recursion.solve(coefficients, stretch)
        return records[:, lags:]
