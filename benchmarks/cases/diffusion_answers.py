"""Coverage of a fitted diffusion's answers, its verdict and checks, and the LAN theorem."""

from functools import cache, cached_property, partial

import numpy as np
from scipy import signal, stats

import resolvent as rv
from benchmarks.harness import Study
from resolvent.diffusion.answers.checks import MEANINGS
from truths.diffusion.spoilt import noisy

HORIZON = 12


def covers(estimate, truth):
    return float(np.mean((estimate.lower <= truth) & (truth <= estimate.upper)))


def within(value, arm, truth):
    return float(np.mean(np.abs(value - truth) <= 1.96 * arm))


class Truth:
    """A model, with its exact answers."""

    def __init__(self, *law):
        self.model = rv.Diffusion(*law)
        self.fine = np.linspace(*self.model.domain, 40_001)
        self.drift, self.density = (
            self.model.drift(self.fine),
            self.model.stationary_density(self.fine),
        )
        self.below = np.cumsum(self.density) / self.density.sum()
        self.x = np.linspace(*np.interp([0.05, 0.95], self.below, self.fine), 15)

    def bump(self, x):
        """A smooth weight inside the usual range, off its centre."""
        return np.sin(np.pi * np.clip((x - self.x[1]) / (self.x[10] - self.x[1]), 0, 1)) ** 4

    def at(self, x, curve):
        return np.interp(x, self.fine, curve)

    @cached_property
    def passage(self):
        return self.model.passage_time(self.x[2], self.x[-3])

    @cached_property
    def timescales(self):
        return -1 / self.model.eigenvalues(3)[1:]

    @cached_property
    def functional(self):
        return np.trapezoid(self.bump(self.fine) * self.drift, self.fine)

    @cached_property
    def zeros(self):
        return self.fine[np.flatnonzero(np.diff(self.drift > 0))]

    @cached_property
    def centres(self):
        return self.fine[signal.find_peaks(self.density * self.model.sigma(self.fine))[0]]


LAWS = {
    "budworm": (
        lambda x: 0.48 * x * (1 - x / 10) - x**2 / (1 + x**2) + 0.03,
        lambda x: 0.2 * (0.3 + x),
        (0, 30),
    ),
    "ridge": (lambda x: 0.05 + 2.6 * x * np.exp(-(x**2)) - 0.8 * x, 0.85, (-6, 6)),
    "skewed": (lambda x: 2 * x * (1 - np.sqrt(x)), lambda x: 0.6 * x, (0.01, 14)),
    "Student": (lambda x: -x, lambda x: np.sqrt(0.4 * (1 + x**2)), (-30, 30)),
    "latch": (
        lambda x: 2.4 * x / np.sqrt(0.3 + x**2) - 2 * x - 0.1,
        lambda x: 1 + 0.1 * x,
        (-5, 6),
    ),
    "basin": (lambda x: -0.3 * np.sinh(x) ** 3, 1.0, (-3, 3)),
}


@cache
def truth_of(name):
    return Truth(*LAWS[name])


def visited(fit, truth):
    return truth.x[(truth.x > fit.series.values.min()) & (truth.x < fit.series.values.max())]


def curve_coverage(fit, truth):
    x = visited(fit, truth)
    found = {"stationary density": covers(fit.stationary_density(x), truth.at(x, truth.density))}
    if {truth.x[2], truth.x[-3]} <= set(x):
        found["passage time"] = covers(fit.passage_time(truth.x[2], truth.x[-3]), truth.passage)
        found["functional"] = covers(fit.functional(truth.bump), truth.functional)
    return found


def potential_coverage(fit, truth):
    x, grid = visited(fit, truth), np.linspace(*fit.domain, 801)
    lowest = grid[fit.potential(grid).value.argmin()]
    exact = -np.cumsum(truth.drift) * (truth.fine[1] - truth.fine[0])
    return covers(fit.potential(x), truth.at(x, exact) - truth.at(lowest, exact))


def in_any(frame, lower, upper, truths):
    """The share of `truths` that lie in the interval of some row."""
    ends, truths = frame[[lower, upper]].to_numpy().T, np.reshape(truths, (-1, 1))
    return ((ends[0] <= truths) & (truths <= ends[1])).any(axis=1).mean()


