"""Coverage of `fit_diffusion`'s bands and parameters, and the size of its tests."""

from functools import cache, partial

import numpy as np

import resolvent as rv
from benchmarks.harness import Study
from truths.diffusion import spoilt as truths

POINTS = 21


def covers(estimate, truth):
    return np.mean((estimate.lower <= truth) & (truth <= estimate.upper))


def kramers_moyal(values, steps, x):
    """Kernel means of the increments and of their squares, with textbook standard errors."""
    seen = ~np.isnan(moves := np.diff(values))
    starts, steps = values[:-1][seen], np.broadcast_to(steps, moves.shape)[seen]
    bandwidth = starts.std() * len(starts) ** -0.3  # undersmoothed, as intervals need
    weights = np.exp(-0.5 * ((starts - x[:, None]) / bandwidth) ** 2) + 1e-300
    weights /= (weights @ steps)[:, None]
    for moment in (moves[seen], moves[seen] ** 2):
        mean = weights @ moment
        yield mean, 1.96 * np.linalg.norm(weights * (moment - mean[:, None] * steps), axis=1)


def bands(name, n, dt, record, rng, **options):
    truth, x = truths.model(name), truths.central_states(name)
    data, timing = record(truth, n, dt, rng)
    fit = rv.fit_diffusion(data, **timing, **options, rng=rng)
    lowest, highest = np.clip([np.nanmin(data), np.nanmax(data)], *fit.domain)
    x = np.linspace(max(x[0], lowest), min(x[-1], highest), POINTS)
    drift, sigma = truth.drift(x), truth.sigma(x)
    steps = np.diff(timing["times"]) if "times" in timing else dt
    (pull, pull_arm), (square, square_arm) = kramers_moyal(data, steps, x)
    return {
        "drift": covers(fit.drift(x), drift),
        "drift, simultaneous": covers(fit.drift(x, simultaneous=True), drift) == 1,
        "σ": covers(fit.sigma(x), sigma),
        "σ, simultaneous": covers(fit.sigma(x, simultaneous=True), sigma) == 1,
        "peer: Kramers-Moyal drift": np.mean(np.abs(pull - drift) <= pull_arm),
        "peer: its σ": np.mean(np.abs(square - sigma**2) <= square_arm),
    }, fit


def band_study(name, n, dt, record=truths.clean, note=None, repeats=500):
    note = note or (record is not truths.clean and record.__name__.replace("_", " "))
    label = f"{name}, n = {n:,}, dt = {dt:g}" + (f", {note}" if note else "")
    return Study(label, lambda rng: bands(name, n, dt, record, rng)[0], repeats=repeats)


def with_error(name, n, dt, share, rng):
    states = truths.model(name).simulate(n, dt, rng=rng)
    error = share * states.std()
    values = states + error * rng.normal(size=n)
    found, fit = bands(name, n, dt, lambda *_: (values, {"dt": dt}), rng)
    return {"error": covers(fit.measurement_noise(), error), **found}


def posterior(rng):
    found = bands("pendulum", 300, 0.3, truths.clean, rng, method="bayes")[0]
    return {name: found[name] for name in ("drift", "σ")}


def subject_paths(spread, count, rng):
    """Subjects with the drift -0.7x, whose σ differ; the pooled σ² is the mean of theirs, 1."""
    sizes = np.exp(rng.normal(-(spread**2), spread, count))
    paths = [size * family_model("ou", mu=0).simulate(300, 0.4, rng=rng) for size in sizes]
    return np.concatenate(paths), np.repeat(range(count), 300)


def across_subjects(rng):
    (paths, subjects), x = subject_paths(0.2, 5, rng), np.linspace(-1.2, 1.2, POINTS)
    fit = rv.fit_diffusion(paths, 0.4, subjects=subjects)
    return {"drift": covers(fit.drift(x), -0.7 * x), "σ": covers(fit.sigma(x), 1)}


def reverting(x, kappa, mu):
    return kappa * (mu - x)


GOMPERTZ = rv.diffusion.Family(lambda x, r, k: r * x * np.log(k / x), lambda x, s: s * x)
FAMILIES = {  # the drift, σ, the domain and the parameters
    "ou": (reverting, lambda x, sigma: sigma, (-9, 14), {"kappa": 0.7, "mu": 5, "sigma": 1}),
    "cir": (
        reverting,
        lambda x, sigma: sigma * np.sqrt(x),
        (0, 30),
        {"kappa": 0.5, "mu": 4, "sigma": 0.9},
    ),
    "ckls": (
        reverting,
        lambda x, sigma, gamma: sigma * x**gamma,
        (0.05, 30),
        {"kappa": 1.1, "mu": 3, "sigma": 0.5, "gamma": 0.8},
    ),
    "cubic": (
        lambda x, a0, a1, a2, a3: a0 + a1 * x + a2 * x**2 + a3 * x**3,
        lambda x, sigma: sigma,
        (-5, 5),
        {"a0": 0.2, "a1": 0.4, "a2": -0.2, "a3": -0.5, "sigma": 0.9},
    ),
    "own": (GOMPERTZ.drift, GOMPERTZ.sigma, (0.1, 30), {"r": 0.6, "k": 2, "s": 0.4}),
}


