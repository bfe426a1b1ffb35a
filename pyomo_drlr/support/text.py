"""Plain text that is safe to print, whatever the user's file holds."""

from __future__ import annotations

import textwrap
import unicodedata
from collections.abc import Sequence

WIDTH = 96
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def _escaped(character: str) -> str:
    controls = unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
    return (
        ascii(character)[1:-1]
        if controls or unicodedata.bidirectional(character) in _REORDERING
        else character
    )


def printable(text: object) -> str:
    """One line of text, in which characters that would steer a terminal are written as escapes."""
    return "".join(map(_escaped, str(text)))


def shortened(text: object, longest: int) -> str:
    """A name of at most this length. The middle is cut, since similar names differ at their ends."""
    whole, half = printable(text), longest // 2
    return whole if len(whole) <= longest else f"{whole[: half - 3]}...{whole[-half:]}"


def paragraph(*sentences: str) -> list[str]:
    """Sentences as lines that fit a terminal."""
    return textwrap.wrap(printable(" ".join(filter(None, sentences))), WIDTH, break_on_hyphens=False)


def table(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Lines of aligned cells. The first ``left`` columns hold text, and the others numbers."""
    from tabulate import tabulate

    cells = [[printable(cell) for cell in row] for row in rows]
    sides = ["left" if index < left else "right" for index in range(max(map(len, cells), default=0))]
    lines = tabulate(cells, tablefmt="plain", colalign=sides, disable_numparse=True).splitlines()
    return [line.rstrip() for line in lines]
