"""Coverage of a fitted diffusion's answers, its checks' size and power, and the LAN theorem."""

from functools import cache, cached_property, partial

import numpy as np
from scipy.signal import lfilter

import resolvent as rv
from benchmarks.calibration._diffusions import jumping, missing, noisy, random_times, rounded
from benchmarks.harness import Study
from resolvent.diffusion.answers.checks import MEANINGS

HORIZON = 20


class Truth:
    """A model, with the states at which its answers are compared."""

    def __init__(self, drift, sigma, domain, shown, states):
        self.model, self.states = rv.Diffusion(drift, sigma, domain), states
        self.x = np.linspace(*shown, 15)

    def bump(self, x):
        """A smooth weight inside the shown range, off its centre."""
        u = (x - self.x[5]) / (self.x[-1] - self.x[5])
        return np.sin(np.pi * np.clip(u, 0, 1)) ** 4

    @cached_property
    def answers(self):
        model, x = self.model, np.linspace(*self.model.domain, 20_001)
        drift = model.drift(x)
        zeros = x[np.flatnonzero(np.diff(drift > 0))]
        return {
            "passage": model.passage_time(self.x[2], self.x[-3]),
            "timescales": -1 / model.eigenvalues(3)[1:],
            "functional": np.trapezoid(self.bump(x) * drift, x),
            "zeros": zeros[(zeros > self.x[0]) & (zeros < self.x[-1])],
            "x": x,
            "potential": -np.cumsum(drift) * (x[1] - x[0]),
        }


TRUTHS = {
    "double well": Truth(lambda x: x - x**3, 0.7, (-3, 3), (-1.3, 1.3), 2),
    "tilted wells, varying noise": Truth(
        lambda x: 0.1 + 2 * np.tanh(2 * x) - 1.6 * x,
        lambda x: 0.85 + 0.15 * np.sin(x),
        (-7, 7),
        (-1.6, 1.8),
        2,
    ),
    "square root": Truth(lambda x: 2 - x, lambda x: 0.7 * np.sqrt(x), (0, 20), (1.1, 3.2), 1),
}


def covers(estimate, truth):
    return float(np.mean((estimate.lower <= truth) & (truth <= estimate.upper)))


def curve_coverage(fit, truth):
    model, x = truth.model, truth.x
    return {
        "drift": covers(fit.drift(x), model.drift(x)),
        "sigma": covers(fit.sigma(x), model.sigma(x)),
        "stationary density": covers(fit.stationary_density(x), model.stationary_density(x)),
        "passage time": covers(fit.passage_time(x[2], x[-3]), truth.answers["passage"]),
    }


def potential_coverage(fit, truth):
    fine = np.linspace(*fit.domain, 2001)
    lowest = fine[fit.potential(fine).value.argmin()]
    exact = partial(np.interp, xp=truth.answers["x"], fp=truth.answers["potential"])
    return covers(fit.potential(truth.x), exact(truth.x) - exact(lowest))


def zero_coverage(fit, truth):
    found, zeros = fit.equilibria(), truth.answers["zeros"][:, None]
    inside = (found["lower"].to_numpy() <= zeros) & (zeros <= found["upper"].to_numpy())
    return inside.any(axis=1).mean()


def state_coverage(fit, truth):
    states = fit.states()
    found = {"right number of states": len(states) == truth.states}
    if len(states) == truth.states == 2:
        centres, first, x = states["centre"].to_numpy(), states.iloc[0], truth.answers["x"]
        share = np.trapezoid(truth.model.stationary_density(x) * (x < first["upper"]), x)
        stay = truth.model.passage_time(*centres)
        found["share of time"] = first["share_lower"] <= share <= first["share_upper"]
        found["mean stay"] = first["mean_stay_lower"] <= stay <= first["mean_stay_upper"]
    return found


def answers(truth, n, dt, rng):
    path = truth.model.simulate(n + HORIZON, dt, rng=rng)
    fit, x = rv.fit_diffusion(path[:n], dt), truth.x
    density = fit.stationary_density(x, simultaneous=True)
    timescales, checks = fit.timescales(2), fit.checks()
    return {
        **curve_coverage(fit, truth),
        "stationary density, simultaneous": covers(density, truth.model.stationary_density(x)) == 1,
        "potential": potential_coverage(fit, truth),
        "slowest time scale": covers(timescales[0], truth.answers["timescales"][0]),
        "second time scale": covers(timescales[1], truth.answers["timescales"][1]),
        "functional": covers(fit.functional(truth.bump), truth.answers["functional"]),
        "zeros of the drift": zero_coverage(fit, truth),
        "forecast": covers(fit.forecast(HORIZON), path[n:]),
        **state_coverage(fit, truth),
        **dict(zip(checks["check"], checks["pvalue"] < 0.05, strict=True)),
    }


def as_found(observe, rng):
    truth = TRUTHS["double well"]
    values, options = observe(truth.model, 3000, 0.25, rng)
    fit = rv.fit_diffusion(values, **options)
    checks = fit.checks()
    return {
        "slowest time scale": covers(fit.timescales(), truth.answers["timescales"][0]),
        **state_coverage(fit, truth),
        "some check fails": not checks["passed"].all(),
    }


