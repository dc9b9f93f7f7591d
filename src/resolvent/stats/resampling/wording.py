"""A bootstrap's result in plain words."""

from collections.abc import Callable, Iterator

import numpy as np

from ...core.errors import DataError
from ...core.flags import Flags
from ...core.summary import Summary
from ...core.words import counted, interval, listed, number, percent
from ..dependence import LEAST_ROWS
from .result import BootstrapEstimate

_METHODS = {"percentile": "Percentile", "basic": "Basic", "t": "Bootstrap-t", "bca": "BCa"}
_FEW_ROWS = 15  # below this many independent rows, intervals cover less than they should


def summarise(estimate: BootstrapEstimate) -> Summary:
    """The interval first, then what dependence did to it, then what to be wary of."""
    account = estimate.account
    title = f"{estimate.name} of {account.subject}" if account.subject else estimate.name
    kind = f"{percent(estimate.level)} {'simultaneous ' * estimate.simultaneous}interval"
    findings, tables = [_dependence(estimate)], {}
    if estimate.shape:
        tables[f"With {kind}s"] = estimate.to_frame()
    else:
        shown = interval(estimate.value, estimate.lower, estimate.upper)
        findings.insert(
            0, f"The {title} is {shown}, {kind}; its standard error is {number(estimate.se, 2)}."
        )
    method = (
        f"{_METHODS[estimate.method]} method on {counted(len(estimate.replicates), 'resample')} "
        f'of {account.resampled} (dependence="{estimate.scheme}").'
    )
    return Summary(
        f"Bootstrap: {title}",
        findings,
        tables,
        [account.data, method, *_cautions(estimate)],
        checks=estimate.checks(),
        cautions=account.flagged,
    )


def about_wild(wild: Flags, without: Callable[[], BootstrapEstimate]) -> str:
    """Name the values that were kept though cut off from the rest, with the answer `without`."""
    try:
        other = without()
        ends = (np.ravel(part) for part in (other.value, other.lower, other.upper))
        answer = f"the {other.name} is {listed(map(interval, *ends))}"
    except DataError:
        answer = "there is no answer"
    them = "it" if len(wild) == 1 else "them"
    return f"Kept, though far from all other values: {wild.named()}. Without {them}, {answer}."


def _dependence(estimate: BootstrapEstimate) -> str:
    account, factor = estimate.account, float(np.max(estimate.inflation))
    if estimate.scheme == "none":
        telling = account.is_sorted and account.rows >= LEAST_ROWS and np.any(estimate.se)
        why = "are sorted and have no times, so they " if telling else ""
        return f"The rows {why}were taken as independent."
    if estimate.scheme != "rescaled":
        return "The rows were resampled as a series, which keeps their dependence."
    if estimate.shape:
        return (
            "The rows depend on each other, which multiplies the standard errors by "
            f"{number(np.min(estimate.inflation) ** 0.5, 2)} to {number(factor**0.5, 2)}."
        )
    return (
        f"The rows depend on each other: these {account.rows:,} are worth about "
        f"{max(account.rows / factor, 1):,.0f} independent, which multiplies the standard error by "
        f"{number(factor**0.5, 2)}."
    )


def _cautions(estimate: BootstrapEstimate) -> Iterator[str]:
    account = estimate.account
    if estimate.scheme != "local" and account.rows / np.max(estimate.inflation) < _FEW_ROWS:
        yield (
            f"The data are worth fewer than {_FEW_ROWS} independent rows, so the interval may be "
            "too narrow."
        )
    if account.undefined:
        yield f"The statistic was undefined on {counted(account.undefined, 'more resample')}."
