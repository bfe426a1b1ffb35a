import math

import numpy as np
import pyomo.environ as pyo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyomo.contrib.solver.common.results import TerminationCondition
from pyomo.contrib.solver.common.util import NoOptimalSolutionError
from pyomo.core.expr.calculus.derivatives import differentiate as pyomo_gradient

from pyomo_drlr.formulations.program import translate
from pyomo_drlr.solvers.plugins.derivatives import differentiate
from pyomo_drlr.solvers.plugins.highs import Highs
from pyomo_drlr.solvers.plugins.ipopt import Cyipopt, Ipopt
from tests.pyomo_support import IPOPT, needs_cyipopt, needs_ipopt

ENGINES = [Ipopt, pytest.param(Cyipopt, marks=needs_cyipopt)]
LENIENT = {"load_solutions": False, "raise_exception_on_nonoptimal_result": False}
UNARY = [
    pyo.sin,
    pyo.atan,
    lambda a: -a,
    lambda a: a**3,
    lambda a: pyo.log(1 + a**2),
    lambda a: 2 ** pyo.cos(a),
]
BINARY = [lambda a, b: a + b, lambda a, b: a - 2 * b, lambda a, b: a * b, lambda a, b: a / (2 + pyo.sin(b))]
TREES = st.recursive(
    st.integers(0, 7),
    lambda tree: st.tuples(st.sampled_from(UNARY), tree) | st.tuples(st.sampled_from(BINARY), tree, tree),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(st.lists(TREES, min_size=2, max_size=4))
def test_values_and_derivatives_match_pyomo_on_random_models(trees):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(4), initialize={0: 0.3, 1: -0.7, 2: 0.9, 3: 0.5})
    m.x[3].fix()
    m.p = pyo.Param(initialize=1.3, mutable=True)
    m.zero = pyo.Param(initialize=0.0, mutable=True)
    m.shared = pyo.Expression(expr=m.x[0] * m.x[1] + m.p * m.x[2])
    leaves = [*m.x.values(), m.p, m.shared, 0.75, m.zero]

    def grow(tree):
        return leaves[tree] if isinstance(tree, int) else tree[0](*map(grow, tree[1:]))

    rows = [grow(tree) + 0.123 * m.x[k % 3] for k, tree in enumerate(trees)]
    m.objective = pyo.Objective(expr=rows[0])
    m.rows = pyo.Constraint(range(1, len(rows)), rule=lambda m, k: rows[k] <= 5)
    program = translate(m)
    functions, x = differentiate(program), np.array([v.value for v in program.variables])

    def jacobian(x):
        return np.vstack([functions.grad_f(x, [])[1].full().T, functions.jac_g(x, [])[1].full()])

    assert np.vstack([part.full() for part in functions.nlp(x, [])]).ravel() == pytest.approx(
        [pyo.value(row) for row in rows]
    )
    expected = np.array([pyomo_gradient(row, wrt_list=program.variables) for row in rows])
    assert jacobian(x) == pytest.approx(expected)
    weights = np.linspace(0.5, -2, len(rows))
    slopes = [weights @ (jacobian(x + step) - jacobian(x - step)) / 2e-6 for step in 1e-6 * np.eye(len(x))]
    hessian = functions.hess_lag(x, [], weights[0], weights[1:]).full()
    assert hessian == pytest.approx(np.triu(slopes), rel=1e-4, abs=1e-5)


def linear_model(sense):
    m = pyo.ConcreteModel()
    m.x, m.y, m.z = pyo.Var(), pyo.Var(bounds=(None, 3)), pyo.Var()
    m.objective = pyo.Objective(expr=sense * (2 * m.x - 5 * m.y + 3 * m.z + 1), sense=sense)
    m.range, m.equal = pyo.Constraint(expr=(1, m.x - m.y, 9)), pyo.Constraint(expr=m.z + 1 == 5)
    m.dual, m.rc = pyo.Suffix(direction=pyo.Suffix.IMPORT), pyo.Suffix(direction=pyo.Suffix.IMPORT)
    return m


@pytest.mark.parametrize("solver", [*ENGINES, Highs])
@pytest.mark.parametrize("sense", [1, -1])
def test_duals_are_the_slopes_of_the_objective(solver, sense):
    m = linear_model(sense)
    assert solver().solve(m).incumbent_objective == pytest.approx(sense * 6)
    found = m.dual[m.range], m.dual[m.equal], m.rc[m.y]
    assert found == pytest.approx((sense * 2, sense * 3, sense * -3), abs=1e-6)


