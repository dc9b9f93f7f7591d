"""The free fit: splines for the drift and for log σ, with automatic smoothing."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.types import FloatArray
from ..likelihood.forms import LinearForm, fit_to_pilot, no_drift_terms, no_sigma_terms
from ..numerics.generator import Function
from ..numerics.splines import SplineBasis
from .priors import Shape, Smoother, smooth_shapes
from .problem import Problem, Solution
from .scoring import solve

# Each is the order of the derivative that is penalised, and its taper. The first steers the search.
_DRIFT_SHAPES = ((3, 2), (1, 1), (2, -1), (4, 4))
_SIGMA_SHAPES = ((2, 1), (1, 1), (3, 1))
_DRIFT_SIZE = 10.0  # the prior spread of the drift's polynomial part, in σ² over the data's spread
_DATA_SHARE = 0.4  # how far the knots are drawn from even steps of ∫dx/σ toward the quantiles
_DRIFT_REACH, _SIGMA_REACH = 1.5, 0.5  # in one iteration: of a step's spread, and of log σ
_TOLERANCE = 1.0  # standard errors; the last step is taken, and leaves a fraction of this


@dataclass(frozen=True, kw_only=True, eq=False)
class Splines:
    """The free form, with the priors of each block of its parameters."""

    form: LinearForm
    drift_basis: SplineBasis
    drift_unit: float  # the drift when all its parameters are 1
    sigma_basis: SplineBasis | None
    drift_shapes: list[Shape]
    sigma_shapes: list[Shape]

    @property
    def blocks(self) -> tuple[slice, slice]:
        """Where the parameters of the drift, and of log σ, are."""
        cut = self.drift_basis.size if self.drift_shapes else 0
        return slice(0, cut), slice(cut, cut + (self.sigma_basis.size if self.sigma_basis else 0))


def spline_form(problem: Problem, *, known_drift: Function | None = None) -> Splines:
    """Splines for whichever of the drift and σ is not known."""
    pilot, count = problem.pilot, problem.steps.weight.sum()
    knots = int(np.clip(4 + 2.4 * count**0.25, 10, 40))
    basis = SplineBasis(place_knots(problem, knots))
    sigma = problem.known_sigma or pilot.sigma
    level = np.exp(np.average(np.log(sigma(pilot.x)), weights=pilot.count))
    pull = np.sqrt(np.average(pilot.drift(pilot.x) ** 2, weights=pilot.count))
    size = np.hypot(_DRIFT_SIZE * level**2, 2 * pull)
    form = LinearForm(
        drift_terms=no_drift_terms if known_drift else lambda x: size * basis.design(x).T,
        sigma_terms=no_sigma_terms,
        known_drift=known_drift or np.zeros_like,
        known_sigma=sigma,
    )
    drift_shapes = [] if known_drift else smooth_shapes(basis, _DRIFT_SHAPES)
    if problem.known_sigma:
        return Splines(
            form=form,
            drift_basis=basis,
            drift_unit=size,
            sigma_basis=None,
            drift_shapes=drift_shapes,
            sigma_shapes=[],
        )
    sigma_basis = SplineBasis(place_knots(problem, knots // 2))
    means = np.average(sigma_basis.design(pilot.x), axis=0, weights=pilot.count)

    def sigma_terms(x: FloatArray) -> FloatArray:
        """A constant in place of the first spline, and the others centred on the data."""
        terms = sigma_basis.design_and_slope(x).swapaxes(1, 2)
        terms[0] -= means[:, None]
        terms[0, 0], terms[1, 0] = 1, 0
        return terms

    form = replace(
        form, sigma_terms=sigma_terms, known_sigma=lambda x: level + 0 * x, paced=not known_drift
    )
    return Splines(
        form=form,
        drift_basis=basis,
        drift_unit=size,
        sigma_basis=sigma_basis,
        drift_shapes=drift_shapes,
        sigma_shapes=[_about_level(shape) for shape in smooth_shapes(sigma_basis, _SIGMA_SHAPES)],
    )


def place_knots(problem: Problem, count: int, data_share: float = _DATA_SHARE) -> FloatArray:
    """Knots over the range of the data, crowded where σ is small and where the data are many."""
    x, steps = np.linspace(problem.extent.core[0], problem.extent.core[1], 513), problem.steps
    lengths = np.cumsum(np.append(0, 1 / problem.pilot.step_size((x[1:] + x[:-1]) / 2)))
    visits = np.cumsum(
        np.append(0, np.histogram(steps.start, 512, (x[0], x[-1]), weights=steps.weight)[0])
    )
    position = (1 - data_share) * lengths / lengths[-1] + data_share * visits / visits[-1]
    return np.asarray(np.interp(np.linspace(0, 1, count), position, x))


def search(problem: Problem, splines: Splines) -> Solution:
    """The penalised maximum under the first shape of each prior."""
    error = Shape(np.diag(problem.error_precision() ** -0.5), 1)
    smoother = Smoother([*splines.drift_shapes[:1], *splines.sigma_shapes[:1], error])
    start = _start(problem, splines, smoother)
    reach = np.full(len(start), _SIGMA_REACH)
    if splines.drift_shapes:
        sites, block = splines.drift_basis.sites(), splines.blocks[0]
        reach[block] = _DRIFT_REACH * problem.pilot.sigma(sites) / splines.drift_unit + np.abs(
            start[block]
        )
    return problem.solve(splines.form, start, smoother, tolerance=_TOLERANCE, reach=reach)


def _about_level(shape: Shape) -> Shape:
    """A prior on a spline's coefficients, restated for `sigma_terms`."""
    columns = shape.columns - shape.columns[0]
    columns[:, 0] = np.eye(len(columns))[0]
    columns[:, shape.free :] /= 3  # so that the weakest smoothing still keeps σ within reason
    return Shape(columns, shape.free)


def _start(problem: Problem, splines: Splines, smoother: Smoother) -> FloatArray:
    """Smooth splines through the pilot's curves, which are level beyond its outer groups."""
    pilot, basis, size = problem.pilot, splines.drift_basis, splines.blocks[1].stop
    visits = pilot.count @ basis.design(np.clip(pilot.x, *problem.extent.core)) + 3
    equations = fit_to_pilot(splines.form, size, pilot, basis.sites(), visits)
    information, right = (np.pad(part, (0, int(problem.estimates_error))) for part in equations)
    return solve(information + smoother(information, right), right)[:size]
