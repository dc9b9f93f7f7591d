"""Gaussian priors that make a spline smooth, and the average over them.

One smoothing parameter cannot suit both a cubic and a sharp turn between flat tails. So the data
weigh several shapes of prior, each at many strengths, by their marginal likelihood. The averaged
posterior's spread includes the doubt about which is right.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.types import FloatArray, IntArray
from ...regression.scoring import solve
from ...regression.smoothing import choose_smoothing
from ..transition.splines import SplineBasis

_MOST_FREE = 5  # terms that a penalty leaves alone: a cubic, or a parabola and two logarithms
_STRENGTHS = 11  # tried for each shape
_LEAST_FREEDOM = 0.1  # that the strongest leaves to the wiggles
_RIGID_ODDS = 4.0  # the strongest stands for all stronger ones: plain polynomials are common
_WEAKEST, _RIGID = 0.01, 1e6  # wiggles ten times the size of the polynomials, or a thousandth
_FIRST_CHANGE, _CALMING = 150.0, 0.72  # the most that smoothing may change, and its power each time
_HELD = 0.4  # the share of the wiggles that the search always keeps under their prior
_SETTLED = 0.2  # log marginal likelihood; the search needs the smoothing only roughly


@dataclass(frozen=True, eq=False)
class Shape:
    """Coefficients are ``columns @ z``. The first `free` entries of z are polynomials, with unit
    variance. The others are wiggles, whose common precision is the smoothing parameter."""

    columns: FloatArray
    free: int
    log_odds: float = 0.0  # before the data, against the other shapes

    def precision(self, smoothing: FloatArray) -> FloatArray:
        """Of z, for each smoothing parameter: (..., size)."""
        return np.where(np.arange(len(self.columns)) < self.free, 1.0, smoothing[..., None])

    def covariance(self, smoothing: FloatArray) -> FloatArray:
        """The coefficients' covariance at one smoothing parameter."""
        return np.asarray(self.columns / self.precision(smoothing) @ self.columns.T)

    def rigid_prior(self) -> "Gaussian":
        """The prior that leaves only the polynomials."""
        return _centred(self.covariance(np.array(_RIGID)))


def smooth_shapes(basis: SplineBasis, kinds: Sequence[tuple[int, float, float]]) -> list[Shape]:
    """For each order, taper and log odds, the prior that makes that derivative white noise.

    The noise's variance goes as the knots' spacing to the power ``-taper``. Knots crowd where
    the data do, so a larger taper allows sharper turns there and keeps the tails straighter.
    """
    powers = np.vander(basis.sites(), 4, increasing=True)
    polynomials = np.linalg.qr(basis.interpolate(powers.T).T)[0]
    derivatives, gaps = list(_derivatives(basis)), np.diff(basis.knots)
    shapes = []
    for order, taper, log_odds in kinds:
        (derivative, widths), free = derivatives[order - 1], polynomials[:, :order]
        places = np.arange(len(widths)) * (len(gaps) - 1) / (len(widths) - 1)
        spacing = np.interp(places, np.arange(len(gaps)), gaps)
        wiggles = np.linalg.inv(np.vstack([free.T, derivative]))[:, order:]
        wiggles /= np.sqrt(widths * spacing**taper)
        columns = np.hstack([free, wiggles / np.linalg.norm(wiggles)])
        shapes.append(Shape(columns * np.sqrt(basis.size), order, log_odds))
    return shapes


def _derivatives(basis: SplineBasis) -> Iterator[tuple[FloatArray, FloatArray]]:
    """Maps from coefficients to those of the first four derivatives, with the width each covers."""
    knots, derivative = basis.padded, np.eye(basis.size)
    for order in (1, 2, 3):
        widths = (knots[4:-order] - knots[order:-4]) / (4 - order)
        derivative = (derivative[1:] - derivative[:-1]) / widths[:, None]
        yield derivative, widths
    widths = (widths[1:] + widths[:-1]) / 2
    yield (derivative[1:] - derivative[:-1]) / widths[:, None], widths


