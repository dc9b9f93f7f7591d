"""Differentially private releases and tests.

Released noise comes from OpenDP, which is hardened against floating-point attacks, so nothing
here takes a seed. Neighbouring data sets differ in one person's row, and their size is public.
Each call spends its own `epsilon` and `delta`; over several calls they add up.
"""

from .calibration import gaussian_delta, gaussian_scale, laplace_scale
from .likelihood_ratio import likelihood_ratio_test
from .releases import gaussian_release, laplace_release, private_mean
from .response import randomised_response, response_share

__all__ = [
    "gaussian_delta",
    "gaussian_release",
    "gaussian_scale",
    "laplace_release",
    "laplace_scale",
    "likelihood_ratio_test",
    "private_mean",
    "randomised_response",
    "response_share",
]
