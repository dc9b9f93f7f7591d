"""What a fitted network says about itself."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...core.estimate import Estimate
from ...core.summary import Summary
from ...core.words import counted, interval, label, listed, number, percent, pvalue
from ..answers.responses import USUAL_HORIZON, usual_spillovers
from ..estimators.times import OVERHANG, Times

if TYPE_CHECKING:
    from ..answers.graphs import NetworkAnswers

ROWS_SHOWN = 10
# Connectedness costs the cube of the series, so past this it is left for the user to ask for.
MOST_CONNECTED_SERIES = 16
MOST_TABLED_SERIES = 8
# Below this share of the complete rows, the rows that gaps have cost deserve a caution.
LEAST_FITTED = 0.8
DIRECTED = "Directed links (one series' past helps to predict another)"
CONDITIONAL = "Conditional links (two series are related, given all the others)"
METHOD_WORDS = {
    "sieve": "estimated with a smoothness chosen for each",
    "kernel": "estimated by kernel",
    "lasso": "estimated by the lasso",
    "constant": "held constant over time, though the tests let them vary",
}


def ranked(edges: pd.DataFrame) -> pd.DataFrame:
    """The edges, strongest first."""
    return edges.sort_values("weight", key=np.abs, ascending=False, kind="stable")


def course(fit: NetworkAnswers, coefficients: Estimate, edge: Any) -> Estimate:
    """An edge's coefficient over time, at the lag where it is strongest."""
    return coefficients[:, *_entry(fit, edge)]


def _entry(fit: NetworkAnswers, edge: Any) -> tuple[int, int, int]:
    return int(edge.lag) - 1, fit.names.index(edge.target), fit.names.index(edge.source)


def arrow(edge: Any) -> str:
    """Such as ``Stocks -> Bonds``."""
    return f"{label(edge.source)} -> {label(edge.target)}"


def subject(change: Any) -> str:
    """Such as ``link Stocks -> Bonds`` or ``correlation of Stocks and Bonds``."""
    if change.kind == "link":
        return f"link {arrow(change)}"
    return f"correlation of {label(change.source)} and {label(change.target)}"


def period(change: Any) -> str:
    """Such as ``from 2008-09-25 on``."""
    end = f"to {label(change.end)}" if change.shape == "episode" else "on"
    return f"from {label(change.time)} {end}"


def is_sudden(fit: NetworkAnswers) -> bool:
    """Whether dates tell the story. Where links vary and the fit has no jump, their courses do."""
    return len(fit.episodes()) > 0 or not (fit.edges()["kind"] == "varying").any()


def spillovers(fit: NetworkAnswers) -> pd.DataFrame:
    """The connectedness table, averaged over time."""
    return usual_spillovers(fit.path, Times.of(fit.path).grid(fit.path.span).u)


def key_figures(fit: NetworkAnswers) -> pd.DataFrame:
    """The row of `NetworkFit.overview`."""
    edges, connected = fit.edges(), len(fit.names) <= MOST_CONNECTED_SERIES
    figures = {
        "rows_fitted": fit.rows_fitted,
        "lags": fit.lags,
        "links": len(edges),
        "varying_links": int((edges["kind"] == "varying").sum()),
        "conditional_links": len(fit.edges(directed=False)),
        "changes": len(fit.changes()),
        "connectedness": spillovers(fit).iloc[-1, -1] if connected else np.nan,
    }
    return pd.DataFrame([figures])


def main_results(fit: NetworkAnswers, level: float) -> dict[str, Any]:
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
        "rows_fitted": fit.rows_fitted,
        "realtime": fit.path.realtime,
        "edges": edges,
        "conditional_edges": fit.edges(directed=False),
        "links": links,
        "granger": fit.granger(),
        "changes": fit.changes(level=level),
        "stationarity": fit.stationarity(),
        "ignored": fit.ignored(),
        "checks": fit.checks(),
    }
    if len(fit.names) <= MOST_CONNECTED_SERIES:
        spread = fit.connectedness(level=level)
        results |= {"connectedness": spread.total, "net_connectedness": spread.net}
        pairs = pd.MultiIndex.from_product(
            [spread.net.axes["series"]] * 2, names=["target", "source"]
        )
        shares = spread.table.value.mean(axis=0).ravel()
        results["connectedness_table"] = pairs.to_frame(index=False).assign(share=shares)
    return results


