"""Excel and OpenDocument workbooks."""

from __future__ import annotations

import dataclasses
import io
import itertools
import re
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ....support.errors import InputError
from ....support.wording import names, option, quoted
from ..assembly import Grid, string_columns
from ..cells import as_text, tidy
from ..layout import HEAD_ROWS, Row, find_layout
from ..options import ReadOptions, check_size
from ..table import Table, match_names
from ..trimming import trimmed

_LONGEST_GAP = 1000
# A cell with a formula and no value. One of type "str" has been calculated, and gave an empty text.
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+)\d+"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def _sheet(book: Any, wanted: str | int | None, merges: bool) -> Any:
    """The sheet that was asked for, else the first visible one that is not just a few notes."""
    titles = book.sheet_names
    if wanted is not None:
        position = None if isinstance(wanted, int) else match_names([wanted], titles)[0]
        if position is None and str(wanted) in map(str, range(1, len(titles) + 1)):
            position = int(wanted) - 1
        if position is None:
            raise InputError(f"There is no sheet {quoted(wanted)}. Give one of {names(titles, 20)}.")
        return book.get_sheet_by_index(position, load_merged_cells=merges)
    sheets = [
        book.get_sheet_by_name(about.name, load_merged_cells=merges)
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    if not sheets:
        raise InputError(
            f"The workbook has no visible sheet of cells. Pass {option('sheet')} with one of {names(titles)}."
        )
    sizes = [sheet.height * max(sheet.width - 1, 0.1) for sheet in sheets]
    return next(sheet for sheet, size in zip(sheets, sizes, strict=True) if 4 * size >= max(sizes))


def _unmerged(sheet: Any, merges: bool) -> list[list[Any]]:
    """The sheet's cells. One that is merged down a column counts in each of its rows, as a reader sees it."""
    values: list[list[Any]] = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, column), (last, right) in sheet.merged_cell_ranges if merges else ():
        if column == right and 0 <= first - top < len(values) and 0 <= column - left < sheet.width:
            for row in values[first - top + 1 : last - top + 1]:
                row[column - left] = values[first - top][column - left]
    return values


def _rows(values: list[list[Any]], top: int, skip: int) -> Iterator[Row]:
    """The rows as text, without the gulf between a table and a stray cell far below it."""
    gap = 0
    for line, row in enumerate(values, top):
        gap = gap + 1 if row.count("") == len(row) else 0
        if line > skip and gap <= _LONGEST_GAP:
            yield Row(line, [as_text(value) for value in row])


def _uncalculated(data: bytes, position: int) -> set[int]:
    """The columns of an xlsx sheet with formulas that a script wrote, which the library reads as empty."""
    try:
        xml = zipfile.ZipFile(io.BytesIO(data)).read(f"xl/worksheets/sheet{position + 1}.xml")
    except (zipfile.BadZipFile, KeyError):
        return set()
    letters = set(_UNCALCULATED.findall(xml)) if b"</f>" in xml else set()
    return {sum(26**power * (code - 64) for power, code in enumerate(name[::-1])) - 1 for name in letters}


def read(data: bytes, options: ReadOptions) -> Table:
    merges = b"opendocument" not in data[:100]  # the library reads no merged cells from an ods file
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _sheet(book, options.sheet, merges)
        check_size(sheet.height, sheet.width)
        values = _unmerged(sheet, merges)
    except CalamineError as error:
        raise InputError(
            f"The workbook cannot be read ({error}). It may be cut off, have a password, or have a cell far "
            "from the table. Save the table alone in a new file."
        ) from None
    top = sheet.start[0] + 1 if values else 1
    rows = _rows(values, top, options.skip_lines)
    head = list(itertools.islice(rows, HEAD_ROWS))
    layout = find_layout(head, options)
    body = [row for row in itertools.chain(head, rows) if layout.first and row.line >= layout.first.line]
    columns, lines = string_columns((row.cells for row in body), layout.width), [row.line for row in body]
    grid = Grid(columns, np.array(lines, dtype=np.int64), "row", layout.header and layout.header.cells)
    grid.stored = dict(enumerate(values, top))
    if options.sheet is None and (others := [title for title in book.sheet_names if title != sheet.name]):
        grid.notes.append(
            f"Read the sheet {quoted(sheet.name)}, not {names(others)}; {option('sheet')} chooses."
        )
    found = _uncalculated(data, book.sheet_names.index(sheet.name))
    formulas = [tidy(name) for at, name in enumerate(grid.names or (), sheet.start[1]) if at in found]
    reason = "formulas with no stored values"
    if found:
        holder = f"In {names(formulas)}, the sheet" if formulas else "The sheet"
        grid.notes.append(f"{holder} has {reason}. Open the workbook in a spreadsheet program and save it.")
    table = trimmed(grid, layout, options, f"workbook, sheet {quoted(sheet.name)}")
    unusable = {name: reason for name in formulas if name in table.frame and table.frame[name].isna().all()}
    return dataclasses.replace(table, unusable=unusable)
