"""The free fit and the families beside StochasticForceInference, kramersmoyal and pymle."""

import contextlib
import io
from functools import partial

import numpy as np

import resolvent as rv
from benchmarks.harness import Row, best_time
from resolvent.diffusion.estimators.baseline import kramers_moyal_drift
from truths.diffusion import open_cases as truths
from truths.diffusion import spoilt as records

SEEDS, PEER_SEEDS, ROWS, DT = 20, 5, 5000, 0.5
BANDWIDTHS = np.geomspace(0.01, 0.3, 8)  # of the compared range


def paths(name, count=SEEDS):
    return [truths.model(name).simulate(ROWS, DT, rng=seed) for seed in range(count)]


def drift_error(name, estimates):
    truth = truths.model(name).drift(truths.central_states(name))
    return np.sqrt(np.mean((np.array(estimates) - truth) ** 2, axis=1)).mean()


def ours(job, name, samples):
    """The row for default fits of `samples`, each the data and its timing."""
    truth, x = truths.model(name), truths.central_states(name)
    fits = [rv.fit_diffusion(data, **timing) for data, timing in samples]
    drifts = [fit.drift(x) for fit in fits]
    held = np.mean([(b.lower <= truth.drift(x)) & (truth.drift(x) <= b.upper) for b in drifts])
    sigma = np.mean([np.abs(fit.sigma(x).value / truth.sigma(x) - 1) for fit in fits])
    calls = [partial(rv.fit_diffusion, data, **timing) for data, timing in samples[:3]]
    seconds = np.mean([best_time(call, budget=0.1) for call in calls])
    error = drift_error(name, [drift.value for drift in drifts])
    return Row(job, "resolvent", seconds, error, f"band covers {held:.2f}; σ off by {sigma:.1%}")


def force_inference(path, x):
    from SFI import OverdampedLangevinInference, TrajectoryCollection
    from SFI.bases import monomials_up_to

    inference = OverdampedLangevinInference(
        TrajectoryCollection.from_arrays(X=path[:, None], dt=DT)
    )
    inference.compute_diffusion_constant()
    inference.infer_force_linear(monomials_up_to(order=3, dim=1, rank="vector"), preset="clean")
    return np.asarray(inference.force_inferred(x[:, None])).ravel()


def kramers_moyal_package(path, x):
    from kramersmoyal import km

    moments, (edges,) = km(path, bins=np.array([200]), powers=2, bw=0.2)
    return np.interp(x, edges, moments[1] / DT)


def double_well():
    job, name = "Double well, n = 5,000, dt = 0.5: drift RMSE", "double well"
    data, x = paths(name), truths.central_states(name)
    yield ours(job, name, [(path, {"dt": DT}) for path in data])
    for method, fit, count, note in [
        ("StochasticForceInference", force_inference, PEER_SEEDS, "told the cubic form; compiled"),
        ("kramersmoyal", kramers_moyal_package, SEEDS, "no band"),
    ]:
        error = drift_error(name, [fit(path, x) for path in data[:count]])
        yield Row(job, method, best_time(partial(fit, data[0], x)), error, note)


def other_truths():
    for name in list(truths.TRUTHS)[1:]:
        job, data, x = f"The same, {name}", paths(name), truths.central_states(name)
        yield ours(job, name, [(path, {"dt": DT}) for path in data])
        errors = [
            drift_error(name, [kramers_moyal_drift(path, DT, x, bandwidth=width) for path in data])
            for width in BANDWIDTHS * np.ptp(x)
        ]
        yield Row(job, "Kramers-Moyal", None, min(errors), "at its best bandwidth")


def spoilt_records():
    name, rng = "double well", np.random.default_rng(0)
    for record in (
        records.clean,
        records.missing,
        records.random_times,
        records.noisy,
        records.jumping,
    ):
        job = f"Double well, n = 10,000, dt = 0.4, {record.__name__.replace('_', ' ')}"
        yield ours(job, name, [record(truths.model(name), 10_000, 0.4, rng) for _ in range(SEEDS)])


def ten_million():
    job, name = "Double well, n = 10,000,000", "double well"
    path = truths.model(name).simulate(10**7, DT, rng=0)
    yield ours(job, name, [(path, {"dt": DT})])
    yield Row(
        job, "numpy.histogram2d", best_time(partial(np.histogram2d, path[:-1], path[1:], 100))
    )


def exact_fit(family, path):
    from pymle.core.TransitionDensity import ExactDensity
    from pymle.fit.AnalyticalMLE import AnalyticalMLE
    from pymle.models.CIR import CIR
    from pymle.models.OrnsteinUhlenbeck import OrnsteinUhlenbeck

    model = {"ou": OrnsteinUhlenbeck, "cir": CIR}[family]()
    estimator = AnalyticalMLE(path, [(0.01, 10), (0.01, 10), (0.01, 5)], DT, ExactDensity(model))
    with contextlib.redirect_stdout(io.StringIO()):
        return estimator.estimate_params(np.ones(3)).params


def families():
    path = paths("square root", 1)[0]
    for family in ("ou", "cir"):
        job, fit = (
            f"Family {family!r}, n = 5,000",
            partial(rv.fit_diffusion, path, DT, family=family),
        )
        pairs = zip(fit().params.values(), exact_fit(family, path), strict=True)
        gap = max(abs(estimate.value - theirs) / estimate.se for estimate, theirs in pairs)
        yield Row(job, "resolvent", best_time(fit), note="with standard errors")
        seconds = best_time(partial(exact_fit, family, path))
        yield Row(job, "pymle, exact", seconds, note=f"{gap:.3f} standard errors from ours")


def compare():
    for rows in (double_well, other_truths, spoilt_records, ten_million, families):
        yield from rows()