def state_coverage(fit, truth):
    states = fit.states()
    if len(states) != len(truth.centres):
        return {}
    found = {"centres of states": in_any(states, "centre_lower", "centre_upper", truth.centres)}
    if len(states) == 2:
        centres, low = states["centre"].to_numpy(), states[:1]
        share = truth.at(low["upper"], truth.below)
        found["share of time"] = in_any(low, "share_lower", "share_upper", share)
        stays = truth.model.passage_time(*centres), truth.model.passage_time(*centres[::-1])
        for name in ("mean_stay", "counted_stay"):
            inside = (states[f"{name}_lower"] <= stays) & (stays <= states[f"{name}_upper"])
            found[name.replace("_", " ")] = inside.mean()
    return found


def first_order(values):
    """The least-squares autoregression: its coefficient, and its residuals."""
    values = values[~np.isnan(values)] - np.nanmean(values)
    memory = values[1:] @ values[:-1] / (values[:-1] @ values[:-1])
    return memory, values[1:] - memory * values[:-1]


def ljung_box(values):
    left = first_order(values)[1]
    n, lags = len(left), np.arange(1, 11)
    correlations = np.array([left[lag:] @ left[:-lag] for lag in lags]) / (left @ left)
    return stats.chi2.sf(n * (n + 2) * np.sum(correlations**2 / (n - lags)), len(lags) - 1)


def kernel_density(values, x):
    """The estimate with Scott's bandwidth, and its standard error for independent values."""
    values = values[~np.isnan(values)]
    width = values.std() * len(values) ** -0.2
    bumps = np.exp(-0.5 * ((x[:, None] - values) / width) ** 2) / (width * np.sqrt(2 * np.pi))
    return bumps.mean(axis=1), bumps.std(axis=1) / np.sqrt(len(values))


def usual_answers(values, dt, truth):
    memory, left = first_order(values)
    arm = np.sqrt((1 - memory**2) / len(left))
    return {
        "peer: kernel density": within(
            *kernel_density(values, truth.x), truth.at(truth.x, truth.density)
        ),
        "peer: AR(1) time scale": within(memory, arm, np.exp(-dt / truth.timescales[0])),
        "peer: Ljung-Box": ljung_box(values) < 0.05,
    }


def rejections(fit, level=0.05):
    checks = fit.checks().set_index("check")
    tests = checks.drop("step short enough")
    return {**(tests["pvalue"] < level), "some check fails": not checks["passed"].all()}


def answers(name, n, dt, rng):
    truth = truth_of(name)
    path = truth.model.simulate(n + HORIZON, dt, rng=rng)
    fit = rv.fit_diffusion(path[:n], dt)
    x, timescales = visited(fit, truth), fit.timescales(2)
    density = fit.stationary_density(x, simultaneous=True)
    zeros = truth.zeros[(truth.zeros > x[0]) & (truth.zeros < x[-1])]
    return {
        **curve_coverage(fit, truth),
        "stationary density, simultaneous": covers(density, truth.at(x, truth.density)) == 1,
        "potential": potential_coverage(fit, truth),
        "slowest time scale": covers(timescales[0], truth.timescales[0]),
        "second time scale": covers(timescales[1], truth.timescales[1]),
        "zeros of the drift": in_any(fit.equilibria(), "lower", "upper", zeros)
        if len(zeros)
        else np.nan,
        "forecast": covers(fit.forecast(HORIZON), path[n:]),
        "forecast, simultaneous": covers(fit.forecast(HORIZON, simultaneous=True), path[n:]) == 1,
        **state_coverage(fit, truth),
        **rejections(fit),
        **usual_answers(path[:n], dt, truth),
    }


def as_found(record, rng):
    truth = truth_of("ridge")
    values, options = record(truth.model, 800, 0.3, rng)
    fit = rv.fit_diffusion(values, **options)
    return {
        "slowest time scale": covers(fit.timescales(), truth.timescales[0]),
        **state_coverage(fit, truth),
        "some check fails": not fit.checks()["passed"].all(),
    }


def seasonal_gaps(model, n, dt, rng):
    """Fifteen rows are seen, and then fifteen are not."""
    values = model.simulate(2 * n, dt, rng=rng)
    return np.where(np.arange(2 * n) % 30 < 15, values, np.nan), {"dt": dt}


