"""The covariance of the noise, smoothed over time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.types import FloatArray, IntArray
from ..local import correlation, diagonal
from .basis import Bins
from .curves import Band

# Standard deviations of the Gaussian kernels tried, as shares of the span; the first is flat.
_REACHES = np.array([np.inf, 0.2, 0.12, 0.07, 0.04, 0.025, 0.015])
_LEAST_ROWS_IN_REACH = 8
# No local variance is put below this share of the mean, as a stretch of zeros would have it.
_LEAST_VARIANCE = 1e-4
_LEAST_EIGENVALUE = 0.05


def _kernel(at: FloatArray, bins: Bins, reaches: FloatArray) -> FloatArray:
    """(reach, time, bin): the weight of each row of a bin. The rows' weights sum to 1."""
    squares = (at[:, None] - bins.times) ** 2
    squares -= squares.min(axis=1, keepdims=True)
    weights = np.exp(-np.minimum(squares * (0.5 / reaches[:, None, None] ** 2), 200))
    return np.asarray(weights / (weights @ bins.counts)[..., None])


@dataclass(frozen=True, eq=False)
class Smoother:
    """Kernel averages of binned sums (bin, curve), each curve with a reach of its own."""

    bins: Bins

    @cached_property
    def reaches(self) -> FloatArray:
        return _REACHES[_REACHES * self.bins.counts.sum() >= _LEAST_ROWS_IN_REACH]

    @cached_property
    def _at_bins(self) -> FloatArray:
        return _kernel(self.bins.times, self.bins, self.reaches)

    @cached_property
    def _leave_one_out(self) -> FloatArray:
        weights = self._at_bins * (1 - np.eye(len(self.bins)))
        return np.asarray(weights / (weights @ self.bins.counts)[..., None])

    @cached_property
    def _wiggliness(self) -> FloatArray:
        return np.sqrt(np.maximum(diagonal(self._at_bins) @ self.bins.counts - 1, 0))

    def smooth(self, sums: FloatArray, choice: IntArray, at: FloatArray | None) -> FloatArray:
        """(time, curve), at the bins unless other times are given."""
        weights = self._at_bins if at is None else _kernel(at, self.bins, self.reaches)
        smoothed = np.empty((weights.shape[1], sums.shape[1]))
        for reach in set(choice.tolist()):
            smoothed[:, choice == reach] = weights[reach] @ sums[:, choice == reach]
        return smoothed

    def choose_for_variances(self, sums: FloatArray) -> IntArray:
        """By the deviance of each bin, predicted from the others."""
        means = _floored(sums / self.bins.counts[:, None])
        ratio = means / (self._leave_one_out @ (means * self.bins.counts[:, None]))
        return self._choose(ratio - 1 - np.log(ratio))

    def choose_for_means(self, sums: FloatArray) -> IntArray:
        """By the squared error of each bin, predicted from the others."""
        return self._choose((sums / self.bins.counts[:, None] - self._leave_one_out @ sums) ** 2)

    def _choose(self, errors: FloatArray) -> IntArray:
        """A curve's error, in units of its least, pays extra for wiggles when curves are many."""
        loss = self.bins.counts @ errors + np.finfo(float).tiny
        toll = np.log(2 * loss.shape[1]) * self._wiggliness
        return np.asarray((len(self.bins) * np.log(loss) + toll[:, None]).argmin(axis=0))

    def variances(self, residuals: FloatArray) -> FloatArray:
        """(bin, series): the local variance of each series."""
        sums = self.bins.sums(residuals**2)
        return _floored(self.smooth(sums, self.choose_for_variances(sums), None))


def _floored(variances: FloatArray) -> FloatArray:
    return np.maximum(variances, _LEAST_VARIANCE * variances.sum(axis=0) / len(variances))


def common_weights(variances: FloatArray) -> FloatArray:
    """One weight for each time, for all equations: the inverse geometric mean of the variances."""
    level = np.log(variances).mean(axis=1)
    return np.asarray(np.exp(level.mean() - level))


def symmetric_power(matrices: FloatArray, power: float, least: float = 1e-14) -> FloatArray:
    """A power of symmetric matrices whose eigenvalues are first raised to `least`."""
    values, vectors = np.linalg.eigh(matrices)
    return np.asarray((vectors * np.maximum(values, least)[..., None, :] ** power) @ vectors.mT)


def toward_diagonal(covariance: FloatArray, rows: float) -> FloatArray:
    """Shrink the correlations when there are under three rows a series, to keep them invertible."""
    share = np.clip(0.6 * (len(covariance) / rows - 1 / 3), 0, 0.5)
    return np.asarray(covariance * (1 - share * (1 - np.eye(len(covariance)))))


def tail_weight(standardised: FloatArray, weights: FloatArray) -> FloatArray:
    """(p, p): the variance of each product of two series, over what Gaussian noise would give."""
    second = (standardised.T * weights) @ standardised
    fourth = (standardised.T**2 * weights) @ standardised**2
    return np.maximum((fourth - second**2) / _gaussian_variance(second), 0.5)


