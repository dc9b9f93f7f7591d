"""The named families: each is linear in its own parameters, which makes it easy to fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import Polynomial

from ...core.errors import DataError
from ...core.types import FloatArray
from ...regression.quadratic import solve
from ..observation import closed_forms
from ..observation.closed_forms import ClosedLikelihood
from ..observation.forms import Form, LinearForm, fit_to_pilot, no_sigma_terms
from ..transition.steps import Steps
from .problem import Problem

# Beyond this ratio of the mean to the spread, the Bessel function of "cir" may underflow.
_FARTHEST_FROM_ZERO = 15.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Parametric:
    """A family, made ready for one problem."""

    name: str
    form: Form
    starts: list[FloatArray]
    report: Callable[[FloatArray], dict[str, float]]  # the user's parameters, from the form's
    closed_likelihood: ClosedLikelihood | None = None


@dataclass(frozen=True)
class _Named:
    degree: int  # of the drift's polynomial
    gamma: float | None  # σ is proportional to x to this power; None if it is estimated
    closed_form: Callable[[Steps, float, float, float], FloatArray] | None = None
    through_zero: bool = False


FAMILIES = {
    "ou": _Named(1, 0.0, closed_forms.ornstein_uhlenbeck),
    "cir": _Named(1, 0.5, closed_forms.square_root),
    "ckls": _Named(1, None),
    "gbm": _Named(1, 1.0, closed_forms.geometric, through_zero=True),
    "cubic": _Named(3, 0.0),
}


def needs_positive_values(name: str) -> bool:
    """Whether the family's σ is a power of x."""
    return FAMILIES[name].gamma != 0


def named_family(name: str, problem: Problem) -> Parametric:
    """One of `FAMILIES`."""
    family, units, pilot = FAMILIES[name], problem.units, problem.pilot
    if needs_positive_values(name) and (lowest := problem.series.values.min()) <= 0:
        raise DataError(
            f"The family {name!r} needs positive values, but the series falls to {lowest:g}. "
            "Use 'ou' or 'cubic', or leave `family` out."
        )
    height = units.centre / units.scale  # of the standard origin above the user's zero
    level = float(np.exp(np.average(np.log(pilot.sigma(pilot.x)), weights=pilot.count)))
    powers = np.array([[height, 1]]) / height if family.through_zero else np.eye(family.degree + 1)
    powers, power = powers * level**2, family.gamma or 0.0

    def sigma_terms(x: FloatArray) -> FloatArray:
        constant = np.stack([1 + 0 * x, 0 * x])[:, None]
        if family.gamma is not None:
            return constant
        return np.hstack([constant, np.stack([np.log1p(x / height), 1 / (x + height)])[:, None]])

    form = LinearForm(
        drift_terms=lambda x: powers @ np.vander(x, family.degree + 1, increasing=True).T,
        sigma_terms=sigma_terms,
        known_sigma=(lambda x: level * (1 + x / height) ** power) if power else level,
    )
    if problem.known_sigma:
        form = replace(form, sigma_terms=no_sigma_terms, known_sigma=problem.known_sigma)

    def report(theta: FloatArray) -> dict[str, float]:
        drift = _report_drift(family, theta[: len(powers)] @ powers, problem)
        if problem.known_sigma:
            return drift
        gamma = theta[-1] if family.gamma is None else family.gamma
        sigma = level * np.exp(theta[len(powers)]) * units.scale / np.sqrt(units.dt)
        noise = {"sigma": sigma / (units.centre**gamma if gamma else 1)}
        return drift | noise | ({"gamma": gamma} if family.gamma is None else {})

    size = len(powers) + form.sigma_terms(pilot.x).shape[1]
    return Parametric(
        name=name,
        form=form,
        starts=[solve(*fit_to_pilot(form, size, pilot, pilot.x, pilot.count))],
        report=report,
        closed_likelihood=_closed_likelihood(family, problem, powers, level),
    )


def _report_drift(family: _Named, coefficients: FloatArray, problem: Problem) -> dict[str, float]:
    """From the drift's coefficients in standard units."""
    units = problem.units
    if family.through_zero:
        return {"mu": coefficients[1] / units.dt}
    if family.degree == 1:
        intercept, slope = coefficients
        return {"kappa": -slope / units.dt, "mu": units.centre - units.scale * intercept / slope}
    shifted = Polynomial(coefficients)(Polynomial([-units.centre / units.scale, 1]))
    return {
        f"a{power}": value / units.dt * np.float64(units.scale) ** (1 - power)
        for power, value in enumerate(shifted.coef.astype(float))
    }


def _closed_likelihood(
    family: _Named, problem: Problem, powers: FloatArray, level: float
) -> ClosedLikelihood | None:
    """The closed form, if there is one and nothing else, such as a wall, changes the law."""
    height = problem.units.centre / problem.units.scale if family.gamma else 0.0
    altered = problem.known_sigma or problem.filtered or problem.jumps or any(problem.extent.walls)
    closed_form, gamma = family.closed_form, family.gamma or 0
    if closed_form is None or altered or (gamma == 0.5 and height > _FARTHEST_FROM_ZERO):
        return None
    steps = replace(
        problem.steps, start=problem.steps.start + height, end=problem.steps.end + height
    )

    def log_densities(theta: FloatArray) -> FloatArray:
        intercept, slope = theta[:-1] @ powers
        sigma = level * np.exp(theta[-1]) / height**gamma
        return closed_form(steps, intercept - slope * height, slope, sigma)

    return ClosedLikelihood(log_densities, np.array(steps.weight))
