"""Room in the bands for a measurement error that was too faint to find.

To first order, ignoring an error τ multiplies the drift by ``1 + 2τ²/(σ² dt)``, and adds
``2τ² (1/dt + rate)`` to σ². Both can only grow, so only the arm toward zero is lengthened.
"""

from dataclasses import replace

import numpy as np

from ...core.estimate import Estimate
from ...core.types import FloatArray
from ...regression.bands import pointwise_multiplier
from ..model.law import Law
from ..observation.series import Series

_FAINT = 0.3  # of the values' spread: few steps, or long ones, rule out no error at all
_ALLOWED = 0.9  # of the largest τ²; the band has only one side to guard, and its own arm besides
_MOST_EXCESS = 0.6  # of the fitted σ², that an error could be and still go unseen
_MEDIAN_SQUARE = 0.455  # of a standard normal; the rate is 2 E[b²/σ²], here taken robustly
_POWER = 1.5
_SAMPLED = 500


def widen_drift(band: Estimate, law: Law, series: Series, x: FloatArray) -> Estimate:
    """The drift's band at x, reaching the weaker pull that an unseen error would leave."""
    if not _applies(law):
        return band
    excess = _excess(law, series, x, band.level)
    return _reaching(band, -band.value * (excess / (1 + excess)))


def widen_log_sigma(band: Estimate, law: Law, series: Series, x: FloatArray) -> Estimate:
    """The band of log σ at x, reaching the weaker noise that an unseen error would leave."""
    if not _applies(law):
        return band
    return _reaching(band, -np.log1p(_sigma_excess(law, series, x, band.level)) / 2)


def widen_log_time(band: Estimate, law: Law, series: Series) -> Estimate:
    """The band of a time's log, reaching the slower process that an unseen error would leave."""
    if not _applies(law):
        return band
    # With the stationary law fixed, every time goes as 1/σ².
    excess = _sigma_excess(law, series, np.clip(_sample(series), *law.domain), band.level)
    return _reaching(band, -np.log1p(-min(float(np.median(excess)), _MOST_EXCESS)))


def _applies(law: Law) -> bool:
    """A formula, or a known σ, is taken at the user's word."""
    unseen = law.measurement_error_se > 0 and not law.measurement_error
    return unseen and law.family is None and not law.sigma_known


def _sample(series: Series) -> FloatArray:
    return series.values[:: len(series.values) // _SAMPLED + 1]


def _excess(law: Law, series: Series, x: FloatArray, level: float) -> FloatArray:
    """``2τ²/(σ² dt)`` for the largest error that is allowed for."""
    usual = pointwise_multiplier(0.95)
    lower, upper = np.quantile(_sample(series), [0.16, 0.84])
    error = min(usual * law.measurement_error_se, _FAINT * (upper / 2 - lower / 2))
    share = _ALLOWED * pointwise_multiplier(level) / usual
    return np.asarray(2 * share * (error / law.sigma(x) / np.sqrt(series.dt)) ** 2)


def _sigma_excess(law: Law, series: Series, x: FloatArray, level: float) -> FloatArray:
    """The share of σ² that the same error would add."""
    states = np.clip(_sample(series), *law.domain)
    rate = 2 * np.median((law.drift(states) / law.sigma(states)) ** 2) / _MEDIAN_SQUARE
    return np.asarray(_excess(law, series, x, level) * (1 + rate * series.dt))


def _reaching(band: Estimate, shift: FloatArray) -> Estimate:
    """`band`, with `shift` added to the arm on its side.

    Part of the shift is a bias, which adds, and part is doubt about that bias, which adds in
    quadrature. A power between the two comes within a tenth of their exact sum.
    """
    if band.simultaneous:  # the shift stands for a spread, so it stretches as the arms did
        shift = shift * (band.upper - band.value) / (pointwise_multiplier(band.level) * band.se)
    down, up = (
        (np.abs(arm) ** _POWER + np.maximum(side * shift, 0) ** _POWER) ** (1 / _POWER)
        for arm, side in ((band.value - band.lower, -1), (band.upper - band.value, 1))
    )
    return replace(band, lower=band.value - down, upper=band.value + up)
