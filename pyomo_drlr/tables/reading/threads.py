"""Work on the pieces of a long table, on all cores. Arrow and NumPy release the interpreter's lock."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

T = TypeVar("T")
R = TypeVar("R")

LONG = 50_000  # rows


def in_threads(work: Callable[[T], R], pieces: Iterable[T], rows: int) -> Iterator[R]:
    """``map``, with threads if the table has enough ``rows`` to pay for them."""
    if rows < LONG:
        yield from map(work, pieces)
        return
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        yield from pool.map(work, pieces)  # which cancels the rest when it is left early
