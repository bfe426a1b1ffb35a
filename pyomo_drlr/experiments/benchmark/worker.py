"""What runs in the child processes: one solver on one case, or the search for the case's lower bound."""

from __future__ import annotations

import math
import pickle
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ...core.problem import Problem
from ...solvers.dispatch import solve
from ...support.errors import SolveError
from ..datasets.synthetic import logistic_sample
from . import contenders
from .isolation import peak_memory
from .records import Options

REPEAT_SECONDS = 5.0  # a solve that is slower than this is timed well enough by one run


def _load(path: Path) -> Problem:
    with path.open("rb") as file:
        problem: Problem = pickle.load(file)
    return problem


def lower_bound(start_clock: Callable[[], None], path: Path, tol: float) -> float:
    """A dual bound that is tight enough to judge a gap of ``tol``."""
    problem = _load(path)
    start_clock()
    try:
        solution = solve(problem, "native", tol / 100)
    except SolveError as error:
        if error.solution is None:
            raise
        solution = error.solution  # any dual bound is valid, if less tight
    return float(solution.lower_bound or 0.0)


def _warm_up(name: str, problem: Problem, tol: float) -> None:
    X, y = logistic_sample(40, np.ones(3), np.random.default_rng(0))
    small = Problem(X, y, 0.01, problem.kappa, problem.norm)
    with suppress(Exception):  # only a failure on the case itself counts
        contenders.prepare(name, small)(small, tol)


def time_solver(
    start_clock: Callable[[], None], path: Path, name: str, bound: float | None, options: Options
) -> dict[str, Any]:
    """The measured fields of a ``Record``."""
    problem = _load(path)
    fit = contenders.prepare(name, problem)
    _warm_up(name, problem, options.tol)

    def timed(tol: float) -> tuple[float, float, float]:
        start_clock()
        with peak_memory() as peak:
            start = time.perf_counter()
            coef, intercept = fit(problem, tol)
            seconds = time.perf_counter() - start
        return seconds, peak[0], problem.objective(coef, intercept)

    with threadpool_limits(options.threads):
        for factor in contenders.PEERS[name].tolerances if name in contenders.PEERS else (1,):
            first, memory, objective = timed(factor * options.tol)
            if bound is None or objective - bound <= options.tol:
                break
        times = [first]
        while len(times) < options.repeats and sum(times) < REPEAT_SECONDS:
            times.append(timed(factor * options.tol)[0])
    return {
        "seconds": min(times),
        "median_seconds": statistics.median(times),
        "repeats": len(times),
        "memory_mb": memory / 1e6,
        "objective": objective,
        "gap": math.nan if bound is None else objective - bound,
    }
