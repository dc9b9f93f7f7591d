"""How far the coming curves may be from their forecasts: past shocks, sent through the operator."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, Self

import numpy as np

from ...core.types import FloatArray, IntArray
from ..data.settings import LEAST_PAIRS
from ..data.table import Table
from ..estimators.components import principal_components
from ..estimators.forecaster import LONGEST_LEAD, Forecaster
from ..estimators.ridge import Moments, choose_penalties, leave_one_out

_SEEN_COMPONENTS, _SEEN_ROUNDS = 24, 6
_SPELLS, _LONGEST_SPELL = 30, 10  # the pool holds about this many spells, of at most so many steps
BLEND = 0.3  # a scenario's shock takes this much of a second one, so that no two are the same
# Both are over the number of curves. The first is the variance, beside the noise's, of the error in
# the intercept and trend. The second is how far below 1 least squares puts a unit root beside them.
_DRIFT, _BIAS = 3.0, 10.0

Shocks = Iterator[tuple[IntArray, FloatArray]]  # at each step: which of the pool, and the shocks


class Deviations(NamedTuple):
    """Of many paths at one step, in units of the forecast's scale."""

    total: FloatArray  # (paths, points)
    inherited: FloatArray | float  # the part that earlier steps left
    members: IntArray  # the place in the pool of each path's newest shock


@dataclass(frozen=True, kw_only=True, eq=False)
class Completion:
    """The best linear prediction of the rest of an error curve from its first points."""

    matrix: FloatArray  # (seen, rest)
    inflation: float  # of its residuals, to their size out of sample

    @classmethod
    def of(cls, errors: FloatArray, seen: int) -> Self:
        """By ridge regression on the last point, its last change, and the components so far."""
        first, rest = errors[:, :seen], errors[:, seen:]
        basis = principal_components(first, _SEEN_COMPONENTS)
        latest = np.eye(seen, 2, 2 - seen)
        latest[:, 0] = latest[:, 1] - latest[:, 0]
        loadings = np.hstack([latest, basis.loadings])
        inputs, groups = first @ loadings, np.arange(loadings.shape[1]).clip(max=2)
        moments = Moments.of([(inputs, rest[None])])
        fit = choose_penalties(
            moments, groups, np.zeros(groups[-1] + 1, dtype=bool), _SEEN_ROUNDS, None
        )
        honest = leave_one_out(inputs, rest, fit.root, fit.coefficients)[0]
        fitted = np.linalg.norm(rest - inputs @ fit.coefficients)
        inflation = np.linalg.norm(honest) / fitted * np.sqrt(1 + 3 / len(rest)) if fitted else 1.0
        return cls(matrix=loadings @ fit.coefficients, inflation=float(inflation))

    def residuals(self, errors: FloatArray) -> FloatArray:
        """What is left of `errors` once their first points are known."""
        seen, left = len(self.matrix), np.zeros(errors.shape)
        left[:, seen:] = self.inflation * (errors[:, seen:] - errors[:, :seen] @ self.matrix)
        return left


def replayed(pool: FloatArray) -> Shocks:
    """The whole pool at each step."""
    size, seeds = len(pool), count(1)

    def shuffled() -> IntArray:
        return np.random.default_rng(next(seeds)).permutation(size)

    return ((chosen, pool[chosen]) for chosen in _in_spells(size, np.arange(size), shuffled))


def in_turn(pool: FloatArray, first: int) -> Shocks:
    """The pool of successive dates, so that at the step `first` each path is at its own date."""
    places = ((np.arange(len(pool)) + step - first) % len(pool) for step in count())
    return ((chosen, pool[chosen]) for chosen in places)


def resampled(pool: FloatArray, size: int, rng: np.random.Generator) -> Shocks:
    """`size` random shocks at each step."""

    def draw() -> IntArray:
        return rng.integers(len(pool), size=(2, size))

    for main, second in _in_spells(len(pool), draw(), draw):
        yield main, np.sqrt(1 - BLEND**2) * pool[main] + BLEND * pool[second]


def _in_spells(size: int, starts: IntArray, restart: Callable[[], IntArray]) -> Iterator[IntArray]:
    """Places in a pool of `size` that follow on for some steps, as errors come in spells."""
    while True:
        for step in range(min(size // _SPELLS + 1, _LONGEST_SPELL)):
            yield (starts + step) % size
        starts = restart()


@dataclass(frozen=True, kw_only=True)
class Propagation:
    """What the operator alone would leave out of the errors some steps ahead.

    Attributes:
        intercept: The variance of the error in the intercept and trend, over the noise's. It
            returns at every step, and so adds up.
        persistence: The factor by which a fitted operator forgets too fast, at most.
        unit_root: The share of paths that follow a random walk instead, with an uncertain drift.
        drift: The variance of that drift, over the noise's.
    """

    intercept: float
    persistence: float
    unit_root: float
    drift: float

    @classmethod
    def of(cls, forecaster: Forecaster) -> Self:
        """For the fit at its checkpoint."""
        pairs, share = max(len(forecaster.tuned.rows), LEAST_PAIRS), forecaster.walk_share
        return cls(
            intercept=_DRIFT / pairs,
            persistence=1 + _BIAS / pairs,
            unit_root=share**2 / (share**2 + (1 - share) ** 2),
            drift=1 / pairs,
        )


def propagate(
    forecaster: Forecaster, table: Table, shocks: Shocks, lead: int, completion: Completion | None
) -> Iterator[Deviations]:
    """The deviations at an origin that follows `lead` missing curves, and at each step after it."""
    lags, lead = forecaster.design.lags, min(lead, LONGEST_LEAD)
    window: deque[FloatArray] = deque(maxlen=lags[-1])
    inherited: FloatArray | float = 0.0
    for step, (members, total) in enumerate(shocks):
        if step == 1:
            allowed, rng = Propagation.of(forecaster), np.random.default_rng(0)
            others = rng.permutation(total)
            walks = (rng.permutation(len(total))[:, None] + 0.5) / len(total) < allowed.unit_root
        if step:
            carried = np.sum(
                [forecaster.respond(j, window[-j], initially=True) for j in lags if j <= step],
                axis=0,
            )
            if size := np.linalg.norm(carried):  # but no more than a unit root would carry
                carried *= np.clip(np.linalg.norm(window[-1]) / size, 1, allowed.persistence)
            inherited = np.where(
                walks,
                window[-1] + others * np.sqrt(allowed.drift),
                carried + others * np.sqrt(allowed.intercept),
            )
            if table.past and step > lead:
                unforeseen = _unforeseen(forecaster, table, step - lead)
                inherited = inherited + unforeseen[members % len(unforeseen)]
            total = total + inherited
        if step == lead and completion is not None:
            total, inherited = completion.residuals(total), 0.0
        window.append(total)
        if step >= lead:
            yield Deviations(total, inherited, members)


def _unforeseen(forecaster: Forecaster, table: Table, step: int) -> FloatArray:
    """What past forecasts would have missed, had the past covariates been `step` curves older."""
    design, rows = forecaster.design, forecaster.tuned.rows[-len(forecaster.spread.pool) :]
    if not rows.size:
        return np.zeros((1, len(table.grid)))
    blank = [np.zeros((len(rows), len(table.grid)))] * len(design.lags)
    known, guessed = (
        inputs.columns @ forecaster.initial.coefficients
        + inputs.offset(forecaster.tuned.solution.shared)
        for inputs in (design.inputs(table, rows, blank, age) for age in (0, step))
    )
    return np.asarray(known - guessed)
