import numpy as np
import pyomo.environ as pyo
import pytest

from pyomo_drlr import InputError, Problem, SolveError, build_model, solve
from pyomo_drlr.formulations.edits import is_edited
from tests.pyomo_support import ENGINES, best_subset, needs_scip, noisy
from tests.references import sample

PROBLEM = noisy()


def add(name, component):
    return lambda m: m.add_component(name, component(m))


def in_a_block(m):
    m.extra = pyo.Block()
    m.extra.sign = pyo.Constraint(expr=m.beta[0] >= 0)


EDITS = {
    "new constraint": add("sign", lambda m: pyo.Constraint(expr=m.beta[0] >= 0)),
    "constraint in a block": in_a_block,
    "not smooth": add("size_limit", lambda m: pyo.Constraint(expr=abs(m.beta[0]) <= 1)),
    "special ordered set": add("one", lambda m: pyo.SOSConstraint(var=m.beta, sos=1)),
    "deactivated row": lambda m: m.label_flipped[3].deactivate(),
    "deleted constraint": lambda m: m.del_component(m.dual_norm),
    "changed row": lambda m: m.label_kept[0].set_value(m.loss[0] <= m.s[0] + 1e-9),
    "changed loss": lambda m: m.loss[5].set_value((1 - m.margin[5]) ** 2),
    "extra term": lambda m: m.objective.set_value(m.objective.expr + m.beta[1] ** 2),
    "extra constant": lambda m: m.objective.set_value(m.objective.expr + 1),
    "sense": lambda m: m.objective.set_sense(pyo.maximize),
    "bound": lambda m: m.beta[0].setlb(0),
    "domain": lambda m: setattr(m.beta[0], "domain", pyo.NonNegativeReals),
    "integer": lambda m: setattr(m.beta[0], "domain", pyo.Integers),
    "fixed": lambda m: m.intercept.fix(0),
    "radius": lambda m: m.radius.set_value(0.0100001),
    "kappa": lambda m: m.kappa.set_value(2),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_every_kind_of_edit_is_seen(edit):
    model = build_model(PROBLEM)
    edit(model)
    assert is_edited(PROBLEM, model)


def test_a_model_of_other_data_counts_as_edited():
    X = PROBLEM.X.copy()
    X[7, 1] += 1e-9
    others = [Problem(X, PROBLEM.y, 0.01), Problem(PROBLEM.X, -PROBLEM.y, 0.01), PROBLEM.replace(norm=1)]
    others.append(PROBLEM.take(slice(None), np.arange(1, 41)))
    assert all(is_edited(PROBLEM, build_model(other)) for other in others)


def test_an_unedited_model_is_certified_and_keeps_its_values_and_duals():
    model = build_model(PROBLEM.replace(radius=0.5)).clone()
    model.radius = 0.01
    model.sign = pyo.Constraint(expr=model.beta[0] >= 0)
    model.sign.deactivate()
    for _ in range(2):
        solution = solve(PROBLEM, model=model)
        assert (solution.status, solution.model_objective) == ("optimal", None)
    assert [beta.value for beta in model.beta.values()] == solution.coef.tolist()
    assert model.dual[model.label_kept[0]] + model.dual[model.label_flipped[0]] == pytest.approx(-1 / 40)


def test_a_sign_constraint_that_binds_equals_dropping_the_feature():
    model = build_model(PROBLEM)
    model.sign = pyo.Constraint(expr=model.beta[0] >= 0)
    solution, without = solve(PROBLEM, model=model), solve(Problem(PROBLEM.X[:, 1:], PROBLEM.y, 0.01))
    assert (solution.status, solution.gap) == ("edited", None)
    assert solution.coef == pytest.approx([0, *without.coef], abs=1e-5)
    assert solution.model_objective == pytest.approx(without.objective, abs=1e-8)
    assert model.dual[model.sign] > 0.01


def test_an_edited_model_may_have_its_optimum_at_the_tip_of_the_cone():
    problem = Problem(*sample("wdbc"), radius=0.6, kappa=0.1, fit_intercept=False)
    model = build_model(problem)
    model.loose = pyo.Constraint(expr=model.beta[0] <= 1000)
    assert solve(problem, model=model).model_objective == pytest.approx(np.log(2), abs=1e-9)


@pytest.mark.parametrize("solver", ENGINES)
def test_a_norm_with_no_slope_at_the_start_equals_its_square(solver):
    found = []
    for root in (pyo.sqrt, lambda square: square):
        model = build_model(PROBLEM)
        model.ball = pyo.Constraint(expr=root(sum(beta**2 for beta in model.beta.values())) <= 1)
        found.append(solve(PROBLEM, solver, model=model).coef)
    assert found[0] == pytest.approx(found[1], abs=1e-6)
    assert np.linalg.norm(found[0]) == pytest.approx(1)


def test_a_part_that_has_no_value_is_named():
    model = build_model(PROBLEM)
    model.lam.fix(0)
    with pytest.raises(SolveError, match="dual_norm has no finite value"):
        solve(PROBLEM, model=model)


@needs_scip
def test_scip_picks_the_best_single_feature():
    model = best_subset(PROBLEM)
    solution = solve(
        PROBLEM, "scip_direct", model=model, options={"constraints/nonlinear/assumeconvex": True}
    )
    best = min(solve(PROBLEM.take_columns([j]), "native").objective for j in range(3))
    assert solution.objective == pytest.approx(best, abs=1e-4)


def test_an_infeasible_edit_fails():
    model = build_model(PROBLEM)
    model.up, model.down = pyo.Constraint(expr=model.beta[0] >= 1), pyo.Constraint(expr=model.beta[0] <= 0)
    with pytest.raises(SolveError, match="Infeasible"):
        solve(PROBLEM, model=model)
    model.beta[0].fix(0)
    with pytest.raises(SolveError, match="up cannot hold"):
        solve(PROBLEM, model=model)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (EDITS["not smooth"], r"size_limit uses abs\(\)"),
        (EDITS["integer"], r"beta\[0\] is not a continuous"),
        (EDITS["special ordered set"], "one is a SOSConstraint"),
        (lambda m: m.objective.deactivate(), "0 active objectives"),
        (lambda m: m.del_component("beta"), "variable beta"),
        (lambda m: m.beta[1].fix(None), "no value"),
    ],
)
def test_what_cannot_be_solved_is_named(edit, words):
    model = build_model(PROBLEM)
    edit(model)
    with pytest.raises(InputError, match=words):
        solve(PROBLEM, model=model)


def test_a_model_of_another_width_is_refused():
    with pytest.raises(InputError, match="4 entries"):
        solve(PROBLEM, model=build_model(noisy(features=4)))
