"""The two output streams: results go to standard output, and everything else to standard error."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, TextIO

from ..support.text import printable


def note(message: str) -> None:
    """Tell the user something on standard error. If nobody can read it, the work goes on."""
    try:
        print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr, flush=True)
    except OSError:
        settle(sys.stderr)


def settle(stream: TextIO) -> None:
    """Flush a stream. If that fails, point it at the null device, so that it cannot fail again at exit."""
    try:
        stream.flush()
    except OSError:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def print_json(result: Mapping[str, Any]) -> None:
    """Print one strict JSON object."""
    print(json.dumps(result, indent=2, allow_nan=False))


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Send to standard error whatever Python code, C libraries and child processes print."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        # The real stream follows its descriptor. Swapped for sys.stderr, it would make Pyomo's capture of a
        # solver's log read its own output for ever.
        with redirect_stdout(sys.stdout if sys.stdout is sys.__stdout__ else sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
