"""``read_table``: tell a file's format from its content, and hand it to that format's reader."""

from __future__ import annotations

import importlib
import itertools
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...support.errors import InputError
from ...support.files import StrPath
from .options import FORMATS, ReadOptions
from .source import first_lines, read_bytes, to_utf8
from .table import Table

# How binary files start. A key that is not in FORMATS names a format that is not read.
_SIGNATURES = {
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1\x15",
    "feather": rb"ARROW1\0\0|FEA1\0",
    "stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "spss": rb"\$FL[23]@",
    "sas": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "R data": rb"RD[ABX][23]\n|X\n\0\0\0[\x02\x03]",
    "a MATLAB workspace": rb"MATLAB \d\.\d MAT",
    "HDF5 data": rb"\x89HDF",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "ORC or Avro data": rb"ORC[\0-\x08\x11]|ORC\n[\0-\x08]|Obj\x01",
    "a database": rb"SQLite format 3\0|\0\x01\0\0Standard (Jet|ACE)|(?s:.{8})DUCK.\0",
    "a PDF document": rb"%PDF-",
}
_TEXT_FORMATS = (None, "csv", "arff", "libsvm", "jsonl")
_MODULES = {"csv": "delimited", "excel": "workbook", "arff": "arff", "libsvm": "libsvm"}
_PAIRS = re.compile(
    rb"\s*(?:[-+.0-9?][-+.,0-9eE]*\s+)?(?:qid:\d+\s+)?\d+:[-+.0-9eE]+(?:\s+\d+:\S+)*\s*(?:#.*)?"
)
_RECORD = re.compile(rb'\{\s*".*\}')
_LONE_LABEL = re.compile(rb"\s*[-+.0-9]+\s*")


def _text_format(data: bytes, options: ReadOptions) -> str:
    content = (line.strip() for line in first_lines(data))
    lines = list(itertools.islice((line for line in content if line[:1] not in b"%#"), 50))
    first = lines[0].lower() if lines else b""
    if first.startswith(b"@relation"):
        return "arff"
    # A lone line with nested values is a whole JSON document, not one record.
    if (
        any(map(_RECORD.fullmatch, lines[:2]))
        and first[:1] != b"["
        and (len(lines) > 1 or not re.search(rb'":\s*[\[{]', first))
    ):
        return "jsonl"
    if re.match(rb'<(\?xml|!doctype|html|table)|\[?\s*\{\s*("|$)|\[$', first):
        kind = "XML or a web page" if first.startswith(b"<") else "a JSON document"
        raise InputError(f"The file holds {kind}, which is not read. Export the table as CSV or JSON lines.")
    rows = [line for line in lines if not _LONE_LABEL.fullmatch(line)]
    sparse = 2 * sum(bool(_PAIRS.fullmatch(line)) for line in rows) > len(rows)
    return "libsvm" if sparse and not options.header else "csv"


def _read(path: Path, options: ReadOptions) -> Table:
    data = path if path.is_dir() else read_bytes(path)
    if not data:
        raise InputError("The file is empty. Export the table again.")
    kind, encoding, notes = "parquet", None, tuple[str, ...]()
    if isinstance(data, bytes):
        found = options.format or next((k for k, start in _SIGNATURES.items() if re.match(start, data)), None)
        if found in _TEXT_FORMATS:
            data, encoding, notes = to_utf8(data, options)
        kind = found or _text_format(data, options)
    if kind not in FORMATS:
        raise InputError(f"The file holds {kind}, which is not read. Export the table as CSV or Parquet.")
    reader = importlib.import_module(f".formats.{_MODULES.get(kind, 'typed')}", __package__)
    table: Table = reader.read(data, replace(options, format=kind))
    return replace(table, encoding=encoding, notes=(*notes, *table.notes))


def read_table(path: StrPath, **options: Any) -> Table:
    """Read a table from a file, compressed or not, or from a folder of Parquet parts.

    Whatever is not given is inferred from the content, and ``description`` and ``notes`` say what was.

    Keyword Args:
        format: "csv", "excel", "parquet", "feather", "jsonl", "stata", "spss", "sas", "xport", "arff" or
            "libsvm".
        separator: One character, or "comma", "semicolon", "tab", "pipe" or "space".
        header: Whether a row names the columns.
        decimal: "." or ",". It settles cells like 1,234.
        encoding: The name of a text encoding.
        sheet: The name of a sheet, or its position from 1.
        skip_lines: How many lines to ignore at the top.
        missing: Further texts or numbers that stand for a missing value.
        not_missing: Texts such as "NA" that are values in a column of text.
        keep: Columns, by name or position, whose exact text is wanted in ``Table.verbatim``.
    """
    settings = ReadOptions(**options)
    try:
        return _read(Path(path).expanduser(), settings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
