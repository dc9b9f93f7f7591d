"""Ridge regression of whole curves: its penalties, and its exact update curve by curve.

The model is ``Y - sum_j a_j L_j = X B + E``. Each L_j is as large as Y and acts point by point
with one coefficient. X's columns come in groups, each with a penalty that all points share.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from ...core.errors import DataError
from ...core.state import stored
from ...core.types import BoolArray, FloatArray, IntArray
from ...regression.smoothing import tune

FREE = 1e-12  # the penalty of an unpenalised group, beside its sum of squares
_SHRUNK_AWAY = 1e7  # times the neutral penalty
_ONE = np.ones(1)
_BLOCK = 48  # rows absorbed by one factorisation


@dataclass(frozen=True, kw_only=True, eq=False)
class Moments:
    """All that the choice of penalties needs. The k targets are Y, then the L_j."""

    count: float  # of curves, or what they are worth
    gram: FloatArray  # X'X, (d, d)
    cross: FloatArray  # T'X, (k, points, d)
    squares: FloatArray  # the targets' inner products, (k, k)
    least: float = 0.0  # the sum of squares that a target is taken to have in the prior, at least

    @classmethod
    def of(cls, blocks: Iterable[tuple[FloatArray, FloatArray]]) -> Self:
        """The sums over blocks of rows, each X (rows, d) with its targets (k, rows, points)."""
        sums: list[FloatArray] = []
        count = 0
        for inputs, targets in blocks:
            flat = targets.reshape(len(targets), -1)
            terms: list[FloatArray] = [inputs.T @ inputs, targets.mT @ inputs, flat @ flat.T]
            sums = [a + b for a, b in zip(sums, terms, strict=True)] if sums else terms
            count += len(inputs)
        return cls(count=count, gram=sums[0], cross=sums[1], squares=sums[2])

    @cached_property
    def rounding(self) -> FloatArray:
        """What each L's sum of squares may have lost to rounding."""
        return FREE * (self.squares.diagonal()[1:] + 1)

    def subset(self, columns: BoolArray, targets: BoolArray) -> Self:
        """The moments of fewer columns and targets."""
        return replace(
            self,
            gram=self.gram[columns][:, columns],
            cross=self.cross[targets].compress(columns, axis=2),
            squares=self.squares[targets][:, targets],
        )


@stored("ridge solution")
@dataclass(frozen=True, kw_only=True, eq=False)
class Solution:
    """The fit at given penalties."""

    penalty: FloatArray  # of each column
    root: FloatArray  # F, with F F' = (X'X + penalty)^-1
    coefficients: FloatArray  # B
    shared: FloatArray  # a
    shared_root: FloatArray  # likewise, of a's covariance over `noise`
    noise: float  # a curve's expected squared error

    @property
    def freedom(self) -> FloatArray:
        """Each column's effective degrees of freedom, from 0 to 1."""
        return 1 - self.penalty * row_squares(self.root)

    def evidence(self, columns: BoolArray, terms: list[int]) -> float:
        """Twice the log marginal likelihood, for each independent point, lost without these."""
        rows = self.root[columns]
        root = inverse_root(rows.dot(rows.T), 0)
        whitened = root.T.dot(self.coefficients[columns])
        explained = np.vdot(whitened, whitened)
        for term in terms:
            explained += self.shared[term] ** 2 / (self.shared_root[term] @ self.shared_root[term])
        price = np.log(root.diagonal() ** 2 / self.penalty[columns]).sum()
        return float(explained / self.noise - price)


def solve(moments: Moments, penalty: FloatArray) -> Solution:
    """Minimise ``|Y - sum a_j L_j - X B|**2 + sum penalty B**2`` over a and B."""
    root = inverse_root(moments.gram, penalty)
    flat = (moments.cross.reshape(-1, len(root)) @ root).reshape(len(moments.cross), -1)
    left = moments.squares - flat.dot(flat.T)
    # One curve's worth of prior keeps collinear terms apart, and an empty one at zero.
    prior = np.maximum(left.diagonal()[1:], moments.least) / moments.count + moments.rounding
    shared_root = inverse_root(left[1:, 1:], prior)
    shared = shared_root.dot(left[0, 1:].dot(shared_root))
    mix = np.concatenate((_ONE, -shared))
    return Solution(
        penalty=penalty,
        root=root,
        coefficients=root.dot(mix.dot(flat).reshape(-1, len(root)).T),
        shared=shared,
        shared_root=shared_root,
        noise=max(float(mix.dot(left).dot(mix)), FREE**2) / (moments.count - 1),
    )


def inverse_root(matrix: FloatArray, ridge: FloatArray | float) -> FloatArray:
    """Upper triangular F with ``F @ F.T`` the inverse of ``matrix + diag(ridge)``."""
    identity = np.eye(len(matrix))
    try:
        upper = np.linalg.cholesky(matrix + ridge * identity, upper=True)
    except np.linalg.LinAlgError as error:
        raise DataError(
            "Some curves are so much larger than the rest that the others are lost in rounding. "
            "Mark any that are mistakes as missing, or fit their logarithms."
        ) from error
    return np.asarray(solve_triangular(upper, identity, check_finite=False))


