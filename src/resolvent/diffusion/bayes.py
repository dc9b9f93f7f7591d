"""Draws from the posterior under a Gaussian prior and the exact likelihood.

The chain starts at the Laplace approximation, and its proposals leave that Gaussian invariant
(preconditioned Crank-Nicolson: Cotter, Roberts, Stuart and White 2013, Statistical Science 28,
424-446). So only the likelihood's departure from a quadratic decides acceptance. Where there is
little, the proposals are independent draws.
"""

import numpy as np

from ..core.bands import covariance_factor
from ..core.errors import ConvergenceError
from ..core.progress import progress
from ..core.types import FloatArray
from .priors import Gaussian
from .scoring import Likelihood, attempt

_WARM_UP, _ROUND, _MOST_ROUNDS = 200, 1000, 6
_KEPT = 1000
_ENOUGH, _TOO_FEW = 300, 30  # effective draws; 300 put a 95% interval's ends within 8% of an arm
_ACCEPTANCE = 0.4


def posterior_draws(
    likelihood: Likelihood, prior: Gaussian, laplace: Gaussian, rng: np.random.Generator
) -> tuple[FloatArray, float]:
    """Equally weighted draws (count, P), and how many independent ones they are worth."""
    mean, covariance = laplace.moments()
    factor = covariance_factor(covariance)

    def log_excess(z: FloatArray) -> float:
        theta = mean + factor @ z
        evaluation = attempt(likelihood, theta)
        log_prior = theta @ (prior.right - prior.precision @ theta / 2)
        return float(evaluation.loglik + log_prior + z @ z / 2) if evaluation else -np.inf

    z, stride = np.zeros(len(mean)), 1.0
    current, chain, effective = log_excess(z), [], 0.0
    for step in progress(range(1 - _WARM_UP, 1 + _ROUND * _MOST_ROUNDS), "Sampling"):
        proposal = np.sqrt(1 - stride**2) * z + stride * rng.standard_normal(len(z))
        proposed = log_excess(proposal)
        if accepted := bool(-rng.exponential() < proposed - current):
            z, current = proposal, proposed
        if step <= 0:
            stride = min(stride * np.exp((accepted - _ACCEPTANCE) / 10), 1)
            continue
        chain.append(z)
        if step % _ROUND == 0 and (effective := _effective_size(np.array(chain))) >= _ENOUGH:
            break
    if effective < _TOO_FEW:
        raise ConvergenceError(
            f"The sampler's draws are worth only {effective:.0f} independent ones, because the "
            "posterior is far from Gaussian. Use a longer series, or method='likelihood'."
        )
    return mean + np.array(chain[:: len(chain) // _KEPT]) @ factor.T, min(effective, _KEPT)


def _effective_size(chain: FloatArray) -> float:
    """From the variance of batch means, pooled over the coordinates."""
    batches = chain.reshape(20, -1, chain.shape[1]).mean(axis=1)
    return float(20 * chain.var(axis=0).sum() / max(batches.var(axis=0, ddof=1).sum(), 1e-300))
