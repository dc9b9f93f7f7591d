"""Known models, and plain dense twins of what the package computes in banded form."""

from dataclasses import replace
from functools import cache

import numpy as np

import resolvent as rv
from resolvent.core.estimate import PARTS


def moving_coefficients(u):
    first = [[0.5, 0, 0], [0.45 * np.sin(2 * np.pi * u + 0.3), 0.4, 0], [0, 0.3, 0.3]]
    return np.array([first, np.diag([-0.2, -0.2, 0])])


def moving_noise(u):
    return (1 + u) * np.array([[1, 0.3, 0], [0.3, 1, 0], [0, 0, 2]])


def chain():
    """0 drives 1 with a weight that moves, and 1 drives 2. Series 0 and 2 have no link."""
    return rv.TVVAR(moving_coefficients, moving_noise)


def moving_average():
    return rv.network.TVVMA(
        lambda u: [np.linalg.cholesky(moving_noise(u)), *(0.8 * moving_coefficients(u))]
    )


def random_var(rng, p, lags):
    """A stable model with every coefficient and the noise on the move."""
    start, end = rng.normal(size=(2, lags, p, p))
    start, end = (0.8 * one / np.linalg.norm(one, 2, axis=(1, 2)).sum() for one in (start, end))
    root = rng.normal(size=(p, p))
    return rv.TVVAR(
        lambda u: start + u * (end - start), lambda u: root @ root.T + (1 + u) * np.eye(p)
    )


def dense_covariance(model, n, warm_up=150):
    """Write every row as a sum of shocks, from long before row 0."""
    p, total = model.series, warm_up + n
    weights = np.zeros((total, p, total * p))
    for t in range(total):
        u = max(t - warm_up, 0) / n
        weights[t, :, t * p : (t + 1) * p] = np.linalg.cholesky(model.noise(u))
        for lag, phi in enumerate(model.coefficients(u)[:t], start=1):
            weights[t] += phi @ weights[t - lag]
    kept = weights[warm_up:].reshape(n * p, -1)
    return kept @ kept.T


def schur(matrix, kept):
    """The covariance of the entries `kept`, given the others."""
    rest = np.setdiff1d(np.arange(len(matrix)), kept)
    cross = matrix[np.ix_(kept, rest)]
    return matrix[np.ix_(kept, kept)] - cross @ np.linalg.solve(matrix[np.ix_(rest, rest)], cross.T)


def dense_ring(p):
    """Persistent series with correlated noise; each drives the next, by a weight that grows."""
    ring = np.roll(np.eye(p), 1, axis=0)
    noise = 0.6 * np.eye(p) + 0.4
    return rv.TVVAR(lambda u: 0.6 * np.eye(p) + (0.1 + 0.15 * u) * ring, noise)


def heavy_tailed(model, n, rng):
    return model.drive(rng.standard_t(5, size=(n, model.series)) * np.sqrt(3 / 5))


def responses(model, u, horizon):
    """Generalised impulse responses (horizon, target, source), by powers of the companion."""
    phi, noise, p = model.coefficients(u), model.noise(u), model.series
    companion = np.vstack([np.hstack(phi), np.eye(p * (len(phi) - 1), p * len(phi))])
    powers = [np.linalg.matrix_power(companion, h)[:p, :p] for h in range(horizon + 1)]
    return np.array(powers) @ noise / np.sqrt(noise.diagonal())


def variance_table(model, u, horizon=10):
    energy = (responses(model, u, horizon - 1) ** 2).sum(axis=0)
    return 100 * energy / energy.sum(axis=1, keepdims=True)


def directed_coherence(model, u, frequencies):
    waves = np.exp(-2j * np.pi * np.outer(frequencies, np.arange(1, model.lags + 1)))
    gain = np.abs(np.eye(model.series) - np.tensordot(waves, model.coefficients(u), 1)) ** 2
    gain /= model.noise(u).diagonal()[:, None]
    return gain / gain.sum(axis=1, keepdims=True)


