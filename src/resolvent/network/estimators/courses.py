"""The posterior of a quantity's course over time: constant, smooth, a shift or an episode.

The data are a score s for each bin, with information J: a course d has the log likelihood
``d·s - d·J d/2``. A smooth course is a Gaussian process on the terms of time. A shift or an episode
is a window of bins with a Cauchy jump. The Bayes factor averages over the three kinds alike.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.types import BoolArray, FloatArray, IntArray
from ...stats.multiple_testing import adjust_pvalues
from ..model.local import diagonal
from .basis import Bins, time_basis, usual_terms, wave_numbers
from .episodes import LEAST_ROWS
from .shrinkage import STRENGTHS

# The wave numbers past which a smooth course's prior falls off: a trend, one cycle, several, many.
_CORNERS = np.array([3.0, 7.0, 14.0, 28.0])
_JUMP_SCALE = 4.0  # of the Cauchy prior, in standard errors
_LENGTH_RATIO, _STARTS_A_LENGTH = 1.25, 6
# Under constancy, x P(Bayes factor > x) is near a + b/x. The tests check that by simulation.
_NULL_TAIL = (0.025, 0.02)
_SUDDEN = 0.8  # the chance past which a jump is drawn: a false date misleads more than a blur
_UNSEEN_ODDS = 0.8  # the most that keeps a steady link's band within 1.4 times least squares'
_RATE = 0.05  # the false discovery rate at which a change enters the fit


def profiles(terms: int) -> FloatArray:
    """(profile, varying term): prior variances, flat up to a corner and then a quintic spline's."""
    return np.asarray(1 / (1 + (wave_numbers(terms) / _CORNERS[:, None]) ** 6))


def pvalues_of(evidence: FloatArray) -> FloatArray:
    """Of constancy, from log Bayes factors."""
    against = np.exp(-np.clip(evidence, -10, 600))
    return np.asarray(np.minimum(against * (_NULL_TAIL[0] + _NULL_TAIL[1] * against), 1))


def are_changes(evidence: FloatArray) -> BoolArray:
    """Which of a family of quantities enter the fit as changing."""
    return np.asarray(adjust_pvalues(pvalues_of(evidence)) <= _RATE)


class Course(NamedTuple):
    """The likeliest account of one curve."""

    sudden: bool
    window: IntArray  # the first bin of the likeliest window, and the one after its last
    profile: int  # of the likeliest smooth course
    doubt: FloatArray  # (bin,): how far the other accounts lie from it


