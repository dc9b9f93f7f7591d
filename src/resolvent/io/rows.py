"""What the rows of a table look like, and whether a line of text is one of them."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Self

from .numbers import TRUTH_VALUES, is_missing, is_number

Row = list[str]

WHITESPACE = " "
SEPARATORS = "\t;|," + WHITESPACE  # the later ones also occur within cells
COLUMNS_INSPECTED = 150  # of a wide table
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
# Cells are matched with each digit as 0, so that few of them differ.
_ZEROED = str.maketrans("123456789", "0" * 9)
_TIME = re.compile(
    rf"({_WEEKDAY})?(0+[-/.]0+[-/.]0|0000[-/]00?\b|00?/0000|0+[:年]0|0{{8}}[t_ ]0|0000[-:_ ]?[qmw]0"
    rf"|q0[-/ ]?00|0q00|0+(st|nd|rd|th)?[-/. ]*{MONTH}(\b|0)|{MONTH}[-/. ]+0+(,? 00)?|0000 \[yr)"
    r"([-0-9a-z:./+ ()\[\]*月日]|(?<=:00),0)*",
    re.IGNORECASE,
)
_TOKEN = re.compile(r'"[^"]*"|-?\d+(?:\.\d+)?(?=-\d+\.\d)|\S+')  # -999.9 may fill its column
_PHRASE = re.compile(r'"[^"]*"|\S+(?: \S+)*')
_NAME = re.compile(r"\S+(?: [(\[].*?[)\]])?")


def kind_of(cell: str) -> str:
    """One of "missing", "number", "time" and "text"."""
    return _kind_of(cell.translate(_ZEROED))


@lru_cache(maxsize=4096)
def _kind_of(cell: str) -> str:
    if is_missing(cell):
        return "missing"
    if is_number(cell.replace("0", "1")) and cell.lower() not in TRUTH_VALUES:  # NO may be a name
        return "number"
    with_a_number = re.search(
        r"(0[-/.mMqQ]0+ |0000 |-00 |[AP]M |:00 (?![-+]?0000$))[-+]?[0.]+$", cell
    )
    return "time" if _TIME.fullmatch(cell) and not with_a_number else "text"


def split(line: str, separator: str) -> Row:
    """The cells of one line."""
    if separator == WHITESPACE:
        return [cell.strip('"') for cell in _TOKEN.findall(line)]
    if '"' not in line or len(line) > csv.field_size_limit():
        return [cell.strip(' \t\n"') for cell in line.split(separator)]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


@dataclass(frozen=True, kw_only=True, eq=False)
class Shape:
    """What most of some lines have in common."""

    separator: str
    rows: list[Row]  # those of the commonest width
    kinds: dict[int, str]  # of the columns that hold numbers or times
    anchor: int  # the column that marks a row of data: its time, or else its first number
    digits: int  # in those columns: the more, the likelier that this is the separator
    spans: list[tuple[int, int]]  # where each column stands, if spaces line them up

    @classmethod
    def of(cls, lines: list[str], separator: str) -> Self | None:
        """None if no line, parted in this way, holds a number or a time."""
        groups: dict[int, list[tuple[str, Row, list[str]]]] = {}
        votes: Counter[int] = Counter()
        for line in lines:
            row = split(line, separator)
            seen = [kind_of(cell) for cell in row[:COLUMNS_INSPECTED]]
            if count := seen.count("number") + seen.count("time"):
                groups.setdefault(len(row), []).append((line, row, seen))
                votes[len(row)] += min(count, 2)
        if not groups:
            return None
        texts, rows, cells = zip(*groups[max(votes, key=lambda n: (votes[n], n))], strict=True)
        kinds, merits = {}, {}
        for column, down in enumerate(zip(*cells, strict=True)):
            kind = max(("number", "time", "text"), key=down.count)
            if kind != "text" and kind in down:
                kinds[column] = kind
                merits[column] = 2 * down.count(kind) > len(down), kind == "time"
        if not kinds:
            return None
        data = "".join(row[column] for row in rows for column in kinds)
        return cls(
            separator=separator,
            rows=list(rows),
            kinds=kinds,
            anchor=max(merits, key=merits.__getitem__),
            digits=data.translate(_ZEROED).count("0"),
            spans=_spans(list(texts)) if separator == WHITESPACE else [],
        )

    @property
    def width(self) -> int:
        return len(self.rows[0])

    @property
    def dated(self) -> bool:
        return self.kinds[self.anchor] == "time"

    @property
    def pattern(self) -> str:
        """A quick test, which most rows of data pass and few other lines."""
        start = rf"(?i)(\d|{_WEEKDAY}|{MONTH}[-/. ]+\d|q\d)" if self.dated else r"[-+(.$€£−]*\d"
        if self.separator == WHITESPACE:
            return rf'^\s*(("[^"]*"|[^\s#]\S*)\s+){{{self.anchor}}}"?{start}'
        part = f"\\x{{{ord(self.separator):x}}}"
        return rf'^(( *"[^"]*"|[^#{part}][^{part}]*|){part}){{{self.anchor}}}[ "]*{start}'

    def anchor_of(self, row: Row) -> str:
        return row[self.anchor] if self.anchor < len(row) else ""

    def cells(self, line: str) -> Row:
        """Where spaces line the columns up, a cell may be blank or hold a space."""
        row = split(line, self.separator)
        if self.separator != WHITESPACE:
            return row
        indented = self.spans and line[: self.spans[0][1] + 1].isspace()
        if len(row) == self.width and not indented:
            return row
        for words in _PHRASE, _NAME:
            found = words.findall(line)
            if len(found) == self.width and kind_of(row[0]) == "text" and not indented:
                return found
        if not self.spans or "  " not in line.strip():
            return row
        row = [""] * (self.width + 1)
        for token in _TOKEN.finditer(line):
            overlaps = [min(end, token.end()) - max(at, token.start()) for at, end in self.spans]
            beyond = token.start() > self.spans[-1][1]
            column = self.width if beyond else overlaps.index(max(overlaps))
            row[column] = f"{row[column]} {token[0]}".strip()
        return row if row[-1] else row[:-1]

    def tally(self, row: Row) -> tuple[str, int, int]:
        """The kind of the anchor's cell; how many cells fit their column, and how many do not."""
        seen = {i: kind_of(row[i]) for i in self.kinds if i < len(row)}
        fits = sum(kind in ("number", self.kinds[i]) for i, kind in seen.items())
        given = sum(kind != "missing" for kind in seen.values())
        return seen.get(self.anchor, "missing"), fits, given - fits

    def is_data(self, row: Row) -> bool:
        anchor, fits, misfits = self.tally(row)
        if anchor != "missing":
            return anchor == self.kinds[self.anchor] and (self.dated or fits >= misfits)
        if fits:
            return fits > misfits
        # A gap in every series still has its labels.
        labels = [i for i in range(self.width) if i not in self.kinds and self.rows[0][i]]
        return (
            not (misfits or self.dated) and len(row) >= self.width and all(row[i] for i in labels)
        )

    def is_like(self, row: Row) -> bool:
        """At either end of the table, a sparse row must also spell its numbers as the others do."""
        _, fits, misfits = self.tally(row)
        if misfits and len(row) > self.width:
            return False
        given = {i: row[i] for i in self.kinds if i < len(row) and kind_of(row[i]) != "missing"}
        whole = len(row) >= self.width and fits > 1 and not misfits
        return self.is_data(row) and (
            whole
            or 2 * len(given) > len(self.kinds)
            or all(_look(x) in {_look(other[i]) for other in self.rows} for i, x in given.items())
        )


