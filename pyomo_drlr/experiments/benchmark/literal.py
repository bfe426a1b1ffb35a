"""A peer: (7) typed into Pyomo as the paper prints it, and sent to an ipopt executable with its defaults."""

from __future__ import annotations

import math
import re
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...core.problem import Problem
from ...support.errors import SolveError
from .methods import Answer, Options, TimedCall


def _build(problem: Problem) -> Any:
    import pyomo.environ as pyo

    rows, features = range(problem.n_rows), range(problem.n_features)
    X, y, weights = sp.lil_array(problem.X), problem.y.tolist(), problem.weights.tolist()
    model = pyo.ConcreteModel()
    model.beta = pyo.Var(features, initialize=0)
    model.b = pyo.Var(initialize=0, bounds=None if problem.fit_intercept else (0, 0))
    model.lam = pyo.Var(initialize=1, bounds=(0, None))
    model.s = pyo.Var(rows, initialize=1)
    model.objective = pyo.Objective(
        expr=problem.radius * model.lam + sum(weights[i] * model.s[i] for i in rows)
    )
    model.constraints = pyo.ConstraintList()
    for i in rows:
        score = sum(x * model.beta[j] for j, x in zip(X.rows[i], X.data[i], strict=True)) + model.b
        model.constraints.add(pyo.log(1 + pyo.exp(-y[i] * score)) <= model.s[i])
        if problem.kappa < math.inf:
            model.constraints.add(
                pyo.log(1 + pyo.exp(y[i] * score)) - model.lam * problem.kappa <= model.s[i]
            )
    if problem.ball.dual_order == 2:
        model.constraints.add(sum(model.beta[j] ** 2 for j in features) <= model.lam**2)
    else:
        model.size = pyo.Var(features, initialize=0)
        for j in features:
            model.constraints.add(model.beta[j] <= model.size[j])
            model.constraints.add(-model.beta[j] <= model.size[j])
        for total in [sum(model.size.values())] if problem.ball.dual_order == 1 else model.size.values():
            model.constraints.add(total <= model.lam)
    return model


def literal(problem: Problem, options: Options) -> TimedCall:
    """The run of the executable counts as solving, and its input and output files as building."""
    import pyomo.environ as pyo

    def call(tol: float) -> Answer:
        start = time.perf_counter()
        model = _build(problem)
        with tempfile.TemporaryDirectory(prefix="pyomo-drlr-") as folder:
            log = Path(folder, "ipopt.log")
            results = pyo.SolverFactory("ipopt").solve(
                model, options=dict(options), load_solutions=False, logfile=str(log)
            )
            counted = re.search(r"Number of Iterations\.*: *(\d+)", log.read_text())
        seconds = time.perf_counter() - start
        if not pyo.check_optimal_termination(results):
            raise SolveError(f"ipopt stopped on the literal model: {results.solver.termination_condition}.")
        model.solutions.load_from(results)
        return Answer(
            np.array([beta.value for beta in model.beta.values()], dtype=float),
            float(model.b.value),
            int(counted[1]) if counted else math.nan,
            build_seconds=seconds - results.solver.time,
            solve_seconds=results.solver.time,
        )

    return call