@cache
def family_model(name, **changes):
    drift, sigma, domain, values = FAMILIES[name]
    values = values | changes

    def bound(function):
        names = function.__code__.co_varnames[1 : function.__code__.co_argcount]
        return partial(function, **{name: values[name] for name in names})

    return rv.Diffusion(bound(drift), bound(sigma), domain)


def parameters(name, n, rng):
    path, truth = family_model(name).simulate(n, 0.4, rng=rng), FAMILIES[name][-1]
    params = rv.fit_diffusion(path, 0.4, family=GOMPERTZ if name == "own" else name).params
    found = {"parameters": np.mean([covers(params[key], truth[key]) for key in truth])}
    if "kappa" in truth:
        (slope, _), covariance = np.polyfit(path[:-1], np.diff(path) / 0.4, 1, cov=True)
        arm = 1.96 * np.sqrt(covariance[0, 0])
        found["kappa"] = covers(params["kappa"], truth["kappa"])
        found["peer: Euler's kappa"] = abs(slope + truth["kappa"]) <= arm
    return found


def growth(rng):
    """Weekly prices whose returns follow Student's t with 6 degrees of freedom."""
    shocks = rng.standard_t(6, 600) * (4 / 6) ** 0.5
    path = np.exp(np.cumsum((0.05 - 0.2**2 / 2) / 52 + 0.2 / 52**0.5 * shocks))
    params = rv.fit_diffusion(path, 1 / 52, family="gbm").params
    return {"parameters": (covers(params["mu"], 0.05) + covers(params["sigma"], 0.2)) / 2}


def rejections(path, dt, drift, family, **roles):
    test = partial(rv.diffusion.score_test, path, dt, **roles)
    return {
        "score test of the drift": test(drift=drift).pvalue < 0.05,
        "of the family": test(family=family).pvalue < 0.05,
    }


def size(family, n, dt, record, rng):
    truth = family_model(family)
    return rejections(record(truth, n, dt, rng)[0], dt, truth.drift, family)


def size_across_subjects(rng):
    paths, subjects = subject_paths(0.2, 8, rng)
    test = partial(rv.diffusion.score_test, paths, 0.4, drift=lambda x: -0.7 * x)
    return {"score test of the drift": test(subjects=subjects).pvalue < 0.05}


def power(rng):
    path = truths.model("stiff spring").simulate(1000, 0.3, rng=rng)
    best = rv.diffusion.compare_families(path, 0.3)["model"][0]
    return rejections(path, 0.3, np.negative, "ou") | {"best BIC is 'cubic'": best == "cubic"}


STUDIES = [
    *(band_study(name, 2000, 0.3) for name in truths.TRUTHS),
    band_study("gene switch", 81, 1),
    band_study("pendulum", 81, 0.3),
    band_study("fat tails", 40_000, 0.3, repeats=200),
    band_study("gene switch", 5000, 0.004),
    band_study("stiff spring", 2000, 1.2),
    band_study("pendulum", 2000, 0.3, truths.missing),
    band_study("Gompertz", 1000, 0.3, truths.random_times),
    band_study("fat tails", 2000, 0.1, truths.jumping),
    band_study("stiff spring", 2000, 0.2, truths.spiky),
    band_study("Gompertz", 2000, 0.1, truths.rounded),
    band_study("Gompertz", 2000, 0.1, truths.coarsely_rounded),
    band_study("pendulum", 2000, 0.1, truths.censored),
    band_study("pendulum", 3000, 0.01, truths.student_shocks),
    band_study("fat tails", 3000, 0.01, truths.bursts),
    *(
        Study(
            f"{name}, n = 2,000, dt = {dt:g}, error of {share:.0%} of the spread",
            partial(with_error, name, 2000, dt, share),
        )
        for name, dt, share in [
            ("pendulum", 0.3, 0.15),
            ("gene switch", 0.3, 0.2),
            ("Gompertz", 0.01, 0.1),
        ]
    ),
    Study("pendulum, n = 300, dt = 0.3, bayes", posterior, repeats=100),
    Study("five subjects whose σ differ by 20%", across_subjects, repeats=300),
    *(
        Study(f"family {name}, n = {n:,}", partial(parameters, name, n), repeats=repeats)
        for name, repeats in [("ou", 500), ("cir", 500), ("ckls", 500), ("cubic", 300)]
        for n in (50, 1500)
    ),
    Study("own family, n = 300", partial(parameters, "own", 300), repeats=300),
    Study("family gbm, n = 600, Student's shocks", growth),
    *(
        Study(f"{family}, n = {n:,}, dt = {dt}{note}", partial(size, family, n, dt, record), "size")
        for family, n, dt, record, note in [
            ("cubic", 1500, 0.4, truths.clean, ""),
            ("cir", 120, 0.4, truths.clean, ""),
            ("ou", 2000, 0.02, truths.bursts, ", bursts"),
        ]
    ),
    Study("eight subjects whose σ differ by 20%", size_across_subjects, "size"),
    Study("power: stiff spring against a line, n = 1,000", power, "power", 100),
]
