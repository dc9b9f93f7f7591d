"""The arguments that every function for fitting a diffusion shares."""

from numbers import Real
from typing import Any

import numpy as np

from ...core.errors import DataError
from ...core.options import check_choice, check_positive
from ...core.record import as_record
from ..model.arguments import UserCurve, check_domain
from ..observation.scales import cut_circle
from ..observation.series import Series
from .preparation import Options


def read_series(data: Any, dt: float | None, backward: bool, **roles: Any) -> Series:
    """The user's one column, with its `times`, `segments`, `trials` and `subjects`."""
    record = as_record(data, backward=backward, **roles)
    by_subject = roles.get("subjects") is not None
    return cut_circle(Series.from_record(record, dt, backward=backward, by_subject=by_subject))


def read_options(
    sigma: Any, domain: Any, measurement_error: Any, averaged: Any = "auto"
) -> Options:
    """What the user knows of the law, checked."""
    if sigma is not None and not callable(sigma):
        check_positive(sigma, "sigma")
    if isinstance(measurement_error, str):
        check_choice(measurement_error, "measurement_error", ("auto",))
        error = None
    elif measurement_error is True or not measurement_error:
        error = measurement_error or 0.0
    else:
        error = check_positive(measurement_error, "measurement_error")
    if isinstance(averaged, str):
        check_choice(averaged, "averaged", ("auto",))
    elif not (isinstance(averaged, Real | np.bool_) and 0 <= float(averaged) <= 1):
        raise DataError(
            f"averaged must be True, False, 'auto' or a share from 0 to 1, not {averaged!r}."
        )
    return Options(
        averaged=None if isinstance(averaged, str) else float(averaged),
        sigma=None if sigma is None else UserCurve(sigma, "sigma"),
        domain=None if domain is None else check_domain(domain),
        measurement_error=error,
    )
