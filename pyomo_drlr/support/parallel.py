"""Many independent fits through joblib: in this process, on local workers or on a Dask cluster."""

from __future__ import annotations

import signal
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from numbers import Integral
from typing import TypeVar

from .blas import one_blas_thread
from .errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")

QUIET_SECONDS = 2.0  # work that ends sooner shows no progress bar
CONNECT_SECONDS = 10

_in_task = ContextVar("in_task", default=False)


def _call(function: Callable[[Task], Result], task: Task) -> Result:
    token = _in_task.set(True)
    try:
        with one_blas_thread():
            return function(task)
    finally:
        _in_task.reset(token)


@contextmanager
def _starting_workers() -> Iterator[None]:
    """Ctrl-C reaches every process of a terminal. Workers started here ignore it, and joblib ends them."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is None or threading.current_thread() is not threading.main_thread():  # it cannot be set
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _abandonable(results: Generator[Result, None, None]) -> Iterator[Result]:
    """A consumer stops early on Ctrl-C or an error, where joblib's advice on wasted tasks is only noise."""
    for result in results:
        try:
            yield result
        except GeneratorExit:
            with warnings.catch_warnings(action="ignore"):
                results.close()
            raise


def run(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    n_jobs: int | None = None,
    progress: str | None = None,
) -> Iterator[Result]:
    """Yield ``function(task)`` for each task, in the order of the tasks, as the results arrive.

    Each call has one BLAS thread wherever it runs. Workers therefore do not compete for cores, and sums are
    taken in the same order whatever their number. A ``run`` inside a task is serial and silent.

    Args:
        function: Takes one task. Bind shared arguments with ``functools.partial``.
        tasks: The arguments, one per call.
        n_jobs: The number of workers, as in joblib: -1 is one per core, and None is one unless
            ``dask_cluster`` or ``joblib.parallel_config`` says otherwise.
        progress: The label of a bar on standard error, drawn only on a terminal and for long work.
    """
    from joblib import Parallel, delayed, effective_n_jobs
    from tqdm import tqdm

    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of workers, or -1 for one per core, not {n_jobs!r}.")
    if _in_task.get():
        return map(function, tasks)
    calls = [delayed(_call)(function, task) for task in tasks]
    with _starting_workers() if effective_n_jobs(n_jobs) > 1 else nullcontext():
        results: Iterator[Result] = _abandonable(Parallel(n_jobs, return_as="generator")(calls))
    if progress is None:
        return results
    return iter(tqdm(results, progress, len(calls), leave=False, disable=None, delay=QUIET_SECONDS))


@contextmanager
def dask_cluster(address: str | None) -> Iterator[None]:
    """Send the work of every ``run`` in the block to the Dask scheduler at ``address``, if not None."""
    if address is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise InputError("A Dask cluster needs the dask extra: pip install distributed") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Give the one that `dask scheduler` prints."
        ) from None
    with client, parallel_config("dask", client=client, n_jobs=-1):
        yield
