"""Stopping cleanly: on Ctrl-C or a request to terminate, no scratch file, worker or log line stays behind."""

from __future__ import annotations

import logging
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


def is_interrupt(error: BaseException | None) -> bool:
    """Whether Ctrl-C is behind an error. During an import it can surface as almost any other."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or is_interrupt(error.__context__))


def _worth_logging(_record: logging.LogRecord) -> bool:
    """Drop Pyomo's log of an interrupt or a lack of memory while it builds a model. We report those."""
    return not isinstance(sys.exception(), KeyboardInterrupt | MemoryError)


@contextmanager
def clean_stop() -> Iterator[list[int]]:
    """Treat SIGTERM as Ctrl-C, which stops the solvers. The list is empty until SIGTERM arrives."""
    received: list[int] = []

    def terminate(number: int, _frame: object) -> None:
        if received:  # `timeout` sends it twice, and the second must not interrupt the clean-up
            return
        received.append(number)
        interrupt = signal.getsignal(signal.SIGINT)  # a background job has none
        (interrupt if callable(interrupt) else signal.default_int_handler)(signal.SIGINT, None)

    with ExitStack() as stack:
        logger = logging.getLogger("pyomo.core")
        logger.addFilter(_worth_logging)
        stack.callback(logger.removeFilter, _worth_logging)
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, terminate))
        yield received
