"""From what the user gave to samples and a statistic of them."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from ...core.errors import DataError
from ...core.flags import Flags, screened
from ...core.limits import MAX_VALUES, check_limit
from ...core.record import Record, as_record
from ...core.types import FloatArray
from ...core.words import label, listed
from .combined import Difference, Ratio, Stacked
from .function import Function
from .moments import Correlation, Dispersion, Kurtosis, Mean, Sharpe, Skewness, Slope
from .quantiles import Quantiles
from .samples import (
    Samples,
    lagged_pairs,
    one_sample,
    paired_samples,
    separate_samples,
    split,
    two_groups,
)
from .statistic import Statistic

StatisticLike: TypeAlias = str | Callable[..., Any]
Named: TypeAlias = tuple[str, Statistic]

_OF_COLUMNS: dict[str, Named] = {
    "mean": ("mean", Mean()),
    "median": ("median", Quantiles([0.5])),
    "variance": ("variance", Dispersion(power=2, ddof=1)),
    "std": ("standard deviation", Dispersion(power=1, ddof=1)),
    "iqr": ("interquartile range", Quantiles([0.25, 0.75], [-1, 1])),
    "skewness": ("skewness", Skewness()),
    "kurtosis": ("excess kurtosis", Kurtosis()),
    "sharpe": ("Sharpe ratio", Sharpe()),
}
_OF_PAIRS: dict[str, Named] = {
    "correlation": ("correlation", Correlation()),
    "autocorrelation": ("lag-one autocorrelation", Correlation()),
    "slope": ("slope", Slope()),
}
_OF_TWO: dict[str, Named] = {
    "difference": ("difference in mean", Difference(Mean())),
    "median_difference": ("difference in median", Difference(Quantiles([0.5]))),
    "ratio": ("ratio of means", Ratio()),
}
_CATALOGUE = _OF_COLUMNS | _OF_PAIRS | _OF_TWO
_WORKING_COPIES = 8  # of each entry's influences that are held at once


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """Samples, a statistic of them, and how its entries are shown to the user."""

    samples: Samples
    statistic: Statistic
    name: str
    value: FloatArray  # (k,)
    shape: tuple[int, ...]
    axes: dict[str, Any]
    left_out: Flags = field(default_factory=Flags)
    wild: Flags = field(default_factory=Flags)  # kept, for no model says that they are wrong

    def shaped(self, **parts: FloatArray) -> dict[str, Any]:
        """An `Estimate`'s fields: `parts`, each (k,), in the statistic's shape, with its labels."""
        shaped = {part: one.reshape(self.shape)[()] for part, one in parts.items()}
        return {**shaped, "name": self.name, "axes": self.axes}


def pose(
    data: Any,
    statistic: StatisticLike,
    *,
    paired: bool | None,
    groups: Any = None,
    keep_wild: bool = True,
    **roles: Any,
) -> Problem:
    """Check the data and the statistic. `roles` are core's `times`, `segments` and so on.

    Codes for a missing value are left out.
    """
    name, known = _recognise(statistic)
    left_out, wild = Flags(), Flags()

    def read(table: Any) -> Record:
        nonlocal left_out, wild
        given = as_record(table, **roles)
        record, flags = screened(given)
        if flags and keep_wild:
            record, flags = screened(given, keep_wild=True)
            wild += screened(record)[1]
        left_out += flags
        return record

    if groups is None:
        samples = _gather([read(one) for one in split(data)], name, known, paired)
    else:
        samples = two_groups(data, groups, read)
    return replace(_posed(samples, statistic, name, known), left_out=left_out, wild=wild)


def _posed(
    samples: Samples, statistic: StatisticLike, name: str, known: Statistic | None
) -> Problem:
    if known is None:
        assert callable(statistic)
        function = Function(statistic, samples)
        return _checked(samples, function, name, function.shape, {})
    name, known, entries = _fit_to(samples, name, known)
    axes = {"pair" if isinstance(known, Correlation) else "column": entries} if entries else {}
    return _checked(samples, known, name, (len(entries),) if entries else (), axes)


def _recognise(statistic: StatisticLike) -> tuple[str, Statistic | None]:
    if isinstance(statistic, str):
        if percentile := re.fullmatch(r"p(\d+\.?\d*)", statistic.lower()):
            return _quantile(float(percentile[1]) / 100)
        if statistic.lower() in _CATALOGUE:
            return _CATALOGUE[statistic.lower()]
    elif callable(statistic):
        name = getattr(statistic, "__name__", "")
        return _numpy_twin(statistic) or (name if name.isidentifier() else "statistic", None)
    raise DataError(
        f"{statistic!r} is not a known statistic. Choose from {', '.join(_CATALOGUE)}, a "
        "percentile such as p90, or give a function."
    )


def _numpy_twin(function: Callable[..., Any]) -> Named | None:
    """The fast statistic that equals one of NumPy's functions, or a `partial` of one."""
    options: dict[str, Any] = {}
    if isinstance(function, partial) and not function.args:
        options, function = function.keywords, function.func
    if function in (np.mean, np.nanmean, np.average) and not options:
        return _OF_COLUMNS["mean"]
    if function in (np.median, np.nanmedian) and not options:
        return _OF_COLUMNS["median"]
    if options.keys() <= {"ddof"}:
        if function in (np.var, np.nanvar):
            return "variance", Dispersion(power=2, ddof=options.get("ddof", 0))
        if function in (np.std, np.nanstd):
            return "standard deviation", Dispersion(power=1, ddof=options.get("ddof", 0))
    if function in (np.quantile, np.percentile) and options.keys() == {"q"}:
        whole = 100 if function is np.percentile else 1
        return None if np.ndim(options["q"]) else _quantile(options["q"] / whole)
    if function in (np.max, np.min, max, min):
        return _quantile(1.0)
    return None