def spectral(name, n, dt, rng):
    truth = truth_of(name)
    fit = rv.fit_diffusion(truth.model.simulate(n, dt, rng=rng), dt, method="spectral", rng=rng)
    x = visited(fit, truth)
    return {
        "spectral: drift": covers(fit.drift(x), truth.model.drift(x)),
        "σ": covers(fit.sigma(x), truth.model.sigma(x)),
        **curve_coverage(fit, truth),
    }


def autoregression(shocks, memory):
    """With unit variance for unit shocks."""
    start = [memory * shocks[-1]]
    return signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks[:-1], zi=start)[0]


def red(rng, n, memory):
    return autoregression(rng.normal(size=n + 1), memory)


def long_memory(rng, n, order=0.4):
    """Fractionally integrated noise."""
    lags = np.arange(1, 4 * n)
    weights = np.append(1, np.cumprod((lags - 1 + order) / lags))
    return signal.fftconvolve(weights, rng.normal(size=5 * n - 1), "valid")


def seasons(rng, n, size):
    """Monthly values, with a wet season of five months."""
    return size * (np.arange(n) % 12 < 5) + red(rng, n, 0.6)


def path(name, n, dt):
    return lambda rng: truth_of(name).model.simulate(n, dt, rng=rng)


ONE_STATE = {
    "skewed, n = 120": path("skewed", 120, 0.25),
    "Student, n = 400": path("Student", 400, 0.15),
    "flat basin, n = 600": path("basin", 600, 0.25),
    "a random walk, n = 300": lambda rng: rng.laplace(size=300).cumsum(),
    "one shift, n = 300": lambda rng: (
        red(rng, 300, 0.7) + 6 * (np.arange(300) > rng.integers(50, 250))
    ),
    "a detection limit, n = 400": lambda rng: np.where(
        (x := path("skewed", 400, 0.25)(rng)) < 0.55, 0.275, x
    ),
}
TWO_STATES = {
    "ridge, n = 120": path("ridge", 120, 0.5),
    "ridge, n = 500": path("ridge", 500, 0.5),
    "budworm, n = 800": path("budworm", 800, 2),
    "log budworm, n = 800": lambda rng: np.log1p(path("budworm", 800, 2)(rng)),
}


def verdict(make, rng):
    answer = rv.fit_diffusion(values := make(rng)).verdict().answer
    density = kernel_density(values, np.linspace(values.min(), values.max(), 60))[0]
    peaks = signal.find_peaks(np.pad(density, 1), prominence=density.max() / 20)[0]
    return {
        "says several states": answer not in ("one state", "cannot tell"),
        "says one": answer == "one state",
        "cannot tell": answer == "cannot tell",
        "peer: a kernel density has two peaks": len(peaks) > 1,
    }


N = 1000
WRONG_MODELS = {
    "trend": lambda rng: red(rng, N, 0.75) + np.linspace(0, 2.5, N),
    "hidden variable": lambda rng: red(rng, N, 0.7) + red(rng, N, 0.99),
    "long memory": lambda rng: long_memory(rng, N),
    "long memory, n = 3,000": lambda rng: long_memory(rng, 3 * N, 0.3),
    "averaged rows": lambda rng: red(rng, 4 * N, 0.9).reshape(-1, 4).mean(axis=1),
    "sawtooth": lambda rng: np.cumsum(rng.exponential(0.04, N)) % 1 + 0.2 * red(rng, N, 0.8),
    "stormy spells": lambda rng: autoregression(
        np.exp(0.35 * red(rng, N + 1, 0.9)) * rng.normal(size=N + 1), 0.85
    ),
    "faint seasons": lambda rng: seasons(rng, N, 0.7),
}


def wrong_model(make, rng):
    values = make(rng)
    found = rejections(rv.fit_diffusion(values, averaged=False, varying=False), 0.01)
    return {**found, "peer: Ljung-Box": ljung_box(values) < 0.01}


def family(name, rng):
    values = red(rng, 300, 0.75) if name is None else path(name, 300, 0.4)(rng)
    return {"formula fits": rejections(rv.fit_diffusion(values, family="ou"))["formula fits"]}


