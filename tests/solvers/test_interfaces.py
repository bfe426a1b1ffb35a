"""What reaches each of Pyomo's interfaces. The commercial solvers themselves are never started."""

import contextlib
import math
import os
from pathlib import Path

import pyomo.environ as pyo
import pytest
from pyomo.contrib import appsi
from pyomo.solvers.plugins.solvers import GAMS

from pyomo_drlr import InputError, SolveError, risk_bounds, solve
from tests.pyomo_support import IPOPT, best_subset, needs_glpk, needs_ipopt, needs_scip, noisy

COEF = [-1.0, 0.5, 2.0]
CONVEX = {"constraints/nonlinear/assumeconvex": True}


def stand_in(kind, **methods):
    """An object of one of Pyomo's classes, made without looking for the solver's library or licence."""
    stubs = {"available": lambda *_, **__: True, "version": lambda _: (1,), "__del__": lambda _: None}
    solver = object.__new__(
        type(kind.__name__, (kind,), {"name": "stand-in", "options": {}, **stubs, **methods})
    )
    return solver


def keywords_given_to(name, **settings):
    given = {}

    def record(self, model, **keywords):
        given.update(keywords)
        raise RuntimeError("recorded")

    solver = stand_in(pyo.SolverFactory.get_class(name), solve=record, set_instance=lambda *_: None)
    with pytest.raises(SolveError, match="recorded"):
        risk_bounds(noisy(), COEF, solver=solver, **settings)
    return given


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("gurobi_direct", "TimeLimit"),
        ("gurobi_persistent", "TimeLimit"),
        ("_gurobi_file", "TimeLimit"),
        ("cplex_direct", "timelimit"),
        ("mosek_direct", "dparam.optimizer_max_time"),
        ("xpress_direct", "timelimit"),
    ],
)
def test_a_direct_interface_gets_the_limit_as_its_own_option(name, option):
    assert keywords_given_to(name, time_limit=7)["options"] == {option: 7}
    assert keywords_given_to(name, time_limit=7, options={option: 3})["options"] == {option: 3}
    assert keywords_given_to(name, time_limit=math.inf)["options"] == {}


@pytest.mark.parametrize("solver", ["multistart", stand_in(pyo.SolverFactory.get_class("py"))])
def test_a_limit_that_would_be_ignored_is_refused(solver):
    with pytest.raises(InputError, match="takes no time limit"):
        solve(noisy(), solver, time_limit=7)


def test_the_gams_writer_takes_our_call(tmp_path, monkeypatch):
    solver = stand_in(GAMS.GAMSShell, executable=lambda _: str(tmp_path / "absent"))
    options = {
        "solver": "conopt",
        "tmpdir": str(tmp_path),
        "keepfiles": True,
        "add_options": ["option optcr=0;"],
    }
    with pytest.raises(SolveError, match="absent"):
        solve(noisy(), solver, options=options, time_limit=60)
    written = (tmp_path / "model.gms").read_text()
    assert all(line in written for line in ("option reslim=60;", "option optcr=0;", "option nlp=conopt;"))


def test_an_appsi_object_solves_with_its_own_settings():
    solver, exact = appsi.solvers.Highs(), risk_bounds(noisy(), COEF, solver="native")
    assert risk_bounds(noisy(), COEF, solver=solver, time_limit=60).worst == pytest.approx(exact.worst)
    assert (solver.highs_options, solver.config.time_limit) == ({}, None)
    solver.highs_options["simplex_iteration_limit"] = 1
    with pytest.raises(SolveError, match="maxIterations"):
        risk_bounds(noisy(), COEF, solver=solver)


@needs_ipopt
@pytest.mark.parametrize("path", ["my tools/ipopt", "my tools/other", Path("ipopt")], ids=str)
def test_a_relative_path_runs_that_program(path, tmp_path):
    (tmp_path / "my tools").mkdir()
    (tmp_path / path).write_text(f'#!/bin/sh\ntouch "{tmp_path}/ran"\nexec "{Path(IPOPT).absolute()}" "$@"\n')
    (tmp_path / path).chmod(0o755)
    with contextlib.chdir(tmp_path):
        assert solve(noisy(), path).optimal
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("limit", [math.inf, 1e30])
@pytest.mark.parametrize(
    "solver", ["highs", pytest.param("glpk", marks=needs_glpk), pytest.param("scip_direct", marks=needs_scip)]
)
def test_an_endless_limit_is_none(solver, limit):
    found = risk_bounds(noisy(), COEF, solver=solver, time_limit=limit)
    assert found.worst == pytest.approx(risk_bounds(noisy(), COEF, solver="native").worst)


@pytest.mark.parametrize(
    ("solver", "options"),
    [
        pytest.param("scip_direct", {**CONVEX, "limits/solutions": 1}, marks=needs_scip),
        pytest.param(
            "mindtpy",
            {"mip_solver": "appsi_highs", "nlp_solver": "ipopt", "iteration_limit": 2},
            marks=needs_ipopt,
        ),
    ],
)
def test_a_solver_that_stops_with_an_incumbent_returns_it(solver, options, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(IPOPT or ".").parent), prepend=os.pathsep)
    problem = noisy(norm=1)
    found = solve(problem, solver, options=options, model=best_subset(problem))
    best = min(solve(problem.take_columns([j]), "native").objective for j in range(3))
    assert (found.status, found.optimal, found.gap) == ("feasible", False, None)
    assert (abs(found.coef) > 1e-5).sum() <= 1
    assert found.model_objective >= found.objective - 1e-5 >= best - 2e-5
    assert found.model_bound <= best
    assert "better ones may exist" in found.notes[0]
