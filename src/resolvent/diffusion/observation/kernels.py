"""The two filters' loops. Numba compiles them on first use, so a clean record never imports this.

A row is a *reading* U of the state X, plus Gaussian error. Over a short time δ,

    U' = f U + α X + β X' + a Gaussian with variance γ σ² + ρ,

which is X' itself, a mean over a window, a first-order lag, or X' plus red noise:
see `reading_weights`.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
Array = Any

MOST_SUBSTEPS = 12
_MOST_NODES = 600
_SPACING = 1.4  # standard deviations of the integrand: the trapezoid rule then errs by 1e-4
_REACH = 5.5  # standard deviations
_FAINT = math.exp(-(_REACH**2) / 2)
_ROOT_TAU = math.sqrt(2 * math.pi)


def compiled(function: Kernel) -> Kernel:
    """With the machine code kept on disk, if there is anywhere to write it."""
    options = {"fastmath": {"contract", "reassoc", "arcp"}, "error_model": "numpy"}
    try:
        return cast(Kernel, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(Kernel, numba.njit(**options)(function))


@compiled
def reading_weights(
    step: float, window: float, memory: float, white: float, red: float
) -> tuple[float, float, float, float, float]:
    """f, α, β, γ and ρ, for a Brownian bridge across `step`. The arguments are `Reading`'s."""
    if window > 0:
        share = step / window
        return 1.0, share / 2, share / 2, step * share**2 / 12, 0.0
    if memory <= 0:
        return 0.0, 0.0, 1.0, 0.0, 0.0
    kept, ratio = math.exp(-step / memory), memory / step
    if red > 0:
        return kept, -kept, 1.0, 0.0, red**2 * (1 - kept**2)
    mean, lagged = (1 - kept) * ratio, 1 / (1 + white)
    bridge = step * max((1 - kept**2) * ratio / 2 - mean**2, 0.0)
    return kept, lagged * mean - kept, 1 - lagged * mean, lagged**2 * bridge, 0.0


@compiled
def _spread_of_state(averaged: float, memory: float, white: float, red: float) -> float:
    """The variance of X about U that averaging or a lag leaves, over σ²."""
    return averaged / 3 + (red == 0) * memory / 2 / (1 + white) ** 2


@compiled
def _substeps(duration: float, averaged: float, longest: float) -> tuple[int, float, int, float]:
    """The number and the length of the substeps before a row's window, and of those in it."""
    window = averaged * min(duration, 1.0)
    if window > 0.9 * duration or window == 0:
        window = duration
    outside = duration - window
    before = min(math.ceil(outside / longest), MOST_SUBSTEPS)
    within = max(min(math.ceil(window / longest), MOST_SUBSTEPS), 1)
    return before, outside / max(before, 1), within, window / within


@compiled
def _growth(turn: float) -> tuple[float, float]:
    """``exp(turn)`` and ``(exp(turn) - 1) / turn``."""
    factor = math.exp(turn)
    return factor, (factor - 1) / turn if abs(turn) > 1e-4 else 1 + turn / 2 + turn**2 / 6


@compiled
def _read(table: Array, place: float) -> float:
    """Linear interpolation, which goes on straight beyond the ends."""
    cell = int(min(max(place, 0.0), len(table) - 2))
    return float(table[cell] + (place - cell) * (table[cell + 1] - table[cell]))


@compiled
def _locate(table: Array, value: float) -> float:
    """The inverse of `_read`, for a rising table."""
    cell = min(max(int(np.searchsorted(table, value)), 1), len(table) - 1)
    return float(cell + (value - table[cell]) / (table[cell] - table[cell - 1]))


@compiled
def _normal_below(z: float) -> float:
    return math.erfc(-z / math.sqrt(2)) / 2


