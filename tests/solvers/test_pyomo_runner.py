import contextlib
import io
import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyomo.environ as pyo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyomo.contrib.solver.common.factory import SolverFactory

from pyomo_drlr import InputError, NoOptimumError, Problem, SolveError, risk_bounds, solve, solve_path
from pyomo_drlr.solvers import pyomo_runner, tuning, verdict
from pyomo_drlr.solvers.defaults import default_solvers
from tests.pyomo_support import (
    ENGINES,
    IPOPT,
    log_until_ctrl_c,
    needs_cyipopt,
    needs_glpk,
    needs_ipopt,
    needs_scip,
    noisy,
)
from tests.references import REFERENCES


@pytest.mark.parametrize("reference", REFERENCES[::5], ids=str)
def test_ipopt_proves_the_reference_optima_with_its_own_duals(reference, monkeypatch):
    monkeypatch.delattr(verdict, "witness")
    solution = solve(reference.problem)
    assert solution.objective == pytest.approx(reference.objective, abs=1e-7)
    assert solution.gap <= 1e-6


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    seed=st.integers(0, 999),
    shape=st.sampled_from([(12, 1), (12, 20), (50, 6)]),
    radius=st.sampled_from([1e-5, 1e-3, 0.05, 3]),
    kappa=st.sampled_from([0.05, 1, 30, math.inf]),
    norm=st.sampled_from([1, 2, math.inf]),
    intercept=st.booleans(),
)
def test_badly_scaled_problems_are_certified(seed, shape, radius, kappa, norm, intercept):
    random = np.random.default_rng(seed)
    X = random.standard_normal(shape) * 10 ** random.uniform(-3, 4, shape[1])
    assert solve(Problem(X, np.arange(shape[0]) % 3 == 0, radius, kappa, norm, intercept)).gap <= 1e-6


@pytest.mark.parametrize("norm", [1, 2, math.inf])
def test_a_column_of_time_stamps_needs_no_second_run(norm):
    base = noisy(60, 4)
    X = base.X * [1e7, 1, 1, 1] + [1.7e9, 0, 0, 0]
    assert solve(Problem(X, base.y, 0.01, 1, norm)).iterations < 100


def test_wide_data_is_certified():
    assert solve(noisy(10, 1100)).optimal


@pytest.mark.parametrize(
    "solver",
    [
        pytest.param(lambda: "cyipopt", marks=needs_cyipopt, id="cyipopt"),
        pytest.param(lambda: "scip_direct", marks=needs_scip, id="scip"),
        pytest.param(lambda: IPOPT, marks=needs_ipopt, id="path"),
        pytest.param(
            lambda: pyo.SolverFactory("ipopt", executable=IPOPT), marks=needs_ipopt, id="old object"
        ),
        pytest.param(lambda: SolverFactory("ipopt", executable=IPOPT), marks=needs_ipopt, id="new object"),
        pytest.param(lambda: pyo.SolverFactory("ipopt_casadi"), id="wrapped object"),
    ],
)
def test_other_solvers_agree_in_silence(solver, capfd):
    solution = solve(noisy(), solver(), time_limit=100)
    assert solution.objective == pytest.approx(solve(noisy(), "native").objective, abs=1e-6)
    assert solution.solver_version[0].isdigit()
    assert capfd.readouterr() == ("", "")


@needs_ipopt
def test_a_solver_that_calls_other_solvers(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(IPOPT).parent), prepend=os.pathsep)
    assert solve(noisy(), "multistart", options={"iterations": 1}).optimal


def test_a_solver_object_keeps_its_own_options():
    solver = pyo.SolverFactory("ipopt_casadi", options={"max_iter": 2})
    with pytest.raises(SolveError, match="Maximum_Iterations") as failure:
        solve(noisy(), solver)
    assert failure.value.solution.iterations == 2
    assert solve(noisy(), solver, options={"max_iter": 99}).optimal
    assert solver.options.value() == {"max_iter": 2}


