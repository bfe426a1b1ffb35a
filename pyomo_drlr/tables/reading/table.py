"""A file's cells as a data frame, with a record of how they were read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ...support.errors import InputError
from ...support.wording import names, option, quoted
from .cells import caseless, distinct_names, tidy

_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[ _-](?=[^\W_])|(?<=\d)[ _-](?=[^\W\d_])")


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """What ``read_table`` found.

    Attributes:
        frame: Columns of floats or of categories. The index is each row's line (or row) in the file.
        description: The format, in words.
        notes: What was skipped, renamed or assumed.
        header: Whether the file names its columns.
        separator: The separator of delimited text.
        decimal: The decimal mark, if it was given or the cells show it.
        encoding: The text encoding, if the user gave one or it is not Unicode.
        missing: The user's own markers of missing cells.
        spellings: How each number column writes its first two distinct values, such as "+1" or "1.0".
        blank: Lines that hold separators only. They are rows of ``frame`` with every cell missing.
        declared: The columns whose type the file declares. Numbers and durations (in seconds) are floats,
            and text and categories have the ``category`` dtype. Dates come as ISO text, and are not listed.
        row_names: The column that the file marks as the names of its rows, as R and pandas do.
        verbatim: The cells of the columns that ``keep`` asked for, as the file writes them.
        unusable: Columns whose values the file does not store, each with the reason.
        ticks: For each column of durations, how many of the file's own units make a second.
        sparse: The features of a LIBSVM file, a CSR array with index j in column j. ``frame`` has the label.
    """

    frame: pd.DataFrame
    description: str = "data frame"
    notes: tuple[str, ...] = ()
    header: bool = True
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: tuple[str, ...] = ()
    spellings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    blank: Sequence[int] = ()
    declared: frozenset[str] = frozenset()
    row_names: str | None = None
    verbatim: Mapping[str, Sequence[str]] = field(default_factory=dict)
    unusable: Mapping[str, str] = field(default_factory=dict)
    ticks: Mapping[str, float] = field(default_factory=dict)
    sparse: Any = None

    def __repr__(self) -> str:
        return f"Table({len(self.frame):,} rows, {self.description})"


def as_frame(rows: Any) -> Any:
    """Rows with named columns as a pandas data frame, so that they are never matched by position."""
    if isinstance(rows, pd.Series):
        return rows.to_frame().T.infer_objects()
    if isinstance(rows, Mapping) and not hasattr(rows, "tocsr"):
        return pd.DataFrame(dict(rows) if any(map(pd.api.types.is_list_like, rows.values())) else [rows])
    if isinstance(rows, list) and rows and isinstance(rows[0], Mapping):
        return pd.DataFrame(rows)
    return rows.to_pandas() if hasattr(type(rows), "to_pandas") else rows  # Polars and Arrow


def as_table(table: Table | pd.DataFrame) -> Table:
    if isinstance(table, Table):
        return table
    frame = as_frame(table)
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"A data frame or what read_table gave is needed, not {type(table).__name__}.")
    return Table(frame.set_axis(distinct_names(map(str, frame.columns.tolist())), axis=1))


def default_name(position: int) -> str:
    return f"column{position + 1}"


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"column\d+|Unnamed: \d+", name) is not None


def name_key(name: object) -> str:
    """Equal for ChestPain, chest_pain and Chest Pain, but not for x1_1 and x11."""
    return _BETWEEN_WORDS.sub("", caseless(tidy(str(name))))


def match_names(wanted: Iterable[str], columns: Sequence[str]) -> list[int | None]:
    """The position of each name, spelled exactly or else in another letter case or spacing."""
    exact = {name: position for position, name in enumerate(columns)}
    asked = list(wanted)
    found = [exact.get(name) for name in asked]
    if None in found:
        loose: dict[str, int | None] = {}
        claimed = set(found)
        for position, name in enumerate(columns):
            if position not in claimed:
                loose[name_key(name)] = None if name_key(name) in loose else position
        found = [loose.get(name_key(n)) if at is None else at for n, at in zip(asked, found, strict=True)]
    return found


def find_columns(wanted: Iterable[str | int] | str | int, columns: Sequence[str], setting: str) -> list[str]:
    """The columns that a user means, by name or by position from 1 (or from -1, the last).

    Names match as in ``match_names``. An error starts with ``setting``, such as ``option("drop")``.
    """
    asked = [wanted] if isinstance(wanted, str | int) else list(wanted)
    found = []
    for item, position in zip(asked, match_names(map(str, asked), columns) if asked else [], strict=True):
        if position is not None and not isinstance(item, int):
            found.append(columns[position])
        elif re.fullmatch(r"-?[0-9]{1,9}", str(item)) and 0 < abs(int(item)) <= len(columns):
            found.append(columns[int(item) - (int(item) > 0)])
        elif "," in str(item).strip(","):
            found += find_columns(str(item).split(","), columns, setting)
        else:
            garbled = not str(item).isascii() and not all(map(str.isascii, columns))
            raise InputError(
                f"{setting}: there is no column {quoted(item)}. Give a position from 1 to {len(columns):,}, "
                f"or one of {names(columns, 30)}."
                + f" If their letters look wrong, read the file with {option('encoding')}."
                * garbled
            )
    return found
