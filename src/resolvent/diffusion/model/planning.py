"""Which step makes the most of a given number of samples."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...core.types import FloatArray
from ...core.words import number
from ..transition.integrals import Curve
from ..transition.polynomials import Polynomials
from .efficiency import Sieve
from .information import bulk
from .landscape import Landscape
from .modes import eigenvalues

if TYPE_CHECKING:
    import pandas as pd

_WHOLE_DRIFT_SIZE = 6  # up to degree five, with a quadratic log σ
_FUNCTIONAL_SIZE = 16  # about as flexible as a fit
_STEPS = 17


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ExperimentPlan:
    """The best step for n samples.

    Attributes:
        n: The number of samples.
        dt: The step with the least error.
        error: The least standard error that any estimate can have at that step.
        steps: The steps that were tried, rising.
        errors: The least standard error at each.
    """

    n: int
    dt: float
    error: float
    steps: FloatArray
    errors: FloatArray

    def to_frame(self) -> pd.DataFrame:
        """`dt`, the record's `duration` and the `error`, for each step that was tried."""
        import pandas as pd

        columns = {"dt": self.steps, "duration": self.n * self.steps, "error": self.errors}
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        return (
            f"Take the {self.n:,} samples {number(self.dt, 2)} apart, over "
            f"{number(self.n * self.dt, 2)} in all. Expect a standard error of "
            f"{number(self.error, 2)} or more."
        )


def plan_experiment(
    landscape: Landscape, n: int, psi: Curve | None, sigma_known: bool
) -> ExperimentPlan:
    """Try steps from well under the fast time scales to past the slowest, then refine the best."""
    x, weights, masses = landscape.quadrature(window := bulk(landscape))
    if psi is None:  # the variances of these add up to the drift's mean squared error (Parseval)
        axis, size = landscape.axis(window), _WHOLE_DRIFT_SIZE
        aims = Polynomials.orthonormal(axis, x, masses, size)(x) * masses
    else:
        aims, size = (psi(x) * weights)[None], _FUNCTIONAL_SIZE
    sieve = Sieve.of(landscape, aims, size, sigma_known)

    def error(dt: float) -> float:
        (directions,) = sieve.least_favourable(dt, [size])
        return float(np.sqrt(np.sum(sieve.loads * directions) / n))

    rates = -eigenvalues(landscape, 5)
    steps = np.geomspace(0.05 / rates[4], 4 / max(rates[1], 1e-4 * rates[4]), _STEPS)
    errors = np.array([error(dt) for dt in steps])
    middle = int(np.clip(errors.argmin(), 1, _STEPS - 2))
    closer = np.geomspace(steps[middle - 1], steps[middle + 1], 9)[[1, 2, 3, 5, 6, 7]]
    steps, errors = np.append(steps, closer), np.append(errors, [error(dt) for dt in closer])
    order, best = steps.argsort(), errors.argmin()
    return ExperimentPlan(
        n=n,
        dt=float(steps[best]),
        error=float(errors[best]),
        steps=steps[order],
        errors=errors[order],
    )
