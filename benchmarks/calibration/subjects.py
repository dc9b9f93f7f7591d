"""The multilevel fit on random samples of people, beside a pooled VAR with clustered errors."""

import numpy as np
from scipy import stats

import resolvent as rv
from benchmarks.calibration._measures import by_size, covers
from truths.network import people

TRUTHS = 400


def draw(rng):
    sample = people.draw(rng)
    classes = {
        "people": by_size(len(sample.lengths), [50, 120], "people"),
        "rows": by_size(sample.lengths.mean(), [25, 60], "rows"),
        "items": by_size(len(sample.mean), [6], "items"),
        "spread": "no spread"
        if not sample.spread.any()
        else by_size(sample.spread.max(), [0.09], "of spread"),
        "scale": "ratings" if sample.ratings else "continuous",
    }
    return sample, classes


def pooled(diary, items):
    """On rows centred on each person: the links found, and each person's own least squares."""
    centred = diary[items] - diary.groupby("person")[items].transform("mean")
    past = centred.groupby([diary[name] for name in ("person", "day") if name in diary]).shift()
    kept = centred.notna().all(axis=1) & past.notna().all(axis=1)
    x, y, person = past[kept].to_numpy(), centred[kept].to_numpy(), diary["person"][kept].to_numpy()
    inverse, each = np.linalg.inv(x.T @ x), [person == one for one in np.unique(person)]
    fitted = inverse @ x.T @ y
    influence = np.array([inverse @ x[rows].T @ (y[rows] - x[rows] @ fitted) for rows in each])
    se, others = np.sqrt(influence.var(axis=0, ddof=1) * len(each)), ~np.eye(len(items), dtype=bool)
    pvalues = 2 * stats.t.sf(np.abs(fitted / se)[others], len(each) - 1)
    found = np.argwhere(others)[stats.false_discovery_control(pvalues) <= 0.05]
    return set(map(tuple, found.tolist())), np.array(
        [np.linalg.lstsq(x[rows], y[rows])[0].T for rows in each]
    )


def discoveries(name, found, true, kinds=("size", "power")):
    false = {f"{kinds[0]}: false {name}": len(found - true) / max(len(found), 1)}
    return false | ({f"{kinds[1]}: {name} found": len(found & true) / len(true)} if true else {})


def measure(sample, rng):
    diary, own = sample.simulate(rng)
    fit = rv.fit_network(diary, subjects="person", groups="group")
    items, p = list(fit.names), len(sample.mean)
    others, upper = ~np.eye(p, dtype=bool), np.triu(np.ones((p, p), dtype=bool), 1)

    def pairs(table):
        return {
            (items.index(a), items.index(b))
            for a, b in zip(table["source"], table["target"], strict=True)
        }

    def entries(mask):
        return set(map(tuple, np.argwhere(mask).tolist()))

    # A link whose mean is zero may still differ between the groups, whose sizes are fixed.
    mean, spread = fit.mean_coefficients()[0], fit.heterogeneity()[0]
    inside = (mean.lower <= sample.mean) & (sample.mean <= mean.upper)
    textbook, alone = pooled(diary, items)
    links, own = entries((sample.mean != 0).T & others), own[list(fit.subjects)]
    table = fit.subject_links().query("lag == 1")
    value, lower, higher = (
        table[part].to_numpy().reshape(own.shape) for part in ("value", "lower", "upper")
    )
    differences = fit.group_differences(fdr=1).query("lag == 1")
    true = sample.difference[
        [*map(items.index, differences["target"])], [*map(items.index, differences["source"])]
    ]
    total = np.hypot(sample.spread, sample.difference / 2)
    kind = "power" if sample.difference.any() else "size"
    measures = {
        "covers: group links": inside[others].mean(),
        "covers: own lags": inside[~others].mean(),
        "covers: spreads": covers(spread, total),
        "covers: each person's links": np.mean((lower <= own) & (own <= higher)),
        "covers: differences": covers(differences, true),
        "share: more than one lag": fit.lags > 1,
        "share: a failed check": not fit.checks()["passed"].all(),
        "size: a change": len(fit.changes()) > 0,
        **discoveries("links", pairs(fit.edges()), links),
        **discoveries("links, pooled", textbook, links, ("textbook", "textbook")),
        **discoveries(
            "differences", pairs(fit.group_differences()), entries(sample.difference.T != 0)
        ),
        f"{kind}: the groups differ": fit.group_test().pvalue <= 0.05,
    }
    if not sample.ratings:  # rounding hides a series, which joins its neighbours
        for name, found, matrix in (
            ("same-time", fit.same_time_edges(), sample.noise),
            ("between", fit.between_edges(), sample.between),
        ):
            measures |= discoveries(
                f"{name} links",
                pairs(found),
                entries((np.abs(np.linalg.inv(matrix)) > 1e-9) & upper),
            )
    if sample.spread.any():
        error = np.sqrt(np.mean((value - own) ** 2))
        measures["ratio: a person's error to the group mean's"] = error / np.sqrt(
            np.mean((mean.value - own) ** 2)
        )
        measures["ratio: a person's error to their own fit's"] = error / np.sqrt(
            np.mean((alone - own) ** 2)
        )
    return measures
