"""The bands of the network's coefficients and noise, and the level and power of its tests."""

from dataclasses import replace
from functools import partial

import numpy as np

import resolvent as rv
from benchmarks.harness import Study
from tests.network import truths
from tests.network.truths import (
    OPEN_CASE,
    POPULATION,
    SIX_SERIES,
    Truth,
    covers,
    episode,
    own,
    pairs_of,
    ramp,
    sparse,
    step,
    unlinked,
    wave,
)

SMALL = {(1, 0, 2): 0.06, (1, 0, 4): wave(0.08)}
CHAIN = own(0.5, 0.4, 0.3, 0.4) | {(1, 1, 0): 0.3, (1, 2, 1): 0.3}
ROUGH = own(0.5, 0.4, 0.3, 0.3) | {(1, 1, 0): step(0, 0.5), (1, 2, 1): wave(0.35, 2)}
MOVING, CONSTANT = {"moving link": (0, 1, 0)}, {"constant link": (0, 2, 1)}
POWERS = ("links found", "called rightly", "conditional links found", "changes found")


def coverage(fit, truth, n, links, first=0.0):
    at = np.linspace(first * n, n - 1, 8 if first else 40).astype(int)
    inside = covers(fit.coefficients(at), truth.coefficients(at / n, fit.lags))
    shares = {"all coefficients": inside[:, : truth.lags].mean()}
    shares["own first lags"] = np.diagonal(inside[:, 0], axis1=1, axis2=2).mean()
    return shares | {name: inside[:, *link].mean() for name, link in links.items()}


def bands(truth, n, links, rng, **options):
    fit = rv.fit_network(truth.simulate(n, rng), **options)
    return coverage(fit, truth, n, links, first=0.2 * options.get("realtime", 0))


def simultaneous(truth, n, rng):
    at = np.linspace(0, n - 1, 30).astype(int)
    fit = rv.fit_network(truth.simulate(n, rng), lags=truth.lags)
    whole = covers(fit.coefficients(at, simultaneous=True), truth.coefficients(at / n)).all(axis=0)
    return {"whole curves": whole.mean(), "whole moving link": whole[0, 1, 0]}


def trial_bands(rng):
    epochs = np.array([OPEN_CASE.simulate(100, rng).T for _ in range(20)])
    return coverage(rv.fit_network(epochs), OPEN_CASE, 100, MOVING)


def subject_bands(count, rows, rng):
    x, labels = truths.subjects(count, rows, rng)
    links = {"link that differs": (0, 1, 0), "link with mean zero": (0, 3, 2)}
    return coverage(rv.fit_network(x, subjects=labels), POPULATION, rows, links)


def noise_bands(truth, n, rng):
    at = np.linspace(0, n - 1, 40).astype(int)
    inside = covers(rv.fit_network(truth.simulate(n, rng)).noise(at), truth.noise(at / n))
    return {"variance": inside[:, 0, 0].mean(), "covariance": inside[:, 0, 1].mean()}


def false_share(found, true):
    return len(found - true) / max(len(found), 1)


def rejected(table, true):
    null = [pair not in true for pair in zip(table["source"], table["target"], strict=True)]
    return np.mean(table["pvalue"][null] <= 0.05)