@compiled
def gaussian_filter(
    values: Array,
    intervals: Array,
    outliers: Array,
    curves: Array,
    lower: float,
    width: float,
    knobs: Array,
    averaged: float,
    white: float,
    red: float,
    longest: float,
    out: Array,
) -> None:
    """Carry the mean and covariance of (X, U), with the drift averaged over three sigma points.

    `curves` are b and σ² at ``lower + width·i``. Each row's `knobs` are its speed, tilt,
    noise factor, error and memory. `outliers` is each row's density as a jump. `out` gets each
    row's log density, its predicted mean and variance, its chance of being no jump, and X's mean
    and variance after it.
    """
    drifts, squares, last = curves[0], curves[1], curves.shape[1] - 1.0
    x = u = xx = xu = uu = 0.0
    for row in range(len(values)):
        speed, tilt, noise = knobs[0, row], knobs[1, row], knobs[2, row] ** 2
        error, memory, value, ordinary = knobs[3, row] ** 2, knobs[4, row], values[row], 0.0
        out[0, row], out[1, row], out[2, row] = 0.0, 0.0, 1.0
        square = noise * _read(squares, min(max((value - lower) / width, 0.0), last))
        fresh = error + red**2 + square * _spread_of_state(averaged, memory, white, red)
        if math.isfinite(intervals[row]):
            before, outer, within, inner = _substeps(intervals[row], averaged, longest)
            f, a, b, g, r = reading_weights(
                inner, inner * within * (averaged > 0), memory, white, red
            )
            for part in range(before + within):
                x = min(max(x, lower - last * width / 4), lower + 1.25 * last * width)
                step, place = outer if part < before else inner, (x - lower) / width
                square = noise * _read(squares, min(max(place, 0.0), last))
                arm = max(math.sqrt(3 * (xx + square * step / 2)) / width, 0.5)
                left, right = _read(drifts, place - arm), _read(drifts, place + arm)
                turn = min(speed * (right - left) / (2 * arm * width) * step, 0.5)
                factor, growth = _growth(turn)
                pull = speed * (left + 4 * _read(drifts, place) + right) / 6 + tilt
                moved = x + pull * step * growth
                kick = square * step * growth * (factor + 1) / 2
                if averaged > 0 and part == before:
                    u = xu = uu = 0.0
                load = a + b * factor
                u = f * u + a * x + b * moved
                uu = f * f * uu + 2 * f * load * xu + load**2 * xx + b * b * kick + g * square + r
                xu = factor * (f * xu + load * xx) + b * kick
                x, xx = moved, factor**2 * xx + kick
            miss, total = value - u, uu + error
            density = math.exp(-(miss**2) / total / 2) / math.sqrt(total) / _ROOT_TAU
            ordinary = density / (density + outliers[row])
            out[0, row] = math.log(density + outliers[row])
            out[1, row], out[2, row] = u, total
            x, u = x + xu / total * miss, u + uu / total * miss
            xx, xu, uu = xx - xu**2 / total, xu * error / total, uu * error / total
        if ordinary > 0:  # the mixture with a fresh start is collapsed to its moments
            both, apart, off = ordinary * (1 - ordinary), x - value, u - value
            xx = max(ordinary * xx + (1 - ordinary) * fresh + both * apart**2, 0.0)
            xu = ordinary * xu + (1 - ordinary) * error + both * apart * off
            uu = ordinary * uu + (1 - ordinary) * error + both * off**2
            x, u = value + ordinary * apart, value + ordinary * off
        else:
            x, u, xx, xu, uu = value, value, fresh, error, error
        out[3, row], out[4, row], out[5, row] = ordinary, x, xx


@compiled
def _emission(low: float, high: float, spread: float) -> tuple[float, float, float, float, float]:
    """The density of a row that lies `low` to `high` above a Gaussian's mean, and that density's
    first four derivatives in the mean, over itself."""
    a, b = low / spread, high / spread
    if low == high:
        density = math.exp(-a * a / 2) / spread / _ROOT_TAU
        first, second, third, fourth = a, a * a - 1, a * (a * a - 3), a * a * (a * a - 6) + 3
    else:
        mass = _normal_below(-a) - _normal_below(-b)
        if a + b < 0:
            mass = _normal_below(b) - _normal_below(a)
        scale = _ROOT_TAU * max(mass, 1e-300)
        p, q = math.exp(-a * a / 2) / scale, math.exp(-b * b / 2) / scale
        density, first, second = mass / (high - low), p - q, a * p - b * q
        third = (a * a - 1) * p - (b * b - 1) * q
        fourth = a * (a * a - 3) * p - b * (b * b - 3) * q
    return density, first / spread, second / spread**2, third / spread**3, fourth / spread**4


