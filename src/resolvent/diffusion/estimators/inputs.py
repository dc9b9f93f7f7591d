"""The arguments that every function for fitting a diffusion shares."""

from typing import Any

from ...core.options import check_choice, check_positive
from ...core.record import as_record
from ..model.arguments import UserCurve, check_domain
from ..observation.series import Series
from .preparation import Options


def read_series(data: Any, dt: float | None, backward: bool, **roles: Any) -> Series:
    """The user's one column, with its `times`, `segments`, `trials` and `subjects`."""
    record = as_record(data, backward=backward, **roles)
    by_subject = roles.get("subjects") is not None
    return Series.from_record(record, dt, backward=backward, by_subject=by_subject)


def read_options(sigma: Any, domain: Any, measurement_error: Any) -> Options:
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
    return Options(
        sigma=None if sigma is None else UserCurve(sigma, "sigma"),
        domain=None if domain is None else check_domain(domain),
        measurement_error=error,
    )
