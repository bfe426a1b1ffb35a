"""Which of a file's first rows are titles, which is the header, and where the data starts."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...support.errors import InputError
from .cells import caseless, is_date, missing_markers, tidy
from .numerals import read_numeral
from .options import ReadOptions
from .table import name_key

HEAD_ROWS = 200
SIDE_SHARE = 1 / 3  # an outer column that is filled in no more of the rows may hold only remarks
_EDGE = 30  # in a wide table, this many columns at each side speak for the rest


class Row(NamedTuple):
    line: int
    cells: Sequence[str]

    @property
    def is_comment(self) -> bool:
        return bool(self.cells) and self.cells[0].lstrip().startswith(("#", "```"))


@dataclass(frozen=True)
class Layout:
    header: Row | None
    first: Row | None
    width: int
    skipped: list[int]
    span: range  # from the first to the last column that is commonly filled
    headings: list[Sequence[str]]  # the rows of a header that has two


class Votes(NamedTuple):
    """How a row's cells compare with the columns below them."""

    numbers: int  # numbers in number columns
    words: int  # text in number columns
    familiar: int  # categories that occur in other rows
    novel: int  # text that occurs nowhere else in a column of few categories


def _number(cell: str) -> float | None:
    numeral = read_numeral(cell)
    return numeral.value(None) if numeral else 0.0 if is_date(cell) else None


def _joined_names(upper: list[str], lower: list[str]) -> list[str]:
    """Each name after that of its group, where the group has several columns."""
    repeated = {name for name, count in Counter(lower).items() if name and count > 1}
    groups = [""]
    for top, name in zip(upper, lower, strict=True):
        # A merged cell is saved in its first column only. Where groups share names, another name is in none.
        continues = name in repeated if repeated else name
        groups.append(top or (groups[-1] if continues else ""))
    sizes = Counter(groups)
    return [
        f"{group} {name}".strip() if sizes[group] > 1 and group != name else name or group
        for group, name in zip(groups[1:], lower, strict=True)
    ]


