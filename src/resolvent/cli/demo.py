"""`resolvent demo`"""

import click


@click.command()
@click.option(
    "--report",
    metavar="PAGE.html",
    default="resolvent-demo.html",
    show_default=True,
    help="Where to write the page.",
)
def demo(report: str) -> None:
    """See all three jobs, on data that come with the package."""
    from ..core.output import check_writable
    from ..core.page import write_page
    from .interrupt import stop_tidily
    from .tour import tour

    check_writable(report)
    sections = []
    for section in tour():
        click.echo(f"=== {section.name} ===\n\n{section.summary}\n")
        sections.append(section)
    with stop_tidily():
        write_page(report, sections, title="A tour of resolvent")
    click.echo(f"The pictures are in {report}.")