def neutral_penalty(moments: Moments, groups: IntArray) -> FloatArray:
    """For each group, the penalty at which it explains as much as the noise does."""
    energy = np.bincount(groups, moments.gram.diagonal()) / moments.count
    return np.where(energy > FREE**2, energy, 1.0)


def choose_penalties(
    moments: Moments, groups: IntArray, free: BoolArray, rounds: int, start: FloatArray | None
) -> Solution:
    """The fit after `rounds` updates of the penalties; the groups that are `free` have none.

    They begin at `start`, which is given for each column, or else at neutral.
    """
    neutral = neutral_penalty(moments, groups)
    least = FREE * moments.count * neutral

    def evaluate(penalty: FloatArray) -> tuple[Solution, FloatArray, FloatArray]:
        solution = solve(moments, penalty[groups])
        size = np.bincount(groups, row_squares(solution.coefficients)) / solution.noise
        return solution, np.bincount(groups, solution.freedom) * 1.0, penalty * size

    first = neutral if start is None else np.bincount(groups, start) / np.bincount(groups)
    bounds = least, np.where(free, least, _SHRUNK_AWAY * neutral)
    return tune(evaluate, first, bounds, most_updates=rounds, accelerated=False)


def row_squares(matrix: FloatArray) -> FloatArray:
    """The squared length of each row."""
    squares: FloatArray = np.vecdot(matrix, matrix)
    return squares


def leave_one_out(
    inputs: FloatArray, targets: FloatArray, root: FloatArray, coefficients: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Each row's error and leverage ``x' (X'X + penalty)^-1 x``, had it been left out."""
    own = np.minimum(row_squares(inputs @ root), 1 - 1e-9)
    errors = inputs @ coefficients
    np.subtract(targets, errors, out=errors)
    errors /= (1 - own)[:, None]
    return errors, own / (1 - own)


@stored("ridge updates")
@dataclass(frozen=True, kw_only=True, eq=False)
class Updates:
    """The gain and innovation of each row last absorbed, which give any state in between."""

    before: "Ridge"
    rows: IntArray
    gains: FloatArray  # (rows, d)
    innovations: FloatArray  # (rows, points)


@stored("ridge")
@dataclass(frozen=True, kw_only=True, eq=False)
class Ridge:
    """A ridge fit with fixed penalties, which absorbs new rows exactly."""

    root: FloatArray
    coefficients: FloatArray
    updates: Updates | None = None

    @classmethod
    def of(cls, inputs: FloatArray, targets: FloatArray, penalty: FloatArray | float) -> Self:
        """The fit to these rows."""
        root = inverse_root(inputs.T @ inputs, penalty)
        return cls(root=root, coefficients=root @ ((inputs @ root).T @ targets))

    def absorb(
        self, inputs: FloatArray, targets: FloatArray, rows: IntArray
    ) -> tuple["Ridge", FloatArray, FloatArray]:
        """The fit with these rows too, and each one's error and leverage given those before it.

        This is the square-root Kalman filter. For a block X, the QR factor of
        ``[[I, 0], [F'X', F']]`` holds the root of ``I + X F F' X'``, the gains, and the new F.
        """
        root, coefficients = self.root, self.coefficients
        gains, innovations = np.empty(inputs.shape), np.empty(targets.shape)
        scales = np.empty(len(inputs))
        for start in range(0, len(inputs), _BLOCK):
            block = slice(start, start + _BLOCK)
            size = len(inputs[block])
            array = np.eye(size + len(root), order="F")
            array[size:, :size], array[size:, size:] = (inputs[block] @ root).T, root.T
            upper = np.asarray(np.linalg.qr(array, mode="r"))
            residuals = targets[block] - inputs[block] @ coefficients
            innovations[block] = solve_triangular(
                upper[:size, :size], residuals, trans="T", check_finite=False
            )
            gains[block], scales[block] = upper[:size, size:], upper.diagonal()[:size]
            root = np.ascontiguousarray(upper[size:, size:].T)
            coefficients = coefficients + gains[block].T @ innovations[block]
        before = Ridge(root=self.root, coefficients=self.coefficients)
        updates = Updates(before=before, rows=rows, gains=gains, innovations=innovations)
        ridge = Ridge(root=root, coefficients=coefficients, updates=updates)
        return ridge, scales[:, None] * innovations, scales**2 - 1

    def predict(
        self, inputs: FloatArray, known: IntArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Predictions and leverages; each uses only the updates of rows before its `known`."""
        if known is None or self.updates is None:
            return inputs @ self.coefficients, row_squares(inputs @ self.root)
        means, leverages = self.updates.before.predict(inputs)
        weights = np.where(self.updates.rows < known[:, None], inputs @ self.updates.gains.T, 0)
        leverages = np.maximum(leverages - row_squares(weights), 0)
        return means + weights @ self.updates.innovations, leverages