def _gaussian_variance(covariance: FloatArray) -> FloatArray:
    variances = diagonal(covariance)
    return np.asarray(variances[..., :, None] * variances[..., None, :] + covariance**2)


@dataclass(frozen=True, kw_only=True, eq=False)
class LocalNoise:
    """Covariances (time, p, p), each centre an average of `rows` (time,) products."""

    value: FloatArray
    centre: FloatArray
    rows: FloatArray
    tails: FloatArray  # see `tail_weight`

    def band(self) -> Band:
        variance = self.tails * _gaussian_variance(self.centre) / self.rows[:, None, None]
        return Band(self.value, self.centre, np.sqrt(variance))

    def deviations(self, normals: FloatArray) -> FloatArray:
        """Errors (draw, p, p) at the only time, from standard normals of that shape."""
        (centre,) = self.centre
        root = np.sqrt(diagonal(centre))[:, None] * symmetric_power(correlation(centre), 0.5)
        white = (normals + normals.mT) * np.sqrt(self.tails / (2 * self.rows))
        return np.asarray(root @ white @ root.T)


class SmoothNoise:
    """``Sigma(u) = A D(u) R(u) D(u) A'``, where ``A A'`` is the mean covariance.

    Each scale in the diagonal D and each correlation in R has its own bandwidth. Whitening by A
    first keeps nearly collinear series so. The band's centre is one plain kernel average, with
    a reach short enough for the least smooth of those curves.
    """

    def __init__(self, residuals: FloatArray, smoother: Smoother, freedom: float) -> None:
        rows, p = residuals.shape
        self._smoother, bins = smoother, smoother.bins
        self._sums = bins.products(residuals, residuals)
        mean = self._sums.sum(axis=0) / rows
        spread = np.sqrt(diagonal(mean))
        shape = toward_diagonal(correlation(mean), rows - freedom)
        self._root = spread[:, None] * symmetric_power(shape, 0.5)
        white = residuals / spread @ symmetric_power(shape, -0.5)
        white /= np.sqrt(np.mean(white**2, axis=0))

        self._squares = bins.sums(white**2)
        self._square_choice = smoother.choose_for_variances(self._squares)
        white /= bins.spread(np.sqrt(self._variances(None)))
        self._pairs = np.triu_indices(p, 1)
        self._products = bins.products(white, white)[:, *self._pairs]
        if p > rows / 3:  # too few rows to tell how the correlations move
            self._products *= 0
        self._product_choice = smoother.choose_for_means(self._products) if p > 1 else np.arange(0)

        shortest = smoother.reaches[np.append(self._square_choice, self._product_choice).max()]
        self.reach = float(min(0.1 * (1000 / rows) ** 0.2, 0.6 * shortest))
        # An outlier raises the variance fitted near it, so only a wide average shows the tails.
        wide = np.minimum(smoother.choose_for_variances(bins.sums(residuals**2)), 3)
        local = _floored(smoother.smooth(bins.sums(residuals**2), wide, None))
        self._tails = tail_weight(residuals / bins.spread(np.sqrt(local)), np.full(rows, 1 / rows))

    def _variances(self, at: FloatArray | None) -> FloatArray:
        smoothed = self._smoother.smooth(self._squares, self._square_choice, at)
        return np.maximum(smoothed, _LEAST_VARIANCE)

    def at(self, places: FloatArray) -> LocalNoise:
        bins, p = self._smoother.bins, len(self._root)
        shape = np.zeros((len(places), p, p))
        shape[:, *self._pairs] = self._smoother.smooth(self._products, self._product_choice, places)
        shape += shape.mT + np.eye(p)
        if np.abs(shape).sum(axis=-1).max() > 2 - _LEAST_EIGENVALUE:  # Gershgorin's bound
            shape = symmetric_power(shape, 1, _LEAST_EIGENVALUE)
        root = self._root * np.sqrt(self._variances(places))[:, None, :]
        value = root @ shape @ root.mT

        (weights,) = _kernel(places, bins, np.array([self.reach]))
        rows = 1 / (weights**2 @ bins.counts)
        # A local average of few rows for each series is far from invertible: lean on the value.
        lean = np.minimum(2 * p / rows, 1)[:, None, None]
        centre = (1 - lean) * np.tensordot(weights, self._sums, 1) + lean * value
        return LocalNoise(value=value, centre=centre, rows=rows, tails=self._tails)


class ConstantNoise:
    """The mean covariance, at every time."""

    reach = np.inf

    def __init__(self, residuals: FloatArray) -> None:
        self._rows = rows = len(residuals)
        self._covariance = residuals.T @ residuals / rows
        self._tails = tail_weight(residuals, np.full(rows, 1 / rows))

    def at(self, places: FloatArray) -> LocalNoise:
        value = np.tile(self._covariance, (len(places), 1, 1))
        rows = np.full(len(places), float(self._rows))
        return LocalNoise(value=value, centre=value, rows=rows, tails=self._tails)