@compiled
def _add_to_reading(node: Array, lanes: int, own_lanes: Array, terms: Array) -> None:
    """``U ← f U + shift + noise`` on one node's moments. `terms` holds f, the shift and the noise's
    variance, and then their derivatives in the log memory and in the log of `white` or of `red`."""
    f, shift, square = terms[0, 0], terms[0, 1], terms[0, 1] ** 2 + terms[0, 2]
    mass, first, second = node[0], node[lanes], node[2 * lanes]
    masses, firsts, seconds = node[:lanes], node[lanes : 2 * lanes], node[2 * lanes :]
    for at in range(lanes):
        seconds[at] = f * f * seconds[at] + 2 * f * shift * firsts[at] + square * masses[at]
        firsts[at] = f * firsts[at] + shift * masses[at]
    for at in range(1, 3):
        lane = own_lanes[at]
        if lane:
            d_f, d_shift = terms[at, 0], terms[at, 1]
            firsts[lane] += d_f * first + d_shift * mass
            seconds[lane] += 2 * f * d_f * second + 2 * (d_f * shift + f * d_shift) * first
            seconds[lane] += (2 * shift * d_shift + terms[at, 2]) * mass


@compiled
def _step_law(tables: Array, place: float, step: float, law: Array) -> None:
    """The mean move and the log spread of a substep, in every lane, by local linearisation."""
    cell = min(int(place), len(tables) - 2)
    here, there, share = tables[cell], tables[cell + 1], place - cell
    pull = here[0, 0] + share * (there[0, 0] - here[0, 0])
    pull += step * (here[2, 0] + share * (there[2, 0] - here[2, 0]))
    turn = step * (here[1, 0] + share * (there[1, 0] - here[1, 0]))
    free, turn = step * (turn < 1), min(turn, 1.0)
    factor, growth = _growth(turn)
    bend = (factor - growth) / turn if abs(turn) > 1e-4 else 0.5
    by_pull, by_turn = step * growth, step * pull * bend * free
    widening = (bend / growth + factor / (factor + 1)) / 2 * free
    for at in range(law.shape[1]):
        slope = here[1, at] + share * (there[1, at] - here[1, at])
        force = here[0, at] + share * (there[0, at] - here[0, at])
        force += step * (here[2, at] + share * (there[2, at] - here[2, at]))
        law[0, at] = by_pull * force + by_turn * slope
        law[1, at] = here[3, at] + share * (there[3, at] - here[3, at]) + widening * slope
    noise = here[3, 0] + share * (there[3, 0] - here[3, 0])
    law[0, 0] = by_pull * pull
    law[1, 0] = math.exp(noise) * math.sqrt(step * growth * (factor + 1) / 2)


