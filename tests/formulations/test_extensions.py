"""Costs, a kappa for each class, constraints, categories and the hinge, as Pyomo models."""

import math

import highspy
import numpy as np
import pytest

from pyomo_drlr import (
    InputError,
    Problem,
    SolveError,
    build_model,
    build_ridge_model,
    export_models,
    model_text,
    risk_bounds,
    solve,
    solve_path,
    write_model,
)
from pyomo_drlr.solvers import verdict
from tests.pyomo_support import needs_cbc, needs_glpk, noisy, with_categories
from tests.random_problems import combined_problem, hinge_problem
from tests.references import EXTENSIONS

BINARY = [case for case in EXTENSIONS if case.kind != "multinomial"]


def optimum(path):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.readModel(str(path))
    highs.run()
    return highs.getObjectiveValue()


@pytest.mark.parametrize("case", BINARY[::2], ids=str)
def test_the_model_reaches_the_reference_optimum(case):
    problem = case.problem
    found = solve(problem, model=build_model(problem))
    assert found.status == "optimal"
    assert found.objective == pytest.approx(case.objective, abs=1e-6)


@pytest.mark.parametrize("family", [combined_problem, hinge_problem])
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 5, 9, 12])
def test_the_models_own_multipliers_prove_its_answer(family, seed, monkeypatch):
    problem = family(seed)
    expected = solve(problem, "native").objective
    monkeypatch.setattr(verdict, "witness", None)
    assert solve(problem).objective == pytest.approx(expected, abs=1e-6)


def test_a_cost_of_0_holds_its_coefficient_at_0():
    problem = noisy(costs=[0, 1, math.inf])
    found = solve(problem, model=build_model(problem))
    assert (found.status, found.coef[0]) == ("optimal", 0)
    assert found.objective == pytest.approx(solve(problem.take_columns([1, 2]), "native").objective, abs=1e-6)


def test_a_sweep_with_categories_and_a_kappa_for_each_class_is_certified_at_each_ball():
    problem = with_categories(kappa={False: 2, True: 3})
    model = build_model(problem)
    for radius, negative, positive in [(0.002, 2, 3), (0.1, 0.5, 4), (0.05, 1, 1), (0, 1, 2), (0.01, 5, 1)]:
        model.radius, model.kappa[0, 1], model.kappa[1, 0] = radius, negative, positive
        found = solve(problem, model=model)
        expected = solve(problem.replace(radius=radius, kappa={False: negative, True: positive}), "native")
        assert (found.status, found.ball) == ("optimal", expected.ball)
        assert found.objective == pytest.approx(expected.objective, abs=1e-6)


def test_a_class_whose_labels_cannot_flip_takes_no_finite_kappa():
    model = build_model(noisy(kappa={False: 1, True: math.inf}))
    with pytest.raises(InputError, match=r"model.kappa\[1, 0\] cannot be set to 2"):
        model.kappa[1, 0] = 2
    with pytest.raises(ValueError, match="indexed"):
        model.kappa = 2


def test_a_path_builds_a_new_model_where_other_rows_can_flip():
    kappas = [{False: 1, True: math.inf}, {False: math.inf, True: 1}, {False: 1, True: 2}, 1]
    found, expected = (solve_path(with_categories(), [0.03], kappas, name) for name in ("ipopt", "native"))
    assert [fit.objective for fit in found] == pytest.approx([fit.objective for fit in expected], abs=1e-6)


def test_an_edited_model_gets_its_attacks():
    problem = with_categories()
    model = build_model(problem).clone()
    model.beta[2].fix(0.0)
    model.beta[3].setlb(1.5)
    found, expected = (
        solve(problem, model=model),
        solve(problem.replace(bounds={"x2": (0, 0), "x3": (1.5, math.inf)}), "native"),
    )
    assert found.status == "edited"
    assert found.model_objective == pytest.approx(expected.objective, abs=1e-6)


