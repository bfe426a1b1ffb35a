"""Holding BLAS to one thread.

NumPy and SciPy each bring a pool of threads that spin between calls. On short calls the pools fight each
other, and any other process, for the cores: on a busy machine a fit can take fifty times as long.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()
_holders = 0
_original: list[tuple[Any, int]] = []


@cache
def _pools() -> list[Any]:
    import scipy.linalg  # noqa: F401 (SciPy's own BLAS can be limited only once it is loaded)
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit belongs to the whole process, so the first thread to enter sets it and the last lifts it."""
    global _holders
    with _lock:
        if not _holders:
            _original[:] = [(pool, count) for pool in _pools() if (count := pool.num_threads) != 1]
            for pool, _ in _original:
                pool.set_num_threads(1)
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            for pool, count in [] if _holders else _original:
                pool.set_num_threads(count)
