"""The curves of a fit saved in format 1, which held their values and few of their errors."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from ...regression.posterior import Posterior
from .design import Design, Normalised
from .episodes import NEVER
from .expansion import Expansion
from .methods import Options, fit_design, members_of
from .movements import Movement

State = dict[str, Any]

_LOGISTIC_SPREAD = np.pi / np.sqrt(3)


def upgraded(curves: State, normalised: Normalised, lags: int, options: Options) -> State:
    """Their state in the present format."""
    if curves["form"] == "subjects":
        pairs = zip(curves["members"], members_of(normalised), strict=True)
        members = [upgraded(*pair, lags, options) for pair in pairs]
        narrow = [one | {"bandwidth": one.get("band_bandwidth")} for one in members]
        return {"form": "subjects", "members": narrow}
    if curves["form"] == "kernel":
        return curves
    fresh = cast(Expansion, fit_design(design := normalised.design(lags), options)[1])
    constants = replace(fresh.constants, value=curves["terms"][0])
    movements = () if fresh.evidence is None else _movements(curves, fresh, design)
    return replace(
        fresh, constants=constants, movements=movements, freedom=curves["freedom"]
    ).state()


def _movements(curves: State, fresh: Expansion, design: Design) -> tuple[Movement, ...]:
    """After the constant came a term for each episode, shared by all coefficients, then waves."""
    terms, episodes = curves["terms"][1:], curves.get("episodes", np.empty((0, 2, 2)))
    episodes = np.dstack([episodes, episodes[..., 1] * _LOGISTIC_SPREAD])
    factors = {
        (int(regressor), int(one["target"])): one["factor"][:, place]
        for one in reversed(curves["movements"])
        for place, regressor in enumerate(one["regressors"])
    }
    windows = {(one.regressor, one.target): one.edges for one in fresh.movements}
    moving, found = terms.any(axis=0), []
    moving[0, 0] |= len(episodes) > 0  # an episode of the noise alone is listed too
    for regressor, target in np.argwhere(moving).tolist():
        values, entry = terms[:, regressor, target], (regressor, target)
        factor = factors.get(entry, np.zeros((len(terms), 1)))
        parts = [(slice(k, k + 1), edges) for k, edges in enumerate(episodes)]
        parts.append(
            (slice(len(episodes), None), windows.get(entry, np.array([[0.5, 0.1, 0.3], NEVER])))
        )
        largest = max(np.sum(values[part] ** 2) for part, _ in parts)
        found += [
            Movement(
                regressor=regressor,
                target=target,
                sudden=part.stop is not None,
                edges=edges,
                penalty=np.ones(len(values[part])),
                evidence=float(np.asarray(fresh.evidence)[entry])
                * bool(np.sum(values[part] ** 2) == largest),
                doubt=np.zeros(len(design.bins)),
                terms=Posterior(
                    value=values[part], factor=np.transpose(np.linalg.qr(factor[part].T, mode="r"))
                ),
            )
            for part, edges in parts
            if len(values[part])
        ]
    return tuple(found)
