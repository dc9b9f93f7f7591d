"""Error bars that treat the subjects as the sample, by the jackknife over them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.errors import DataError
from ...core.progress import progress
from ...core.types import BoolArray, FloatArray
from ...regression.bands import pointwise_multiplier
from ...regression.posterior import Posterior
from ..model.law import Law
from ..observation.series import Series

_LEAST_SUBJECTS = 3
_MOST_GROUPS = 20  # each costs a fit; more subjects are left out several at a time
_OWN_SHARE = 0.5  # of the pooled fit's error is kept, since no refit shows smoothing's bias


def subject_groups(series: Series) -> list[BoolArray]:
    """The rows of each subject or, if they are many, of each group of them."""
    groups = np.unique(np.asarray(series.subjects), return_inverse=True)[1] % _MOST_GROUPS
    if (count := int(groups.max()) + 1) < _LEAST_SUBJECTS:
        raise DataError(
            f"Error bars across subjects need {_LEAST_SUBJECTS} of them, and the data have "
            f"{count}. To pool them as repeats of one law, name them as trials."
        )
    return [groups == group for group in range(count)]


def fit_across_subjects(fit: Callable[[Series], Law], series: Series) -> Law:
    """The pooled law, with the error seen when each subject is left out in turn.

    That error is stretched as Student's t stretches a 95% interval.
    """
    groups = subject_groups(series)
    law, count = fit(series), len(groups)
    refits = [fit(series.rows(~group)) for group in progress(groups, "Subjects")]
    stretch = pointwise_multiplier(0.95, count - 1) / pointwise_multiplier(0.95)

    def deviations(values: FloatArray) -> FloatArray:
        return np.asarray((values - values.mean(axis=0)).T * stretch * np.sqrt(1 - 1 / count))

    between = deviations(np.array([law.parameters_of(one.drift, one.log_sigma) for one in refits]))
    estimates = {}
    for name, (value, _) in law.estimates.items():
        spread = deviations(np.array([refit.estimates[name][0] for refit in refits]))
        estimates[name] = value, float(np.hypot.reduce(spread))

    def widened(own: Posterior, share: float) -> Posterior:
        return replace(own, factor=np.hstack([between, share * np.asarray(own.factor)]))

    posterior, rough = widened(law.posterior, _OWN_SHARE), law.rough and widened(law.rough, 1)
    return replace(law, posterior=posterior, rough=rough, estimates=estimates)
