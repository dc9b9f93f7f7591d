"""From a form's parameters, in standard units, to a `Law` in the user's."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.types import FloatArray
from ...regression.posterior import Posterior, covariance_factor
from ..model.law import Law
from ..observation.forms import Curves, Form
from ..observation.markov import JUMP_WIDTH
from ..transition.axis import Axis
from ..transition.splines import SplineBasis
from .problem import Problem, Solution

_FINE_KNOTS = 96  # hold a smooth formula to about seven digits
_LEAST_JUMPS = 2.0  # expected; a series with none is still given a fraction of one


def fine_basis(problem: Problem) -> SplineBasis:
    """Enough splines to stand for any smooth formula over the fitted range."""
    axis = Axis.even_in(problem.extent.reported, problem.pilot.sigma)
    return SplineBasis(axis.at(np.linspace(-1 + 1e-3, 1 - 1e-3, _FINE_KNOTS)))


@dataclass(frozen=True, eq=False)
class Tabulation:
    """A form's drift and log σ, as splines on two bases."""

    problem: Problem
    form: Form
    drift_basis: SplineBasis
    sigma_basis: SplineBasis

    @cached_property
    def _curves(self) -> list[tuple[SplineBasis, Curves]]:
        return [(basis, self.form(basis.sites())) for basis in (self.drift_basis, self.sigma_basis)]

    def coefficients(self, parameters: FloatArray) -> tuple[FloatArray, FloatArray]:
        """`Law.parameters` for each row of the form's `parameters`, and the first's derivatives."""
        units, parts, slopes = self.problem.units, [], []
        rows = self.problem.own(parameters)
        for kind, (basis, curves) in enumerate(self._curves):
            values = np.vstack(
                [*(curves(row)[0][kind] for row in rows), curves(rows[0])[1][:, kind]]
            )
            values = basis.interpolate(values) * (1 if kind else units.scale / units.dt)
            parts.append(values[: len(rows)] + kind * np.log(units.scale / np.sqrt(units.dt)))
            slopes.append(values[len(rows) :])
        return np.hstack(parts), np.hstack(slopes).T

    def posterior(
        self, mean: FloatArray, covariance: FloatArray, draws: FloatArray | None = None
    ) -> Posterior:
        """Of `Law.parameters`, by the delta method, from that of the form's parameters."""
        parameters, jacobian = self.coefficients(mean[None])
        own = slice(jacobian.shape[1])
        return Posterior(
            value=parameters[0],
            factor=jacobian @ covariance_factor(covariance[own, own]),
            draws=None if draws is None else self.coefficients(draws)[0],
        )

    def law(
        self,
        solution: Solution,
        mean: FloatArray,
        covariance: FloatArray,
        *,
        draws: FloatArray | None = None,
        rough: tuple[FloatArray, FloatArray] | None = None,
        route: tuple[str, ...] = (),
        **more: Any,
    ) -> Law:
        """The law whose form's parameters have this mean and covariance, and perhaps `draws`.

        `rough` is the mean and covariance of a fit with little smoothing.
        """
        problem, units = self.problem, self.problem.units
        route = (type(solution.likelihood).__name__, *route)
        posterior = replace(self.posterior(mean, covariance, draws), route=route)
        if rough is not None:
            rougher = self.posterior(*rough)
            more["rough"] = replace(rougher, value=posterior.value, centre=rougher.value)
        error, count = problem.fitted_error(mean) * units.scale, problem.steps.weight.sum()
        jumps = solution.optimum.evaluation.jumps * problem.jumps
        return Law(
            drift_knots=units.outward(self.drift_basis.knots),
            sigma_knots=units.outward(self.sigma_basis.knots),
            posterior=posterior,
            method="likelihood" if draws is None else "bayes",
            domain=problem.domain,
            walls=problem.reported_walls,
            sigma_known=problem.known_sigma is not None,
            measurement_error=error,
            measurement_error_se=problem.error_se(mean, covariance) * units.scale,
            jump_share=float(jumps / count * (jumps >= _LEAST_JUMPS)),
            jump_scale=float(JUMP_WIDTH * problem.pilot.typical_step * units.scale),
            loglik=float(solution.optimum.loglik(mean) - count * np.log(units.scale)),
            steps=int(count),
            **more,
        )
