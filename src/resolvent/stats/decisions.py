"""The risk of a rule by simulation, and the Bayes and minimax rules of a finite problem."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import ConvergenceError, DataError
from ..core.estimate import Estimate
from ..core.limits import MAX_RESAMPLES, check_limit
from ..core.options import check_choice, check_count
from ..core.progress import progress
from ..core.types import BoolArray, FloatArray, Seed
from ..regression.bands import normal_interval
from .arguments import finite
from .scaling import spread

Loss = Callable[[Any, Any], float]

FIRST_ACTIONS = 20  # evenly spread; others are tried once they would do better
GAIN = 1e-12  # of the losses' range: less is rounding
LOSSES: dict[str, Loss] = {
    "squared": lambda theta, action: np.square(np.subtract(action, theta)).sum(),
    "absolute": lambda theta, action: np.abs(np.subtract(action, theta)).sum(),
    "zero-one": lambda theta, action: not np.array_equal(action, theta),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class DecisionRule:
    """What to do after each outcome of a finite problem.

    Attributes:
        actions: (outcomes, actions): the probability of taking each action.
        risk: (states,): the expected loss in each state.
        prior: (states,): one for which the rule is Bayes; for a minimax rule, the least favourable.
    """

    actions: FloatArray
    risk: FloatArray
    prior: FloatArray

    @property
    def bayes_risk(self) -> float:
        """The risk averaged over the prior; for a minimax rule, also the largest risk."""
        return float(self.prior @ self.risk)


def simulate_risk(
    rule: Callable[[Any], Any],
    simulate: Callable[[Any, np.random.Generator], Any],
    theta: Any,
    *,
    loss: str | Loss = "squared",
    n_draws: int = 10_000,
    level: float = 0.95,
    rng: Seed = None,
) -> Estimate:
    """The mean of ``loss(theta, rule(simulate(theta, rng)))``, with its simulation error.

    `loss` is ``"squared"``, ``"absolute"``, ``"zero-one"`` or a function. To compare rules on
    the same draws, give each the same integer `rng`.

    >>> risk = simulate_risk(np.mean, lambda mu, rng: rng.normal(mu, size=4), 1.0, rng=0)
    >>> round(risk.value, 2)
    0.25
    """
    check_limit(check_count(n_draws, "n_draws", least=2), MAX_RESAMPLES, "draws", "Use fewer.")
    cost = loss if callable(loss) else LOSSES[check_choice(loss, "loss", LOSSES)]
    generator = np.random.default_rng(rng)
    draws = progress(range(n_draws), "Simulating")
    losses = finite([cost(theta, rule(simulate(theta, generator))) for _ in draws], "The loss")
    se = spread(losses, ddof=1) / np.sqrt(n_draws)
    return normal_interval(losses.mean(), se, level=level, dof=n_draws - 1, name="risk")


def bayes_rule(likelihood: ArrayLike, loss: ArrayLike, prior: ArrayLike) -> DecisionRule:
    """The rule that takes, after each outcome, the action of least posterior expected loss.

    `likelihood` is (states, outcomes), each row a distribution; `loss` is (states, actions);
    `prior` is a distribution over the states. A tie goes to the first action.

    >>> bayes_rule([[0.9, 0.1], [0.2, 0.8]], [[0, 1], [1, 0]], prior=[0.5, 0.5]).risk
    array([0.1, 0.2])
    """
    chances, costs = _problem(likelihood, loss)
    weights = _distributions(prior, "prior")
    if weights.shape != (len(chances),):
        raise DataError(f"prior needs a probability for each of the {len(chances)} states.")
    best = np.argmin((weights * chances.T) @ costs, axis=1)
    return _rule(np.eye(costs.shape[1])[best], chances, costs, weights)


def minimax_rule(likelihood: ArrayLike, loss: ArrayLike) -> DecisionRule:
    """The rule, randomised if need be, whose largest risk is least. Shapes are as in `bayes_rule`.

    It solves a linear programme, whose dual solution is the least favourable prior.

    >>> minimax_rule([[0.9, 0.1], [0.2, 0.8]], [[0, 1], [1, 0]]).risk.round(3)
    array([0.182, 0.182])
    """
    chances, costs = _problem(likelihood, loss)
    scaled = (costs - costs.min()) / (np.ptp(costs) or 1)
    outcomes = np.arange(chances.shape[1])
    tried = np.zeros((len(outcomes), costs.shape[1]), dtype=bool)
    tried[:, :: -(-costs.shape[1] // FIRST_ACTIONS)] = True
    while True:
        rule, prior = _minimax_among(tried, chances, scaled)
        expected = (prior * chances.T) @ scaled
        better = expected < np.where(tried, expected, np.inf).min(axis=1, keepdims=True) - GAIN
        if not better.any():
            return _rule(rule, chances, costs, prior)
        tried[outcomes, expected.argmin(axis=1)] = True


def _minimax_among(
    allowed: BoolArray, chances: FloatArray, costs: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The best rule that takes only the `allowed` actions after each outcome, and its prior."""
    from scipy import sparse
    from scipy.optimize import linprog

    (outcome, action), (states, outcomes) = np.nonzero(allowed), chances.shape
    count = len(action)
    # The unknowns are the rule's probabilities, then its largest risk.
    solution = linprog(
        np.append(np.zeros(count), 1),
        A_ub=np.column_stack([chances[:, outcome] * costs[:, action], -np.ones(states)]),
        b_ub=np.zeros(states),
        A_eq=sparse.coo_array((np.ones(count), (outcome, np.arange(count))), (outcomes, count + 1)),
        b_eq=np.ones(outcomes),
        bounds=[(0, None)] * count + [(None, None)],
    )
    if not solution.success:
        raise ConvergenceError(f"The minimax rule was not found: {solution.message}")
    rule = np.zeros(allowed.shape)
    rule[allowed] = np.clip(solution.x[:-1], 0, 1)
    return rule, np.abs(solution.ineqlin.marginals)


def _rule(
    actions: FloatArray, chances: FloatArray, costs: FloatArray, prior: FloatArray
) -> DecisionRule:
    risk = np.sum((chances @ actions) * costs, axis=1)
    return DecisionRule(actions=actions, risk=risk, prior=prior.copy())


def _problem(likelihood: ArrayLike, loss: ArrayLike) -> tuple[FloatArray, FloatArray]:
    chances, costs = _distributions(likelihood, "Each row of likelihood"), finite(loss, "loss")
    if chances.ndim != 2 or costs.ndim != 2 or len(chances) != len(costs):
        raise DataError(
            "likelihood and loss must be tables with a row for each state, but their shapes are "
            f"{chances.shape} and {costs.shape}."
        )
    return chances, costs


def _distributions(values: ArrayLike, name: str) -> FloatArray:
    probabilities = np.atleast_1d(finite(values, name))
    if (probabilities < 0).any() or not np.allclose(probabilities.sum(axis=-1), 1):
        raise DataError(f"{name} must hold probabilities that add up to 1.")
    return probabilities
