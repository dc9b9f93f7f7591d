"""The covariance of the noise over time: ``Sigma(u) = A D(u) R(u) D(u) A'``.

``A A'`` is the mean covariance, D is diagonal and R is a correlation matrix. Whitening by A first
keeps nearly collinear series so, however each entry of D and R is then smoothed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.types import FloatArray
from ..model.local import correlation, diagonal
from .curves import Band
from .smoother import LEAST_VARIANCE, Smoother

_LEAST_EIGENVALUE = 0.05
# The band's kernels are this much narrower than those that predict best, which leaves little bias.
_UNDERSMOOTHING = 0.6
# At a jump or an end, an average is off by about this share of its rise within one reach.
_BLUR = 0.7
# A variance fitted within a shorter reach would take in the outliers whose weight is wanted.
_TAIL_REACH = 0.07


def symmetric_power(matrices: FloatArray, power: float, least: float = 1e-14) -> FloatArray:
    """A power of symmetric matrices whose eigenvalues are first raised to `least`."""
    values, vectors = np.linalg.eigh(matrices)
    return np.asarray((vectors * np.maximum(values, least)[..., None, :] ** power) @ vectors.mT)


def _whiten(shocks: FloatArray, spare_rows: float) -> tuple[FloatArray, FloatArray]:
    """A and the whitened shocks. With under three rows a series, the correlations are shrunk."""
    rows, p = shocks.shape
    mean = shocks.T @ shocks / rows
    spread, shrinkage = np.sqrt(diagonal(mean)), np.clip(0.6 * (p / spare_rows - 1 / 3), 0, 0.5)
    shape = correlation(mean) * (1 - shrinkage * (1 - np.eye(p)))
    white = shocks / spread @ symmetric_power(shape, -0.5)
    return spread[:, None] * symmetric_power(shape, 0.5), white / np.sqrt(np.mean(white**2, axis=0))


def _tail_weight(white: FloatArray) -> FloatArray:
    """(p, p): the variance of each product of two series, over what Gaussian noise would give."""
    second, fourth = white.T @ white / len(white), (white**2).T @ white**2 / len(white)
    gaussian = np.outer(diagonal(second), diagonal(second)) + second**2
    return np.maximum((fourth - second**2) / gaussian, 0.5)


@dataclass(frozen=True, kw_only=True, eq=False)
class LocalNoise:
    """All (time, p, p). The centre errs by ``root @ E @ root'``, for a symmetric E."""

    value: FloatArray
    centre: FloatArray
    root: FloatArray
    variance: FloatArray  # of each entry of E; half of it on the diagonal

    def band(self) -> Band:
        direct = self.root**2 @ self.variance @ self.root.mT**2
        return Band(self.value, self.centre, np.sqrt(direct * (1 + correlation(self.centre) ** 2)))

    def deviations(self, normals: FloatArray) -> FloatArray:
        """Errors (draw, time, p, p), from standard normals of that shape."""
        errors = (normals + normals.mT) * np.sqrt(self.variance / 2)
        return np.asarray(self.root @ errors @ self.root.mT)


class SmoothNoise:
    """Each scale in D and each correlation in R is a kernel average with its own bandwidth."""

    def __init__(self, shocks: FloatArray, smoother: Smoother, freedom: float) -> None:
        (rows, p), bins = shocks.shape, smoother.bins
        self._smoother, self._pairs = smoother, np.triu_indices(p, 1)
        self._root, white = _whiten(shocks, rows - freedom)
        self._squares = bins.sums(white**2)
        scale_reaches = smoother.reaches_of_variances(self._squares)

        def standardised(reaches: FloatArray) -> FloatArray:
            variances = smoother.smooth(self._squares, reaches, bins.times)[0]
            return white / bins.spread(np.sqrt(np.maximum(variances, LEAST_VARIANCE)))

        self._tails = _tail_weight(standardised(np.maximum(scale_reaches, _TAIL_REACH)))
        unit = standardised(scale_reaches)
        # With under three rows a series, nothing can be told of how the correlations move.
        self._products = bins.products(unit, unit)[:, *self._pairs] * (3 * p <= rows)
        self._reaches = scale_reaches, smoother.reaches_of_means(self._products)
        # A change too slight to be chosen must still be within the band.
        widest = 0.1 * (1000 / rows) ** 0.2
        self._band_reaches = [np.minimum(_UNDERSMOOTHING * one, widest) for one in self._reaches]
        self.reach = float(np.concatenate(self._band_reaches).min())

    def _parts(self, places: FloatArray, reaches: Sequence[FloatArray]) -> FloatArray:
        """What `Smoother.smooth` gives, as matrices: D**2 on the diagonal and R off it."""
        p = len(self._root)
        parts = np.zeros((3, len(places), p, p))
        parts[..., self._pairs[0], self._pairs[1]] = self._smoother.smooth(
            self._products, reaches[1], places
        )
        parts += parts.mT
        parts[..., range(p), range(p)] = self._smoother.smooth(self._squares, reaches[0], places)
        return parts

    def _factors(self, averages: FloatArray) -> tuple[FloatArray, FloatArray]:
        """A D and R."""
        scales = np.sqrt(np.maximum(diagonal(averages), LEAST_VARIANCE))
        return self._root * scales[:, None, :], np.where(np.eye(len(self._root)), 1, averages)

    def value(self, places: FloatArray) -> FloatArray:
        root, shape = self._factors(self._parts(places, self._reaches)[0])
        return np.asarray(root @ _definite(shape) @ root.mT)

    def at(self, places: FloatArray) -> LocalNoise:
        averages, rows, rises = self._parts(places, self._band_reaches)
        (root, shape), identity = self._factors(averages), np.eye(len(self._root))
        # A local average of few rows for each series is far from invertible.
        lean = np.minimum(2 * (1 / rows).sum(axis=(1, 2), keepdims=True) / len(identity), 1)
        root = root @ symmetric_power((1 - lean) * shape + lean * identity, 0.5, _LEAST_EIGENVALUE)
        rises /= np.where(identity, np.sqrt(2) * np.maximum(averages, LEAST_VARIANCE), 1)
        variance = self._tails / rows + (_BLUR * rises) ** 2
        return LocalNoise(
            value=self.value(places), centre=root @ root.mT, root=root, variance=variance
        )


def _definite(correlations: FloatArray) -> FloatArray:
    if np.abs(correlations).sum(axis=-1).max() < 2 - _LEAST_EIGENVALUE:  # Gershgorin's bound
        return correlations
    return symmetric_power(correlations, 1, _LEAST_EIGENVALUE)


class ConstantNoise:
    """The mean covariance, at every time."""

    reach = np.inf

    def __init__(self, shocks: FloatArray) -> None:
        self._root, white = _whiten(shocks, np.inf)
        self._variance = _tail_weight(white) / len(shocks)

    def value(self, places: FloatArray) -> FloatArray:
        return np.tile(self._root @ self._root.T, (len(places), 1, 1))

    def at(self, places: FloatArray) -> LocalNoise:
        value = self.value(places)
        return LocalNoise(value=value, centre=value, root=self._root[None], variance=self._variance)
