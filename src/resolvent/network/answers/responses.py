"""How shocks spread: impulse responses, and the connectedness that sums them up."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.errors import DataError
from ...core.estimate import Estimate
from ...core.options import check_choice, check_count
from ...core.types import FloatArray
from .. import local
from ..parameters import check_steps
from .laws import Law, Question, position
from .uncertainty import ShareBand, SignedBand

SHOCKS = ("generalised", "cholesky", "unit")
# Over more steps than this, a draw with a root above 1 would swamp the band.
SHORT_HORIZON = 50


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Connectedness:
    """Diebold and Yilmaz's measures over time, in per cent.

    Attributes:
        table: (time, target, source): the share of the target's forecast error that is due to
            shocks in the source. Each target's shares sum to 100.
        from_others: (time, series): a target's shares, without its own.
        to_others: (time, series): a source's shares, without its own.
        net: (time, series): `to_others` less `from_others`.
        total: (time,): the mean of `from_others` over the series.
    """

    horizon: int
    table: Estimate
    from_others: Estimate
    to_others: Estimate
    net: Estimate
    total: Estimate

    def to_frame(self) -> pd.DataFrame:
        """The table averaged over the times, with the usual margins; the corner is the total."""
        names = self.table.axes["target"]
        body = np.column_stack([self.table.value.mean(axis=0), self.from_others.value.mean(axis=0)])
        given = np.append(self.to_others.value.mean(axis=0), self.total.value.mean())
        return pd.DataFrame(
            np.vstack([body, given]),
            index=pd.Index([*names, "to others"], name="target"),
            columns=pd.Index([*names, "from others"], name="source"),
        )

    def __repr__(self) -> str:
        heading = f"Connectedness over {self.horizon} steps, per cent, averaged over time"
        return f"{heading}\n{self.to_frame().round(2)}"


def check_horizon(question: Question, horizon: int, name: str, least: int) -> int:
    """A count of steps whose responses fit in memory."""
    return check_steps(check_count(horizon, name, least=least), len(question.names))


def _damped(law: Law, horizon: int) -> Law:
    return law.damped(every_draw=horizon > SHORT_HORIZON)


def impulse_response(
    question: Question, horizon: int, shock: str, order: Sequence[Hashable] | None
) -> Estimate:
    """``Psi_h B`` for h = 0..horizon, where column j of B is what a shock in j does at once."""
    horizon = check_horizon(question, horizon, "horizon", least=0)
    shock = check_choice(shock, "shock", SHOCKS)
    ranks = _ranks(question, shock, order)
    names, scale = question.names, question.path.scale
    axes = question.axes(horizon=np.arange(horizon + 1), target=names, source=names)
    band = question.band(SignedBand)
    for law in question.laws():
        impact = _impact(law.noise, shock, ranks)
        outcomes = local.responses(_damped(law, horizon).coefficients, impact, horizon)
        deviations = np.sqrt(local.diagonal(law.noise[1]))
        band.add(outcomes, deviations[:, None] / (deviations if shock == "unit" else 1))
    unit = scale[:, None] / scale if shock == "unit" else scale[:, None]
    return band.estimate(f"response to a {shock} shock", axes, unit)


def _ranks(question: Question, shock: str, order: Sequence[Hashable] | None) -> list[int]:
    everyone = list(range(len(question.names)))
    if order is None:
        return everyone
    ranks = [position(question.path, name) for name in order]
    if shock != "cholesky" or sorted(ranks) != everyone:
        raise DataError('order goes with shock="cholesky", and must name every series once.')
    return ranks


def _impact(noise: FloatArray, shock: str, ranks: list[int]) -> FloatArray:
    if shock == "generalised":
        return local.generalised_impact(noise)
    if shock == "unit":
        return np.eye(noise.shape[-1])
    back = np.argsort(ranks)
    return np.asarray(np.linalg.cholesky(noise[:, ranks][:, :, ranks])[:, back][:, :, back])


def connectedness(question: Question, horizon: int) -> Connectedness:
    """The generalised variance decomposition over terms 0 to ``horizon - 1``, and its margins."""
    horizon = check_horizon(question, horizon, "horizon", least=1)
    names, own = question.names, np.eye(len(question.names), dtype=bool)
    by_pair, by_series = question.axes(target=names, source=names), question.axes(series=names)
    others = max(len(names) - 1, 1)
    table, net = question.band(ShareBand, remainders=own), question.band(SignedBand)
    received, given, total = (question.band(ShareBand) for _ in range(3))
    for law in question.laws():
        shares = local.variance_shares(_damped(law, horizon).coefficients, law.noise, horizon)
        shares = shares[:, None]
        inflow, outflow = (shares * ~own).sum(axis=-1), (shares * ~own).sum(axis=-2)
        table.add(shares)
        received.add(inflow)
        given.add(outflow / others)
        net.add(outflow - inflow, others)
        total.add(inflow.mean(axis=-1))
    return Connectedness(
        horizon=horizon,
        table=table.estimate("share of forecast error, %", by_pair, 100),
        from_others=received.estimate("from others, %", by_series, 100),
        to_others=given.estimate("to others, %", by_series, 100 * others),
        net=net.estimate("net connectedness, %", by_series, 100),
        total=total.estimate("total connectedness, %", question.axes(), 100),
    )