class Courses:
    """For groups of curves that share their `information` (group, bin, bin), of about 1 a bin.

    Scores are (group, curve, bin). The accounts that are weighed are the smooth priors, by profile
    and strength, and then the windows.
    """

    def __init__(self, bins: Bins, information: FloatArray) -> None:
        rows, count = int(bins.counts.sum()), len(bins)
        least = max(min(-(-LEAST_ROWS * count // rows), count // 2), 1)
        self.terms = min(usual_terms(rows), count)
        self.windows, self._inside, prior = _windows(count, least)
        self._steps = self._inside - self._inside.mean(axis=0)
        sums = np.zeros((len(information), count + 1, count + 1))
        sums[:, 1:, 1:] = information.cumsum(axis=1).cumsum(axis=2)
        (start, stop), own = self.windows, diagonal(sums)
        seen = own[:, start] + own[:, stop] - 2 * sums[:, start, stop]
        # Less than a row's worth is a stretch in which the regressor stood still.
        self._errors = np.maximum(seen, count / rows)[:, None] ** -0.5

        # Along these axes (group, profile, bin, term), a smooth course's terms are independent.
        waves = time_basis(bins.times, self.terms)[:, 1:] / np.sqrt(count)
        waves = waves * np.sqrt(profiles(self.terms))[:, None]
        seen, turn = np.linalg.eigh(waves.mT @ information[:, None] @ waves)
        self._axes = waves @ turn
        self._variances = 1 / (np.maximum(seen, 0)[:, :, None] + 1 / STRENGTHS[:, None])
        self._costs = np.log(STRENGTHS[:, None] / self._variances).sum(axis=-1) / 2
        self._priors = self._costs[0].size
        self._log_prior = np.log(prior / (3 * _JUMP_SCALE * np.sqrt(np.pi / 2)))

    def _smooth(self, scores: FloatArray, groups: slice) -> tuple[FloatArray, FloatArray]:
        """The terms' scores (group, profile, curve, term), and each prior's log Bayes factor."""
        terms = scores[:, None] @ self._axes[groups]
        logs = terms**2 @ self._variances[groups].mT / 2 - self._costs[groups, :, None]
        return terms, logs.swapaxes(1, 2).reshape(*scores.shape[:2], -1)

    def _weigh(self, scores: FloatArray, groups: slice = slice(None)) -> tuple[FloatArray, ...]:
        """The log Bayes factor, each account's chance given a change, and what they measure."""
        (terms, smooth), jumps = self._smooth(scores, groups), scores @ self._inside
        jumps *= self._errors[groups]
        squares = jumps**2
        logs = np.dstack([smooth - np.log(3 * self._priors), squares / 2 + self._log_prior])
        top = logs.max(axis=2, keepdims=True)
        weights = np.exp(np.maximum(logs - top, -200, out=logs), out=logs)
        weights[..., self._priors :] /= 1 + squares / _JUMP_SCALE**2
        total = weights.sum(axis=2, keepdims=True)
        weights /= total
        return (top + np.log(total))[..., 0], weights, terms, jumps

    def evidence(self, scores: FloatArray) -> FloatArray:
        """(group, curve): the log Bayes factor for a change."""
        return self._weigh(scores)[0]

    def slight_evidence(self, scores: FloatArray) -> FloatArray:
        """(group, curve, profile): the same for the weakest smooth prior of each profile."""
        return self._smooth(scores, slice(None))[1][..., :: len(STRENGTHS)]

    def _accounts(
        self, weights: FloatArray, terms: FloatArray, groups: slice
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The smooth priors' chances (group, curve, prior), with means and variances by bin."""
        axes, variances = self._axes[groups], self._variances[groups]
        means = (terms[:, :, :, None] * variances[:, :, None]) @ axes.mT[:, :, None]
        means = means.swapaxes(1, 2).reshape(*weights.shape[:2], self._priors, -1)
        spreads = (variances @ axes.mT**2).reshape(len(axes), self._priors, -1)
        return weights[..., : self._priors], means, spreads

    def rises_and_falls(self, scores: FloatArray) -> FloatArray:
        """(2, group, curve, bin): the root mean square of the course above zero, and below it.

        The prior is that a change is nearly as likely as none.
        """
        evidence, weights, terms, jumps = self._weigh(scores)
        weights *= np.exp(-np.logaddexp(0, -evidence - np.log(_UNSEEN_ODDS)))[..., None]
        smooth, means, spreads = self._accounts(weights, terms, slice(None))
        sudden = weights[..., self._priors :] * self._errors**2
        inside, outside = (
            part.T**2 for part in (np.maximum(self._steps, 0), np.minimum(self._steps, 0))
        )
        even = (smooth @ spreads + sudden @ (inside + outside)) / 2
        up, down = (sudden * np.maximum(sign * jumps, 0) ** 2 for sign in (1, -1))
        rise, fall = (
            (smooth[..., None, :] @ np.maximum(sign * means, 0) ** 2)[..., 0, :] for sign in (1, -1)
        )
        above, below = rise + up @ inside + down @ outside, fall + down @ inside + up @ outside
        return np.asarray(np.sqrt(even + np.array([above, below])))

    def likeliest(self, scores: FloatArray, group: int) -> Course:
        """For one curve that changes, whose `scores` are (bin,)."""
        groups = slice(group, group + 1)
        _, weights, terms, jumps = self._weigh(scores[None, None], groups)
        smooth, windows = np.split(weights[0, 0], [self._priors])
        sudden, prior, window = bool(windows.sum() > _SUDDEN), smooth.argmax(), windows.argmax()
        _, ((means,),), (spreads,) = self._accounts(weights, terms, groups)
        errors = self._errors[group].T * self._steps.T
        means, spreads = np.vstack([means, jumps[0].T * errors]), np.vstack([spreads, errors**2])
        best = len(smooth) + window if sudden else prior
        squares = weights[0, 0] @ ((means - means[best]) ** 2 + spreads) - spreads[best]
        doubt = np.sqrt(np.maximum(squares, 0))
        window = window if sudden else (jumps[0, 0] ** 2 / 2 + self._log_prior).argmax()
        return Course(sudden, self.windows[:, window], int(prior) // len(STRENGTHS), doubt)


@lru_cache(maxsize=64)
def _windows(bins: int, least: int) -> tuple[IntArray, FloatArray, FloatArray]:
    """Starts and stops, which bins are inside (bin, window), and the prior of each.

    The shifts share a weight of 1, as do the episodes, whose log lengths are even.
    """
    shifts = np.arange(least, bins - least + 1)
    windows, prior = [[shifts, np.full(len(shifts), bins)]], [np.full(len(shifts), 1 / len(shifts))]
    lengths = np.unique((least * _LENGTH_RATIO ** np.arange(bins)).round())
    lengths = lengths[lengths <= bins - max(least, 2)].astype(np.intp)
    for length in lengths:
        starts = np.arange(1, bins - length, max(length // _STARTS_A_LENGTH, 1))
        windows.append([starts, starts + length])
        prior.append(np.full(len(starts), 1 / len(starts) / len(lengths)))
    edges, places = np.hstack(windows), np.arange(bins)[:, None]
    return edges, 1.0 * ((edges[0] <= places) & (places < edges[1])), np.concatenate(prior)
