"""The default fit and its links, on random networks, beside least squares and its F-test."""

import numpy as np
from scipy import stats

import resolvent as rv
from benchmarks.calibration._measures import Z, by_size
from truths.network import family
from truths.network.records import pairs_of

TRUTHS = 1500
TIMES = 25


def draw(rng):
    drawn = family.draw(rng)
    classes = {
        "series": by_size(drawn.truth.series, [5, 10], "series"),
        "rows": by_size(drawn.rows, [500, 1000], "rows"),
        "memory": "persistent" if drawn.persistent else "mild",
        "density": "no link" if drawn.density == "none" else drawn.density,
        "shocks": f"{drawn.truth.shocks} shocks",
        "change": drawn.change,
    }
    return drawn, classes


def least_squares(values):
    """The standard errors (target, source) of a VAR(1), and the links that its tests find."""
    past = np.column_stack([np.ones(len(values) - 1), values[:-1]])
    fitted, squares = np.linalg.lstsq(past, values[1:])[:2]
    dof = len(past) - past.shape[1]
    errors = np.sqrt(np.outer(squares / dof, np.linalg.inv(past.T @ past).diagonal()[1:]))
    others = ~np.eye(len(errors), dtype=bool)
    pvalues = 2 * stats.t.sf(np.abs(fitted[1:].T / errors)[others], dof)
    found = np.argwhere(others)[stats.false_discovery_control(pvalues) <= 0.05]
    return errors, {(source, target) for target, source in found.tolist()}


def measure(drawn, rng):
    truth, rows = drawn.truth, drawn.rows
    values = truth.simulate(rows, rng)
    fit, at = rv.fit_network(values), (rows * (np.arange(TIMES) + 0.5) / TIMES).astype(int)
    band, true = fit.coefficients(at)[:, 0], truth.coefficients(at / rows)[:, 0]
    inside = (band.lower <= true) & (true <= band.upper)
    own = np.eye(truth.series, dtype=bool)
    errors, textbook = least_squares(values)
    links, found = truth.pairs(), pairs_of(fit.edges())
    measures = {
        "covers: links": inside[:, ~own].mean(),
        "covers: own lags": inside[:, own].mean(),
        "size: false discoveries": len(found - links) / max(len(found), 1),
        "textbook: false discoveries": len(textbook - links) / max(len(textbook), 1),
        "error: links, in standard errors": np.sqrt(np.mean(((band.value - true) / errors) ** 2)),
    }
    if links:
        measures["power: links"] = len(found & links) / len(links)
        measures["textbook: power"] = len(textbook & links) / len(links)
    if drawn.moving is None:
        widths = (band.upper - band.lower) / (2 * Z * errors)
        measures["ratio: width to least squares'"] = widths[:, ~own].mean()
        measures["size: a change"] = len(fit.changes()) > 0
        return measures
    moving = inside[:, *drawn.moving]
    measures["covers: a moving link"] = moving.mean()
    varying = pairs_of(fit.edges().query("kind == 'varying'")) | pairs_of(fit.changes())
    measures["power: its change"] = drawn.moving[::-1] in varying
    if drawn.span:
        during = (drawn.span[0] <= at / rows) & (at / rows < drawn.span[1])
        measures["covers: inside an episode"] = moving[during].mean()
    return measures
