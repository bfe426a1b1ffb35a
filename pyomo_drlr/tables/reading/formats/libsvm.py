"""Sparse LIBSVM (SVMlight) files."""

from __future__ import annotations

import io
import itertools
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file

from ....core.validation import LARGEST_VALUE
from ....support.errors import InputError
from ....support.wording import quoted
from ..options import MAX_SPARSE_COLUMNS, ReadOptions
from ..source import lines_of
from ..table import Table


def _load(data: bytes) -> tuple[Any, Any] | None:
    try:
        # Indices are taken as written, so that two files agree whether or not either uses index 0.
        matrix, labels = load_svmlight_file(io.BytesIO(data), zero_based=True)
    except (ValueError, OverflowError):
        return None
    usable = (np.abs(matrix.data) <= LARGEST_VALUE).all() and matrix.shape[1] <= MAX_SPARSE_COLUMNS + 1
    return (matrix, labels) if usable else None


def _bad_line(lines: list[bytes]) -> int:
    """The library names no line, so halve the range that holds the first one that it refuses."""
    start, stop = 0, len(lines)
    while stop - start > 1:
        middle = (start + stop) // 2
        start, stop = (middle, stop) if _load(b"\n".join(lines[start:middle])) else (start, middle)
    return stop


def read(data: bytes, options: ReadOptions) -> Table:
    if options.keep:
        raise InputError("A LIBSVM file has no named columns to keep.")
    lines = [line.partition(b"#")[0].strip() for line in lines_of(data)]
    lines[: options.skip_lines] = [b""] * len(lines[: options.skip_lines])
    starts = [line.split(None, 1)[0] if line else b"" for line in lines]
    rows = [
        b"nan " + line if b":" in start else b"nan" + line[1:] if start == b"?" else line
        for line, start in zip(lines, starts, strict=True)
    ]
    if not any(rows):
        raise InputError("The file has no rows of data. Export the table again.")
    loaded = _load(b"\n".join(rows))
    if loaded is None:
        number = _bad_line(rows)
        raise InputError(
            f"Line {number} is not valid LIBSVM: {quoted(lines[number - 1].decode(errors='replace'), 60)}. "
            "It needs a numeric label, then index:value pairs with rising indices up to "
            f"{MAX_SPARSE_COLUMNS:,} and values up to {LARGEST_VALUE:g}."
        )
    matrix, labels = loaded
    numbers = np.fromiter(itertools.compress(itertools.count(1), rows), np.int64)
    frame = pd.DataFrame({"label": labels}, index=pd.Index(numbers, name="line"))
    spellings = {"label": [start.decode() for start in itertools.islice(dict.fromkeys(starts), 100)]}
    # Unlike a row of a table, a sparse row that stops early is still valid.
    notes = () if data[-1:] == b"\n" else (f"Line {len(lines)} has no line end, so the file may be cut off.",)
    return Table(frame, "LIBSVM", notes, header=False, spellings=spellings, sparse=sp.csr_array(matrix))
