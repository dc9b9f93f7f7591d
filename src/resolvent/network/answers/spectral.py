"""Answers by time and frequency."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import DataError
from ...core.estimate import PARTS, Estimate
from ...core.types import FloatArray
from ..model import granger, local
from ..model.parameters import as_frequencies
from ..model.recursion import chunks
from .laws import Question, along_curve
from .uncertainty import NatsBand, PhaseBand, ShareBand, SignedBand, covariance_sizes

Kernel = Callable[[FloatArray, FloatArray, FloatArray], Any]

GRID_FREQUENCIES = 33
COPIES = 2  # numbers held for each complex entry
# The highest frequency, computed in another way, may pass half the rate by a rounding error.
NYQUIST = 0.5 * (1 + 1e-9)


@dataclass(frozen=True, eq=False)
class Frequencies:
    """Frequencies as the user gave them, and the rate that turns them into cycles a step."""

    given: FloatArray
    rate: float

    @classmethod
    def of(cls, frequencies: ArrayLike | None, rate: float | None, stride: int) -> "Frequencies":
        """The frequencies, or an even grid up to the highest that the rows can show."""
        steps = (rate or 1.0) / stride
        if frequencies is None:
            return cls(np.linspace(0, steps / 2, GRID_FREQUENCIES), steps)
        given = as_frequencies(frequencies)
        if np.abs(given).max() > NYQUIST * steps:
            unit = "hertz" if rate else "cycles a step (for hertz, fit with rate=)"
            raise DataError(
                f"The rows cannot show the frequency {np.abs(given).max():g}. "
                f"Ask for at most {steps / 2:g} {unit}."
            )
        return cls(given, steps)


def _axes(question: Question, frequencies: Frequencies) -> dict[str, Any]:
    return question.axes(frequency=frequencies.given, target=question.names, source=question.names)


def _pieces(
    question: Question, frequencies: Frequencies, kernel: Kernel, width: int = 0
) -> Iterator[Any]:
    """The kernel's outcomes, a few times or a few frequencies at once.

    `width` is the size of the kernel's matrices, where they are smaller than the noise's.
    """
    cycles = frequencies.given / frequencies.rate
    for law in question.laws(COPIES * len(cycles)):
        stable, (outcomes, times, p, _) = law.damped(), law.noise.shape
        # Only one time's frequencies are ever parted, so the pieces come in order.
        entries = COPIES * outcomes * (width or p) ** 2
        for some in chunks(len(cycles), entries) if times == 1 else [slice(None)]:
            yield along_curve(kernel(stable.coefficients, stable.noise, cycles[some]))


def spectrum(question: Question, frequencies: Frequencies) -> Estimate:
    """Complex, with a band for the real parts and one for the imaginary parts."""
    axes, scale = _axes(question, frequencies), question.path.scale
    real, imaginary = question.band(SignedBand), question.band(SignedBand)
    for piece in _pieces(question, frequencies, local.spectrum):
        sizes = covariance_sizes(piece[1])
        real.add(piece.real, sizes)
        imaginary.add(piece.imag * (1 - np.eye(len(scale))), sizes)
    unit = np.outer(scale / frequencies.rate, scale)
    first, second = (band.estimate("spectrum", axes, unit) for band in (real, imaginary))
    parts = {part: getattr(first, part) + 1j * getattr(second, part) for part in PARTS}
    return replace(first, **parts)


def power(question: Question, frequencies: Frequencies) -> Estimate:
    """The spectrum's diagonal."""
    axes = question.axes(frequency=frequencies.given, series=question.names)
    band = question.band(SignedBand)
    for piece in _pieces(question, frequencies, local.power):
        band.add(piece, SignedBand.LOGARITHMIC * piece[1])
    return band.estimate("power", axes, question.path.scale**2 / frequencies.rate)


def _shares(
    question: Question,
    frequencies: Frequencies,
    kernel: Kernel,
    name: str,
    series: list[int] | None = None,
) -> Estimate:
    names = question.names if series is None else question.names[series]
    axes = question.axes(frequency=frequencies.given, target=names, source=names)
    band = question.band(ShareBand, remainders=np.eye(len(names), dtype=bool))
    for piece in _pieces(question, frequencies, kernel, len(names)):
        band.add(piece)
    return band.estimate(name, axes)


def coherence(question: Question, frequencies: Frequencies) -> Estimate:
    """``|f_ab|^2 / (f_aa f_bb)``."""

    def kernel(*law: FloatArray) -> FloatArray:
        return local.coherence(local.spectrum(*law))

    return _shares(question, frequencies, kernel, "coherence")


def partial_coherence(question: Question, frequencies: Frequencies, series: list[int]) -> Estimate:
    """The same of the inverse spectrum, for the pairs among `series`."""

    def kernel(coefficients: FloatArray, noise: FloatArray, cycles: FloatArray) -> FloatArray:
        part = local.inverse_autocovariance(coefficients, noise)[..., series, :][..., series]
        return local.coherence(local.two_sided_fourier(part, cycles))

    return _shares(question, frequencies, kernel, "partial coherence", series)


def partial_directed_coherence(question: Question, frequencies: Frequencies) -> Estimate:
    """Each source's outflow, shared among its targets."""
    kernel = local.partial_directed_coherence
    return _shares(question, frequencies, kernel, "partial directed coherence")


def partial_phase(question: Question, frequencies: Frequencies) -> Estimate:
    """The angle of the partial coherency."""
    axes, band = _axes(question, frequencies), question.band(PhaseBand)
    for piece in _pieces(question, frequencies, local.inverse_spectrum):
        band.add(local.partial_coherency(piece))
    return band.estimate("partial phase", axes)


def spectral_granger(question: Question, frequencies: Frequencies) -> Estimate:
    """Geweke's measure of each source on each target, given all the other series."""
    axes, band = _axes(question, frequencies), question.band(NatsBand)
    cycles = frequencies.given / frequencies.rate
    for law in question.laws(COPIES * len(cycles) + question.path.lags**2):
        stable = law.damped()
        outcomes = [
            granger.spectral_granger(stable.coefficients[some], stable.noise[some], cycles)
            for some in chunks(len(law.noise), COPIES * len(cycles) * law.noise[0].size)
        ]
        band.add(along_curve(np.concatenate(outcomes)))
    return band.estimate("spectral Granger causality", axes)
