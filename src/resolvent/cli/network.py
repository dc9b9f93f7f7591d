"""`resolvent network`"""

from typing import Any

import click

from .options import (
    Output,
    Source,
    count_or_text,
    option,
    output_options,
    seed_option,
    source_options,
)


@click.command()
@option("--lags", type=count_or_text, metavar="N", help="How many past rows to use.")
@option("--method", metavar="NAME", help="sieve, kernel, lasso or constant.")
@option("--bandwidth", type=float, help="The kernel's width, as a share of the record.")
@option("--rate", type=float, metavar="HERTZ", help="The sampling rate, for frequencies.")
@click.option("--realtime", is_flag=True, help="Let no estimate use a later row.")
@source_options
@output_options
@seed_option
def network(source: Source, output: Output, seed: int, **options: Any) -> int:
    """Which series drives which, and which links change?

    FILE has a series in each column, or is a long table of time, name and value.
    """
    from ..network import fit_network
    from .run import run
    from .shapes import many_series

    return run(fit_network, many_series, source, output, **options)
