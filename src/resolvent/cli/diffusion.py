"""`resolvent diffusion`"""

from functools import partial
from typing import Any

import click

from .options import Output, Source, option, output_options, seed_option, source_options


def number_or_fraction(text: str) -> float:
    """A step may be written 1/252."""
    above, _, below = text.partition("/")
    if float(below or 1) == 0:
        raise ValueError(f"{text} divides by zero.")
    return float(above) / float(below or 1)


def number_or_auto(text: str) -> float | str:
    return text if text == "auto" else float(text)


def choice(text: str) -> bool | str:
    """Yes, no or auto."""
    return "auto" if text.lower() == "auto" else bool(click.BOOL(text))


def share_or_choice(text: str) -> float | str:
    try:
        return number_or_fraction(text)
    except ValueError:
        return choice(text)


SWITCH: dict[str, Any] = {"is_flag": False, "flag_value": "yes", "metavar": "[HOW]"}


@click.command()
@option("--dt", type=number_or_fraction, metavar="STEP", help="The usual step, such as 1/252.")
@option("--family", metavar="NAME", help="A formula to fit, such as ou, cir or ckls.")
@option("--method", metavar="NAME", help="likelihood, bayes or spectral.")
@option("--sigma", type=float, help="The size of the noise, if it is known.")
@option("--domain", type=(float, float), metavar="LOW HIGH", help="Known reflecting walls.")
@option("--measurement-error", type=number_or_auto, metavar="SD", help="auto, or its known size.")
@option("--averaged", **SWITCH, type=share_or_choice, help="If rows are means: yes, no or a share.")
@option("--varying", **SWITCH, type=choice, help="If the law changes with time: yes, no or auto.")
@option("--forcing", metavar="NAME", help="A column with which the law changes, in place of time.")
@source_options
@output_options
@seed_option
def diffusion(
    source: Source, output: Output, seed: int, forcing: str | None, **options: Any
) -> int:
    """What force drives one noisy series? Is it bistable?

    Fits dX = b(X) dt + sigma(X) dW to FILE, and reports the drift, the noise, the stable states and
    how long the series stays in each. If the law changes, it says whether a tipping point is near.
    """
    from ..diffusion import fit_diffusion
    from .run import run
    from .shapes import forced_series

    return run(
        fit_diffusion, partial(forced_series, forcing=forcing), source, output, rng=seed, **options
    )
