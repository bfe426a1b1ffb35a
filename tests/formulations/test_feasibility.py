import os
from pathlib import Path

import pyomo.environ as pyo
import pytest

from pyomo_drlr import SolveError, build_model, solve
from pyomo_drlr.formulations.feasibility import first_violation
from tests.pyomo_support import IPOPT, best_subset, needs_ipopt, noisy


def small():
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(3), bounds=(0, 1e9), initialize={0: 1, 1: 2, 2: 0})
    m.on = pyo.Var(domain=pyo.Binary, initialize=1)
    m.level = pyo.Var(domain=pyo.Set(initialize=[0.5, 3]), initialize=0.5)
    m.flag, m.unused = pyo.BooleanVar(initialize=True), pyo.Var()
    m.switch = pyo.Constraint(expr=m.x[1] <= 1e7 * m.on)
    m.root = pyo.Constraint(expr=pyo.log(m.x[0]) <= 5)
    m.pair = pyo.SOSConstraint(var=m.x, sos=2)
    m.rule = pyo.LogicalConstraint(expr=m.flag)
    m.off = pyo.Constraint(expr=m.x[0] >= 7)
    m.off.deactivate()
    return m


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("on", 0.35, "on = 0.35 is outside its domain"),
        ("on", 1e-6, "switch is violated by 2"),
        ("level", 1, "level = 1 is outside its domain"),
        ("x[2]", -0.01, "outside its bounds"),
        ("x[2]", float("nan"), "outside its bounds"),
        ("x[2]", 1, "both x[0] and x[2]"),
        ("x[0]", 0, "root has no finite value"),
        ("x[0]", None, "root has no finite value"),
        ("flag", False, "rule is false"),
    ],
)
def test_each_kind_of_violation_is_named(name, value, words):
    model = small()
    assert first_violation(model) is None
    model.find_component(name).set_value(value, skip_validation=True)
    assert words in first_violation(model)


def test_a_solvers_tolerance_is_no_violation():
    model = small()
    for variable, value in [(model.on, 1 - 1e-7), (model.x[2], -1e-7), (model.x[1], 1e7 + 0.01)]:
        variable.set_value(value, skip_validation=True)
    assert first_violation(model) is None


def one_of_three(problem):
    model = build_model(problem)
    model.one = pyo.SOSConstraint(var=model.beta, sos=1)
    return model


@needs_ipopt
@pytest.mark.parametrize("solver", [IPOPT, "ipopt_v2", "multistart"])
@pytest.mark.parametrize(
    ("build", "words"), [(best_subset, "outside its domain"), (one_of_three, "ordered set")]
)
def test_a_solver_that_relaxes_the_model_is_not_believed(solver, build, words, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(IPOPT).parent), prepend=os.pathsep)
    options = {"iterations": 1} if solver == "multistart" else None
    with pytest.raises(SolveError, match=words) as failure:
        solve(noisy(), solver, options=options, model=build(noisy()))
    assert failure.value.solution.status == "uncertified"