def subjects(averaged, rng):
    """Four subjects, each with its own level, spread and memory."""
    width, rows = 1 + 3 * averaged, []
    for _ in range(4):
        own = red(rng, 120 * width, rng.uniform(0.6, 0.9) ** (1 / width)).reshape(-1, width)
        rows.append(rng.normal(0, 0.5) + rng.lognormal(0, 0.25) * own.mean(axis=1))
    values, labels = np.ravel(rows), np.repeat(range(4), 120)
    checks = rv.fit_diffusion(values, subjects=labels, averaged=False).checks()
    return {"some check fails, with subjects": not checks["passed"].all()}


@cache
def reflected(shift=0.0):
    return rv.Diffusion(lambda x: 4 * np.cos(5 * x) - 2 * x + shift * slope(x), 2**0.5, (0, 1))


def slope(x):
    return 6 * np.sin(3 * x + 0.2)


def lan(n, rng):
    """Intervals of ±1.96 LAN norms, which cover 95% if the theorem's limit holds at this n."""
    model, dt = reflected(), 0.04
    values, norm = model.simulate(n + 1, dt, rng=rng), model.lan_norm(slope, dt)
    score = model.score(slope, values[:-1], values[1:], dt).sum() / np.sqrt(n)
    ratio = reflected(1 / np.sqrt(n)).loglik(values, dt) - model.loglik(values, dt)
    return {
        "summed scores": within(score, norm, 0),
        "log likelihood ratio": within(ratio, norm, -(norm**2) / 2),
    }


def arch(x):
    return np.sin(np.pi * np.clip(1.4 * x - 0.1, 0, 1)) ** 4


@cache
def arch_truth(sigma_known):
    x = np.linspace(0, 1, 4001)
    bound = reflected().efficiency_bound(arch, 0.02, sigma_known=sigma_known)
    return np.trapezoid(arch(x) * reflected().drift(x), x), bound.variance


def attains_bound(sigma_known, n, rng):
    known = {"sigma": 2**0.5, "domain": (0, 1)} if sigma_known else {}
    found = rv.fit_diffusion(reflected().simulate(n, 0.02, rng=rng), 0.02, **known).functional(arch)
    truth, bound = arch_truth(sigma_known)
    return {
        "functional": covers(found, truth),
        "variance over the bound": found.se**2 * n / bound,
        "squared error over the bound": (found.value - truth) ** 2 * n / bound,
    }


SIZES = dict.fromkeys([*MEANINGS, "some check fails"], "size")
RATIOS = dict.fromkeys(("variance over the bound", "squared error over the bound"), "power")
STUDIES = [
    *(
        Study(f"{name}, n = {n:,}, dt = {dt}", partial(answers, name, n, dt), kinds=SIZES)
        for name, n, dt in (
            ("budworm", 2000, 1.5),
            ("ridge", 400, 0.4),
            ("skewed", 200, 0.25),
            ("Student", 3000, 0.04),
            ("latch", 600, 0.15),
        )
    ),
    *(
        Study(f"ridge, {record.__name__.replace('_', ' ')}", partial(as_found, record), kinds=SIZES)
        for record in (seasonal_gaps, noisy)
    ),
    *(
        Study(
            f"one state: {name}",
            partial(verdict, make),
            "power",
            kinds={"says several states": "size"},
        )
        for name, make in ONE_STATE.items()
    ),
    *(
        Study(f"two states: {name}", partial(verdict, make), "power", 200, {"says one": "size"})
        for name, make in TWO_STATES.items()
    ),
    *(Study(name, partial(wrong_model, make), "power", 100) for name, make in WRONG_MODELS.items()),
    Study("family ou, when right", partial(family, None), "size"),
    Study("family ou, on ridge", partial(family, "ridge"), "power", 100),
    Study("subjects that differ", partial(subjects, False), "size"),
    Study("subjects with averaged rows", partial(subjects, True), "power", 50),
    *(
        Study(f"{name}, n = {n:,}, dt = {dt}, spectral", partial(spectral, name, n, dt))
        for name, n, dt in (("ridge", 3000, 0.3), ("skewed", 600, 0.25))
    ),
    *(Study(f"LAN expansion, n = {n:,}", partial(lan, n)) for n in (50, 1000)),
    *(
        Study(f"efficiency, σ {word}", partial(attains_bound, word == "known", 3000), kinds=RATIOS)
        for word in ("known", "unknown")
    ),
]
