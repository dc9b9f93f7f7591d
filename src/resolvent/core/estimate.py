"""A value with its error bars."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import ConvergenceError
from .optional import require
from .words import interval, percent, printable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PARTS = ("value", "lower", "upper", "se")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Estimate:
    """A value, the ends of its interval and its standard error: floats, or arrays of one shape.

    Attributes:
        level: The probability that the interval covers the truth.
        simultaneous: Whether that holds for a whole curve at once, or for each point alone.
        axes: A name and labels for each dimension, in order.

    >>> Estimate(value=1.0, lower=0.5, upper=1.5, se=0.25, level=0.95, name="mean")
    mean: 1.00 (0.50 to 1.50), 95% interval
    """

    value: Any
    lower: Any
    upper: Any
    se: Any
    level: float
    name: str = "estimate"
    simultaneous: bool = False
    axes: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        shape = np.shape(self.value)
        for part in PARTS:
            array = np.asarray(getattr(self, part))
            if array.shape != shape:
                array = np.broadcast_to(array, shape)
            object.__setattr__(self, part, array if shape else array.item() * 1.0)
        if np.any(np.isfinite(self.value) & (np.isnan(self.lower) | np.isnan(self.upper))):
            raise ConvergenceError(
                f"The interval of the {self.name} could not be computed, so there is no answer. "
                "Look for extreme values, or for a part of the data that does not vary."
            )
        if not self.axes:
            numbered = {f"axis_{axis}": np.arange(size) for axis, size in enumerate(shape)}
            object.__setattr__(self, "axes", numbered)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of `value`, `lower`, `upper` and `se`."""
        return np.asarray(self.value).shape

    def __getitem__(self, key: Any) -> Estimate:
        """Part of the estimate, by positions: an integer or a slice for each leading axis."""
        keys = key if isinstance(key, tuple) else (key,)
        padded = (*keys, *[slice(None)] * (len(self.shape) - len(keys)))
        parts = {part: getattr(self, part)[key] for part in PARTS}
        axes = {
            name: labels[position]
            for (name, labels), position in zip(self.axes.items(), padded, strict=True)
            if isinstance(position, slice)
        }
        return Estimate(
            **parts, level=self.level, name=self.name, simultaneous=self.simultaneous, axes=axes
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each entry, indexed by the axes, with `value`, `lower`, `upper` and `se`."""
        import pandas as pd

        levels = [pd.Index(labels, name=name) for name, labels in self.axes.items()]
        if len(levels) > 1:
            index: pd.Index[Any] = pd.MultiIndex.from_product(list(levels))
        else:
            index = levels[0] if levels else pd.Index([self.name])
        return pd.DataFrame({part: np.ravel(getattr(self, part)) for part in PARTS}, index=index)

    def to_xarray(self) -> Any:
        """An `xarray.Dataset` of the same four parts."""
        xarray = require("xarray", extra="xarray")
        return xarray.Dataset(
            {part: (tuple(self.axes), getattr(self, part)) for part in PARTS},
            coords={name: (name, labels) for name, labels in self.axes.items()},
            attrs={"name": self.name, "level": self.level},
        )

    def plot(self, ax: Axes | None = None) -> Figure:
        """The value with its band, along the longest axis."""
        from .estimate_plot import estimate_panel
        from .plotting import draw_alone

        return draw_alone(estimate_panel(self), ax)

    def _kind(self) -> str:
        return f"{percent(self.level)} {'simultaneous band' if self.simultaneous else 'interval'}"

    def __repr__(self) -> str:
        if not self.shape:
            ends = interval(self.value, self.lower, self.upper)
            return printable(f"{self.name}: {ends}, {self._kind()}")
        return printable(f"{self.name}, {self._kind()}\n{self.to_frame()}")

    def _repr_html_(self) -> str:
        from html import escape

        table = self.to_frame().to_html(max_rows=20, float_format="{:.4g}".format, border=0)
        return f"<p><b>{escape(self.name)}</b>, {self._kind()}</p>{table}"
