"""The bootstrap and the permutation test, on random series, beside a cosine t-test."""

import numpy as np
from scipy import stats
from scipy.fft import dct

import resolvent as rv
from benchmarks.calibration._measures import band, by_size
from truths.series import family

TRUTHS = 4000
RESAMPLES = 999


def draw(rng):
    drawn = family.draw(rng)
    classes = {
        "kind": drawn.kind,
        "shocks": f"{drawn.shocks} shocks",
        "rows": by_size(drawn.rows, [150, 600], "rows"),
    }
    return drawn, classes


def cosine_error(values):
    """The mean's standard error from ``0.4 n**(2/3)`` cosines, and its degrees of freedom."""
    count = int(0.4 * len(values) ** (2 / 3))
    return np.sqrt(np.mean(dct(values, norm="ortho")[1 : count + 1] ** 2) / len(values)), count


def measure(drawn, rng):
    copies = [drawn.simulate(rng, drawn.rows) for _ in range(2)]
    options = {"n_resamples": RESAMPLES, "rng": rng}
    means, variances = (
        [rv.stats.bootstrap(one, name, **options) for one in copies]
        for name in ("mean", "variance")
    )
    (error, dof), (other, _) = map(cosine_error, copies)
    gap, arm = (
        copies[0].mean() - copies[1].mean(),
        stats.t.ppf(0.975, 2 * dof) * np.hypot(error, other),
    )
    shift = 3 * np.sqrt(2) * np.std([drawn.simulate(rng, drawn.rows).mean() for _ in range(12)])

    def rejects(by):
        return rv.stats.permutation_test(copies[0] + by, copies[1], **options).pvalue <= 0.05

    return {
        **band("mean", *means, 0.0),
        **band("variance", *variances, 1.0),
        "textbook: covers the mean": abs(copies[0].mean()) <= stats.t.ppf(0.975, dof) * error,
        "size: two samples": rejects(0),
        "power: two samples": rejects(shift),
        "textbook: size": abs(gap) > arm,
        "textbook: power": abs(gap + shift) > arm,
        "share: a failed check": np.mean([not one.checks()["passed"].all() for one in means]),
        "log width: mean": np.mean(
            [np.log((one.upper - one.lower) * drawn.rows**0.5) for one in means]
        ),
    }