class Smoother:
    """Chooses the smoothing of one shape for each block of parameters, as scoring goes on."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        edges = np.cumsum([0, *(len(shape.columns) for shape in shapes)])
        self.columns, self.wiggles = np.zeros((edges[-1], edges[-1])), []
        for shape, first, last in zip(shapes, edges, edges[1:], strict=False):
            self.columns[first:last, first:last] = shape.columns
            if first + shape.free < last:
                self.wiggles.append(slice(first + shape.free, last))
        self.inverse = np.linalg.inv(self.columns)
        self.penalties = np.zeros((len(self.wiggles), edges[-1]))
        for penalty, block in zip(self.penalties, self.wiggles, strict=True):
            penalty[block] = 1
        self.fixed = np.where(self.penalties.any(axis=0), _WEAKEST, 1.0)
        self.smoothing: FloatArray | None = None
        self.change = _FIRST_CHANGE

    def __call__(self, information: FloatArray, right: FloatArray) -> FloatArray:
        """The prior precision for a log-likelihood ``right·θ - θ·information θ/2``."""
        turned = self.columns.T @ information @ self.columns
        fit = choose_smoothing(
            turned + np.diag(self.fixed),
            right @ self.columns,
            self.penalties,
            start=self.smoothing,
            tolerance=_SETTLED,
        )
        # Far from the optimum the quadratic misleads, so move by degrees. A rigid prior would only
        # cost precision, and a slack one would allow wiggles that the likelihood cannot resolve.
        last = fit.smoothing if self.smoothing is None else self.smoothing
        bounded = np.clip(fit.smoothing, last / self.change, last * self.change)
        self.change **= _CALMING
        weights = [np.linalg.eigvalsh(turned[block, block]) for block in self.wiggles]
        weakest = np.array([own[int(_HELD * len(own))] for own in weights]) + _WEAKEST
        self.smoothing = np.clip(bounded, weakest, [own.sum() + 1 for own in weights] + weakest)
        precision = self.smoothing @ self.penalties + self.fixed
        return np.asarray(self.inverse.T * precision @ self.inverse)


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A prior, likelihood or posterior whose log is ``right·θ - θ·precision θ/2``."""

    precision: FloatArray
    right: FloatArray

    def __add__(self, other: "Gaussian") -> "Gaussian":
        return Gaussian(self.precision + other.precision, self.right + other.right)

    def moments(self) -> tuple[FloatArray, FloatArray]:
        """The mean and the covariance."""
        covariance = solve(self.precision, np.eye(len(self.right)))
        return covariance @ self.right, (covariance + covariance.T) / 2

    def marginal(self, block: slice) -> "Gaussian":
        """With all the parameters outside `block` integrated out."""
        rest = np.delete(np.arange(len(self.right)), block)
        cross = self.precision[rest, block]
        gain = solve(self.precision[np.ix_(rest, rest)], cross).T
        return Gaussian(
            self.precision[block, block] - gain @ cross, self.right[block] - gain @ self.right[rest]
        )

    def replacing(self, block: slice, part: "Gaussian | None") -> "Gaussian":
        """A prior with independent blocks, with one of them replaced, or made flat."""
        precision, right = self.precision.copy(), self.right.copy()
        precision[block, block], right[block] = (part.precision, part.right) if part else (0, 0)
        return Gaussian(precision, right)


