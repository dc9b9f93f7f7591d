"""The information operator, and the least variance with which a functional can be estimated."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...core.types import FloatArray
from ..transition.generator import Function
from ..transition.integrals import Curve
from ..transition.polynomials import Polynomials
from .arguments import UserCurve, states_within
from .information import bulk, information
from .landscape import Landscape

_SIZES = (4, 8, 16, 32, 48, 64)  # of the bases on which the bound is found
_MOST_STEPS = 42  # keeps the cost of a hundred directions low, and errs by about 0.1%
_SETTLED = 0.01  # the most that the last basis may add to a bound that has converged
_UNSEEN = 1e-11  # information below this share of the largest is rounding error


@dataclass(frozen=True, kw_only=True, eq=False)
class InformationOperator:
    """``I = A*A`` on square-integrable directions, where A is the score operator.

    Attributes:
        eigenvalues: Falling. Each is the information in a direction of unit ``∫h²``.
    """

    eigenvalues: FloatArray
    _vectors: FloatArray = field(repr=False)
    _basis: Polynomials = field(repr=False)
    _landscape: Landscape = field(repr=False)

    def eigenfunctions(self, k: int, x: ArrayLike) -> FloatArray:
        """The k directions that the data tell most about, at x: (k, *x.shape)."""
        return _combine(self._vectors.T[:k], self._basis, self._landscape, x)

    def apply(self, h: Function, x: ArrayLike) -> Any:
        """``I h`` at x."""
        nodes, weights, _ = self._landscape.quadrature(self._basis.axis.domain)
        parts = self._vectors.T @ (self._basis(nodes) @ (UserCurve(h, "h")(nodes) * weights))
        image = self._vectors @ (self.eigenvalues * parts)
        return _combine(image, self._basis, self._landscape, x)[()]


@dataclass(frozen=True, kw_only=True, eq=False)
class EfficiencyBound:
    """The least ``n·variance`` for ``∫ psi·b``; for several psi, their covariance matrix.

    Attributes:
        variance: The bound on the largest basis. The true bound is at least this.
        converged: Whether the last basis added under 1%. If not, the functional may have no
            estimate whose error falls as ``1/√n``.
        history: The bound on each basis, by its size.
    """

    variance: Any
    converged: bool
    history: dict[int, Any]
    _coefficients: FloatArray = field(repr=False)
    _basis: Polynomials = field(repr=False)
    _landscape: Landscape = field(repr=False)

    def direction(self, x: ArrayLike) -> Any:
        """The least favourable change of the drift, ``I⁻¹ psi``, at x; a row for each psi."""
        return _combine(self._coefficients, self._basis, self._landscape, x)[()]


def information_operator(landscape: Landscape, dt: float, size: int) -> InformationOperator:
    """The operator's eigenpairs, on the states that the process visits."""
    axis = landscape.axis(bulk(landscape))
    basis = Polynomials.orthonormal(axis, *landscape.quadrature(axis.domain)[:2], size)
    values, vectors = np.linalg.eigh(information(landscape, basis, dt, least=size + 32))
    return InformationOperator(
        eigenvalues=np.maximum(values[::-1], 0),
        _vectors=vectors[:, ::-1],
        _basis=basis,
        _landscape=landscape,
    )


@dataclass(frozen=True, eq=False)
class Sieve:
    """Polynomial directions of the drift, and of an unknown log σ, with what each adds to aims.

    In these bases a short step's information is the identity, so none of it is lost to rounding.
    """

    landscape: Landscape
    drifts: Polynomials
    noises: Polynomials | None
    loads: FloatArray  # (drifts, aims)

    @classmethod
    def of(cls, landscape: Landscape, aims: FloatArray, size: int, sigma_known: bool) -> Self:
        """`aims` (count, nodes) weigh the drift at the nodes of the bulk's quadrature."""
        x, _, masses = landscape.quadrature(window := bulk(landscape))
        axis = landscape.axis(window)
        drifts = Polynomials.orthonormal(axis, x, masses / landscape.sigma(x) ** 2, size)
        noises = None if sigma_known else Polynomials.orthonormal(axis, x, masses, size // 2)
        return cls(landscape, drifts, noises, drifts(x) @ aims.T)

    def least_favourable(self, dt: float, sizes: Sequence[int]) -> Iterator[FloatArray]:
        """The drift's coefficients in ``I⁻¹ aim``, (size, aims), on bases of each size."""
        most = len(self.loads)
        least = max(2 * most, 48)
        gram = information(
            self.landscape, self.drifts, dt, self.noises, least=least, most_steps=_MOST_STEPS
        )
        loads = np.pad(self.loads, ((0, len(gram) - most), (0, 0)))
        degrees = np.append(np.arange(most), 2 * np.arange(len(gram) - most))
        for size in sizes:
            used = degrees < size
            yield _solve(gram[np.ix_(used, used)], loads[used])[:size]


def efficiency_bound(
    landscape: Landscape, psi: Sequence[Curve], dt: float, sigma_known: bool, *, several: bool
) -> EfficiencyBound:
    """``∫ psi·(I⁻¹ psi)`` on growing bases. An unknown σ grows with them, as a nuisance."""
    x, weights, _ = landscape.quadrature(bulk(landscape))
    sieve = Sieve.of(
        landscape, np.stack([one(x) * weights for one in psi]), _SIZES[-1], sigma_known
    )
    directions = list(sieve.least_favourable(dt, _SIZES))
    bounds = [sieve.loads[: len(one)].T @ one for one in directions]
    before, last = map(np.diag, bounds[-2:])
    shown = bounds if several else [bound.item() for bound in bounds]
    return EfficiencyBound(
        variance=shown[-1],
        converged=bool(np.all(last - before <= _SETTLED * last)),
        history=dict(zip(_SIZES, shown, strict=True)),
        _coefficients=directions[-1].T if several else directions[-1][:, 0],
        _basis=sieve.drifts,
        _landscape=landscape,
    )


def _solve(gram: FloatArray, loads: FloatArray) -> FloatArray:
    """Directions without information get the least that rounding allows, and so a huge variance."""
    units = np.sqrt(np.maximum(np.diag(gram), 1e-300))[:, None]
    values, vectors = np.linalg.eigh(gram / units / units.T)
    inverse = (vectors / np.maximum(values, _UNSEEN * values[-1])) @ vectors.T
    return np.asarray(inverse @ (loads / units) / units)


def _combine(
    coefficients: FloatArray, basis: Polynomials, landscape: Landscape, x: ArrayLike
) -> FloatArray:
    states = states_within(x, landscape.domain, "x")
    return np.tensordot(coefficients, basis(states), axes=1)
