"""Score tests of a given drift, and of a family, against the free fit."""

from typing import Any

import numpy as np
from scipy.special import chdtrc

from ..core.errors import DataError
from ..core.hypothesis import HypothesisTest
from ..core.types import FloatArray
from .arguments import UserCurve
from .estimation.dispersion import dispersion
from .estimation.family_fit import maximum, prepare, read_family
from .estimation.free import search, spline_form
from .estimation.inputs import fitting, read_options, read_series
from .estimation.preparation import prepare_series
from .estimation.problem import Problem, Solution
from .estimation.scoring import maximise, solve
from .likelihood.forms import Curves, Form

_DRIFT_WAVES, _SIGMA_WAVES = 5, 3
_LEAST_NEW = 1e-4  # the share of a direction's information that the null's parameters must leave


@fitting()
def score_test(
    data: Any,
    dt: float | None = None,
    *,
    drift: Any = None,
    family: Any = None,
    sigma: Any = None,
    domain: tuple[float, float] | None = None,
    measurement_error: str | bool | float | None = "auto",
    backward: bool = False,
    times: Any = None,
    segments: Any = None,
    trials: Any = None,
) -> HypothesisTest:
    """Test that the drift is the function `drift`, or that the law is in `family`.

    The null law is fitted; with `drift`, σ is a free spline unless `sigma` gives it. Let g be the
    exact likelihood's score there in a few smooth directions of the drift (and of log σ, for a
    family), and V its variance once the null's own parameters are allowed for. Then ``g' V⁻¹ g``
    is chi-square. The directions are waves over the range of the data, fixed before any fit, so
    the test owes nothing to the free fit's smoothing. Other arguments are as in `fit_diffusion`.

    >>> from resolvent import Diffusion
    >>> path = Diffusion(lambda x: x - x**3, 0.7, (-3, 3)).simulate(2000, 0.5, rng=0)
    >>> score_test(path, 0.5, family="ou").pvalue < 1e-6
    True
    """
    if (drift is None) == (family is None):
        raise DataError("Give either `drift`, a function, or `family`, but not both.")
    series = read_series(data, dt, backward, times=times, segments=segments, trials=trials)
    options = read_options(sigma, domain, measurement_error)
    problem = prepare_series(series, options, free=True, formula=True)
    form: Form
    if family is None:
        splines = spline_form(problem, known_drift=problem.units.drift(UserCurve(drift, "drift")))
        form, solution, null = splines.form, search(problem, splines), "the drift is the given one"
    else:
        parametric = prepare(read_family(family), problem)
        form, solution = parametric.form, maximum(parametric, problem)
        null = f"the law is in the family {parametric.name!r}"
    waves = _DRIFT_WAVES, _SIGMA_WAVES * (family is not None and sigma is None)
    statistic, freedom = _statistic(problem, form, solution, waves)
    pvalue = float(chdtrc(freedom, statistic)) if freedom else 1.0
    return HypothesisTest(statistic=statistic, pvalue=pvalue, null=null, method="Score test")


def _statistic(
    problem: Problem, form: Form, null: Solution, waves: tuple[int, int]
) -> tuple[float, int]:
    """The efficient score's squared length, and its degrees of freedom."""
    extra, theta = sum(waves), null.optimum.parameters
    plan = problem.plan(form, theta)
    likelihood, weights = problem.likelihood(
        _with_waves(form, problem, waves), plan, problem.fitted_error(theta)
    )
    precision = np.pad(null.optimum.precision, (extra, 0))
    at = maximise(
        likelihood, np.append(np.zeros(extra), theta), lambda *_: precision, tolerance=np.inf
    )
    score = at.right - at.information @ at.at - precision @ at.at
    total = at.information + precision
    efficient = np.vstack([np.eye(extra), -solve(total[extra:, extra:], total[extra:, :extra])])
    efficient /= np.sqrt(np.diag(total)[:extra])
    variances, axes = np.linalg.eigh(efficient.T @ total @ efficient)
    directions = (efficient @ axes / np.sqrt(variances))[:, variances > _LEAST_NEW].T
    solution = Solution(at, likelihood, weights)
    excess = [dispersion(solution, direction, total) for direction in directions]
    return float(np.sum((directions @ score) ** 2 / excess)), len(directions)


def _with_waves(form: Form, problem: Problem, waves: tuple[int, int]) -> Form:
    """`form`, with first parameters that add cosines of the data's normal-looking rank."""
    pilot = problem.pilot
    centre = np.average(pilot.x, weights=pilot.count)
    spread = 1.5 * np.sqrt(np.average((pilot.x - centre) ** 2, weights=pilot.count))
    level = np.average(pilot.sigma(pilot.x) ** 2, weights=pilot.count)

    def extended(x: FloatArray) -> Curves:
        own, rank = form(x), np.tanh((x - centre) / spread)
        angle, turning = np.pi * (1 + rank) / 2, np.pi * (1 - rank**2) / (2 * spread)
        added = np.zeros((sum(waves), 3, len(x)))
        added[: waves[0], 0] = level * np.cos(np.outer(np.arange(waves[0]), angle))
        orders = np.arange(1, waves[1] + 1)[:, None]
        added[waves[0] :, 1] = np.cos(orders * angle)
        added[waves[0] :, 2] = -np.sin(orders * angle) * orders * turning

        def curves(theta: FloatArray) -> tuple[FloatArray, FloatArray]:
            coefficients, directions = own(theta[len(added) :])
            moved = coefficients + np.tensordot(theta[: len(added)], added, 1)
            return moved, np.vstack([added, directions])

        return curves

    return extended
