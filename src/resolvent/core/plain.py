"""Results as plain data that any JSON reader accepts."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .estimate import PARTS, Estimate
from .hypothesis import HypothesisTest


def as_plain(item: Any) -> Any:
    """`item` as dicts, lists, text and numbers; NaN and infinity become None.

    A frame becomes a list of rows, without its index.
    """
    match item:
        case Estimate():
            parts = {part: getattr(item, part) for part in (*PARTS, "level")}
            return as_plain(parts | {"axes": item.axes} if item.shape else parts)
        case HypothesisTest():
            return as_plain({"null": item.null, "statistic": item.statistic, "pvalue": item.pvalue})
        case pd.DataFrame():
            return as_plain(item.to_dict("records"))
        case Mapping():
            return {str(key): as_plain(value) for key, value in item.items()}
        case np.ndarray() if item.dtype.kind in "biuf" and np.isfinite(item).all():
            return item.tolist()
        case np.ndarray() | np.generic() | pd.Index() | pd.Series():
            return as_plain(item.tolist())
        case list() | tuple() | range():
            return [as_plain(value) for value in item]
        case float():
            return item if math.isfinite(item) else None
        case None | int() | str():
            return item
    if pd.isna(item):
        return None
    return item.isoformat() if hasattr(item, "isoformat") else str(item)
