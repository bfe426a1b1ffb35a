"""What a user can say about a file instead of having it inferred, and the size limits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...support.errors import InputError
from .cells import caseless

FORMATS = {"csv": "delimited text", "excel": "workbook", "arff": "ARFF", "libsvm": "LIBSVM"}
FORMATS |= {"parquet": "Parquet", "feather": "Feather", "jsonl": "JSON lines"}
FORMATS |= {"stata": "Stata", "spss": "SPSS", "sas": "SAS", "xport": "SAS transport"}
SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}

MAX_BYTES = 4 * 10**9
MAX_ROWS = 20_000_000
MAX_LINE_BYTES = 10**8
MAX_CELLS = 500_000_000
MAX_COLUMNS = 200_000
MAX_SPARSE_COLUMNS = 2_000_000


@dataclass(frozen=True)
class Known:
    """What the training file taught about a later one, which may be too short to speak for itself."""

    words: frozenset[str] = frozenset()  # column names that no cell would hold
    features: frozenset[str] = frozenset()  # the names of the columns in use, numerals included
    values: frozenset[str] = frozenset()
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by ``name_key``; the label's too

    def __post_init__(self) -> None:
        vars(self)["values"] = frozenset(map(caseless, self.values))


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of ``read_table``. None means "infer it"."""

    format: str | None = None
    separator: str | None = None
    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    skip_lines: int = 0
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    keep: Sequence[str | int] = ()
    known: Known = field(default_factory=Known)

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InputError(f"The format must be one of {', '.join(FORMATS)}, not {self.format!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.header not in (None, True, False):
            raise InputError(f"header must be True, False or None, not {self.header!r}.")
        if self.skip_lines < 0:
            raise InputError(f"The number of lines to skip must be at least 0, not {self.skip_lines}.")
        if self.separator is not None:
            mark = {**SEPARATORS, "\\t": "\t"}.get(self.separator, self.separator)
            if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
                raise InputError(
                    f"The separator must be one ASCII character or one of {', '.join(SEPARATORS)}, "
                    f"not {self.separator!r}."
                )
            vars(self)["separator"] = mark
        for name in ("missing", "not_missing"):
            markers = getattr(self, name)
            vars(self)[name] = tuple(map(str, [markers] if isinstance(markers, str) else markers))


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"The file holds more than the limit of {MAX_BYTES / 1e9:g} GB. Use fewer rows.")


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns; the limit is {MAX_COLUMNS:,}. Save sparse data as LIBSVM."
        )
    if rows > MAX_ROWS:
        raise InputError(f"The file has {rows:,} rows; the limit is {MAX_ROWS:,}. Use fewer rows.")
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"The table has {rows:,} x {columns:,} cells; the limit is {MAX_CELLS:,}. "
            "Use fewer rows, or save sparse data as LIBSVM."
        )
