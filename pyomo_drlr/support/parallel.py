"""Many independent fits through joblib: in this process, on local workers or on a Dask cluster."""

from __future__ import annotations

import logging
import signal
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from numbers import Integral
from typing import Any, TypeVar

from .blas import one_blas_thread
from .errors import DRLRError, InputError
from .wording import option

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


@contextmanager
def _lost_workers_explained() -> Iterator[None]:
    """Turn the loss of a worker or of the Dask scheduler into one line. A task's own errors pass."""
    try:
        yield
    except BrokenExecutor as error:
        raise DRLRError(
            "A worker process ended in the middle of its work. It was killed or ran out of memory; "
            f"try {option('n_jobs', 1)}."
        ) from error
    except Exception as error:
        if not isinstance(error, CancelledError) and not type(error).__module__.startswith("distributed."):
            raise
        raise DRLRError(
            f"The Dask scheduler or its workers were lost ({type(error).__name__}). "
            "Check that the cluster is running, and try again."
        ) from error


def _streamed(results: Generator[Result, None, None]) -> Iterator[Result]:
    """The results. If the consumer stops early, joblib's warning about wasted tasks is not shown."""
    with _lost_workers_explained():
        for result in results:
            try:
                yield result
            except GeneratorExit:
                with warnings.catch_warnings(action="ignore"):
                    results.close()
                raise


def _start(calls: list[Any], n_jobs: int | None) -> Iterator[Any]:
    from joblib import Parallel, effective_n_jobs
    from joblib.parallel import get_active_backend

    if not get_active_backend()[0].supports_return_generator:  # such as "multiprocessing"
        return iter(Parallel(n_jobs)(calls))
    with _starting_workers() if effective_n_jobs(n_jobs) > 1 else nullcontext():
        return _streamed(Parallel(n_jobs, return_as="generator")(calls))


def check_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of workers, or -1 for one per core, not {n_jobs!r}.")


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
    from joblib import delayed
    from tqdm import tqdm

    check_jobs(n_jobs)
    if _in_task.get():
        return map(function, tasks)
    calls = [delayed(_call)(function, task) for task in tasks]
    with _lost_workers_explained():
        results: Iterator[Result] = _start(calls, n_jobs)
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
    try:
        with parallel_config("dask", client=client, n_jobs=-1):
            yield
    finally:
        # A client that is trying to reach a lost scheduler logs a traceback when it is closed.
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True
        try:
            client.close()
        finally:
            log.disabled = was_disabled
