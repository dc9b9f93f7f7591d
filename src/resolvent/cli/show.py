"""`resolvent show`"""

import click

from .options import Output, output_options


@click.command()
@click.argument("saved_fit")
@output_options
def show(saved_fit: str, output: Output) -> None:
    """Open a saved fit, and summarise or export it."""
    from ..io.loading import load_with_origin
    from .origin import shown
    from .output import check_paths, deliver

    check_paths(output, saved_fit)
    fit, origin = load_with_origin(saved_fit)
    account = {"file": saved_fit, "kind": fit.kind, **shown(origin)}
    deliver(fit, output, account=lambda: account, origin=origin)
