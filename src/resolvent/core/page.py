"""The report page: one HTML file that needs nothing else."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING

import jinja2

from .fit import Result
from .output import whole_file
from .summary import Summary
from .types import FilePath
from .words import pvalue

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DOTS_PER_INCH = 130


@dataclass(frozen=True, kw_only=True, eq=False)
class Section:
    """One result's part of a page."""

    summary: Summary
    figures: Mapping[str, Figure]
    call: str = ""
    name: str = ""  # tells apart results of one kind


def section(
    result: Result, *, level: float = 0.95, call: str | None = None, name: str = ""
) -> Section:
    """All that a page shows of `result`."""
    from .plotting import offscreen

    with offscreen():
        figures = result.figures(level=level)
    return Section(
        summary=result.summary(level=level),
        figures=figures,
        call=result.call() if call is None else call,
        name=name,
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
    environment.filters.update(png=_png, pvalue=pvalue)
    return environment


def _png(figure: Figure) -> str:
    stream = io.BytesIO()
    with warnings.catch_warnings():
        # A name in a script that the font lacks still shows in the page's text.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(stream, format="png", dpi=_DOTS_PER_INCH, metadata={"Software": None})
    return base64.b64encode(stream.getvalue()).decode()