def outcomes(fit, truth, n):
    """No truth here has two parents of one child, unless they are linked themselves."""
    links, varying, edges = truth.pairs(), truth.pairs(varying=True), fit.edges()
    joined = {tuple(sorted(pair)) for pair in links} | ({(0, 1)} if truth.correlation else set())
    conditional, changes = pairs_of(fit.edges(directed=False)), fit.changes()
    changed = pairs_of(changes[changes["kind"] == "link"]) & varying
    results = {
        "Granger": rejected(fit.granger(), links),
        "Granger at a time": rejected(fit.granger(at=[n // 50, n // 2]), links),
        "constancy": rejected(fit.constancy(), varying),
        "false discoveries, directed": false_share(pairs_of(edges), links),
        "false discoveries, conditional": false_share(conditional, joined),
        "false discoveries, changes": (len(changes) - len(changed)) / max(len(changes), 1),
    }
    if not varying:
        steady = np.ptp(truth.size(np.array([0.0, 1.0]))) == 0
        results["stationarity"] = fit.stationarity(noise=steady).pvalue <= 0.05
    if links:
        moves = pairs_of(edges[edges["kind"] == "varying"])
        right = [(pair in moves) == (pair in varying) for pair in pairs_of(edges) & links]
        results["links found"] = len(right) / len(links)
        results["called rightly"] = np.mean(right) if right else np.nan
        results["conditional links found"] = len(conditional & joined) / len(joined)
    return results | ({"changes found": len(changed) / len(varying)} if varying else {})


def tests(truth, n, rng):
    return outcomes(rv.fit_network(truth.simulate(n, rng)), truth, n)


def subject_tests(rng):
    x, labels = truths.subjects(12, 150, rng)
    results = outcomes(rv.fit_network(x, subjects=labels), POPULATION, 150)
    pooled = rv.fit_network(x - x.reshape(12, 150, 4).mean(axis=1)[labels], trials=labels).granger()
    (pvalue,) = pooled.query("source == 2 and target == 3")["pvalue"]
    return results | {"peer: pooling, on the link with mean zero": pvalue <= 0.05}


def count_tests(rng):
    return outcomes(rv.fit_network(rng.poisson(0.05, (500, 3))), unlinked(3), 500)


def band_study(name, trial, *arguments, repeats=150, **options):
    return Study(f"network, {name}", partial(trial, *arguments, **options), repeats=repeats)


def size_study(name, trial, *arguments, repeats=150):
    kinds = dict.fromkeys(POWERS, "power")
    return Study(f"network tests, {name}", partial(trial, *arguments), "size", repeats, kinds)


STUDIES = [
    band_study("the open case", bands, OPEN_CASE, 1000, MOVING | CONSTANT),
    band_study(
        "small links",
        bands,
        Truth(5, OPEN_CASE.links | SMALL),
        1000,
        {"link of 0.06": (0, 0, 2), "wave of 0.08": (0, 0, 4)},
    ),
    band_study(
        "rough links", bands, Truth(4, ROUGH), 1000, {"jump": (0, 1, 0), "two cycles": (0, 2, 1)}
    ),
    band_study("300 rows, noise triples", bands, SIX_SERIES, 300, {"moving link": (0, 3, 2)}),
    band_study("60 rows", bands, unlinked(3), 60, {}),
    band_study("t(4) noise", bands, replace(OPEN_CASE, shocks="t4", size=step(1, 3)), 1000, MOVING),
    band_study("GARCH noise", bands, replace(OPEN_CASE, shocks="garch"), 1000, MOVING),
    band_study("persistent series", bands, unlinked(3, 0.95, correlation=0.7), 400, {}),
    band_study("50 series, 5,000 rows", bands, sparse(50), 5000, MOVING, repeats=12),
    band_study("68 series, 240 rows", bands, sparse(68), 240, MOVING | CONSTANT, repeats=60),
    band_study("kernel", bands, OPEN_CASE, 1000, MOVING | CONSTANT, repeats=60, method="kernel"),
    band_study("lasso", bands, OPEN_CASE, 1000, MOVING | CONSTANT, method="lasso"),
    band_study("constant", bands, Truth(4, CHAIN, size=ramp(1, 3)), 500, {}, method="constant"),
    band_study("realtime", bands, OPEN_CASE, 1000, MOVING, repeats=60, realtime=True, lags=2),
    band_study("simultaneous", simultaneous, OPEN_CASE, 1000, repeats=100),
    band_study("20 trials", trial_bands, repeats=100),
    band_study("12 subjects of 150 rows", subject_bands, 12, 150, repeats=100),
    band_study("40 subjects of 50 rows", subject_bands, 40, 50, repeats=40),
    band_study("noise ramps", noise_bands, unlinked(3, size=ramp(1, 3), correlation=0.6), 300),
    band_study("noise jumps", noise_bands, unlinked(3, size=step(1, 3), correlation=0.6), 1000),
    band_study(
        "t(4) correlation", noise_bands, unlinked(3, shocks="t4", correlation=ramp(0, 0.8)), 1000
    ),
    size_study("six series, noise triples", tests, SIX_SERIES, 1500),
    size_study("no links, 300 rows, noise triples", tests, unlinked(6, size=ramp(1, 3)), 300),
    size_study("300 rows, t(4) noise", tests, Truth(4, CHAIN, shocks="t4", correlation=0.5), 300),
    size_study("GARCH noise", tests, Truth(4, CHAIN, shocks="garch"), 1000),
    size_study(
        "persistent series", tests, Truth(4, own(0.97, 0.5, 0.9, 0.97), correlation=0.8), 200
    ),
    size_study("rare counts", count_tests),
    size_study("68 series, 240 rows", tests, sparse(68), 240, repeats=15),
    size_study("12 subjects who differ", subject_tests, repeats=100),
    size_study(
        "six months in eleven years",
        tests,
        Truth(4, CHAIN | {(1, 3, 2): episode(0, 0.6, 0.6, 0.645)}),
        2771,
        repeats=60,
    ),
]
