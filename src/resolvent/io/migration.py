"""The state of a fit saved in format 1, as that of the present format."""

from typing import Any

import numpy as np

from ..core.continuation import Cadence, measure_cadence
from ..core.flags import Flags

State = dict[str, Any]


def from_format_1(kind: str, state: State) -> State:
    """All that was stored is kept. No cell was flagged, since that format left none out."""
    match kind:
        case "diffusion":
            series = state["series"]
            series |= {"flags": Flags().to_state(), "cadence": _cadence(series)}
        case "network":
            state["path"] = {"squares": False, "flags": Flags().to_state()} | state["path"]
        case "interval":
            state["flagged"] = []
    return state


def _cadence(series: State) -> Cadence | None:
    """Only the description said whether there were times, and a given `dt` replaced their step."""
    labels, within = series["labels"], np.isfinite(series["intervals"][1:])
    if " apart" not in series["description"] or np.any(within & (labels[1:] == labels[:-1])):
        return None
    if series["unit"] != "unit of time":
        return Cadence(series["dt"], series["unit"], series["backward"])
    order = slice(None, None, -1 if series["backward"] else 1)
    return measure_cadence(labels[order], within[order])._replace(backward=series["backward"])