class _Head:
    """The first rows of a table, and what each column holds in the later half of them."""

    def __init__(self, rows: list[Row], options: ReadOptions) -> None:
        self.rows, self.known, self.missing = rows, options.known, missing_markers(options.missing)
        lengths = Counter(len(row.cells) for row in rows[(len(rows) - 1) // 2 :])
        self.width = max(lengths, key=lambda length: (lengths[length], length))
        whole = [row.cells for row in rows if len(row.cells) == self.width]
        common = [
            position
            for position, column in enumerate(zip(*whole, strict=True))
            for part in (column, column[len(column) // 2 :])
            if sum(map(bool, map(str.strip, part))) > max(1, SIDE_SHARE * len(part))
        ]
        self.span = range(common[0], common[-1] + 1) if common else range(self.width)
        self.columns = sorted({*self.span[:_EDGE], *self.span[-_EDGE:]})
        self.used = max(len(self.filled(row)) for row in rows if len(row.cells) == self.width)
        full = list(dict.fromkeys(self.sample(row) for row in rows if len(row.cells) == self.width))
        self.seen = [Counter(caseless(cell) for cell in column if cell) for column in zip(*full, strict=True)]
        self.ranges: dict[int, tuple[float, float]] = {}
        for position, column in enumerate(zip(*full[-max(len(full) // 2, 1) :], strict=True)):
            found = [_number(cell) for cell in column if cell]
            if 2 * len(values := [value for value in found if value is not None]) > len(found):
                self.ranges[position] = min(values), max(values)

    def filled(self, row: Row) -> list[str]:
        """The cells that are not empty, without remarks beside the table."""
        cells = row.cells[self.span.start : self.span.stop] if len(row.cells) == self.width else row.cells
        return [cell for cell in cells if cell.strip()]

    def sample(self, row: Row) -> tuple[str, ...]:
        cells = (tidy(row.cells[j]) if j < len(row.cells) else "" for j in self.columns)
        return tuple("" if cell.lower() in self.missing else cell for cell in cells)

    def is_thin(self, row: Row) -> bool:
        """Whether the row has too few cells to be the header."""
        filled = len(self.filled(row))
        return 2 * filled <= self.used and (filled < self.used - 1 or len(row.cells) < self.width)

    def years(self, cells: Sequence[str]) -> bool:
        """Whether the numbers among the cells are all years, unlike those in the columns below."""
        found = [
            (cells[j], low, high) for j, (low, high) in self.ranges.items() if _number(cells[j]) is not None
        ]
        return len(found) > 1 and all(
            re.fullmatch(r"(19|20)\d\d", cell) and not low / 2 <= int(cell) <= 2 * high
            for cell, low, high in found
        )

    def votes(self, row: Row) -> Votes:
        tally, cells = [0, 0, 0, 0], self.sample(row)
        years = self.years(cells)
        for position, (cell, seen) in enumerate(zip(cells, self.seen, strict=True)):
            if cell and position in self.ranges:
                tally[years or _number(cell) is None] += 1
            elif cell and (seen[caseless(cell)] > 1 or caseless(cell) in self.known.values):
                tally[2] += 1
            elif cell and 2 * len(seen) <= seen.total() + 2:
                tally[3] += 1
        return Votes(*tally)

    def numbers_are_names(self, row: Row, votes: Votes) -> bool:
        """Whether the row counts 0, 1, 2, ... or lists years or wavelengths, unlike the rows below it."""
        cells = self.sample(row)
        found = {j: value for j in self.ranges if (value := _number(cells[j])) is not None}
        steps = {b - a for a, b in itertools.pairwise(list(found.values())[:_EDGE])}
        if votes.familiar or not steps or min(steps) <= 0 or len(self.rows) == 1:
            return False
        outside = sum(not self.ranges[j][0] <= value <= self.ranges[j][1] for j, value in found.items())
        counting = steps == {1} and cells[min(found)] in ("0", "1")
        if votes.words + votes.novel:
            regular = len(steps) == 1 and len(found) > 2
            return regular or (counting and cells[min(found)] == "0") or outside == len(found) > 1
        # With no word to go by, the last column must be a label that never takes the value in this row.
        return (
            counting
            and len(found) > 2
            and len(self.seen[-1]) == 3 < self.seen[-1].total() - 3
            and outside > 0
        )

    def is_data(self, row: Row) -> bool:
        votes = self.votes(row)
        if self.numbers_are_names(row, votes):
            return False
        return votes.numbers + votes.familiar > votes.words + 0.75 * votes.novel or not any(self.sample(row))

    def rank(self, row: Row) -> tuple[bool, int]:
        return len(row.cells) == self.width, min(len(set(self.filled(row))), self.used)

    def named_header(self) -> Row | None:
        """The row that holds the names that the training file had."""
        for row in self.rows if self.known.values else []:
            keys = set(map(name_key, row.cells))
            hits = len(self.known.words & keys)
            if self.known.features and self.known.features <= keys:
                return row
            if not self.is_thin(row) and (self.is_data(row) or 2 * hits > self.used):
                return row if 2 * hits > self.used else None
        return None

    def likely_header(self, forced: bool) -> Row | None:
        wide = [row for row in self.rows if not self.is_thin(row)]
        candidates = list(itertools.takewhile(lambda row: not self.is_data(row), wide))
        if not candidates:
            if not forced:
                return None
            # If the first full row is plainly data, the header is the one above, however few names it has.
            above = [row for row in self.rows if row.line < wide[0].line and len(row.cells) == self.width]
            return above[-1] if above and self.votes(wide[0]).familiar else wide[0]
        best = candidates[0]
        for row in candidates[1:]:
            votes, comment = self.votes(row), best.is_comment and not row.is_comment
            if votes.words or comment or len(best.cells) != self.width:
                apart = comment or row.line > best.line + 1
                if self.rank(row) > self.rank(best) or (apart and self.rank(row) == self.rank(best)):
                    best = row
        # A remark that happens to hold separators, above rows that have no header.
        return None if best.is_comment and len(best.cells) != self.width else best

    def joined(self, upper: Row, lower: Row) -> Row | None:
        """One header from group names above column names, if neither row alone names every column."""
        if not len(upper.cells) == len(lower.cells) == self.width or len(self.filled(upper)) < 2:
            return None
        votes = self.votes(lower)
        if (
            votes.numbers
            or votes.familiar
            or not (votes.words or votes.novel > 1)
            or self.votes(upper).numbers
        ):
            return None
        joined = _joined_names([*map(tidy, upper.cells)], [*map(tidy, lower.cells)])
        named = [j for j in self.span if joined[j]]

        def complete(cells: Sequence[str], columns: list[int]) -> bool:
            return len({cells[j].strip() for j in columns} - {""}) == len(columns)

        # The first column may hold row names, which need no name of their own.
        alone = complete(upper.cells, named) or complete(
            lower.cells, [j for j in named if j or lower.cells[0]]
        )
        # A model that was fitted under other names needs those.
        expected = self.known.features <= {*map(name_key, joined), *self.known.features - self.known.words}
        return Row(lower.line, joined) if complete(joined, named) and expected and not alone else None

    def is_units(self, row: Row) -> bool:
        votes = self.votes(row)
        return votes.words > 1 and not votes.numbers and not votes.familiar and len(row.cells) == self.width

    def starts_data(self, row: Row) -> bool:
        if not self.is_thin(row):
            return not row.is_comment or self.is_data(row)
        votes = self.votes(row)
        return len(row.cells) == self.width and not votes.words and not votes.novel and not row.is_comment


def find_layout(head: Sequence[Row], options: ReadOptions) -> Layout:
    """Judge the first rows of a table by the columns that the later ones form."""
    rows = [row for row in head if any(map(str.strip, row.cells))]
    if not rows:
        raise InputError("The file is empty. Export the table again.")
    table = _Head(rows, options)
    header, headings = None, []
    if options.header and options.skip_lines:
        header = rows[0]
    elif options.header is not False:
        header = table.named_header() or table.likely_header(forced=bool(options.header))
    for upper, lower in itertools.pairwise(rows):
        if header in (upper, lower) and lower.line == upper.line + 1 and (both := table.joined(upper, lower)):
            header, headings = both, [upper.cells, lower.cells]
            break
    if header is None:
        first = next(filter(table.starts_data, rows), None)
    else:
        below = [row for row in head if row.line > header.line and row.cells]
        # Below two rows of names, pandas gives a row to the name of its index.
        extra = len(below) > 1 and (table.is_units(below[0]) or (headings and not any(below[0].cells[1:])))
        first = next(iter(below[bool(extra) :]), None)
    taken = (header.line, header.line - bool(headings)) if header else ()
    skipped = [row.line for row in rows if row.line not in taken and (first is None or row.line < first.line)]
    return Layout(header, first, table.width, skipped, table.span, headings)
