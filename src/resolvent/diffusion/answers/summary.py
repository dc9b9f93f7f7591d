"""What a fitted diffusion says, in plain words and with its units."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...core.estimate import Estimate
from ...core.summary import Summary
from ...core.types import FloatArray
from ...core.words import counted, interval, label, listed, number, percent
from ..series import Series
from .verdicts import located_zeros, quantiles, unsettled

if TYPE_CHECKING:
    from ..fit import DiffusionFit

_STABILITY = {2: "bistable", 3: "tristable"}
_SHOWN_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_MANY_EXITS, _LEEWAY = 5, 1.1  # for a counted stay to contradict the model's interval
_METHODS = {
    "likelihood": "the exact likelihood",
    "bayes": "posterior draws from the exact likelihood",
    "spectral": "the slowest mode of the steps, with bootstrap bands",
}


def units(series: Series) -> str:
    """The plural of the unit of time."""
    noun, of, name = series.unit.partition(" of ")
    return f"{noun}s{of}{name}"


def summarise(fit: DiffusionFit, level: float) -> Summary:
    """The verdict first; then the noise, the checks, the tables and the conventions."""
    states, verdict = fit.states(level=level), unsettled(fit)
    levels = np.unique(np.clip(quantiles(fit.series, _SHOWN_QUANTILES), *fit.domain))
    if not fit.law.resolved:
        findings = [
            "The values are all but independent, so only their stationary density is known."
        ]
    elif verdict:
        findings = [_noise(fit, levels, level), verdict]
    else:
        findings = [*_states(fit, states, level), _noise(fit, levels, level)]
    parameters = [(name, _shown(one)) for name, one in fit.parameters(level=level).items()]
    tables = {
        "Parameters": pd.DataFrame(parameters, columns=["parameter", "estimate"]),
        f"States (stays in {units(fit.series)})": _states_table(states, fit),
        "Zeros of the drift": _equilibria_table(located_zeros(fit, level)),
        "Drift and noise": _curves_table(fit, levels, level),
    }
    name = fit.series.name
    heading = f"Diffusion fit of {label(name)}" if isinstance(name, str) else "Diffusion fit"
    return Summary(
        heading,
        findings + _disturbances(fit, level),
        tables,
        _notes(fit, level),
        checks=fit.checks(),
    )


def _states(fit: DiffusionFit, states: pd.DataFrame, level: float) -> list[str]:
    centres = listed(_place(centre, fit) for centre in states["centre"])
    memory = f"{_shown(fit.timescales(level=level)[0])} {units(fit.series)}"
    if len(states) == 1:
        return [
            f"The series has one stable state, near {centres}: no second state stands out.",
            f"It forgets a disturbance over {memory}.",
        ]
    kind = _STABILITY.get(len(states), "multistable")
    sentences = [
        f"The series is {kind}: it has {len(states)} metastable states, near {centres}.",
        *(_stay(state, fit) for _, state in states.iterrows()),
        f"Its slowest time scale, that of switching, is {memory}.",
    ]
    often = states[states["counted_exits"] >= _MANY_EXITS]
    widened = often["mean_stay_lower"] / _LEEWAY, often["mean_stay_upper"] * _LEEWAY
    if not often["counted_stay"].between(*widened).all():
        sentences.append(
            "The model's stays are not those in the record, so trust the counted ones."
        )
    return sentences


def _noise(fit: DiffusionFit, x: FloatArray, level: float) -> str:
    sigma, unit = fit.sigma(x, level=level), f"per sqrt({fit.series.unit})"
    low, high = sigma.value.argmin(), sigma.value.argmax()
    if sigma.lower[high] <= sigma.upper[low] * (1 + 1e-9):
        usual = _shown(sigma[len(x) // 2])
        return f"The noise, sigma, is {usual} {unit}, with no clear change with the level."
    return (
        f"The noise, sigma, changes with the level: from {number(sigma.value[low])} at "
        f"{_place(x[low], fit)} to {number(sigma.value[high])} at {_place(x[high], fit)}, {unit}."
    )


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


def _disturbances(fit: DiffusionFit, level: float) -> list[str]:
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


def _equilibria_table(zeros: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (interval(*ends), "stable" if stable else "unstable", f"{probability:.2f}")
        for *ends, stable, probability in zeros.to_numpy(dtype=object)
    ]
    return pd.DataFrame(rows, columns=["position", "kind", "probability that it is real"])


def _curves_table(fit: DiffusionFit, x: FloatArray, level: float) -> pd.DataFrame:
    unit = fit.series.unit
    drift, sigma = fit.drift(x, level=level), fit.sigma(x, level=level)
    rows = [(_place(at, fit), _shown(drift[row]), _shown(sigma[row])) for row, at in enumerate(x)]
    return pd.DataFrame(rows, columns=["value", f"drift, per {unit}", f"sigma, per sqrt({unit})"])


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


def _shown(estimate: Estimate) -> str:
    return interval(estimate.value, estimate.lower, estimate.upper)
