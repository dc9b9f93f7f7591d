"""Which of the lines above a table name its columns."""

import re
from itertools import accumulate, takewhile, zip_longest

import numpy as np
import pandas as pd

from .names import LEVELS, YEARS, suggests_time
from .rows import WHITESPACE, Row, Shape, kind_of, split

# A lone # before a separator is what loggers call their column of row numbers.
COMMENT = re.compile(r"#(?![A-Z/0]{3,}[!?]|N/A|[,;\t]\S)#*|%(?= |$)|@( |$|TYPE)")
UNIT = re.compile(
    r"[(\[].*|[-\d].*|\S*[/°%^]\S{0,4}|(y+|m+|d+|h+|s+|[-/.: ])+|yr|mo|dy|hr|mn|ts|rn|deg.*|sec"
    r"|[kmh]?(m|g|wh?|pa|v)|avg|smp|tot|units?|utc",
    re.IGNORECASE,
)
HOLDS_A_NUMBER = re.compile(r"(?<![\w^/(\[-])-?\d")
NEAREST_COMMENTS = 3  # further up, one has a word for each column only by chance
FEWEST_GRID_POINTS = 4  # fewer numbers may rise evenly by chance


def find_names(heading: dict[int, str], shape: Shape) -> tuple[Row | None, list[int]]:
    """The names, and the lines that they came from. `heading` runs from the data upward."""
    rows: dict[int, Row] = {}
    candidates: list[int] = []
    for count, (i, text) in enumerate(heading.items()):
        if not text and any(_merit(rows[i], shape)[1] for i in candidates):
            break
        comment = COMMENT.match(text)
        row = split(text[comment.end() :], shape.separator) if comment else shape.cells(text)
        row = [cell.rstrip(",") for cell in row] if comment else row
        legend = " = " in text or "".join(row[:1]).endswith(":")
        if legend or (comment and (count >= NEAREST_COMMENTS or text[0] == "@")):
            continue
        rows[i] = row
        if _covers(row, shape, exactly=bool(comment)):
            candidates.append(i)
    if not candidates:
        return None, []
    nearest = not HOLDS_A_NUMBER.search("".join(rows[candidates[0]][shape.anchor :][:1]))
    main = max(
        candidates, key=lambda i: (*_merit(rows[i], shape), nearest and i == candidates[0], -i)
    )
    lower = [i for i in sorted(rows) if i > main and any(rows[i])]
    # Words with one space between them are prose, which fits the columns only by chance.
    stacked = (
        i
        for i in range(main - 1, -1, -1)
        if shape.separator != WHITESPACE or "  " in heading.get(i, "  ")
    )
    upper = list(takewhile(lambda i: _is_upper(rows.get(i, []), rows[main], shape), stacked))[::-1]
    names, used = _joined(rows, upper, main, lower)
    if len(names) > shape.anchor and not suggests_time(names[shape.anchor]):  # on a row of its own
        alone = [rows[i][shape.anchor] for i in lower if _only(rows[i]) == shape.anchor]
        names[shape.anchor] = next(filter(suggests_time, alone), names[shape.anchor])
    unlabelled = len(names) == shape.width - 1 and shape.width - 1 in shape.kinds
    return ["", *names] if unlabelled and shape.separator != "," else names, used  # as R writes it


def is_grid(row: Row, following: Row, shape: Shape, heading: dict[int, str]) -> bool:
    """Whether the first of two rows of numbers is a header: 0, 1, 2, ... or 1960, 1961, ..."""
    first, second = ([x[i] for i in shape.kinds if i < len(x) and x[i]] for x in (row, following))
    grid = pd.to_numeric(np.array(first, dtype=object), errors="coerce").astype(float)
    if shape.dated or row == following or not np.isfinite(grid).all():
        return False
    steps = np.diff(grid)
    if (
        len(grid) > 2
        and YEARS[0] <= grid.min() <= grid.max() <= YEARS[1]
        and {*steps} in ({1}, {-1})
    ):
        return True
    if not (steps > 0).all() or find_names(heading, shape)[0]:
        return False
    whole_above_fractions = all(map(str.isdigit, first)) and not any(map(str.isdigit, second[1:]))
    if len(grid) < FEWEST_GRID_POINTS:
        counts = np.array_equal(grid, np.arange(len(grid)))
        return counts and whole_above_fractions and not "".join(second[-1:]).isdigit()
    return whole_above_fractions or bool(np.allclose(steps, steps[0], rtol=0.01, atol=0))