def spectral(truth, n, dt, rng):
    fit = rv.fit_diffusion(truth.model.simulate(n, dt, rng=rng), dt, method="spectral", rng=rng)
    return curve_coverage(fit, truth)


def autoregression(rng, n, coefficient):
    return lfilter([1], [1, -coefficient], rng.normal(size=n))


WRONG_MODELS = {
    "averaged rows": lambda rng: autoregression(rng, 20_000, 0.98).reshape(-1, 10).mean(axis=1),
    "a hidden second variable": lambda rng: (
        autoregression(rng, 2000, 0.5) + 0.15 * autoregression(rng, 2000, 0.99)
    ),
    "a trend": lambda rng: autoregression(rng, 2000, 0.8) + np.linspace(0, 4, 2000),
    "a sawtooth": lambda rng: (
        np.cumsum(rng.exponential(0.05, 2000)) % 1 + 0.1 * autoregression(rng, 2000, 0.7)
    ),
    "clustered volatility": lambda rng: lfilter(
        [1], [1, -0.9], np.exp(0.1 * autoregression(rng, 2000, 0.97)) * rng.normal(size=2000)
    ),
    "white noise": lambda rng: rng.normal(size=2000),
}


def wrong_model(make, rng):
    return {"some check fails": not rv.fit_diffusion(make(rng)).checks()["passed"].all()}


def random_walk(rng):
    return {"a second state": len(rv.fit_diffusion(rng.normal(size=2000).cumsum()).states()) > 1}


@cache
def reflected(shift=0.0):
    return rv.Diffusion(lambda x: 6 * np.sin(2 * np.pi * x) + shift * hump(x), 2**0.5, (0, 1))


def hump(x):
    return 4 * x * (1 - x)


def lan(n, rng):
    """Intervals of ±1.96 LAN norms, which cover 95% if the theorem's limit holds at this n."""
    model, dt = reflected(), 0.05
    path, norm = model.simulate(n + 1, dt, rng=rng), 8 * model.lan_norm(hump, dt)
    score = 8 * model.score(hump, path[:-1], path[1:], dt).sum() / np.sqrt(n)
    ratio = reflected(8 / np.sqrt(n)).loglik(path, dt) - model.loglik(path, dt)
    return {
        "summed scores": abs(score) < 1.96 * norm,
        "log likelihood ratio": abs(ratio + norm**2 / 2) < 1.96 * norm,
    }


def arch(x):
    return np.sin(np.pi * np.clip(2 * x - 0.4, 0, 1)) ** 4


@cache
def arch_truth(sigma_known):
    x = np.linspace(0, 1, 4001)
    bound = reflected().efficiency_bound(arch, 0.02, sigma_known=sigma_known)
    return np.trapezoid(arch(x) * reflected().drift(x), x), bound.variance


def attains_bound(sigma_known, n, rng):
    """An interval as narrow as the efficiency bound covers 95% only if the estimate attains it."""
    known = {"sigma": 2**0.5, "domain": (0, 1)} if sigma_known else {}
    found = rv.fit_diffusion(reflected().simulate(n, 0.02, rng=rng), 0.02, **known).functional(arch)
    truth, bound = arch_truth(sigma_known)
    return {
        "functional": covers(found, truth),
        "variance over the bound": found.se**2 * n / bound,
        "squared error over the bound": (found.value - truth) ** 2 * n / bound,
        "functional, at the bound's width": abs(found.value - truth) < 1.96 * np.sqrt(bound / n),
    }


KINDS = {"right number of states": "power"} | dict.fromkeys(MEANINGS, "size")
RATIOS = dict.fromkeys(("variance over the bound", "squared error over the bound"), "power")
STUDIES = [
    *(
        Study(
            f"diffusion answers: {name}, n = {n:,}, dt = {dt}",
            partial(answers, TRUTHS[name], n, dt),
            repeats=150,
            kinds=KINDS,
        )
        for name, n, dt in (
            ("double well", 5000, 0.5),
            ("tilted wells, varying noise", 5000, 0.1),
            ("square root", 500, 0.3),
        )
    ),
    *(
        Study(
            f"diffusion answers as found: {observe.__name__.replace('_', ' ')}",
            partial(as_found, observe),
            repeats=40,
            kinds=KINDS | {"some check fails": "size"},
        )
        for observe in (missing, random_times, rounded, noisy, jumping)
    ),
    *(
        Study(f"spectral: {name}, n = 5,000", partial(spectral, truth, 5000, 0.3), repeats=70)
        for name, truth in TRUTHS.items()
    ),
    *(
        Study(f"diffusion checks: {name}", partial(wrong_model, make), kind="power", repeats=20)
        for name, make in WRONG_MODELS.items()
    ),
    Study("diffusion states: a random walk", random_walk, kind="size", repeats=100),
    *(Study(f"LAN expansion, n = {n:,}", partial(lan, n)) for n in (50, 1000)),
    *(
        Study(
            f"efficiency, sigma {'known' if known else 'unknown'}",
            partial(attains_bound, known, 5000),
            repeats=200,
            kinds=RATIOS,
        )
        for known in (True, False)
    ),
]
