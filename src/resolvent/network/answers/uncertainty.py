"""Bands for any function of a local VAR, from its outcomes under paired draws of the parameters.

Outcomes arrive a piece at a time, so that memory does not grow with the times asked for. A piece
is (outcome, point, *entry): the points lie along a curve (over time, frequency or lag) and each
entry has its own curve. Along the first axis stand the outcome at the shrunk estimate, the one at
the band's centre, those at the centre plus each draw, and those at the centre minus each.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.estimate import Estimate
from ...core.types import BoolArray, FloatArray
from ...regression.bands import holding, largest_deviation, pointwise_multiplier
from ..model.local import diagonal

Parts = dict[str, FloatArray]

# The equation for a share's ends is a contraction that settles to 1% in this many steps.
INVERSION_STEPS = 4
ALMOST_ONE = 1 - 1e-15


def _ratio(top: FloatArray, bottom: FloatArray) -> FloatArray:
    """``top / bottom``, and zero where the bottom is."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


def _mean_square(draws: FloatArray) -> FloatArray:
    return np.asarray(np.einsum("i...,i...->...", draws, draws) / len(draws))


class Band(ABC):
    """Gathers the pieces of one answer, and gives its estimate."""

    ceiling = np.inf

    def __init__(self, *, level: float, simultaneous: bool, dof: float | None) -> None:
        self.level, self.simultaneous, self.dof = level, simultaneous, dof
        self._pieces: list[Parts] = []
        self._peaks: FloatArray = np.zeros(1)
        self._pairs = 0

    @abstractmethod
    def add(self, outcomes: Any) -> None:
        """Take a piece."""

    @abstractmethod
    def _ends(self, parts: Parts, multiplier: FloatArray) -> tuple[FloatArray, FloatArray]: ...

    def _keep(self, value: FloatArray, draws: FloatArray, **parts: FloatArray) -> None:
        self._pairs = len(draws) // 2
        self._pieces.append({"value": value.copy(), "se": draws.std(axis=0), **parts})

    def _note_peaks(self, standardised: FloatArray) -> None:
        self._peaks = np.maximum(self._peaks, np.abs(standardised).max(axis=1))

    def _multiplier(self) -> FloatArray:
        """Student's quantile allows for the spread being measured on few draws, or subjects."""
        dof = 1 / (1 / self._pairs + 1 / self.dof) if self.dof else self._pairs
        pointwise = pointwise_multiplier(self.level, dof)
        if not self.simultaneous:
            return np.asarray(pointwise)
        joint = largest_deviation(self._peaks[..., None], self.level)
        return np.asarray(pointwise * np.maximum(joint / pointwise_multiplier(self.level), 1))

    def estimate(self, name: str, axes: Mapping[str, Any], unit: ArrayLike = 1) -> Estimate:
        """The pieces in the order they came, shaped to `axes` and multiplied by `unit`."""
        parts = {key: np.concatenate([one[key] for one in self._pieces]) for key in self._pieces[0]}
        value = parts["value"]
        lower, upper = holding(value, *self._ends(parts, self._multiplier()))
        found = value, lower, np.minimum(upper, np.maximum(value, self.ceiling)), parts["se"]
        shape = tuple(len(labels) for labels in axes.values())
        value, lower, upper, se = (one.reshape(shape) * np.asarray(unit) for one in found)
        return Estimate(
            value=value,
            lower=lower,
            upper=upper,
            se=se,
            level=self.level,
            simultaneous=self.simultaneous,
            name=name,
            axes=axes,
        )


class SignedBand(Band):
    """Each arm follows the spread of the draws on its side, on the scale ``asinh(x / size)``.

    That scale is linear for small values and logarithmic for large ones, which tames the draws
    near a unit root. Errors in many parameters add up to a bias, as in a spectrum: the draws' mean
    shows it, and it is taken off the centre.
    """

    LOGARITHMIC = 1e-9  # a size of this share of a value puts it on the log scale

    def add(self, outcomes: FloatArray, size: ArrayLike = 1) -> None:
        """Take a piece whose entries are of about `size`."""
        size = np.broadcast_to(np.asarray(size, dtype=float), outcomes.shape[1:])
        scaled = np.arcsinh(outcomes[1:] / size)
        middle = scaled[1:].mean(axis=0)
        deviations, centre = scaled[1:] - middle, 2 * scaled[0] - middle
        above = np.sqrt(2 * _mean_square(np.maximum(deviations, 0)))
        below = np.sqrt(2 * _mean_square(np.minimum(deviations, 0)))
        arms = {"above": above, "below": below}
        self._keep(outcomes[0], outcomes[2:], centre=centre, size=size, **arms)
        if self.simultaneous:
            self._note_peaks(_ratio(deviations, np.where(deviations > 0, above, below)))

    def _ends(self, parts: Parts, multiplier: FloatArray) -> tuple[FloatArray, FloatArray]:
        centre, size = parts["centre"], parts["size"]
        lower, upper = centre - multiplier * parts["below"], centre + multiplier * parts["above"]
        return size * np.sinh(lower), size * np.sinh(upper)


