"""The flags that override what is inferred about a file, shared by the commands that read one."""

from __future__ import annotations

import argparse
from typing import Any

from ..tables.reading.options import FORMATS, SEPARATORS
from .arguments import SEVERAL

_READING = ("format", "separator", "header", "decimal", "encoding", "sheet", "skip_lines")
_MARKERS = ("missing", "not_missing")
_LABELLING = ("target", "positive", "drop", "numeric", "categorical")


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the file (inferred unless given)").add_argument
    add("--format", choices=FORMATS, metavar="NAME", help=f"one of: {', '.join(FORMATS)}")
    add("--separator", metavar="CHAR", help=f"one character, or one of: {', '.join(SEPARATORS)}")
    add("--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns")
    add("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ',': settles numbers like 1,234")
    add("--encoding", metavar="NAME", help="the text encoding, such as cp1251 or shift_jis")
    add("--sheet", metavar="NAME", help="the sheet of a workbook, by name or position from 1")
    add("--skip-lines", type=int, default=0, metavar="N", help="ignore the first N lines")
    add("--missing", metavar="TEXT", help="further cells that stand for no value", **SEVERAL)
    add("--not-missing", metavar="TEXT", help="cells such as NA that are a category", **SEVERAL)


def add_label_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("columns (by name, or by position from 1)").add_argument
    add("--target", metavar="COLUMN", help="the label (default: the last column)")
    add(
        "--positive",
        metavar="VALUE",
        help="one class, against all others (default: the last of two; of more, each is a class)",
    )
    add("--drop", metavar="COLUMN", help="columns to leave out", **SEVERAL)
    add(
        "--numeric",
        metavar="COLUMN",
        help="columns to use as numbers, even if they look like ids",
        **SEVERAL,
    )
    add("--categorical", metavar="COLUMN", help="columns to use as categories", **SEVERAL)


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of ``read_table``, and of the methods of ``SavedModel``."""
    return {name: getattr(args, name) for name in (*_READING, *_MARKERS)}


def label_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of ``label_table``."""
    return {name: getattr(args, name) for name in _LABELLING}