class Mixture:
    """The posteriors under every shape and strength of prior, weighted by marginal likelihood.

    With a shape's polynomials integrated out, its wiggles have `axes` along which they are
    independent, a priori and in the data. Each strength then only rescales them.
    `lean` is added to the log weight for each degree of freedom.
    """

    def __init__(self, likelihood: Gaussian, shapes: Sequence[Shape], lean: float) -> None:
        self.likelihood, self.shapes = likelihood, shapes
        information, right = likelihood.precision, likelihood.right
        self.rigid, self.axes, seen, rigid_cost = _diagonalised(information, shapes)
        self.strengths = _strengths(seen, np.array([shape.free for shape in shapes]))
        self.variances = 1 / (seen[:, None] + self.strengths[..., None])  # (shape, strength, axis)
        rigid_means, pulls = (self.rigid @ right)[:, None], (right @ self.axes)[:, None]
        self.means = rigid_means + pulls * self.variances @ self.axes.mT
        self.freedom = np.einsum("sa,sla->sl", seen, self.variances)
        self.freedom += np.tensordot(self.rigid, information)[:, None]
        gains = pulls**2 * self.variances + np.log(self.strengths[..., None] * self.variances)
        evidence = (rigid_means @ right - rigid_cost[:, None] + gains.sum(axis=-1)) / 2
        evidence += lean * self.freedom
        evidence += np.array([[shape.log_odds] for shape in shapes])
        evidence[:, 0] += np.log(_RIGID_ODDS)
        self.weights = np.exp(evidence - np.logaddexp.reduce(evidence, axis=None))

    def moments(self) -> tuple[FloatArray, FloatArray]:
        """The mixture's mean and covariance."""
        mean = np.tensordot(self.weights, self.means)
        scatter = ((self.means - mean) * np.sqrt(self.weights)[..., None]).reshape(-1, len(mean))
        within = self.axes * (self.weights[:, None] @ self.variances) @ self.axes.mT
        within += self.rigid * self.weights.sum(axis=1)[:, None, None]
        return mean, within.sum(axis=0) + scatter.T @ scatter

    def matching_prior(self) -> Gaussian:
        """The Gaussian prior whose posterior has the mixture's mean and covariance."""
        mean, covariance = self.moments()
        variances, axes = np.linalg.eigh(covariance)
        spreads = np.sqrt(np.maximum(variances, 1e-11 * variances[-1]))
        root = axes * spreads
        explained, turn = np.linalg.eigh(root.T @ self.likelihood.precision @ root)
        inverse = axes / spreads @ turn
        precision = inverse * np.maximum(1 - explained, 0) @ inverse.T
        posterior = self.likelihood.precision + precision
        return Gaussian(precision, posterior @ mean - self.likelihood.right)

    def centred_prior(self) -> Gaussian:
        """A prior with mean zero: each shape at its average freedom, in proportion to its weight.

        Unlike `matching_prior`, it stays proper when other parameters' priors then change.
        """
        shares = self.weights.sum(axis=1) + 1e-300
        freedom = (self.weights * self.freedom).sum(axis=1) / shares
        covariances = [self._covariance(*pair) for pair in enumerate(freedom)]
        return _centred(np.tensordot(shares, covariances, 1))

    def rough_prior(self, spare: float) -> Gaussian:
        """The first shape, with `spare` more degrees of freedom than the mixture."""
        return _centred(self._covariance(0, np.sum(self.weights * self.freedom) + spare))

    def _covariance(self, which: int, freedom: float) -> FloatArray:
        strength = np.exp(np.interp(freedom, self.freedom[which], np.log(self.strengths[which])))
        return self.shapes[which].covariance(strength)


def _diagonalised(information: FloatArray, shapes: Sequence[Shape]) -> tuple[FloatArray, ...]:
    """For each shape: the posterior covariance with its polynomials alone, its wiggles' axes,
    the information on each axis, and the log determinant of the polynomials' precision."""
    columns = np.stack([shape.columns for shape in shapes])
    free = np.arange(len(information)) < np.array([[[shape.free]] for shape in shapes])
    polynomials, wiggles = (columns * free)[..., :_MOST_FREE], columns * ~free
    precision = polynomials.mT @ information @ polynomials + np.eye(_MOST_FREE)
    rigid = polynomials @ np.linalg.solve(precision, polynomials.mT)
    unexplained = wiggles - rigid @ (information @ wiggles)
    seen, turn = np.linalg.eigh(wiggles.mT @ information @ unexplained)
    return rigid, unexplained @ turn, np.maximum(seen, 0), np.linalg.slogdet(precision)[1]


def _centred(covariance: FloatArray) -> Gaussian:
    precision = solve(covariance, np.eye(len(covariance)))
    return Gaussian((precision + precision.T) / 2, np.zeros(len(covariance)))


def _strengths(seen: FloatArray, free: IntArray) -> FloatArray:
    """For each shape, smoothing parameters evenly spaced in the log, from rigid to nearly free.

    `seen` is the rising information on each axis; the first `free` of them are empty.
    """
    strongest = np.maximum(seen.sum(axis=1) / _LEAST_FREEDOM, 100)
    quartile = seen[np.arange(len(seen)), free + (seen.shape[1] - free) // 4]
    weakest = np.clip(quartile, _WEAKEST, strongest / 100)
    shares = np.arange(_STRENGTHS) / (_STRENGTHS - 1)
    return np.asarray(strongest[:, None] * (weakest / strongest)[:, None] ** shares)
