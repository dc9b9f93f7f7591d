"""The likelihood under measurement error when the state is too sharply known for a grid.

The law is then linear across the state's uncertainty, so it is expanded about a pilot filter's
state, which depends on the past alone. A step with slope φ and variance v leaves a Gaussian
residual with a tridiagonal covariance: ``v + (1 + φ²) τ²`` on the diagonal and ``-φ τ²`` beside it.
Its Cholesky factor is the Kalman filter, and the same recurrence run backward gives the score.
"""

import numpy as np
from scipy.linalg.lapack import dpttrf, dtbtrs
from scipy.special import exprel, ndtr

from ...core.types import FloatArray
from ...regression.scoring import stalled
from ..transition.resolution import Plan
from ..transition.short_steps import TablePlaces, table_states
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
        return variances, gains, _recur(gains, self.moves - drift * self.drift_time)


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
        self.size = len(parameters)
        own, error = likelihood.observed.split(parameters)
        coefficients, self.directions = likelihood.curves(own)
        self.filters = [Filter(moves, coefficients, error) for moves in likelihood.pieces]
        self.logs = np.concatenate([part.logs() for part in self.filters])
        self.loglik, self.jumps = float(self.logs.sum()), float(likelihood.observed.jumped.sum())
        if not np.isfinite(coefficients).all():
            self.loglik = -np.inf

    def score(self) -> FloatArray:
        by_drift, by_sigma, by_error = np.sum([part.slopes() for part in self.filters], axis=0)
        by_form = self.directions[:, 0] @ by_drift + self.directions[:, 1] @ by_sigma
        return np.append(by_form, by_error.sum())[: self.size]

    def information(self) -> FloatArray:
        of_drift, of_sigma, shared, of_error = np.sum([f.weights() for f in self.filters], axis=0)
        drift, sigma = self.directions[:, 0], self.directions[:, 1]
        information = np.full((len(drift) + 1,) * 2, of_error.sum())
        information[:-1, :-1] = drift * of_drift @ drift.T + sigma * of_sigma @ sigma.T
        information[-1, :-1] = information[:-1, -1] = sigma @ shared
        return information[: self.size, : self.size]

    def ranks(self) -> FloatArray:
        """The probability of a lower value given the past; NaN where no move is bridged."""
        return np.concatenate([part.ranks() for part in self.filters])


class Filter:
    """The filter of one piece under one law. Derivatives are gathered at the table's states."""

    def __init__(self, moves: Moves, coefficients: FloatArray, error: float) -> None:
        drift, log_sigma = moves.places.read(coefficients[:2])
        self.moves, self.error, sigma = moves, error, np.exp(log_sigma)
        self.variances, self.gains, self.surprises = moves.filter(drift, sigma, error)
        self.noise = sigma**2 * moves.noise_time

    def logs(self) -> FloatArray:
        """The log density of each value given the past; 0 where no move is bridged."""
        squares = self.surprises**2 / self.variances
        return self._placed(-(squares + np.log(2 * np.pi * self.variances)) / 2, 0.0)

    def ranks(self) -> FloatArray:
        return self._placed(ndtr(self.surprises / np.sqrt(self.variances)), np.nan)

    def slopes(self) -> list[FloatArray]:
        """The log-likelihood's derivatives in the drift, in log σ and in the log of the error."""
        moves, gains = self.moves, self.gains
        solved = _recur(gains, self.surprises / self.variances, backward=True)
        inverse = _recur(gains**2, 1 / self.variances, backward=True)  # its diagonal
        on, beside = solved**2 - inverse, solved * np.roll(solved, 1) - gains * inverse
        by_error = (1 + moves.memory**2) * on - 2 * moves.memory * moves.linked * beside
        parts = solved * moves.drift_time, on * self.noise, by_error * self.error**2
        return [moves.places.gather(part) for part in parts]

    def weights(self) -> list[FloatArray]:
        """The information on the drift, on log σ, on it and the error together, and on the error.

        Each curve's change is taken as constant over the filter's memory, in which the state
        moves only by its own small uncertainty.
        """
        moves, gains, variances = self.moves, self.gains, self.variances
        by_error = self.error**2 * (1 + moves.memory * (moves.memory - 2 * gains))
        spreads = _recur(gains**2, 2 * np.stack([self.noise, by_error])) / variances
        log_gains = np.array([[0], [2]]) - np.roll(spreads, 1, axis=1)
        shifts = _recur(gains, log_gains * gains * np.roll(self.surprises, 1))
        products = shifts[:, None] * shifts / variances + spreads[:, None] * spreads / 2
        of_drift = _recur(gains, moves.drift_time) ** 2 / variances
        return [moves.places.gather(part) for part in (of_drift, *products[0], products[1, 1])]

    def _placed(self, values: FloatArray, elsewhere: float) -> FloatArray:
        placed = np.full(self.moves.count, elsewhere)
        placed[self.moves.rows] = values
        return placed


def _recur(factors: FloatArray, inputs: FloatArray, *, backward: bool = False) -> FloatArray:
    """``y[i] = factors[i] y[i - 1] + inputs[i]`` along the last axis, or that map's transpose."""
    bands = np.stack([np.ones(len(factors)), -np.roll(factors, -1)])
    columns = np.atleast_2d(inputs).T
    solved = dtbtrs(bands, columns, uplo="L", trans="T" if backward else "N", diag="U")[0]
    return np.asarray(solved.T.reshape(inputs.shape))