def test_a_gap_left_by_the_short_cuts_is_closed_by_a_second_run(monkeypatch):
    monkeypatch.setitem(tuning._IPOPT_SHORT_CUTS, "max_iter", 2)
    assert solve(noisy()).termination == "Solve_Succeeded"


def test_a_path_builds_one_model_for_each_shape(monkeypatch):
    built, build = [], pyomo_runner.build_model
    monkeypatch.setattr(pyomo_runner, "build_model", lambda problem: built.append(problem) or build(problem))
    grid = {"radii": [0.001, 0.9, 0.02], "kappas": [0.5, 2, math.inf]}
    found, expected = solve_path(noisy(), solver="ipopt", **grid), solve_path(noisy(), **grid)
    assert [s.objective for s in found] == pytest.approx([s.objective for s in expected], abs=1e-6)
    assert len(built) == 2


def test_separable_data_at_radius_0_has_no_optimum():
    with pytest.raises(NoOptimumError):
        solve(Problem([[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1], radius=0))


@pytest.mark.parametrize(
    ("solver", "words"),
    [
        ("ipot", "Unknown solver 'ipot'. Did you mean 'ipopt'\\? Available here: native, ipopt"),
        ("", "Unknown solver"),
        ("gams", "'gams' is not installed.*Available here"),
        (7, "name or a Pyomo solver"),
        ("highs", "nonlinear. Use ipopt"),
        pytest.param("glpk", "nonlinear. Use ipopt", marks=needs_glpk),
    ],
)
def test_a_solver_that_cannot_serve_gets_one_line(solver, words, capfd):
    with pytest.raises(InputError, match=words) as refusal:
        solve(noisy(), solver)
    assert "\n" not in str(refusal.value)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("solver", ENGINES)
@pytest.mark.parametrize("option", [{"max_itre": 5}, {"tol": -1.0}, {"mu_strategy": "x"}, {"tol": "small"}])
def test_a_bad_option_is_named(solver, option, capfd):
    with pytest.raises(InputError, match=next(iter(option))):
        solve(noisy(), solver, options=option)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("solver", ENGINES)
def test_a_time_limit_stops_with_the_point_reached(solver):
    with pytest.raises(SolveError, match="WallTime") as failure:
        solve(noisy(), solver, time_limit=1e-6)
    assert failure.value.solution.gap > 1e-6


@pytest.mark.parametrize("solver", ENGINES)
def test_tee_writes_the_log_to_the_current_stdout(solver):
    with contextlib.redirect_stdout(io.StringIO()) as log:
        solve(noisy(), solver, tee=True)
    assert "EXIT: Optimal Solution Found" in log.getvalue()


@pytest.mark.parametrize("solver", ENGINES)
def test_ctrl_c_stops_the_solve(solver):
    assert "Optimal" not in log_until_ctrl_c(lambda: solve(noisy(), solver, tee=True), "inf_pr")
    assert solve(noisy(), solver).optimal


def test_threads_get_their_own_answers_and_keep_their_output(capfd):
    def job(seed):
        problem = noisy(seed=seed)
        solution = solve(problem)
        print("done", end=";")
        return solution.objective, risk_bounds(problem, solution.coef, solution.intercept).worst

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(job, range(8)))
    assert capfd.readouterr().out.count("done") == 8
    assert together == [job(seed) for seed in range(8)]


def test_the_default_route_does_not_load_all_of_pyomo():
    code = (
        "import sys, pyomo_drlr as d; p = d.Problem([[0], [1], [2]], [0, 1, 0]); "
        "d.risk_bounds(p, d.solve(p).coef); sys.exit('pyomo.environ' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((1000, 200), ("ipopt", "highs")),
        ((70, 3000), ("native", "highs")),
        ((20_000, 2), ("native", "native")),
    ],
)
def test_the_default_solvers_go_by_size(shape, expected):
    assert default_solvers(noisy(*shape)) == expected
