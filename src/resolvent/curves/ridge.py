"""Ridge regression of whole curves: its penalties, and its exact update curve by curve.

The model is ``Y - sum_j a_j L_j = X B + E``. Each L_j is as large as Y and acts point by point
with one coefficient. X's columns come in groups, each with a penalty that all points share.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import lapack

from ..core.types import BoolArray, FloatArray, IntArray

FREE = 1e-9  # the penalty of an unpenalised column, beside its mean square
_REACH = 1e7  # a chosen penalty stays within this factor of its group's mean square
_BLOCK = 48  # rows absorbed by one factorisation


@dataclass(frozen=True, kw_only=True, eq=False)
class Moments:
    """All that the choice of penalties needs. The k targets are Y, then the L_j."""

    count: int
    gram: FloatArray  # X'X, (d, d)
    cross: FloatArray  # X'T, (k, d, points)
    squares: FloatArray  # the targets' inner products, (k, k)

    @classmethod
    def of(cls, blocks: Iterable[tuple[FloatArray, FloatArray]]) -> Self:
        """The sums over blocks of rows, each X (rows, d) with its targets (k, rows, points)."""
        sums: list[FloatArray] = []
        count = 0
        for inputs, targets in blocks:
            flat = targets.reshape(len(targets), -1)
            terms = [inputs.T @ inputs, inputs.T @ targets, flat @ flat.T]
            sums = [a + b for a, b in zip(sums, terms, strict=True)] if sums else terms
            count += len(inputs)
        return cls(count=count, gram=sums[0], cross=sums[1], squares=sums[2])

    def subset(self, columns: BoolArray, targets: BoolArray) -> Self:
        """The moments of fewer columns and targets."""
        return replace(
            self,
            gram=self.gram[columns][:, columns],
            cross=self.cross[targets][:, columns],
            squares=self.squares[targets][:, targets],
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Solution:
    """The fit at given penalties."""

    penalty: FloatArray  # of each column
    root: FloatArray  # F, with F F' = (X'X + penalty)^-1
    coefficients: FloatArray  # B
    shared: FloatArray  # a
    shared_information: FloatArray
    noise: float  # a curve's expected squared error

    @property
    def freedom(self) -> FloatArray:
        """Each column's effective degrees of freedom, from 0 to 1."""
        return np.asarray(1 - self.penalty * np.einsum("ij,ij->i", self.root, self.root))

    def evidence(self, columns: BoolArray, terms: BoolArray) -> float:
        """Twice the log marginal likelihood, for each independent point, lost without these."""
        rows, coefficients = self.root[columns], self.coefficients[columns]
        lower = np.linalg.cholesky(rows @ rows.T)
        whitened = np.linalg.solve(lower, coefficients)
        price = -np.log(self.penalty[columns] * np.diag(lower) ** 2).sum()
        explained = np.vdot(whitened, whitened)
        if terms.any():
            variances = np.diag(np.linalg.inv(self.shared_information))
            explained += np.sum(self.shared[terms] ** 2 / variances[terms])
        return float(explained / self.noise - price)


def solve(moments: Moments, penalty: FloatArray) -> Solution:
    """Minimise ``|Y - sum a_j L_j - X B|**2 + sum penalty B**2`` over a and B."""
    root = inverse_root(moments.gram + np.diag(penalty))
    whitened = root.T @ moments.cross
    flat = whitened.reshape(len(whitened), -1)
    left = moments.squares - flat @ flat.T
    # One curve's worth of prior keeps collinear terms apart, and an empty one at zero.
    prior = left.diagonal()[1:] / moments.count + FREE * (moments.squares.diagonal()[1:] + 1)
    information = left[1:, 1:] + np.diag(prior)
    mix = np.ones(len(left))
    mix[1:] = -np.linalg.solve(information, left[1:, 0])
    return Solution(
        penalty=penalty,
        root=root,
        coefficients=root @ (mix @ flat).reshape(whitened.shape[1:]),
        shared=-mix[1:],
        shared_information=information,
        noise=max(mix @ left @ mix, FREE**2) / (moments.count - 1),
    )


def inverse_root(matrix: FloatArray) -> FloatArray:
    """Upper triangular F with ``F @ F.T`` the inverse of a positive definite `matrix`."""
    return np.asarray(lapack.dtrtri(np.linalg.cholesky(matrix).T)[0])


