"""Leave out what people put around and between the data: repeated headers, totals, margins and remarks."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from .assembly import Grid, to_table
from .cells import caseless
from .layout import SIDE_SHARE, Layout
from .numerals import read_numeral
from .options import ReadOptions
from .table import Table, name_key

_TOTALS = re.compile(r"(?:(?:grand )?totals?|sum|summe|gesamt|(average|mean)) ?:?", re.IGNORECASE)


def _rows_matching(grid: Grid, cells: Sequence[str], start: int = 0) -> NDArray[np.intp]:
    """The rows that equal ``cells`` from column ``start`` on. Few rows survive the first column."""
    rows = np.arange(len(grid.lines))
    for position, (column, cell) in enumerate(zip(grid.columns, cells, strict=False)):
        if len(rows) and position >= start and position not in grid.margins:
            rows = rows[np.asarray(pc.equal(pc.utf8_trim_whitespace(column.take(rows)), cell.strip()))]
    return rows


def _mark_margins(grid: Grid, layout: Layout, options: ReadOptions) -> None:
    """Find the columns that are empty and unnamed, or hold only a few remarks beside the table."""
    if options.known.values and grid.names is None:
        return  # new rows go by position, and an empty column may be a feature that is missing
    margins, remarks, past_gap = set(), set[int](), False
    for position, column in enumerate(grid.columns):
        name = grid.names[position].strip() if grid.names else ""
        beside = position >= layout.span.stop
        if name_key(name or f"column{position + 1}") in options.known.features or (name and not past_gap):
            continue
        rows = np.flatnonzero(np.asarray(pc.not_equal(pc.utf8_trim_whitespace(column), "")))
        # Without a header, a seldom filled column may be a feature, unless it holds text at the far right.
        aside = position not in layout.span and (
            grid.names or (beside and not all(read_numeral(grid.cell(row, position)) for row in rows[:20]))
        )
        if (not len(rows) and not name) or (aside and len(rows) <= max(1, SIDE_SHARE * len(column))):
            margins.add(position)
            remarks.update(grid.lines[rows].tolist(), [layout.header.line] if name and layout.header else [])
            past_gap |= beside and not len(rows)
    grid.margins = frozenset(margins)
    grid.note_skipped(sorted(remarks), "remarks", "the cells beside the table on ")


def _is_totals(grid: Grid, last: int, categories: frozenset[str]) -> bool:
    """Whether the last row starts with a word like "Total" that its column has nowhere else."""
    cells = {at: grid.cell(last, at) for at in range(len(grid.columns)) if at not in grid.margins}
    position = next((at for at in list(cells)[:3] if cells[at]), None)
    if position is None or not (word := _TOTALS.fullmatch(cells.pop(position))):
        return False
    column, others = grid.columns[position], cells.values()
    if caseless(word[0]) in categories or pc.sum(pc.equal(column, column[last])).as_py() > 1:
        return False
    # "Average" may be a category, so it also takes a gap where the row would have its label.
    return all(map(read_numeral, filter(None, others))) and (not word[1] or "" in others)


def trimmed(grid: Grid, layout: Layout, options: ReadOptions, description: str) -> Table:
    """The table of a text file or a sheet."""
    grid.note_skipped(layout.skipped, "text above the data")
    _mark_margins(grid, layout, options)
    empty = [""] * len(grid.columns)
    keep = np.ones(len(grid.lines), dtype=bool)
    for heading in layout.headings or [grid.names or empty]:
        if any(heading) and not any(map(read_numeral, heading)):
            repeats = _rows_matching(grid, heading)
            if len(repeats) and len(empty) > 2:  # with the title above each
                repeats = np.union1d(repeats, np.intersect1d(repeats - 1, _rows_matching(grid, empty, 1)))
            keep[repeats] = False
    grid.note_skipped(grid.lines[~keep].tolist(), "the heading of the table again")
    blank = np.zeros_like(keep)
    blank[_rows_matching(grid, empty)] = True
    filled = np.flatnonzero(keep & ~blank)
    if len(filled) > 1 and _is_totals(grid, int(filled[-1]), options.known.values):
        grid.note_skipped([int(grid.lines[filled[-1]])], "totals")
        filled = filled[:-1]
    if len(filled):
        end = filled[-1] + 1
        grid.note_skipped(grid.lines[end:][blank[end:] & (len(empty) > 1)].tolist(), "empty, after the data")
        keep[end:] = False
    grid.blank = grid.lines[blank & keep].tolist()
    if not keep.all():
        grid.columns, grid.lines = [column.filter(keep) for column in grid.columns], grid.lines[keep]
    header = f"header on {grid.unit} {layout.header.line}" if layout.header else "no header"
    return to_table(grid, options, f"{description}, {header}")
