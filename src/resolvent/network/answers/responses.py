"""How shocks spread: impulse responses, and the connectedness that sums them up."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...core.errors import DataError
from ...core.estimate import Estimate
from ...core.options import check_choice, check_count
from ...core.types import FloatArray
from ...core.words import printable
from ..estimators.path import Path
from ..estimators.times import Times
from ..model import local
from ..model.parameters import check_steps
from .laws import Law, Question, along_curve, damping, position, root_ceiling, standardised
from .uncertainty import Band, ShareBand, SignedBand

SHOCKS = ("generalised", "cholesky", "unit")
# Over more steps than this, a draw with a root above 1 would swamp the band.
SHORT_HORIZON = 50
USUAL_HORIZON = 10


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
        return spillover_table(self.table.value.mean(axis=0), self.table.axes["target"])

    def __repr__(self) -> str:
        heading = f"Connectedness over {self.horizon} steps, per cent, averaged over time"
        return printable(f"{heading}\n{self.to_frame().round(2)}")


def spillover_table(shares: FloatArray, names: Sequence[Hashable]) -> pd.DataFrame:
    """Shares (target, source) with Diebold and Yilmaz's margins."""
    spill = shares - np.diag(shares.diagonal())
    received = spill.sum(axis=1)
    given = np.append(spill.sum(axis=0), received.mean())
    return pd.DataFrame(
        np.vstack([np.column_stack([shares, received]), given]),
        index=pd.Index([*names, "to others"], name="target", tupleize_cols=False),
        columns=pd.Index([*names, "from others"], name="source", tupleize_cols=False),
    )


def usual_spillovers(path: Path, u: FloatArray) -> pd.DataFrame:
    """What ``connectedness().to_frame()`` gives, without the cost of its bands."""
    law = standardised(path.local(u), path.scale)
    stable = local.damped(law.coefficients, damping(law.coefficients, root_ceiling(path)))
    shares = local.variance_shares(stable, law.noise, USUAL_HORIZON).mean(axis=0)
    return spillover_table(100 * shares, path.record.names)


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
    for law in question.laws(horizon):
        impact = _impact(law.noise, shock, ranks)
        outcomes = local.responses(_damped(law, horizon).coefficients, impact, horizon)
        deviations = np.sqrt(local.diagonal(law.noise[1]))
        sizes = deviations[..., None] / (deviations[:, None] if shock == "unit" else 1)
        band.add(along_curve(outcomes), sizes.repeat(horizon + 1, axis=0))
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
    root = np.linalg.cholesky(noise[..., ranks, :][..., ranks])
    return np.asarray(root[..., back, :][..., back])


def connectedness(question: Question, horizon: int, since: Times | None) -> Connectedness:
    """The generalised variance decomposition over terms 0 to ``horizon - 1``, and its margins."""
    horizon = check_horizon(question, horizon, "horizon", least=1)
    names, own = question.names, np.eye(len(question.names), dtype=bool)
    by_pair, by_series = question.axes(target=names, source=names), question.axes(series=names)
    others = max(len(names) - 1, 1)
    if since is None:
        table, net = question.band(ShareBand, remainders=own), question.band(SignedBand)
        received, given, total = (question.band(ShareBand) for _ in range(3))
        bands: list[Band] = [table, received, given, net, total]
        baseline: FloatArray = np.zeros(1)
        unit = "%"
    else:
        bands = [question.band(SignedBand) for _ in range(5)]
        (baseline,), unit = _shares(replace(question, times=since), horizon), "change in points"
    for shares in _shares(question, horizon):
        spill = (change := shares - baseline) * ~own
        inflow, outflow = np.einsum("...ij->...i", spill), np.einsum("...ij->...j", spill)
        parts = change, inflow, outflow / others, (outflow - inflow) / others, inflow.mean(axis=-1)
        for band, part in zip(bands, parts, strict=True):
            band.add(part)
    return Connectedness(
        horizon=horizon,
        table=bands[0].estimate(f"share of forecast error, {unit}", by_pair, 100),
        from_others=bands[1].estimate(f"from others, {unit}", by_series, 100),
        to_others=bands[2].estimate(f"to others, {unit}", by_series, 100 * others),
        net=bands[3].estimate(f"net connectedness, {unit}", by_series, 100 * others),
        total=bands[4].estimate(f"total connectedness, {unit}", question.axes(), 100),
    )


def _shares(question: Question, horizon: int) -> Iterator[FloatArray]:
    for law in question.laws(horizon):
        yield local.variance_shares(_damped(law, horizon).coefficients, law.noise, horizon)
