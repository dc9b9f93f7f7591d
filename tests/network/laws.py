"""Known models, and plain dense twins of what the package computes in banded form."""

import numpy as np

import resolvent as rv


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
