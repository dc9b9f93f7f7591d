"""Tests of what a fitted diffusion assumes, each with its meaning in plain words."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.polynomial import legendre
from scipy.special import chdtrc, ndtr, ndtri

from ...core.fit import check_table
from ...core.types import FloatArray
from ...stats.change import change_test
from ...stats.white_noise import white_noise_test
from ..law import Law
from .ranks import predictive_ranks

_STRETCHES, _STRETCH_ROWS = 10, 2000  # a longer series is checked on this many even stretches
_LARGEST_SCORE = 4.0  # so that one outlier cannot decide a test
_LEAST_PAIRS = 10  # of successive steps, for the checks that need them
_BATCHES = 100
_CLEAR_MEMORY = 5.0  # standard errors of autocorrelation, from which the speed is well known

MEANINGS = {
    "residuals uniform": (
        "The steps have the sizes that the model expects.",
        "The steps do not have the shape that the model expects: there are too many large or too "
        "many tiny ones. Noise that changes with time, jumps or coarse rounding would do this.",
    ),
    "residuals independent": (
        "Given the present value, earlier steps say nothing about the next.",
        "Earlier steps predict the direction or the size of the next, so the present value is not "
        "the whole state. A second variable, or calm and stormy spells, would do this.",
    ),
    "Markov at twice the step": (
        "The model also predicts two steps ahead.",
        "The model fits one step but not two, so its rates depend on the step at which you "
        "sampled. Trust counted stays over modelled ones.",
    ),
    "reversible": (
        "The series looks the same run backward, as every one-dimensional diffusion does.",
        "The series rises and falls in different ways, which no one-dimensional diffusion does. "
        "Something else drives it, and modelled stays and passage times may be far out.",
    ),
    "rows are not averages": (
        "The rows look like values at an instant.",
        "Each step tends to continue the last, as when rows are averages over their interval. "
        "That makes sigma too small and the time scales too long.",
    ),
    "halves agree": (
        "The same law holds early and late in the record.",
        "The drift or the noise is not the same early and late in the record, so the fit is an "
        "average over time. Fit the parts separately.",
    ),
    "step short enough": (
        "Each value remembers the last, so the drift can be told from the noise.",
        "The step is so long that each value has all but forgotten the last. The data give the "
        "stationary density, but not the drift, sigma or any time. Sample more often.",
    ),
}


@dataclass(frozen=True, eq=False)
class Residuals:
    """One-step residuals of a series, or of even stretches of a long one.

    Attributes:
        ranks: Each value's quantile in the law that was predicted for it; NaN at a run's start.
        places: Each value's quantile among the values, from -1 to 1.
    """

    values: FloatArray
    intervals: FloatArray
    ranks: FloatArray
    places: FloatArray

    @classmethod
    def of(cls, law: Law, values: FloatArray, intervals: FloatArray) -> Self:
        """The residuals under `law`."""
        if len(values) > _STRETCHES * _STRETCH_ROWS:
            firsts = np.linspace(0, len(values) - _STRETCH_ROWS, _STRETCHES).astype(int)
            rows = np.add.outer(firsts, np.arange(_STRETCH_ROWS)).ravel()
            values, intervals = values[rows], intervals[rows]
            intervals[::_STRETCH_ROWS] = np.inf
        ordered = np.sort(values)
        twice_rank = ordered.searchsorted(values) + ordered.searchsorted(values, "right")
        ranks = predictive_ranks(law, values, intervals)
        return cls(values, intervals, ranks, twice_rank / len(values) - 1)

    @property
    def scores(self) -> FloatArray:
        """The ranks as standard normal values."""
        return np.asarray(np.clip(ndtri(self.ranks), -_LARGEST_SCORE, _LARGEST_SCORE))

    def terms(self, degree: int) -> FloatArray:
        """Orthonormal polynomials of each rank, (rows, degree): each has mean 0 and variance 1."""
        values = legendre.legvander(2 * self.ranks - 1, degree)
        return np.asarray((values * np.sqrt(2 * np.arange(degree + 1) + 1))[:, 1:])

    def moments(self) -> FloatArray:
        """What is left of the drift's level and slope, and of the noise's: (steps, 4)."""
        terms, starts = self.terms(2)[1:], np.sqrt(3) * self.places[:-1, None]
        return np.hstack([terms, terms * starts])[np.isfinite(self.ranks[1:])]


def run_checks(law: Law, residuals: Residuals) -> pd.DataFrame:
    """The frame of `DiffusionFit.checks`, less those for which the runs are too short."""
    terms = residuals.terms(4)[np.isfinite(residuals.ranks)]
    long_runs = np.isfinite(residuals.ranks[1:] + residuals.ranks[:-1]).sum() >= _LEAST_PAIRS
    pvalues = (
        _zero_means(terms),
        _independent(residuals) if long_runs else None,
        _markov(law, residuals),
        _reversible(residuals),
        _not_averaged(residuals) if long_runs else None,
        change_test(residuals.moments()).pvalue,
        _remembers(residuals) if law.resolved else 0.0,
    )
    rows = zip(MEANINGS.items(), pvalues, strict=True)
    return check_table((name, p, *meanings) for (name, meanings), p in rows if p is not None)


def _zero_means(terms: FloatArray) -> float:
    """Neyman's smooth test, for columns that are orthonormal if the model holds."""
    statistic = np.sum(terms.sum(axis=0) ** 2) / max(len(terms), 1)
    return float(chdtrc(terms.shape[1], statistic))


