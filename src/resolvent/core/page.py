"""The report page: one HTML file that needs nothing else."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING

import jinja2

from .output import whole_file
from .summary import Summary
from .types import FilePath
from .words import pvalue

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .plotting import Panel

_DOTS_PER_INCH = 150
_TALLEST_ON_A_PHONE = 4.5  # inches


@dataclass(frozen=True, eq=False)
class Section:
    """One result's part of a page."""

    summary: Summary
    panels: Sequence[Panel] = ()
    _: KW_ONLY
    call: str = ""
    name: str = ""  # tells apart results of one kind
    notes: Sequence[str] = ()  # what the result itself cannot know, such as how a file was read


def write_report(
    path: FilePath, sections: Sequence[Section], *, call: str | None, notes: Sequence[str] = ()
) -> None:
    """One result's page, with the `call` and `notes` of whoever made the result."""
    first, *others = sections
    write_page(
        path, [replace(first, call=first.call if call is None else call, notes=notes), *others]
    )


def write_page(path: FilePath, sections: Sequence[Section], *, title: str = "") -> None:
    """Write `sections` as one page; with no `title`, the first section's heading is the page's."""
    page = render("page.html", sections=sections, title=title, version=version("resolvent"))
    with whole_file(path) as stream:
        stream.write(page.encode())


def render(template: str, **values: object) -> str:
    """A template filled in, with every value escaped."""
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("resolvent.core"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(pictures=_pictures, pvalue=pvalue)
    return environment


def _pictures(panel: Panel) -> list[str]:
    """`panel` as base-64 PNGs: at its own size and then, if that is wide, at a phone's."""
    from .plotting import NARROW, arrange, offscreen

    with offscreen():
        figure = arrange([panel])
    pictures = [_png(figure)]
    if panel.wide:
        figure.set_size_inches(NARROW, min(panel.height, _TALLEST_ON_A_PHONE))
        pictures.append(_png(figure))
    return pictures


def _png(figure: Figure) -> str:
    stream = io.BytesIO()
    with warnings.catch_warnings():
        # A name in a script that the font lacks still shows in the page's text.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(stream, format="png", dpi=_DOTS_PER_INCH, metadata={"Software": None})
    return base64.b64encode(stream.getvalue()).decode()
