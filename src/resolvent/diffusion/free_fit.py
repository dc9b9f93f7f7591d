"""From the free fit's search to its law: the priors are averaged and the errors made honest."""

import numpy as np

from ..core.types import FloatArray
from .bayes import posterior_draws
from .dispersion import dispersion
from .free import Splines, search, spline_form
from .law import Law
from .priors import Gaussian, Mixture
from .problem import Problem, Solution
from .tabulation import Tabulation, fine_basis

_SPARE_FREEDOM = 5.0  # added for functionals, whose error is then not smoothing's bias
_UNRESOLVED_SPREAD = 3.0  # of log σ, when the data only bound the speed from below
_PLAIN_SPEED = 2000  # information on the level of log σ, above which it is surely bounded


def fit_free(problem: Problem, rng: np.random.Generator | None) -> Law:
    """The law with no formula: its Gaussian approximation or, with `rng`, posterior draws."""
    splines = spline_form(problem)
    solution = search(problem, splines)
    optimum, level = solution.optimum, splines.blocks[1].start
    excess = _excess_spread(splines, solution)
    likelihood = _tempered(solution, excess)
    prior, rough_prior = _priors(splines, likelihood, optimum.precision)
    mean, covariance = (likelihood + prior).moments()
    sigma_basis = splines.sigma_basis or fine_basis(problem)
    table = Tabulation(problem, splines.form, splines.drift_basis, sigma_basis)
    resolved = not splines.form.paced or _speed_is_bounded(solution, level)
    doubt = np.diag((np.arange(len(mean)) == level) * (not resolved) * _UNRESOLVED_SPREAD**2)
    more = {"freedom": float(np.sum(covariance * likelihood.precision)), "resolved": resolved}
    if rng is not None:
        laplace = Gaussian(optimum.information, optimum.right) + prior
        draws, effective = posterior_draws(solution.likelihood, prior, laplace, rng)
        mean = draws.mean(axis=0)
        draws = mean + (draws - mean) * np.sqrt(np.diag(covariance) / np.diag(laplace.moments()[1]))
        covariance = np.cov(draws.T)
        draws += rng.standard_normal((len(draws), 1)) * np.sqrt(np.diag(doubt))
        more |= table.sampled(draws, effective)
    else:
        rough_mean, rough_covariance = (likelihood + rough_prior).moments()
        rough = table.moments(rough_mean, rough_covariance + doubt)
        more |= dict(zip(("rough_parameters", "rough_factor"), rough, strict=True))
    return table.law(solution, mean, covariance + doubt, **more)


def _priors(
    splines: Splines, likelihood: Gaussian, steering: FloatArray
) -> tuple[Gaussian, Gaussian]:
    """The averaged prior, and a rougher one: first for σ, then for the drift given that."""
    prior = rough = Gaussian(steering, np.zeros(len(steering)))
    drift, sigma = splines.blocks
    if splines.sigma_shapes:
        own = (likelihood + prior.replacing(sigma, None)).marginal(sigma)
        mixture = Mixture(own, splines.sigma_shapes)
        prior = prior.replacing(sigma, mixture.centred_prior())
        rough = rough.replacing(sigma, mixture.rough_prior(np.inf))
    own = (likelihood + prior.replacing(drift, None)).marginal(drift)
    mixture = Mixture(own, splines.drift_shapes)
    return (
        prior.replacing(drift, mixture.matching_prior()),
        rough.replacing(drift, mixture.rough_prior(_SPARE_FREEDOM)),
    )


def _excess_spread(splines: Splines, solution: Solution) -> FloatArray:
    """For each parameter, how much more than expected the score of its curve's level varies."""
    information = solution.optimum.information
    excess, (drift, sigma) = np.ones(len(information)), splines.blocks
    axes = np.eye(len(information))
    excess[drift] = dispersion(solution, axes[drift].sum(axis=0), information)
    if splines.sigma_basis:
        excess[sigma.start :] = dispersion(solution, axes[sigma.start], information)
    return np.sqrt(excess)


def _tempered(solution: Solution, excess: FloatArray) -> Gaussian:
    optimum = solution.optimum
    information = optimum.information / excess / excess[:, None]
    score = (optimum.right - optimum.information @ optimum.at) / excess**2
    return Gaussian(information, information @ optimum.at + score)


def _speed_is_bounded(solution: Solution, level: int) -> bool:
    """Whether the data rule out, by three standard errors, a process twenty times faster."""
    optimum = solution.optimum
    if optimum.information[level, level] > _PLAIN_SPEED:
        return True
    faster = optimum.at + 1.5 * (np.arange(len(optimum.at)) == level)
    return not optimum.evaluation.loglik - solution.likelihood(faster).loglik < 4.5
