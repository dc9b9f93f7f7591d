"""The group of commands, and how what goes wrong becomes one line and a status."""

import click

from ..core.errors import DataError
from .curves import curves
from .demo import demo
from .diffusion import diffusion
from .interval import interval
from .network import network
from .show import show

BAD_INPUT, INTERRUPTED = 2, 130


@click.group(
    commands=[demo, diffusion, curves, network, interval, show],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="resolvent")
def resolvent() -> None:
    """Learn the dynamics behind a time series, with error bars that hold."""


def dispatch(arguments: list[str]) -> int:
    """Run the command that `arguments` name, and give its exit status."""
    try:
        status = resolvent.main(
            arguments or ["--help"], "resolvent", standalone_mode=False, obj=arguments
        )
    except click.Abort:
        return INTERRUPTED
    except click.ClickException as error:
        return _refuse(error.format_message())
    except (DataError, ModuleNotFoundError, OSError) as error:
        return _refuse(str(error))
    except MemoryError:
        return _refuse("There is not enough memory for these data. Use fewer rows or columns.")
    return int(status or 0)


def _refuse(message: str) -> int:
    click.echo(f"Error: {message}", err=True)
    return BAD_INPUT
