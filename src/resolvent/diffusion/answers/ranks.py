"""Where each value fell in its one-step forecast: uniform and independent, if the law is right."""

from dataclasses import replace

import numpy as np

from ...core.types import FloatArray
from ..estimators.problem import filtered_likelihood
from ..model.law import Law
from ..observation.error_pilot import rounding
from ..observation.forms import LinearForm, no_drift_terms, no_sigma_terms
from ..observation.markov import LEAST_JUMP_SHARE
from ..observation.observations import Observations
from ..observation.units import Units
from ..transition.generator import Function
from ..transition.resolution import Plan
from ..transition.steps import Steps
from ..transition.transition import densities

_MARGIN = 0.15  # of the data's range; the law further out plays no part in these forecasts
_EDGE = 1e-12
_SEED = 0x5EED0FF5E7  # not one that a user would have simulated the series from


@np.errstate(all="ignore")
def predictive_ranks(law: Law, values: FloatArray, intervals: FloatArray) -> FloatArray:
    """The probability, given the past, of a value below each one; NaN where there is no forecast.

    `intervals` are the times since the value before, infinite at the start of a run.
    """
    ranks = np.full(len(values), np.nan)
    stepped = np.isfinite(intervals)
    if not stepped.any():
        return ranks
    inside = np.clip(values, *law.domain)
    dt = float(np.median(intervals[stepped][:10_000]))
    units = Units(centre=float(inside.min()), scale=float(np.ptp(inside)), dt=dt)
    drift, sigma = units.drift(law.drift), units.sigma(law.sigma)
    ends = units.inward(np.array(law.domain))
    domain = max(ends[0], -_MARGIN), min(ends[1], 1 + _MARGIN)
    walls = law.walls[0] and domain[0] == ends[0], law.walls[1] and domain[1] == ends[1]
    states, durations = units.inward(inside), units.durations(intervals)
    plan = Plan.of(drift, sigma, domain, walls, Steps.between(states, durations))
    if law.measurement_error:
        observed = Observations(
            values=units.inward(values),
            intervals=durations,
            jumped=np.zeros(len(values), dtype=bool),
            jump_share=max(law.jump_share, LEAST_JUMP_SHARE),
            error=law.measurement_error / units.scale,
            estimated=False,
        )
        ranks = _filtered_ranks(drift, sigma, observed, plan)
    else:
        steps = _unrounded(
            Steps.between(np.clip(states, *domain), durations), rounding(states), domain
        )
        ordinary = np.empty(len(steps))
        for rows, density in densities(drift, sigma, steps, plan):
            ordinary[rows] = np.clip(density.ranks(), 0, 1)
        jumping = 0.5 + np.arctan2(steps.end - steps.start, law.jump_scale / units.scale) / np.pi
        ranks[1:][stepped[1:]] = ordinary + law.jump_share * (jumping - ordinary)
    return np.asarray(np.clip(ranks, _EDGE, 1 - _EDGE))


def _unrounded(steps: Steps, tick: float, domain: tuple[float, float]) -> Steps:
    """`steps` with their ends spread over the `tick`, or their ranks would fall on a lattice.

    Evenly spread offsets would pass for a cycle, and ones shared with the next start for memory.
    """
    offsets = np.random.default_rng(_SEED).uniform(-tick / 2, tick / 2, len(steps))
    return replace(steps, end=np.clip(steps.end + offsets, *domain))


def _filtered_ranks(
    drift: Function, sigma: Function, observed: Observations, plan: Plan
) -> FloatArray:
    known = LinearForm(
        drift_terms=no_drift_terms, sigma_terms=no_sigma_terms, known_drift=drift, known_sigma=sigma
    )
    return filtered_likelihood(known, observed, plan, observed.error)(np.zeros(0)).ranks()
