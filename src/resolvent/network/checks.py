"""Tests of what a fitted network assumes."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from ..core.fit import CHECK_LEVEL, check_table
from ..core.threads import one_blas_thread
from ..core.types import FloatArray
from ..core.words import counted, label, listed
from ..stats.change import change_test
from ..stats.white_noise import white_noise_test
from . import local
from .answers.laws import standardised
from .path import Path
from .times import Times

Check = tuple[str, float, str, str]

# The tests of residuals take a product for each pair of series, so many series enter through
# their leading principal components, and there are at least this many rows for each.
MOST_COMPONENTS, ROWS_A_COMPONENT = 10, 20
ROOT_DRAWS = 40
ROOT_TIMES = 21


@one_blas_thread()
def run_checks(path: Path) -> pd.DataFrame:
    """The frame of `NetworkFit.checks`."""
    residuals = _components(path.residuals / path.scale)
    return check_table(
        [_whiteness(path, residuals), _lags(path, residuals), _stability(path), _levels(path)]
    )


def _components(series: FloatArray) -> FloatArray:
    """The leading principal components, NaN in any row that is not whole."""
    whole = series[~np.isnan(series).any(axis=1)]
    count = np.clip(len(whole) // ROWS_A_COMPONENT, 1, MOST_COMPONENTS)
    centred = whole - whole.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -count:]
    return np.asarray((series - whole.mean(axis=0)) @ axes)


def _stretches(path: Path) -> FloatArray:
    """A number for each row, which rises wherever a lag would cross a gap."""
    return np.concatenate([[0], np.cumsum(~path.record.time.adjacent)])


def _whiteness(path: Path, residuals: FloatArray) -> Check:
    p, kept = len(path.scale), residuals.shape[1]
    fitted = int(min(path.freedom / p**2, path.lags) * kept**2)
    return (
        "white residuals",
        white_noise_test(residuals, segments=_stretches(path), fitted=fitted).pvalue,
        "What the fit leaves is not correlated with its own past.",
        "What the fit leaves is correlated with its own past, so bands may be too narrow. "
        "Try more lags, or remove a seasonal pattern.",
    )


def _lags(path: Path, residuals: FloatArray) -> Check:
    """The score test of one more lag, with each product scaled by its own spread."""
    series, stretches = _components((path.record.values - path.mean) / path.scale), _stretches(path)
    depth, kept = path.lags + 1, series.shape[1]
    rows = depth + np.flatnonzero(stretches[depth:] == stretches[:-depth])
    past = np.hstack(
        [np.ones((len(rows), 1)), *(series[rows - lag] for lag in range(1, depth + 1))]
    )
    usable = ~np.isnan(past).any(axis=1) & ~np.isnan(residuals[rows]).any(axis=1)
    pvalue = 1.0
    if usable.sum() > past.shape[1] + ROWS_A_COMPONENT:
        news = np.linalg.qr(past[usable]).Q[:, -kept:]
        errors = np.linalg.qr(residuals[rows[usable]]).Q
        spread = (errors**2).T @ news**2
        ratios = (errors.T @ news)[spread > 0] ** 2 / spread[spread > 0]
        pvalue = chdtrc(len(ratios), ratios.sum())
    return (
        "enough lags",
        pvalue,
        f"Nothing shows that a lag past {path.lags} would add to the predictions.",
        f"Lag {depth} would add to the predictions. Refit with more than "
        f"{counted(path.lags, 'lag')} and see whether the links stay.",
    )


def _stability(path: Path) -> Check:
    """The test that the largest root is at most 1, at the time when it is largest."""
    times = Times.of(path).grid(path.start, ROOT_TIMES)
    coefficients = path.coefficients(times.u).value * (path.scale / path.scale[:, None])
    roots = local.largest_root(coefficients)
    worst = int(roots.argmax())
    root, when, pvalue = roots[worst], label(times.labels[worst]), 1.0
    passed = f"The dynamics are stable throughout: the largest root is {root:.3f}."
    if root >= 1:
        draw = path.sampler(ROOT_DRAWS, np.random.default_rng(0))
        steps = standardised(draw(float(times.u[worst])), path.scale).coefficients
        pvalue = ndtr((1 - root) / local.largest_root(coefficients[worst] + steps).std())
        passed = f"The largest root is {root:.3f}, at {when}, which is not clearly above 1."
    return (
        "local stability",
        pvalue,
        passed,
        f"The fit is explosive around {when}, with a root of {root:.3f}. Spectra, responses and "
        "forecasts are damped there. Try logs or differences.",
    )


def _levels(path: Path) -> Check:
    """Tests of a constant mean in the series that wander most, corrected for all the series."""
    values = (path.record.values - path.mean) / path.scale
    if path.record.time.trials[-1]:
        by_time = pd.DataFrame(values).groupby(np.round(path.record.time.ticks))
        values = by_time.mean().to_numpy()
    pvalues = np.ones(values.shape[1])
    if len(values) >= ROWS_A_COMPONENT:
        wandering = (np.nancumsum(values, axis=0) ** 2).sum(axis=0)
        for series in np.argsort(wandering)[-MOST_COMPONENTS:]:
            pvalues[series] = change_test(values[:, series]).pvalue * len(pvalues)
    drifting = [path.record.names[series] for series in np.flatnonzero(pvalues < CHECK_LEVEL)]
    return (
        "no trend or unit root",
        min(pvalues.min(), 1),
        "No series clearly drifts away from its mean.",
        f"The level of {listed(drifting)} drifts, as with a trend or a unit root. The moving "
        "intercept absorbs slow drift; see whether the links stay when you fit differences.",
    )
