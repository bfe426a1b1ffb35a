"""How much memory a Pyomo model and its solve take, known before anything is built."""

from __future__ import annotations

import math
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from ..core.problem import Problem
from ..support.errors import InputError


def nonzeros(problem: Problem) -> int:
    return int(problem.X.nnz if problem.is_sparse else np.count_nonzero(problem.X))


def model_size(problem: Problem) -> tuple[int, int, int]:
    """The nonzeros, rows and features of a table of two classes whose training model is about as large.

    With K > 2 classes a row has K scores and a K x K block of the Hessian, and each pair has its own norm.
    """
    count, rows = problem.n_classes, problem.n_rows
    if count == 2:
        return nonzeros(problem), rows, problem.n_features
    return (
        count * (nonzeros(problem) + count * rows),
        count * rows,
        math.comb(count + 1, 2) * problem.n_features,
    )


def training_bytes(problem: Problem) -> float:
    """The peak of building (7) and solving it with IPOPT."""
    entries, rows, features = model_size(problem)
    core = min(rows, math.prod(problem.coef_shape))  # the side of the dense block that is factorised last
    return 500.0 * entries + 10_000.0 * rows + 5_000.0 * features + 32.0 * core**2


def risk_bytes(problem: Problem) -> float:
    """The peak of building one of (10) and solving it with HiGHS."""
    return 2_000.0 * max(problem.n_classes, 5) * problem.n_rows


def _free_memory() -> int:
    """What the machine has free, within the limits of this process and of its container."""
    process = psutil.Process()
    used, free = process.memory_info(), [psutil.virtual_memory().available]
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(cap - used.vms)
    with suppress(OSError, ValueError):  # no such file, or "max"
        free.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) - used.rss)
    return int(min(free))


def check_memory(needed: float, remedy: str) -> None:
    available = _free_memory()
    if needed > available:
        raise InputError(
            f"As a Pyomo model this problem needs about {needed / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:,.1f} GB are free. Use {remedy}, which needs no model."
        )
