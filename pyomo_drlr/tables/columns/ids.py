"""Columns that name, count or date the rows and so are no features, told by their names and values."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from ..reading.cells import level_key
from ..reading.table import is_unnamed
from ..reading.text import Codes, Floats, Text

ROW_NUMBERS, IDS, DATES, CODES = "row numbers", "ids", "dates", "codes"

# The patterns match names as ``_words`` gives them.
_WHO = "client|customer|donor|employee|participant|patient|person|respondent|subj(?:ect)?|user"
_WHOSE = f"{_WHO}|account|case|cust|emp|hh|household|kunden|member|pat|patienten|pt|student|usubj"
_CODE = re.compile(r"\b(id|uuid)$|^id\b")
_ID = re.compile(
    rf"{_CODE.pattern}|^(eid|mrn|pid|proband|seqn|uid|{_WHO})$"
    rf"|^({_WHOSE}) ?(id|no|nr|num|number|nummer|code|key)$"
)
_POSTCODE = re.compile(r"^zip$|(zip|post|postal) ?code$")
_KEY = re.compile(
    r"^(#|idx|index|key|level 0|obs|record|row|row ?names|serial|unnamed 0( \d)?)$"
    r"|^(order|record|row|s|sample|serial|sl|sr)? ?(id|no|nr|num|number)$"
)
_NUMBERED = re.compile(r"\b(no|nr|num|number|key|#)$|nummer$")
_DATE = re.compile(r"\b(date|dob|datum)\b|timestamp|(cre|upd)ated ?at")
_SO_FAR = re.compile(r"(?<!valid)(?<!effective) to date\b")  # as in sales_to_date
# Amounts that a design or a ranking can make look like serial numbers.
_AMOUNT = re.compile(
    r"\b(age|cycle|day|dose|hour|level|month|percentile|period|position|rank|score|size|temp|time|week|year)"
)
_SERIAL = re.compile(r"([^\W\d_]+[-_ ]?)[0-9]{3,}")

# An id with at least this many values, and fewer than this many rows for each on average, is no feature:
# its values have too few rows for a coefficient each, and new rows are likely to bring new values.
MANY = 20
MAX_CODES = 1000  # nor is one with more values than the encoder keeps


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    """'employee number' for EmployeeNumber, employee_number and EMPLOYEE.NUMBER."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_id_name(name: str) -> bool:
    """True for names like store_id, patient and customer_no."""
    return _ID.search(_words(name)) is not None


def is_code_name(name: str) -> bool:
    """True for names like store_id and zip_code, whose numbers are never amounts."""
    return bool(_CODE.search(_words(name)) or _POSTCODE.search(_words(name)))


def _has_few_rows_each(distinct: int, rows: int) -> bool:
    return distinct > MAX_CODES or (distinct >= MANY and rows < MANY * distinct)


def is_id(name: str, distinct: int, rows: int) -> bool:
    """True if a column of this name, with so many distinct values in so many rows, is an id."""
    return is_id_name(name) and _has_few_rows_each(distinct, rows)


def are_serial_codes(values: Sequence[str], rows: int) -> bool:
    """True for the distinct values of an id like P001, P002, whatever the column's name."""
    prefixes = {match and match[1] for match in map(_SERIAL.fullmatch, values[:MAX_CODES])}
    return len(prefixes) == 1 and None not in prefixes and _has_few_rows_each(len(values), rows)


