"""A family given as the user's own functions, and the search for where to start fitting it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import DataError
from ...core.trial import trial_values
from ...core.types import FloatArray
from ..observation.forms import Curves
from ..transition.generator import Function, sample
from .families import Parametric
from .problem import Problem

_GUESSES, _MOST_ITERATIONS = 24, 30
_MOST_STARTS = 3
_RIVAL = 3.0  # a start is tried if it misses the pilot by no more than this many times the best
_NUDGE = 1e-5
_PENALTY = 1e6  # the residual where the user's functions are not finite, or σ not positive


@dataclass(frozen=True, eq=False)
class Family:
    """A parametric family of diffusions, for ``fit_diffusion(data, family=...)``.

    Each function takes an array of states and then its parameters, whose names are read from its
    signature. A name that both use is one parameter. No starting values are needed.

    Attributes:
        drift: Such as ``lambda x, r, k: r * x * (1 - x / k)``.
        sigma: Such as ``lambda x, s: s * x``. By default it is a constant named `sigma`.
        start: Guesses for any of the parameters, if the search should need them.
        name: What tables and summaries call it.

    >>> Family(lambda x, r, k: r * x * (1 - x / k), lambda x, s: s * x).parameters
    ('r', 'k', 's')
    """

    drift: Callable[..., ArrayLike]
    sigma: Callable[..., ArrayLike] = field(default=lambda x, sigma: sigma)
    start: Mapping[str, float] = field(default_factory=dict, kw_only=True)
    name: str = field(default="custom", kw_only=True)

    def __post_init__(self) -> None:
        if not self.parameters:
            raise DataError(
                "The family has no parameters. Name them after the state, as in "
                "lambda x, kappa: -kappa * x; a law with none is a Diffusion."
            )
        if unknown := set(self.start) - set(self.parameters):
            raise DataError(
                f"start names {sorted(unknown)}, but the parameters are {list(self.parameters)}."
            )

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the parameters: the drift's, then those that only σ has."""
        return tuple(dict.fromkeys(_names(self.drift) + _names(self.sigma)))


def _names(function: Callable[..., ArrayLike]) -> tuple[str, ...]:
    if not callable(function):
        raise DataError(f"A family's drift and sigma must be functions, not {function!r}.")
    arguments = list(inspect.signature(function).parameters.values())[1:]
    if any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in arguments):
        raise DataError(
            "A family's functions must name each parameter, not take *args or **kwargs."
        )
    return tuple(each.name for each in arguments)


def own_family(family: Family, problem: Problem) -> Parametric:
    """The user's family. The form's parameters are theirs, each scaled to have a like effect."""
    drift_names, sigma_names = _names(family.drift), _names(family.sigma)
    names = drift_names if problem.known_sigma else family.parameters

    units = problem.units

    def functions(values: FloatArray) -> tuple[Function, Function]:
        given = dict(zip(names, values, strict=True))
        drift = units.drift(partial(family.drift, **{name: given[name] for name in drift_names}))
        if problem.known_sigma:
            return drift, problem.known_sigma
        return drift, units.sigma(partial(family.sigma, **{n: given[n] for n in sigma_names}))

    def coefficients(values: FloatArray, x: FloatArray) -> FloatArray:
        return sample(*functions(values), x)

    starts, scales = _search_pilot(functions, [family.start.get(n) for n in names], problem)

    def form(x: FloatArray) -> Curves:
        def curves(theta: FloatArray) -> tuple[FloatArray, FloatArray]:
            nudges = _NUDGE * np.eye(len(theta))
            above, below = (
                np.stack([coefficients(at * scales, x) for at in theta + sign * nudges])
                for sign in (1, -1)
            )
            return coefficients(theta * scales, x), (above - below) / (2 * _NUDGE)

        return curves

    return Parametric(
        name=family.name,
        form=form,
        starts=[start / scales for start in starts],
        report=lambda theta: dict(zip(names, theta * scales, strict=True)),
    )


def _search_pilot(
    functions: Callable[[FloatArray], tuple[Function, Function]],
    given: list[float | None],
    problem: Problem,
) -> tuple[list[FloatArray], FloatArray]:
    """The parameters that best match the pilot, from many guesses, and the scale of each."""
    from scipy.optimize import leastsq

    pilot = problem.pilot
    targets, weights = pilot.targets(pilot.x, pilot.count)
    padding = np.zeros(len(given))  # MINPACK wants no fewer residuals than parameters
    targets, scaling = (np.append(part, padding) for part in (targets, weights))

    @trial_values()
    def misses(values: FloatArray) -> FloatArray:
        drift, sigma = functions(values)
        curves = np.concatenate([drift(pilot.x), np.log(sigma(pilot.x)), padding])
        return np.asarray(np.fmax(np.fmin((curves - targets) * scaling, _PENALTY), -_PENALTY))

    fits = []
    for guess in _guesses(given, problem):
        most = _MOST_ITERATIONS * (len(guess) + 1)
        values = leastsq(misses, guess, full_output=True, ftol=1e-4, maxfev=most, factor=1)[0]
        if np.abs(gaps := misses(values)).max() < _PENALTY:
            fits.append((float(gaps @ gaps) / 2, values))
    if not fits:
        raise DataError(
            "No parameters were found at which the family's drift is finite and its sigma positive "
            "over the data. Check its functions, or give guesses with Family(..., start={...})."
        )
    # Equally good fits often differ only in a sign, and the earliest guess is the most natural.
    best = min(cost for cost, _ in fits)
    ranks = np.array([round(np.log((cost + 1) / (best + 1)), 2) for cost, _ in fits])
    distinct = np.unique(ranks, return_index=True)[1][:_MOST_STARTS]
    starts = [fits[at][1] for at in distinct if ranks[at] < np.log(_RIVAL)]
    sizes = np.where(starts[0], np.abs(starts[0]), 1)
    moved = [misses(starts[0] + nudge) for nudge in np.diag(_NUDGE * sizes)]
    effects = np.linalg.norm(moved - misses(starts[0]), axis=1) / _NUDGE
    whole = np.linalg.norm(weights[0] * pilot.sigma(pilot.x) ** 2)
    return starts, sizes * np.minimum(whole / effects, 100)


def _guesses(given: list[float | None], problem: Problem) -> FloatArray:
    """All ones, then fixed mixtures of the sizes that a parameter of this series might have."""
    units, noise = problem.units, np.median(problem.pilot.spread) / np.sqrt(problem.units.dt)
    sizes = [1, 1, units.centre or 1, units.scale, 1 / units.scale, noise**2, noise * units.scale]
    fixed, shape = np.random.default_rng(0), (_GUESSES, len(given))
    guesses = fixed.choice(sizes, shape) * fixed.lognormal(size=shape)
    guesses[_GUESSES // 2 :] *= fixed.choice([-1, 1, 1], shape)[_GUESSES // 2 :]
    guesses[0] = 1
    for column, value in enumerate(given):
        guesses[:, column] = guesses[:, column] if value is None else value
    return np.asarray(guesses[: 1 if None not in given else None])
