"""`resolvent interval`"""

from functools import partial
from typing import Any

import click

from .options import Output, Source, option, output_options, seed_option, source_options


@click.command()
@click.option(
    "--statistic",
    metavar="NAME",
    default="mean",
    show_default=True,
    help="Such as median, std, p95 or sharpe; of two columns, correlation or difference.",
)
@option("--groups", metavar="NAME", help="A column that parts the rows into two groups to compare.")
@option("--resamples", "n_resamples", type=int, metavar="N", help="How many resamples to draw.")
@option("--method", metavar="NAME", help="auto, percentile, basic, t or bca.")
@option("--dependence", metavar="NAME", help="auto, none, rescaled, block, sieve or local.")
@source_options
@output_options
@seed_option
def interval(source: Source, output: Output, seed: int, groups: str | None, **options: Any) -> int:
    """How sure is a statistic, when rows depend on each other?

    Gives a bootstrap interval for the statistic of each column of FILE, or of a pair of them.
    """
    from ..stats import bootstrap
    from .run import run
    from .shapes import samples

    shape = partial(samples, groups=groups)
    return run(bootstrap, shape, source, output, level=output.level, rng=seed, **options)
