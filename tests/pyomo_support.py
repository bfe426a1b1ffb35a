"""Small problems, and the optional programs, for the tests of the Pyomo route."""

import contextlib
import importlib.util
import io
import os
import shutil
import signal

import numpy as np
import pyomo.core as pyo
import pytest

from pyomo_drlr import Problem, build_model

IPOPT = shutil.which(os.environ.get("IPOPT", "ipopt"))


def needs(found, name):
    return pytest.mark.skipif(not found, reason=f"{name} is not installed")


needs_ipopt = needs(IPOPT, "an ipopt executable")
needs_cyipopt = needs(importlib.util.find_spec("cyipopt"), "cyipopt")
needs_scip = needs(importlib.util.find_spec("pyscipopt"), "pyscipopt")
needs_glpk = needs(shutil.which("glpsol"), "GLPK")
needs_cbc = needs(shutil.which("cbc"), "CBC")
ENGINES = ["ipopt", pytest.param("cyipopt", marks=needs_cyipopt)]


def noisy(rows=40, features=3, seed=0, **settings):
    """Overlapping classes, whose first coefficient is negative and whose others are positive."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, features))
    y = X[:, 1:].sum(axis=1) - 1.5 * X[:, 0] + 0.5 + 1.5 * random.standard_normal(rows) > 0
    return Problem(X, y, **{"radius": 0.01, **settings})


def with_categories(rows=60, seed=0, **settings):
    """Two numbers, a variable of three levels, and two yes/no columns."""
    random = np.random.default_rng(seed)
    levels = np.eye(3)[random.integers(3, size=rows)]
    X = np.hstack([random.standard_normal((rows, 2)), levels, random.integers(2, size=(rows, 2))])
    y = X @ [1, -1, 2, 0, -2, 2, -2] + random.logistic(size=rows) > 0
    return Problem(X, y, **{"radius": 0.03, "categories": [[2, 3, 4], [5], [6]], **settings})


def log_until_ctrl_c(call, cue):
    """Press Ctrl-C as a call first prints the cue, expect KeyboardInterrupt, and return the log."""

    class Impatient(io.StringIO):
        def write(self, text):
            if cue in text and cue not in self.getvalue():
                signal.raise_signal(signal.SIGINT)
            return super().write(text)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with contextlib.redirect_stdout(Impatient()) as log, pytest.raises(KeyboardInterrupt):
            call()
    finally:
        signal.signal(signal.SIGINT, handler)
    return log.getvalue()


def best_subset(problem):
    """The model in which at most one coefficient is not 0."""
    model = build_model(problem)
    model.used = pyo.Var(model.features, domain=pyo.Binary)
    model.link = pyo.Constraint(model.features, [-1, 1], rule=lambda m, j, s: s * m.beta[j] <= 10 * m.used[j])
    model.budget = pyo.Constraint(expr=sum(model.used.values()) <= 1)
    return model
