"""What a fitted diffusion says, in plain words and with its units."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..core.estimate import Estimate
from ..core.summary import Summary
from ..core.types import FloatArray
from ..core.words import counted, interval, label, listed, number, percent
from .series import Series

if TYPE_CHECKING:
    from .fit import DiffusionFit

_STABILITY = {2: "bistable", 3: "tristable"}
_SHOWN_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_SETTLED = (0.01, 0.99)  # a state outside these quantiles is one that the record has not reached
_WALK = 14  # a random walk seems to relax this many times in its record, one time in 20 (Fuller)
_METHODS = {
    "likelihood": "the exact likelihood",
    "bayes": "posterior draws from the exact likelihood",
    "spectral": "the slowest mode of the steps, with bootstrap bands",
}


def subject(series: Series) -> str:
    """The column's name, or "x" for data without one."""
    return label(series.name) if isinstance(series.name, str) else "x"


def units(series: Series) -> str:
    """The plural of the unit of time."""
    noun, of, name = series.unit.partition(" of ")
    return f"{noun}s{of}{name}"


def summarise(fit: DiffusionFit, level: float) -> Summary:
    """The verdict first; then the rates, the failed checks, the tables and the conventions."""
    states, checks = fit.states(level=level), fit.checks()
    failed = checks[~checks["passed"]]
    findings = [*_dynamics(fit, states, level), *_noise(fit, level)]
    findings += [
        f'The check "{check}" fails ({_pvalue(pvalue)}). {meaning}'
        for check, pvalue, meaning in failed[["check", "pvalue", "meaning"]].to_numpy()
    ] or [f"All {len(checks)} checks of the model pass."]
    parameters = [(name, _shown(one)) for name, one in fit.parameters(level=level).items()]
    tables = {
        "Parameters": pd.DataFrame(parameters, columns=["parameter", "estimate"]),
        f"States (stays in {units(fit.series)})": _states_table(states, fit),
        "Zeros of the drift": _equilibria_table(fit.equilibria(level=level), fit.domain),
        "Drift and noise": _curves_table(fit, level),
    }
    name = fit.series.name
    heading = f"Diffusion fit of {label(name)}" if isinstance(name, str) else "Diffusion fit"
    return Summary(heading, findings, tables, _notes(fit, level))


def _dynamics(fit: DiffusionFit, states: pd.DataFrame, level: float) -> list[str]:
    series, law = fit.series, fit.law
    centres = listed(_place(centre, fit) for centre in states["centre"])
    if not law.resolved:
        return ["The values are all but independent, so only their stationary density is known."]
    timescale = fit.timescales(level=level)[0]
    memory = f"{_shown(timescale)} {units(series)}"
    if len(states) > 1:
        kind = _STABILITY.get(len(states), "multistable")
        return [
            f"The series is {kind}: it has {len(states)} metastable states, near {centres}.",
            *(_stay(state, fit) for _, state in states.iterrows()),
            f"Its slowest time scale, that of switching, is {memory}.",
        ]
    lowest, highest = quantiles(series, _SETTLED)
    centre = states["centre"].iloc[0]
    if (centre < lowest and not law.walls[0]) or (centre > highest and not law.walls[1]):
        return [
            f"The series keeps {'falling' if centre < lowest else 'rising'} and does not settle "
            "within the record: it could be a random walk or a trend. Its stationary density and "
            "long times mean nothing."
        ]
    span = series.intervals.sum(where=np.isfinite(series.intervals))
    if span < _WALK * timescale.value and not all(law.walls):
        return [
            "The record is too short to show a pull toward any usual level: it could be a random "
            "walk, and no second state stands out.",
            "Its stationary density and long times hold only for the range that it has visited.",
        ]
    return [
        f"The series has one stable state, near {centres}: no second state stands out.",
        f"It forgets a disturbance over {memory}.",
    ]


def _stay(state: pd.Series[float], fit: DiffusionFit) -> str:
    modelled = interval(state["mean_stay"], state["mean_stay_lower"], state["mean_stay_upper"])
    exits = state["counted_exits"]
    record = (
        f"the record has {counted(exits, 'exit')}, one in every {number(state['counted_stay'])}"
        if exits
        else "the record has no exit, so this rests on the model alone"
    )
    centre, unit = _place(state["centre"], fit), units(fit.series)
    return f"A stay near {centre} lasts {modelled} {unit} on average; {record}."


