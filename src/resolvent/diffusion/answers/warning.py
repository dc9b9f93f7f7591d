"""The answers about an approach to a tipping point."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ...core.estimate import Estimate
from ...core.hypothesis import HypothesisTest
from ...core.options import check_level
from ...core.types import FloatArray, IntArray
from ...core.words import listed, printable
from ...regression.bands import band
from ...regression.posterior import Posterior
from ..estimators.approach import Approach

RIVALS = (
    "a moving level",
    "louder noise",
    "redder noise",
    "a better instrument",
    "rows that grow denser",
)
ALARM = 0.05
_CLEAR = 2.5  # standard errors, for a rival cause to be named


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class EarlyWarning(HypothesisTest):
    """The test that recovery is slowing.

    Attributes:
        favoured: The causes of change that the data favour; none if nothing clearly changes.
        collapse: When the series left its state for good, if it did. Only earlier rows are tested.
    """

    favoured: tuple[str, ...]
    collapse: str | None

    @property
    def finding(self) -> str:
        """What the data favour, in a sentence."""
        return f"The data favour {listed(self.favoured) or 'no change at all'}."

    def __repr__(self) -> str:
        rows = f" Only the rows before the collapse at {self.collapse} were used." * bool(
            self.collapse
        )
        return printable(
            f"{super().__repr__()}{rows} It weighed {listed(RIVALS, 9)}. {self.finding}"
        )


def warning_of(approach: Approach) -> EarlyWarning:
    """One-sided, from the signed root of the likelihood ratio."""
    pvalue = float(ndtr(-approach.statistic))
    clear = pvalue <= ALARM or approach.statistic < -_CLEAR
    account = approach.changing if clear else approach.steady
    favoured = ["slower recovery" if approach.statistic > 0 else "faster recovery"] * clear
    favoured += [RIVALS[0]] * approach.level_moves
    for name, rising, falling in (
        ("noise", RIVALS[1], "quieter noise"),
        ("memory", RIVALS[2], "whiter noise"),
        ("error", "a worse instrument", RIVALS[3]),
    ):
        z = account.z(**{name: 1})
        favoured += [rising if z > 0 else falling] * (abs(z) > _CLEAR)
    collapse = approach.collapse
    return EarlyWarning(
        statistic=approach.statistic,
        pvalue=pvalue,
        null="recovery is not slowing",
        method="Likelihood ratio test",
        favoured=tuple(favoured),
        collapse=None if collapse is None else approach.course.shown(collapse),
    )


def rate_band(
    approach: Approach, numbers: FloatArray, states: IntArray, *, level: float, simultaneous: bool
) -> Estimate:
    """The recovery rate at times or forcings, in the state that is occupied at each."""
    course, squares = approach.course, approach.ends * np.abs(approach.ends)
    places, states = course.place(numbers), np.minimum(states, squares.shape[-1] - 1)
    draws = np.sqrt(
        np.maximum(squares[:, 0, states] * (1 - places) + squares[:, 1, states] * places, 0)
    )
    return band(
        Posterior(value=np.median(draws, axis=0), draws=draws),
        level=level,
        simultaneous=simultaneous,
        name="recovery rate",
        axes={course.name: course.labels(numbers)},
    )


def tipping_of(approach: Approach, state: int, level: float) -> Estimate:
    """Where the squared rate, continued in a line, reaches 0."""
    ends = approach.ends[..., min(state, approach.ends.shape[-1] - 1)]
    first, last = (ends * np.abs(ends)).T
    places = np.divide(
        first, first - last, out=np.full(len(first), np.inf), where=(first > last) & (first > 0)
    )
    tail, course = (1 - check_level(level)) / 2, approach.course
    # The state was still there at the last row.
    found = np.maximum(np.quantile(places, [0.5, tail, 1 - tail, 0.16, 0.84], method="nearest"), 1)
    value, near, far, *middle = course.number(found)
    return Estimate(
        value=value,
        lower=min(near, far),
        upper=max(near, far) if np.isfinite(far) else np.inf,
        se=abs(middle[1] - middle[0]) / 2 if np.isfinite(middle[1]) else np.inf,
        level=level,
        name="tipping point, if the trend goes on",
    )