@pytest.mark.parametrize("solver", ENGINES)
@pytest.mark.parametrize(("cap", "y", "slope"), [(9e-12, 3, 0), (2e-12, 2, -2e12)])
def test_a_huge_column_is_solved_in_its_own_unit(solver, cap, y, slope):
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(bounds=(None, cap)), pyo.Var()
    m.link = pyo.Constraint(expr=m.y == 1e12 * m.x)
    m.objective = pyo.Objective(expr=(m.y - 3) * (1e12 * m.x - 3))
    m.rc = pyo.Suffix(direction=pyo.Suffix.IMPORT)
    solver().solve(m)
    assert (m.y.value, 1e12 * m.x.value, m.rc[m.x] / 1e12) == pytest.approx((y, y, slope / 1e12), abs=1e-6)


@pytest.mark.parametrize("solver", ENGINES)
def test_a_model_with_no_constraints(solver):
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(), pyo.Var()
    m.objective = pyo.Objective(expr=(1 - m.x) ** 2 + 100 * (m.y - m.x**2) ** 2)
    solver().solve(m)
    assert (m.x.value, m.y.value) == pytest.approx((1, 1))
    m.x.fix(0), m.y.fix(0)
    assert solver().solve(m).incumbent_objective == 1


@pytest.mark.parametrize("solver", ENGINES)
def test_termination_conditions_are_true(solver):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(initialize=2)
    m.objective = pyo.Objective(expr=-m.x)
    assert solver().solve(m, **LENIENT).termination_condition == TerminationCondition.unbounded
    m.circle = pyo.Constraint(expr=m.x**2 <= -1)
    assert solver().solve(m, **LENIENT).termination_condition == TerminationCondition.locallyInfeasible
    with pytest.raises(NoOptimalSolutionError):
        solver().solve(m)
    m.circle.set_value(pyo.log(-m.x) <= 1)
    assert solver().solve(m, **LENIENT).termination_condition == TerminationCondition.error
    assert m.x.value == 2


def test_the_old_interface_takes_options_as_text():
    m, solver = linear_model(1), pyo.SolverFactory("ipopt_casadi")
    assert pyo.check_optimal_termination(solver.solve(m))
    solver.set_options("max_iter=1 tol=1e-9")
    assert solver.solve(linear_model(1)).solver.termination_condition == "maxIterations"


def test_highs_takes_integers():
    m = linear_model(1)
    m.x.domain, m.y.bounds = pyo.Integers, (-math.inf, 2.5)
    Highs().solve(m)
    assert (m.x.value, m.y.value) == pytest.approx((4, 2.5))


def bounded_model(sense):
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(bounds=(1, 5), initialize=4), pyo.Var(bounds=(None, 2), initialize=0)
    m.objective = pyo.Objective(expr=sense * (m.x**2 + (m.y - 5) ** 2), sense=sense)
    m.ipopt_zL_out, m.ipopt_zU_out = (pyo.Suffix(direction=pyo.Suffix.IMPORT) for _ in range(2))
    return m


@pytest.mark.parametrize("sense", [1, -1])
@pytest.mark.parametrize(
    "solver",
    [
        Ipopt,
        lambda: pyo.SolverFactory("ipopt_casadi"),
        pytest.param(lambda: pyo.SolverFactory("ipopt", executable=IPOPT), marks=needs_ipopt),
    ],
)
def test_the_multipliers_of_bounds_are_those_of_the_executable(solver, sense):
    m = bounded_model(sense)
    solver().solve(m)
    found = m.ipopt_zL_out[m.x], m.ipopt_zU_out[m.x], m.ipopt_zU_out[m.y]
    assert found == pytest.approx((2 * sense, 0, -6 * sense), abs=1e-6)
    assert m.y not in m.ipopt_zL_out


@pytest.mark.parametrize(
    "solver",
    [
        lambda: pyo.SolverFactory("ipopt_casadi"),
        pytest.param(lambda: pyo.SolverFactory("ipopt", executable=IPOPT), marks=needs_ipopt),
    ],
)
def test_a_limit_leaves_the_last_iterate_and_lasts_for_one_call(solver):
    m, solver = bounded_model(1), solver()
    solver.options["tol"] = 1e-9
    stopped = solver.solve(m, options={"max_iter": 3}).solver
    assert (stopped.status, stopped.termination_condition) == ("warning", "maxIterations")
    assert 1 < m.x.value < 2
    assert m.ipopt_zL_out[m.x] > 0
    assert dict(solver.options.items()) == {"tol": 1e-9}
    assert pyo.check_optimal_termination(solver.solve(m))
