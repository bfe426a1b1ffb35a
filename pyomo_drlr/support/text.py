"""Plain text that is safe to print, whatever the user's file holds."""

from __future__ import annotations

import textwrap
import unicodedata
from collections.abc import Sequence

WIDTH = 96
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def _harmless(character: str) -> str:
    controls = unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
    return (
        ascii(character)[1:-1]
        if controls or unicodedata.bidirectional(character) in _REORDERING
        else character
    )


def printable(text: object) -> str:
    """One line of text, in which characters that would steer a terminal are written as escapes."""
    return "".join(map(_harmless, str(text)))


def shortened(text: object, longest: int) -> str:
    """A name that leaves room for what is beside it. Its middle goes, since names differ at their ends."""
    whole, half = printable(text), longest // 2
    return whole if len(whole) <= longest else f"{whole[: half - 3]}...{whole[-half:]}"


def paragraph(*sentences: str) -> list[str]:
    """Sentences as lines that fit a terminal."""
    return textwrap.wrap(printable(" ".join(sentences)), WIDTH, break_on_hyphens=False)


def table(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Lines of aligned cells. The first ``left`` columns hold text, and the others numbers."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if index < left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    ]
