"""``read_table``: tell a file's format from its content, and hand it to that format's reader."""

from __future__ import annotations

import dataclasses
import importlib
import itertools
import re
from pathlib import Path
from typing import Any

from ...support.errors import InputError
from ...support.files import StrPath
from .options import ReadOptions
from .source import Data, first_lines, read_bytes, to_utf8
from .table import Table

_MAGIC = {b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel", b"PAR1\x15": "parquet"}
_MODULES = {"csv": "delimited", "excel": "workbook"}
_PAIRS = re.compile(
    rb"\s*(?:[-+.0-9?][-+.,0-9eE]*\s+)?(?:qid:\d+\s+)?\d+:[-+.0-9eE]+(?:\s+\d+:\S+)*\s*(?:#.*)?"
)
_LONE_LABEL = re.compile(rb"\s*[-+.0-9]+\s*")


def _text_format(data: Data) -> str:
    content = (line.strip() for line in first_lines(data))
    lines = list(itertools.islice((line for line in content if line[:1] not in b"%#"), 50))
    first = lines[0].lower() if lines else b""
    if first.startswith(b"@relation"):
        return "arff"
    if re.match(rb'<(\?xml|!doctype|html|table)|\[?\s*\{\s*("|$)|\[$', first):
        raise InputError("The file holds JSON, XML or a web page, not a table. Export the data as CSV.")
    rows = [line for line in lines if not _LONE_LABEL.fullmatch(line)]
    return "libsvm" if 2 * sum(bool(_PAIRS.fullmatch(line)) for line in rows) > len(rows) else "csv"


def read_table(path: StrPath, **options: Any) -> Table:
    """Read delimited text, a workbook, Parquet, ARFF or LIBSVM, compressed or not.

    Whatever is not given is inferred from the content, and ``description`` and ``notes`` say what was.

    Keyword Args:
        format: "csv", "excel", "parquet", "arff" or "libsvm".
        separator: One character, or "comma", "semicolon", "tab", "pipe" or "space".
        header: Whether a row names the columns.
        decimal: "." or ",". It settles cells like 1,234.
        encoding: The name of a text encoding.
        sheet: The name of a sheet, or its position from 1.
        skip_lines: How many lines to ignore at the top.
        missing: Further texts or numbers that stand for a missing value.
    """
    settings = ReadOptions(**options)
    try:
        data = read_bytes(Path(path).expanduser())
        if not data:
            raise InputError("The file is empty. Export the table again.")
        kind = settings.format or next(
            (kind for magic, kind in _MAGIC.items() if data[: len(magic)] == magic), None
        )
        if kind not in ("excel", "parquet"):
            data, encoding = to_utf8(data, settings)
            kind = kind or _text_format(data)
        reader = importlib.import_module(f".formats.{_MODULES.get(kind, kind)}", __package__)
        table: Table = reader.read(data, settings, encoding) if kind == "csv" else reader.read(data, settings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return dataclasses.replace(table, encoding=settings.encoding)
