"""The search for episodes: stretches that explain the residuals better than smooth change can.

A crisis moves several things at once, so the evidence of all of them is pooled. Each *signal* is a
series of unit variance whose mean moves with one coefficient, one correlation or the size of the
shocks. Every window of bins is weighed by its Bayes factor against "constant or smooth", and the
edges of the best are then dated to the row.
"""

from functools import cache

import numpy as np

from ...core.types import BoolArray, FloatArray, IntArray
from ..model.local import diagonal
from .basis import Bins
from .design import Design
from .directions import inverse_factor
from .episodes import NEVER, Episodes
from .shrinkage import SMOOTH_PRIORS, evidence_of_scores, profiles

_MOST_EPISODES, _LEAST_ROWS = 3, 20
# A window is adopted where it is the likelier account. With the chance that nothing jumps in it,
# the evidence is then twice that for none. Steady series reach this a few times in a hundred.
_LEAST_EVIDENCE = np.log(2)
# Of each of three kinds of signal, this many are looked at: those that move most.
_SHORTLIST = 6
# A column's size in a bin is put at no less than this share of the usual, as sparse counts need.
_LEAST_SIZE = 0.3
# A series that comes to rest after this share of its moves, as rare counts do, is not searched:
# each lull between its events would pass for an episode.
_MOST_HALTS = 1 / 3
# Products of two columns of unit size are cut off here, so that no outlier makes an episode.
_LARGEST_PRODUCT = 4.0
# Added to the size of a shock before its logarithm is taken, which then has light tails.
_SIZE_OFFSET = 0.3
# The mean distance between two standard normals is 1.13; this leaves room for chance.
_USUAL_STEP = 1.2
# The scale of the Cauchy prior on a jump, in standard errors.
_JUMP_SCALE = 4.0
# Bounded signals flatten the peaks of a strong wave, which then looks a little like a step.
_SMOOTH_MARGIN = 1.05
# A window may stand on a constant, or on a trend of this prior strength.
_TREND_STRENGTHS = np.array([0.0, 256.0])


def find_episodes(design: Design, basis: FloatArray, residuals: FloatArray) -> Episodes:
    """From the residuals of constant coefficients. `basis` (bin, term) has the terms of time."""
    bins, found = design.bins, Episodes()
    if len(design) < 4 * _LEAST_ROWS or not (lively := _lively(design.targets)).any():
        return found
    past = design.regressors
    if not lively.all():
        past, residuals = (
            past[:, np.append(True, np.tile(lively, design.lags))],
            residuals[:, lively],
        )
    root = np.sqrt(bins.counts)[:, None]
    waves = basis[:, 1:] * root / np.sqrt(len(design))
    signals, odds = _signals(bins, waves, past, residuals)
    means, fixed = bins.sums(signals) / root, root
    while len(found) < _MOST_EPISODES:
        best = _best_window(bins, means, odds, fixed, waves)
        if best is None:
            break
        window, pulls = best
        rows = np.append(bins.starts, len(design))[window]
        found = Episodes(np.vstack([found.edges, [_dated(signals @ pulls, design.places, *rows)]]))
        fixed = np.hstack([root, bins.sums(found.chances(design.places)) / root])
    return found


def _lively(series: FloatArray) -> BoolArray:
    moves = series[1:] != series[:-1]
    halts = moves[:-1] > moves[1:]
    return np.asarray(halts.sum(axis=0) < _MOST_HALTS * moves.sum(axis=0))