def _independent(residuals: Residuals) -> float:
    directions, sizes = residuals.scores, residuals.terms(2)[:, 1]
    runs = np.cumsum(np.isinf(residuals.intervals))
    return min(
        1.0, 2 * min(white_noise_test(one, segments=runs).pvalue for one in (directions, sizes))
    )


def _markov(law: Law, residuals: Residuals) -> float | None:
    intervals = residuals.intervals + np.append(np.inf, residuals.intervals[:-1])
    if np.isfinite(intervals[::2]).sum() < _LEAST_PAIRS:
        return None
    return _zero_means(Residuals.of(law, residuals.values[::2], intervals[::2]).moments())


def _reversible(residuals: Residuals) -> float:
    """Run backward, every change has the opposite sign, so changes must not be skew.

    The skew is summed in batches, whose signs are then symmetric.
    """
    runs, pvalues = np.cumsum(np.isinf(residuals.intervals)), []
    for lag in (1, 4):
        changes = (residuals.places[lag:] - residuals.places[:-lag])[runs[lag:] == runs[:-lag]]
        if not changes.any():
            continue
        skew = changes * np.abs(changes)
        skew -= changes * (skew @ changes) / (changes @ changes)
        sums = np.add.reduceat(skew, np.arange(0, len(skew), max(len(skew) // _BATCHES, 4 * lag)))
        pvalues.append(2 * ndtr(-abs(sums.sum()) / max(float(np.linalg.norm(sums)), 1e-12)))
    return min([1.0, *(len(pvalues) * pvalue for pvalue in pvalues)])


def _not_averaged(residuals: Residuals) -> float:
    """Averaging a diffusion over each interval correlates successive steps by about 1/4."""
    scores = residuals.scores - np.nanmean(residuals.scores)
    products = np.nan_to_num(scores[1:] * scores[:-1])
    return float(ndtr(-products.sum() / max(float(np.linalg.norm(products)), 1e-12)))


def _remembers(residuals: Residuals) -> float:
    """The p-value of the hypothesis that successive values are clearly correlated."""
    products = 3 * (residuals.places[1:] * residuals.places[:-1])[np.isfinite(residuals.ranks[1:])]
    return float(ndtr(products.sum() / np.sqrt(len(products)) - _CLEAR_MEMORY))
