"""The likelihood under measurement error when the state is too sharply known for a grid.

The law is then linear across the state's uncertainty, so it is expanded about a pilot filter's
state, which depends on the past alone. A step with slope φ and variance v leaves a Gaussian
residual with a tridiagonal covariance: ``v + (1 + φ²) τ²`` on the diagonal and ``-φ τ²`` beside it.
Its Cholesky factor is the Kalman filter, and every derivative obeys a first-order recurrence.
"""

from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpttrf, dtbtrs
from scipy.special import exprel, ndtr

from ...core.types import FloatArray
from ..estimation.scoring import stalled
from ..numerics.resolution import Plan
from ..numerics.short_steps import TablePlaces, table_states
from .forms import Form
from .observations import Observations

_LONGEST = 0.5  # relaxation times; a longer gap is not bridged


class Moves:
    """The moves of one piece that are bridged, linearised about the pilot filter's states."""

    def __init__(self, piece: Observations, plan: Plan, x: FloatArray, error: float) -> None:
        self.count = len(piece.values)
        bridged = (piece.intervals <= max(_LONGEST / plan.rate, 3.5)) & ~piece.jumped
        if not bridged.any():
            raise stalled()
        self.rows = np.flatnonzero(bridged)
        self.linked = np.append(False, np.diff(self.rows) == 1)
        starts, t = piece.values[self.rows - 1], piece.intervals[self.rows]
        drift = np.asarray(plan.drift(x))
        curves, states = np.stack([drift, np.gradient(drift, x), plan.sigma_at(x)]), starts
        for _ in range(2):
            self.places = TablePlaces.of(x, states)
            pull, slope, sigma = self.places.read(curves)
            turn = np.clip(slope * t, -3, 1)
            self.memory = np.exp(turn)
            self.drift_time, self.noise_time = t * exprel(turn), t * exprel(2 * turn)
            self.moves = piece.values[self.rows] - states - self.memory * (starts - states)
            _, gains, surprises = self.filter(pull, sigma, error)
            states = starts - gains / self.memory * np.roll(surprises, 1)

    def filter(self, drift: FloatArray, sigma: FloatArray, error: float) -> tuple[FloatArray, ...]:
        """Each surprise's variance, the share of the one before that it undoes, and itself."""
        diagonal = sigma**2 * self.noise_time + (1 + self.memory**2) * error**2
        beside = -(error**2) * self.memory * self.linked
        variances, below, _ = dpttrf(np.append(1, diagonal), beside)
        variances, gains = variances[1:], -below
        return variances, gains, _recur(gains, (self.moves - drift * self.drift_time)[None])[0]


class KalmanLikelihood:
    """The likelihood as a function of the parameters, with a pilot for `plan` and `error`."""

    def __init__(self, form: Form, observed: Observations, plan: Plan, error: float) -> None:
        x = table_states(plan)
        self.observed, self.curves = observed, form(x)
        self.pieces = [Moves(piece, plan, x, error) for piece in observed.pieces()]

    def __call__(self, parameters: FloatArray) -> "KalmanEvaluation":
        return KalmanEvaluation(self, parameters)


class KalmanEvaluation:
    """That likelihood at one parameter vector."""

    def __init__(self, likelihood: KalmanLikelihood, parameters: FloatArray) -> None:
        self.pieces, self.size = likelihood.pieces, len(parameters)
        own, self.error = likelihood.observed.split(parameters)
        self.coefficients, self.directions = likelihood.curves(own)
        variances, surprises = self._surprises()
        self.logs = np.where(
            np.isnan(surprises), 0, -(surprises**2 / variances + np.log(2 * np.pi * variances)) / 2
        )
        self.loglik, self.jumps = float(self.logs.sum()), float(likelihood.observed.jumped.sum())
        if not np.isfinite(self.coefficients).all():
            self.loglik = -np.inf

    def score(self) -> FloatArray:
        return self._derivatives[0]

    def information(self) -> FloatArray:
        return self._derivatives[1]

    def ranks(self) -> FloatArray:
        """The probability of a lower value given the past; NaN where no move is bridged."""
        variances, surprises = self._surprises()
        return np.asarray(ndtr(surprises / np.sqrt(variances)))

    def _surprises(self) -> FloatArray:
        parts = [np.full((2, moves.count), np.nan) for moves in self.pieces]
        for part, moves in zip(parts, self.pieces, strict=True):
            drift, log_sigma = moves.places.read(self.coefficients[:2])
            part[:, moves.rows] = moves.filter(drift, np.exp(log_sigma), self.error)[::2]
        return np.hstack(parts)

    @cached_property
    def _derivatives(self) -> tuple[FloatArray, FloatArray]:
        score, information = np.zeros(self.size), np.zeros((self.size, self.size))
        for moves in self.pieces:
            drift, log_sigma = moves.places.read(self.coefficients[:2])
            variances, gains, surprises = moves.filter(drift, np.exp(log_sigma), self.error)
            d_moves, d_own = np.zeros((2, len(self.directions) + 1, len(gains)))
            d_moves[:-1] = -moves.places.read(self.directions[:, 0]) * moves.drift_time
            d_own[:-1] = moves.places.read(self.directions[:, 1])
            d_own *= 2 * np.exp(2 * log_sigma) * moves.noise_time
            d_own[-1] = 2 * self.error**2 * (1 + moves.memory * (moves.memory - 2 * gains))
            d_variances = _recur(gains**2, d_own) / variances
            d_log_gains = -np.roll(d_variances, 1, axis=1)
            d_log_gains[-1] += 2
            d_surprises = _recur(gains, d_moves + d_log_gains * (gains * np.roll(surprises, 1)))
            d_surprises, d_variances = d_surprises[: self.size], d_variances[: self.size]
            score += d_variances @ (surprises**2 / variances - 1) / 2
            score -= d_surprises @ (surprises / variances)
            information += d_surprises / variances @ d_surprises.T + d_variances @ d_variances.T / 2
        return score, information


def _recur(factors: FloatArray, inputs: FloatArray) -> FloatArray:
    """``y[i] = factors[i] y[i - 1] + inputs[i]`` along each row of `inputs`."""
    bands = np.stack([np.ones(len(factors)), -np.roll(factors, -1)])
    return np.asarray(dtbtrs(bands, inputs.T, uplo="L", diag="U")[0].T)
