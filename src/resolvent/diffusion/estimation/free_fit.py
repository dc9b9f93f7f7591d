"""From the free fit's search to its law: the priors are averaged and the errors made honest."""

import numpy as np

from ...core.types import BoolArray, FloatArray
from ..law import Law
from .bayes import posterior_draws
from .dispersion import dispersion
from .free import Splines, search, spline_form
from .priors import Gaussian, Mixture
from .problem import Problem, Solution
from .tabulation import Tabulation, fine_basis

_SPARE_FREEDOM = 5.0  # added for functionals, whose error is then not smoothing's bias
_UNRESOLVED_SPREAD = 3.0  # of log σ, when the data only bound the speed from below
_MUCH_FASTER = 1.5  # added to log σ, which makes the process twenty times faster
_RULED_OUT = 4.5  # a loss of log-likelihood worth three standard errors
_PLAIN_SPEED = 2000  # information on the level of log σ, above which it is surely bounded


def fit_free(problem: Problem, rng: np.random.Generator | None) -> Law:
    """The law with no formula: its Gaussian approximation or, with `rng`, posterior draws."""
    splines = spline_form(problem)
    solution = search(problem, splines)
    likelihood = _tempered(solution, _excess_spread(splines, solution))
    prior, rough_prior = _priors(splines, likelihood, solution.optimum.precision)
    mean, covariance = (likelihood + prior).moments()
    freedom = float(np.sum(covariance * likelihood.precision))

    speed = np.arange(len(mean)) == splines.blocks[1].start
    resolved = not splines.form.paced or _speed_is_bounded(solution, speed)
    doubt = speed * (0.0 if resolved else _UNRESOLVED_SPREAD)
    sigma_basis = splines.sigma_basis or fine_basis(problem)
    table = Tabulation(problem, splines.form, splines.drift_basis, sigma_basis)
    if rng is None:
        rough_mean, rough_covariance = (likelihood + rough_prior).moments()
        more = table.rough(rough_mean, rough_covariance + np.diag(doubt**2))
    else:
        draws, effective = _draws(solution, prior, covariance, rng)
        mean, covariance = draws.mean(axis=0), np.cov(draws.T)
        more = table.sampled(draws + rng.standard_normal((len(draws), 1)) * doubt, effective)
    covariance = covariance + np.diag(doubt**2)
    return table.law(solution, mean, covariance, freedom=freedom, resolved=resolved, **more)


def _draws(
    solution: Solution, prior: Gaussian, covariance: FloatArray, rng: np.random.Generator
) -> tuple[FloatArray, float]:
    """Posterior draws, spread by as much as tempering has widened `covariance`."""
    laplace = Gaussian(solution.optimum.information, solution.optimum.right) + prior
    draws, effective = posterior_draws(solution.likelihood, prior, laplace, rng)
    mean, widening = draws.mean(axis=0), np.diag(covariance) / np.diag(laplace.moments()[1])
    return mean + (draws - mean) * np.sqrt(widening), effective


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
    levels = np.zeros((2, len(information)))
    levels[0, drift], levels[1, sigma][:1] = 1, 1
    spreads = np.sqrt(np.einsum("ki,ij,kj->k", levels, information, levels))
    # One look at both together is enough for a series that has nothing wrong with it.
    if dispersion(solution, (1 / np.where(spreads, spreads, 1)) @ levels, information) > 1:
        excess[drift], excess[sigma.start :] = (
            dispersion(solution, x, information) for x in levels
        )
    return np.sqrt(excess)


def _tempered(solution: Solution, excess: FloatArray) -> Gaussian:
    """The likelihood's quadratic, with each parameter's spread multiplied by its `excess`."""
    optimum = solution.optimum
    information = optimum.information / excess / excess[:, None]
    score = (optimum.right - optimum.information @ optimum.at) / excess**2
    return Gaussian(information, information @ optimum.at + score)


def _speed_is_bounded(solution: Solution, speed: BoolArray) -> bool:
    """Whether the data rule out a much faster process. `speed` marks the level of log σ."""
    optimum = solution.optimum
    if optimum.information[speed, speed] > _PLAIN_SPEED:
        return True
    faster = solution.likelihood(optimum.at + _MUCH_FASTER * speed)
    return not optimum.evaluation.loglik - faster.loglik < _RULED_OUT