def _latest(last: str, name: str) -> str:
    return name or last


def _only(row: Row) -> int | None:
    filled = [i for i, cell in enumerate(row) if cell]
    return filled[0] if len(filled) == 1 else None


def _named_share(row: Row, shape: Shape) -> float:
    """Of the columns of data. The first may go without a name, and a title stands over it."""
    columns = list(shape.kinds)[min(shape.kinds) == 0 :] or [0]
    return sum(i < len(row) and row[i] != "" for i in columns) / len(columns)


def _covers(row: Row, shape: Shape, *, exactly: bool) -> bool:
    if len(row) == 1 and row[0] and shape.width <= 2 and shape.separator in ", " and not exactly:
        return kind_of(row[0]) == "text" and not shape.dated  # its numbers may hold the separator
    if exactly or shape.separator == WHITESPACE:
        spare = len(row) - shape.width
        unnamed_end = spare < 0 and len(row) > max(shape.kinds)
        if spare and (exactly or not (unnamed_end or abs(spare) == 1)):
            return False
        row = [""] * (spare == -1 and not unnamed_end) + row
    numbers = sum(kind_of(cell) == "number" for cell in row)
    details = numbers == len(row) or (numbers and len(row) < shape.width - 1)
    return _named_share(row, shape) >= 0.5 and not details and not shape.is_data(row)


def _merit(row: Row, shape: Shape) -> tuple[bool, bool, int]:
    """A header names the time, fills its row, and has more distinct words than a row of units."""
    cells = row[: shape.width]
    words = {cell for cell in cells if cell and not UNIT.fullmatch(cell)}
    numbers = [cell for cell in cells if kind_of(cell) in ("number", "time")]
    if len(numbers) > 2 and len(set(numbers)) == len(numbers) >= len(shape.kinds) - 1:
        words, numbers = words | set(numbers), []
    full = _named_share(row, shape) > 0.75 and not any(row[shape.width + 1 :])
    timed = any(suggests_time(cell) for cell in row[shape.anchor : shape.anchor + 1])
    return timed and len(words) > (bool(numbers) or not full), full, len(words)


def _is_upper(row: Row, main: Row, shape: Shape) -> bool:
    """Whether a row may be part of the names under it: a title stands over the first alone."""
    first = next(i for i, cell in enumerate(main) if cell)
    fitting = shape.separator != WHITESPACE or len(row) == shape.width
    return fitting and any(row[first + 1 :]) and not any(row[len(main) :])


def _joined(
    rows: dict[int, Row], upper: list[int], main: int, lower: list[int]
) -> tuple[Row, list[int]]:
    """The first way of joining the rows that gives each column a name of its own."""
    first = next(i for i, cell in enumerate(rows[main]) if cell)
    hanging = list(takewhile(lambda i: not rows[i][first], upper[::-1]))[::-1]
    ways = [([*hanging, main], False), ([*upper, main], False), ([*upper[-1:], main], True)]
    ways += [([main, i], merged) for i in lower[:1] for merged in (False, True)]
    for used, merged in ways:
        levels = [rows[i] for i in used]
        if merged and len(used) > 1:  # a cell stands over all the columns up to the next
            levels[0] = levels[0] + [""] * (len(levels[1]) - len(levels[0]))
            levels[0] = list(accumulate(levels[0], _latest))
        names = [LEVELS.join(filter(None, down)) for down in zip_longest(*levels, fillvalue="")]
        if suggests_time(rows[main][first]):
            names[first] = rows[main][first]
        given = [name for name in names if name]
        below = [cell for i in lower[:1] if i not in used for cell in rows[i][len(given) + 1 :]]
        if len(set(given)) == len(given) and not any(below):
            return names, used
    return list(rows[main]), [main]