def covariance_sizes(matrices: Any, logarithmic: BoolArray | bool = True) -> FloatArray:
    """`SignedBand` sizes for covariances, with variances on the log scale where `logarithmic`."""
    deviations = np.sqrt(diagonal(matrices))
    sizes = deviations[..., :, None] * deviations[..., None, :]
    variances = np.eye(deviations.shape[-1], dtype=bool) & logarithmic
    return np.where(variances, SignedBand.LOGARITHMIC * sizes, sizes)


class ShareBand(Band):
    """For a share in [0, 1] that is a sum of squares, such as a coherence. It holds at zero too.

    An estimate of ``q = |v|^2`` is ``q + 2 v.e + e.e``. Paired draws tell the odd term, with
    variance ``a q``, from the even one, with mean b and variance w. The estimate's root is nearly
    normal, with variance ``(a q + w) / (4 (q + b))``, and the interval holds each q that this test
    would accept. All is done on the scale ``-log(1 - share)``, which has no ceiling.

    `remainders` marks the entries that are one minus such a sum.
    """

    ceiling = 1.0

    def __init__(self, *, remainders: BoolArray | bool = False, **options: Any) -> None:
        super().__init__(**options)
        self._remainders = remainders

    def add(self, outcomes: FloatArray) -> None:
        """Take a piece."""
        shares = np.where(self._remainders, 1 - outcomes[1:], outcomes[1:])
        squares = -np.log1p(-shares.clip(0, ALMOST_ONE))
        centre, (plus, minus) = squares[0].copy(), np.split(squares[1:], 2)
        even = (plus + minus) / 2 - centre
        even_variance = even.var(axis=0)
        # A sum of squared normals has a mean of at least sqrt(variance / 2).
        bias = np.maximum(even.mean(axis=0), np.sqrt(even_variance / 2))
        slope = np.where(
            centre > 0,
            _ratio(_mean_square(plus - minus) / 4, centre),
            _ratio(2 * even_variance, bias),
        )
        self._keep(
            outcomes[0],
            outcomes[2:],
            centre=centre,
            bias=bias,
            even_variance=even_variance,
            slope=slope,
        )
        if self.simultaneous:
            roots = np.sqrt(squares[1:])
            self._note_peaks(_ratio(roots - roots.mean(axis=0), roots.std(axis=0)))

    def _ends(self, parts: Parts, multiplier: FloatArray) -> tuple[FloatArray, FloatArray]:
        def variance(q: FloatArray) -> FloatArray:
            return _ratio(parts["slope"] * q + parts["even_variance"], 4 * (q + parts["bias"]))

        root = np.sqrt(parts["centre"])
        low = high = parts["centre"]
        for _ in range(INVERSION_STEPS):
            reach = np.maximum(root - multiplier * np.sqrt(variance(low)), 0)
            low = np.maximum(reach**2 + variance(low) - parts["bias"], 0)
            arm = multiplier * np.sqrt(variance(high))
            # An estimate far below its own bias is luck, and no reason for a narrow interval.
            high = np.maximum((root + arm) ** 2 + variance(high) - parts["bias"], arm**2)
        lower, upper = -np.expm1(-low), -np.expm1(-high)
        flip = self._remainders
        return np.where(flip, 1 - upper, lower), np.where(flip, 1 - lower, upper)


class NatsBand(ShareBand):
    """For ``-log(1 - share)``, such as a Granger causality."""

    ceiling = np.inf

    def add(self, outcomes: FloatArray) -> None:
        """Take a piece."""
        super().add(-np.expm1(-outcomes))
        self._pieces[-1] |= {"value": outcomes[0].copy(), "se": outcomes[2:].std(axis=0)}

    def _ends(self, parts: Parts, multiplier: FloatArray) -> tuple[FloatArray, FloatArray]:
        lower, upper = super()._ends(parts, multiplier)
        return -np.log1p(-lower.clip(0, ALMOST_ONE)), -np.log1p(-upper.clip(0, ALMOST_ONE))


class PhaseBand(Band):
    """The angles of the rays that meet a complex number's error ellipse; all, if it holds zero."""

    def add(self, outcomes: Any) -> None:
        """Take a piece of complex outcomes."""
        angle, modulus = np.angle(outcomes[1]), np.abs(outcomes[1])
        turned = outcomes[2:] * np.exp(-1j * angle)
        along, across = turned.real.std(axis=0), turned.imag.std(axis=0)
        self._keep(angle, np.angle(turned), modulus=modulus, along=along, across=across)
        if self.simultaneous:
            self._note_peaks(_ratio(turned.imag, across))

    def _ends(self, parts: Parts, multiplier: FloatArray) -> tuple[FloatArray, FloatArray]:
        modulus = parts["modulus"]
        ahead = np.sqrt(np.maximum(modulus**2 - (multiplier * parts["along"]) ** 2, 0))
        arm = np.where(ahead > 0, np.arctan2(multiplier * parts["across"], ahead), np.pi)
        return parts["value"] - arm, parts["value"] + arm