def find_shape(lines: list[str], separator: str | None) -> Shape | None:
    """The shape under `separator`, or under the one that makes the most numbers and times."""
    if separator is not None:
        return Shape.of(lines, separator)
    text = "".join(lines)
    shapes = [Shape.of(lines, one) for one in SEPARATORS if one in text or one == "\t"]
    return max(filter(None, shapes), key=_merit, default=None)


def _merit(shape: Shape) -> tuple[float, bool]:
    """Digits within a label, as in `gauge 12`, must not make spaces the separator."""
    words = [cell for cell in shape.rows[0] if kind_of(cell) == "text"]
    if shape.separator == WHITESPACE and any(re.search(r"[,;|]-?\d", word) for word in words):
        return 0, False
    if shape.width == 1:
        return shape.digits * (not shape.dated), False
    return shape.digits * (2 if shape.separator == "\t" else 1), True


def _spans(lines: list[str]) -> list[tuple[int, int]]:
    places = zip(*([token.span() for token in _TOKEN.finditer(x)] for x in lines), strict=True)
    spans = [(min(at for at, _ in down), max(end for _, end in down)) for down in places]
    lined_up = all(left[1] <= right[0] for left, right in pairwise(spans))
    return spans if lined_up and any("  " in line for line in lines) else []


def _look(cell: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\d.,:/]", "", cell))
