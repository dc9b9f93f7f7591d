"""A saved fit with its origin: how a command or a batch made it."""

import io
import pkgutil
from collections.abc import Mapping
from typing import Any

from ..core.archive import read_archive, write_archive
from ..core.errors import DataError
from ..core.fit import Savable
from ..core.types import FilePath
from .migration import from_format_1

# A file names its kind, never a class or a module, so loading runs no code of its choosing.
CLASSES = {
    "diffusion": "resolvent.diffusion:DiffusionFit",
    "curves": "resolvent.curves:CurveFit",
    "network": "resolvent.network:NetworkFit",
    "interval": "resolvent.stats:BootstrapEstimate",
}
ORIGIN = "command"
MARK = "batch"  # in an origin: the analysis and the series whose newer fit may replace this one


def load(path: FilePath) -> Any:
    """Open a fit written by `fit.save` or `--save`. It gives the same answers as when it was saved.

    Raises:
        DataError: If the file is cut short, is of another kind, or is in a newer format.
    """
    return load_with_origin(path)[0]


def load_with_origin(path: FilePath) -> tuple[Savable, dict[str, Any]]:
    """The fit and, if a command saved it, the columns and the transform that it was made from."""
    kind, state, version = read_archive(path)
    if not isinstance(kind, str) or kind not in CLASSES:
        raise DataError(f"{path} holds a {kind!r}, which this version cannot open. Upgrade it.")
    fit: type[Savable] = pkgutil.resolve_name(CLASSES[kind])
    try:
        origin = dict(state.pop(ORIGIN, {}))
        return fit.from_state(from_format_1(kind, state) if version == 1 else state), origin
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise DataError(
            f"{path} lacks part of a {kind} fit ({error!r}). Fit the data and save it again."
        ) from error


def read_origin(path: FilePath) -> dict[str, Any]:
    """The origin alone. The whole file is checked for damage, but the fit is not built."""
    return dict(read_archive(path)[1].get(ORIGIN, {}))


def archived(fit: Savable, origin: Mapping[str, Any]) -> bytes:
    """The content of a file that `load_with_origin` opens."""
    write_archive(stream := io.BytesIO(), fit.kind, fit.to_state() | {ORIGIN: origin})
    return stream.getvalue()