def _noise(fit: DiffusionFit, level: float) -> list[str]:
    law, sentences = fit.law, []
    if law.measurement_error:
        sentences.append(
            "The values carry a measurement error with standard deviation "
            f"{_shown(fit.measurement_noise(level=level))}, which the fit allows for."
        )
    if law.jump_share * law.steps >= 1:
        sentences.append(
            f"About one step in {1 / law.jump_share:,.0f} is a jump, too large for the diffusion. "
            "The drift, sigma and modelled stays leave jumps out."
        )
    return sentences


def _states_table(states: pd.DataFrame, fit: DiffusionFit) -> pd.DataFrame:
    rows = [
        {
            "centre": _place(row["centre"], fit),
            "range": f"{_place(row['lower'], fit)} to {_place(row['upper'], fit)}",
            "share of time": interval(row["share"], row["share_lower"], row["share_upper"]),
            "modelled stay": interval(*row[["mean_stay", "mean_stay_lower", "mean_stay_upper"]]),
            "counted stay": row["counted_stay"] if row["counted_exits"] else None,
            "exits": int(row["counted_exits"]),
        }
        for _, row in states.iterrows()
    ]
    return pd.DataFrame(rows if len(rows) > 1 else [])


def _equilibria_table(zeros: pd.DataFrame, domain: tuple[float, float]) -> pd.DataFrame:
    """Zeros that could lie almost anywhere are left out."""
    zeros = zeros[zeros["upper"] - zeros["lower"] < (domain[1] - domain[0]) / 2]
    rows = [
        (interval(*ends), "stable" if stable else "unstable", f"{probability:.2f}")
        for *ends, stable, probability in zeros.to_numpy(dtype=object)
    ]
    return pd.DataFrame(rows, columns=["position", "kind", "probability that it is real"])


def _curves_table(fit: DiffusionFit, level: float) -> pd.DataFrame:
    x, unit = (
        np.unique(np.clip(quantiles(fit.series, _SHOWN_QUANTILES), *fit.domain)),
        fit.series.unit,
    )
    drift, sigma = fit.drift(x, level=level), fit.sigma(x, level=level)
    rows = [(_place(at, fit), _shown(drift[row]), _shown(sigma[row])) for row, at in enumerate(x)]
    return pd.DataFrame(rows, columns=["value", f"drift, per {unit}", f"sigma, per sqrt({unit})"])


def quantiles(series: Series, shares: tuple[float, ...]) -> FloatArray:
    """Quantiles of the values, from an even sample of at most 100,000."""
    return np.quantile(series.values[:: len(series.values) // 100_000 + 1], shares)


def _notes(fit: DiffusionFit, level: float) -> list[str]:
    law, series = fit.law, fit.series
    form = f"the {law.family} family" if law.family else "no formula for either"
    direction = "backward, from the last label to the first" if series.backward else "forward"
    notes = [
        f"Read {series.description}",
        f"Time runs {direction}. {_time_scale(series)}",
        f"The model is dX = drift dt + sigma dW (Ito), with {form}, fitted by "
        f"{_METHODS[law.method]}{'; sigma was given' if law.sigma_known else ''}. "
        f"Brackets hold {percent(level)} intervals.",
    ]
    if law.family and fit.aic is not None:
        notes.append(f"Log-likelihood {fit.loglik:,.1f}, AIC {fit.aic:,.1f}, BIC {fit.bic:,.1f}.")
    if law.effective_draws is not None:
        notes.append(f"The draws are worth {law.effective_draws:,.0f} independent ones.")
    return notes


def _time_scale(series: Series) -> str:
    if series.unit == "step":
        return "Rates and times are in steps."
    if series.unit == "unit of time":
        steps = f"{1 / series.dt:.6g} step{'s' * (series.dt != 1)}"
        return f"With dt = {series.dt:.6g}, rates and times are in a unit of time that is {steps}."
    return f"The usual step is dt = {series.dt:.6g}, and rates and times are in {units(series)}."


def _place(state: float, fit: DiffusionFit) -> str:
    """A state, with more digits if the range is narrow for its distance from zero."""
    offset = abs(state) / (fit.domain[1] - fit.domain[0])
    return number(state, 3 + int(np.log10(max(3 * offset, 1))))


def _pvalue(pvalue: float) -> str:
    return "p < 0.0001" if pvalue < 1e-4 else f"p = {pvalue:.1g}"


def _shown(estimate: Estimate) -> str:
    return interval(estimate.value, estimate.lower, estimate.upper)