def test_attacks_follow_an_edit_of_the_margins():
    problem = with_categories()
    model, offsets = build_model(problem), np.linspace(-2, 2, problem.n_rows)
    for i, constraint in model.margin_definition.items():
        margin, definition = constraint.expr.args
        constraint.set_value(margin == definition + problem.y[i] * offsets[i])
    X, settings = np.column_stack([problem.X, offsets]), {"costs": {"x7": math.inf}, "bounds": {"x7": (1, 1)}}
    same = Problem(X, problem.y, problem.radius, categories=[[2, 3, 4], [5], [6]], **settings)
    assert solve(problem, model=model).model_objective == pytest.approx(
        solve(same, "native").objective, abs=1e-6
    )


def test_a_model_that_may_lack_attacks_is_not_written(tmp_path):
    problem = with_categories()
    model = build_model(problem)
    for radius in (0.03, 0.1):
        model.radius = radius
        with pytest.raises(InputError, match="may lack attacks"):
            write_model(model, tmp_path / "model.nl")
        solve(problem, model=model)
        assert write_model(model, tmp_path / "model.nl")[0].exists()
    assert "attacked_margin" in model_text(model)


def test_a_limit_within_the_rounds_gives_no_answer_to_an_edited_model():
    model = build_model(with_categories())
    model.beta[0].setlb(0)
    with pytest.raises(SolveError, match="without solving the edited model"):
        solve(with_categories(), model=model, options={"max_iter": 5})


def test_attacks_need_the_models_own_rows_and_loss():
    problem = with_categories()
    model = build_model(problem)
    for other in (with_categories(seed=1), problem.replace(categories=[])):
        with pytest.raises(InputError, match="other rows or categories"):
            solve(other, model=model)
    model.loss[3] = model.loss[3].expr + 1
    with pytest.raises(InputError, match=r"loss\[3\] was replaced"):
        solve(problem, model=model)


@pytest.mark.parametrize(("norm", "solver"), [(1, "highs"), (math.inf, "highs"), (2, "ipopt")])
def test_the_hinge_goes_to_highs_and_is_exported_as_lp_where_it_is_linear(norm, solver, tmp_path):
    problem = noisy(norm=norm, loss="hinge")
    found = solve(problem)
    assert (found.status, found.solver) == ("optimal", solver)
    assert set(export_models(problem, tmp_path)) == set(tmp_path.iterdir())
    assert (tmp_path / "drlr.lp").exists() == (norm != 2)
    for path in tmp_path.glob("drlr.*p*"):
        assert optimum(path) == pytest.approx(found.objective, abs=1e-7)


@pytest.mark.parametrize(
    "solver", [pytest.param("glpk", marks=needs_glpk), pytest.param("cbc", marks=needs_cbc)]
)
def test_other_lp_solvers_take_the_hinge(solver):
    problem = noisy(norm=1, loss="hinge", bounds=(-0.5, 0.5))
    assert solve(problem, solver).objective == pytest.approx(solve(problem, "native").objective, abs=1e-6)


def test_an_export_has_the_risk_at_its_threshold_and_error_costs(tmp_path):
    problem, coef, decision = noisy(), [-1, 0.5, 2], {"threshold": 0.3, "error_costs": (1, 4)}
    export_models(problem, tmp_path, coef, **decision)
    expected = risk_bounds(problem, coef, solver="native", **decision)
    assert optimum(tmp_path / "risk_worst.lp") == pytest.approx(expected.worst, abs=1e-7)


def test_the_ridge_baseline_keeps_the_constraints_and_refuses_the_hinge():
    problem = noisy(bounds=(0, math.inf))
    by_hand = build_ridge_model(noisy(), 0.01)
    by_hand.beta.setlb(0)
    found, expected = solve(problem, model=build_ridge_model(problem, 0.01)), solve(noisy(), model=by_hand)
    assert found.coef == pytest.approx(expected.coef, abs=1e-6)
    with pytest.raises(InputError, match="hinge"):
        build_ridge_model(noisy(loss="hinge"), 0.01)


@pytest.mark.parametrize("seed", [6, 27, 116, 123])
def test_a_categorys_coefficients_do_not_drift_together(seed):
    problem = combined_problem(seed)
    assert np.abs(solve(problem).coef[problem.ball.metric.immovable]).max() < 1e3