def neutral_penalty(moments: Moments, groups: IntArray) -> FloatArray:
    """For each column, the penalty at which its group explains as much as the noise does."""
    energy = np.bincount(groups, moments.gram.diagonal()) / moments.count
    return np.asarray(np.where(energy > 0, energy, 1.0)[groups])


def choose_penalties(
    moments: Moments, groups: IntArray, free: BoolArray, rounds: int, start: FloatArray | None
) -> Solution:
    """Climb the marginal likelihood by Fellner-Schall updates, a group's penalty at a time.

    Each becomes ``noise * freedom / |B|**2``. The columns that are `free` stay unpenalised.
    """
    neutral = neutral_penalty(moments, groups)
    least = np.maximum(neutral / _REACH, FREE * moments.gram.diagonal())
    penalty = np.where(free, FREE * moments.gram.diagonal().clip(FREE), neutral)
    solution = solve(moments, penalty if start is None else start)
    for _ in range(rounds):
        freedom = np.bincount(groups, solution.freedom)[groups]
        size = np.bincount(groups, np.square(solution.coefficients).sum(axis=1))[groups]
        informed = (freedom > FREE) & (size > FREE**4) & ~free
        wanted = np.divide(solution.noise * freedom, size, out=penalty.copy(), where=informed)
        wanted[informed] = np.clip(wanted, least, neutral * _REACH)[informed]
        solution = solve(moments, wanted)
    return solution


def leave_one_out(
    inputs: FloatArray, targets: FloatArray, root: FloatArray, coefficients: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Each row's error and leverage ``x' (X'X + penalty)^-1 x``, had it been left out."""
    own = np.square(inputs @ root).sum(axis=1).clip(max=1 - FREE)
    errors = targets - inputs @ coefficients
    errors /= (1 - own)[:, None]
    return errors, own / (1 - own)


@dataclass(frozen=True, kw_only=True, eq=False)
class Lessons:
    """What each of the rows last absorbed changed, so that any state in between can be had."""

    before: "Ridge"
    rows: IntArray
    gains: FloatArray  # (rows, d)
    surprises: FloatArray  # (rows, points)


@dataclass(frozen=True, kw_only=True, eq=False)
class Ridge:
    """A ridge fit with fixed penalties, which absorbs new rows exactly."""

    root: FloatArray
    coefficients: FloatArray
    lessons: Lessons | None = None

    def absorb(
        self, inputs: FloatArray, targets: FloatArray, rows: IntArray
    ) -> tuple["Ridge", FloatArray, FloatArray]:
        """The fit with these rows too, and each one's error and leverage given those before it.

        This is the square-root Kalman filter. For a block X, the QR factor of
        ``[[I, 0], [F'X', F']]`` holds the root of ``I + X F F' X'``, the gains, and the new F.
        """
        root, coefficients = self.root, self.coefficients
        gains, surprises = np.empty(inputs.shape), np.empty(targets.shape)
        scales = np.empty(len(inputs))
        for start in range(0, len(inputs), _BLOCK):
            block = slice(start, start + _BLOCK)
            size = len(inputs[block])
            array = np.eye(size + len(root), order="F")
            array[size:, :size], array[size:, size:] = (inputs[block] @ root).T, root.T
            upper = lapack.dgeqrf(array, lwork=32 * len(array), overwrite_a=True)[0]
            residuals = targets[block] - inputs[block] @ coefficients
            surprises[block] = lapack.dtrtrs(upper[:size, :size], residuals, trans=1)[0]
            gains[block], scales[block] = upper[:size, size:], upper.diagonal()[:size]
            root = np.triu(upper[size:, size:]).T
            coefficients = coefficients + gains[block].T @ surprises[block]
        before = Ridge(root=self.root, coefficients=self.coefficients)
        lessons = Lessons(before=before, rows=rows, gains=gains, surprises=surprises)
        ridge = Ridge(root=root, coefficients=coefficients, lessons=lessons)
        return ridge, scales[:, None] * surprises, scales**2 - 1

    def predict(
        self, inputs: FloatArray, known: IntArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Predictions and leverages; each uses only the lessons of rows before its `known`."""
        if known is None or self.lessons is None:
            return inputs @ self.coefficients, np.square(inputs @ self.root).sum(axis=1)
        means, leverages = self.lessons.before.predict(inputs)
        weights = np.where(self.lessons.rows < known[:, None], inputs @ self.lessons.gains.T, 0)
        leverages = (leverages - np.square(weights).sum(axis=1)).clip(0)
        return means + weights @ self.lessons.surprises, leverages
