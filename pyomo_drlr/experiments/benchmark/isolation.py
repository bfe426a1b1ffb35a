"""Running a function in a child process, which is stopped at a limit of time or memory.

The child is a separate interpreter, not one from ``multiprocessing``. That would share our resource tracker,
which then warns of the semaphores that a stopped child's libraries held.
"""

from __future__ import annotations

import math
import os
import pickle
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

POLL_SECONDS = 0.2
START_SECONDS = 300.0  # for imports, loading the data and warming up, which no solver's limit includes
EXIT_SECONDS = 2.0  # between asking a process to end and killing it
LONGEST_REASON = 200


class Stopped(Exception):
    """The child gave no result. ``status`` is "time-out", "memory" or "failed"."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def _high_water_mark() -> float:
    found = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return 1024.0 * int(found[1]) if found else math.nan


@contextmanager
def peak_memory() -> Iterator[list[float]]:
    """Yield a list that ends up holding the most bytes by which this process grew, or NaN outside Linux."""
    peak = [math.nan]
    before = None
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")  # resets the mark, see proc(5)
        before = _high_water_mark()
    yield peak
    if before is not None:
        peak[0] = _high_water_mark() - before


def _child(folder: Path) -> None:
    def start_clock() -> None:
        with (folder / "clock").open("ab") as file:  # the parent watches its size
            file.write(b".")

    try:
        function, args = pickle.loads((folder / "job").read_bytes())
        outcome = "ok", function(start_clock, *args)
    except MemoryError:
        outcome = "memory", "out of memory"
    except Exception as error:
        outcome = "failed", " ".join(f"{type(error).__name__}: {error}".split())[:LONGEST_REASON]
    (folder / "partial").write_bytes(pickle.dumps(outcome))
    (folder / "partial").replace(folder / "outcome")


def _family(child: psutil.Popen) -> list[psutil.Process]:
    try:
        return [*child.children(recursive=True), child]
    except psutil.Error:
        return []


def _resident(child: psutil.Popen) -> int:
    total = 0
    for process in _family(child):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def _end(child: psutil.Popen) -> None:
    """SIGTERM comes first, because the child's resource tracker ignores it and frees what the child held."""
    alive = _family(child)
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for process in alive:
            with suppress(psutil.Error):
                stop(process)
        alive = psutil.wait_procs(alive, EXIT_SECONDS)[1]
    child.poll()


def _watch(child: psutil.Popen, folder: Path, time_limit: float, memory_limit: float) -> None:
    """Return once the child has written its outcome."""
    starts, deadline = 0, time.monotonic() + START_SECONDS
    while True:
        ended = child.poll() is not None
        if (folder / "outcome").exists():
            return
        if ended:
            raise Stopped("failed", f"the process ended with status {child.returncode}")
        if (size := (folder / "clock").stat().st_size) > starts:
            starts, deadline = size, time.monotonic() + time_limit
        if time.monotonic() > deadline:
            raise Stopped("time-out", f"over {time_limit if starts else START_SECONDS:g} s")
        if _resident(child) > memory_limit:
            raise Stopped("memory", f"over {memory_limit / 1e9:.3g} GB")
        time.sleep(POLL_SECONDS)


def isolated(
    function: Callable[..., Any], args: tuple[Any, ...], time_limit: float, memory_limit: float
) -> Any:
    """The result of ``function(start_clock, *args)``. Each ``start_clock()`` restarts the time limit."""
    with tempfile.TemporaryDirectory(prefix="pyomo-drlr-") as name:
        folder = Path(name)
        (folder / "job").write_bytes(pickle.dumps((function, args)))
        (folder / "clock").touch()
        child = psutil.Popen(
            [sys.executable, "-P", "-m", __name__, name],
            # TMPDIR, so that the files of a solver that is stopped go with this folder.
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": name},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            _watch(child, folder, time_limit, memory_limit)
        finally:
            _end(child)
        status, value = pickle.loads((folder / "outcome").read_bytes())
    if status != "ok":
        raise Stopped(status, value)
    return value


if __name__ == "__main__":
    _child(Path(sys.argv[1]))
