"""The options that the commands share. Nothing here imports NumPy, so that help comes at once."""

import functools
from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
from typing import Any

import click

Command = Callable[..., Any]

# Each transform, and what it makes of a series' name.
TRANSFORMS = {
    "log": "log {}",
    "log1p": "log(1 + {})",
    "negative-log": "-log {}",
    "sqrt": "sqrt {}",
    "difference": "change in {}",
    "deseason": "deseasoned {}",
}


@dataclass(frozen=True, kw_only=True)
class Source:
    """Which file to read, how, and what to take from it."""

    file: str
    columns: tuple[str, ...]
    time: str | None
    segments: str | None
    trials: str | None
    subjects: str | None
    backward: bool | None
    start: str | None
    end: str | None
    transform: str | None  # its steps, parted by spaces
    by: str | None
    scheduler: str | None
    timezone: str | None
    dayfirst: bool | None
    decimal: str | None
    separator: str | None
    header: int | None
    missing: tuple[str, ...]
    sheet: str | None

    @property
    def runs(self) -> dict[str, str]:
        """The columns that label runs, under the names that the fit functions give them."""
        named = {"segments": self.segments, "trials": self.trials, "subjects": self.subjects}
        return {role: name for role, name in named.items() if name is not None}


@dataclass(frozen=True, kw_only=True)
class Output:
    """Where the answer goes."""

    level: float
    as_json: bool
    out: str | None
    overview: str | None
    report: str | None
    save: str | None
    tables: dict[str, str] = field(default_factory=dict)  # further methods of the result, and paths


def option(*names: str, **settings: Any) -> Callable[[Command], Command]:
    """A Click option that is None unless it is given, so that the library's default holds."""
    return click.option(*names, **{"default": None, **settings})


def count_or_text(text: str) -> int | str:
    """For options such as --lags, which take 2 or auto."""
    return int(text) if text.isdecimal() else text


def _gathered(kind: type, *parameters: Callable[[Command], Command]) -> Callable[..., Command]:
    """A decorator that adds `parameters`, and hands them to the command as one `kind`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gather(**given: Any) -> Any:
            own = {f.name: given.pop(f.name) for f in fields(kind) if f.default_factory is MISSING}
            return command(**{kind.__name__.lower(): kind(**own)}, **given)

        decorated: Command = gather
        for add in reversed(parameters):
            decorated = add(decorated)
        return decorated

    return decorate


source_options = _gathered(
    Source,
    click.argument("file"),
    click.option(
        "--column", "columns", metavar="NAME", multiple=True, help="A column of values; repeatable."
    ),
    option("--time", metavar="NAME", help="The column that tells the time, or none."),
    option("--segments", metavar="NAME", help="A column that labels runs; no lag crosses two."),
    option("--trials", metavar="NAME", help="A column that labels trials; time restarts in each."),
    option("--subjects", metavar="NAME", help="A column that labels subjects."),
    option("--backward/--forward", help="Whether the times are ages, which rise into the past."),
    option("--from", "start", metavar="TIME", help="The first time to use, such as 1964-07."),
    option("--to", "end", metavar="TIME", help="The last time to use."),
    click.option(
        "--transform",
        type=click.Choice(list(TRANSFORMS), case_sensitive=False),
        multiple=True,
        callback=lambda _context, _option, steps: " ".join(steps) or None,
        help="Apply this to the values first; repeatable, as log and then difference for returns.",
    ),
    option(
        "--by",
        metavar="NAME",
        help="Fit each series that this column names, on all cores; with --by column, each column.",
    ),
    option("--scheduler", metavar="ADDRESS", help="With --by: run on this Dask scheduler."),
    option("--timezone", metavar="ZONE", help="The local clock, such as Europe/Paris."),
    option("--day-first/--month-first", "dayfirst", help="How to read dates like 01/02/2024."),
    option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    option("--separator", metavar="CHARACTER", help="What parts the columns."),
    option("--header", type=click.IntRange(0), metavar="ROW", help="The row of names; 0 for none."),
    click.option(
        "--missing", metavar="MARK", multiple=True, help="A mark for a missing value; repeatable."
    ),
    option("--sheet", metavar="NAME", help="A workbook's sheet, an archive's file or a variable."),
)

output_options = _gathered(
    Output,
    click.option(
        "--level",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        default=0.95,
        show_default=True,
        help="The probability that an interval holds the truth.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object, not a summary."),
    option("--out", metavar="TABLE.csv", help="Write the main answer as a table."),
    option("--overview", metavar="TABLE.csv", help="Write the key figures; a row for each series."),
    option("--report", metavar="PAGE.html", help="Write a page with pictures and checks."),
    option(
        "--save", metavar="FIT", help="Save the fit; with --by, a folder that lets a run resume."
    ),
)

seed_option = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="The seed of any method that draws random numbers.",
)