def _could_be_dates(values: Floats) -> bool:
    """True for day counts as in a spreadsheet, Unix time in any unit, or digits like 20240131."""
    low, high = values.min(), values.max()
    if low > 10_000 and high < 55_000:  # 1927 to 2050
        return True
    if any(low > 3e8 * unit and high < 4.2e9 * unit for unit in (1, 1e3, 1e6, 1e9)):  # 1980 to 2100
        return True
    pairs = [values // 100**at % 100 for at in range(7) if high >= 100**at]
    has_month = any(pair.min() >= 1 and pair.max() <= 12 for pair in pairs)
    return bool(
        low > 10_000 and has_month and sum(pair.min() >= 1 and pair.max() <= 31 for pair in pairs) >= 2
    )


def whole_number_role(name: str, values: Floats, first: bool) -> str | None:
    """ROW_NUMBERS, IDS, DATES or CODES if a column of whole numbers is one of those, else None."""
    present = values[~np.isnan(values)]
    if len(present) < 3 or not np.isfinite(present).all() or (present != np.floor(present)).any():
        return None
    rows, distinct, unnamed, words = len(present), len(pd.unique(present)), is_unnamed(name), _words(name)
    if _DATE.search(words) and not _SO_FAR.search(words) and _could_be_dates(present):
        return DATES
    if is_id(name, distinct, rows):
        return IDS
    if is_code_name(name):
        return IDS if distinct > min(rows / 2, MAX_CODES) else CODES
    steps = np.diff(present)
    leading = first and rows >= 30 and not _AMOUNT.search(words)  # where a table has its key, by any name
    if distinct == rows >= 5:
        counts = 0 <= present.min() <= 2 and present.max() <= 1.25 * rows  # unlabelled rows leave gaps
        # Measurements in so narrow a range would repeat: about rows² / (2 range) pairs would be equal.
        crowded = rows**2 > 20 * np.ptp(present)
        numbered = _NUMBERED.search(words) and (crowded or steps.min() > 0)
        if _KEY.search(words) or is_id_name(name) or numbered or (leading and crowded):
            return ROW_NUMBERS if counts else IDS
        in_order = counts and steps.min() > 0 and (steps == 1).mean() >= 0.9
        if (in_order and (unnamed or rows >= 30)) or (first and unnamed and counts and rows >= 20):
            return ROW_NUMBERS
    elif leading and present[0] % 100 == 1 and np.isin(steps, (0, 1)).all():  # 101, 101, 102, 102, 102, 103
        return IDS if _has_few_rows_each(distinct, rows) else None
    if first and unnamed and rows >= 20 and distinct >= 0.9 * rows and np.median(present) >= 100_000:
        return IDS
    return None


def group_codes(column: pd.Series) -> Codes:
    """A number from 0 for each row, equal where the cells are equal, and -1 for a missing cell."""
    if column.dtype.kind in "fiu":
        return np.asarray(pd.factorize(column, sort=True)[0])
    return Text.of(column).merged(level_key).codes


def _holds_ids(frame: pd.DataFrame, name: str) -> bool:
    column = frame[name]
    if is_id_name(name) or _POSTCODE.search(_words(name)):
        return is_id_name(name)
    if column.dtype.kind in "fiu":
        return (
            whole_number_role(name, column.to_numpy(float, na_value=np.nan), name == frame.columns[0]) == IDS
        )
    return are_serial_codes(Text.of(column).values, len(column))


def groups_of_ids(frame: pd.DataFrame, columns: Iterable[str]) -> tuple[list[str], Codes | None]:
    """The repeated ids among these columns, and groups that keep the rows of each of their values together.

    A row without an id is alone. An id is passed over if it would leave fewer than ``MANY`` groups.
    """
    used: list[str] = []
    groups = rows = np.arange(len(frame))
    for name in columns:
        if frame[name].dropna().is_unique or not _holds_ids(frame, name):
            continue
        codes = group_codes(frame[name])
        known = codes >= 0
        if not _has_few_rows_each(codes.max() + 1, known.sum()):
            continue
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        # A graph of the groups so far and the values of this id, with an edge for each row.
        edges = np.ones(known.sum()), (groups[known], len(rows) + codes[known])
        components = connected_components(coo_array(edges, shape=(2 * len(rows),) * 2), directed=False)[1]
        joined = pd.factorize(components[groups])[0]
        if joined.max() + 1 >= MANY:
            used, groups = [*used, name], joined
    return used, groups if used else None
