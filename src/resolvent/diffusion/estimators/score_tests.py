"""Score tests of a given drift, and of a family, against the free fit."""

from typing import Any

import numpy as np
from scipy.special import chdtrc

from ...core.errors import DataError
from ...core.hypothesis import HypothesisTest
from ...core.threads import one_blas_thread
from ...core.types import FloatArray
from ...regression.bands import DRAWS, fixed_normals
from ...regression.quadratic import solve
from ...regression.scoring import maximise
from ..model.arguments import UserCurve
from ..observation.forms import Curves, Form
from .dispersion import dispersion
from .family_fit import maximum, prepare, read_family
from .free import search, spline_form
from .inputs import read_options, read_series
from .preparation import part_of, prepare_series
from .problem import Problem, Solution
from .subjects import subject_groups

_DRIFT_WAVES, _SIGMA_WAVES = 5, 3
_LEAST_NEW = 1e-4  # the share of a direction's information that the null's parameters must leave


@one_blas_thread()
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
    subjects: Any = None,
) -> HypothesisTest:
    """Test that the drift is the function `drift`, or that the law is in `family`.

    The null law is fitted; with `drift`, σ is a free spline unless `sigma` gives it. Let g be the
    exact likelihood's score there in a few smooth directions of the drift (and of log σ, for a
    family), and V its variance once the null's own parameters are allowed for. Then ``g' V⁻¹ g``
    is chi-square. The directions are waves over the range of the data, fixed before any fit, so
    the test owes nothing to the free fit's smoothing.

    With `subjects`, the null is about the pooled law, and the p-value comes from flipping the sign
    of each subject's g. It cannot fall below ``2 / 2**subjects``, so 5% takes six of them.
    Other arguments are as in `fit_diffusion`.

    >>> from resolvent import Diffusion
    >>> path = Diffusion(lambda x: x - x**3, 0.7, (-3, 3)).simulate(2000, 0.5, rng=0)
    >>> score_test(path, 0.5, family="ou").pvalue < 1e-6
    True
    """
    if (drift is None) == (family is None):
        raise DataError("Give either `drift`, a function, or `family`, but not both.")
    series = read_series(
        data, dt, backward, times=times, segments=segments, trials=trials, subjects=subjects
    )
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
    statistic, pvalue = _test(problem, form, solution, waves)
    return HypothesisTest(statistic=statistic, pvalue=pvalue, null=null, method="Score test")


def _test(
    problem: Problem, form: Form, null: Solution, waves: tuple[int, int]
) -> tuple[float, float]:
    """The efficient score's squared length, and its p-value."""
    extra, own = sum(waves), null.optimum.parameters
    theta, precision = np.append(np.zeros(extra), own), np.pad(null.optimum.precision, (extra, 0))
    setting = _with_waves(form, problem, waves), problem.plan(form, own), theta
    likelihood, weights = problem.likelihood(*setting)
    at = maximise(likelihood, theta, lambda *_: precision, tolerance=np.inf)
    total = at.information + precision
    blocks = _efficient_directions(total, waves)
    if not len(directions := np.vstack(blocks)):
        return 0.0, 1.0
    if problem.series.subjects is not None:
        parts = [part_of(problem, problem.series.rows(g)) for g in subject_groups(problem.series)]
        scores = np.array([p.likelihood(*setting)[0](theta).score() for p in parts if len(p.steps)])
        return _flip_signs((scores - precision @ theta / len(scores)) @ directions.T)
    score, solution, statistic = at.linear - total @ theta, Solution(at, likelihood, weights), 0.0
    for block in blocks:  # what inflates one wave's variance inflates the others', seen or not
        excess = max((dispersion(solution, row, total) for row in block), default=1.0)
        statistic += float(np.sum((block @ score) ** 2) / excess)
    return statistic, float(chdtrc(len(directions), statistic))


def _efficient_directions(information: FloatArray, waves: tuple[int, int]) -> list[FloatArray]:
    """For the drift and for σ, orthonormal rows that move the waves as nothing before them can."""
    extra = sum(waves)
    blocks: list[FloatArray] = []
    mimicked = solve(information[extra:, extra:], information[extra:, :extra])
    efficient = (
        np.hstack([np.eye(extra), -mimicked.T]) / np.sqrt(np.diag(information))[:extra, None]
    )
    for rows in np.split(efficient, [waves[0]]):
        new = rows - sum(rows @ information @ block.T @ block for block in blocks)
        variances, axes = np.linalg.eigh(new @ information @ new.T)
        kept = variances > _LEAST_NEW
        blocks.append((axes[:, kept] / np.sqrt(variances[kept])).T @ new)
    return blocks


def _flip_signs(scores: FloatArray) -> tuple[float, float]:
    """The squared length of the sum of `scores` (subjects, k), and how often flips reach it."""
    statistic = float(np.sum(scores.sum(axis=0) ** 2))
    flipped = np.sum((np.sign(fixed_normals(DRAWS, len(scores))) @ scores) ** 2, axis=1)
    reached = np.count_nonzero(flipped >= statistic * (1 - 1e-9))
    return statistic, max((reached + 1) / (DRAWS + 1), 2.0 ** (1 - len(scores)))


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
