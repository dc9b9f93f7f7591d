"""Draws from the posterior under a Gaussian prior and the exact likelihood.

The sampler is Hamiltonian Monte Carlo, started from the Laplace approximation. Motion under that
Gaussian is an exact rotation, so only the posterior's departure from it limits the step.
Where there is little, one step gives an independent draw.
"""

from dataclasses import dataclass

import numpy as np

from ...core.errors import ConvergenceError
from ...core.progress import progress
from ...core.trial import trial_values
from ...core.types import FloatArray
from ...regression.posterior import covariance_factor
from ...regression.quadratic import Quadratic
from ...regression.scoring import Likelihood, attempt

_WARM_UP, _DRAWS, _BATCHES = 80, 800, 20
_TOO_FEW = 40  # effective draws, below which an interval's ends are off by a fifth of its arm
_ENOUGH, _MOST_ROUNDS = 100, 6  # a chain worth fewer draws goes on, and is thinned
_CAUTION = 0.7  # each further round shortens half the leaps, which frees a chain stuck in a tail
_ACCEPTANCE = 0.7
_MOST_LEAPS = 8


@dataclass(frozen=True, eq=False)
class _State:
    z: FloatArray  # standard normal under the Laplace approximation
    excess: float  # the log of the posterior over that approximation
    slope: FloatArray  # its gradient


class _Sampler:
    def __init__(self, likelihood: Likelihood, prior: Quadratic, laplace: Quadratic) -> None:
        self.likelihood, self.prior = likelihood, prior
        self.mean, covariance = laplace.moments()
        self.factor = covariance_factor(covariance)

    def state(self, z: FloatArray) -> _State:
        theta = self.mean + self.factor @ z
        if (evaluation := attempt(self.likelihood, theta)) is None:
            return _State(z, -np.inf, 0 * z)
        pull = self.prior.linear - self.prior.information @ theta
        excess = evaluation.loglik + theta @ (self.prior.linear + pull) / 2 + z @ z / 2
        return _State(z, float(excess), (evaluation.score() + pull) @ self.factor + z)

    @trial_values()
    def move(self, start: _State, angle: float, rng: np.random.Generator) -> _State:
        """A quarter turn in leaps of about `angle`, accepted or not by Metropolis's rule."""
        leaps = min(int(np.ceil(np.pi / 2 / angle)), _MOST_LEAPS)
        angle = min(angle, np.pi / 2 / leaps) * rng.uniform(0.8, 1.1)
        state, momentum = start, rng.standard_normal(len(start.z))
        before = _energy(start, momentum)
        for _ in range(leaps):
            momentum = momentum + angle / 2 * state.slope
            z = np.cos(angle) * state.z + np.sin(angle) * momentum
            momentum = np.cos(angle) * momentum - np.sin(angle) * state.z
            state = self.state(z)
            momentum += angle / 2 * state.slope
        return state if _energy(state, momentum) - before < rng.exponential() else start


def posterior_draws(
    likelihood: Likelihood, prior: Quadratic, laplace: Quadratic, rng: np.random.Generator
) -> tuple[FloatArray, float]:
    """Equally weighted draws (count, P), and how many independent ones they are worth."""
    sampler = _Sampler(likelihood, prior, laplace)
    state, angle = sampler.state(0 * sampler.mean), np.pi / 4
    for _ in range(_WARM_UP):
        state, last = sampler.move(state, angle, rng), state
        angle = min(angle * np.exp(((state is not last) - _ACCEPTANCE) / 5), np.pi / 2 + 0.5)
    visited = []
    for rounds in range(1, _MOST_ROUNDS + 1):
        for _ in progress(range(_DRAWS), "Sampling"):
            state = sampler.move(state, angle * rng.choice([1, _CAUTION ** (rounds - 1)]), rng)
            visited.append(state.z)
        chain = np.array(visited[::rounds])
        if (effective := _effective_size(chain)) >= _ENOUGH:
            break
    if effective < _TOO_FEW:
        raise ConvergenceError(
            f"The sampler's draws are worth only {effective:.0f} independent ones, because the "
            "posterior is far from Gaussian. Use a longer series, or method='likelihood'."
        )
    return sampler.mean + chain @ sampler.factor.T, effective


def _energy(state: _State, momentum: FloatArray) -> float:
    return float((state.z @ state.z + momentum @ momentum) / 2 - state.excess)


def _effective_size(chain: FloatArray) -> float:
    """From the variance of batch means, pooled over the coordinates."""
    batches = chain.reshape(_BATCHES, -1, chain.shape[1]).mean(axis=1)
    spread = max(batches.var(axis=0, ddof=1).sum(), 1e-300)
    return float(min(_BATCHES * chain.var(axis=0).sum() / spread, len(chain)))
