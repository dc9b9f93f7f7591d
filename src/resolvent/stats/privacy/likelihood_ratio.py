"""The private test between two known distributions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import DataError
from ...core.hypothesis import HypothesisTest
from ...core.options import check_positive
from ...core.types import FloatArray
from ..arguments import one_column, rising_pair
from .releases import ROUNDING, laplace_release

QUANTILES = 2**16  # of a hypothesis, which stand for it in finding the statistic's law
BINS = 64  # the clamped ratio's law is summarised on this many values
NULL_DRAWS = 9999


def likelihood_ratio_test(
    data: ArrayLike,
    null: Any,
    alternative: Any,
    epsilon: float,
    *,
    clamp: tuple[float, float] | None = None,
) -> HypothesisTest:
    """An `epsilon`-private test that independent `data` follow `null`, against `alternative`.

    Both are frozen SciPy distributions, such as ``scipy.stats.norm(0, 1)``. One row can change a
    log-likelihood ratio without limit, so each row's is clamped to ``clamp = (a, b)``, and their
    sum gets Laplace noise of scale ``(b - a) / epsilon``. By default the clamp is
    ``(-epsilon, epsilon)`` (Canonne and others, 2019), narrowed to the range that the two
    distributions give. The p-value compares the noisy sum with its simulated law under `null`.
    """
    values, epsilon = one_column(data, "data"), check_positive(epsilon, "epsilon")
    if not (hasattr(null, "ppf") and hasattr(alternative, "ppf")):
        raise DataError("Give null and alternative as SciPy distributions, such as norm(0, 1).")
    grid = (np.arange(QUANTILES) + 0.5) / QUANTILES
    under_null = _log_ratio(null.ppf(grid), null, alternative)
    if clamp is None:
        under_alternative = _log_ratio(alternative.ppf(grid), null, alternative)
        clamp = max(under_null.min(), -epsilon), min(under_alternative.max(), epsilon)
        if not clamp[0] < clamp[1]:
            raise DataError("null and alternative are the same distribution. Change one.")
    lower, upper = rising_pair(clamp, "clamp")

    def to_unit(ratios: FloatArray) -> FloatArray:
        return np.asarray((np.clip(ratios, lower, upper) - lower) / (upper - lower))

    n, total = len(values), to_unit(_log_ratio(values, null, alternative)).sum()
    noisy = laplace_release(total, epsilon, sensitivity=1 + n * ROUNDING).value
    exceeding = np.count_nonzero(_null_sums(to_unit(under_null), n, epsilon) >= noisy)
    return HypothesisTest(
        statistic=n * lower + (upper - lower) * noisy,
        pvalue=float(1 + exceeding) / (NULL_DRAWS + 1),
        null="the data follow the null distribution",
        method="Private likelihood-ratio test",
    )


def _log_ratio(x: FloatArray, null: Any, alternative: Any) -> FloatArray:
    """Zero for a value that neither distribution allows: an error would give it away."""
    with np.errstate(all="ignore"):
        return np.nan_to_num(_log_density(alternative, x) - _log_density(null, x))


def _log_density(law: Any, x: FloatArray) -> FloatArray:
    return np.asarray(law.logpmf(x) if hasattr(law, "logpmf") else law.logpdf(x))


def _null_sums(terms: FloatArray, n: int, epsilon: float) -> FloatArray:
    """Noisy sums of n of the `terms`, which lie in [0, 1], at a cost that does not grow with n.

    They use no data, so a fixed seed does no harm.
    """
    bins = np.unique(np.round(terms * BINS), return_inverse=True)[1]
    counts, rng = np.bincount(bins), np.random.default_rng(0)
    means = np.bincount(bins, terms) / counts
    sums = rng.multinomial(n, counts / len(terms), size=NULL_DRAWS) @ means
    within = rng.normal(scale=np.sqrt(n * np.var(terms - means[bins])), size=NULL_DRAWS)
    return np.asarray(sums + within + rng.laplace(scale=1 / epsilon, size=NULL_DRAWS))
