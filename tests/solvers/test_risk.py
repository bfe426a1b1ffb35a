import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyomo_drlr import InputError, Problem, RiskCurve, SolveError, build_risk_model, risk_bounds
from pyomo_drlr.formulations import risk_lp
from pyomo_drlr.formulations.risk_lp import risk_model
from pyomo_drlr.solvers import risk
from pyomo_drlr.solvers.backend import Backend
from tests.pyomo_support import log_until_ctrl_c, needs_cbc, needs_glpk, needs_scip, noisy

COEF = np.array([-1.0, 0.5, 2.0])


@settings(derandomize=True, deadline=None, max_examples=250)
@given(
    seed=st.integers(0, 99),
    radius=st.sampled_from([0, 1e-12, 1e-6, 1e-3, 0.03, 1, 10, 1e4]),
    kappa=st.sampled_from([1e-9, 0.1, 1, 1e6, 1e20, math.inf]),
    norm=st.sampled_from([1, 2, math.inf]),
    size=st.sampled_from([0, 1e-300, 3e-10, 1e-3, 1, 1e12]),
    intercept=st.sampled_from([0, 0.4]),
    unit=st.sampled_from([1e-9, 1, 1e7]),
    weighted=st.booleans(),
)
def test_highs_agrees_with_the_knapsack(seed, radius, kappa, norm, size, intercept, unit, weighted):
    base = noisy(seed=seed)
    weights = (np.arange(40) % 5) ** 4 if weighted else None
    problem = Problem(unit * base.X.round(seed % 3), base.y, radius, kappa, norm, sample_weight=weights)
    lp, exact = (risk_bounds(problem, size * COEF, intercept, solver) for solver in ("highs", "native"))
    assert (lp.best, lp.worst) == pytest.approx((exact.best, exact.worst), abs=1e-9)
    assert 0 <= lp.best <= lp.empirical <= lp.worst <= 1


@pytest.mark.parametrize("solver", ["highs", "native"])
def test_a_case_worked_by_hand(solver):
    # Distances 2, 1, 0 and -1. The row on the boundary is wrong at worst and right at best, for free.
    problem = Problem([[2.0], [1.0], [0.0], [1.0]], [1, 1, 0, 0], radius=0.125, kappa=5)
    bounds = risk_bounds(problem, [3.0], solver=solver)
    assert (bounds.best, bounds.empirical, bounds.worst) == pytest.approx((0.125, 0.25, 0.625))
    assert bounds.solver == solver
    assert risk_bounds(problem.replace(radius=0.3), [3.0], solver=solver).best == 0


@pytest.mark.parametrize(
    "solver",
    [
        "ipopt",
        "appsi_highs",
        pytest.param("glpk", marks=needs_glpk),
        pytest.param("cbc", marks=needs_cbc),
        pytest.param("scip_direct", marks=needs_scip),
    ],
)
def test_other_solvers_agree_in_silence(solver, capfd):
    found, exact = risk_bounds(noisy(), COEF, 0.1, solver), risk_bounds(noisy(), COEF, 0.1, "native")
    assert (found.best, found.worst) == pytest.approx((exact.best, exact.worst), abs=1e-7)
    assert capfd.readouterr().out == ""


def test_a_solver_that_stops_early_gives_no_bound():
    with pytest.raises(SolveError, match="limit"):
        risk_bounds(noisy(), COEF, options={"simplex_iteration_limit": 1})
    with pytest.raises(SolveError, match="closed form"):
        risk_bounds(noisy(), COEF, solver="ipopt", options={"tol": 0.1, "compl_inf_tol": 0.1})


def test_ctrl_c_stops_highs():
    # Not its banner, which HiGHS prints only once in a process.
    log = log_until_ctrl_c(lambda: risk_bounds(noisy(), COEF, tee=True), "Coefficient ranges")
    assert "Interrupted" in log
    assert "Optimal" not in log


def test_tee_shows_the_log(capfd):
    risk_bounds(noisy(), COEF)
    assert capfd.readouterr().out == ""
    risk_bounds(noisy(), COEF, tee=True)
    assert "Optimal" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"options": {"presolv": "on"}}, "presolv"),
        ({"options": {"time_limit": "soon"}}, "time_limit='soon'"),
        ({"solver": "native", "options": {"a": 1}}, "no options"),
        ({"time_limit": -1}, "time_limit"),
        ({"intercept": math.nan}, "NaN"),
    ],
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(InputError, match=words):
        risk_bounds(noisy(), COEF, **settings)


def test_an_unknown_bound_is_refused():
    with pytest.raises(InputError, match="'worst' or 'best'"):
        build_risk_model(noisy(), COEF, bound="max")


@pytest.mark.parametrize("error", [-1e-6, 1e-6])
def test_a_solvers_tolerance_never_narrows_the_range(error, monkeypatch):
    def shifted(*arguments):
        model = risk_model(*arguments)
        model.objective.expr += error
        return model

    monkeypatch.setattr(risk_lp, "risk_model", shifted)
    found, exact = risk_bounds(noisy(), COEF), risk_bounds(noisy(), COEF, solver="native")
    assert found.best <= exact.best
    assert found.worst >= exact.worst


@pytest.fixture
def pivots(monkeypatch):
    """The pivots of each LP, with the warm start on at any size."""
    counts, solve = [], Backend.solve

    def counted(*arguments):
        stop = solve(*arguments)
        counts.append(stop.iterations)
        return stop

    monkeypatch.setattr(Backend, "solve", counted)
    monkeypatch.setattr(risk, "WARM_START_ROWS", 0)
    return counts


@pytest.mark.parametrize("error_costs", [(1, 1), (1, 5), (3, 0)])
@pytest.mark.parametrize("kappa", [0.05, 2, math.inf, {0: 0.3, 1: math.inf}])
@pytest.mark.parametrize("radius", [1e-5, 0.01, 0.3, 50])
def test_the_warm_start_leaves_highs_next_to_no_pivots(radius, kappa, error_costs, pivots):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(150, 3)).round(1), rng.integers(0, 3, 150)
    problem = Problem(X, (X @ COEF + rng.logistic(size=150) > 0) * 1, radius, kappa, sample_weight=weights)
    lp, exact = (risk_bounds(problem, COEF, 0, name, error_costs=error_costs) for name in ("highs", "native"))
    assert (lp.best, lp.worst) == pytest.approx((exact.best, exact.worst), abs=1e-9)
    assert max(pivots) <= 3


@pytest.mark.parametrize("wrong", [0.0, 0.3, 40.0])
def test_highs_finds_the_optimum_from_a_wrong_start(wrong, pivots, monkeypatch):
    monkeypatch.setattr(RiskCurve, "slope", lambda *_: wrong)
    lp, exact = risk_bounds(noisy(), COEF), risk_bounds(noisy(), COEF, solver="native")
    assert (lp.best, lp.worst) == pytest.approx((exact.best, exact.worst), abs=1e-9)
    assert max(pivots) > 0
