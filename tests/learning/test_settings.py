"""Costs, categories, constraints and a kappa per class, through selection, the estimators and the bounds."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint
from sklearn.compose import make_column_transformer
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from pyomo_drlr import (
    DRLogisticRegression,
    DRLogisticRegressionCV,
    InputError,
    NoOptimumError,
    Problem,
    compare,
    cross_validate,
    guarantee,
    reliable_radius,
    solve,
)
from pyomo_drlr.learning.candidates import candidates
from pyomo_drlr.learning.cross_validation import select

rng = np.random.default_rng(0)
level = rng.integers(3, size=120)
X = pd.DataFrame(np.c_[rng.normal(size=(120, 3)), np.eye(3)[level]], columns=[*"abc", "p", "q", "r"])
y = np.where(X @ [2, -1, 0.5, 1, 0, -1] + rng.logistic(size=120) > 0, "yes", "no")
SETTINGS = {
    "costs": {"a": 3, "c": math.inf},
    "categories": [["p", "q", "r"]],
    "bounds": {"b": (-0.2, None)},
    "constraints": LinearConstraint([1, 0, -1, 0, 0, 0], ub=0.5),
}
KAPPA = {"no": 4.0, "yes": 1.5}


def test_the_estimators_solve_the_problem_with_all_settings():
    problem = Problem(X, y, 0.02, KAPPA, **SETTINGS)
    expected = solve(problem, "native")
    for model in (
        DRLogisticRegression(0.02, KAPPA, **SETTINGS),
        DRLogisticRegressionCV([0.02], [KAPPA], **SETTINGS),
    ):
        model.fit(X, y)
        np.testing.assert_allclose(model.coef_[0], expected.coef)
        assert model.costs_.tolist() == [3, 1, math.inf, 1, 1, 1]
        assert model.problem(X, y).ball == problem.ball
        assert solve(model.problem(X, y), "native").objective == expected.objective
    assert expected.coef[1] == pytest.approx(-0.2)


def test_fold_scores_are_those_of_the_estimator_with_the_same_settings():
    found = cross_validate(X, y, radii=[0.02], kappas=[KAPPA, math.inf], cv=KFold(3), tol=1e-7, **SETTINGS)
    assert found.kappa_texts == ["inf", "1.5 to 4 by class"]
    for scores, kappa in zip(found.fold_scores[:, :, 0].T, [math.inf, KAPPA], strict=True):
        model = DRLogisticRegression(0.02, kappa, **SETTINGS)
        expected = cross_val_score(model, X, y, cv=KFold(3), scoring="neg_log_loss")
        np.testing.assert_allclose(scores, expected, atol=2e-3)
    assert "inf, 1.5 to 4 by class" in found._repr_html_()
    assert found.best_radius(math.inf) == 0.02
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["kappas"][1] == [[0, 4], [1.5, 0]]


@pytest.mark.parametrize("kappas", [KAPPA, [KAPPA], [[0, 4], [1.5, 0]], [np.array([[0, 4], [1.5, 0]])]])
def test_one_kappa_by_class_may_be_given_in_any_form(kappas):
    assert candidates(Problem(X, y), [0.1], kappas, 120)[1].tolist() == [[[0, 4], [1.5, 0]]]


@pytest.mark.parametrize(
    "C", [np.diag([1e3, 1e-2, 5]), 100 * np.array([[0.6, 0.8, 0], [-0.8, 0.6, 0], [0, 0, 2]])]
)
def test_the_grid_with_costs_is_that_of_the_features_in_units_of_cost(C):
    numeric = X.to_numpy()[:, :3]
    with_costs = candidates(Problem(numeric, y, costs=C), 5, None, 120)
    for found, expected in zip(with_costs, candidates(Problem(numeric @ C.T, y), 5, None, 120), strict=True):
        np.testing.assert_allclose(found, expected, rtol=0.1)


def test_the_grid_ignores_the_units_of_a_frozen_column_and_starts_where_the_others_vanish():
    settings = {"costs": {"a": math.inf}, "categories": SETTINGS["categories"]}
    problem = Problem(X, y, kappa=math.inf, **settings)
    radii, kappas = candidates(problem, None, None, 120)
    rescaled = candidates(Problem(X.assign(a=1e-4 * X.a), y, **settings), None, None, 120)
    np.testing.assert_allclose(np.r_[rescaled], np.r_[radii, kappas], rtol=0.02)
    top = solve(problem.replace(radius=radii[0]), "native").coef
    assert max(np.abs(top[1:3]).max(), np.ptp(top[3:])) < 1e-3 < top[0]


def test_with_every_feature_frozen_the_grid_follows_kappa():
    radii, _ = candidates(Problem(X, y, costs=np.full(6, math.inf)), None, [10], 120)
    assert radii[0] == 5
    assert radii[-1] < 10 / 120


def test_settings_follow_a_preprocessors_names_into_folds_that_lack_a_level():
    frame = pd.DataFrame({"kind": np.where(np.arange(120) == 0, "a", np.array([*"pqr"])[level]), "b": X.b})
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["kind"]),
        (StandardScaler(), ["b"]),
        verbose_feature_names_out=False,
    )

    def settings(fitted):
        names = list(fitted.get_feature_names_out())
        return {"costs": {"b": 2}, "bounds": {"b": (-0.1, 0)}, "categories": [names[:-1]]}

    expected = []
    for train, test in KFold(3).split(frame):
        rows = pd.DataFrame(encoder.fit_transform(frame.iloc[train]), columns=encoder.get_feature_names_out())
        fit = solve(Problem(rows, y[train], 0.02, 2, **settings(encoder)), "native")
        margins = (encoder.transform(frame.iloc[test]) @ fit.coef + fit.intercept) * np.where(
            y[test] == "yes", 1, -1
        )
        expected.append(-np.logaddexp(0, -margins).mean())
    shared = {"radii": [0.02], "kappas": [2], "cv": KFold(3), "preprocessor": encoder, "tol": 1e-6}
    whole = Problem(encoder.fit_transform(frame), y)
    for found in (
        cross_validate(frame, y, **shared, **settings(encoder)),
        select(whole, raw=frame, fold_settings=settings, **shared),
    ):
        np.testing.assert_allclose(found.fold_scores.ravel(), expected, atol=2e-3)
    with pytest.raises(InputError, match="is no feature"):
        cross_validate(frame, y, **shared, costs={"kind": 2})


@pytest.mark.parametrize(
    "settings",
    [{"bounds": {0: (1, 2)}}, {"constraints": LinearConstraint([1, 1, 0], 1, 1)}, {"costs": {0: 50}}],
)
def test_a_repaired_column_keeps_the_units_of_its_settings(settings):
    rows = X.to_numpy()[:, :3].copy()
    rows[5, 0] = 9999
    rows = StandardScaler().fit_transform(rows)
    with pytest.warns(UserWarning, match="Extreme cells"):
        model = DRLogisticRegressionCV([0.01], [math.inf], cv=2, **settings).fit(rows, y)
    expected = solve(Problem(model.repairs_.filled(rows), y, 0.01, math.inf, **settings), "native")
    np.testing.assert_allclose(model.coef_[0], expected.coef)


def test_bounds_and_baselines_keep_the_settings():
    problem = Problem(X, y, 0.02, KAPPA, **SETTINGS)
    bound = guarantee(problem)
    worst = problem.replace(radius=bound.loss_radius).objective(bound.solution.coef, bound.solution.intercept)
    assert worst == pytest.approx(bound.max_loss)
    reliable = problem.replace(radius=reliable_radius(problem, radii=[0.001, 0.3, 3]))
    assert reliable.radius > 0.001
    assert solve(reliable, "native").objective > solve(problem, "native").objective
    for fit in compare(problem, X, y, rlr_radius=0.01).solutions.values():
        assert fit.optimal
        assert not len(problem.constraints.broken(fit.coef))


def test_a_frozen_column_that_separates_the_classes_can_be_cross_validated_by_the_remedies():
    rows, costs = X.assign(c=(y == "yes") + X.c / 100), {"c": math.inf}
    with pytest.raises(NoOptimumError, match="frozen"):
        DRLogisticRegressionCV(3, [math.inf], cv=2, costs=costs).fit(rows, y)
    bounded = DRLogisticRegressionCV(4, [math.inf], cv=2, costs=costs, bounds={"c": (0, 1)}).fit(rows, y)
    assert bounded.coef_[0, 0] > 1
    flipping = DRLogisticRegressionCV(3, [1], cv=2, costs=costs).fit(rows, y)
    notes = compare(flipping.problem(rows, y), rows, y, rlr_radius=0.01).notes
    assert ["RLR has no optimum" in note for note in notes] == [False, True]


def test_plain_logistic_regression_ignores_the_costs():
    fits = compare(Problem(X[["a", "b"]], y, costs={"a": 0}), X[["a", "b"]], y, rlr_radius=0.01).solutions
    assert fits["LR"].coef[0] > 1
    assert fits["RLR"].coef[0] == 0