@compiled
def _scatter(
    held: Array, law: Array, node: int, first: int, count: int, total: int, work: Array, out: Array
) -> None:
    """Add one node's Gaussian step to `count` nodes from `first`. The lattice has `total` nodes
    between two mirrors, and is the unit of `law`."""
    lanes, size, spread = law.shape[2], held.shape[1], law[node, 1, 0]
    centre, gap = law[node, 0, 0], 1 / spread
    for start in range(0, size, lanes):
        value = held[node, start]
        for at in range(lanes):
            work[2, start + at] = value * law[node, 1, at]
            work[1, start + at] = value * gap * law[node, 0, at]
            work[0, start + at] = held[node, start + at] - value * law[node, 1, at]
        work[0, start], work[1, start], work[2, start] = value, 0.0, 0.0
    arm, fading = spread * _reach(held[node, 0]), math.exp(-gap * gap)
    for image in range(3):
        mean = centre if image == 0 else -centre if image == 1 else 2 * total - centre
        lowest = max(math.ceil(mean - arm - 0.5), first)
        highest = min(math.floor(mean + arm - 0.5), first + count - 1)
        if lowest > highest:
            continue
        z, sign = (lowest + 0.5 - mean) * gap, 1 if image == 0 else -1
        weight, ratio = math.exp(-z * z / 2) * gap / _ROOT_TAU, math.exp(-gap * (z + gap / 2))
        for target in range(lowest - first, highest - first + 1):
            odd, even = weight * z * sign, weight * z * z
            for at in range(size):
                out[target, at] += weight * work[0, at] + odd * work[1, at] + even * work[2, at]
            z, weight, ratio = z + gap, weight * ratio, ratio * fading


@compiled
def _reach(mass: float) -> float:
    """In standard deviations, how far a step from a node of this mass is followed."""
    return math.sqrt(max(_REACH**2 + 2 * math.log(mass + 1e-300), 1.0))


@compiled
def _observe(
    node: Array, lanes: int, x: float, low: float, high: float, error: float, lane: int
) -> None:
    """Weigh one node by a row, and condition its reading on that row."""
    mass, blurred = node[0], len(node) > lanes
    if not mass > 1e-200:
        node[:] = 0.0
        return
    mean = node[lanes] / mass if blurred else x
    variance = max(node[2 * lanes] / mass - mean**2, 0.0) if blurred else 0.0
    density, h1, h2, h3, h4 = _emission(low - mean, high - mean, math.sqrt(variance + error**2))
    if not blurred:
        node *= density
        if lane:
            node[lane] += mass * density * h2 * error**2
        return
    bend, skew = h2 - h1 * h1, h3 - h1 * h2
    after, left = mean + variance * h1, variance + variance**2 * bend
    node[0] = mass * density
    node[lanes], node[2 * lanes] = node[0] * after, node[0] * (left + after**2)
    for at in range(1, lanes):
        d_mass = node[at] / mass
        d_mean = node[lanes + at] / mass - mean * d_mass
        d_own = node[2 * lanes + at] / mass - (variance + mean**2) * d_mass - 2 * mean * d_mean
        d_half = d_own / 2 + error**2 * (at == lane)
        d_mass += h1 * d_mean + h2 * d_half
        d_h1 = bend * d_mean + skew * d_half
        d_bend = skew * d_mean + (h4 - h2 * h2) * d_half - 2 * h1 * d_h1
        d_after = d_mean + d_own * h1 + variance * d_h1
        d_left = d_own * (1 + 2 * variance * bend) + variance**2 * d_bend
        node[at] = node[0] * d_mass
        node[lanes + at] = node[lanes] * d_mass + node[0] * d_after
        node[2 * lanes + at] = node[2 * lanes] * d_mass + node[0] * (d_left + 2 * after * d_after)