def covered(estimate, truth, where=True):
    """The share of the points `where` that the band holds; if simultaneous, of the curves."""
    slack = 1e-12
    inside = np.asarray((estimate.lower - slack <= truth) & (truth <= estimate.upper + slack))
    where = np.broadcast_to(where, inside.shape)
    if estimate.simultaneous:
        names = list(estimate.axes)
        along = tuple(
            i for i, name in enumerate(names) if name not in ("target", "source", "series")
        )
        inside, where = np.all(inside | ~where, axis=along), where.any(axis=along)
    return float(np.mean(inside[where]))


FREQUENCIES = np.array([0.0, 0.05, 0.15, 0.3, 0.45])


@cache
def true_answers(model, times):
    u, f = np.array(times), FREQUENCIES
    return {
        "noise": model.noise(u),
        "autocovariance": model.autocovariance(u, 2),
        "inverse": model.inverse_autocovariance(u, 1),
        "partial": model.partial_covariance(0, 1, u, 2),
        "spectrum": model.spectrum(u, f),
        "coherence": model.coherence(u, f),
        "coherency": model.partial_coherency(u, f),
        "directed": np.array([directed_coherence(model, time, f) for time in u]),
        "responses": np.array([responses(model, time, 4) for time in u]),
        "table": np.array([variance_table(model, time) for time in u]),
    }


def answers_and_truths(fit, model, rows, n, **band):
    """For each answer, the arguments of `covered`: its estimate, its truth and where to look."""
    true, f = true_answers(model, tuple(rows / n)), FREQUENCIES
    pairs, inside = ~np.eye(model.series, dtype=bool), (f > 0)[:, None, None]

    def part(estimate, take):
        return replace(estimate, **{key: take(getattr(estimate, key)) for key in PARTS})

    spectrum, true_spectrum = fit.spectrum(rows, f, **band), true["spectrum"]
    partial, true_partial = fit.partial_coherence(rows, f, **band), np.abs(true["coherency"]) ** 2
    linked = pairs & (true_partial > 1e-12)
    phase = fit.partial_phase(rows, f, **band)
    turn = np.angle(true["coherency"] * np.exp(-1j * phase.value))
    spill, table = fit.connectedness(at=rows, **band), true["table"]
    received, given = (table * pairs).sum(axis=2), (table * pairs).sum(axis=1)
    total, change = received.mean(axis=1), fit.connectedness(at=rows[1:], since=rows[0], **band)
    unlinked = {"partial coherence at zero": (partial, 0, pairs & ~linked)}
    return {
        "noise": (fit.noise(rows, **band), true["noise"]),
        "autocovariance": (fit.autocovariance(rows, 2, **band), true["autocovariance"]),
        "inverse autocovariance": (fit.inverse_autocovariance(rows, 1, **band), true["inverse"]),
        "partial covariance": (fit.partial_covariance(0, 1, rows, 2, **band), true["partial"]),
        "power": (fit.power(rows, f, **band), np.einsum("...ii->...i", true_spectrum.real)),
        "cross-spectrum, real": (part(spectrum, np.real), true_spectrum.real, pairs),
        "cross-spectrum, imaginary": (part(spectrum, np.imag), true_spectrum.imag, pairs & inside),
        "coherence": (fit.coherence(rows, f, **band), true["coherence"], pairs),
        "partial coherence": (partial, true_partial, linked),
        **(unlinked if (pairs & ~linked).any() else {}),
        "partial phase": (phase, phase.value + turn, linked & inside),
        "partial directed coherence": (
            fit.partial_directed_coherence(rows, f, **band),
            true["directed"],
        ),
        "impulse response": (fit.impulse_response(4, rows, **band), true["responses"]),
        "connectedness table": (spill.table, table),
        "connectedness from others": (spill.from_others, received),
        "connectedness to others": (spill.to_others, given),
        "connectedness net": (spill.net, given - received),
        "connectedness total": (spill.total, total),
        "connectedness total, change": (change.total, total[1:] - total[0]),
    }
