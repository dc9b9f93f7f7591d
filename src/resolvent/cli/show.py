"""`resolvent show`"""

import os

import click

from .options import Output, output_options


@click.command()
@click.argument("saved_fit")
@output_options
def show(saved_fit: str, output: Output) -> None:
    """Open a saved fit, or a folder of them, and summarise or export it."""
    from ..io.loading import load, load_with_origin
    from .origin import shown
    from .output import check_paths, deliver

    check_paths(output, saved_fit)
    if os.path.isdir(saved_fit):
        if output.save:
            raise click.UsageError("A folder of fits cannot be saved again. Copy it.")
        deliver(load(saved_fit), output, account=lambda: {"file": saved_fit}, origin={})
        return
    fit, origin = load_with_origin(saved_fit)
    account = {"file": saved_fit, "kind": fit.kind, **shown(origin)}
    deliver(fit, output, account=lambda: account, origin=origin)
