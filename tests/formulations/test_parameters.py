"""A ball or a loss that is set on a model gives the figures of that problem, or is refused."""

import math

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import linprog

from pyomo_drlr import (
    InputError,
    build_model,
    build_ridge_model,
    build_risk_model,
    risk_bounds,
    solve,
    write_model,
)
from tests.pyomo_support import noisy

PROBLEM = noisy()
COEF = [-1.0, 0.5, 2.0]


@pytest.mark.parametrize("norm", [1, 2, math.inf])
def test_a_sweep_on_one_model_is_certified_at_each_ball(norm):
    problem = PROBLEM.replace(norm=norm)
    model = build_model(problem)
    for radius, kappa in [(0.1, 1), (np.float32(0.5), 0.2), (0, 1), (0.02, np.int64(30))]:
        model.radius, model.kappa = radius, kappa
        found, expected = (
            solve(problem, model=model),
            solve(problem.replace(radius=radius, kappa=kappa), "native"),
        )
        assert (found.status, found.ball) == ("optimal", expected.ball)
        assert found.objective == pytest.approx(expected.objective, abs=1e-6)


def test_an_edited_model_reports_the_loss_in_its_own_ball():
    model = build_model(PROBLEM)
    model.radius = 0.05
    model.beta[0].setlb(0)
    found = solve(PROBLEM, model=model)
    assert (found.status, found.radius) == ("edited", 0.05)
    assert found.objective == pytest.approx(found.model_objective, abs=1e-7)


@pytest.mark.parametrize("build", [build_model, lambda problem: build_risk_model(problem, COEF)])
@pytest.mark.parametrize(
    ("ball", "name", "value", "words"),
    [
        ({"kappa": "inf"}, "kappa", 1, "without label flips"),
        ({"radius": 0}, "radius", 0.1, "built at radius 0"),
        ({}, "kappa", math.inf, "finite"),
        ({}, "kappa", "inf", "must be a number"),
        ({}, "radius", -1, "holds for radii"),
        ({}, "radius", math.nan, "holds for radii"),
        ({}, "norm", 1, "another norm"),
    ],
)
def test_a_value_that_the_model_cannot_state_is_refused_at_once(build, ball, name, value, words):
    problem = PROBLEM.replace(**ball)
    model = build(problem).clone()
    with pytest.raises(InputError, match=words):
        setattr(model, name, value)
    assert pyo.value(model.component(name)) == getattr(problem, name)


def test_a_radius_on_a_model_without_a_ball_is_refused():
    model = build_ridge_model(PROBLEM, 0.1)
    model.radius = 0.1
    with pytest.raises(InputError, match="no such parameter"):
        solve(PROBLEM, model=model)


@pytest.mark.parametrize("name", ["radius", "kappa", "loss"])
def test_a_new_component_in_place_of_one_in_use_is_refused(name):
    model = build_model(PROBLEM)
    model.del_component(name)
    new = (
        pyo.Expression(model.rows, rule=lambda m, i: m.margin[i] ** 2)
        if name == "loss"
        else pyo.Param(initialize=0.2)
    )
    model.add_component(name, new)
    with pytest.raises(InputError, match="replaced by a new component"):
        solve(PROBLEM, model=model)


@pytest.mark.parametrize("bound", ["worst", "best"])
@pytest.mark.parametrize(
    ("built", "radius"), [(5e-4, 0.05), (1e-5, 0.01), (1e-4, 1e-8), (50, 0.005), (0.01, 0), (0.01, 1000)]
)
def test_a_risk_model_takes_its_ball_in_the_units_of_the_features(built, radius, bound):
    model = build_risk_model(PROBLEM.replace(radius=built), COEF, bound=bound)
    assert (model.radius.value, model.kappa.value) == (built, 1)
    model.radius, model.kappa = radius, 0.4
    pyo.SolverFactory("highs").solve(model)
    exact = risk_bounds(PROBLEM.replace(radius=radius, kappa=0.4), COEF, solver="native")
    assert model.objective() == pytest.approx(getattr(exact, bound), abs=1e-6)


@pytest.mark.parametrize("built", [1e-13, 1e9])
def test_a_risk_model_refuses_a_radius_far_from_its_unit(built):
    model = build_risk_model(PROBLEM.replace(radius=built), COEF)
    with pytest.raises(InputError, match="holds for radii"):
        model.radius = 0.05


def with_hinge(problem):
    model = build_model(problem)
    model.hinge = pyo.Var(model.rows, [1, -1], bounds=(0, None))
    model.above = pyo.Constraint(
        model.rows, [1, -1], rule=lambda m, i, s: m.hinge[i, s] >= 1 - s * m.margin[i]
    )
    for i in model.rows:
        model.loss[i] = model.hinge[i, 1]
    return model


def test_another_loss_needs_its_flipped_constraint_too(tmp_path):
    problem = noisy(norm=1, fit_intercept=False)
    model = with_hinge(problem)
    with pytest.raises(InputError, match=r"label_flipped\[0\] still takes"):
        solve(problem, model=model)
    with pytest.raises(InputError, match="label_flipped"):
        write_model(model, tmp_path / "hinge.lp")
    for i in model.rows:
        model.label_flipped[i] = model.hinge[i, -1] - model.kappa * model.lam <= model.s[i]

    # The same LP in (beta, lambda, s).
    A, ones, rows = problem.y[:, None] * problem.X, np.ones((40, 1)), -np.eye(40)
    norm = [[sign * np.eye(3), -ones[:3], np.zeros((3, 40))] for sign in (1, -1)]
    matrix = np.block([[-A, 0 * ones, rows], [A, -ones, rows], *norm])
    costs, bounds = [0, 0, 0, 0.01, *problem.weights], [(None, None)] * 3 + [(0, None)] * 41
    expected = linprog(costs, matrix, [-1] * 80 + [0] * 6, bounds=bounds).fun
    assert solve(problem, "highs", model=model).model_objective == pytest.approx(expected, abs=1e-8)


def test_a_loss_may_be_replaced_where_the_flipped_constraint_still_holds():
    model = build_model(PROBLEM)
    for i in model.rows:
        model.loss[i] = pyo.log(1 + pyo.exp(-model.margin[i]))
    assert solve(PROBLEM, model=model).model_objective == pytest.approx(
        solve(PROBLEM, "native").objective, abs=1e-6
    )
    no_flips = PROBLEM.replace(kappa="inf")
    assert solve(no_flips, model=with_hinge(no_flips)).status == "edited"
    model.loss[7] = 2 * model.loss[7].expr
    with pytest.raises(InputError, match=r"loss\[7\]"):
        solve(PROBLEM, model=model)