def summarise(fit: NetworkAnswers, level: float) -> Summary:
    """The text of `NetworkFit.summary`."""
    directed, conditional = ranked(fit.edges()), ranked(fit.edges(directed=False))
    changes, p = fit.changes(level=level), len(fit.names)
    graphs = [
        [_count(directed, p * (p - 1), DIRECTED), *_leading_links(fit, directed, level)],
        [_count(conditional, p * (p - 1) // 2, CONDITIONAL)],
    ]
    if p == 1:
        graphs = [[_own_past(fit, level)], []]
    elif directed.empty and len(conditional):
        graphs.reverse()
    headline = map(_dated_change, changes[: int(is_sudden(fit))].itertuples())
    findings = [*headline, *graphs[0], *graphs[1], _change(fit, changes)]
    findings += fit.path.flags.sentences()
    columns = ["source", "target", "kind", "lag", "weight", "qvalue"]
    tables = [
        _table("Shifts and episodes, the likeliest one of each pair", _change_rows(changes)),
        _table("Directed links, weights in standard deviations", directed[columns]),
        _table("Conditional links, weights as partial correlations", conditional[columns]),
    ]
    if 1 < p <= MOST_TABLED_SERIES:
        tables.append(_spillover_rows(spillovers(fit)))
    heading = f"Network of {p:,} series at {counted(fit.lags, 'lag')}"
    notes, cautions = _notes(fit, level), _cautions(fit)
    return Summary(heading, findings, dict(tables), notes, checks=fit.checks(), cautions=cautions)


def _own_past(fit: NetworkAnswers, level: float) -> str:
    mean = fit.mean_coefficients(level=level)[0, 0, 0]
    what = "Each square" if fit.path.normalised.squares else "Each value"
    weight = interval(mean.value, mean.lower, mean.upper)
    return f"{what} depends on the one before it by a coefficient that averages {weight}."


def _dated_change(change: Any) -> str:
    otherwise = "before" if change.shape == "shift" else "at other times"
    return (
        f"The clearest change is in the {subject(change)}: {number(change.after, 2)} "
        f"{period(change)}, against {number(change.before, 2)} {otherwise}, a difference of "
        f"{interval(change.change, change.lower, change.upper)}. It began between "
        f"{label(change.time_lower)} and {label(change.time_upper)}."
    )


def _spillover_rows(table: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    rows = table.map("{:.1f}".format)
    net = table.iloc[-1, :-1].to_numpy() - table.iloc[:-1, -1].to_numpy()
    rows = pd.DataFrame([*rows.to_numpy(), [*map("{:z.1f}".format, net), ""]], columns=rows.columns)
    rows.insert(0, "target", [*table.index, "net"], allow_duplicates=True)
    caption = f"Spillovers from each source: per cent of the {USUAL_HORIZON}-step forecast error"
    return f"{caption}, averaged over time", rows


def _count(edges: pd.DataFrame, possible: int, kind: str) -> str:
    if edges.empty:
        return f"{kind}: none found."
    varying = int((edges["kind"] == "varying").sum())
    found = f"{len(edges):,} found of {possible:,} possible"
    return f"{kind}: {found}" + (f", {varying:,} of them varying over time." if varying else ".")


def _leading_links(fit: NetworkAnswers, edges: pd.DataFrame, level: float) -> list[str]:
    """A sentence on the strongest link that moves, and one on the strongest that does not."""
    sentences = []
    for edge in edges.drop_duplicates("kind").itertuples():
        opening = f"The strongest {edge.kind} link is {arrow(edge)}: its lag-{edge.lag} coefficient"
        curve = course(fit, fit.coefficients(level=level), edge) if edge.kind == "varying" else None
        if curve is not None and np.ptp(curve.value) > 0:
            first, second = sorted([curve.value.argmin(), curve.value.argmax()])
            sentences.append(f"{opening} goes from {_at(curve, first)} to {_at(curve, second)}.")
        else:
            mean = fit.mean_coefficients(level=level)[_entry(fit, edge)]
            sentences.append(f"{opening} averages {interval(mean.value, mean.lower, mean.upper)}.")
    return sentences


def _at(curve: Estimate, position: int) -> str:
    point = curve[int(position)]
    when = curve.axes["time"][position]
    return f"{interval(point.value, point.lower, point.upper)} at {label(when)}"


def _change(fit: NetworkAnswers, changes: pd.DataFrame) -> str:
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
    def cells(row: Any) -> tuple[Any, ...]:
        difference = interval(row.change, row.lower, row.upper)
        return subject(row), period(row), row.after, row.before, difference

    rows = list(map(cells, changes.itertuples()))
    return pd.DataFrame(rows, columns=["what", "when", "then", "otherwise", "difference"])


def _table(caption: str, rows: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    if len(rows) > ROWS_SHOWN:
        caption += f" (the first {ROWS_SHOWN} of {len(rows):,})"
    return caption, rows[:ROWS_SHOWN]


def _cautions(fit: NetworkAnswers) -> list[str]:
    """On the rows that gaps have cost."""
    path, cautions = fit.path, []
    whole = path.normalised.history >= 0
    first, last = path.times[whole].min(), path.times[whole].max()
    if (outside := np.maximum(first - path.times, path.times - last) > OVERHANG).any():
        missing = np.isnan(path.record.values[outside]).mean(axis=0)
        short = [fit.names[one] for one in np.flatnonzero(missing >= missing.max() / 2)]
        ends = Times.of(path).grid((first, last), 2).labels
        cautions.append(
            f"The fit covers only {label(ends[0])} to {label(ends[-1])}, for want of values of "
            f"{listed(short)}. Without those columns it would use more of the record."
        )
    inside = np.count_nonzero((first <= path.times) & (path.times <= last))
    if whole.sum() < inside and fit.rows_fitted < LEAST_FITTED * inside:
        cautions.append(
            f"Only {fit.rows_fitted:,} of {inside:,} rows could be fitted, since each missing "
            f"value costs its row and the next {fit.lags}. If these are markets' holidays, drop "
            "the days on which any was closed, before taking returns."
        )
    return cautions


def _episodes(fit: NetworkAnswers) -> list[str]:
    if (table := fit.episodes()).empty:
        return []
    return [
        f"The fit lets the links and the noise stand at another level "
        f"{listed(map(period, table.itertuples()))}. A burst of volatility is enough for that."
    ]


def _notes(fit: NetworkAnswers, level: float) -> list[str]:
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
        f"{path.record.describe()} Of these, {fit.rows_fitted:,} were fitted."
        + path.record.doubt_on_ages(),
        *_episodes(fit),
        *path.notes,
        *([f"The outside drivers are {listed(path.covariates.names)}."] if path.covariates else []),
        *([f"The {path.dof + 1} subjects are the sample."] if path.dof else []),
        f"Coefficients are {method}. Intervals are at {percent(level)}; links and "
        "changes are listed at a false discovery rate of 5%.",
        hindsight,
    ]
