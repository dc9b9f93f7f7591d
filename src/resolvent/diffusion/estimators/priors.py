"""Gaussian priors that make a spline smooth, and their strengths during the search."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.types import FloatArray
from ...regression.averaging import WEAKEST, Shape
from ...regression.quadratic import Quadratic
from ...regression.smoothing import choose_smoothing
from ...regression.terms import Design, Term
from ..transition.splines import SplineBasis

_FIRST_CHANGE, _CALMING = 150.0, 0.72  # the most that smoothing may change, and its power each time
_HELD = 0.4  # the share of the penalised part that the search always keeps under their prior
_SETTLED = 0.2  # log marginal likelihood; the search needs the smoothing only roughly


def smooth_shapes(basis: SplineBasis, kinds: Sequence[tuple[int, float]]) -> list[Shape]:
    """For each order and taper, the prior that makes that derivative white noise.

    The noise's variance goes as the knots' spacing to the power ``-taper``. Knots crowd where
    the data do, so a larger taper allows sharper turns there and keeps the tails straighter.
    """
    powers = np.vander(basis.sites(), 4, increasing=True)
    polynomials = np.linalg.qr(basis.interpolate(powers.T).T)[0]
    derivatives, gaps = list(_derivatives(basis)), np.diff(basis.knots)
    shapes = []
    for order, taper in kinds:
        (derivative, widths), free = derivatives[order - 1], polynomials[:, :order]
        places = np.arange(len(widths)) * (len(gaps) - 1) / (len(widths) - 1)
        spacing = np.interp(places, np.arange(len(gaps)), gaps)
        penalised = np.linalg.inv(np.vstack([free.T, derivative]))[:, order:]
        penalised /= np.sqrt(widths * spacing**taper)
        columns = np.hstack([free, penalised / np.linalg.norm(penalised)])
        shapes.append(Shape(columns * np.sqrt(basis.size), order))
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
        design = Design(_term(number, shape) for number, shape in enumerate(shapes))
        self.columns, self.penalties = np.zeros((design.width,) * 2), design.penalties
        for number, shape in enumerate(shapes):
            self.columns[design[number], design[number]] = shape.columns
        self.inverse = np.linalg.inv(self.columns)
        self.fixed = np.where(self.penalties.any(axis=0), WEAKEST, 1.0)
        self.smoothing: FloatArray | None = None
        self.change = _FIRST_CHANGE

    def __call__(self, likelihood: Quadratic) -> FloatArray:
        """The prior precision that suits this log-likelihood."""
        turned = self.columns.T @ likelihood.information @ self.columns
        fit = choose_smoothing(
            Quadratic(turned + np.diag(self.fixed), likelihood.linear @ self.columns),
            self.penalties,
            start=self.smoothing,
            tolerance=_SETTLED,
        )
        # Far from the optimum the quadratic misleads, so move by degrees. A rigid prior would only
        # cost precision, and a slack one would allow ripples that the likelihood cannot resolve.
        last = fit.smoothing if self.smoothing is None else self.smoothing
        bounded = np.clip(fit.smoothing, last / self.change, last * self.change)
        self.change **= _CALMING
        weights = [np.linalg.eigvalsh(turned[np.ix_(own, own)]) for own in self.penalties > 0]
        weakest = np.array([own[int(_HELD * len(own))] for own in weights]) + WEAKEST
        self.smoothing = np.clip(bounded, weakest, [own.sum() + 1 for own in weights] + weakest)
        precision = self.smoothing @ self.penalties + self.fixed
        return np.asarray(self.inverse.T * precision @ self.inverse)


def _term(number: int, shape: Shape) -> Term:
    penalty = (np.arange(len(shape.columns)) >= shape.free) * 1.0
    return Term(number, len(penalty), penalty=penalty if penalty.any() else None)
