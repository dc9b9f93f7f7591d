"""A known diffusion: it simulates and computes, and holds no data."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import DataError
from ...core.limits import MAX_ROWS, check_limit
from ...core.options import check_count, check_positive
from ...core.threads import methods_on_one_thread
from ...core.types import FloatArray, Seed
from ..transition.generator import Function
from . import densities, modes, operators
from .arguments import UserCurve, check_domain, mode_count, one_state, states_within, user_curves
from .efficiency import (
    EfficiencyBound,
    InformationOperator,
    efficiency_bound,
    information_operator,
)
from .heat import heat_solution
from .information import information
from .landscape import Landscape
from .planning import ExperimentPlan, plan_experiment
from .simulation import simulate_path

MAX_ORDER = 6  # of a derivative in the drift, whose cost grows as its cube


@methods_on_one_thread
class Diffusion:
    """``dX = b(X) dt + σ(X) dW``, in Itô's sense, between two reflecting walls.

    Args:
        drift: b, a function of an array of states.
        sigma: σ, such a function or a number. It may vanish at a wall, and nowhere else.
        domain: The walls. For a process without any, put them where it never goes.

    >>> well = Diffusion(lambda x: x - x**3, sigma=0.7, domain=(-3, 3))
    >>> well.simulate(1000, dt=0.5, rng=0).shape
    (1000,)
    >>> well.eigenvalues(3).round(3).tolist()
    [0.0, -0.182, -1.483]
    """

    def __init__(
        self, drift: Function | float, sigma: Function | float, domain: tuple[float, float]
    ) -> None:
        self._domain = check_domain(domain)
        curves = UserCurve(drift, "The drift"), UserCurve(sigma, "sigma")
        self._landscape = Landscape.survey(*curves, self._domain)

    @property
    def domain(self) -> tuple[float, float]:
        """The walls."""
        return self._domain

    def drift(self, x: ArrayLike) -> Any:
        """b at x."""
        return self._landscape.drift(np.asarray(x, dtype=float))[()]

    def sigma(self, x: ArrayLike) -> Any:
        """σ at x."""
        return self._landscape.sigma(np.asarray(x, dtype=float))[()]

    def __repr__(self) -> str:
        return "Diffusion between reflecting walls at {:.6g} and {:.6g}".format(*self.domain)

    def simulate(
        self, n: int, dt: float, *, start: float | None = None, rng: Seed = None
    ) -> FloatArray:
        """n values, dt apart. The first is `start`, or else a draw from the stationary law.

        Each step is drawn from the transition law, so neither its error nor its cost grows with dt.
        """
        check_limit(check_count(n, "n"), MAX_ROWS, "values", "Simulate in pieces, with start=.")
        first = None if start is None else one_state(start, self.domain, "start")
        generator = np.random.default_rng(rng)
        return simulate_path(self._landscape, n, check_positive(dt, "dt"), first, generator)

    def stationary_density(self, x: ArrayLike) -> Any:
        """The density that the process settles to, ``∝ exp(∫2b/σ²) / σ²``."""
        return np.exp(self._landscape.log_density(self._states(x, "x")))[()]

    def transition_density(self, x: ArrayLike, y: ArrayLike, dt: float) -> Any:
        """The density of y, a time dt after x. They broadcast together.

        >>> free = Diffusion(0, sigma=1, domain=(-10, 10))
        >>> round(float(free.transition_density(0, 0, dt=1)), 6)  # 1 / sqrt(2 pi)
        0.398942
        """
        return self._at_pairs(densities.density, x, y, dt)

    def loglik(self, data: ArrayLike, dt: float) -> float:
        """The log stationary density of the first value, plus each step's log transition density.

        A NaN is a missing value, and the step across it has its true length.
        """
        dt, values = check_positive(dt, "dt"), states_within(data, self.domain, "data", gaps=True)
        seen = np.flatnonzero(~np.isnan(values))
        if not seen.size or values.size not in (1, *values.shape):
            raise DataError("data must be one series, with at least one value that is not missing.")
        values, lengths = self._states(values.ravel()[seen], "data"), np.diff(seen)
        total = self._landscape.log_density(values[0])
        for length in np.unique(lengths):
            ends = values[:-1][lengths == length], values[1:][lengths == length]
            total = total + densities.log_density(self._landscape, *ends, dt * length).sum()
        return float(total)

    def expectation(self, f: Function, x: ArrayLike, dt: float) -> Any:
        """The semigroup: the mean of f, a time dt after x."""
        states, dt = self._states(x, "x"), check_positive(dt, "dt")
        means = densities.expectation(self._landscape, UserCurve(f, "f"), states.ravel(), dt)
        return means.reshape(states.shape)[()]

    def eigenvalues(self, k: int) -> FloatArray:
        """The first k eigenvalues of ``L f = b f' + σ² f''/2``: 0 first, then falling."""
        return modes.eigenvalues(self._landscape, mode_count(k))

    def eigenfunctions(self, k: int, x: ArrayLike) -> FloatArray:
        """L's first k eigenfunctions at x, (k, *x.shape).

        They are orthonormal under the stationary law, and positive at the upper wall.
        """
        states = self._states(x, "x")
        values = modes.eigenfunctions(self._landscape, mode_count(k), states.ravel())
        return values.reshape(k, *states.shape)

    def passage_time(self, start: ArrayLike, target: float) -> Any:
        """Mean time to first reach `target`.

        Solves ``b T' + σ² T''/2 = -1`` with ``T(target) = 0``; the far end reflects.

        >>> round(float(Diffusion(0, sigma=1, domain=(0, 1)).passage_time(0, 1)), 3)
        1.0
        """
        starts = self._states(start, "start")
        target = float(self._states(one_state(target, self.domain, "target"), "target"))
        times = operators.passage_time(self._landscape, starts.ravel(), target)
        return times.reshape(starts.shape)[()]

    def inverse_generator(self, f: Function, x: ArrayLike) -> Any:
        """u at x, where ``L u = f - E f`` and ``E u = 0`` under the stationary law."""
        states = self._states(x, "x")
        values = operators.inverse_generator(self._landscape, UserCurve(f, "f"), states.ravel())
        return values.reshape(states.shape)[()]

    def heat_solution(
        self,
        initial: Function | float,
        x: ArrayLike,
        t: float,
        *,
        source: Callable[[float, FloatArray], ArrayLike] | None = None,
    ) -> Any:
        """u(t, x), where ``du/dt = L u + source(t, x)`` and u starts as `initial`.

        That is ``P_t initial + ∫ P_(t-s) source(s) ds``, with P the semigroup of `expectation`.
        """
        if source is None:
            return self.expectation(UserCurve(initial, "initial"), x, t)
        states = self._states(x, "x")
        values = heat_solution(
            self._landscape,
            UserCurve(initial, "initial"),
            lambda time: UserCurve(lambda at: source(time, at), "source"),
            states.ravel(),
            check_positive(t, "t"),
        )
        return values.reshape(states.shape)[()]

    def density_derivative(
        self, h: Function, x: ArrayLike, y: ArrayLike, dt: float, *, order: int = 1
    ) -> Any:
        """A derivative in η, at 0, of `transition_density` under the drift ``b + η h``.

        The first is ``∫ P_(dt-s)[h ∂p_s(·, y)](x) ds``.
        """
        check_limit(check_count(order, "order"), MAX_ORDER, "derivatives", "Ask for a lower order.")
        direction = UserCurve(h, "h")
        return self._at_pairs(
            partial(densities.derivative, direction=direction, order=order), x, y, dt
        )

    def score(self, h: Function, x: ArrayLike, y: ArrayLike, dt: float) -> Any:
        """The score operator: the log transition density's derivative in the direction h."""
        direction = UserCurve(h, "h")
        return self._at_pairs(partial(densities.score, direction=direction), x, y, dt)

    def information(self, directions: Sequence[Function], dt: float) -> FloatArray:
        """The Gram matrix of `directions` in the LAN inner product.

        That is the expected product of their scores, for one step from the stationary law.
        """
        curves = user_curves(directions, "directions")
        return information(
            self._landscape, lambda x: np.stack([h(x) for h in curves]), check_positive(dt, "dt")
        )

    def lan_inner(self, g: Function, h: Function, dt: float) -> float:
        """The LAN inner product of two directions."""
        return float(self.information([g, h], dt)[0, 1])

    def lan_norm(self, h: Function, dt: float) -> float:
        """The LAN norm (not its square): the standard deviation of one step's score.

        >>> free = Diffusion(0, sigma=2**0.5, domain=(0, 1))
        >>> round(free.lan_norm(lambda x: np.sin(np.pi * x), dt=0.1) ** 2, 7)
        0.0231965
        """
        return float(np.sqrt(self.information([h], dt)[0, 0]))

    def information_operator(self, dt: float, *, size: int = 32) -> InformationOperator:
        """The operator I with ``∫ g·(I h) = lan_inner(g, h)``, on `size` polynomials."""
        check_limit(check_count(size, "size"), 128, "polynomials", "Ask for fewer.")
        return information_operator(self._landscape, check_positive(dt, "dt"), size)

    def efficiency_bound(
        self, psi: Function | Sequence[Function], dt: float, *, sigma_known: bool = True
    ) -> EfficiencyBound:
        """The least ``n·variance`` of any regular estimate of ``∫ psi·b`` from n steps.

        It is ``∫ psi·(I⁻¹ psi)``, found on growing bases. Several `psi` give a covariance matrix.
        """
        curves, dt = user_curves(psi, "psi"), check_positive(dt, "dt")
        several = isinstance(psi, Sequence)
        return efficiency_bound(self._landscape, curves, dt, sigma_known, several=several)

    def plan_experiment(
        self, n: int, psi: Function | None = None, *, sigma_known: bool = False
    ) -> ExperimentPlan:
        """The best step at which to take n samples, and the precision that they will give.

        Too short a step covers too little time, and too long a one forgets the dynamics. The aim
        is ``∫ psi·b`` or, without `psi`, the whole drift: then the error is the root mean square,
        over the stationary law, for a drift as flexible as a polynomial of degree five.

        >>> plan = Diffusion(lambda x: -x, sigma=1, domain=(-6, 6)).plan_experiment(5000)
        >>> 0.2 < plan.dt < 1
        True
        """
        curve = None if psi is None else UserCurve(psi, "psi")
        return plan_experiment(self._landscape, check_count(n, "n"), curve, sigma_known)

    def _states(self, x: ArrayLike, name: str) -> FloatArray:
        nodes = self._landscape.x
        return np.asarray(np.clip(states_within(x, self.domain, name), nodes[0], nodes[-1]))

    def _at_pairs(
        self, kernel: Callable[..., FloatArray], x: ArrayLike, y: ArrayLike, dt: float
    ) -> Any:
        x, y = np.broadcast_arrays(self._states(x, "x"), self._states(y, "y"))
        values = kernel(self._landscape, x.ravel(), y.ravel(), check_positive(dt, "dt"))
        return values.reshape(x.shape)[()]