@compiled
def grid_filter(
    rows: Array,
    restarts: Array,
    tracking: bool,
    tables: Array,
    states: Array,
    length: float,
    reading: Array,
    own_lanes: Array,
    longest: float,
    scores: Array,
    out: Array,
) -> None:
    """Carry X's masses on a lattice, and at each node the first two moments of U.

    The lattice is even in ``v = ∫dx/σ₀`` for a reference σ₀, and only nodes with mass are held.
    Every number has *lanes*: its value, and then its derivative in each parameter.

    Args:
        rows: Each row's interval, lowest and highest value, density as a jump, a value at which to
            rank it, and in v its place, the width that its reading leaves, and its error.
        restarts: The rows taken for jumps, after which X is known only from the row. They are
            found if `tracking`, and otherwise kept, so that the likelihood is smooth.
        tables: (v, 4, lanes): v's drift, its slope, a quarter of its curvature, and its log noise.
        states: x and dx/dv at the same even steps of v, from 0 to `length`.
        reading: The share averaged, and `Reading`'s error, memory, white and red.
        own_lanes: Those of the logs of the error, the memory, and white or red; 0 if there is none.
        out: Gets each row's log density, its rank, its chance of being no jump, and X's mean and
            variance after it.
    """
    averaged, error, memory, white, red = reading
    lanes, blurred = tables.shape[2], averaged > 0 or memory > 0
    size, cells = lanes * (3 if blurred else 1), (len(tables) - 1) / length
    held, ahead = np.zeros((_MOST_NODES, size)), np.zeros((_MOST_NODES, size))
    laws, work = np.zeros((_MOST_NODES, 2, lanes)), np.zeros((3, size))
    terms, sums, xs, stretches = np.zeros((3, 3)), np.zeros(lanes), states[0], states[1]
    first, count, spacing, weights = 0, 0, 1.0, np.zeros((3, 5))
    for row in range(len(rows)):
        interval, low, high, outlier, probe, place, blur, doubt = rows[row]
        following, ordinary = 1.0, 0.0
        if row + 1 < len(rows) and math.isfinite(rows[row + 1, 0]):
            before, outer, within, inner = _substeps(rows[row + 1, 0], averaged, longest)
            following = outer if before else inner
        finest = min(blur, 1.0) / 10
        out[0, row], out[1, row] = 0.0, np.nan
        if math.isfinite(interval):
            before, outer, within, inner = _substeps(interval, averaged, longest)
            window, rank = inner * within * (averaged > 0), 0.0
            for at in range(3 if memory > 0 else 1):  # the weights, and their two derivatives
                by = 1 + 1e-6 * (at == 2)
                nudged = memory * (1 + 1e-6 * (at == 1)), white * by, red * by
                for which, weight in enumerate(reading_weights(inner, window, *nudged)):
                    weights[at, which] = (weight - weights[0, which]) * 1e6 if at else weight
            b = weights[0, 2]
            for part in range(before + within):
                step, final = outer if part < before else inner, part == before + within - 1
                precision = 1 / step + (1 / following + blur**-2 if final else 1 / inner)
                total = math.ceil(length / max(_SPACING / math.sqrt(precision), finest))
                width, lowest, highest = length / total, np.inf, -np.inf
                least, most = np.inf, -np.inf
                for node in range(count):
                    v, law = (first + node + 0.5) * spacing, laws[node]
                    _step_law(tables, v * cells, step, law)
                    centre, spread = min(max(v + law[0, 0], 0.0), length), law[1, 0]
                    own, x = held[node], _read(xs, v * cells)
                    noise = (
                        _read(stretches, v * cells) * math.exp(tables[int(v * cells), 3, 0])
                    ) ** 2
                    if blurred and part >= before:
                        for at in range(3):
                            terms[at, 0] = weights[at, 0] * (window == 0 or part > before)
                            terms[at, 1] = weights[at, 1] * x
                            terms[at, 2] = weights[at, 3] * noise + weights[at, 4]
                        _add_to_reading(own, lanes, own_lanes, terms)
                        for at in range(1, lanes):
                            own[2 * lanes + at] += (
                                2 * weights[0, 3] * noise * own[0] * tables[int(v * cells), 3, at]
                            )
                    if final and own[0] > 0:  # where this node must land for its reading to fit
                        mean = own[lanes] / own[0] if blurred else 0.0
                        rest = max(own[2 * lanes] / own[0] - mean**2, 0.0) if blurred else 0.0
                        rest = math.sqrt(rest + error**2)
                        least = min(least, (low - mean - _reach(own[0]) * rest) / b)
                        most = max(most, (high - mean + _reach(own[0]) * rest) / b)
                        if tracking:
                            miss = _locate(xs, (probe - mean) / b) / cells - centre
                            rest /= b * _read(stretches, centre * cells)
                            rank += own[0] * _normal_below(miss / math.hypot(spread, rest))
                    if spread < 0.6 * max(width, finest):  # the lattice cannot hold a narrower step
                        spread = 0.6 * max(width, finest)
                        law[1] = 0.0
                    law[0] /= width
                    law[0, 0], law[1, 0] = centre / width, spread / width
                    arm = spread * _reach(own[0])
                    lowest, highest = min(lowest, centre - arm), max(highest, centre + arm)
                if final:
                    lowest = max(lowest, _locate(xs, least) / cells)
                    highest = min(highest, _locate(xs, most) / cells)
                if not lowest < highest:
                    count = 0
                    break
                start = max(int(lowest / width), 0)
                reached = max(min(min(int(highest / width) + 1, total) - start, _MOST_NODES), 0)
                ahead[:reached] = 0.0
                for node in range(count):
                    _scatter(held, laws, node, start, reached, total, work, ahead)
                held, ahead, first, count, spacing = ahead, held, start, reached, width
                for node in range(count if blurred and part >= before else 0):
                    x = _read(xs, (first + node + 0.5) * spacing * cells)
                    for at in range(3):
                        terms[at, 0], terms[at, 1], terms[at, 2] = at == 0, weights[at, 2] * x, 0.0
                    _add_to_reading(held[node], lanes, own_lanes, terms)
            sums[:] = 0.0
            for node in range(count):
                x = _read(xs, (first + node + 0.5) * spacing * cells)
                _observe(held[node], lanes, x, low, high, error, own_lanes[0])
                for at in range(lanes):
                    sums[at] += held[node, at]
            ordinary = sums[0] / (sums[0] + outlier)
            out[0, row], out[1, row] = math.log(sums[0] + outlier), rank
            for at in range(1, lanes):
                scores[row, at - 1] = sums[at] / (sums[0] + outlier)
            if tracking:
                restarts[row] = ordinary < 0.5
        if ordinary > 1e-100 and not restarts[row]:
            first, count = _normalise(held, first, count, sums)
        else:
            spread = math.sqrt(doubt**2 + _spread_of_state(averaged, memory, white, red))
            total = math.ceil(
                length / max(_SPACING / math.sqrt(1 / following + spread**-2), finest)
            )
            spacing = length / total
            first = min(max(int((place - 4 * spread) / spacing), 0), total - 1)
            count = min(int(8 * spread / spacing) + 2, total - first, _MOST_NODES)
            held[:count] = 0.0
            z = ((first + np.arange(count) + 0.5) * spacing - place) / spread
            masses = np.exp(-z * z / 2) + 1e-100
            for node in range(count):
                held[node, 0] = masses[node] / masses.sum()
                if blurred:
                    held[node, lanes] = held[node, 0] * probe
                    held[node, 2 * lanes] = held[node, 0] * (probe**2 + error**2)
        mean = square = 0.0
        for node in range(count if tracking else 0):
            x = _read(xs, (first + node + 0.5) * spacing * cells)
            mean, square = mean + held[node, 0] * x, square + held[node, 0] * x * x
        out[2, row], out[3, row], out[4, row] = ordinary, mean, square - mean**2


@compiled
def _normalise(held: Array, first: int, count: int, sums: Array) -> tuple[int, int]:
    """Divide by the row's density, in every lane, and drop the faint nodes at both ends."""
    lanes, skipped, evidence = len(sums), 0, sums[0]
    while held[skipped, 0] < _FAINT * evidence:
        skipped += 1
    while held[count - 1, 0] < _FAINT * evidence:
        count -= 1
    for node in range(count - skipped):
        old, new = held[node + skipped], held[node]
        for start in range(0, len(old), lanes):
            value = old[start] / evidence
            for at in range(lanes):
                slope = (old[start + at] - value * sums[at]) / evidence
                # A fading derivative would end as a subnormal number, which is very slow.
                new[start + at] = slope if abs(slope) > 1e-30 else 0.0
            new[start] = value
    return first + skipped, count - skipped