def _quantile(probability: float) -> Named:
    if not 0 < probability < 1:
        raise DataError(
            "Resampling gives no valid interval for a maximum or a minimum. Ask for a percentile "
            "between 0 and 100, such as p95."
        )
    return f"{probability:g} quantile", Quantiles([probability])


def _gather(
    records: list[Record], name: str, known: Statistic | None, paired: bool | None
) -> Samples:
    if len(records) == 1:
        if known is _OF_PAIRS["autocorrelation"][1]:
            return lagged_pairs(records[0])
        if isinstance(known, Difference) and paired is False:
            (record,) = records
            columns = zip(record.values.T[..., None], record.names, strict=True)
            return separate_samples(
                [Record(values=values, names=(one,), time=record.time) for values, one in columns]
            )
        by_column = not isinstance(known, Correlation | Slope | Difference | None)
        return one_sample(records[0], by_column=by_column)
    if paired is None and isinstance(known, Correlation | Slope):
        paired = True
    if paired is None and len({len(record.values) for record in records}) == 1:
        raise DataError(
            f"The samples have the same length, so the {name} could mean two things. Pass "
            "paired=True if their rows belong together, or paired=False if they are separate."
        )
    return paired_samples(records) if paired else separate_samples(records)


def _fit_to(samples: Samples, name: str, known: Statistic) -> tuple[str, Statistic, list[Hashable]]:
    """The statistic that `known` means for these samples, and its entries' labels if several."""
    columns, several = sum(map(len, samples.tables)), len(samples.arguments) > 1
    if isinstance(known, Correlation | Slope):
        if len(samples.tables) > 1 or columns < 2 or (isinstance(known, Slope) and columns > 2):
            raise DataError(f"The {name} needs two paired samples, or a table of two columns.")
        names = samples.names if len(samples.names) == columns else range(columns)
        _check_size(samples, columns * (columns - 1) // 2)
        pairs = [listed(pair) for pair in combinations(names, 2)]
        return name, known, [*pairs] if columns > 2 else []
    if several or isinstance(known, Difference):
        if not isinstance(known, Difference):
            name, known = f"difference in {name}", Difference(known)
        if columns != 2:
            raise DataError(
                f"The {name} needs two samples of one column each, a table of two columns, or "
                "one series with groups=."
            )
        word = "over" if isinstance(known, Ratio) else "minus"
        return f"{name}, {f' {word} '.join(map(label, samples.names))}", known, []
    _check_size(samples, columns)
    statistic = Stacked(known) if len(samples.tables) > 1 else known
    return name, statistic, list(samples.names) if columns > 1 else []


def _check_size(samples: Samples, entries: int) -> None:
    values = entries * sum(table.shape[1] for table in samples.tables)
    check_limit(values, MAX_VALUES // _WORKING_COPIES, "entries times rows", "Use fewer of either.")


def _checked(
    samples: Samples, statistic: Statistic, name: str, shape: tuple[int, ...], axes: dict[str, Any]
) -> Problem:
    value = statistic.value(samples.tables)
    if not (value.size and np.isfinite(value).all()):
        raise DataError(
            f"The {name} of these data is not a finite number. Look for a constant column or a "
            "division by zero, and leave it out."
        )
    return Problem(
        samples=samples, statistic=statistic, name=name, value=value, shape=shape, axes=axes
    )
