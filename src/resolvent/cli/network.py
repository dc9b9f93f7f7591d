"""`resolvent network`"""

from dataclasses import replace
from functools import partial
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
@click.option(
    "--exog",
    metavar="NAME",
    multiple=True,
    help="An outside driver's column, or seasons; repeatable.",
)
@option("--groups", metavar="NAME", help="With --subjects: a column of two groups to compare.")
@option("--horizon", type=int, metavar="N", help="The steps over which connectedness is measured.")
@option("--connectedness", metavar="TABLE.csv", help="Write the connectedness as a table.")
@option("--subject-links", metavar="TABLE.csv", help="Write each subject's own links as a table.")
@source_options
@output_options
@seed_option
def network(
    source: Source,
    output: Output,
    seed: int,
    exog: tuple[str, ...],
    groups: str | None,
    **options: Any,
) -> int:
    """Which series drives which, and which links change?

    FILE has a series in each column, or is a long table of time, name and value. A diary has a
    row for each prompt, with columns for the person, the day and the prompt.
    """
    from ..network import fit_network
    from ..network.estimators.recordings import diary_clock
    from .network_shape import network_table
    from .run import run

    if source.subjects and source.segments and diary_clock([source.segments, source.time]):
        source = replace(source, time="none")  # a diary's rows may lack their prompt
    paths = {
        "connectedness_table": options.pop("connectedness"),
        "subject_links": options.pop("subject_links"),
    }
    output = replace(
        output, tables={name: path for name, path in paths.items() if path is not None}
    )
    return run(
        fit_network, partial(network_table, exog=exog, groups=groups), source, output, **options
    )