def _signals(
    bins: Bins, waves: FloatArray, past: FloatArray, residuals: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Uncorrelated signals (row, signal), and the prior odds that each jumps in an episode."""
    rows, p = residuals.shape
    unit = _to_unit_size(bins, residuals)
    values, vectors = np.linalg.eigh(unit.T @ unit / rows)
    white = ((vectors * np.maximum(values, 0.01) ** -0.5) @ vectors.T @ unit.T).T
    past = _to_unit_size(bins, past)
    kinds = [
        _products(bins, waves, past, unit, np.ones((past.shape[1], p), dtype=bool)),
        _products(bins, waves, white, white, ~np.tri(p, dtype=bool)),
        _levels(bins, waves, _sizes(residuals, white, vectors[:, -1])),
    ]
    signals, movement, odds = (np.concatenate(part, axis=-1) for part in zip(*kinds, strict=True))
    order = np.argsort(-movement)
    signals = signals[:, order]
    signals -= signals.sum(axis=0) / rows
    # Each is freed of those that move more, which also takes out its echo of their jumps.
    gram = signals.T @ signals / rows
    gram += np.diag(np.maximum(1 - gram.diagonal(), 0.02))
    signals = (inverse_factor(gram) @ signals.T).T
    # Where volatility clusters or events are rare, neighbouring bins differ by more than that.
    means = bins.sums(signals) / np.sqrt(bins.counts)[:, None]
    signals *= 1 / np.maximum(np.abs(means[1:] - means[:-1]).mean(axis=0) / _USUAL_STEP, 1)
    return signals, odds[order]


def _sizes(residuals: FloatArray, white: FloatArray, common: FloatArray) -> FloatArray:
    """(row, p + 2): the log size of each shock, the `common` shock's share, and the mean size."""
    rows, p = residuals.shape
    scaled = residuals.T * (rows / np.vecdot(residuals.T, residuals.T)[:, None]) ** 0.5
    shocks = np.concatenate([scaled, [white @ common], white.T], dtype=np.float32)
    logs = np.log(np.abs(shocks) + _SIZE_OFFSET)
    logs[p] -= logs[p + 1 :].sum(axis=0) / p
    logs[p + 1] = logs[:p].sum(axis=0) / p
    return logs[: p + 2].astype(float).T


def _to_unit_size(bins: Bins, columns: FloatArray) -> FloatArray:
    """In each bin, so that a burst of volatility counts for no more than a calm stretch."""
    squares = bins.sums(columns**2) / bins.counts[:, None]
    squares = np.maximum(squares, _LEAST_SIZE**2 / len(bins) * squares.sum(axis=0) + 1e-300)
    return np.asarray(columns * bins.spread(1 / np.sqrt(squares)))


def _products(
    bins: Bins, waves: FloatArray, left: FloatArray, right: FloatArray, pairs: BoolArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    first, second = pairs.nonzero()
    means = bins.products(left, right)[:, first, second] / np.sqrt(bins.counts)[:, None]
    kept, movement, odds = _shortlist(means, waves)
    products = left[:, first[kept]] * right[:, second[kept]]
    return products.clip(-_LARGEST_PRODUCT, _LARGEST_PRODUCT), movement, odds


def _levels(
    bins: Bins, waves: FloatArray, sizes: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    sizes = sizes - sizes.sum(axis=0) / len(sizes)
    means = bins.sums(sizes) / np.sqrt(bins.counts)[:, None]
    spreads = np.sqrt(np.vecdot(sizes.T, sizes.T) / len(sizes)) + 1e-9
    kept, movement, odds = _shortlist(means / spreads, waves)
    return sizes[:, kept] / spreads[kept], movement, odds


def _shortlist(means: FloatArray, waves: FloatArray) -> tuple[IntArray, FloatArray, FloatArray]:
    movement = evidence_of_scores(means.T @ waves).max(axis=1)
    kept = np.argsort(movement)[-_SHORTLIST:]
    return kept, movement[kept], np.full(len(kept), 1 / (len(movement) + 2))


@cache
def _windows(bins: int) -> tuple[IntArray, IntArray, FloatArray]:
    """Starts, stops and log priors. Shifts get a third, and brief episodes most of the rest."""
    starts, stops = 1 + np.array(np.triu_indices(bins, 1))
    shift = stops == bins
    weights = np.where(shift, 0, (stops - starts) ** -1.5)
    return starts, stops, np.log((2 * weights / weights.sum() + shift / shift.sum()) / 3)


def _best_window(
    bins: Bins, means: FloatArray, odds: FloatArray, fixed: FloatArray, waves: FloatArray
) -> tuple[IntArray, FloatArray] | None:
    """The first bin of the likeliest window and the one after it, with each signal's jump there.

    `means` (bin, signal) have unit variance. Columns that are `fixed` have no prior.
    """
    frame, root = np.linalg.qr(np.hstack([fixed, waves])).Q, np.sqrt(bins.counts)
    known, smooth = frame[:, : fixed.shape[1]], frame[:, fixed.shape[1] :]
    scores = means.T @ smooth
    rival = np.logaddexp(
        0, _log_mean(evidence_of_scores(scores)[:, :SMOOTH_PRIORS], 1) + np.log(odds)
    )
    rival *= _SMOOTH_MARGIN

    trends = _TREND_STRENGTHS[:, None] * profiles(smooth.shape[1] + 1)[0]
    kept = trends / (1 + trends)
    background = (kept @ scores.T**2 - np.log1p(trends).sum(axis=1, keepdims=True)) / 2
    left = (np.eye(len(bins)) - known @ known.T - (smooth * kept[:, None]) @ smooth.T) * root
    sums = np.zeros((len(trends), len(bins) + 1, len(bins) + 1 + len(odds)))
    sums[:, 1:, 1:] = np.dstack([left.cumsum(axis=2), left / root @ means])
    sums[:, 1:] = (sums[:, 1:] * root[:, None]).cumsum(axis=1)
    starts, stops, prior = _windows(len(bins))
    own = diagonal(sums)
    information = (own[:, :, None] + own[:, None] - 2 * sums[..., : len(bins) + 1])[
        :, starts, stops
    ]
    running = np.ascontiguousarray(sums[..., len(bins) + 1 :].mT, dtype=np.float32)
    # Less than a few rows' worth is what is left of a window that has been found already.
    z = running.take(stops, axis=2) - running.take(starts, axis=2)
    z /= np.sqrt(np.maximum(information, 4), dtype=np.float32)[:, None]

    offsets = background - rival + np.log(odds / (len(trends) * _JUMP_SCALE * np.sqrt(np.pi / 2)))
    offsets[1:] += np.log(odds) / 2
    live = np.flatnonzero((np.abs(z).max(axis=2) ** 2 / 2 + offsets).max(axis=0) > 0)
    squares = z[:, live] ** 2
    each = squares / 2 - np.log(1 + squares / _JUMP_SCALE**2)
    each += offsets[:, live, None].astype(np.float32)
    each, before = each.max(axis=0), np.append(0, bins.counts.cumsum())
    rows = before[stops] - before[starts]
    prior = np.where(np.minimum(rows, before[-1] - rows) < _LEAST_ROWS, -np.inf, prior)
    evidence = (np.maximum(each, 0) + np.log(1 + np.exp(-np.abs(each)))).sum(axis=0) + prior
    if np.isinf(prior).all() or _log_mean(evidence, 0) - _log_mean(prior, 0) < _LEAST_EVIDENCE:
        return None
    best, pulls = evidence.argmax(), np.zeros(len(odds))
    pulls[live] = z[0, live, best] * np.exp(-np.logaddexp(0, -each[:, best]))
    return np.array([starts[best], stops[best]]), pulls / np.linalg.norm(pulls)


def _log_mean(logs: FloatArray, axis: int) -> FloatArray:
    top = logs.max(axis=axis, keepdims=True)
    return np.asarray(top.squeeze(axis) + np.log(np.exp(logs - top).sum(axis) / logs.shape[axis]))


def _dated(signal: FloatArray, places: FloatArray, start: int, stop: int) -> FloatArray:
    """The edges of a window of rows in which `signal` is high. Each is dated given the other."""
    rows, reach = len(signal), 2 * (stop - start)
    if stop == rows:
        return np.array([_edge(signal, places, 0, rows)[1:], NEVER])
    start, *opening = _edge(signal, places, max(start - reach, 0), stop)
    _, *closing = _edge(-signal, places, start, min(stop + reach, rows))
    return np.array([opening, closing])


def _edge(signal: FloatArray, places: FloatArray, first: int, end: int) -> tuple[int, float, float]:
    """The posterior median of where the signal steps up among some rows: row, place and blur."""
    part, places = signal[first:end] - signal[first:end].mean(), places[first:end]
    before, gaps = np.arange(1, len(part)), np.diff(places)
    rises = np.maximum(-part.cumsum()[:-1], 0) ** 2 * len(part) / (before * (len(part) - before))
    rises[np.minimum(before, len(part) - before) < _LEAST_ROWS / 2] = 0
    weights = np.exp((rises - rises.max()) / 2)
    middles = places[1:] - gaps / 2
    median = int(np.searchsorted(weights.cumsum(), weights.sum() / 2))
    # The rows of all trials at one time stay together.
    open_gaps = np.flatnonzero(gaps > 0)
    median = int(open_gaps[np.abs(open_gaps - median).argmin()])
    deviation = weights @ np.abs(middles - middles[median]) / weights.sum()
    return first + median + 1, middles[median], max(deviation / np.log(4), gaps[median] / 10)
