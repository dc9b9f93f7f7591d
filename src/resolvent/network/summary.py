"""What a fitted network says about itself."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.estimate import Estimate
from ..core.summary import Summary
from ..core.words import counted, interval, label, percent, pvalue

if TYPE_CHECKING:
    from .fit import NetworkFit

ROWS_SHOWN = 10
# Connectedness costs the cube of the series, so past this it is left for the user to ask for.
MOST_CONNECTED_SERIES = 16
DIRECTED = "Directed links (one series' past helps to predict another)"
CONDITIONAL = "Conditional links (two series are related, given all the others)"
METHOD_WORDS = {
    "sieve": "with a smoothness chosen for each",
    "kernel": "by kernel",
    "lasso": "by the lasso",
    "constant": "held constant over time",
}


def ranked(edges: pd.DataFrame) -> pd.DataFrame:
    """The edges, strongest first."""
    return edges.sort_values("weight", key=np.abs, ascending=False, kind="stable")


def course(fit: NetworkFit, coefficients: Estimate, edge: Any) -> Estimate:
    """An edge's coefficient over time, at the lag where it is strongest."""
    target, source = fit.names.index(edge.target), fit.names.index(edge.source)
    return coefficients[:, int(edge.lag) - 1, target, source]


def arrow(edge: Any) -> str:
    """Such as ``Stocks → Bonds``."""
    return f"{label(edge.source)} → {label(edge.target)}"


def main_results(fit: NetworkFit, level: float) -> dict[str, Any]:
    """The answers of `NetworkFit.results`."""
    edges, coefficients = fit.edges(), fit.coefficients(level=level)
    links = [
        {"source": edge.source, "target": edge.target, "lag": edge.lag}
        | {"coefficient": course(fit, coefficients, edge)}
        for edge in edges.itertuples()
    ]
    results = {
        "series": list(fit.names),
        "method": fit.method,
        "lags": fit.lags,
        "realtime": fit.path.realtime,
        "edges": edges,
        "conditional_edges": fit.edges(directed=False),
        "links": links,
        "granger": fit.granger(),
        "changes": fit.changes(),
        "stationarity": fit.stationarity(),
        "checks": fit.checks(),
    }
    if len(fit.names) <= MOST_CONNECTED_SERIES:
        results["connectedness"] = fit.connectedness(level=level).total
    return results


def summarise(fit: NetworkFit, level: float) -> Summary:
    """The text of `NetworkFit.summary`."""
    directed, conditional = ranked(fit.edges()), ranked(fit.edges(directed=False))
    changes, p = fit.changes(), len(fit.names)
    findings = [
        _count(directed, p * (p - 1), DIRECTED),
        *_leading_links(fit, directed, level),
        _count(conditional, p * (p - 1) // 2, CONDITIONAL),
        _change(fit, changes),
    ]
    columns = ["source", "target", "kind", "lag", "weight", "qvalue"]
    tables = [
        _table("Directed links, weights in standard deviations", directed[columns]),
        _table("Conditional links, weights as partial correlations", conditional[columns]),
        _table("Shifts and episodes", _change_rows(changes)),
    ]
    heading = f"Network of {p:,} series at {counted(fit.lags, 'lag')}"
    return Summary(heading, findings, dict(tables), _notes(fit, level), checks=fit.checks())


def _count(edges: pd.DataFrame, possible: int, kind: str) -> str:
    if edges.empty:
        return f"{kind}: none found."
    varying = int((edges["kind"] == "varying").sum())
    found = f"{len(edges):,} found of {possible:,} possible"
    return f"{kind}: {found}" + (f", {varying:,} of them varying over time." if varying else ".")


def _leading_links(fit: NetworkFit, edges: pd.DataFrame, level: float) -> list[str]:
    """A sentence on the strongest link that moves, and one on the strongest that does not."""
    if edges.empty:
        return []
    coefficients, sentences = fit.coefficients(level=level), []
    for edge in edges.drop_duplicates("kind").itertuples():
        curve = course(fit, coefficients, edge)
        opening = f"The strongest {edge.kind} link is {arrow(edge)}: its lag-{edge.lag} coefficient"
        if edge.kind == "varying" and np.ptp(curve.value) > 0:
            first, second = sorted([curve.value.argmin(), curve.value.argmax()])
            sentences.append(f"{opening} goes from {_at(curve, first)} to {_at(curve, second)}.")
        else:
            sentences.append(f"{opening} is {_at(curve, len(curve.value) // 2)}.")
    return sentences


def _at(curve: Estimate, position: int) -> str:
    point = curve[int(position)]
    when = curve.axes["time"][position]
    return f"{interval(point.value, point.lower, point.upper)} at {label(when)}"


def _change(fit: NetworkFit, changes: pd.DataFrame) -> str:
    """The test of the whole and the search for dates, which can differ, in one verdict."""
    test = fit.stationarity()
    shown, dated = pvalue(test.pvalue), f"{counted(len(changes), 'shift')} or episode"
    dated += "s" * (len(changes) != 1)
    if test.pvalue <= 0.05:
        found = "" if changes.empty else f" A search over dates finds {dated}."
        return f"The levels, the links or the noise change over time ({shown}).{found}"
    found = "" if changes.empty else f", but a search over dates finds {dated}"
    return f"No gradual change over time is clear ({shown}){found}."


def _change_rows(changes: pd.DataFrame) -> pd.DataFrame:
    when = [
        f"{label(row.time)} to {label(row.end)}"
        if row.shape == "episode"
        else f"from {label(row.time)}"
        for row in changes.itertuples()
    ]
    return changes.assign(when=when)[["source", "target", "kind", "when", "before", "after"]]


def _table(caption: str, rows: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    if len(rows) > ROWS_SHOWN:
        caption += f" (the first {ROWS_SHOWN} of {len(rows):,})"
    return caption, rows[:ROWS_SHOWN]


def _notes(fit: NetworkFit, level: float) -> list[str]:
    path = fit.path
    method = METHOD_WORDS[path.method]
    if path.bandwidth:
        method += f", with a bandwidth of {path.bandwidth:.3g} of the span"
    hindsight = (
        "Each time's estimate uses no later row; the graphs and changes use the whole record."
        if path.realtime
        else "The fit uses hindsight: each time's estimate draws on later rows too. "
        "For what could have been known at the time, fit with realtime=True."
    )
    return [
        path.record.describe(),
        *path.notes,
        *([f"The {path.dof + 1} subjects are the sample."] if path.dof else []),
        f"Coefficients are estimated {method}. Intervals are at {percent(level)}; links and "
        "changes are listed at a false discovery rate of 5%.",
        hindsight,
    ]
