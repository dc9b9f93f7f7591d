"""Some forty fits, each with a few answers. `python -m tests.net.cases [SLICE]` pins them anew.

A pin is no truth. It shows that a change which should move nothing did not, and how far one that
should move something did. Judge a move by `make calibrate` before you pin it.
"""

import json
import sys
from pathlib import Path

import numpy as np

import resolvent as rv
from truths.curves import records as curves
from truths.diffusion import records as diffusions
from truths.network import records as networks
from truths.series import laws as series

FOLDER = Path(__file__).parent
_KEPT = 8  # entries of each answer


def rng(seed=0):
    return np.random.default_rng(seed)


def diffusion(values, dt, **options):
    fit = rv.fit_diffusion(values, dt, **options)
    x = np.nanquantile(values, [0.1, 0.3, 0.5, 0.7, 0.9])
    whole = fit.drift(x, simultaneous=True)
    return fit.drift(x), whole, fit.sigma(x), fit.timescales(), fit.stationary_density(x)


def ou(n=1000, dt=0.3):
    return diffusions.ou_path(n, dt)


def well(n, dt):
    return diffusions.well_paths(n, dt, 1)[0]


def curve(values, **options):
    fit = rv.fit_curves(values, **options)
    return fit.forecast(2), fit.forecast(simultaneous=True), fit.peak(), fit.expected()


def smooth(count, kind="smooth", **noise):
    return curves.truth(kind).simulate(count, 0, **noise)[0]


def network(truth, rows, **options):
    fit = rv.fit_network(truth.simulate(rows, 0), **options)
    at = [rows // 3, rows - 1]
    return fit.coefficients(at), fit.noise(at), fit.forecast(2), fit.connectedness(10, at).total


def interval(law, statistic, rows=400, **options):
    return (rv.stats.bootstrap(law(rng(), rows), statistic, n_resamples=999, rng=0, **options),)


def ridge(law):
    x = np.linspace(0, 6, 300)
    fit = rv.stats.kernel_ridge(x, np.sin(x) + 0.3 * law(rng(), 300))
    return fit.predict(x[::50]), fit.predict(x[::50], simultaneous=True)


EPISODE = networks.Truth(
    2, networks.own(0.3, 0.3) | {(1, 1, 0): networks.episode(0, 0.7, 0.3, 0.45)}
)
CASES = {
    "diffusion": {
        "OU": lambda: diffusion(ou(), 0.3),
        "OU, short": lambda: diffusion(ou(150), 0.3),
        "OU, long steps": lambda: diffusion(ou(2000, 1.2), 1.2),
        "OU, gaps": lambda: diffusion(np.where(rng().random(1000) < 0.2, np.nan, ou()), 0.3),
        "OU, error": lambda: diffusion(ou(2000, 0.1) + rng(1).normal(0, 0.3, 2000), 0.1),
        "OU, rounded": lambda: diffusion(np.round(ou() * 5) / 5, 0.3),
        "OU, as a family": lambda: diffusion(ou(), 0.3, family="ou"),
        "double well": lambda: diffusion(well(3000, 0.4), 0.4),
        "double well, sigma known": lambda: diffusion(well(3000, 0.4), 0.4, sigma=0.7),
        "double well, spectral": lambda: diffusion(well(3000, 0.4), 0.4, method="spectral", rng=0),
        "CIR": lambda: diffusion(diffusions.cir_path(1500, 0.2, 1, 1, 0.6), 0.2),
    },
    "curves": {
        "smooth": lambda: curve(smooth(200)),
        "short": lambda: curve(smooth(25)),
        "local": lambda: curve(smooth(150, "local")),
        "heavy tails": lambda: curve(smooth(150, tails=4)),
        "rain": lambda: curve(curves.rain(150, rng())),
        "sunshine": lambda: curve(curves.sunshine(150, rng())),
        "cutoff": lambda: curve(smooth(200), method="cutoff"),
        "tikhonov": lambda: curve(smooth(200), method="tikhonov"),
        "load": lambda: curve(curves.load(120, 0).iloc[:, 0]),
        "sea": lambda: curve(rv.datasets.sea_temperatures()),
    },
    "network": {
        "open case": lambda: network(networks.OPEN_CASE, 1000),
        "changing noise": lambda: network(networks.SIX_SERIES, 800),
        "no link": lambda: network(networks.unlinked(3), 300),
        "persistent": lambda: network(networks.unlinked(3, 0.95), 600),
        "heavy tails": lambda: network(networks.unlinked(3, shocks="t4"), 500),
        "dense": lambda: network(networks.dense(4, 0), 1000),
        "episode": lambda: network(EPISODE, 1200),
        "constant": lambda: network(networks.OPEN_CASE, 400, method="constant"),
        "kernel": lambda: network(networks.OPEN_CASE, 800, method="kernel"),
        "lasso": lambda: network(networks.sparse(8), 300, method="lasso"),
    },
    "stats": {
        "mean, independent": lambda: interval(series.gamma, "mean"),
        "mean, ARMA": lambda: interval(series.arma, "mean"),
        "mean, regimes": lambda: interval(series.regimes, "mean"),
        "mean, long memory": lambda: interval(series.long_memory, "mean"),
        "mean, blocks": lambda: interval(series.arma, "mean", dependence="block"),
        "median": lambda: interval(series.lognormal, "median"),
        "variance, GARCH": lambda: interval(series.leverage, "variance", 1500),
        "autocorrelation": lambda: interval(series.cycle, "autocorrelation"),
        "kernel ridge": lambda: ridge(series.normal),
        "kernel ridge, regimes": lambda: ridge(series.regimes),
    },
}


def pins(case):
    """For each answer, the value and both ends of a few evenly spaced entries."""
    found = []
    for estimate in case():
        parts = np.reshape([estimate.value, estimate.lower, estimate.upper], (3, -1))
        kept = parts[:, :: -(-parts.shape[1] // _KEPT)]
        found.append([[float(f"{number:.6g}") for number in part] for part in kept])
    return found


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        rows = (f'"{key}": {json.dumps(pins(case))}' for key, case in CASES[name].items())
        (FOLDER / f"{name}.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")
